"""Power budgets: what is said of them, and a server under one. tests/scenarios has their rules."""

import platform

import pytest

from support import allot, finish, journal, listed, reaches, refusal, sleeper, states

RACK = """nodes: [{name: n, gpus: 8, model: H100, base_power: 500W, labels: {rack: a}}]
power: [{selector: {rack: a}, budget: 8kW, feeds: 2}]
"""


def test_why_has_the_amounts_and_the_names(write):
    jobs = "jobs: [{name: first, gpus: 3, time_limit: 1h}, {name: second, gpus: 4}]"
    answer = listed("sim", write("s.yaml", RACK + jobs), "--why", "second@1m")["why"][0]
    assert answer["cause"] == "power"
    assert answer["reason"] == (
        "it would break the power budget rack=a: its GPUs may draw 2.8 kW, and 1.4 kW of 4 kW "
        "(8 kW less headroom) is left; in use by first with 2.1 kW")
    assert answer["refusal"]["power"] == {
        "budget": "rack=a", "budget_watts": 8000, "usable_watts": 4000, "need_watts": 2800,
        "free_watts": 1400, "measured": False, "held_by": None,
        "holders": [{"id": 0, "watts": 2100}]}
    assert answer["estimate"]["at"] == "1h"
    assert [advice["text"] for advice in answer["advice"]] == ["with 2 GPUs"]


def test_a_job_beyond_the_budget_is_rejected(write):
    assert journal(write("s.yaml", RACK + "jobs: [{gpus: 6}]"))[1]["reason"] == (
        "can never run: its GPUs may draw 4.2 kW, and the power budget rack=a allows 4 kW "
        "(8 kW less headroom), of which the nodes themselves draw 500 W")


@pytest.mark.parametrize("text, message", [
    ("power: [{budget: 20}]", "is not a power with its unit"),
    ("power: [{budget: 5mW}]", "is milliwatts"),
    ("power: [{budget: 0W}]", "must be above zero"),
    ("power: [{name: a}]", "needs `budget`"),
    ("power: [{budget: 1kW, headroom: 1kW}]", "leaves nothing"),
    ("power: [{budget: 1kW, headroom: 120%}]", "between 0% and 100%"),
    ("power: [{budget: 1kW, selector: {rack: z}}]", '"rack=z" covers no node'),
    ("power: [{budget: 1kW, nodes: [m]}]", 'names "m", which is not a node'),
    ("power: [{budget: 1kW}]", 'the power of its "Mystery" is not known; state gpu_power'),
    ("power: [{budget: 1kW, nodes: n}, {budget: 2kW, nodes: n}]", "a second budget"),
    ("power: [{budget: 1kW, meter: {url: pdu, metric: w}}]", "is not a URL"),
    ("power: [{budget: 1kW, meter: {url: 'http://pdu'}}]", "needs `url` and `metric`"),
    ("events: [{at: 0, meter: rack, draw: 1kW}]", "is not a power budget"),
    ("events: [{at: 0, drain: n, grace: 1m}]", "goes only with `withdraw`"),
    ("begins: Monday", "is not a date")])
def test_bad_input_is_refused(write, text, message):
    nodes = "nodes: [{name: n, gpus: 1, model: H100}, {name: x, gpus: 1, model: Mystery}]\n"
    assert message in refusal("sim", write("s.yaml", nodes + text))


def test_a_server_keeps_a_budget_through_a_restart_and_a_reload(configured, write):
    nodes = f"nodes: [{{name: {platform.node()}, gpu_power: 300W}}]\n"
    server = configured(nodes + "power: [{name: socket, budget: 1kW}]")
    first, second = sleeper("--gpus", 2), sleeper("--gpus", 2)
    assert "allows 1 kW" in allot("submit", "--gpus", 4, "--", "true", status=None).stderr
    assert "power budget socket" in allot("submit", "--dry-run", "--gpus", 2, "--", "true").stdout
    server.restart()
    assert "400 W of 1 kW is left; in use by job 1 (sleep)" in allot("why", second).stdout
    finish(first)
    reaches(second, "running")
    third = sleeper("--gpus", 2)
    assert states(third) == ["waiting"]
    write("config.yaml", nodes + "power: [{name: socket, budget: 1.2kW}]")
    allot("reload")
    reaches(third, "running")
