"""`allot drain`, `fail` and `resume`."""

import platform
from pathlib import Path

import pytest

from support import (allot, events, evictions, gpu_states, gpus_of, listed, logged, queues, reaches,
                     refusal, show, sleeper, slow_leaver, states, story)

NODE = platform.node()


def test_a_drain_stops_new_starts_and_no_job(server):
    running = sleeper()
    assert "job 1 (sleep) runs on there" in allot("drain", NODE, "--reason", "new driver").stdout
    waiting = [sleeper("--gpus", 3), sleeper("--gpus", 0)]
    assert states(running, *waiting) == ["running", "waiting", "waiting"]
    assert "GPU 3 is drained: new driver" in allot("gpus").stdout
    assert f"drained or has failed: {NODE}" in allot("why", waiting[0]).stdout
    assert "is back in service" in allot("resume", NODE).stdout
    assert states(*waiting) == ["running", "running"]
    assert "was not drained or failed" in allot("resume", NODE).stdout
    assert [(e["event"], e["node"], e.get("reason")) for e in events() if "job" not in e] == [
        ("drain", NODE, "new driver"), ("resume", NODE, None)]


@pytest.mark.parametrize("target", ["2", f"{NODE}:2", "GPU-fa4efa4e-0000-4000-8000-000000000002"],
                         ids=["index", "node and index", "uuid"])
def test_one_gpu_is_drained(server, target):
    allot("drain", target)
    assert gpu_states() == ["free", "free", "drained", "free"]
    whole, rest = sleeper("--gpus", 4), sleeper("--gpus", 3)
    assert states(whole) == ["waiting"] and gpus_of(rest) == [0, 1, 3]
    allot("resume", target)
    assert gpu_states() == ["busy", "busy", "free", "busy"]


def test_one_gpu_of_a_drained_node_is_resumed(server):
    allot("drain", NODE)
    allot("resume", 1)
    for _ in range(2):
        assert gpu_states() == ["drained", "free", "drained", "drained"]
        assert allot("run", "--", "printenv", "ALLOT_GPUS").stdout.endswith("1\n")
        server.restart()


def test_drain_evict_stops_firm_jobs_too_and_they_start_elsewhere(server):
    job, bystander = slow_leaver(), sleeper()
    [gpu] = gpus_of(job)
    assert "job 1 (sh) is being stopped" in allot("drain", gpu, "--evict").stdout
    assert states(job, bystander) == ["stopping", "running"]
    Path("leave").touch()
    logged(job, "run 2")
    assert gpus_of(job) != [gpu] and evictions() == [(job, "drain", None)]
    assert f"{NODE}:{gpu} was taken out of service" in allot("why", job).stdout


def test_a_shorter_grace_hurries_a_job_that_is_leaving(server):
    job = slow_leaver("--stop-grace", "1h")
    allot("drain", NODE, "--evict")
    allot("drain", NODE, "--evict", "--grace", "0.1s")
    reaches(job, "waiting")
    assert show(job)["evictions"] == 1


def test_a_failure_kills_the_whole_gang_with_no_grace_and_it_waits_again(server):
    job = slow_leaver("--replicas", 4, "--stop-grace", "1h")
    assert "is being killed" in allot("fail", 3, "--reason", "Xid 79").stdout
    reaches(job, "waiting")
    assert gpu_states() == ["free", "free", "free", "failed"]
    assert f"{NODE}:3 failed (Xid 79)" in allot("why", job).stdout
    allot("resume", NODE)
    logged(job, "run 2")
    assert story(job) == ["submit", "start", "stopping", "stop", "start"]


def test_outages_outlast_the_server(server):
    allot("fail", 0, "--reason", "fan")
    allot("drain", NODE)
    job = sleeper("--gpus", 0)
    server.restart()
    assert gpu_states() == ["failed", "drained", "drained", "drained"]
    assert listed("gpus")[0]["reason"] == "fan" and states(job) == ["waiting"]
    allot("resume", NODE)
    server.restart()
    assert gpu_states() == ["free"] * 4


def test_quotas_shrink_with_the_hardware(configured):
    configured("queues: [{name: a, quota: 3}, {name: b, quota: 1}]")
    allot("fail", 0)
    allot("drain", 1)
    assert (queues()["a"]["quota"], queues()["b"]["quota"]) == (1.5, 0.5)
    assert "1.5 (of 3)" in allot("queues").stdout


@pytest.mark.parametrize("arguments, message", [
    ("drain elsewhere", f"is neither this machine, {NODE}, nor one of its GPUs"),
    ("fail 4", "is not between 0 and 3"),
    (f"resume {NODE}:9", "which are 0 to 3"),
    ("drain 0 --grace 1m", "has no effect without --evict"),
    ("drain", "needs TARGET"),
], ids=["name", "index", "node and index", "grace", "none"])
def test_a_bad_order_changes_nothing(server, arguments, message):
    assert message in refusal(*arguments.split())
    assert events() == []
