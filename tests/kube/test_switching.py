"""Manifests that were written for Kueue, KAI, Volcano and scheduler-plugins, as they are."""

import json

import pytest

from harness import eventually, run
from objects import GPU, node, nodes, pod, template
from peers import KAI, KUEUE, PLUGINS, VOLCANO, Peers, annotated, plain_job
from surroundings import ALLOT, CHART

K = "kueue.x-k8s.io/"
MAIN = {K + "queue-name": "main"}
TEAMS = {"queues": [{"name": "red"}, {"name": "blue"}]}


@pytest.fixture
def peers(cluster):
    return Peers(cluster)


def racks(cluster, **gpus):
    """Two nodes in each."""
    cluster.create([node(f"{rack}-{index}", count, labels={"rack": rack})
                    for rack, count in gpus.items() for index in range(2)])


def racks_of(cluster, prefix, count):
    return {name.split("-")[0] for name in cluster.bound(*cluster.pods_of(prefix, count))}


def terms(allot, name, *keys):
    job = allot.listed("show", f"default/{name}")
    return [job[key] for key in keys]


def suspended(cluster, name, namespace=None):
    return cluster.api.get("Job", name, namespace)["spec"]["suspend"]


def test_nothing_of_theirs_is_heeded_unless_that_is_asked_for(cluster):
    cluster.create(node("n"), plain_job("parked", labels=MAIN, suspend=True),
                   pod("theirs", schedulerName="volcano"))
    allot = cluster.start()
    cluster.run(annotated(pod("p", labels={**MAIN, "kai.scheduler/queue": "x"}),
                          {"gpu-fraction": "0.5", "pod-group-name": "absent"}))
    assert terms(allot, "p", "queue", "preemptible") == ["default", False]
    assert suspended(cluster, "parked") and list(cluster.placement()) == ["p"]


def test_reading_labels_leaves_a_running_kueue_its_jobs_and_gates(cluster, peers):
    peers.create(KUEUE, "LocalQueue", "main", spec={"clusterQueue": "blue"})
    cluster.create(node("n"), plain_job("parked", labels=MAIN, suspend=True),
                   pod("gated", labels=MAIN, schedulingGates=[{"name": K + "admission"}]),
                   pod("theirs", queue="red", schedulerName="kai-scheduler"))
    allot = peers.start("--labels-of", "--scheduler-names", "second", config=TEAMS)
    cluster.run(pod("p", labels=MAIN, schedulerName="second"))
    assert terms(allot, "p", "queue") == ["blue"]
    assert suspended(cluster, "parked") and list(cluster.placement()) == ["p"]


def test_a_shadow_reads_their_labels_and_starts_nothing(cluster):
    cluster.create(node("n"), plain_job("parked", labels=MAIN, suspend=True))
    allot = cluster.start("--shadow", "--replace", "kueue,kai", config=TEAMS,
                          kubeconfig=cluster.plane.kubeconfig)
    cluster.create(pod("p", schedulerName="kai-scheduler", labels={"kai.scheduler/queue": "red"}))
    eventually(lambda: allot.jobs().get("default/p", {}).get("queue") == "red")
    assert suspended(cluster, "parked") and cluster.placement() == {}


def test_a_kueue_job_is_evicted_whole_runs_again_and_ends_at_its_time_limit(cluster, peers):
    cluster.create(nodes(2))
    peers.start(config={"queues": [{"name": "main", "defaults": {"preemptible": True}}]})
    cluster.create(plain_job("low", 2, 8, labels=MAIN, suspend=True))
    first = cluster.pods_of("low-", 2)
    cluster.running(*first)
    cluster.run(pod("brief", labels={**MAIN, K + "max-exec-time-seconds": "1"},
                    priorityClassName="high"))
    cluster.gone(*first, "brief")
    assert cluster.evicted() == ["brief", *first]
    assert sorted(cluster.bound(*cluster.pods_of("low-", 2))) == ["n-0", "n-1"]


