"""No event of the journal has gone, and no field of one: see surface.py."""

import re
import socket
from collections import defaultdict
from datetime import date, timedelta

from rig import becomes, recorded, uuid
from support import (allot, ended, events, eventually, finish, journal, listed, reaches, shell,
                     sleeper, story, submit)
from surface import event_fields, holds

pytest_plugins = ["rig"]
NODE = socket.gethostname()


def test_those_of_jobs(server):
    retried = shell("exit 1", "--gpus", 0, "--retries", 1)
    prepared = sleeper("--gpus", 0, "--prepare", "true")
    reaches(prepared, "running")
    elastic = sleeper("--replicas", 4, "--min-replicas", 1, "--preemptible")
    reaches(elastic, "running")
    due = sleeper("--priority", 1, "--estimate", "10m", "--deadline", "2h")
    eventually(lambda: "resize" in story(elastic))
    ended(sleeper("--gpus", 4, "--max-wait", "0.01s"))
    finish(elastic)
    reaches(due, "running"), ended(retried)
    allot("fail", NODE)
    eventually(lambda: "risk" in story(due) and "stop" in story(prepared))
    finish(due), allot("resume", NODE)
    array = submit("--array", "0-1", "--max-parallel", 1, "--", "sleep", 600)
    reaches(f"{array}_0", "running")
    allot("cancel", "--array", array, "--state", "waiting")
    holds("job-events", event_fields([event for event in events() if "job" in event],
                                     defaultdict(set)))


def test_those_of_administration(unstarted, write):
    config = write("config.yaml", "{}")
    unstarted.start("--pretend", "4xH100", "--config", config, "--listen", "127.0.0.1:0")
    allot("reserve", "--gpus", 1, "--from", "1d", "--until", "2d"), allot("reserve", "--cancel", 1)
    url, token = re.fullmatch(r"(.*)/#token=(.*)", listed("dashboard")["url"]).groups()
    allot("drain", 0, "--reason", "fan", env={"ALLOT_SERVER": url, "ALLOT_TOKEN": token})
    allot("token", "revoke", 1)
    allot("withdraw", NODE, "--grace", "1s", "--reason", "rendering"), allot("resume", NODE)
    for hours, event in [(f", available: {date.today() + timedelta(3):%a}", "close"), ("", "open")]:
        write("config.yaml", f"nodes: [{{name: {NODE}, owner: design{hours}}}]")
        allot("reload")
        eventually(lambda: recorded(event))
    holds("site-events", event_fields(events(), defaultdict(set)))


def test_those_of_real_gpus(rig):
    rig.add("H100", "off", "load 50", "watts 300").add()
    rig.start(more={"telemetry": {"interval": "0.1s"}, "findings": {"clear_after": "0.1s"}})
    reaches(sleeper(), "running")
    outsider = rig.outsider(uuid(1))
    becomes("occupied", 1)
    outsider.kill()
    becomes("free", 1)
    rig.set(1, "xid 79")
    eventually(lambda: recorded("finding"))
    rig.set(1), allot("resume", 1)
    rig.set(0, "load 50", "watts 300", "xid 31", "clocks 0x40")
    eventually(lambda: recorded("resolve") and recorded("throttle") and recorded("warn"))
    eventually(lambda: listed("report", "usage")["total"]["energy_kwh"])
    told = [event for event in events("--accounts") if event["event"] != "account"]
    holds("gpu-events", event_fields(told, defaultdict(set)))


def test_those_of_a_replay_in_which_a_job_shrinks(write):
    holds("replay-events", event_fields(journal(write("scenario.yaml", """
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: elastic, replicas: 2, min_replicas: 1, preemptible: true, duration: 2h}
  - {name: urgent, priority: 1, submit: 30m, duration: 10m}
""")), defaultdict(set)))
