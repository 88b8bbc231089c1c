"""The accounts add up, and are the same from a server, from its events and from its balances."""

import datetime
import json
import random
import signal
import time
from pathlib import Path

import pytest

from random_scenarios import SizingDrawer, random_scenario
from support import (allot, events, eventually, finish, journal, listed, reaches, refusal, show,
                     sleeper, submit)
from surroundings import seeds

DAY = 86400
REPORTS = [("capacity", "node"), ("capacity", "queue"), ("capacity", "model"), ("capacity", "day"),
           ("usage", "user"), ("usage", "day"), ("stages", "node"), ("owner", "node")]


def flat(value, name=""):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {name: value}
    return {key: item for part in value
            for key, item in flat(value[part], f"{name}/{part}").items()}


def total(classes):
    return sum(flat(classes).values())


def same(one, other, within=0.002):
    """Reports are alike, but for what only a server can tell."""
    one, other = ({key: item for key, item in report.items() if key not in ("now", "pretend")}
                  for report in (one, other))
    assert flat(one) == pytest.approx(flat(other), abs=within)


def date(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc).isoformat(
        timespec="milliseconds").replace("+00:00", "Z")


def seconds_between(*dates):
    first, last = map(datetime.datetime.fromisoformat, dates)
    return (last - first).total_seconds()


def save_events():
    Path("events").write_text(allot("events", "--json", "--accounts").stdout)


@pytest.mark.parametrize("seed", seeds(range(1, 61)))
def test_a_replays_events_add_up_to_its_summary_and_to_capacity_times_time(seed):
    scenario = random_scenario(seed, SizingDrawer) if seed % 2 else random_scenario(seed)
    Path("scenario.json").write_text(json.dumps(scenario))
    summary = listed("sim", "scenario.json", "--events", "events", "--accounts")
    everything = summary["gpus"]["total"] * summary["until"]
    for by in ["node", "queue", "time"]:
        report = listed("report", "capacity", "--events", "events", "--by", by)
        assert flat(report["gpu_seconds"]) == pytest.approx(flat(summary["gpu_seconds"]), abs=0.01)
        assert total(report["gpu_seconds"]) == pytest.approx(everything, abs=0.01)
        assert sum(total(row["gpu_seconds"]) for row in report["rows"]) == pytest.approx(
            everything, abs=0.01 * (1 + len(report["rows"])))


def test_the_accounts_change_no_other_event(write):
    write("scenario.json", json.dumps(random_scenario(3)))
    whole = journal("scenario.json", "--accounts")
    assert [event for event in whole if event["event"] != "account"] == journal("scenario.json")
    assert [event["t"] for event in whole] == sorted(event["t"] for event in whole)


@pytest.mark.parametrize("seed", range(2))
def test_a_servers_report_equals_the_one_rebuilt_from_its_events(configured, seed):
    server = configured("prices: {H100: 3}\npolicy: {hold_after: 0.1s}")
    began = time.time()
    dice = random.Random(seed)
    for _ in range(25):
        action = dice.choice(["submit"] * 5 + ["drain", "resume", "crash", "stop"])
        if action == "submit":
            submit(*dice.choice([["--gpus", 1], ["--gpus", 3], ["--gpus", 0.3], ["--replicas", 2],
                                 ["--prepare", "sleep 0.05"]]), "--", "sleep", dice.random() / 3)
        elif action in ("drain", "resume"):
            allot(action, dice.choice("01"))
        else:
            server.stop(signal.SIGKILL if action == "crash" else signal.SIGTERM)
            server.start()
    allot("resume", 0), allot("resume", 1)
    allot("wait", *[job["id"] for job in listed("ps", "--all")])
    span = ["--from", date(began), "--to", date(time.time())]
    save_events()
    for name, by in [*REPORTS, ("stages", "job"), ("capacity", "time")]:
        same(listed("report", name, "--by", by, *span),
             listed("report", name, "--by", by, *span, "--events", "events"))
    report = listed("report", "capacity", *span)
    assert total(report["gpu_seconds"]) == pytest.approx(4 * report["seconds"], abs=0.01)
    # The jobs' own records are kept apart from the accounts.
    jobs = listed("ps", "--all")
    ran = sum(job["ran_seconds"] * job["gpus"] * job["replicas"] for job in jobs)
    # One that ends while no server runs keeps its GPUs until the next one starts.
    held = sum(seconds_between(job["started_at"], job["ended_at"]) * job["gpus"] * job["replicas"]
               for job in jobs)
    usage = listed("report", "usage")["total"]
    assert 0.9 * ran <= usage["gpu_hours"] * 3600 <= 1.1 * held
    assert usage["cost"] == pytest.approx(3 * usage["gpu_hours"], abs=1e-5)