def test_a_job_suspended_for_kueue_starts_whole_on_its_terms_and_may_be_suspended(cluster, peers):
    peers.create(KUEUE, "LocalQueue", "main", spec={"clusterQueue": "blue"})
    peers.create(KUEUE, "WorkloadPriorityClass", "urgent", value=77)
    racks(cluster, a=2, b=4)
    allot = peers.start(config=TEAMS)
    cluster.run(pod("hog", 4, queue="red", nodeSelector={"rack": "b"}))
    labels = {**MAIN, K + "priority-class": "urgent", K + "max-exec-time-seconds": "3600"}
    job = plain_job("train", 3, 2, labels=labels, suspend=True,
                    on_pods={K + "podset-required-topology": "rack"})
    job["spec"]["template"]["spec"]["priorityClassName"] = "low"
    cluster.create(plain_job("mine", suspend=True), job, plain_job("late", labels=MAIN))
    for name in cluster.pods_of("train-", 3):
        cluster.waits(name, "Unschedulable")
    cluster.end("hog", *cluster.pods_of("late-", 1))
    assert racks_of(cluster, "train-", 3) == {"b"}
    assert terms(allot, "train", "queue", "priority", "time_limit") == ["blue", 77, "1h"]

    cluster.create(plain_job("born-running", labels=MAIN, gpus=9))
    for name in ("train", "born-running"):
        cluster.api.patch("Job", name, {"spec": {"suspend": True}})
    cluster.pods_of("train-", 0)
    allot.stop()
    allot.start()
    cluster.create(plain_job("next", labels=MAIN, suspend=True))
    cluster.bound(*cluster.pods_of("next-", 1))
    assert all(suspended(cluster, name) for name in ("train", "born-running", "mine"))


def test_a_kueue_job_starts_with_its_least_and_runs_all_its_completions(cluster, peers):
    cluster.create(node("n", 2))
    peers.start(config={"queues": [{"name": "main"}]})
    cluster.create(plain_job("sweep", 3, labels=MAIN, completions=5,
                             annotations={K + "job-min-parallelism": "2"}))
    ended = set()
    while len(ended) < 5:
        name = eventually(lambda: min(set(cluster.placement()) - ended, default=None),
                          cluster.describe)
        cluster.running(name)
        cluster.end(name)
        ended.add(name)
    eventually(lambda: cluster.api.get("Job", "sweep")["status"].get("succeeded") == 5)
    assert cluster.evicted() == []


def test_pods_gated_for_kueue_start_as_a_group_and_can_be_deleted(cluster, peers):
    def member(name, *gates):
        made = pod(name, labels={**MAIN, K + "pod-group-name": "pair"},
                   schedulingGates=[{"name": gate} for gate in (K + "admission", *gates)])
        made["metadata"]["finalizers"] = [K + "managed"]
        return annotated(made, {K + "pod-group-total-count": "2"})

    cluster.create(node("n"))
    peers.start(config={"queues": [{"name": "main"}]})
    cluster.create(member("a"), member("b", "example.com/mine"))
    cluster.waits("a", "WaitingForGang", "1 of the 2")
    cluster.until("b", lambda item: item["spec"]["schedulingGates"] == [
        {"name": "example.com/mine"}])
    cluster.api.patch("Pod", "b", {"spec": {"schedulingGates": None}})
    cluster.bound("a", "b")
    cluster.delete("a")
    cluster.gone("a")


