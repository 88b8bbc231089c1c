"""What `allot report`, `allot events` and `allot show` tell."""

import csv
import io
import json
import os
import socket
import time

import pytest

from support import (allot, ended, events, finish, listed, reaches, refusal, shell, show, sleeper,
                     submit)

HOUR = 3600
TIGHT = """
nodes:
  - {name: n, count: 4, gpus: 8, model: H100, memory: 512G, labels: {rack: a}}
  - {name: l, gpus: 2, model: L40S, labels: {rack: b}}
prices: {H100: 2.5}
queues: [{name: vision, quota: 24}, {name: speech, quota: 16}]
defaults: {preemptible: true, models: H100}
policy: {min_runtime: 1d}
jobs:
  - {name: wide, user: ada, queue: vision, gpus: 8, replicas: 3, duration: 2h}
  - {name: hog, user: bob, queue: speech, gpus: 6, memory: 448G, submit: 1s, duration: 2h}
  - {name: late, user: bob, queue: speech, gpus: 2, memory: 128G, submit: 1s, duration: 1h}
"""


@pytest.fixture
def replay(write):
    def report(scenario, *arguments):
        return listed("report", *arguments, "--scenario", write("scenario.yaml", scenario))
    return report


def rows(report):
    return {row[report["by"]]: row for row in report["rows"]}


def test_capacity_names_what_is_short_and_where(replay):
    report = replay(TIGHT, "capacity", "--by", "node", "--to", "1h")
    assert rows(report)["n-3"]["gpu_seconds"]["stranded"]["memory"] == 2 * (HOUR - 1)
    assert rows(report)["l"]["gpu_seconds"]["stranded"]["placement"] == 2 * (HOUR - 1)
    assert [item["message"] for item in report["now"]["shortages"]] == [
        "64 GiB of memory more on n-3 would free 2 GPUs",
        "2 GPUs free on l, but the jobs that wait need another model or label, or longer hours"]


def test_the_remedy_starts_the_job(replay):
    report = replay(TIGHT.replace("512G", "576G"), "stages", "--by", "job")
    assert rows(report)["late"]["waiting"]["seconds"] == 0


def test_capacity_tells_of_oversubscription_and_headroom(replay):
    now = replay(TIGHT, "capacity", "--to", "1h")["now"]
    assert [(item["kind"], item["asked"], item["available"])
            for item in now["oversubscribed"]][0] == ("quotas", 40, 34)
    assert [(item["kind"], item["name"], item["left"], item["spare"])
            for item in now["headroom"]] == [("node", "n-0", 26, -4), ("rack", "a", 2, -28)]


@pytest.mark.parametrize("flags, replicas, together", [
    (["--gpus", 1], 3, 3), (["--gpus", 2], 1, 1), (["--gpus", 0.5], 6, 3), (["--gpus", 4], 0, 0),
    (["--gpus", 9], 0, 0), (["--models", "A100"], 0, 0)])
def test_capacity_says_how_many_replicas_would_start(server, flags, replicas, together):
    reaches(sleeper(), "running")
    fit = listed("report", "capacity", *flags)["now"]["fit"]
    assert (fit["replicas"], fit["in_one_job"]) == (replicas, together)
    assert len(listed("ps", "--all")) == 1


def test_replicas_are_counted_on_every_model_and_within_the_queues_limit(replay):
    idle = ("nodes: [{name: a, gpus: 8, model: H100, memory: 256G}, {name: b, gpus: 2, model: L4}]"
            "\nqueues: [{name: open}, {name: small, limit: 3}]\nuntil: 1h")
    fits = [replay(idle, "capacity", *flags)["now"]["fit"]["replicas"] for flags in [
        ["--queue", "open"], ["--queue", "open", "--memory", "64G"], ["--queue", "small"]]]
    assert fits == [10, 6, 3]