def test_free_gpus_are_unavailable_while_the_server_is_stopped_and_a_jobs_stay_busy(server):
    job = sleeper()
    reaches(job, "running")
    server.stop()
    span = ["--from", date(time.time())]
    time.sleep(0.2)
    span += ["--to", date(time.time())]
    server.start()
    report = listed("report", "capacity", *span)
    assert report["unavailable"] == {"offline": pytest.approx(3 * report["seconds"])}
    assert report["gpu_seconds"]["busy"] == pytest.approx(report["seconds"])


def a_past(server, days, write, node_at=lambda t: "old"):
    """Gives a new server a journal of that many days, from a replay on one node at a time."""
    jobs = [{"name": f"j{index}", "user": ["ada", "bob"][index % 2], "gpus": 1 + index % 4,
             "submit": index * 7000, "duration": 9000} for index in range(days * DAY // 7000)]
    write("past.json", json.dumps({"nodes": [{"name": "old", "gpus": 4, "model": "H100"}],
                                   "jobs": jobs, "until": days * DAY}))
    server.stop()
    origin = int(time.time()) - days * DAY - 60
    with server.database() as database:
        database.execute("UPDATE journal SET origin_ms = ?", [origin * 1000])
        database.execute("DELETE FROM accounts")
        for event in journal("past.json", "--accounts"):
            event = json.loads(json.dumps(event).replace('"old"', f'"{node_at(event["t"])}"'))
            if "nodes" in event:
                event["whole"] = True
            event["time"] = date(origin + event["t"])
            if "job" in event:
                event.update(id=1000 + int(event["job"][1:]), actor="allot")
            database.execute(
                f"INSERT INTO {'accounts' if event['event'] == 'account' else 'events'}"
                " (t_ms, event) VALUES (?, ?)", [round(event["t"] * 1000), json.dumps(event)])
    return origin


def number(server, query):
    with server.database() as database:
        return database.execute(query).fetchone()[0]


def balanced(server, days):
    eventually(lambda: number(server, "SELECT count(*) FROM sheets WHERE name = 'nodes'") >= days)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_balances_give_what_the_events_do(unstarted, write, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    server = unstarted.start()
    origin = a_past(server, 12, write)
    server.start()
    balanced(server, 12)
    save_events()
    for first, last in [(0, 12), (2.3, 9.7), (5.01, 5.02)]:
        span = ["--from", date(origin + first * DAY), "--to", date(origin + last * DAY)]
        for name, by in [*REPORTS, ("stages", "job"), ("capacity", "time")]:
            same(listed("report", name, "--by", by, *span),
                 listed("report", name, "--by", by, *span, "--events", "events"))
    days = listed("report", "capacity", "--by", "day")["rows"]
    assert {row["seconds"] for row in days[1:-1]} == {DAY}


def test_retention_drops_old_events_and_keeps_the_accounts(server, write):
    origin = a_past(server, 12, write)
    server.start()
    balanced(server, 12)
    end = ["--to", date(origin + 12 * DAY)]
    before = {(name, by): listed("report", name, "--by", by, *end) for name, by in REPORTS}
    assert events()[0]["t"] == 0

    server.stop()
    server.start("--pretend", "4xH100", "--config", write("c.yaml", "journal: {retention: 3d}"))
    for table in ["events", "accounts"]:
        eventually(lambda: number(server, f"SELECT min(t_ms) FROM {table}") > 8 * DAY * 1000)
    assert 8 * DAY < events()[0]["t"] < 9.2 * DAY
    for (name, by), report in before.items():
        same(report, listed("report", name, "--by", by, *end))
    # Where only days are left, a report says which it has taken.
    old = listed("report", "capacity", "--from", date(origin + 4.5 * DAY), *end)
    assert time.localtime(origin + old["t"])[3:6] == (0, 0, 0)
    assert 3.5 * DAY < old["t"] <= 4.5 * DAY
    assert old["capacity_gpu_seconds"] == pytest.approx(4 * old["seconds"])


def test_a_balance_has_no_rows_for_nodes_that_have_left(server, write):
    origin = a_past(server, 12, write, lambda t: f"n{int(t * 3 / DAY) % 30}")
    server.start()
    balanced(server, 12)
    for name in ["nodes", "stages"]:
        assert number(server, "SELECT max(json_array_length(value)) FROM sheets"
                              f" WHERE name = '{name}' AND lasting") <= 5
    save_events()
    for first, last in [(0, 12), (2.3, 11.7), (5.01, 5.02)]:
        span = ["--from", date(origin + first * DAY), "--to", date(origin + last * DAY)]
        for name in ["capacity", "stages", "owner"]:
            same(listed("report", name, "--by", "node", *span),
                 listed("report", name, "--by", "node", *span, "--events", "events"))
    whole = ["report", "capacity", "--by", "node", "--to", date(origin + 12 * DAY)]
    before = listed(*whole)
    assert len(before["rows"]) == 30
    server.stop()
    server.start("--pretend", "4xH100", "--config", write("c.yaml", "journal: {retention: 3d}"))
    eventually(lambda: number(server, "SELECT min(t_ms) FROM accounts") > 8 * DAY * 1000)
    same(before, listed(*whole))


def test_retention_drops_ended_jobs_but_no_live_one_and_gives_no_id_twice(configured):
    server = configured("journal: {retention: 1d}")
    old, live, newest = submit("--", "true"), sleeper(), submit("--", "true")
    allot("wait", old, newest)
    allot("drain", 3)
    server.stop()
    with server.database() as database:
        database.execute("UPDATE journal SET origin_ms = origin_ms - ?", [3 * DAY * 1000])
    server.start()
    eventually(lambda: allot("show", old, status=None).returncode == 2)
    assert show(live)["state"] == "running"
    assert submit("--", "true") == newest + 1
    finish(live)
    assert listed("report", "stages")["total"]["starts"] == 4


@pytest.mark.parametrize("text, cause", [
    ("journal: {retention: 90}", "less than a day; give a duration such as 90d"),
    ("journal: {retension: 90d}", 'did you mean "retention"'),
    ("prices: {H100: $2.50}", "with no currency"),
    ("prices: {H100: -1}", "-1"),
    ("prices: {H100: 2, h100: 3}", "a second price"),
    ("prices: 2.5", "prices"),
])
def test_bad_prices_and_retention_are_refused(write, text, cause):
    assert cause in refusal("check", "--config", write("config.yaml", text))


def test_a_file_of_events_is_reported_on_only_for_the_time_that_it_covers(server):
    reaches(sleeper(), "running")
    since = date(time.time())
    assert "from the beginning of a day" in refusal(
        "report", "usage", "--events", "-",
        input=allot("events", "--json", "--accounts", "--from", since).stdout)
    server.restart()
    sleeper()
    Path("events").write_text(allot("events", "--json", "--accounts", "--from", since).stdout)
    part = listed("report", "capacity", "--events", "events", "--to", "2100-01")
    assert since <= part["from"] < part["to"] <= date(time.time())
    same(part, listed("report", "capacity", "--from", part["from"], "--to", part["to"]))
