"""Owners: their hours and `allot withdraw`, in replays and on a server."""

import platform
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support import (allot, events, eventually, gpu_states, journal, listed, reaches, refusal, show,
                     sleeper, slow_leaver, states)
from surroundings import SLOWNESS

NODE = platform.node()
NIGHTS = "nodes: [{name: w, gpus: 2, owner: design, available: 19:00-07:00}]\n"


def why(write, scenario, question):
    return listed("sim", write("s.yaml", scenario), "--why", question)["why"][0]


def hardware_events():
    return [(event["event"], event["actor"]) for event in events() if "job" not in event]


def test_closed_hours_are_journalled_and_unavailable(write):
    path = write("s.yaml", NIGHTS + "until: 1d")
    assert [(e["t"] / 3600, e["event"], e["node"]) for e in journal(path)] == [
        (7, "close", "w"), (19, "open", "w")]
    assert listed("sim", path)["gpu_seconds"]["unavailable"] == 2 * 12 * 3600


@pytest.mark.parametrize("jobs, most_days", [
    ("[]", 0), ("[{preemptible: true, duration: 1h}]", 1), ("[{preemptible: true}]", 9),
    ("[{preemptible: true, duration: 13h}]", 9),
    ("[{preemptible: true, checkpoint: signal, duration: 10d}]", 21)])
def test_a_replay_without_until_ends(write, jobs, most_days):
    told = journal(write("s.yaml", f"{NIGHTS}jobs: {jobs}"))
    assert max([0, *(event["t"] for event in told)]) <= most_days * 86400
    assert ("finish" in [event["event"] for event in told]) == ("1h" in jobs or "10d" in jobs)


def test_why_says_when_the_node_opens(write):
    answer = why(write, NIGHTS + "jobs: [{name: a, submit: 9h, time_limit: 2h}]", "a@10h")
    assert answer["cause"] == "hours" and "w is outside its hours until 19h" in answer["reason"]
    assert answer["refusal"]["away"] == [{"node": "w", "owner": "design", "state": "closed"}]
    assert answer["estimate"]["at"] == "19h"


def test_why_says_what_would_be_gone_in_time(write):
    answer = why(write, NIGHTS + "jobs: [{name: a, submit: 5h, time_limit: 3h}]", "a@5h")
    assert answer["cause"] == "hours" and "it may run for 3h" in answer["reason"]
    assert answer["refusal"]["hours"] == {"nodes": ["w"], "open_seconds": 7200}
    assert answer["estimate"]["at"] == "19h"
    assert [advice["text"] for advice in answer["advice"]] == [
        "with --preemptible", "with --time-limit 1h59m"]


def test_a_job_that_no_hours_suit_is_told_what_would(write):
    reason = journal(write("s.yaml", NIGHTS + "jobs: [{name: a}]"))[1]["reason"]
    assert "at most 12h" in reason and "no time_limit" in reason and "--preemptible" in reason


@pytest.mark.parametrize("keys, message", [
    ("available: Mon-Fry", 'has "fry" where a day should be'),
    ("available: []", "has no hours"),
    ("available: Sat, timezone: Berlin", "is not a time zone"),
    ("available: Sat, timezone: /etc/localtime", "is not a time zone"),
    ("timezone: UTC", "has no effect without available")])
def test_bad_hours_are_refused(write, keys, message):
    assert message in refusal("sim", write("s.yaml", f"nodes: [{{name: w, gpus: 1, {keys}}}]"))


def hours(begin, end):
    """A configuration whose hours begin and end in so many seconds, far from UTC."""
    now = datetime.now(ZoneInfo("Asia/Kathmandu"))
    span = "-".join(f"{now + timedelta(seconds=at):%H:%M:%S}" for at in (begin, end))
    return f"nodes: [{{name: {NODE}, available: '{span}', timezone: Asia/Kathmandu}}]"


def test_a_server_clears_the_machine_by_closing_time(configured):
    closes = int(time.time()) + 9 * SLOWNESS
    server = configured(hours(-3600, 8 * SLOWNESS))
    guest = slow_leaver("--preemptible", "--stop-grace", f"{2 * SLOWNESS}s")
    firm = sleeper("--time-limit", "10m")
    assert "might not be gone when the hours there end" in allot("why", firm).stdout
    assert "no time_limit" in allot("submit", "--", "true", status=None).stderr
    eventually(lambda: hardware_events() == [("close", "allot")])
    reaches(guest, "waiting")
    times = {event["event"]: datetime.fromisoformat(event["time"]).timestamp()
             for event in events()}
    assert times["close"] <= closes + 1
    assert 1.5 < (times["close"] - times["evict"]) / SLOWNESS < 2.5
    assert show(guest)["last_eviction"]["rule"] == "hours"
    server.restart()
    assert set(gpu_states()) == {"closed"}
    assert "is still closed" in allot("resume", NODE).stdout
    assert hardware_events() == [("close", "allot")] and states(guest, firm) == ["waiting"] * 2


def test_a_server_opens_by_itself_and_takes_new_hours_on_reload(configured, write):
    configured(hours(4 * SLOWNESS, 3600))
    job = sleeper("--preemptible")
    assert "outside its hours until" in allot("why", job).stdout
    reaches(job, "running")
    write("config.yaml", hours(1800, 3600))
    allot("reload")
    reaches(job, "waiting")
    assert [event for event, _ in hardware_events()] == ["close", "open", "reload", "close"]


def test_a_withdrawal_keeps_its_grace_and_outlasts_a_restart(server):
    job = slow_leaver("--stop-grace", "1h")
    said = allot("withdraw", NODE, "--grace", "1s", "--reason", "rendering").stdout
    assert "1 job is being stopped" in said and "in at most 1s" in said
    reaches(job, "waiting")
    assert "rendering" in show(job)["last_eviction"]["message"]
    server.restart()
    assert set(gpu_states()) == {"withdrawn"}
    assert f"{NODE} is withdrawn" in allot("why", job).stdout
    assert "free now" in allot("withdraw", NODE).stdout
    assert "only a whole machine" in refusal("withdraw", f"{NODE}:0")
    assert "is back in service" in allot("resume", NODE).stdout
    reaches(job, "running")


@pytest.mark.parametrize("owner", ["ada", "vision"])
def test_the_owner_withdraws_and_resumes_but_ends_no_drain(unstarted_lab, owner):
    lab = unstarted_lab.start(f"nodes: [{{name: {NODE}, owner: {owner}}}]")
    job = lab.bob.submit("--name", "secret", "--", "sleep", 600)
    for command in ("withdraw", "resume"):
        assert "bob is neither" in lab.bob.allot(command, NODE, status=1).stderr
    assert "secret" not in lab.ada.allot("withdraw", NODE).stdout
    reaches(job, "waiting")
    lab.eve.allot("drain", NODE)
    assert "is still drained" in lab.ada.allot("resume", NODE).stdout
    assert "only administrators" in lab.ada.allot("resume", 0, status=1).stderr
    assert states(job) == ["waiting"]
    lab.eve.allot("resume", NODE)
    reaches(job, "running")
    assert hardware_events() == [
        ("withdraw", "ada"), ("drain", "eve"), ("resume", "ada"), ("resume", "eve")]


def test_only_administrators_withdraw_a_machine_without_an_owner(lab):
    for command in ("withdraw", "resume"):
        assert "only administrators" in lab.ada.allot(command, NODE, status=1).stderr
    lab.eve.allot("withdraw", NODE)
