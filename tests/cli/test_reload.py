"""`allot reload`, and restarting with another configuration."""

import platform

import pytest

from support import (allot, events, evictions, finish, listed, queues, reaches, refusal, show,
                     sleeper, states, story, submit)

FIRST = "queues:\n  - {name: a, quota: 3}\n  - {name: b, quota: 1}\n"


def test_it_starts_what_now_may_run_and_touches_nothing_that_runs(configured, write):
    configured(FIRST)
    running, waiting = sleeper("--queue", "b"), sleeper("--queue", "b")
    assert states(waiting) == ["waiting"]
    write("config.yaml", "queues: [{name: new, quota: 1}, {name: b, parent: new}, {name: c}]")
    assert "config.yaml is now in force" in allot("reload").stdout
    assert [(queue["name"], queue["use"]) for queue in listed("queues")] == [
        ("new", 2), ("b", 2), ("c", 0)]
    assert story(running) == story(waiting) == ["submit", "start"]
    assert [event["event"] for event in events()][-2:] == ["reload", "start"]


def test_a_lower_limit_stops_nobody_and_binds_the_next_job(configured, write):
    configured(FIRST)
    running = sleeper("--queue", "a", "--gpus", 3, "--preemptible")
    too_large = sleeper("--queue", "a", "--gpus", 2)
    write("config.yaml", "queues: [{name: a, limit: 1}]")
    allot("reload")
    small = sleeper("--queue", "a")
    assert states(running, too_large, small) == ["running", "waiting", "waiting"]
    assert "limit" in allot("why", too_large).stdout
    finish(running)
    assert states(too_large, small) == ["waiting", "running"]


def test_a_new_quota_is_reclaimed_from_a_borrower(configured, write):
    configured("policy: {min_runtime: 1h}\nqueues: [{name: a}, {name: b}]")
    borrower = sleeper("--queue", "a", "--gpus", 4, "--preemptible")
    owner = sleeper("--queue", "b", "--gpus", 4)
    write("config.yaml", "queues: [{name: a}, {name: b, quota: 4}]")
    allot("reload")
    reaches(owner, "running")
    assert evictions() == [(borrower, "reclaim", owner)]


@pytest.mark.parametrize("config, message", [
    ("queues:\n- {name: a, parent: b}\n- {name: b, parent: a}",
     'config.yaml:2: parent: "b" makes a cycle of parents: a -> b -> a'),
    ("queues:\n- {name: research}\n- {name: a, parent: reserch}",
     'config.yaml:3: parent: "reserch" is not a queue; did you mean "research"?'),
    ("queues:\n- {name: a, quota: 3, limit: 2}",
     'config.yaml:2: queue "a": its quota of 3 GPUs is above its limit of 2 GPUs'),
    ("queues: [{name: b}]", 'queue "a" is in use by job 1 (sleep), so it cannot be removed'),
    ("", 'queue "a" is in use by job 1 (sleep), so it cannot be removed'),
    ("queues: [{name: a}]", 'queue "b" is in use by reservation 1, so it cannot be removed'),
    (FIRST + "  - {name: c, parent: a}", "so it cannot be given children"),
    (FIRST + "nodes: [{name: %s, labels: {rack: a}}]" % platform.node(),
     'the node label "rack" has changed'),
    ("queues: [", "not valid YAML"),
], ids=lambda text: text[-30:])
def test_a_bad_configuration_names_the_fault_and_the_old_one_stays(configured, write, config,
                                                                   message):
    configured(FIRST)
    job = sleeper("--queue", "a")
    allot("reserve", "--gpus", 1, "--from", "1h", "--until", "2h", "--queue", "b")
    before = events()
    write("config.yaml", config)
    text = refusal("reload")
    assert message in text and "nothing was changed" in text
    assert [(queue["name"], queue["quota"]) for queue in listed("queues")] == [("a", 3), ("b", 1)]
    assert events() == before and states(job) == ["running"]


def test_a_queue_can_go_once_its_jobs_have_ended(configured, write):
    configured(FIRST)
    job = submit("--queue", "a", "--", "true")
    allot("wait", job)
    write("config.yaml", "queues: [{name: b}]")
    allot("reload")
    assert list(queues()) == ["b"] and show(job)["queue"] == "a"
    assert "is not a queue" in refusal("submit", "--queue", "a", "--", "true")


def test_there_is_nothing_to_reload_without_a_file(server):
    assert "started without --config" in refusal("reload")


@pytest.mark.parametrize("config", ["queues: [{name: b}]",
                                    "queues: [{name: a}, {name: b, parent: a}]"])
def test_after_a_restart_jobs_go_on_in_a_queue_that_takes_no_more(configured, write, config):
    server = configured("queues: [{name: a}, {name: b}]")
    running, waiting = [sleeper("--queue", "a", "--gpus", 4) for _ in range(2)]
    write("config.yaml", config)
    server.restart()
    assert "in use by job 1 (sleep) and 1 more" in allot("check").stdout
    assert "in use by job 1 (sleep) and 1 more" in allot("reload").stderr
    refusal("submit", "--queue", "a", "--", "true")
    finish(running)
    assert states(waiting) == ["running"]
