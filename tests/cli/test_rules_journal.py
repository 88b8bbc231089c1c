"""What `expect` cannot say: the rule behind an eviction, a job's very GPUs, and GPU-seconds."""

from collections import Counter

import pytest

from support import journal, listed, refusal
from surroundings import ROOT


def scenario(name):
    return ROOT / "tests/scenarios" / f"{name}.yaml"


def first_places(path):
    """Each job's replicas at its first start."""
    return {event["job"]: event["replicas"]
            for event in reversed(journal(path)) if event["event"] == "start"}


@pytest.mark.parametrize("name, taken", [
    ("cases/eviction-does-not-loop", ["evict borrower for owner by reclaim"]),
    ("cases/one-victim-for-a-gang", ["evict low for high by priority"]),
    ("cases/an-elastic-job-gives-one-replica", ["resize elastic for high by priority"]),
    ("shares/each-model-has-its-own-quota", ["evict borrower for owner by reclaim"]),
    ("shares/cpus-are-reclaimed", ["evict borrower for owner by reclaim"]),
    ("shares/what-is-left-goes-by-weight",
     ["resize elastic for b1 by fair-share", "resize elastic for b2 by fair-share"]),
    ("eviction/a-queue-that-runs-nothing-gets-in", ["evict a2 for b1 by fair-share"]),
    ("eviction/each-job-has-one-turn", ["evict first for second by turn"]),
    ("eviction/a-victim-may-reclaim",
     ["evict middle for high by priority", "evict borrower for middle by reclaim"]),
    ("eviction/lowest-priority-then-least-work-lost",
     ["evict low for high1 by priority", "evict saved for high2 by priority",
      "evict young for high3 by priority"]),
    ("eviction/shrinking-comes-before-stopping",
     ["resize elastic for high1 by priority", "evict rigid for high2 by priority"]),
    ("holds/a-guest-leaves-when-the-holder-can-start", ["evict guest for holder by hold"]),
    ("hardware/one-gpu-fails", []),
])
def test_a_victim_is_told_for_whom_and_by_which_rule(name, taken):
    assert ["{event} {job} for {for} by {rule}".format(**event)
            for event in journal(scenario(name)) if "rule" in event] == taken


def test_a_victim_keeps_its_gpus_until_it_stops():
    events = journal(scenario("cases/victims-exit-at-different-times"))
    assert sorted((event["t"], event["event"], event["job"]) for event in events
                  if event["event"] in ("evict", "stop")) == [
        (60, "evict", "quick"), (60, "evict", "slow"), (61, "stop", "quick"), (90, "stop", "slow")]
    assert (events[-1]["event"], events[-1]["job"]) == ("start", "owner")


@pytest.mark.parametrize("name, expected", [
    # The quick victim's 4 GPUs are held for 29 s. Both victims are idle while they stop.
    ("cases/victims-exit-at-different-times",
     {"busy": 8 * (2 * 86400 - 30), "idle": 4 * 1 + 4 * 30, "held": 4 * 29}),
    ("progress/starting-and-stopping-take-time",
     {"busy": 70 * 60, "starting": 12 * 60, "idle": 3 * 60}),
    # The failed GPU is unavailable from 10m to 2h.
    ("hardware/one-gpu-fails", {"busy": 130 * 60, "unavailable": 110 * 60}),
    # `one-more` could use the one free GPU, if it were lent. For the first minute four are free.
    ("shares/lend-caps-what-others-borrow", {"busy": 4 * 1800 + 3 * 1740, "quota": 4 * 60 + 1740}),
    # Two GPUs are too few for `large`, which holds them from 1h to 3h. `early` has one from 59m.
    ("holds/a-hold-begins-after-hold-after",
     {"busy": (2 * 180 + 10 + 4 * 60) * 60, "fragmentation": (2 * 60 - 1) * 60,
      "held": (2 * 120 - 9) * 60}),
])
def test_gpu_seconds_by_class(name, expected):
    seconds = listed("sim", scenario(name))["gpu_seconds"]
    seconds.update(seconds.pop("stranded"))
    assert +Counter(seconds) == expected


