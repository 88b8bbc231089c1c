"""The judge must object to a journal that was made for a slightly different scenario."""

import pytest

from judge.replay import judge
from support import replayed


def reclaiming():
    return {
        "policy": {"hold_after": 3600},
        "queues": [{"name": "a", "quota": 4}, {"name": "b", "quota": 4}],
        "nodes": [{"name": "n", "gpus": 8, "model": "H100", "cpus": 16, "memory": "8G"}],
        "jobs": [
            {"name": "borrower", "queue": "a", "gpus": 6, "cpus": 8, "submit": 0, "duration": 900,
             "preemptible": True, "checkpoint": "signal", "stop_time": 30},
            {"name": "owner", "queue": "b", "gpus": 4, "submit": 100, "duration": 100}],
        "events": [], "until": 2000}


def test_the_true_scenario_passes():
    jobs = judge(reclaiming(), *replayed(reclaiming()))
    assert [job.state for job in jobs] == ["ended", "ended"]


@pytest.mark.parametrize("part, index, change, objection", [
    ("nodes", 0, {"cpus": 7}, "cpus overbooked|not lent"),
    ("nodes", 0, {"gpus": 10}, "GPU-seconds|could start"),
    ("queues", 0, {"limit": 5}, "passes a limit"),
    ("queues", 1, {"lend": 1}, "not lent"),
    ("queues", 1, {"quota": 3}, "reclaim does not let owner"),
    ("jobs", 0, {"preemptible": False}, "it is firm"),
    ("jobs", 0, {"checkpoint": "none"}, "its work is done at 1130"),
    ("jobs", 0, {"restart_cost": 5}, "its work is done at 1035"),
    ("jobs", 0, {"stop_time": 20}, "should have stopped|did not start"),
    ("jobs", 0, {"time_limit": 500}, "outlasts its time_limit"),
    ("jobs", 1, {"replicas": 2}, "not whole|reclaim does not let"),
    ("jobs", 1, {"within": "rack"}, "not within one rack"),
    ("jobs", 1, {"queue": "a", "preemptible": True}, "reclaim does not let owner"),
    ("policy", None, {"min_runtime": 101}, "has not run for min_runtime"),
    ("events", None, {"at": 120, "drain": "n"}, "drained or failed"),
    ("events", None, {"at": 50, "fail": "n"}, "runs on failed hardware"),
])
def test_a_changed_scenario_does_not(part, index, change, objection):
    changed = reclaiming()
    if part == "events":
        changed[part].append(change)
    else:
        (changed[part] if index is None else changed[part][index]).update(change)
    with pytest.raises(AssertionError, match=objection):
        judge(changed, *replayed(reclaiming()))
