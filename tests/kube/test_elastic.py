"""Elastic gangs: the pods above the minimum are bound when GPUs are spare, and evicted first."""

import pytest

from budgets import APP, allows
from harness import eventually
from objects import HOSTNAME, budget, gang, node, nodes, pod, urgent


def elastic(replicas, least, gpus=1, name="g", keys=None, preemptible=True, **options):
    return gang(name, replicas, gpus, keys={"min_replicas": least, **(keys or {})},
                preemptible=preemptible, **options)


def story(allot, name="default/g"):
    """Its events but `submit` and `ready`, each with its number of replicas, if it has any."""
    return [(event["event"], len(event.get("replicas", []))) for event in allot.events()
            if event["job"] == name and event["event"] not in ("submit", "ready")]


def test_it_starts_as_large_as_fits_and_the_rest_say_why_they_wait(cluster):
    cluster.create(node("n", gpus=3))
    allot = cluster.start()
    cluster.create(elastic(4, 1))
    cluster.running("g-0", "g-1", "g-2")
    cluster.waits("g-3", "Unschedulable", "runs with 3 of its 4 pods")
    eventually(lambda: allot.jobs()["default/g"]["state"] == "running")
    assert "runs with 3 of its 4 pods" in allot("why", "default/g").stdout


def test_it_starts_with_fewer_pods_if_no_more_come(cluster):
    cluster.create(node("n"), elastic(4, 2)[:2])
    cluster.start()
    cluster.running("g-0", "g-1")


def test_a_shrink_takes_the_highest_ranks_and_stops_nobody(cluster):
    cluster.create(node("n", gpus=12), pod("bystander", preemptible=True), elastic(11, 2))
    allot = cluster.start()
    cluster.running("bystander", *cluster.pods_of("g-", 11))
    cluster.run(gang("urgent", 2, priorityClassName="high"))
    assert cluster.evicted() == ["g-10", "g-9"]
    shrink, *resizes = [event for event in allot.events()
                        if event["job"] == "default/g" and "rule" in event]
    assert (shrink["event"], shrink["pods"], shrink["for"]) == ("shrink", 2, "default/urgent")
    assert (resizes[-1]["event"], len(resizes[-1]["replicas"])) == ("resize", 9)
    assert "shrunk by 2 pods" in allot("why", "default/g").stdout


def test_a_shrink_takes_a_low_rank_only_if_its_place_is_wanted(cluster):
    cluster.create(nodes(4), elastic(4, 2, 8))
    cluster.start()
    first, *_ = cluster.running("g-0", "g-1", "g-2", "g-3")
    cluster.run(pod("anywhere", 8, priorityClassName="high"))
    assert cluster.evicted() == ["g-3"]
    cluster.run(urgent(8, nodeSelector={HOSTNAME: first}))
    assert cluster.evicted() == ["g-0", "g-3"]


def test_below_its_minimum_it_goes_whole(cluster):
    cluster.create(node("n", gpus=4), elastic(4, 3))
    cluster.start()
    cluster.running("g-0", "g-1", "g-2", "g-3")
    cluster.run(urgent(2))
    cluster.gone("g-0", "g-1", "g-2", "g-3")


def test_a_firm_one_grows_and_never_shrinks(cluster):
    cluster.create(node("n", gpus=2), elastic(2, 1, preemptible=False))
    cluster.start()
    cluster.running("g-0", "g-1")
    cluster.create(urgent(1))
    cluster.waits("urgent", "Unschedulable")
    assert cluster.evicted() == []


@pytest.mark.parametrize("head_gpus", [0, 1])
def test_a_gang_with_a_head_gives_up_workers(cluster, head_gpus):
    workers = elastic(4, 2)[1:]
    head = pod("z-head", head_gpus, cpu=1, gang="g", labels={"ray.io/node-type": "head"},
               keys={"replicas": 4, "min_replicas": 2}, preemptible=True)
    cluster.create(node("n", gpus=3 + head_gpus), workers, head)
    cluster.start()
    cluster.running("z-head", "g-1", "g-2", "g-3")
    cluster.run(urgent(2))
    assert cluster.evicted() == ["g-2", "g-3"]


