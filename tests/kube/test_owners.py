"""Gangs that come from a pod's owners. No operator runs: the tests make what one would."""

import pytest

from api import KINDS
from harness import eventually
from objects import HOSTNAME, batch_job, job_keys, node, nodes, pod, template, thing
from peers import Peers

VERSIONS = {"JobSet": "jobset.x-k8s.io/v1alpha2", "PyTorchJob": "kubeflow.org/v1",
            "TrainJob": "trainer.kubeflow.org/v1alpha1", "MPIJob": "kubeflow.org/v2beta1",
            "RayCluster": "ray.io/v1", "RayJob": "ray.io/v1",
            "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1"}
LWS = "leaderworkerset.sigs.k8s.io/"


def owned(item, owner):
    if owner:
        item["metadata"]["ownerReferences"] = [{
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
            "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]
    return item


def custom(cluster, kind, name, spec, owner=None, **meta):
    Peers(cluster).install(VERSIONS[kind], kind)
    KINDS[kind] = (VERSIONS[kind], True)
    return cluster.create(owned(thing(kind, name, spec=spec, **meta), owner))


def pods_for(cluster, owner, count, prefix="w"):
    cluster.create([owned(pod(f"{prefix}-{index}", 8), owner) for index in range(count)])


def replicated_job(name, pods, **fields):
    return {"name": name, "replicas": 1, "template": {"spec": batch_job(name, pods, 8)["spec"]},
            **fields}


def start_replicated_job(cluster, job_set, replicated):
    labels = {"jobset.sigs.k8s.io/replicatedjob-name": replicated["name"]}
    cluster.create(owned(thing("Job", f"w-{replicated['name']}-0", labels=labels,
                               spec=replicated["template"]["spec"]), job_set))


# Each of these makes a gang of three pods that take a node each, with names that begin "w-".


def indexed_job(cluster):
    cluster.create(batch_job("w", 3, 8))


def job_set(cluster, owner=None):
    jobs = [replicated_job("driver", 1), replicated_job("workers", 2)]
    made = custom(cluster, "JobSet", "w", {"replicatedJobs": jobs}, owner)
    for job in jobs:
        start_replicated_job(cluster, made, job)


def train_job(cluster):
    job_set(cluster, custom(cluster, "TrainJob", "w", {"runtimeRef": {"name": "torch"}}))


def pytorch_job(cluster, **spec):
    types = {"Master": {"replicas": 1}, "Worker": {"replicas": 2}}
    pods_for(cluster, custom(cluster, "PyTorchJob", "w", {"pytorchReplicaSpecs": types, **spec}), 3)


def mpi_workers(cluster, **spec):
    types = {"Launcher": {"replicas": 1}, "Worker": {"replicas": 2}}
    made = custom(cluster, "MPIJob", "w", {"mpiReplicaSpecs": types, **spec})
    pods_for(cluster, made, 2)
    return made


def mpi_launcher(cluster, owner):
    cluster.create(owned(thing("Job", "w-launcher", spec={"template": template(8)}), owner))


def mpi_job(cluster):
    mpi_launcher(cluster, mpi_workers(cluster))


def ray_cluster(cluster, least=1, owner=None):
    groups = [{"groupName": "g", "replicas": 1, "minReplicas": least, "numOfHosts": 2}]
    pods_for(cluster, custom(cluster, "RayCluster", "w", {"workerGroupSpecs": groups}, owner), 3)


def stateful_set(cluster, name, replicas, owner, labels):
    return cluster.create(owned(thing("StatefulSet", name, spec={
        "replicas": replicas, "podManagementPolicy": "Parallel", "serviceName": name,
        "selector": {"matchLabels": labels},
        "template": template(8, labels=labels, restartPolicy="Always")}), owner))


def group_leader(cluster, **spec):
    made = custom(cluster, "LeaderWorkerSet", "w", {"leaderWorkerTemplate": {"size": 3}, **spec})
    stateful_set(cluster, "w", 1, made,
                 {LWS + "name": "w", LWS + "group-index": "0", LWS + "worker-index": "0"})
    return eventually(lambda: cluster.pod("w-0"))


def group_workers(cluster, leader):
    stateful_set(cluster, "w-0", 2, leader,
                 {LWS + "name": "w", LWS + "group-index": "0", "role": "worker"})


def leader_worker_set(cluster):
    group_workers(cluster, group_leader(cluster))


@pytest.mark.parametrize("make", [indexed_job, job_set, train_job, pytorch_job, mpi_job,
                                  ray_cluster, leader_worker_set])
def test_an_owners_pods_start_together(cluster, make):
    """Its CRD comes after allot has started."""
    cluster.create(nodes(2))
    allot = cluster.start()
    make(cluster)
    names = cluster.pods_of("w-", 3)
    for name in names:
        cluster.waits(name, "Unschedulable")
    assert cluster.placement() == {}
    cluster.create(node("n-2"))
    assert sorted(cluster.bound(*names)) == ["n-0", "n-1", "n-2"]
    assert [job["replicas"] for job in allot.listed("ps")] == [3]


def deployment(cluster):
    cluster.create(thing("Deployment", "w", spec={
        "replicas": 3, "selector": {"matchLabels": {"app": "w"}},
        "template": template(8, labels={"app": "w"}, restartPolicy="Always")}))


def plain_job(cluster):
    cluster.create(thing("Job", "w", spec={"parallelism": 3, "template": template(8)}))


def job_in_waves(cluster):
    job = batch_job("w", 3, 8)
    job["spec"]["completions"] = 4
    cluster.create(job)


def elastic_pytorch_job(cluster):
    pytorch_job(cluster, elasticPolicy={"minReplicas": 1, "maxReplicas": 2})


def elastic_ray_cluster(cluster):
    ray_cluster(cluster, least=0)


@pytest.mark.parametrize("make", [deployment, plain_job, job_in_waves, elastic_pytorch_job,
                                  elastic_ray_cluster])
def test_these_start_with_the_pods_that_fit_and_grow(cluster, make):
    cluster.create(nodes(2))
    make(cluster)
    names = cluster.pods_of("w-", 3)
    cluster.start()
    eventually(lambda: len(cluster.placement()) == 2, cluster.describe)
    cluster.create(node("n-2"))
    assert len(set(cluster.bound(*names))) == 3


def test_a_job_does_not_wait_again_for_pods_that_have_succeeded(cluster):
    cluster.create(nodes(3), batch_job("w", 3, 8))
    cluster.start()
    names = cluster.pods_of("w-", 3)
    cluster.running(*names)
    cluster.end(*names[:2])
    cluster.end(names[2], exit_code=1)
    replacement, = set(cluster.pods_of("w-", 4)) - set(names)
    assert replacement.startswith("w-2-")
    cluster.bound(replacement)


@pytest.mark.parametrize("spec, later", [
    ({"startupPolicy": {"startupPolicyOrder": "InOrder"}}, {}),
    ({}, {"dependsOn": [{"name": "driver", "status": "Ready"}]}),
])
def test_a_job_set_that_starts_in_stages_does_not_wait_for_itself(cluster, spec, later):
    cluster.create(nodes(2))
    jobs = [replicated_job("driver", 1), replicated_job("workers", 2, **later)]
    made = custom(cluster, "JobSet", "w", {"replicatedJobs": jobs, **spec})
    cluster.start()
    start_replicated_job(cluster, made, jobs[0])
    cluster.running(*cluster.pods_of("w-driver", 1))
    start_replicated_job(cluster, made, jobs[1])
    workers = cluster.pods_of("w-workers", 2)
    for name in workers:
        cluster.waits(name, "Unschedulable")
    cluster.create(node("n-2"))
    cluster.bound(*workers)


def test_mpi_workers_do_not_wait_for_a_launcher_that_waits_for_them(cluster):
    cluster.create(nodes(3))
    made = mpi_workers(cluster, launcherCreationPolicy="WaitForWorkersReady")
    cluster.start()
    cluster.running("w-0", "w-1")
    mpi_launcher(cluster, made)
    assert len(set(cluster.bound(*cluster.pods_of("w-", 3)))) == 3


def test_a_leader_does_not_wait_for_workers_that_wait_for_it(cluster):
    cluster.create(nodes(3))
    leader = group_leader(cluster, startupPolicy="LeaderReady")
    cluster.start()
    cluster.running("w-0")
    group_workers(cluster, leader)
    assert len(set(cluster.bound(*cluster.pods_of("w-", 3)))) == 3


def test_a_ray_jobs_submitter_is_no_part_of_its_clusters_gang(cluster):
    cluster.create(nodes(2))
    made = custom(cluster, "RayJob", "submit", {})
    ray_cluster(cluster, owner=made)
    cluster.create(owned(thing("Job", "submit", spec={"template": template(0)}), made))
    cluster.start()
    submitter, = cluster.pods_of("submit-", 1)
    cluster.bound(submitter)
    cluster.waits("w-0", "Unschedulable")
    assert list(cluster.placement()) == [submitter]


def test_labels_and_annotations_come_from_the_nearest_owner_that_has_them(cluster):
    cluster.create(nodes(1))
    allot = cluster.start(config={"queues": [{"name": "far"}, {"name": "near"}]})
    made = custom(cluster, "TrainJob", "t", {}, labels={"allot.dev/queue": "far"},
                  annotations=job_keys(preemptible=True))
    for name, labels in (("heir", {}), ("own", {"allot.dev/queue": "near"})):
        job = thing("Job", name, labels=labels, spec={"template": template()})
        cluster.create(owned(job, made))
        cluster.bound(*cluster.pods_of(name, 1))
    assert sorted((job["queue"], job["preemptible"]) for job in allot.listed("ps")) == [
        ("far", True), ("near", True)]


def test_a_shrink_keeps_a_ray_head(cluster):
    cluster.create(nodes(3))
    made = custom(cluster, "RayCluster", "r", {"headGroupSpec": {}, "workerGroupSpecs": [
        {"groupName": "w", "replicas": 2, "minReplicas": 1, "maxReplicas": 2}]})
    cluster.start()
    cluster.run([owned(pod(name, 8, preemptible=True, labels={"ray.io/node-type": kind}), made)
                 for name, kind in (("r-head", "head"), ("r-worker-a", "worker"),
                                    ("r-worker-b", "worker"))])
    where = {HOSTNAME: cluster.bound("r-head")[0]}
    cluster.run(pod("urgent", 8, priorityClassName="high", nodeSelector=where))
    assert cluster.evicted() == ["r-head", "r-worker-a", "r-worker-b"]
