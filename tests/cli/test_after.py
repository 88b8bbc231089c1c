"""`after` and `not_before`."""

import time
from pathlib import Path

import pytest

from support import (allot, ended, events, finish, listed, reaches, refusal, replayed, shell, show,
                     sleeper, states, submit, until_exists)
from surroundings import free_port


def true(*flags):
    return submit(*flags, "--", "true")


@pytest.mark.parametrize("status, expected", [
    (0, ["succeeded", "succeeded", "cancelled"]), (1, ["cancelled", "succeeded", "succeeded"])])
def test_each_condition_is_met_or_cancels_the_job_even_across_a_restart(server, status, expected):
    first = shell(f"{until_exists('go')}; exit {status}", "--name", "first")
    allot("wait", true("--after", f"started:{first}"))
    later = [true("--after", f"{condition}{first}") for condition in ["", "ended:", "failed:"]]
    assert states(*later) == ["waiting"] * 3
    assert "it waits for job 1 (first) to succeed" in allot("why", later[0]).stdout
    assert listed("queues")[0]["waiting"] == 0
    server.stop()
    Path("go").touch()
    server.start()
    assert [ended(job)["state"] for job in later] == expected
    cancelled = show(later[expected.index("cancelled")])
    assert cancelled["end_reason"] == "dependency" and "job 1 (first)" in cancelled["message"]


def test_a_long_chain_falls_with_its_first_link(server, write):
    sleeper("--name", "j0")
    write("chain.csv",
          "name,after,command\n" + "".join(f"j{n + 1},j{n},true\n" for n in range(999)))
    allot("submit", "chain.csv")
    allot("cancel", 1)
    assert ended(1000)["end_reason"] == "dependency" and listed("ps") == []


def test_a_name_means_the_jobs_that_come_with_it_or_are_live_or_else_the_last(server, write):
    allot("wait", true("--name", "data"))
    assert show(true("--after", "data"))["after"] == ["1"]
    live = [sleeper("--name", "data"), sleeper("--name", "data")]
    assert show(true("--after", "ended:data"))["after"] == [f"ended:{job}" for job in live]
    write("jobs.yaml", "[{name: data, command: 'true'}, {after: data, command: 'true'}]")
    first, second = allot("submit", "jobs.yaml").stdout.split()
    assert ended(second).items() >= {"after": [first], "state": "succeeded"}.items()


def test_a_job_comes_after_a_whole_array_or_after_one_task(server):
    array = shell(f"test {{index}} != 0 || {until_exists('go')}", "--array", "0-30")
    whole, one = true("--after", array), true("--after", f"{array}_30")
    allot("wait", one)
    assert states(whole) == ["waiting"]
    Path("go").touch()
    allot("wait", whole)


def test_an_array_a_service_and_a_terminal_wait_too(server):
    first = shell(until_exists("go"))
    array = true("--array", "0-1", "--after", first)
    service = sleeper("--port", free_port(), "--sleep-after", "1m", "--after", first)
    assert states(array, service) == ["waiting"] * 2
    assert "it waits for job 1" in allot("why", service).stdout
    Path("go").touch()
    allot("run", "--after", first, "--", "true")
    allot("wait", array)
    reaches(service, "asleep")


def test_not_before_and_max_wait_counts_only_from_then(server):
    job = true("--not-before", "0.7s", "--max-wait", "0.3s")
    allot("wait", job)
    submitted, started = [event["t"] for event in events()][:2]
    assert started - submitted >= 0.7
    allot("wait", true("--not-before", "2020-01-01 09:00"))
    tomorrow = time.strftime("%F %H:%M", time.localtime(time.time() + 86400))
    answer = allot("submit", "--dry-run", "--not-before", tomorrow, "--", "true").stdout
    assert f"would wait: it may not start before {tomorrow}" in answer


def test_a_deferred_job_keeps_its_age(server):
    first = sleeper("--gpus", 0)
    blocker = sleeper("--gpus", 4)
    older = true("--gpus", 4, "--name", "older", "--after", f"ended:{first}")
    younger = true("--gpus", 4, "--name", "younger")
    finish(first)
    finish(blocker)
    allot("wait", older, younger)
    assert [one["job"] for one in events() if one["event"] == "start"][2:] == ["older", "younger"]


@pytest.mark.parametrize("after, cause", [
    ("9", "there is no job 9"), ("2", "there is no job 2"), ("1", "did not succeed"),
    ("1_0", "there is no job 1_0"), ("nobody", "nor the name"), ("ended:", "names no job"),
    ("afterok:1", "the conditions are ended:")])
def test_what_can_never_be_met_is_refused(server, after, cause):
    ended(submit("--", "false"))
    assert cause in refusal("submit", "--after", after, "--", "true")


def test_a_replay_follows_the_same_rules(write):
    nodes = [{"name": "n", "gpus": 1, "model": "H100"}]
    _, summary = replayed({"nodes": nodes, "jobs": [
        {"name": "a", "duration": 10}, {"name": "b", "after": "a", "duration": 10, "max_wait": 1},
        {"name": "c", "duration": 10, "submit": 1}, {"name": "rescue", "after": "failed:a"},
        {"name": "next", "after": "rescue"}, {"name": "late", "not_before": 99, "submit": 1}],
        "expect": [{"job": "b", "start": 10}, {"job": "c", "start": 20},
                   {"job": "next", "state": "cancelled", "end": 10},
                   {"job": "late", "start": 100}]})
    assert summary["expect"]["unmet"] == []
    assert "it waits for a to succeed" in allot("sim", "scenario.json", "--why", "b@5s").stdout
    write("s.yaml", f"nodes: {nodes}\njobs: [{{name: a, after: b}}, {{name: b}}]")
    assert "is not the name of a job above this one" in refusal("sim", "s.yaml")
