"""/metrics, the alert rules and the Grafana dashboard, before promtool."""

import json
import re
import shutil
import subprocess

import pytest

from calls import fetched
from support import allot, eventually, reaches, sleeper
from surroundings import ROOT, need

pytest_plugins = ["rig"]
MONITORING = ROOT / "deploy" / "monitoring"


def promtool(*words, **options):
    need(shutil.which("promtool"), "promtool")
    done = subprocess.run(["promtool", *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def page():
    status, _, text = fetched("GET", "/metrics")
    assert status == 200
    return text


def samples():
    lines = [line.rsplit(" ", 1) for line in page().splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in lines}


@pytest.fixture
def measured(rig):
    """A server with a budget, and a stand-in GPU that tells all that it can."""
    rig.add("H100", "off", "watts 300", "watt-limit 700", "celsius 61", "pcie-replays 3",
            "nvlink-errors 5").add("H100", "off")
    rig.start(more={"telemetry": {"interval": "0.1s"}, "power": [{"budget": "2kW"}]})
    eventually(lambda: "allot_gpu_power_watts" in page())


def test_the_metrics_pass_promtool_and_leave_out_what_is_not_measured(measured):
    promtool("check", "metrics", input=page())
    assert [(name.split("gpu=")[1], value) for name, value in samples().items()
            if name.startswith("allot_gpu_power_watts")] == [('"0"}', 300)]


def test_the_metrics_follow_the_jobs_and_do_not_grow_with_them(configured):
    configured(json.dumps({"queues": [{"name": 'a"b\\c', "quota": 2}]}))
    reaches(sleeper("--gpus", 3), "running")
    before = samples()
    for name in "abc":
        sleeper("--gpus", 2, "--name", name)
    now = samples()
    assert now.keys() == before.keys()
    assert {name.split("class=")[1]: value for name, value in now.items()
            if name.startswith("allot_gpus{") and value} == {'"busy"}': 3, '"stranded"}': 1}
    assert now['allot_jobs{state="waiting"}'] == 3
    assert now['allot_events_total{event="submit"}'] == 4
    assert now['allot_queue_waiting_gpus{queue="a\\"b\\\\c"}'] == 6
    promtool("check", "metrics", input=page())


def test_only_the_largest_queues_are_listed(configured):
    configured(json.dumps({"queues": [{"name": f"q{index}"} for index in range(250)]}))
    allot("submit", "--queue", "q249", "--", "sleep", 600)
    listed = [name for name in samples() if name.startswith("allot_queue_used_gpus")]
    assert len(listed) == 200 and 'allot_queue_used_gpus{queue="q249"}' in listed
    assert samples()["allot_queues_left_out"] == 50


def test_the_rules_and_panels_are_sound_and_name_only_metrics_that_exist(measured, write):
    sleeper()
    panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
    rules = [{"record": f"panel{panel['id']}{target['refId']}", "expr": target["expr"]}
             for panel in panels for target in panel["targets"]]
    write("panels.json", json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", MONITORING / "alerts.yaml", "panels.json")
    named = {name for path in MONITORING.iterdir()
             for name in re.findall(r"allot_\w+", path.read_text())}
    assert named <= {name.split("{")[0] for name in samples()}


@pytest.mark.parametrize("alert, changes", [
    (None, {}),
    ("AllotIsNotScheduling", {"allot_leader": 0}),
    ("AllotJournalIsFull", {"allot_journal_full": 1}),
    ("AllotGpuIsFaulty", {'allot_open_findings{kind="faulty_gpu"}': 1}),
    ("AllotJobsAreSlowed", {'allot_open_findings{kind="throttled"}': 1}),
    ("AllotPowerBudgetIsExceeded", {'allot_power_draw_watts{budget="all"}': 2001}),
    ("AllotGpusAreStranded", {'allot_stranded_gpus{model="x",cause="memory"}': 1}),
    ("AllotGpusAreIdle", {'allot_gpus{model="x",class="idle"}': 1,
                          'allot_jobs{state="waiting"}': 1}),
    ("AllotJobWaitsLong", {"allot_longest_wait_seconds": 90000}),
    ("AllotDeadlineIsAtRisk", {'allot_events_total{event="risk"}': "0+1x200"}),
])
def test_each_alert_fires_for_its_cause_alone(configured, write, alert, changes):
    configured("power: [{budget: 2kW}]", "2xH100")
    series = [{"series": name, "values": value if isinstance(value, str) else f"{value}+0x200"}
              for name, value in (samples() | changes).items()]
    fired = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    write("cases.json", json.dumps({
        "rule_files": [str(MONITORING / "alerts.yaml")],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "3h",
            "exp_samples": fired}]}]}))
    promtool("test", "rules", "cases.json")