def test_other_owners_that_were_suspended_for_kueue_start_and_their_children_follow(cluster, peers):
    pods = {"Worker": {"template": template()}}
    torch = peers.create("kubeflow.org/v1", "PyTorchJob", "t", labels=MAIN,
                         spec={"runPolicy": {"suspend": True}, "pytorchReplicaSpecs": pods})
    ray = peers.create("ray.io/v1", "RayJob", "r", labels=MAIN, spec={
        "suspend": True, "rayClusterSpec": {"headGroupSpec": {"template": template()}}})
    child = plain_job("child", labels=MAIN, suspend=True)
    child["metadata"]["ownerReferences"] = [{
        "apiVersion": "ray.io/v1", "kind": "RayJob", "name": "r", "controller": True,
        "uid": cluster.api.call("GET", ray)["metadata"]["uid"]}]
    cluster.create(node("n"), child)
    peers.start()
    eventually(lambda: not cluster.api.call("GET", torch)["spec"]["runPolicy"]["suspend"])
    eventually(lambda: not cluster.api.call("GET", ray)["spec"]["suspend"])
    cluster.settle()
    assert suspended(cluster, "child")


def test_a_job_that_names_no_scheduler_starts_once_its_namespace_is_allots(cluster, peers):
    def helm(*words):
        run("helm", *words, "--namespace", "policy", "--kubeconfig", cluster.plane.kubeconfig)

    def scheduler_in(namespace, **spec):
        item = pod("p", namespace=namespace, **{"schedulerName": "", **spec})
        path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
        return cluster.api.call("POST", path, {"apiVersion": "v1", **item})["spec"]["schedulerName"]

    cluster.namespace("probe", {"allot.dev/managed": "true"})
    cluster.create(node("n"), plain_job("j", namespace="moved", labels=MAIN, scheduler="",
                                        suspend=True))
    peers.start(config={"queues": [{"name": "main"}]})
    eventually(lambda: any("stays suspended" in event["message"]
                           for event in cluster.events_of("moved/j")))
    assert suspended(cluster, "j", "moved")
    helm("install", "policy", CHART, "--skip-crds", "--create-namespace", "--set",
         "replicas=0,mutatingPolicy.enabled=true,admissionPolicy.enabled=true,"
         "switching.replace={volcano}")
    try:
        eventually(lambda: scheduler_in("probe", gpus=0) == "allot")
        assert scheduler_in("probe", schedulerName="volcano") == "volcano"
        assert scheduler_in("moved", gpus=0) == "default-scheduler"
        assert scheduler_in("probe", gpus=0, nodeName="n") == "default-scheduler"
        cluster.namespace("moved", {"allot.dev/managed": "true"})
        cluster.bound(*cluster.pods_of("moved/j-", 1))
    finally:
        helm("uninstall", "policy")
        eventually(lambda: scheduler_in("probe", gpus=0) == "default-scheduler")


def test_a_local_queue_and_its_crd_may_come_later_and_a_hardware_profile_leads_to_it(cluster,
                                                                                     peers):
    cluster.namespace("hub")
    peers.create("infrastructure.opendatahub.io/v1", "HardwareProfile", "big", "hub", spec={
        "scheduling": {"type": "Queue", "kueue": {"localQueueName": "main"}}})
    cluster.create(node("n"))
    allot = peers.start(config=TEAMS)
    cluster.create(annotated(pod("notebook"), {"opendatahub.io/hardware-profile-name": "big",
                                               "opendatahub.io/hardware-profile-namespace": "hub"}))
    cluster.waits("notebook", "Invalid", 'LocalQueue "main" does not exist')
    path = peers.create(KUEUE, "LocalQueue", "main",
                        spec={"clusterQueue": "red", "stopPolicy": "Hold"})
    cluster.create(pod("p", labels=MAIN))
    cluster.waits("notebook", "WaitingForQuota", "stopPolicy Hold")
    cluster.api.call("PATCH", path, {"spec": {"stopPolicy": None}}, "application/merge-patch+json")
    cluster.bound("notebook", "p")
    assert terms(allot, "notebook", "queue") == ["red"]


def test_a_version_that_has_lost_its_webhook_does_not_stop_scheduling(cluster, peers):
    peers.install(KUEUE, "LocalQueue", older="v1beta1")
    path = peers.create("kueue.x-k8s.io/v1beta1", "LocalQueue", "default",
                        spec={"clusterQueue": "blue"})
    cluster.create(node("n"))
    allot = peers.start(config=TEAMS)
    cluster.run(pod("p"))
    assert terms(allot, "p", "queue") == ["blue"]
    cluster.api.call("DELETE", path)


