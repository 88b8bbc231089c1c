"""A large job that has waited holds GPUs on a server, and others fill the gap."""

import pytest

from support import (allot, eventually, evictions, finish, listed, reaches, show, sleeper, states)


@pytest.fixture
def holding(configured):
    """A job with two GPUs that ends within two hours, and one that holds all four."""
    configured("policy: {hold_after: 0, min_runtime: 1h}")
    return sleeper("--gpus", 2, "--time-limit", "2h"), sleeper("--gpus", 4, "--name", "large")


def test_held_gpus_are_shown_and_kept_from_later_jobs(holding):
    blocker, holder = holding
    small = sleeper()
    assert states(small) == ["waiting"]
    assert [(gpu["state"], gpu["held_for"]) for gpu in listed("gpus")][2:] == [
        ("held", {"id": holder, "name": "large"})] * 2
    assert "GPU 3 is held for job 2 (large)" in allot("gpus").stdout
    assert "job 2 (large)" in allot("why", small).stdout
    finish(blocker)
    assert states(holder, small) == ["running", "waiting"]


def test_a_job_passes_only_if_it_ends_before_the_holder_can_start(holding):
    assert states(sleeper("--time-limit", "3h"), sleeper("--time-limit", "90m")) == [
        "waiting", "running"]


def test_a_preemptible_job_is_let_on_and_evicted_whatever_min_runtime_says(holding):
    blocker, holder = holding
    guest = sleeper("--preemptible")
    assert states(guest) == ["running"]
    finish(blocker)
    reaches(holder, "running")
    assert evictions() == [(guest, "hold", holder)]
    assert "for job 2 (large) by the rule hold" in show(guest)["last_eviction"]["message"]


def test_a_hold_is_taken_again_after_a_restart(holding, unstarted):
    small = sleeper()
    unstarted.restart()
    assert states(small) == ["waiting"] and listed("gpus")[3]["held_for"]["id"] == holding[1]


def test_the_server_wakes_itself_to_hold(configured):
    configured("policy: {hold_after: 0.2s}")
    sleeper(), sleeper("--gpus", 4)
    assert eventually(lambda: listed("gpus")[3]["state"] == "held")


def test_a_hold_lapses_behind_a_job_that_never_ends(configured):
    configured("policy: {hold_after: 0, hold_limit: 0.3s}")
    sleeper("--name", "notebook")
    holder = sleeper("--gpus", 4)
    reaches(sleeper(), "running")
    assert "notebook" in allot("why", holder).stdout
    assert [gpu["held_for"] for gpu in listed("gpus")] == [None] * 4
