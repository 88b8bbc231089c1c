"""Queue objects, their status, and who may use them."""

import pytest

from api import Refused
from harness import eventually
from objects import node, nodes, pod, queue


def status_has(cluster, name, **wanted):
    def status():
        return cluster.api.get("Queue", name).get("status", {})
    eventually(lambda: wanted.items() <= status().items(), status)
    return status()


def test_with_no_queues_namespaces_share_equally(cluster):
    cluster.create(node("n"), [pod(f"p-{index}", namespace=team)
                               for team in ("vision", "speech") for index in range(8)])
    allot = cluster.start()
    eventually(lambda: len(cluster.placement()) == 8)
    assert sum(name.startswith("vision/") for name in cluster.placement()) == 4
    assert {"vision", "speech"} <= set(allot.queues())


def test_kubectl_shows_a_queues_status(cluster):
    cluster.create(node("n"), queue("a", quota=2), queue("b", quota=6))
    cluster.start()
    cluster.run(pod("loan", 5, queue="a", preemptible=True))
    cluster.create(pod("more", 4, queue="a", preemptible=True))
    status_has(cluster, "a", quota="2", used="5", borrowed="3", running=1, waiting=1,
               state="Active")
    header, row = map(str.split, cluster.kubectl("get", "queue", "a").stdout.splitlines())
    assert header[:7] == ["NAME", "PARENT", "QUOTA", "SHARE", "USED", "BORROWED", "RUNNING"]
    assert row[:8] == ["a", "2", "8", "5", "3", "1", "1", "Active"]


def test_a_quota_may_be_a_fraction_or_a_map(cluster):
    cluster.create(node("n"), queue("part", quota=0.5, weight=0.5),
                   queue("model", quota={"H100": 2, "cpus": 4}, limit={"gpus": 4, "memory": "16G"}))
    cluster.start()
    status_has(cluster, "part", quota="0.5", state="Active")
    status_has(cluster, "model", state="Active")
    cluster.create(pod("p", memory="17Gi", queue="model"))
    cluster.waits("p", "WaitingForQuota")


@pytest.mark.parametrize("spec", [{"qouta": 1}, {"weight": -1}, {"namespaces": "prod"}])
def test_the_schema_refuses_what_it_can(cluster, spec):
    with pytest.raises(Refused, match=next(iter(spec))):
        cluster.create(queue("bad", **spec))


def test_an_invalid_queue_says_why_and_spoils_no_other(cluster):
    cluster.create(node("n"), queue("good"), queue("orphan", parent="nobody"),
                   queue("wordy", quota="plenty"))
    cluster.start()
    assert "nobody" in status_has(cluster, "orphan", state="Invalid")["message"]
    assert "plenty" in status_has(cluster, "wordy", state="Invalid")["message"]
    cluster.run(pod("fine", queue="good"))
    cluster.create(pod("stuck", queue="orphan"))
    cluster.waits("stuck", saying="orphan")
    cluster.create(queue("nobody"))
    cluster.bound("stuck")
    assert not status_has(cluster, "orphan", state="Active").get("message")


def test_a_queues_namespaces_are_enforced(cluster):
    cluster.create(node("n"), queue("serving", namespaces=["prod"]),
                   queue("rest", namespaces=["default"]))
    allot = cluster.start()
    cluster.run(pod("member", namespace="prod"))
    assert allot.jobs()["prod/member"]["queue"] == "serving"
    cluster.create(pod("intruder", queue="serving"))
    cluster.waits("intruder", "Invalid", "serving")
    cluster.api.patch("Queue", "serving", {"spec": {"namespaces": ["prod", "default"]}})
    cluster.bound("intruder")


def test_an_unknown_queue_is_named_with_the_nearest(cluster):
    cluster.create(node("n"), queue("vision"), pod("p", queue="visoin"))
    cluster.start()
    assert "vision" in cluster.waits("p", "Invalid", "visoin")


def test_queues_come_from_the_configuration_and_from_objects(cluster):
    cluster.create(nodes(2), queue("child", parent="org"))
    cluster.start(config={"queues": [{"name": "org", "limit": 4}]})
    cluster.run(pod("first", 4, queue="child"))
    cluster.create(pod("second", queue="child"))
    cluster.waits("second", "WaitingForQuota", "org")


def test_changing_or_deleting_a_queue_stops_nothing(cluster):
    cluster.create(node("n"), queue("team", limit=2), queue("other"))
    cluster.start()
    cluster.run(pod("first", 2, queue="team"))
    cluster.create(pod("second", 2, queue="team"))
    cluster.waits("second", "WaitingForQuota")
    cluster.api.patch("Queue", "team", {"spec": {"limit": 4}})
    cluster.running("second")
    cluster.api.delete("Queue", "team")
    cluster.create(pod("large", 5, queue="other"))
    cluster.waits("large", "Unschedulable")
    assert cluster.evicted() == []


def test_a_queues_defaults_and_max_apply_to_pods(cluster):
    cluster.create(node("n"), queue("team", defaults={"preemptible": True}, max={"gpus": 4}))
    allot = cluster.start()
    cluster.run(pod("modest", 4, queue="team"))
    assert allot.jobs()["default/modest"]["preemptible"]
    cluster.create(pod("greedy", 5, queue="team"))
    cluster.waits("greedy", saying="max")


def test_renamed_time_sliced_gpus_count_toward_a_limit(cluster):
    shared = "nvidia.com/gpu.shared"
    cluster.create(node("n", gpus=0, resources={shared: 8}))
    cluster.start(config={"queues": [{"name": "a", "limit": 1}]})
    cluster.create([pod(f"p-{i}", 0, resources={shared: 1}, queue="a") for i in range(8)])
    cluster.settle()
    assert len(cluster.placement()) == 1


def test_a_limit_by_model_is_a_quota_reason_on_a_full_cluster(cluster):
    cluster.create(node("n"), pod("filler", 7, nodeName="n", schedulerName="other"))
    cluster.start(config={"queues": [{"name": "a", "limit": {"H100": 2}}]})
    cluster.create([pod(f"p-{i}", queue="a", keys={"models": "H100"}) for i in range(6)])
    cluster.bound("p-0")
    cluster.waits("p-5", "WaitingForQuota")


def test_an_invalid_queue_does_not_lift_its_limit(cluster):
    cluster.create(node("n"), queue("default", limit=2, parent="missing"))
    cluster.start()
    cluster.create(pod("p", 8, queue="default"))
    cluster.waits("p", "Invalid")


def test_a_restart_survives_a_model_whose_nodes_have_gone(cluster):
    config = {"queues": [{"name": "a", "quota": {"ZX900": 8}}, {"name": "b"}]}
    cluster.create(node("n"), node("pool", model="NVIDIA-ZX900"))
    first = cluster.start(config=config)
    cluster.api.delete("Node", "pool")
    cluster.run(pod("before", queue="b"))
    first.stop()
    cluster.start(config=config)
    cluster.run(pod("after", queue="b"))
