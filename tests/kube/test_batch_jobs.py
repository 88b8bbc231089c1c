"""Batch Jobs in the settings that tell schedulers with queues apart."""

import re

from harness import eventually
from objects import HOSTNAME, batch_job, node, nodes, pod, queue


def test_a_job_over_its_limit_is_told_the_amount_and_the_holder(cluster):
    cluster.create(nodes(2), queue("team", quota=8, limit=8))
    cluster.start()
    first = cluster.submit("first", gpus=5, queue="team")
    cluster.running(*first)
    second, = cluster.submit("second", gpus=7, queue="team")
    message = cluster.waits(second, "WaitingForQuota", "first")
    assert "team" in message and re.search(r"\b8\b", message), message
    cluster.end(*first)
    cluster.bound(second)


def test_idle_quota_is_lent_to_preemptible_jobs_and_taken_back(cluster):
    cluster.create(nodes(2), queue("lender", quota=8), queue("borrower", quota=8))
    cluster.start()
    cluster.running(*cluster.submit("own", gpus=8, queue="borrower"))
    firm, = cluster.submit("firm", gpus=8, queue="borrower")
    cluster.waits(firm)
    loan = cluster.submit("loan", gpus=8, queue="borrower", preemptible=True)
    cluster.running(*loan)
    cluster.bound(*cluster.submit("back", gpus=8, queue="lender"))
    assert cluster.evicted() == loan


def test_an_evicted_job_is_told_who_won_and_runs_again_whole(cluster):
    cluster.create(nodes(2))
    allot = cluster.start()
    train = cluster.submit("train", 2, 8, preemptible=True)
    cluster.running(*train)
    urgent = cluster.submit("urgent", priorityClassName="high")
    cluster.running(*urgent)
    cluster.gone(*train)
    assert cluster.evicted() == train
    assert [(event["job"], event["rule"]) for event in allot.events()
            if event["event"] == "evict"] == [("default/train", "priority")]
    eventually(lambda: any("urgent" in event["message"]
                           for name in train for event in cluster.events_of(name)))
    again = cluster.pods_of("train-", 2)
    for name in again:
        cluster.waits(name)
    cluster.end(*urgent)
    cluster.bound(*again)


def test_a_job_that_its_limit_bars_evicts_nothing_and_is_told_so(cluster):
    cluster.create(nodes(3), queue("team", quota=16, limit=16))
    cluster.start()
    cluster.running(*cluster.submit("low", 2, 8, queue="team", preemptible=True))
    huge = cluster.submit("huge", 3, 8, queue="team", priorityClassName="high")
    assert "16" in cluster.waits(huge[0], "WaitingForQuota", "24")
    assert cluster.evicted() == []


def test_a_job_that_fits_no_node_keeps_no_quota_from_one_that_does(cluster):
    cluster.create(nodes(2), queue("team", quota=16, limit=16))
    cluster.start()
    cluster.run(pod("a", 5, queue="team"), pod("b", 5, queue="team"))
    cluster.waits(*cluster.submit("six", gpus=6, queue="team"), "Unschedulable")
    cluster.bound(*cluster.submit("one", queue="team"))


def test_no_pod_of_a_job_runs_unless_all_do(cluster):
    cluster.create(nodes(3))
    cluster.start()
    cluster.run(pod("a", 5), pod("b", 5))
    three = cluster.submit("three", 3, 4)
    for name in three:
        cluster.waits(name, "Unschedulable")
    cluster.end("a")
    cluster.bound(*three)


def test_victims_are_taken_where_they_make_room(cluster):
    cluster.create(nodes(2), queue("borrower", quota=10), queue("lender", quota=6))
    cluster.start()
    cluster.run([pod(f"{host}-{gpus}", gpus, queue="borrower", preemptible=True,
                     nodeSelector={HOSTNAME: host})
                 for host in ("n-0", "n-1") for gpus in (5, 3)])
    host, = cluster.bound(*cluster.submit("back", gpus=6, queue="lender"))
    assert cluster.evicted() == [f"{host}-3", f"{host}-5"]


def test_a_job_short_of_memory_is_told_who_has_it(cluster):
    cluster.create(node("n", memory="100Gi"))
    cluster.start()
    cluster.running(*cluster.submit("hog", memory="90Gi"))
    starved, = cluster.submit("starved", memory="32Gi")
    assert "32" in cluster.waits(starved, "Unschedulable", "hog")


def test_a_large_job_holds_gpus_without_leaving_them_idle(cluster):
    cluster.create(node("n"))
    cluster.start(config={"policy": {"hold_after": 0}})
    early = cluster.submit("early", gpus=4)
    cluster.running(*early)
    large, = cluster.submit("large", gpus=8)
    cluster.waits(large)
    cluster.waits(*cluster.submit("firm"))
    guest = cluster.submit("guest", preemptible=True)
    cluster.running(*guest)
    cluster.end(*early)
    cluster.bound(large)
    assert cluster.evicted() == guest


def test_many_jobs_at_once_fill_the_cluster_exactly(cluster):
    cluster.kubelets.starts = lambda name: False
    cluster.create(nodes(12))
    cluster.start()
    cluster.create([batch_job(f"job{index}") for index in range(100)])
    names = cluster.pods_of("job", 100)
    eventually(lambda: len(cluster.placement()) == 96)
    for name in set(names) - set(cluster.placement()):
        cluster.waits(name, "Unschedulable")
