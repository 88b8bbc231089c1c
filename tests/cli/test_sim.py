"""`allot sim`: the scenarios, the journal, the accounts and the published traces."""

import json
import os
import pty
import random
import subprocess
from collections import Counter

import pytest

from support import allot, journal, listed, refusal
from surroundings import ALLOT, ROOT, public_data

SCENARIOS = sorted([*ROOT.glob("tests/scenarios/**/*.yaml"), ROOT / "examples/lab.yaml"])


@pytest.mark.parametrize("policy", ["allot", "best-fit", "fgd"])
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.stem)
def test_scenario(scenario, policy):
    expect = listed("sim", scenario, "--policy", policy)["expect"]
    assert expect["total"] > 0 and expect["unmet"] == []


def test_an_unmet_expectation_exits_1_and_says_what_happened(write):
    write("s.yaml", "nodes: [{name: n, gpus: 1}]\njobs: [{name: a, submit: 90s}]\n"
                    "expect:\n  - {job: a, start: 1m}\n")
    assert 's.yaml:4: job "a": expected start 1m, but it was 1m30s' in allot(
        "sim", "s.yaml", status=1).stderr


def test_the_journal_has_the_documented_form(write):
    write("s.yaml", """
        nodes: [{name: n, count: 2, gpus: 2, model: H100}]
        jobs:
          - {name: big, gpus: 2, replicas: 2, submit: 10m, duration: 0.5}
          - {name: part, gpus: 0.25, submit: 10m, time_limit: 1m}
          - {name: huge, gpus: 3, submit: 10m}""")
    assert [event for event in journal("s.yaml") if event["event"] != "submit"] == [
        {"t": 600, "event": "reject", "job": "huge", "reason":
         "can never run: it needs 3 GPUs on one node, and the nearest match, n-0, has 2 GPUs. "
         "The cluster has 2 nodes with 2 x H100 (79.6 GiB)"},
        {"t": 600, "event": "start", "job": "big",
         "replicas": [{"node": "n-0", "gpus": [0, 1]}, {"node": "n-1", "gpus": [0, 1]}]},
        {"t": 600.5, "event": "finish", "job": "big"},
        {"t": 600.5, "event": "start", "job": "part",
         "replicas": [{"node": "n-0", "gpus": [0], "share": 0.25}]},
        {"t": 660.5, "event": "cancel", "job": "part", "reason": "time_limit"}]


def plain_scenario(seed):
    dice = random.Random(seed)
    nodes = [{"name": f"n{n}", "gpus": dice.choice([2, 4]), "model": dice.choice("XY"),
              "cpus": 8, "memory": "8G", "disk": "8G", "labels": {"rack": "ab"[n % 2]}}
             for n in range(4)]
    jobs = [{"name": f"j{n}", "user": dice.choice("abc"), "gpus": dice.choice([0, .25, .5, 1, 2]),
             "cpus": dice.choice([0, 1, 5]), "memory": f"{dice.choice([0, 1, 5])}G",
             "disk": f"{dice.choice([0, 0, 5])}G", "models": dice.choice([[], [], ["X"], ["Y"]]),
             "submit": dice.randrange(300), "duration": dice.randrange(60),
             "startup": dice.choice([0, 5]), "time_limit": dice.choice([None, None, 20]),
             "selector": dice.choice([{}, {}, {}, {"rack": "a"}, {"rack": "b"}]),
             "max_wait": dice.choice([None, None, 30])} for n in range(80)]
    return {"nodes": nodes, "jobs": jobs, "until": 350}


def slow_accounts(scenario, events):
    """GPU-seconds by class, one second at a time, checking on the way for overbooking."""
    jobs = {job["name"]: job for job in scenario["jobs"]}
    waiting, running, totals = set(), {}, Counter()

    def amount(job, key):
        return float(str(job[key]).rstrip("G"))

    def free(node, key):
        return amount(node, key) - sum(amount(jobs[name], key) for name, (at, _) in running.items()
                                       if at["node"] == node["name"])

    def cause(node, job):
        if job["models"] not in ([], [node["model"]]) or job["selector"] not in (
                {}, node["labels"]):
            return 4, "placement"
        for rank, key in enumerate(["cpus", "memory", "disk"]):
            if amount(job, key) > free(node, key):
                return rank, key
        return 3, "fragmentation"

    for now in range(scenario["until"]):
        for event in [event for event in events if event["t"] == now]:
            name = event["job"]
            if event["event"] == "submit":
                waiting.add(name)
            elif event["event"] != "ready":
                waiting.discard(name)
                running.pop(name, None)
            if event["event"] == "start":
                running[name] = (event["replicas"][0], now)
            load = Counter()
            for other, (at, _) in running.items():
                load.update({(at["node"], gpu): min(jobs[other]["gpus"], 1) for gpu in at["gpus"]})
            assert max(load.values(), default=0) <= 1
            assert all(free(node, key) >= 0 for node in scenario["nodes"]
                       for key in ["cpus", "memory", "disk"])
        for name, (_, start) in running.items():
            starting = now < start + jobs[name]["startup"]
            totals["starting" if starting else "busy"] += jobs[name]["gpus"]
        for node in scenario["nodes"]:
            causes = [cause(node, jobs[name]) for name in waiting if jobs[name]["gpus"]]
            totals[min(causes, default=(0, "free"))[1]] += free(node, "gpus")
    return +totals