def test_usage_has_hours_and_cost_and_leaves_the_unmeasured_missing(replay):
    scenario = TIGHT + "  - {name: other, user: bob, queue: speech, models: L40S, duration: 1h}"
    by_user = rows(replay(scenario, "usage"))
    assert [(row["gpu_hours"], row["cost"], row["unpriced_gpu_hours"])
            for row in by_user.values()] == [(48, 120, 0), (15, 35, 1)]
    assert by_user["ada"]["used_gpu_hours"] is by_user["ada"]["energy_kwh"] is None
    assert rows(replay(scenario, "usage", "--by", "model"))["L40S"]["cost"] is None


def test_the_price_with_the_most_words_holds(replay):
    scenario = """
    nodes: [{name: a, gpus: 1, model: NVIDIA A100-SXM4-80GB}, {name: b, gpus: 1, model: A100 40GB}]
    prices: {A100: 1, "a100\u00a080gb": "1,75", A10: 9}
    jobs: [{duration: 1h}, {duration: 1h}]
    """
    assert sorted(row["cost"] for row in replay(scenario, "usage", "--by", "model")["rows"]) == [
        1, 1.75]


def test_a_job_is_divided_between_the_days(replay):
    scenario = "nodes: [{name: n, gpus: 1}]\njobs: [{submit: 18h, duration: 12h}]"
    assert {day: row["gpu_hours"] for day, row in rows(
        replay(scenario, "usage", "--by", "day")).items()} == {"day 1": 6, "day 2": 6}


def test_usage_adds_up_what_was_metered(write):
    reading = {"node": "n", "model": "H100", "user": "ada", "queue": "q"}
    lines = [{"t": 0, "event": "account", "whole": True, "nodes": [{"node": "n", "items": [
        {"model": "H100", "class": "busy", "gpus": 2, "user": "ada", "queue": "q"}]}]},
        {"t": HOUR, "event": "meter", "readings": [
            {**reading, "measured": HOUR, "used": HOUR / 4, "joules": 3.6e6},
            {**reading, "user": "", "queue": "", "joules": 1.8e6}]}]
    report = listed("report", "usage", "--events", write("e", "\n".join(map(json.dumps, lines))))
    assert [[row[key] for key in ["user", "gpu_hours", "used_gpu_hours", "load", "energy_kwh"]]
            for row in report["rows"]] == [["ada", 2, 0.25, 25, 1],
                                           ["(no job)", 0, None, None, 0.5]]


def test_csv_is_safe_in_a_spreadsheet(write):
    users = ["=cmd|' /C calc'!A0", "+1", "-2", "@SUM(A1)", 'a,"b";=c', "Zoë"]
    write("s.json", json.dumps({"nodes": [{"name": "n", "gpus": 8}],
                                "jobs": [{"user": user, "duration": HOUR} for user in users]}))
    table = list(csv.DictReader(io.StringIO(
        allot("report", "usage", "--scenario", "s.json", "--csv").stdout)))
    assert {row["user"] for row in table} == {"'" + user for user in users[:4]} | set(users[4:])
    assert {(row["gpu_hours"], row["energy_kwh"]) for row in table} == {("1", "")}


@pytest.mark.parametrize("name", ["capacity", "usage", "stages", "owner"])
def test_each_report_prints_as_a_table_and_as_csv_even_when_empty(server, write, name):
    assert "pretend" in allot("report", name).stdout
    write("scenario.yaml", TIGHT)
    assert "from 0s to 3h" in allot("report", name, "--scenario", "scenario.yaml").stdout
    table = list(csv.reader(io.StringIO(
        allot("report", name, "--scenario", "scenario.yaml", "--csv").stdout)))
    assert len(table) > 1 and len({len(row) for row in table}) == 1


def test_stages_tell_startup_recovery_and_company(replay):
    scenario = """
    nodes: [{name: n, gpus: 2}]
    jobs:
      - {name: a, preemptible: true, checkpoint: signal, startup: 60, restart_cost: 30,
         duration: 1000}
      - {name: b, gpus: 2, priority: 1, submit: 500, duration: 100}
      - {name: c, submit: 700, startup: 200, duration: 50}
      - {name: never, gpus: 3}
    """
    report = replay(scenario, "stages", "--by", "job")
    a = rows(report)["a"]
    assert [a[stage]["seconds"] for stage in ["waiting", "readying", "running", "recovering"]] == [
        100, 150, 1000, 190]
    assert (a["starts"], a["evictions"]) == (2, 1)
    assert report["total"]["failed_in"]["scheduling"] == 1
    assert [report[key]["readying"]["mean_seconds"] for key in ["alone", "beside"]] == [75, 200]


