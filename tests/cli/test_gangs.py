"""Elastic jobs and roles, as real processes."""

from pathlib import Path

import pytest

from support import (allot, events, eventually, finish, gpu_states, gpus_of, listed, logged, output,
                     reaches, refusal, shell, show, sleeper, slow_leaver, states, story)

pytestmark = pytest.mark.usefixtures("server")

ELASTIC = ["--replicas", 4, "--min-replicas", 2]
REPORT = "echo run $ALLOT_ATTEMPT: $ALLOT_RANK of $ALLOT_REPLICAS; exec sleep 600"


def runs_with(job, attempt, replicas):
    for rank in range(replicas):
        logged(job, f"run {attempt}: {rank} of {replicas}")
    assert len(gpus_of(job)) == replicas


def test_an_elastic_job_shrinks_for_another_and_grows_back():
    job = shell(REPORT, *ELASTIC, "--preemptible")
    runs_with(job, 1, 4)
    urgent = sleeper("--priority", 1, "--name", "urgent")
    runs_with(job, 2, 3)
    reaches(urgent, "running")
    assert sorted(gpus_of(job) + gpus_of(urgent)) == [0, 1, 2, 3]
    why = allot("why", job).stdout
    assert "3 of its 4 replicas" in why
    assert "shrunk to 3 replicas for job 2 (urgent) by the rule priority" in why
    finish(urgent)
    runs_with(job, 3, 4)
    assert [(len(e["replicas"]), e.get("rule")) for e in events() if e["event"] == "resize"] == [
        (3, "priority"), (4, None)]
    assert show(job)["evictions"] == 0 and "evict" not in story(job)


def test_it_starts_as_large_as_fits_and_a_firm_one_never_shrinks():
    sleeper()
    job = shell(REPORT, *ELASTIC)
    runs_with(job, 1, 3)
    assert states(job, sleeper("--priority", 1)) == ["running", "waiting"]
    assert "2-4 x 1" in allot("ps").stdout


def test_below_its_minimum_it_is_evicted_whole():
    job = sleeper(*ELASTIC, "--preemptible")
    reaches(sleeper("--priority", 1, "--gpus", 3), "running")
    assert show(job).items() >= {"state": "waiting", "evictions": 1, "placement": []}.items()


@pytest.mark.parametrize("meanwhile, state, replicas", [
    ("cancel", "cancelled", 4), ("restart", "running", 3), ("evict", "waiting", 0),
    ("drain", "waiting", 0)])
def test_a_resize_that_is_overtaken(server, meanwhile, state, replicas):
    job = slow_leaver(*ELASTIC, "--preemptible")
    eventually(lambda: allot("logs", job).stdout == "run 1\n" * 4)
    urgent = sleeper("--priority", 1)
    assert states(job, urgent) == ["stopping", "waiting"]
    {"cancel": lambda: allot("cancel", job),
     "restart": server.restart,
     "evict": lambda: sleeper("--priority", 1, "--gpus", 2),
     "drain": lambda: [allot("drain", gpu, "--evict") for gpu in [0, 1]]}[meanwhile]()
    Path("leave").touch()
    reaches(urgent, "running")
    reaches(job, state)
    assert len(gpus_of(job)) == replicas
    assert all(len(gpu["jobs"]) <= 1 for gpu in listed("gpus"))


ROLES = "[{name: chief, gpus: 0}, {name: worker, replicas: 2, gpus: 2}]"


def test_roles_start_together_each_with_its_own_gpus(server):
    blocker = sleeper()
    job = shell('echo $ALLOT_RANK/$ALLOT_REPLICAS $ALLOT_ROLE $(echo $ALLOT_GPUS | tr , " ")',
                "--roles", ROLES)
    assert states(job) == ["waiting"] and "0 + 2 x 2" in allot("ps").stdout
    server.restart()
    finish(blocker)
    lines = sorted(line.split() for line in output(job).splitlines())
    assert [(*line[:2], len(line[2:])) for line in lines] == [
        ("0/3", "chief", 0), ("1/3", "worker", 2), ("2/3", "worker", 2)]
    assert len(set(lines[1][2:] + lines[2][2:])) == 4
    assert [replica["role"] for replica in show(job)["placement"]] == ["chief", "worker", "worker"]


def test_a_running_gang_of_roles_is_taken_over_and_evicted_whole(server):
    job = sleeper("--roles", ROLES, "--preemptible")
    server.restart()
    assert gpu_states() == ["busy"] * 4
    reaches(sleeper("--priority", 1), "running")
    assert states(job) == ["waiting"]


@pytest.mark.parametrize("flags, message", [
    (["--roles", "[{name: a, gpus: 3}, {name: b, gpus: 2}]"], "can never run"),
    (["--roles", "[{name: a, mig: 1g}]"], "is in MIG mode"),
    (["--mig", "1g"], "is in MIG mode"),
    (["--within", "rack"], "rack"),
])
def test_what_this_machine_cannot_run_is_refused(flags, message):
    assert message in refusal("submit", *flags, "--", "true")
