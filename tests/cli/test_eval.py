"""`allot eval` in the simulator, its input, and the published matrix."""

import json
import re

import pytest

from support import allot, listed, refusal
from surroundings import ROOT

NEEDS = ROOT / "evaluation"
TWO_JOBS = """
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: first, gpus: 5, duration: 30m}
  - {name: second, gpus: 7, submit: 10m}
"""


def cells(*arguments, column="simulator"):
    return {row["name"]: row["cells"][column]
            for row in listed("eval", *arguments)["requirements"]}


@pytest.mark.parametrize("rest, verdict", [
    ("expect: [{job: first, start: 0}, {job: second, start: 30m}]", "supported"),
    ("expect: [{job: first, start: 0}, {job: second, start: 10m}]", "partly"),
    ("expect: [{job: second, start: 10m}]", "not supported"),
    ("expect: [{job: first, start: 0}, {job: second, start: 10m}]\n"
     "requirement: {controls: [first]}", "not supported"),
    ("expect: [{job: first, start: 1m}, {job: second, start: 30m}]\n"
     "requirement: {controls: [first]}", "not supported"),
    ("requirement: {gpus: {user: 7}}", "supported"),
    ("requirement: {gpus: {user: 5}}", "not supported"),
])
def test_a_verdict_follows_the_expectations(write, rest, verdict):
    assert cells(write("s.yaml", TWO_JOBS + rest))["s"]["verdict"] == verdict


def test_a_cell_says_what_was_observed_with_the_unmet_first(write):
    path = write("s.yaml", TWO_JOBS + "expect: [{job: first, start: 0}, {job: second, start: 10m}]")
    cell = cells(path)["s"]
    assert cell["observed"] == ['job "second": expected start 10m, but it was 30m',
                                'job "first": start 0s']
    assert cell["story"] == ["0s: start first", "30m: start second"]
    text = allot("eval", path).stdout
    assert re.search(r"^s +- +partly$", text, re.M) and cell["observed"][0] in text


@pytest.mark.parametrize("job, phrase, verdict", [
    ("second", "FIRST", "supported"), ("second", "firs", "not supported"),
    ("first", "gpus", "not supported")])
def test_a_waiting_job_must_be_told_whole_words(write, job, phrase, verdict):
    told = f"until: 20m\nrequirement: {{told: [{{job: {job}, what: x, any: [{phrase}]}}]}}"
    assert cells(write("s.yaml", TWO_JOBS + told))["s"]["verdict"] == verdict


def test_a_job_that_starts_in_part_is_not_whole(write):
    cell = cells(write("s.yaml", """
requirement: {whole: [elastic]}
nodes: [{name: n, gpus: 2}]
jobs: [{name: elastic, replicas: 3, min_replicas: 1}]"""))["s"]
    assert cell["observed"] == ['job "elastic": 2 of its 3 replicas ran at 0s']
    assert cell["verdict"] == "not supported"


def test_the_simulators_own_scenarios_are_all_supported():
    found = cells(ROOT / "tests" / "scenarios" / "eviction", ROOT / "tests/scenarios/priority.yaml")
    assert len(found) > 5 and {cell["verdict"] for cell in found.values()} == {"supported"}


def test_allot_sim_takes_a_scenario_with_a_requirement():
    assert listed("sim", NEEDS / "reclaim.yaml")["expect"] == {"total": 3, "unmet": []}


def test_a_crash_is_not_run_in_the_simulator():
    crash = NEEDS / "recovery-crash.yaml"
    assert cells(crash, NEEDS / "gang.yaml")["recovery-crash"]["verdict"] == "not run"
    assert "no scheduler process" in refusal("eval", crash)


def test_runs_combine_into_one_matrix(write):
    def saved(name, *arguments):
        return write(name, json.dumps(listed("eval", *arguments)))
    one = saved("one", NEEDS / "gang.yaml", "--label", "one\x1b[2J")
    two = saved("two", NEEDS / "gang.yaml", NEEDS / "reclaim.yaml", "--label", "two")
    both = listed("eval", "--with", one, "--with", two)
    assert [(row["name"], len(row["cells"])) for row in both["requirements"]] == [
        ("gang", 2), ("reclaim", 1)]
    text = allot("eval", "--with", one, "--with", two, NEEDS / "reclaim.yaml").stdout
    assert re.search(r"^reclaim +must +- +supported +supported$", text, re.M)
    assert "\x1b" not in text


@pytest.mark.parametrize("rest, cause", [
    ("", "nothing to judge"),
    ("requirement: {level: vital}", "none of must, should and may"),
    ("requirement: {whole: [third]}", "is not a job"),
    ("requirement: {gpus: {vision: 1}}", "is no job's queue"),
    ("requirement: {told: [{job: first}]}", "needs `job`, `what` and `any`"),
    ("requirement: {crash: 2h}\nuntil: 1h", "is after `until`"),
    ("requirement: {ned: x}", "need"),
])
def test_a_bad_scenario_is_refused(write, rest, cause):
    assert cause in refusal("eval", write("s.yaml", TWO_JOBS + rest))


@pytest.mark.parametrize("flags, cause", [
    (["--system", "yarn"], "is none of allot"),
    (["--system", "kueue"], "needs --kubeconfig"),
    (["--system", "kueue", "--kubeconfig", "x", "--dra"], "--dra has no meaning"),
    (["--kubeconfig", "x"], "--kubeconfig has no meaning"),
    (["--system", "allot", "--kubeconfig", "x", "--settle", "0s"], "above zero"),
    (["--system", "allot", "--kubeconfig", "absent"], "absent"),
    (["--with", NEEDS / "gang.yaml"], "is not what `allot eval --json` prints"),
    ([NEEDS], 'is called "gang" too'),
])
def test_bad_flags_are_refused(flags, cause):
    assert cause in refusal("eval", NEEDS / "gang.yaml", *flags)


def test_nothing_to_run_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    assert "needs SCENARIO" in refusal("eval")
    assert "no YAML or JSON file" in refusal("eval", tmp_path / "empty")


def test_the_manual_has_the_saved_matrix_and_allot_still_earns_its_column():
    saved = listed("eval", "--with", ROOT / "docs" / "evaluation.json")
    manual = (ROOT / "docs" / "evaluation.md").read_text()
    short = {"supported": "yes", "partly": "partly", "not supported": "**no**"}
    now = cells(NEEDS)
    assert sorted(now) == sorted(row["name"] for row in saved["requirements"])
    for row in saved["requirements"]:
        verdicts = [short[row["cells"][system["name"]]["verdict"]] for system in saved["systems"]]
        assert f"| `{row['name']}` | {row['need']} | {' | '.join(verdicts)} |" in manual
        assert now[row["name"]]["verdict"] in ("not run", row["cells"]["allot"]["verdict"])
