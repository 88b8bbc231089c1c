"""Random arrivals, endings, cordons and crashes. Afterwards everything must drain."""

import random
from contextlib import suppress

import pytest

from api import Refused
from cluster import condition_of, key_of
from harness import eventually
from objects import container, gang, nodes, queue

STEPS = 60
NODES = 3


class Play:
    def __init__(self, cluster, seed):
        self.cluster = cluster
        self.dice = random.Random(seed)
        self.sizes = {}  # of the gangs, by name
        cluster.create(nodes(NODES, cpu=16), queue("a", quota=12), queue("b", quota=12))
        self.allot = cluster.start(config={"policy": {"hold_after": "1s"}})

    def arrive(self):
        pick = self.dice.choice
        name, replicas, gpus = f"g{len(self.sizes)}", pick([1, 1, 2, 3]), pick([0, 1, 2, 4, 8])
        ports = [{"containerPort": 80, "hostPort": 80}] * (self.dice.random() < 0.2)
        self.sizes[name] = replicas
        self.cluster.create(gang(
            name, replicas, queue=pick("ab"), priorityClassName=pick(["low", "high"]),
            preemptible=replicas * gpus > 12 or pick([True, True, False]),
            containers=[container(gpus=gpus, cpu=pick([1, 6]), ports=ports)]))

    def whole_gangs(self):
        """Those whose pods all run."""
        running = {key_of(item) for item in self.cluster.api.list("Pod")
                   if item["status"]["phase"] == "Running"}
        gangs = [[f"{name}-{index}" for index in range(size)] for name, size in self.sizes.items()]
        return [pods for pods in gangs if running.issuperset(pods)]

    def finish(self, pods):
        try:
            self.cluster.end(*pods)
        except (Refused, TypeError):
            self.cluster.delete(*pods)  # one was evicted meanwhile

    def end(self):
        if gangs := self.whole_gangs():
            self.finish(self.dice.choice(gangs))

    def cordon(self):
        self.cluster.api.patch("Node", f"n-{self.dice.randrange(NODES)}",
                               {"spec": {"unschedulable": self.dice.random() < 0.4}})

    def crash(self):
        self.cluster.crash(self.allot)
        self.allot.start()

    def drained(self):
        for pods in self.whole_gangs():
            self.finish(pods)
        return all(item["status"]["phase"] == "Succeeded" for item in self.cluster.api.list("Pod"))


@pytest.mark.parametrize("seed", range(3))
def test_no_gang_is_left_in_part_and_nothing_is_overbooked(cluster, seed):
    play = Play(cluster, seed)
    for step in play.dice.choices([play.arrive, play.end, play.cordon, play.crash],
                                  [10, 6, 2, 1], k=STEPS):
        step()
    for index in range(NODES):
        cluster.api.patch("Node", f"n-{index}", {"spec": {"unschedulable": False}})
    eventually(play.drained, cluster.describe)
    eventually(lambda: play.allot.listed("ps") == [], lambda: play.allot("ps").stdout)
    firm = {key_of(change.after) for change in cluster.pod_changes() if change.after
            and "allot.dev/preemptible" not in change.after["metadata"]["annotations"]}
    assert not firm & set(cluster.evicted())


class SizedPlay(Play):
    """Jobs with sizes and deadlines, whose controller replaces the pods that are evicted."""

    def __init__(self, cluster, seed):
        super().__init__(cluster, seed)
        self.stories = {}

    def arrive(self):
        pick = self.dice.choice
        name, replicas = f"g{len(self.sizes)}", pick([1, 4, 4])
        self.sizes[name] = replicas
        sizes = [{}, {"min_replicas": 1}, {"speeds": "1=0.3,2=0.6,4=1", "checkpoint": "signal"}]
        keys = {"estimate": "1h", **(pick(sizes) if replicas > 1 else {}),
                **pick([{}, {"deadline": "90m"}, {"deadline": "3h"}, {"deadline": "9h"}])}
        self.cluster.submit(name, replicas, pick([1, 2, 3]), queue=pick("ab"), keys=keys,
                            priorityClassName=pick(["low", "high"]),
                            preemptible=pick([True, True, False]))

    def whole_gangs(self):
        gangs = {}
        for item in self.cluster.api.list("Pod"):
            meta = item["metadata"]
            if item["status"]["phase"] == "Running" and "deletionTimestamp" not in meta:
                gangs.setdefault(meta["labels"]["job-name"], []).append(key_of(item))
        return list(gangs.values())

    def finish(self, pods):
        """A job is judged until the first of its pods ends: any that wait then must still run."""
        name = pods[0].split("-")[0]
        if name not in self.stories:
            self.stories[name] = [event["event"] for event in self.allot.events()
                                  if event["job"] == f"default/{name}"]
        with suppress(Refused, TypeError):
            self.cluster.end(*pods)

    def drained(self):
        return super().drained() and all(condition_of(job, "Complete")
                                         for job in self.cluster.api.list("Job"))


@pytest.mark.parametrize("seed", range(2))
def test_no_promise_is_put_at_risk_while_gangs_change_size(cluster, seed):
    play = SizedPlay(cluster, seed)
    for step in play.dice.choices([play.arrive, play.end], [10, 3], k=STEPS // 2):
        step()
    eventually(play.drained, lambda: play.allot("ps").stdout)
    promised = {name: story[story.index("promise"):] for name, story in play.stories.items()
                if "promise" in story}
    assert promised
    for name, story in promised.items():
        assert "risk" not in story and "evict" not in story, name
