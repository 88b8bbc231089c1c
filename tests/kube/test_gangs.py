"""Gangs by label: when they start, when they count as ready, and when their time is up."""

from cluster import condition_of
from harness import eventually
from objects import batch_job, gang, node, nodes, pod, template, thing
from obstacles import BindingBan


def test_a_gang_holds_nothing_until_all_its_pods_exist(cluster):
    *early, last = gang("g", 3, 2)
    cluster.create(node("n"), early)
    allot = cluster.start()
    cluster.waits("g-0", "WaitingForGang", "3")
    cluster.run(pod("other", 8))
    cluster.end("other")
    cluster.create(last)
    cluster.running("g-0", "g-1", "g-2")
    assert len(allot.jobs()["default/g"]["pods"]) == 3


def test_gangs_of_one_name_in_two_namespaces_are_two(cluster):
    cluster.create(node("n"), gang("g", 2)[0], gang("g", 2, namespace="other")[1])
    cluster.start()
    cluster.waits("g-0", "WaitingForGang")
    cluster.waits("other/g-1", "WaitingForGang")


def test_a_gangs_pods_may_differ(cluster):
    parts = {"launcher": 0, "small": 2, "large": 8}
    cluster.create(node("n-0"), [pod(name, gpus, gang="g", keys={"replicas": 3})
                                 for name, gpus in parts.items()])
    cluster.start()
    cluster.waits("launcher")
    cluster.create(node("n-1", gpus=2))
    assert cluster.bound(*parts)[1:] == ["n-1", "n-0"]


def test_a_gang_stays_within_a_rack(cluster):
    cluster.create([node(name, labels={"rack": name[0]}) for name in ("a1", "b1")],
                   gang("g", 2, 8, keys={"within": "rack"}))
    cluster.start()
    cluster.waits("g-0", "Unschedulable", "rack")
    cluster.create(node("b2", labels={"rack": "b"}))
    assert sorted(cluster.bound("g-0", "g-1")) == ["b1", "b2"]


def test_a_gang_with_a_pod_that_cannot_be_bound_holds_nothing(cluster):
    ban = BindingBan(cluster, "banned-1")
    cluster.create(nodes(2), gang("banned", 2, 8))
    cluster.start()
    cluster.waits("banned-0", "BindingFailed", "banned-1")
    cluster.run(gang("next", 2, 8))
    ban.lift()


def test_a_lost_pods_replacement_joins_its_gang(cluster):
    cluster.create(nodes(2))
    cluster.start()
    cluster.run(gang("g", 2, 8))
    cluster.delete("g-1")
    cluster.run(pod("g-2", 8, gang="g", keys={"replicas": 2}))
    assert cluster.evicted() == []


def test_an_elastic_gang_starts_as_large_as_fits_and_grows(cluster):
    cluster.create(nodes(2), gang("g", 3, 8, keys={"min_replicas": 2}, preemptible=True))
    cluster.start()
    eventually(lambda: len(cluster.placement()) == 2)
    cluster.create(node("n-2"))
    cluster.bound("g-0", "g-1", "g-2")


def test_a_job_is_starting_until_all_its_pods_are_ready(cluster):
    cluster.kubelets.becomes_ready = lambda name: name == "g-0"
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(gang("g", 2))
    cluster.settle()
    assert allot.jobs()["default/g"]["state"] == "starting"
    cluster.kubelets.becomes_ready = lambda name: True
    eventually(lambda: allot.jobs()["default/g"]["state"] == "running")
    cluster.end("g-0", "g-1")
    eventually(lambda: allot.jobs()["default/g"]["state"] == "succeeded")


def test_a_gang_that_never_becomes_ready_is_freed_whole(cluster):
    cluster.kubelets.becomes_ready = lambda name: name != "g-1"
    cluster.create(nodes(2), gang("g", 2, 8, keys={"ready_timeout": "1s"}))
    cluster.start()
    cluster.gone("g-0", "g-1")
    assert cluster.evicted() == ["g-0", "g-1"]
    cluster.run(gang("next", 2, 8))