def test_a_servers_stages_and_failures_are_told_apart(server):
    jobs = [shell("sleep 0.5", "--prepare", "sleep 0.3", "--verify", "sleep 0.1"),
            shell("true", "--prepare", "false"), shell("sleep 600", "--verify", "false"),
            shell("false", "--retries", 1)]
    allot("wait", *jobs, status=1)
    report = listed("report", "stages", "--by", "job")
    first = report["rows"][0]
    assert first["preparing"]["seconds"] >= 0.25 and first["readying"]["seconds"] >= 0.05
    assert sum(first[stage]["seconds"] for stage in ["preparing", "readying", "running"]) == \
        pytest.approx(show(jobs[0])["ran_seconds"], abs=0.2)
    assert report["total"]["failed_in"] == {
        "scheduling": 0, "startup": 1, "verify": 1, "running": 2}
    assert report["rows"][3]["recovering"]["count"] == 1


def test_an_owner_sees_the_kinds_of_idleness_and_nothing_of_others(replay):
    scenario = """
    nodes:
      - {name: n, gpus: 1, labels: {desk: "no"}}
      - {name: w, gpus: 2, owner: design, available: ["Mon 00:00-10:00"], labels: {desk: "yes"}}
    jobs: [{name: secret, user: ada, selector: {desk: "yes"}, time_limit: 3h, duration: 2h}]
    events: [{at: 3h, withdraw: w}, {at: 4h, resume: w}, {at: 5h, fail: "w:1"}, {at: 6h, resume: w}]
    until: 12h
    """
    report = replay(scenario, "owner")
    (row,) = report["rows"]
    assert {kind: hours for kind, hours in row["gpu_hours"].items() if hours} == {
        "busy": 2, "free": 15, "outside_hours": 4, "withdrawn": 2, "out_of_service": 1}
    assert "secret" not in json.dumps(report) and "ada" not in json.dumps(report)
    assert replay(scenario, "owner", "design")["rows"] == [row]


def test_a_user_sees_the_use_of_others_only_as_a_sum(lab):
    for user in [lab.ada, lab.bob]:
        user.allot("wait", user.shell("sleep 0.05"))
    for flags in [["usage"], ["usage", "--by", "queue"], ["capacity", "--by", "queue"],
                  ["stages", "--by", "job"], ["owner"]]:
        assert "bob" not in json.dumps(lab.ada.listed("report", *flags)["rows"])
    assert set(rows(lab.ada.listed("report", "usage"))) == {"ada", "(others)"}
    assert set(rows(lab.eve.listed("report", "usage"))) == {"ada", "bob"}
    assert "administrators" in lab.ada.allot("events", "--json", "--accounts", status=1).stderr


@pytest.mark.parametrize("start", ["7d", "7 days ago", "-1h", "today", "Yesterday", "2020-02",
                                   "2020-02-29", "2020-02-29 09:00", "2020-02-29T09:00:00Z"])
def test_a_report_begins_no_earlier_than_the_journal(server, start):
    report = listed("report", "capacity", f"--from={start}")
    assert report["t"] == listed("report", "capacity")["t"]
    assert report["capacity_gpu_seconds"] == pytest.approx(4 * report["seconds"])


def test_a_span_may_end_later_today(server):
    # In this zone it is between 12:00 and 13:00.
    midday = {"env": {**os.environ, "TZ": f"X{time.gmtime().tm_hour - 12:+}"}}
    submit("--", "true")
    assert "submit" in allot("events", "--from", "09:00", "--to", "17:00", **midday).stdout
    assert "is not after" in refusal("events", "--from", "10:00", "--to", "09:00", **midday)


@pytest.mark.parametrize("ago, least, most", [("1y", 364, 367), ("2 years ago", 729, 732),
                                              ("1mo", 27, 32), ("14 Months", 422, 429)])
