"""Half an hour of churn, kills, a full disk and clock jumps on a cluster: see scripts/soak."""

import json
import time
from collections import deque

import pytest

from harness import eventually, run
from objects import node
from soaking import MINUTES, SEED, FakeClock, SmallDisk, soak
from surroundings import ALLOT
from test_churn import Churn

MOST_JOBS = 20
HOUR = 3600


class Trouble(Churn):
    """Here what has ended is deleted, so that the cluster itself stays as large as it is."""

    def __init__(self, cluster, folder):
        self.clock = FakeClock(folder)
        super().__init__(cluster, SEED, env=self.clock.variables)
        self.allot.stop()
        self.allot.state.rename(folder / "first-state")
        self.disk = SmallDisk(self.allot.state)
        self.allot.start()
        self.spares = deque()
        self.began = time.monotonic()

    def arrive(self):
        if len(self.live()) < MOST_JOBS:
            super().arrive()

    def live(self):
        return [job["name"].removeprefix("default/") for job in self.allot.listed("ps")]

    def delete_all_but(self, names):
        for kind in ("Job", "Pod"):
            for item in self.cluster.api.list(kind):
                if item["metadata"]["name"].split("-")[0] not in names:
                    self.cluster.api.delete(kind, item["metadata"]["name"])

    def tidy(self):
        self.delete_all_but([*self.live(), f"j{self.count}", "stranger"])

    def kill_job(self):
        self.delete_all_but(self.live()[1:])

    def kill_all(self):
        """Some go while their claims and bindings are being written."""
        self.arrive()
        self.delete_all_but([])

    def node(self):
        """As an autoscaler's, they never come back under one name."""
        self.spares.append(f"spare-{self.dice.randrange(10**9)}")
        self.cluster.create(node(self.spares[-1], gpus=2, labels={"zone": "z"}))
        if len(self.spares) > 2:
            gone = self.spares.popleft()
            self.cluster.api.patch("Node", gone, {"spec": {"unschedulable": True}})
            self.cluster.settle()
            self.cluster.delete(*(name for name, place in self.cluster.placement().items()
                                  if place == gone))
            self.cluster.api.delete("Node", gone)

    def look(self):
        self.allot(*self.dice.choice([["queues"], ["report", "capacity"], ["report", "usage"]]))

    def restart_apiserver(self):
        self.catch_up()
        self.cluster.plane.restart_apiserver()
        self.allot.leads()

    def fill_disk(self):
        self.disk.fill()

    def free_disk(self):
        self.disk.free()

    def crash(self):
        self.free_disk()  # or it would start with a journal in memory, and keep to that
        self.catch_up()
        super().crash()

    def catch_up(self):
        """A leader that is behind the last in time keeps no accounts, so only early ones are."""
        if time.monotonic() - self.began > MINUTES * 60 / 6:
            self.clock.set(6 * HOUR)

    def jump(self):
        """Certificates hold only from the real present on."""
        self.clock.set(self.dice.randrange(6 * HOUR))


def check_accounts(allot, file):
    journal = allot.events()
    assert [event["t"] for event in journal] == sorted(event["t"] for event in journal)
    report = allot.listed("report", "capacity", "--by", "model", "--from", "2000-01-01")
    file.write_text(allot("events", "--json", "--accounts").stdout)
    classes = report["gpu_seconds"]
    print(f"{len(journal)} events. GPU-seconds: {classes}")
    stranded = sum(classes.pop("stranded").values())
    assert sum(classes.values()) + stranded == pytest.approx(report["capacity_gpu_seconds"],
                                                             abs=0.01)
    assert report["capacity_gpu_seconds"] > 16 * MINUTES * 60 / 2
    span = ["--by", "model", "--from", journal[0]["time"], "--to", journal[-1]["time"]]
    rebuilt = run(ALLOT, "report", "capacity", "--json", *span, "--events", file).stdout
    assert json.loads(rebuilt)["rows"] == allot.listed("report", "capacity", *span)["rows"]


def test_soak(cluster, tmp_path):
    it = Trouble(cluster, tmp_path)
    grown = soak({it.arrive: 300, it.end: 200, it.tidy: 20, it.ask: 40, it.look: 30, it.node: 20,
                  it.stranger: 10, it.kill_job: 30, it.kill_all: 15, it.fill_disk: 3,
                  it.free_disk: 30, it.jump: 10},
                 {it.crash: 15, it.restart_apiserver: 1}, 0.3, lambda: it.allot.process.pid)
    it.free_disk()
    time.sleep(2)
    # An evicted job waits five minutes for its owner to replace its pods.
    eventually(lambda: it.delete_all_but([])
               or all(job["last_eviction"] for job in it.allot.listed("ps")), it.live)
    (tmp_path / "changes.json").write_text(json.dumps(cluster.changes()))
    print(f"The cluster's history, and allot's, are in {tmp_path}")
    # Nothing has leaked: every GPU can still be had.
    assert [queue["use"] for queue in it.allot.listed("queues") if queue["use"]] == []
    cluster.running(*cluster.submit("last", 2, 4, queue="a"))
    print(f"{it.count} jobs")
    check_accounts(it.allot, tmp_path / "events")
    assert grown == []
