"""Every kind of pod at once, on nodes that come and go."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from api import Refused
from cluster import key_of
from devices import (ATTRIBUTES, claim_template, gpus, machine, mig, mig_machine, nvidia_classes,
                     using, wanted)
from harness import eventually
from objects import HOSTNAME, batch_job, gang, node, pod, queue
from surroundings import seeds

STEPS = 50
TEMPLATES = {"one": wanted(), "two": wanted(2), "first": wanted(1, f"{ATTRIBUTES}.index == 0"),
             "either": [wanted(3), wanted(1)], "slice": mig("2g.10gb")}


def relation(dice, name):
    """A rule of a gang's pods about each other."""
    own = {"labelSelector": {"matchLabels": {"app": name}}}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    return dice.choice([
        {}, {}, {},
        {"affinity": {"podAntiAffinity": {required: [{**own, "topologyKey": HOSTNAME}]}}},
        {"affinity": {"podAntiAffinity": {required: [{**own, "topologyKey": "zone"}]}}},
        {"affinity": {"podAffinity": {required: [{**own, "topologyKey": "zone"}]}}},
        {"topologySpreadConstraints": [{**own, "topologyKey": "zone", "maxSkew": 1,
                                        "whenUnsatisfiable": "DoNotSchedule"}]}])


class Churn:
    def __init__(self, cluster, seed, **options):
        self.cluster = cluster
        self.dice = random.Random(seed)
        self.count = 0
        self.spare = False
        cluster.create(nvidia_classes(), mig_machine("cut"), queue("a", quota=8),
                       queue("b", quota=8), node("cpu", gpus=0),
                       [claim_template(name, request) for name, request in TEMPLATES.items()])
        for zone in "xy":
            cluster.create(node(f"plugin-{zone}", gpus=4, labels={"zone": zone}),
                           machine(f"dra-{zone}", gpus(4), labels={"zone": zone}))
        self.allot = cluster.start(config={"policy": {"hold_after": "1s"}}, **options)

    def arrive(self):
        pick = self.dice.choice
        self.count += 1
        name, replicas = f"j{self.count}", pick([1, 1, 2])
        template = pick([None, None, None, *TEMPLATES])
        options = {"queue": pick("ab"), "priorityClassName": pick(["low", "high"]),
                   "preemptible": pick([True, True, False]), "labels": {"app": name},
                   **(using(template=template) if template else {"gpus": pick([1, 2])})}
        if template in (None, "one"):
            options.update(relation(self.dice, name))
        self.cluster.create(pick([gang, batch_job])(name, replicas, **options))

    def stranger(self):
        """Another scheduler's pod comes or goes."""
        if self.cluster.pod("stranger"):
            self.cluster.delete("stranger")
        else:
            self.cluster.create(pod("stranger", 0, cpu=1, nodeName="plugin-x",
                                    schedulerName="other"))

    def node(self):
        self.spare = not self.spare
        if self.spare:
            self.cluster.create(node(f"spare-{self.count}-{self.dice.randrange(10**6)}", gpus=0))
        else:
            self.cluster.api.patch("Node", "cpu", {"metadata": {"labels": {"n": str(self.count)}}})

    def running_jobs(self):
        return [job for job in self.allot.listed("ps") if job["state"] == "running"]

    def finish(self, job):
        for name in job["pods"]:
            with suppress(Refused, TypeError):  # it was evicted meanwhile
                self.cluster.end(name)

    def end(self):
        if jobs := self.running_jobs():
            self.finish(self.dice.choice(jobs))

    def ask(self):
        for job in self.allot.listed("ps")[-3:]:
            assert self.allot.listed("why", job["id"])["reason"]

    def crash(self):
        self.cluster.crash(self.allot)
        self.allot.start()

    def drained(self):
        for job in self.running_jobs():
            self.finish(job)
        pods = [item for item in self.cluster.api.list("Pod") if key_of(item) != "stranger"]
        return all(item["status"]["phase"] in ("Succeeded", "Failed") for item in pods)


@pytest.mark.parametrize("seed", seeds(range(2)))
def test_everything_gets_its_turn_and_keeps_its_rules(cluster, seed):
    churn = Churn(cluster, seed)
    steps = [churn.arrive, churn.end, churn.ask, churn.node, churn.stranger, churn.crash]
    for step in churn.dice.choices(steps, [12, 5, 2, 2, 1, 1], k=STEPS):
        step()
        if churn.dice.random() < 0.15:
            cluster.settle()
    eventually(churn.drained, cluster.describe)

    # Where each gang's pods were when it ended.
    gangs = {}
    for item in cluster.api.list("Pod"):
        if item["status"]["phase"] == "Succeeded":
            gangs.setdefault(item["metadata"]["labels"]["app"], []).append(item)
    assert gangs
    for name, pods in gangs.items():
        spec = pods[0]["spec"]
        counts = Counter(item["spec"]["nodeName"][-1] for item in pods)
        if "podAffinity" in spec.get("affinity", {}):
            assert len(counts) == 1, name
        elif "affinity" in spec or "topologySpreadConstraints" in spec:
            assert max(counts.values()) == 1, name