def test_months_and_years_count_back_on_the_calendar(server, ago, least, most):
    allot("report", "usage", "--from", ago, "--to", f"{least}d")
    assert "is not after --from" in refusal("report", "usage", "--from", ago, "--to", f"{most}d")


def test_one_machine_is_not_told_what_would_be_left_without_it(server):
    assert "Headroom" not in allot("report", "capacity").stdout
    assert listed("report", "capacity")["now"]["headroom"][0]["left"] == 0


@pytest.mark.parametrize("arguments, cause", [
    (["usage", "--from", "101y"], "100 years"),
    (["capcity"], "none of capacity, usage, stages, owner"),
    (["usage", "--by", "node"], "goes by user, queue, model, day"),
    (["usage", "user"], "--by"),
    (["usage", "--from", "1h", "--to", "2h"], "is not after --from"),
    (["usage", "--from", "03/04/2027"], "is not a time"),
    (["usage", "--gpus", 2], "report capacity"),
    (["usage", "--csv", "--json"], "not both"),
    (["owner", "nobody"], "neither a node nor an owner"),
    (["usage", "--events", "absent"], "No such file"),
])
def test_a_bad_report_is_refused(server, arguments, cause):
    assert cause in refusal("report", *arguments)


@pytest.mark.parametrize("text, cause", [
    ('{"t":0,"event":"submit","job":"a"}', "--accounts"), ('{"t":0,"event":"x"}\nTIME', "e:2:"),
    ('{"t":0,"event":"account","whole":true,"nodes":[1]}', "not as allot writes it")])
def test_a_bad_file_of_events_is_refused(write, text, cause):
    assert cause in refusal("report", "capacity", "--events", write("e", text))


def test_events_are_filtered_by_job_node_queue_and_time(configured):
    configured("queues: [{name: top}, {name: a, parent: top}, {name: b}]")
    first, second = sleeper("--queue", "a"), sleeper("--queue", "b", "--name", "two")
    reaches(second, "running")
    time.sleep(0.01)
    allot("drain", 3)
    middle = events()[-1]["time"]
    finish(first, second)

    def told(*flags):
        return [(event["event"], event["id"]) for event in events(*flags)]

    life = ["submit", "start", "stopping", "cancel"]
    assert told("--job", first) == told("--queue", "top") == [(name, first) for name in life]
    assert told("--job", "two") == [(name, second) for name in life]
    assert told("--queue", "b", "--from", middle) == [(name, second) for name in life[2:]]
    assert told("--job", first, "--to", middle) == [(name, first) for name in life[:2]]
    assert told("--node", socket.gethostname()) == [one for one in told() if one[0] != "submit"]
    assert told("--node", "elsewhere") == []
    assert "no job 9" in refusal("events", "--job", 9)


def test_show_says_where_each_setting_came_from_at_the_time(configured, write):
    configured("""
    defaults: {stop_grace: 30s, queue: leaf}
    queues:
      - {name: top, defaults: {preemptible: true}, max: {time_limit: 2h}}
      - {name: leaf, parent: top, defaults: {priority: 3}}
    """)
    job = submit("--gpus", 2, "--", "true")
    write("config.yaml", "queues: [{name: top}, {name: leaf, parent: top}]")
    allot("reload")
    sources = ended(job)["sources"]
    assert {key: sources[key] for key in ["gpus", "priority", "preemptible", "stop_grace",
                                          "time_limit", "isolation", "name"]} == {
        "gpus": "the job", "priority": "the defaults of queue leaf",
        "preemptible": "the defaults of queue top", "stop_grace": "the configuration's defaults",
        "time_limit": "the max of queue top", "isolation": "allot's default",
        "name": "allot's default"}
    lines = [" ".join(line.split()) for line in allot("show", job).stdout.splitlines()]
    assert "time_limit 2h the max of queue top" in lines