@pytest.mark.parametrize("name, job, words", [
    ("admission/a-limit-bars-for-ever", "over-parents", ["limit", "p", "4"]),
    ("admission/other-quotas-bar-for-ever", "firm", ["preemptible"]),
    ("admission/other-quotas-bar-for-ever", "more-than-lent", ["lend"]),
    ("admission/a-queues-defaults-and-max", "too-long", ["time_limit", "2h"]),
    ("admission/no-domain-is-large-enough", "gang", ["rack"]),
])
def test_a_rejection_gives_its_reason(name, job, words):
    [reason] = [event["reason"] for event in journal(scenario(name))
                if event["event"] == "reject" and event["job"] == job]
    assert [word for word in words if word not in reason] == [], reason


def test_childrens_quotas_may_not_exceed_their_parents(write):
    write("s.yaml", """
        nodes: [{name: n, gpus: 8}]
        queues:
          - {name: research, quota: 4}
          - {name: a, parent: research, quota: 3}
          - {name: b, parent: research, quota: 2}""")
    assert "research" in refusal("sim", "s.yaml")


def test_a_gang_keeps_to_one_rack_or_else_one_zone(write):
    places = first_places(write("s.yaml", """
        defaults: {gpus: 8, prefer_within: [rack, zone], duration: 1m}
        nodes:
          - {name: a, count: 2, gpus: 8, labels: {rack: a, zone: east}}
          - {name: b, count: 3, gpus: 8, labels: {rack: b, zone: west}}
          - {name: c, count: 2, gpus: 8, labels: {rack: c, zone: east}}
          - {name: d, count: 1, gpus: 8, labels: {rack: d, zone: north}}
        jobs:
          - {name: three, replicas: 3}
          - {name: four, replicas: 4, submit: 1h}
          - {name: five, replicas: 5, submit: 2h}"""))
    racks = {job: {replica["node"][0] for replica in replicas} for job, replicas in places.items()}
    assert (racks["three"], racks["four"], len(racks["five"])) == ({"b"}, {"a", "c"}, 2)


@pytest.mark.parametrize("key", ["nvlink", "numa"])
@pytest.mark.parametrize("stated, groups", [
    (4, [{0, 1, 2, 3}, {4, 5, 6, 7}]),
    ([[0, 2, 4, 6], [1, 3, 5, 7]], [{0, 2, 4, 6}, {1, 3, 5, 7}])])
def test_a_jobs_gpus_are_in_one_group(write, key, stated, groups):
    places = first_places(write("s.yaml", f"""
        nodes: [{{name: n, gpus: 8, {key}: {stated}}}]
        jobs: [{{gpus: 1}}, {{gpus: 2, submit: 1}}, {{gpus: 4, submit: 2}}]"""))
    assert [any(set(replicas[0]["gpus"]) <= group for group in groups)
            for replicas in places.values()] == [True] * 3


def test_no_job_waits_for_an_island(write):
    places = first_places(write("s.yaml", "nodes: [{name: n, gpus: 4, nvlink: 2}]\n"
                                          "jobs: [{name: three, gpus: 3}]"))
    assert len(places["three"][0]["gpus"]) == 3


def test_a_slice_goes_where_it_blocks_the_fewest(write):
    places = first_places(scenario("placement/a-3g-leaves-room-for-a-4g"))
    assert places["three"][0]["mig"] == {"profile": "3g.20gb", "start": 4}
    assert places["four"][0]["mig"] == {"profile": "4g.20gb", "start": 0}
    # Only start 6 is of no use to a 2g or a 4g.
    places = first_places(write("s.yaml", "nodes: [{name: n, gpus: 1, model: H100, mig: true}]\n"
                                          "jobs: [{name: one, mig: 1g}]"))
    assert places["one"][0]["mig"] == {"profile": "1g.10gb", "start": 6}