def test_a_pod_is_evicted_at_its_time_limit(cluster):
    cluster.create(node("n"), pod("brief", keys={"time_limit": "1s"}))
    allot = cluster.start()
    cluster.gone("brief")
    assert cluster.evicted() == ["brief"]
    eventually(lambda: allot.jobs()["default/brief"]["end_reason"] == "time_limit")


def test_a_job_past_its_time_limit_fails_and_no_replacement_pod_runs(cluster):
    job = batch_job("brief", keys={"time_limit": "1s"})
    job["spec"]["backoffLimit"] = 0
    cluster.create(node("n"), job)
    cluster.start()
    eventually(lambda: condition_of(cluster.api.get("Job", "brief"), "Failed"), cluster.describe)
    assert len(cluster.evicted()) == 1
    assert cluster.placement().keys() <= set(cluster.evicted())


def test_a_pod_past_its_max_wait_is_never_bound(cluster):
    cluster.create(node("n"), pod("filler", 8, nodeName="n"), pod("hasty", keys={"max_wait": "1s"}))
    allot = cluster.start()
    eventually(lambda: any(event["event"] == "reject" for event in allot.events()))
    cluster.end("filler")
    cluster.run(pod("later"))
    assert "hasty" not in cluster.placement()


def test_a_new_gang_under_an_old_label_is_not_bound_by_half(cluster):
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.create(nodes(2))
    cluster.start()
    cluster.run(gang("g", 2, 8))
    cluster.end("g-0")
    cluster.api.delete("Pod", "g-1", grace=None)
    cluster.settle()
    cluster.create([pod(f"again-{i}", 8, gang="g", keys={"replicas": 2}) for i in range(2)])
    cluster.settle()
    cluster.waits("again-0")
    assert [name for name in cluster.placement() if name.startswith("again")] == []


def test_a_second_gang_under_a_label_in_use_is_not_bound_by_half(cluster):
    cluster.create(nodes(3))
    cluster.start()
    cluster.run(gang("g", 2, 8))
    cluster.create([pod(f"again-{i}", 8, gang="g", keys={"replicas": 2}) for i in range(2)])
    cluster.waits("again-0", "WaitingForGang", "already has its 2 pods")
    assert [name for name in cluster.placement() if name.startswith("again")] == []


def test_two_gangs_that_each_lost_a_node_do_not_deadlock(cluster):
    cluster.create(nodes(4))
    cluster.start()
    options = {"keys": {"ready_timeout": "2s"}, "preemptible": True}
    for name in "gh":
        cluster.run(gang(name, 2, 8, **options))
    cluster.settle()
    for name in "gh":
        cluster.api.delete("Node", cluster.bound(f"{name}-1")[0])
        cluster.delete(f"{name}-1")
        cluster.create(gang(name, 2, 8, **options)[1])
    eventually(cluster.evicted, cluster.describe)


def test_max_wait_ends_a_gang_that_never_fills(cluster):
    cluster.create(node("n"))
    cluster.start()
    cluster.create(gang("g", 2, keys={"max_wait": "1s"})[0])
    cluster.until("g-0", lambda item: item["status"]["phase"] == "Failed")


def test_max_wait_on_a_deployment_does_not_heap_up_failed_pods(cluster):
    cluster.create(node("n"))
    cluster.start()
    made = template(9, labels={"app": "d"}, keys={"max_wait": "1s"}, restartPolicy="Always")
    cluster.create(thing("Deployment", "d", spec={
        "replicas": 3, "selector": {"matchLabels": {"app": "d"}}, "template": made}))
    pods = cluster.pods_of("d-", 3)
    for name in pods:
        cluster.waits(name, "Invalid", "max_wait")
    cluster.settle()
    assert cluster.pods("d-") == pods