@pytest.mark.parametrize("seed", range(8))
def test_gpu_seconds_equal_a_slow_count_from_the_journal(write, seed):
    scenario = plain_scenario(seed)
    write("s.json", json.dumps(scenario))
    summary = listed("sim", "s.json")
    seconds = summary["gpu_seconds"]
    seconds.update(seconds.pop("stranded"))
    assert +Counter(seconds) == slow_accounts(scenario, journal("s.json"))
    assert sum(seconds.values()) == summary["gpus"]["total"] * 350


def test_the_same_input_gives_the_same_bytes(write, tmp_path):
    write("s.json", json.dumps(plain_scenario(1)))
    runs = {}
    for name, flags in [("a", []), ("b", []), ("c", ["--fill", "130%"]), ("d", ["--fill", 130]),
                        ("e", ["--fill", 130, "--seed", 2])]:
        allot("sim", "s.json", "--events", name, *flags)
        runs[name] = (tmp_path / name).read_bytes()
    assert runs["a"] == runs["b"] != runs["c"] == runs["d"] != runs["e"]


def test_a_progress_bar_is_drawn_only_on_a_terminal():
    scenario = ROOT / "examples/lab.yaml"
    assert allot("sim", scenario).stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run([ALLOT, "sim", scenario], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    drawn = os.read(ours, 4096)
    os.close(ours)
    assert drawn.startswith(b"\r[") and b"%" in drawn


def test_a_journal_that_cannot_be_written_is_an_error(write):
    scenario = write("s.yaml", "nodes: [{name: n}]\njobs: [{gpus: 0}]")
    assert "No space left" in allot("sim", scenario, "--events", "/dev/full", status=1).stderr
    assert "would be overwritten" in refusal("sim", scenario, "--events", "s.yaml")
    assert scenario.read_text().startswith("nodes")


def test_openb_columns(write):
    write("nodes.csv", "sn,cpu_milli,memory_mib,gpu,model\na,8000,1024,2,T4\nb,8000,1024,2,G2\n")
    write("pods.csv", "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,"
                      "creation_time,deletion_time,scheduled_time\n"
                      "p,3152,512,1,460,G2|G2,LS,Running,10,100,40\n"
                      "q,1000,0,2,1000,T4,BE,Pending,20,25,\n")
    events = journal("--nodes", "nodes.csv", "--jobs", "pods.csv")
    assert events[0]["request"] == {"gpus": 0.46, "models": ["G2"], "cpus": 3.152, "replicas": 1,
                                    "memory": "512Mi", "isolation": "software", "priority": 0}
    assert events[1]["replicas"] == [{"node": "b", "gpus": [0], "share": 0.46}]
    assert [(e["job"], e["t"]) for e in events if e["event"] == "finish"] == [("q", 25), ("p", 70)]


def test_philly_columns(write):
    write("s.yaml", "nodes: [{name: n, count: 2, gpus: 8}]")
    write("philly.csv", "timestamp,duration,num_gpus,gpu_time,cluster\n"
                        "2017-10-10 00:00:30,66.0,12,792.0,6214e9\n"
                        "2017-10-09 23:59:00,10.0,1,10.0,11cb48\n\n")
    events = journal("s.yaml", "--jobs", "philly.csv")
    assert [(e["t"], e["job"], e["user"], e["request"]["replicas"], e["request"]["gpus"])
            for e in events if e["event"] == "submit"] == [
        (0, "job-2", "11cb48", 1, 1), (90, "job-1", "6214e9", 2, 6)]
    assert events[-1]["t"] == 156


def test_published_openb_is_packed_better_than_by_the_baselines():
    flags = ["--nodes", public_data("openb/openb_node_list_gpu_node.csv"),
             "--jobs", public_data("openb/openb_pod_list_default.csv")]
    assert listed("sim", *flags)["jobs"]["succeeded"] == 8152
    allocated = [listed("sim", *flags, "--fill", 130, "--policy", policy)["gpus"]["allocated"]
                 for policy in ["best-fit", "fgd", "allot"]]
    assert allocated[0] < allocated[1] < allocated[2]


def test_published_philly_runs_to_the_end(write):
    write("s.yaml", "nodes: [{name: n, count: 73, gpus: 8}]")
    summary = listed("sim", "s.yaml", "--jobs", public_data("philly/philly.csv"))
    assert summary["jobs"]["succeeded"] == 82247
