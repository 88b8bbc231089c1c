"""`allot update`."""

import subprocess
import time
from pathlib import Path

import pytest

from support import (allot, ended, events, eventually, finish, listed, reaches, refusal, shell,
                     show, sleeper, states, submit, until_exists)
from surroundings import ALLOT, SLOWNESS


def order():
    return [event["job"] for event in events() if event["event"] == "start"]


def test_a_priority_moves_a_job_and_any_other_change_leaves_it_its_age(server):
    blocker = sleeper("--gpus", 4)
    jobs = [submit("--gpus", 4, "--name", name, "--", "true") for name in "abc"]
    allot("update", jobs[0], "--time-limit", "1h")
    assert listed("update", jobs[2], "--priority", 5)["sources"]["priority"].startswith("an update")
    finish(blocker)
    allot("wait", *jobs)
    assert order() == ["sleep", "c", "a", "b"]
    assert [one["changes"] for one in events() if one["event"] == "update"] == [
        {"time_limit": "1h"}, {"priority": 5}]


def test_smaller_resources_start_a_job_and_outlast_a_restart(server):
    sleeper("--gpus", 3)
    job = sleeper("--gpus", 2)
    assert "can never run" in refusal("update", job, "--gpus", 9)
    allot("update", job, "--gpu-memory", "8G")
    reaches(job, "running")
    server.restart()
    assert show(job).items() >= {"gpus": None, "gpu_memory": "8Gi", "state": "running"}.items()


def test_a_job_moves_only_to_a_queue_that_is_open_to_it_and_within_its_max(unstarted_lab):
    lab = unstarted_lab.start("queues: [{name: vision, groups: [vision], limit: 1},"
                              " {name: speech, groups: [speech]},"
                              " {name: short, max: {time_limit: 1h, priority: 3}}]")
    lab.ada.submit("--queue", "vision", "--", "sleep", 600)
    job = lab.ada.submit("--queue", "vision", "--priority", 5, "--", "sleep", 600)
    assert "belongs to ada" in lab.bob.allot("update", job, "--priority", 0, status=1).stderr
    assert "speech" in lab.ada.allot("update", job, "--queue", "speech", status=1).stderr
    assert "above the max" in lab.ada.allot("update", job, "--queue", "short", status=2).stderr
    lab.ada.allot("update", job, "--queue", "short", "--priority", 3)
    reaches(job, "running")
    assert show(job)["time_limit"] == "1h"
    assert "above the max" in lab.ada.allot("update", job, "--time-limit", "2h", status=2).stderr
    assert lab.ada.listed("update", job, "--time-limit", "none")["time_limit"] == "1h"


@pytest.mark.parametrize("attached", [False, True])
def test_a_running_job_is_extended_and_its_shepherd_keeps_the_new_limit(server, attached):
    flags = ["--time-limit", f"{2 * SLOWNESS}s", "--", "sh", "-c", until_exists("go")]
    client = subprocess.Popen([ALLOT, "run" if attached else "submit", *flags],
                              stdout=subprocess.DEVNULL)
    reaches(1, "running")
    allot("update", 1, "--time-limit", "1h")
    time.sleep(0.2 * SLOWNESS)
    server.stop()
    time.sleep(2 * SLOWNESS)
    server.start()
    assert states(1) == ["running"]
    allot("update", 1, "--time-limit", "1s")
    assert ended(1)["end_reason"] == "time_limit"
    client.wait()


def test_a_job_that_was_let_past_a_holder_cannot_be_extended_but_by_an_administrator(unstarted_lab):
    lab = unstarted_lab.start("policy: {hold_after: 0}")
    lab.bob.submit("--gpus", 2, "--time-limit", "2h", "--", "sleep", 600)
    lab.bob.submit("--gpus", 4, "--name", "big", "--", "sleep", 600)
    guest = lab.ada.submit("--time-limit", "10m", "--", "sleep", 600)
    reaches(guest, "running")
    lab.ada.allot("update", guest, "--time-limit", "1h")
    refused = lab.ada.allot("update", guest, "--time-limit", "3h", status=2).stderr
    assert "job 2 (big) has waited long" in refused
    allot("update", guest, "--time-limit", "3h")


def test_a_job_cannot_be_extended_into_a_reservation(configured):
    configured("queues: [{name: a}, {name: b}]")
    allot("reserve", "--gpus", 4, "--queue", "b", "--from", "2h", "--until", "4h")
    job = sleeper("--queue", "a", "--time-limit", "1h")
    reaches(job, "running")
    assert "reservation 1 has its GPUs from" in refusal("update", job, "--time-limit", "3h")


def test_a_job_is_put_off_and_let_go(server):
    blocker = sleeper("--gpus", 4)
    job = submit("--", "true")
    allot("update", job, "--not-before", "1d")
    finish(blocker)
    assert "may not start before" in allot("why", job).stdout
    allot("update", job, "--not-before", "none", "--after", f"ended:{sleeper()}", status=2)
    allot("update", job, "--not-before", "none")
    allot("wait", job)


def test_an_arrays_changes_reach_the_tasks_that_have_not_started(server):
    array = shell(until_exists("go{index}"), "--array", "0-19")
    eventually(lambda: show(array)["tasks"]["running"] == 4)
    allot("update", "1_4", "--time-limit", "1h")
    allot("update", array, "--max-parallel", 1, "--priority", 7)
    assert show("1_4")["time_limit"] == "1h"
    assert [show(task)["priority"] for task in ["1_0", "1_4", "1_19"]] == [0, 7, 7]
    server.restart()
    for index in range(4):
        Path(f"go{index}").touch()
    reaches("1_4", "running")
    assert show(array)["tasks"].items() >= {"running": 1, "succeeded": 4}.items()
    allot("update", array, "--max-parallel", 3)
    eventually(lambda: show(array)["tasks"]["running"] == 3)


def test_a_dependency_that_an_array_is_given_later_spares_its_running_tasks(server):
    first = sleeper("--gpus", 0)
    array = shell(until_exists("go"), "--array", "0-19")
    eventually(lambda: show(array)["tasks"]["running"] == 4)
    allot("update", array, "--after", first)
    finish(first)
    eventually(lambda: show(array)["tasks"]["cancelled"] == 16)
    Path("go").touch()
    assert ended(array)["tasks"]["succeeded"] == 4


def test_what_cannot_change_is_refused_by_name(server):
    running, waiting = sleeper("--gpus", 4), sleeper()
    reaches(running, "running")
    assert "gpus: cannot change; of a job that runs" in refusal("update", running, "--gpus", 1)
    assert "workdir: cannot change" in refusal("update", waiting, "--workdir", "/")
    assert "is not an earlier job" in refusal("update", waiting, "--after", waiting)
    assert "give what is to change" in refusal("update", waiting)
    finish(waiting)
    assert "has ended" in refusal("update", waiting, "--priority", 1)
