"""Evicted jobs as real processes: how they are stopped, told, and started again."""

import signal
import subprocess
from pathlib import Path

import pytest

from support import (PATIENCE, alive, allot, ended, events, eventually, evictions, finish, gpus_of,
                     listed, logged, numbers_in, reaches, shell, show, sleeper, slow_leaver, states,
                     story, submit, until_exists)
from surroundings import ALLOT

OWNED = "queues: [{name: guest}, {name: owner, quota: 4}]\n"
GUEST = ["--queue", "guest", "--gpus", 4, "--preemptible"]


def time_of(event, job):
    return next(e["t"] for e in events() if (e["event"], e["id"]) == (event, job))


@pytest.mark.parametrize("rule, config, victim_flags, flags", [
    ("reclaim", OWNED, "--queue guest", "--queue owner"),
    ("fair-share", "queues: [{name: a}, {name: b}]", "--queue a", "--queue b"),
    ("priority", "{}", "", "--priority 1"),
    ("turn", "queues: [{name: a, turn: 0.1s}]", "--checkpoint signal", ""),
])
def test_each_rule_evicts_and_the_victim_is_told_for_whom(configured, rule, config, victim_flags,
                                                          flags):
    configured(config, "2xH100")
    others = [sleeper("--preemptible", *victim_flags.split()) for _ in range(2)]
    job = sleeper("--name", "urgent", *flags.split())
    reaches(job, "running")
    victim, *cause = evictions()[0]
    assert victim in others and cause == [rule, job]
    assert show(victim).items() >= {"state": "waiting", "evictions": 1, "exit_code": None}.items()
    assert show(victim)["last_eviction"].items() >= {
        "for": "urgent", "for_id": job, "rule": rule}.items()
    for view in ["why", "show"]:
        assert f"for job {job} (urgent) by the rule {rule}" in allot(view, victim).stdout
    finish(job)
    assert show(victim).items() >= {"state": "running", "attempt": 2}.items()


def test_a_firm_job_is_never_evicted(server):
    firm, urgent = sleeper("--gpus", 4), sleeper("--priority", 9)
    assert states(firm, urgent) == ["running", "waiting"] and evictions() == []


@pytest.mark.parametrize("flags", [[], ["--output", "log"]])
@pytest.mark.parametrize("status", [0, 3])
def test_a_victim_gets_its_signal_and_runs_again_whatever_its_status(configured, flags, status):
    configured(OWNED)
    Path("log").write_text("left by another job\n")
    victim = shell(f"trap 'echo saved; exit {status}' USR1; echo run $ALLOT_ATTEMPT;"
                   "[ $ALLOT_ATTEMPT = 2 ] || { sleep 600 & wait; }",
                   *GUEST, "--stop-signal", "USR1", *flags)
    logged(victim, "run 1")
    allot("wait", submit("--queue", "owner", "--", "true"), victim)
    assert allot("logs", victim).stdout == "run 1\nsaved\nrun 2\n"
    assert story(victim) == ["submit", "start", "evict", "stop", "start", "finish"]


def test_a_victim_that_ignores_the_signal_is_killed_when_its_grace_ends(configured, tmp_path):
    configured(OWNED)
    victim = shell("trap '' TERM; setsid sleep 600 & echo $$ $! >> pids; wait",
                   *GUEST, "--stop-grace", "0.3s")
    pids = numbers_in(tmp_path / "pids", 2)
    reaches(sleeper("--queue", "owner"), "running")
    assert not any(map(alive, pids)) and states(victim) == ["waiting"]
    assert time_of("stop", victim) - time_of("evict", victim) >= 0.299


def test_a_slow_victim_delays_only_the_job_that_it_leaves_for(server):
    victim = slow_leaver("--gpus", 2, "--preemptible")
    urgent = sleeper("--gpus", 3, "--priority", 1)
    small = [sleeper(), sleeper()]
    assert states(victim, urgent, *small) == ["stopping", "waiting", "running", "waiting"]
    assert f"job {victim}" in allot("why", urgent).stdout
    assert "by the rule priority" in allot("why", victim).stdout
    Path("leave").touch()
    reaches(urgent, "running")
    assert states(victim, *small) == ["waiting", "running", "waiting"]


