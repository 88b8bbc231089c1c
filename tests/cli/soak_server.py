"""Half an hour of churn, kills, a full disk and clock jumps on a server. Run it by scripts/soak."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from calls import fetched
from soaking import SEED, FakeClock, SmallDisk, soak
from support import PATIENCE, allot, events, eventually, listed
from surroundings import ALLOT
from test_accounts import REPORTS, same, save_events, total
from test_server_random import Operator, check_journal

GPUS = 6
MOST_JOBS = 25
HOUR = 3600


class Trouble(Operator):
    """The random operator, whose jobs now end by themselves, and whose commands may be refused."""

    def __init__(self, server, folder):
        super().__init__(SEED)
        self.server = server
        self.clock, self.disk = FakeClock(folder), SmallDisk(server.state)
        server.wrapper = ["env", *(f"{name}={to}" for name, to in self.clock.variables.items())]
        self.leap = int(time.clock_gettime(time.CLOCK_BOOTTIME)) + 24 * HOUR
        self.acknowledged = set()

    def job(self, size=None):
        *flags, script = super().job(size)
        return [*flags, script.replace("[ -e done ]", f"[ $n -ge {self.dice.randrange(15)} ]")]

    def order(self, *words):
        done = allot(*words, status=None)
        assert done.returncode == 0 or "is full" in done.stderr, done.stderr
        return done.stdout

    def submit(self, *size):
        if len(listed("ps")) < MOST_JOBS:
            self.acknowledged |= set(map(int, self.order("submit", *self.job(size)).split()))

    def array(self):
        self.submit("--array", "0-4", "--max-parallel", 2)

    def serve(self):
        for service in list(self.services)[:-1]:
            self.order("cancel", service)
            del self.services[service]
        if not self.disk.is_full():
            with suppress(AssertionError):  # the server has yet to see that there is space again
                super().serve()

    def run(self):
        self.clients = [client for client in self.clients if client.poll() is None]
        if len(self.clients) < 3:
            self.clients.append(subprocess.Popen([ALLOT, "run", *map(str, self.job())],
                                                 stdin=subprocess.DEVNULL,
                                                 stderr=subprocess.DEVNULL))

    def cancel(self):
        for job in listed("ps")[:1]:
            self.order("cancel", job["id"])

    def outage(self):
        self.order(*self.dice.choice(["drain", "drain --evict", "fail"]).split(),
                   self.dice.randrange(GPUS))

    def resume(self):
        self.order("resume", os.uname().nodename)

    def reload(self):
        Path("config.yaml").write_text(self.configuration())
        self.order("reload")

    def look(self):
        for job in listed("ps")[-2:]:
            allot("why", job["id"])
        allot(*self.dice.choice([["gpus"], ["queues"], ["top"], ["report", "capacity"],
                                 ["report", "usage"], ["events", "--job", 1]]))
        assert fetched("GET", self.dice.choice(["/metrics", "/v1/overview"]))[0] == 200

    def kill_shepherd(self):
        """One that this server started, and so is its child."""
        pid = self.server.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[:1]:
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)

    def kill_run(self):
        for client in self.clients[:1]:
            client.kill()

    def kill_server(self):
        self.server.restart()

    def fill_disk(self):
        self.disk.fill()

    def free_disk(self):
        self.disk.free()

    def jump(self):
        """So far that a server which then starts cannot take it for time that has passed."""
        self.clock.set(self.dice.randrange(-3, 4) * self.leap)


def gpu_seconds_held(journal):
    """From the events alone. The jobs of this soak have whole GPUs."""
    seconds, held = 0, {}
    for event, following in zip(journal, journal[1:]):
        if event["event"] in ("start", "resize", "stop", "sleep", "finish", "cancel"):
            held[event["id"]] = sum(len(replica["gpus"]) for replica in event.get("replicas", []))
        if following["t"] - event["t"] < HOUR:  # or it is a jump, for which nobody pays
            seconds += (following["t"] - event["t"]) * sum(held.values())
    return seconds


def check_accounts():
    save_events()
    journal = events()
    assert [event["t"] for event in journal] == sorted(event["t"] for event in journal)
    span = ["--from", journal[0]["time"], "--to", journal[-1]["time"]]
    report = listed("report", "capacity", *span)
    classes = report["gpu_seconds"]
    assert total(classes) == pytest.approx(GPUS * report["seconds"], abs=0.01)
    held = classes["busy"] + classes["starting"] + classes["idle"]
    print(f"{len(journal)} events. GPU-seconds held: {held:.3f} in the accounts, "
          f"{gpu_seconds_held(journal):.3f} by the jobs' events")
    # The accounts are written at the end of a pass, some milliseconds after its events.
    assert held == pytest.approx(gpu_seconds_held(journal), abs=0.01 * len(journal))
    for name, by in REPORTS:
        same(listed("report", name, "--by", by, *span),
             listed("report", name, "--by", by, *span, "--events", "events"))


def test_soak(unstarted, configured, tmp_path):
    it = Trouble(unstarted, tmp_path)
    configured(it.configuration(), f"{GPUS}xH100")
    grown = soak({it.submit: 300, it.array: 20, it.run: 40, it.serve: 10, it.knock: 60,
                  it.cancel: 60, it.outage: 15, it.resume: 50, it.reload: 10, it.look: 100,
                  it.kill_shepherd: 15, it.kill_run: 5, it.fill_disk: 3, it.free_disk: 30,
                  it.jump: 10}, {it.kill_server: 15}, 0.15, lambda: it.server.process.pid)
    it.free_disk()
    time.sleep(2)
    it.resume()
    for service in it.services:
        allot("cancel", service)
    for client in it.clients:
        client.wait(4 * PATIENCE)
    eventually(lambda: listed("ps") == [])
    assert it.acknowledged <= {job["id"] for job in listed("ps", "--all")}
    assert not Path("clashes").exists()
    assert os.listdir(it.server.state / "attempts") == []
    check_journal()
    check_accounts()
    assert grown == []