@pytest.mark.parametrize("scenario, messages", [
    ("nodes: [{name: n, gpus: 8, memory: 100G}]\n"
     "jobs: [{memory: 90G}, {memory: 50G}, {memory: 50G}, {memory: 50G}]",
     ["140 GiB of memory more on n would free 3 GPUs"]),
    ("nodes: [{name: n, count: 2, gpus: 2, cpus: 8}]\njobs: [{cpus: 6}, {cpus: 6}, {cpus: 6}]",
     ["4 CPUs more on n-0 would free 1 GPU", "1 GPU free on n-1, but too few CPUs are left there"]),
    ("nodes: [{name: n, gpus: 2, model: H100}]\npower: [{budget: 1kW}]\njobs: [{}, {}]",
     ["1 GPU free on n, but the power budget all has only 300 W left"]),
    ("nodes: [{name: n, gpus: 2}]\nqueues: [{name: q, limit: 1}]\njobs: [{}, {}]",
     ["1 GPU free on n, but the queues of the jobs that wait (q) may not have more"]),
    ("nodes: [{name: n, gpus: 2}, {name: w, gpus: 1, available: daily 00:00-10:00, memory: 8G}]\n"
     "jobs: [{gpus: 2}, {memory: 40G}]", ["1 GPU free on w, but too little memory is left there"]),
])
def test_a_remedy_is_named_only_once_and_only_if_it_would_work(replay, scenario, messages):
    report = replay(scenario + "\nuntil: 30m", "capacity")
    assert [item["message"] for item in report["now"]["shortages"]] == messages


def test_power_strands_gpus_only_under_its_budget_and_only_while_it_is_short(replay):
    scenario = """
    nodes: [{name: a, gpus: 4, model: H100}, {name: b, gpus: 1, model: H100}]
    power: [{nodes: [a], budget: 2.1kW}]
    jobs: [{gpus: 2, duration: 1h}, {gpus: 2, duration: 1h}]
    """
    stranded = {node: {cause: seconds for cause, seconds in row["gpu_seconds"]["stranded"].items()
                       if seconds}
                for node, row in rows(replay(scenario, "capacity", "--by", "node")).items()}
    assert stranded == {"a": {"power": 2 * HOUR}, "b": {"fragmentation": HOUR}}


def test_headroom_counts_only_what_the_budgets_that_are_left_would_carry(replay):
    scenario = """
    nodes: [{name: a, count: 2, gpus: 8, model: H100, labels: {rack: a}},
            {name: b, count: 2, gpus: 8, model: H100, labels: {rack: b}}]
    power: [{selector: {rack: b}, budget: 2.8kW}]
    jobs: [{gpus: 4, replicas: 3}]
    until: 1h
    """
    now = replay(scenario, "capacity")["now"]
    assert [(item["name"], item["left"], item["spare"]) for item in now["headroom"]] == [
        ("a-0", 12, 0), ("a", 4, -8)]
    assert [(item["kind"], item["asked"], item["available"]) for item in now["oversubscribed"]] == [
        ("power", 11200, 2800)]


def test_runs_that_began_before_the_span_count_in_its_mean(replay):
    scenario = ("nodes: [{name: n, gpus: 4}]\n"
                "jobs: [{duration: 1d}, {duration: 1h}, {submit: 20h, duration: 10m}]")
    running = replay(scenario, "stages", "--from", "20h", "--to", "21h")["total"]["running"]
    assert running == {"count": 2, "seconds": 4200, "mean_seconds": 2100}


def test_each_owner_is_told_of_a_gang_that_was_on_their_machine(replay):
    scenario = """
    nodes: [{name: w, count: 2, gpus: 1, owner: design}]
    jobs: [{replicas: 2, duration: 5h}]
    events: [{at: 1h, withdraw: w-1}]
    """
    assert [(row["starts"], row["evictions"]) for row in replay(scenario, "owner")["rows"]] == [
        (1, 1), (1, 1)]


def test_a_nodes_events_from_some_time_have_those_of_jobs_that_have_left_since(server):
    job = sleeper()
    reaches(job, "running")
    time.sleep(0.01)
    allot("withdraw", socket.gethostname())
    reaches(job, "waiting")
    since = next(event["time"] for event in events() if event["event"] == "withdraw")
    told = events("--from", since, "--node", socket.gethostname())
    assert [event["event"] for event in told] == ["withdraw", "evict", "stop"]
