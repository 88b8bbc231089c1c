"""An evicted job waits for new pods only while something could still make them."""

import pytest

from harness import eventually
from objects import batch_job, node, pod


def evict(cluster, job):
    """Runs the Job g, of one pod, until it is evicted and its next pod waits."""
    cluster.create(node("n"), job)
    allot = cluster.start()
    [first] = cluster.pods_of("g-", 1)
    cluster.running(first)
    cluster.run(pod("urgent", 8, priorityClassName="high"))
    cluster.gone(first)
    cluster.waits(*cluster.pods_of("g-", 1))
    return allot


def evicted_job(allot):
    [job] = [job for job in allot.listed("ps", "--all") if job["name"].startswith("default/g")]
    return job


@pytest.mark.parametrize("mode", ["Indexed", "NonIndexed"])
def test_an_evicted_job_ends_when_it_is_deleted(cluster, mode):
    job = batch_job("g", gpus=8, preemptible=True)
    job["spec"]["completionMode"] = mode
    allot = evict(cluster, job)
    assert evicted_job(allot)["state"] == "waiting"
    cluster.api.delete("Job", "g")
    eventually(lambda: evicted_job(allot)["state"] == "cancelled", cluster.describe)


def test_a_labelled_gang_outlives_its_job(cluster):
    job = batch_job("g", gpus=8, gang="g", preemptible=True)
    allot = evict(cluster, job)
    before = evicted_job(allot)["id"]
    cluster.api.delete("Job", "g")
    cluster.pods_of("g-", 0)
    cluster.settle()
    cluster.end("urgent")
    cluster.create(job)
    cluster.running(*cluster.pods_of("g-", 1))
    assert evicted_job(allot)["id"] == before