def test_kais_priorities_decide_who_is_evicted(cluster, peers):
    def kai(name, gpus=1, **labels):
        return pod(name, gpus, schedulerName="kai-scheduler",
                   labels={"kai.scheduler/queue": "red", **labels})

    cluster.create(node("n", 3))
    allot = peers.start(config=TEAMS)
    cluster.run(kai("train"), kai("kept", **{"kai.scheduler/preemptibility": "non-preemptible"}),
                pod("old", schedulerName="runai-scheduler", priorityClassName="high",
                    labels={"project": "blue"}))
    cluster.run(kai("build", priorityClassName="build"))
    assert cluster.evicted() == ["train"]
    assert [terms(allot, name, "queue", "priority", "preemptible")
            for name in ("kept", "old", "build")] == [
                ["red", 50, False], ["blue", 10, True], ["red", 100, False]]
    cluster.create(kai("typo", priorityClassName="biuld"))
    cluster.waits("typo", "Invalid", 'PriorityClass "biuld" does not exist')


def test_kais_gangs_have_their_least_their_parts_and_their_topology(cluster, peers):
    def member(name, part):
        made = pod(name, 2, schedulerName="kai-scheduler",
                   labels={"kai.scheduler/subgroup-name": part})
        return annotated(made, {"pod-group-name": "g"})

    peers.create("kai.scheduler/v1alpha1", "Topology", "net",
                 spec={"levels": [{"nodeLabel": "rack", "alias": "row"}]})
    peers.install(KAI, "PodGroup")
    racks(cluster, a=2, b=4)
    allot = peers.start(config=TEAMS)
    cluster.create(member("g-0", "workers"), member("g-1", "workers"))
    cluster.waits("g-0", "WaitingForGang", 'PodGroup "g" does not exist')
    peers.create(KAI, "PodGroup", "g", spec={
        "queue": "blue", "subGroups": [{"name": key, "minMember": 1} for key in ("workers", "ps")],
        "topologyConstraint": {"topology": "net", "requiredTopologyLevel": "row"}})
    cluster.waits("g-0", "WaitingForGang", 'the part "ps"')
    cluster.create(member("g-2", "ps"))
    assert racks_of(cluster, "g-", 3) == {"b"} and terms(allot, "g", "queue") == ["blue"]

    cluster.create(plain_job("w", 6, 2, scheduler="kai-scheduler",
                             labels={"kai.scheduler/queue": "blue"},
                             annotations={"kai.scheduler/batch-min-member": "4"}))
    for name in cluster.pods_of("w-", 6):
        cluster.waits(name, "Unschedulable")
    cluster.end("g-0")
    eventually(lambda: sum(name.startswith("w-") for name in cluster.placement()) == 4)


def test_volcanos_pod_group_is_let_in_and_kept_to_a_hyper_node(cluster, peers):
    def switch(name, tier, kind, *selectors):
        peers.create("topology.volcano.sh/v1alpha1", "HyperNode", name, spec={
            "tier": tier, "members": [{"type": kind, "selector": each} for each in selectors]})

    def job(name, pods, tier):
        path = peers.create(VOLCANO, "PodGroup", name, spec={
            "minMember": pods, "queue": "blue", "priorityClassName": "high",
            "networkTopology": {"mode": "hard", "highestTierAllowed": tier}})
        eventually(lambda: cluster.api.call("GET", path).get("status") == {"phase": "Inqueue"})
        cluster.create(plain_job(name, pods, 8, scheduler="volcano", on_pods={
            "scheduling.k8s.io/group-name": name, "volcano.sh/preemptable": "true"}))

    switch("left", 1, "Node", {"regexMatch": {"pattern": "^a-"}})
    switch("right", 1, "Node", {"labelMatch": {"matchLabels": {"rack": "b"}}})
    switch("spine", 2, "HyperNode", *[{"exactMatch": {"name": name}} for name in ("left", "right")])
    peers.install(VOLCANO, "PodGroup")
    racks(cluster, a=8, b=8, c=8)
    allot = peers.start(config=TEAMS)
    job("narrow", 3, 1)
    for name in cluster.pods_of("narrow-", 3):
        cluster.waits(name, "Unschedulable")
    job("wide", 4, 2)
    assert racks_of(cluster, "wide-", 4) == {"a", "b"}
    assert terms(allot, "wide", "queue", "priority", "preemptible") == ["blue", 10, True]


