"""Queues on a server: what `allot queues` shows, and what they ask of a job."""

import getpass
import re

import pytest

from support import (allot, eventually, finish, listed, queues, refusal, show, sleeper, states,
                     submit)
from surroundings import ROOT

TEAMS = """
queues:
  - {name: research, quota: 6}
  - {name: vision, parent: research, quota: 4, limit: 7, weight: 2, turn: 1h}
  - {name: speech, parent: research, quota: 2}
  - {name: serving, quota: 2, lend: 1}
"""


def figures(queue):
    return [queues()[queue][key] for key in ["quota", "share", "use", "borrowed", "waiting"]]


def table():
    return [re.split(r"  +", line.strip()) for line in allot("queues").stdout.splitlines()]


def test_quota_share_use_borrowed_and_waiting(configured):
    configured(TEAMS, "8xH100")
    sleeper("--queue", "vision", "--gpus", 4)
    sleeper("--queue", "vision", "--gpus", 2, "--preemptible")
    sleeper("--queue", "vision", "--gpus", 3)
    sleeper("--queue", "serving", "--gpus", 0.5)
    assert figures("vision") == [4, 7, 6, 2, 3]
    assert figures("speech") == [2, 0, 0, 0, 0]
    assert figures("research") == [6, 7, 6, 0, 3]
    assert figures("serving") == [2, 0.5, 0.5, 0, 0]
    assert queues()["vision"].items() >= {
        "parent": "research", "limit": 7, "weight": 2, "turn_seconds": 3600, "running_jobs": 2,
        "waiting_jobs": 1, "pretend": True}.items()
    assert table()[:3] == [
        ["QUEUE", "QUOTA", "LIMIT", "WEIGHT", "SHARE", "USE", "BORROWED", "WAITING"],
        ["research", "6", "-", "1", "7", "6", "0", "3 (1 job)"],
        ["vision", "4", "7", "2", "7", "6", "2", "3 (1 job)"]]
    assert "\n  vision " in allot("queues").stdout and "pretend" in allot("queues").stdout


def test_with_no_configuration_the_user_has_a_queue(server):
    assert figures(getpass.getuser()) == [0, 0, 0, 0, 0]
    sleeper("--gpus", 3)
    assert figures(getpass.getuser()) == [0, 3, 3, 3, 0]


def test_only_a_preemptible_job_borrows_and_only_what_is_lent(configured):
    configured("queues: [{name: a, quota: 1}, {name: b, quota: 3, lend: 1}]")
    jobs = [sleeper("--queue", "a", *flags) for flags in [[], [], ["--preemptible"]] * 2]
    assert states(*jobs) == ["running", "waiting", "running", "waiting", "waiting", "waiting"]


def test_quotas_by_model_and_for_cpus(configured):
    configured("queues: [{name: a, quota: {H100: 1, cpus: 0.5}}, {name: b, quota: {L40S: 2}}]",
               "2xH100,2xL40S")
    job = sleeper("--queue", "a", "--models", "L40S", "--cpus", 0.25, "--preemptible")
    assert states(job) == ["running"]
    assert queues()["a"].items() >= {"use_by_model": {"H100": 0, "L40S": 1}, "borrowed": 1,
                                     "cpus_used": 0.25}.items()
    assert table()[1][:2] == ["a", "1 (H100 1, 0.5 CPUs)"]


@pytest.mark.parametrize("flags, message", [
    ("--queue visoin", 'is not a queue; did you mean "vision"?'),
    ("--queue research", "has children, so it takes no jobs; choose from vision, speech"),
    ("", "choose from vision, speech, serving"),
    ("--queue vision --gpus 8 --preemptible", "limit"),
    ("--queue speech --gpus 3", "preemptible"),
])
def test_a_job_that_no_queue_would_ever_run_is_refused(configured, flags, message):
    configured(TEAMS, "8xH100")
    assert message in refusal("submit", *flags.split(), "--", "true")
    assert listed("ps", "--all") == []


BOUNDED = """
defaults: {stop_grace: 5s, priority: 1, queue: short}
queues:
  - {name: all, defaults: {preemptible: true, priority: 2}, max: {gpus: 2, priority: 5}}
  - {name: short, parent: all, defaults: {gpus: 0.5}, max: {time_limit: 1h, gpus: 3}}
"""


def test_the_nearest_default_wins_and_a_job_may_override_it(configured):
    configured(BOUNDED)
    assert show(sleeper()).items() >= {
        "queue": "short", "stop_grace": "5s", "priority": 2, "preemptible": True, "gpus": 0.5,
        "time_limit": "1h"}.items()
    assert show(sleeper("--preemptible", "false", "--gpus", 2, "--time-limit", "5m")).items() >= {
        "preemptible": False, "gpus": 2, "time_limit": "5m"}.items()


@pytest.mark.parametrize("flags, message", [
    ("--gpus 3", 'gpus: 3 is above the max: queue "all" allows at most 2'),
    ("--priority 6", 'priority: 6 is above the max: queue "all" allows at most 5'),
    ("--time-limit 61m", 'time_limit: 1h1m is above the max: queue "short" allows at most 1h'),
])
def test_a_job_above_a_max_is_refused(configured, flags, message):
    configured(BOUNDED)
    assert message in refusal("submit", *flags.split(), "--", "true")
    assert message in allot("submit", "--dry-run", *flags.split(), "--", "true", status=2).stdout


def test_recent_use_outlasts_the_server_and_decides_who_is_next(configured):
    server = configured("policy: {half_life: 10m}\nqueues: [{name: a}, {name: b}, {name: c}]")
    past = sleeper("--queue", "a", "--gpus", 4)
    eventually(lambda: queues()["a"]["recent_use"] >= 0.002)
    blocker = sleeper("--queue", "c", "--gpus", 4)
    finish(past)
    server.restart()
    assert queues()["a"]["recent_use"] > 0 == queues()["b"]["recent_use"]
    older, newer = [sleeper("--queue", queue, "--gpus", 4) for queue in "ab"]
    finish(blocker)
    assert states(older, newer) == ["waiting", "running"]


def test_the_example_configuration_serves(configured):
    configured((ROOT / "examples/teams.yaml").read_text(), "8xH100")
    assert [queue["quota"] for queue in listed("queues")] == [6, 4, 2, 2]
    allot("wait", *[submit("--queue", queue, "--", "true")
                    for queue in ["vision", "speech", "serving"]])