def test_min_runtime_protects_a_job_until_the_server_wakes_itself(configured):
    configured(OWNED + "policy: {min_runtime: 0.5s}")
    victim = sleeper(*GUEST)
    allot("wait", submit("--queue", "owner", "--", "true"))
    # Its `start` is journalled a little after the decision from which min_runtime counts.
    assert time_of("evict", victim) - time_of("submit", victim) >= 0.499


def test_a_victim_that_is_cancelled_while_it_leaves_does_not_come_back(configured):
    configured(OWNED)
    victim = slow_leaver(*GUEST)
    owner = submit("--queue", "owner", "--", "true")
    allot("cancel", victim)
    Path("leave").touch()
    allot("wait", owner)
    assert show(victim).items() >= {"state": "cancelled", "attempt": 1}.items()


def test_the_victim_comes_back_if_the_other_job_is_cancelled(configured):
    configured(OWNED)
    victim = slow_leaver(*GUEST)
    finish(sleeper("--queue", "owner"))
    Path("leave").touch()
    logged(victim, "run 2")


def test_time_limit_covers_all_runs_and_max_wait_only_the_first_wait(configured):
    configured(OWNED)
    victim = sleeper(*GUEST, "--time-limit", "1h", "--max-wait", "0.1s", "--stop-grace", "0s")
    eventually(lambda: show(victim)["ran_seconds"] > 0.2)
    allot("wait", submit("--queue", "owner", "--", "sleep", 0.2))
    behind, job = sleeper(*GUEST), show(victim)
    assert (job["state"], job["attempt"]) == ("running", 2) and job["ran_seconds"] > 0.2
    assert listed("why", behind)["estimate"]["in_seconds"] <= 3600.01 - job["ran_seconds"]


@pytest.mark.parametrize("leaves", ["before", "after"])
def test_an_eviction_outlasts_a_killed_server(configured, leaves):
    server = configured(OWNED)
    victim = slow_leaver(*GUEST)
    owner = sleeper("--queue", "owner", "--gpus", 4)
    server.stop(signal.SIGKILL)
    if leaves == "before":
        Path("leave").touch()
        eventually((server.state / "attempts/1/exit.json").exists)
    server.start()
    if leaves == "after":
        assert states(victim, owner) == ["stopping", "waiting"]
        Path("leave").touch()
    reaches(owner, "running")
    assert evictions() == [(victim, "reclaim", owner)]
    server.restart()
    assert show(victim)["last_eviction"]["for_id"] == owner
    finish(owner)
    logged(victim, "run 2")
    assert allot("logs", victim).stdout == "run 1\nrun 2\n" and gpus_of(victim) == [0, 1, 2, 3]


def run_in_background(script):
    client = subprocess.Popen([ALLOT, "run", *map(str, GUEST), "--", "sh", "-c", script],
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True)
    assert client.stdout.readline() == "run 1\n"
    return client


TWICE = "echo run $ALLOT_ATTEMPT; [ $ALLOT_ATTEMPT = 1 ] && exec sleep 600; exit 7"


def test_an_evicted_allot_run_says_so_waits_and_runs_its_command_again(configured):
    configured(OWNED)
    client = run_in_background(TWICE)
    owner = shell(until_exists("go"), "--queue", "owner", "--name", "mine")
    reaches(owner, "running")
    assert states(1) == ["waiting"] and client.poll() is None
    Path("go").touch()
    out, errors = client.communicate(timeout=PATIENCE)
    assert (client.returncode, out) == (7, "run 2\n")
    assert "will run again: it was evicted for job 2 (mine) by the rule reclaim" in errors


@pytest.mark.parametrize("how, status", [("signal", -signal.SIGTERM), ("cancel", 125)])
def test_an_evicted_allot_run_can_be_withdrawn(configured, how, status):
    configured(OWNED)
    client = run_in_background(TWICE)
    sleeper("--queue", "owner")
    assert "will run again" in client.stderr.readline()
    if how == "signal":
        client.terminate()
    else:
        allot("cancel", 1)
    client.communicate(timeout=PATIENCE)
    assert (client.returncode, ended(1)["state"]) == (status, "cancelled")
    assert [job["id"] for job in listed("ps")] == [2]
