"""Settings in which kube-scheduler deadlocks, wastes GPUs, or does not say why."""

import re

from objects import gang, node, nodes, pod, queue


def test_interleaved_gangs_do_not_deadlock(cluster):
    cluster.start()
    cluster.create(nodes(2), *map(list, zip(gang("a", 2, 8), gang("b", 2, 8))))
    cluster.running("a-0", "a-1")
    cluster.waits("b-0")
    cluster.waits("b-1")
    cluster.end("a-0", "a-1")
    assert sorted(cluster.bound("b-0", "b-1")) == ["n-0", "n-1"]


def test_pods_over_a_limit_queue_and_use_none_of_it(cluster):
    cluster.create(nodes(2), queue("team", limit=8))
    cluster.start()
    cluster.run(pod("first", 5, queue="team"))
    cluster.create(pod("second", 7, queue="team"))
    cluster.waits("second", "WaitingForQuota")
    cluster.run(pod("third", 1, queue="team"))
    cluster.end("first")
    cluster.bound("second")


def test_a_small_urgent_pod_evicts_a_gang_whole(cluster):
    cluster.create(nodes(2))
    cluster.start()
    cluster.run(gang("train", 2, 8, preemptible=True))
    cluster.run(pod("urgent", 1, priorityClassName="high"))
    cluster.gone("train-0", "train-1")
    assert cluster.evicted() == ["train-0", "train-1"]


def test_nothing_is_evicted_for_a_gang_that_cannot_fit(cluster):
    cluster.create(nodes(2))
    cluster.start()
    cluster.run(pod("a", 8, preemptible=True), pod("b", 8, preemptible=True))
    cluster.create(gang("huge", 3, 8, priorityClassName="high"))
    cluster.waits("huge-0", "Unschedulable")
    assert cluster.evicted() == []


def test_small_pods_leave_room_for_a_large_one(cluster):
    cluster.create(nodes(4))
    cluster.start()
    small = {cluster.run(pod(f"small-{index}"))[0] for index in range(4)}
    assert len(small) == 1
    assert cluster.run(pod("large", 8))[0] not in small


def test_a_large_pod_is_not_overtaken_for_ever(cluster):
    cluster.create(node("n"))
    cluster.start(config={"policy": {"hold_after": 0}})
    cluster.run([pod(f"early-{index}") for index in range(8)])
    cluster.create(pod("large", 8))
    cluster.waits("large")
    for index in range(8):
        cluster.create([pod(f"late-{index}-{each}") for each in range(3)])
        cluster.end(f"early-{index}")
    cluster.bound("large")
    assert not [name for name in cluster.placement() if name.startswith("late")]


def test_a_lack_of_memory_is_told_with_amounts_and_its_holder(cluster):
    cluster.create(node("n", memory="100Gi"))
    cluster.start()
    cluster.run(pod("hog", 1, memory="90Gi"))
    cluster.create(pod("starved", 1, memory="32Gi"))
    message = cluster.waits("starved", "Unschedulable", "hog")
    assert re.search(r"\b32 ?G", message) and re.search(r"\b(10|90|22) ?G", message), message
