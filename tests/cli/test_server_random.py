"""Random commands and crashes never put two jobs' processes on one GPU, and lose no job."""

import json
import os
import random
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support import PATIENCE, allot, events, eventually, listed, submit
from surroundings import ALLOT, free_port, seeds

# Each replica locks its GPUs, lingers when it is told to stop, and ends once `done` exists.
SCRIPT = """
fd=3
for gpu in $(echo $ALLOT_GPUS | tr , ' '); do
  eval "exec $fd>> $gpu"; flock -n $fd || echo $ALLOT_JOB_ID $gpu >> clashes; fd=$((fd + 1))
done
trap 'sleep $LINGER; exit 1' TERM
n=0
until [ -e done ]; do
  echo $((n += 1))/1000 > "${ALLOT_PROGRESS_FILE:-/dev/null}"; sleep 0.1 & wait
done
"""
SLEEPY = ["--sleep-after", "0.05s", "--max-wait", "0.3s"]


class Operator:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.server = None
        self.clients = []
        self.services = {}

    def configuration(self):
        pick = self.dice.choice
        return json.dumps({
            "policy": {"hold_after": pick([0, 0.1, 3600]), "hold_limit": pick([0.2, 3600]),
                       "min_runtime": pick([0, 0, 0.1])},
            "queues": [{"name": "top", "limit": pick([5, 6])},
                       {"name": "a", "parent": "top", "quota": pick([0, 2]), "turn": 0.2},
                       {"name": "b", "parent": pick(["top", None]), "weight": pick([0, 1, 2])},
                       {"name": "c", "quota": pick([0, 1])}]})

    def job(self, size=None):
        pick = self.dice.choice
        size = size or pick([
            ["--gpus", 1], ["--gpus", 2], ["--gpus", 3], ["--replicas", 2],
            ["--replicas", 4, "--min-replicas", 1], ["--replicas", 3, "--min-replicas", 2],
            ["--roles", "[{name: x, gpus: 0}, {name: y, gpus: 2}]"],
            ["--speeds", "1=0.4,2=0.7,4=1"], ["--speeds", "2=0.9,3=1"]]) + pick([
                [], [], ["--estimate", "1m"], ["--estimate", "0.2s", "--deadline", "1h"],
                ["--estimate", "20m", "--deadline", pick(["1s", "30m", "2h"])]])
        return [*size, "--queue", pick("abc"), "--priority", pick([0, 0, 1]),
                "--preemptible", pick(["true", "true", "false"]), "--checkpoint", "signal",
                "--time-limit", pick(["none", "none", "0.3s", "1h"]),
                "--stop-grace", pick(["0.05s", "10s"]), "--env", f"LINGER={pick([0, 0.03, 0.1])}",
                "--", "sh", "-c", SCRIPT]

    def submit(self):
        submit(*self.job())

    def serve(self):
        port = free_port()
        size = self.dice.choice([["--replicas", 2], ["--replicas", 3, *SLEEPY],
                                 ["--replicas", 4, "--min-replicas", 2, *SLEEPY]])
        self.services[submit(*self.job(["--port", port, "--ready", "true", *size]))] = port

    def knock(self):
        """No replica listens, so the requests wait until `max_wait`, and call for more replicas."""
        for port in list(self.services.values())[-2:] * self.dice.choice([1, 4]):
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as client:
                client.sendall(b"GET / HTTP/1.1\r\n\r\n")

    def run(self):
        count = len(listed("ps", "--all"))
        self.clients.append(subprocess.Popen([ALLOT, "run", *map(str, self.job())],
                                             stdin=subprocess.DEVNULL))
        eventually(lambda: len(listed("ps", "--all")) > count)

    def on_a_job(self):
        for job in listed("ps")[self.dice.randrange(4):][:1]:
            allot(self.dice.choice(["cancel", "why"]), job["id"])

    def outage(self):
        command = self.dice.choice(["drain", "drain --evict", "fail"])
        allot(*command.split(), self.dice.randrange(6))

    def resume(self):
        allot("resume", os.uname().nodename)

    def reserve(self):
        pick = self.dice.choice
        done = allot("reserve", "--gpus", pick("123"), "--queue", pick("abc"),
                     "--from", pick(["now", "0.1s"]), "--until", "0.4s", status=None)
        assert done.returncode in (0, 2)  # too few may be left

    def reload(self):
        Path("config.yaml").write_text(self.configuration())
        allot("reload")

    def look(self):
        for command in [["gpus"], ["queues"], ["submit", "--dry-run", *self.job()]]:
            allot(*command)

    def act(self):
        self.dice.choice([self.submit] * 4 + [self.on_a_job] * 3 + [
            self.run, self.outage, self.resume, self.reserve, self.reload, self.look,
            self.serve, self.knock, self.knock, self.server.restart])()


def check_journal():
    """Read in order, it never gives a GPU to two jobs."""
    owners = {}
    for event in events():
        if event["event"] in ("resize", "stop", "sleep", "finish", "cancel"):
            owners = {gpu: job for gpu, job in owners.items() if job != event["id"]}
        for gpu in [gpu for replica in event.get("replicas", []) for gpu in replica["gpus"]]:
            assert owners.setdefault(gpu, event["id"]) == event["id"], event
    assert owners == {}


@pytest.mark.parametrize("seed", seeds(range(3)))
def test_random_commands_and_crashes(configured, seed):
    operator = Operator(seed)
    operator.server = configured(operator.configuration(), "6xH100")
    for _ in range(80):
        operator.act()
    operator.resume()
    for service in operator.services:
        allot("cancel", service)
    Path("done").touch()
    for client in operator.clients:
        client.wait(PATIENCE)
    allot("wait", *[job["id"] for job in listed("ps", "--all")], status=None)
    assert {job["state"] for job in listed("ps", "--all")} <= {"succeeded", "cancelled"}
    assert not Path("clashes").exists()
    check_journal()
