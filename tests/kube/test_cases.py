"""Faults that users of other GPU schedulers reported. Those with claims are among DRA's tests."""

from harness import eventually
from objects import GPU, HOSTNAME, container, gang, node, nodes, pod, queue
from obstacles import BindingBan

PREEMPTIBLE = {"defaults": {"preemptible": True}}


def test_eviction_does_not_loop(cluster):
    cluster.create(node("n"), queue("q1", quota=3), queue("q2", quota=5))
    cluster.start(config=PREEMPTIBLE)
    victim = cluster.submit("over", gpus=4, queue="q1")
    cluster.running(*victim)
    cluster.run(pod("one", 1, queue="q2"))
    cluster.run(pod("four", 4, queue="q2"))
    cluster.gone(*victim)
    cluster.waits(*cluster.pods_of("over-", 1))
    assert cluster.evicted() == victim


def test_a_quick_victims_gpus_are_kept_until_the_slow_one_has_gone(cluster):
    cluster.create(node("n"), queue("q1", quota=8), queue("q2", quota=0))
    cluster.start(config=PREEMPTIBLE)
    cluster.kubelets.exits_when_told = lambda name: name != "slow"
    cluster.run(pod("quick", 4, queue="q2"), pod("slow", 4, queue="q2"))
    cluster.create(pod("owner", 8, queue="q1"))
    cluster.gone("quick")
    cluster.create(pod("thief", 4, queue="q2"))
    cluster.waits("thief")
    cluster.waits("owner", "WaitingForEviction")
    cluster.delete("slow")
    cluster.bound("owner")
    assert cluster.evicted() == ["quick", "slow"]


def test_a_stream_of_small_pods_does_not_starve_a_gang(cluster):
    cluster.create(nodes(4))
    cluster.start(config={"policy": {"hold_after": 0}})
    cluster.run([pod(f"old-{index}", keys={"time_limit": "1h"},
                     nodeSelector={HOSTNAME: f"n-{index}"}) for index in range(4)])
    cluster.create(gang("big", 4, 8))
    cluster.waits("big-0")
    for index in range(4):
        cluster.create(pod(f"new-{index}", keys={"time_limit": "1h"}))
        cluster.settle()
        cluster.end(f"old-{index}")
    assert len(set(cluster.bound("big-0", "big-1", "big-2", "big-3"))) == 4


def test_a_small_pod_uses_idle_gpus(cluster):
    cluster.create(node("n", gpus=7))
    cluster.start(config=PREEMPTIBLE)
    cluster.run(pod("first", 4))
    cluster.create(pod("second", 4))
    cluster.run(pod("small", 1))
    cluster.waits("second")
    cluster.end("first")
    cluster.bound("second")


def test_of_two_gangs_of_the_whole_cluster_one_holds_nothing(cluster):
    cluster.kubelets.starts = lambda name: False
    cluster.create(nodes(100))
    cluster.start(config=PREEMPTIBLE)
    cluster.create(*map(list, zip(gang("a", 100, 8), gang("b", 100, 8))))
    eventually(lambda: len(cluster.placement()) == 100)
    cluster.waits("b-99")
    assert sorted(cluster.placement()) == cluster.pods("a-")


def test_one_victim_makes_room_for_a_whole_gang(cluster):
    cluster.create(node("n"))
    cluster.start(config=PREEMPTIBLE)
    cluster.run(pod("low", 8, priorityClassName="low"))
    cluster.run(gang("high", 2, 2, priorityClassName="high"))
    assert cluster.evicted() == ["low"]


def test_an_elastic_gang_gives_one_replica(cluster):
    cluster.create(node("n", gpus=11), gang("elastic", 11, keys={"min_replicas": 1}))
    cluster.start(config=PREEMPTIBLE)
    cluster.running(*cluster.pods_of("elastic", 11))
    cluster.run(pod("urgent", priorityClassName="high"))
    assert len(cluster.evicted()) == 1


def test_no_pod_is_moved_to_make_room(cluster):
    cluster.create(nodes(2), queue("a", quota=0), queue("b", quota=16))
    cluster.start(config=PREEMPTIBLE)
    cluster.run([pod(host, 4, queue="b", nodeSelector={HOSTNAME: host}) for host in ("n-0", "n-1")])
    cluster.create(pod("whole", 8, queue="a"))
    cluster.waits("whole")
    assert cluster.evicted() == []


def test_a_pod_whose_binding_is_refused_backs_off_and_blocks_nobody(cluster):
    ban = BindingBan(cluster, "poison")
    cluster.create(node("n", gpus=1), pod("poison"))
    cluster.start()
    cluster.waits("poison", "BindingFailed", "this pod is banned")
    cluster.run(pod("younger"))
    ban.lift()
    cluster.end("younger")
    cluster.bound("poison")


def test_pods_that_ended_use_no_quota_after_a_restart(cluster):
    cluster.create(node("n"), queue("team", quota=2, limit=2))
    allot = cluster.start()
    cluster.run(pod("good", queue="team"), pod("bad", queue="team"))
    cluster.end("good")
    cluster.end("bad", exit_code=1)
    cluster.crash(allot)
    allot.start()
    assert allot.listed("ps") == []
    cluster.run(pod("next", 2, queue="team"))


def test_lost_gpus_are_not_free(cluster):
    cluster.create(node("n"))
    cluster.start()
    cluster.run(pod("eight", 8))
    cluster.api.patch("Node", "n", {"status": {"allocatable": {GPU: "6"}}}, part="status")
    cluster.create(pod("six", 6))
    cluster.waits("six")
    assert cluster.evicted() == []
    cluster.end("eight")
    cluster.bound("six")


def test_a_sidecar_counts_toward_a_pods_size(cluster):
    cluster.create(node("n", cpu="4100m"))
    cluster.start()
    cluster.create(pod("with", cpu=4,
                       initContainers=[container("proxy", cpu="250m", restartPolicy="Always")]))
    cluster.waits("with", "Unschedulable")
    cluster.run(pod("without", cpu=4))