def test_a_coscheduling_group_starts_whole_and_is_the_same_job_after_a_crash(cluster, peers):
    def member(name):
        return pod(name, 8, schedulerName="scheduler-plugins-scheduler",
                   labels={"scheduling.x-k8s.io/pod-group": "g"})

    peers.create(PLUGINS, "PodGroup", "g", spec={"minMember": 2})
    cluster.create(nodes(3))
    allot = peers.start()
    cluster.create(member("a"))
    cluster.waits("a", "WaitingForGang", "1 of the 2")
    cluster.run(member("b"))
    allot.kill()
    cluster.api.delete("Lease", "allot", "replace")
    allot.start()
    cluster.run(member("c"))
    assert list(allot.jobs()) == ["default/g"] and cluster.evicted() == []


def test_what_cannot_be_honoured_waits_and_is_named(cluster, peers):
    marks = {"gpu-fraction": "0.5", "gpu-memory": "2000", "nvidia.com/use-gputype": "A100",
             K + "podset-slice-required-topology": "rack", "kai.scheduler/segment-size": "2",
             "kai.scheduler/preemption-delay": "1m", "volcano.sh/cooldown-time": "5m"}
    resources = ["volcano.sh/vgpu-memory", "nvidia.com/gpumem"]
    cluster.create(node("n", resources=dict.fromkeys(resources, 9)))
    peers.start()
    pods = {key: annotated(pod(f"m{index}"), {key: value})
            for index, (key, value) in enumerate(marks.items())}
    pods |= {key: pod(f"r{index}", resources={key: 1}) for index, key in enumerate(resources)}
    cluster.create(*pods.values(), pod("soon", labels={K + "max-exec-time-seconds": "soon"}))
    for key, item in pods.items():
        cluster.waits(item["metadata"]["name"], "Unsupported", key)
    cluster.waits("soon", "Invalid", "max-exec-time-seconds")


def test_queues_are_imported_from_a_live_cluster_and_then_served(cluster, peers):
    def load(kubeconfig, status=0):
        return run(ALLOT, "import", "kueue", "--kubeconfig", kubeconfig, "--json", status=status)

    assert "found no ClusterQueue" in load(cluster.plane.kubeconfig, 2).stderr
    old = "kueue.x-k8s.io/v1beta1"
    peers.create(old, "ResourceFlavor", "pool", spec={"nodeLabels": {"pool": "x"}})
    peers.create(old, "LocalQueue", "main", spec={"clusterQueue": "team"})
    peers.create(old, "ClusterQueue", "team", spec={"namespaceSelector": {}, "resourceGroups": [
        {"flavors": [{"name": "pool", "resources": [{"name": GPU, "nominalQuota": "2"}]}]}]})
    cluster.create(node("other", model="NVIDIA-L4"), node("n", labels={"pool": "x"}))
    assert "forbidden" in load(cluster.plane.account("allot"), 1).stderr
    config = json.loads(load(cluster.plane.kubeconfig).stdout)
    assert config["queues"][0]["quota"] == {"NVIDIA-H100-80GB-HBM3": 2}
    peers.start(config=config)
    assert cluster.run(pod("a", 2, labels=MAIN)) == ["n"]
    cluster.create(pod("b", labels=MAIN))
    cluster.waits("b", "WaitingForQuota")