def test_a_shrink_keeps_within_a_disruption_budget(cluster):
    cluster.create(node("n", gpus=4), budget("guard", APP, minAvailable=3),
                   elastic(4, 1, name="guarded", labels=APP))
    cluster.start()
    cluster.running(*cluster.pods_of("guarded", 4))
    allows(cluster, 1)
    cluster.create(urgent(2))
    cluster.waits("urgent", saying="the disruption budget default/guard")
    assert cluster.evicted() == []
    cluster.api.patch("PodDisruptionBudget", "guard", {"spec": {"minAvailable": 2}})
    cluster.bound("urgent")
    assert cluster.evicted() == ["guarded-2", "guarded-3"]


@pytest.mark.parametrize("keeps_journal", [True, False])
def test_a_jobs_replacement_pods_wait_and_rejoin_across_a_failover(cluster, keeps_journal):
    cluster.create(node("n", gpus=4))
    allot = cluster.start()
    first = cluster.submit("g", 4, keys={"min_replicas": 2, "ready_timeout": "1s"},
                           preemptible=True)
    cluster.running(*first)
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.create(urgent(2))
    eventually(lambda: cluster.evicted() == first[2:])
    cluster.crash(allot)
    allot = allot.start() if keeps_journal else cluster.start()
    cluster.waits("urgent", "WaitingForEviction")
    cluster.kubelets.exits_when_told = lambda name: True
    cluster.running("urgent")
    cluster.gone(*first[2:])
    eventually(lambda: len(set(cluster.pods("g-")) - set(first)) == 2)
    replacements = set(cluster.pods("g-")) - set(first)
    for name in replacements:
        cluster.waits(name, saying="runs with 2 of its 4 pods")
    cluster.end("urgent")
    cluster.running(*replacements)
    assert cluster.evicted() == first[2:]
    assert story(allot)[-1] == ("resize", 4)


def test_it_grows_only_into_what_no_job_of_another_queue_can_use(cluster):
    cluster.create(node("n", gpus=4))
    cluster.start(config={"queues": [{"name": "a", "quota": 4}, {"name": "b", "quota": 0}]})
    cluster.run([pod(name, 1, queue="b", preemptible=True) for name in ("b-0", "b-1")])
    cluster.run(pod("brief", queue="a"))
    cluster.create(elastic(2, 1, queue="a"), pod("b-2", queue="b", preemptible=True))
    cluster.running("g-0")
    cluster.waits("b-2")
    cluster.end("brief")
    cluster.running("b-2")
    cluster.end("b-2")
    cluster.running("g-1")
    assert cluster.evicted() == []


@pytest.mark.parametrize("owned", [True, False])
def test_pods_that_are_left_when_the_others_have_succeeded_still_run(cluster, owned):
    cluster.create(node("n", gpus=2))
    allot = cluster.start()
    if owned:
        cluster.submit("g", 3, keys={"min_replicas": 2})
    else:
        cluster.create(elastic(3, 2))
    *first, last = cluster.pods_of("g-", 3)
    cluster.running(*first)
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": True}})
    cluster.create(pod("probe", 0))
    cluster.waits("probe")
    cluster.end(*first)
    eventually(lambda: ("stop", 0) in story(allot))
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": False}})
    cluster.running(last)
    cluster.end(last)
    eventually(lambda: allot.jobs()["default/g"]["state"] == "succeeded")


def test_a_minimum_above_a_jobs_pods_is_refused(cluster):
    cluster.create(node("n"))
    cluster.start()
    name, _ = cluster.submit("g", 2, keys={"min_replicas": 3})
    cluster.waits(name, "Invalid", "allot.dev/min-replicas is above the 2 pods")
