"""The state that the journal has led to."""

from collections import Counter

from .hardware import Hardware
from .model import Job, Node
from .progress import Progress
from .queues import Tree

# The journal keeps milliseconds, and an elastic job's work is rounded at each change of size.
MOMENT = 0.02


class Books:
    def __init__(self, scenario):
        self.policy = scenario["policy"]
        self.nodes = [Node(keys) for keys in scenario["nodes"]]
        self.hardware = Hardware(self.nodes)
        self.tree = Tree(scenario["queues"], self.hardware.capacity())
        self.jobs = {keys["name"]: Job(keys) for keys in scenario["jobs"]}
        for job in self.jobs.values():
            job.queue = self.tree.queues[job.keys["queue"]]
        self.progress = {job: Progress(job) for job in self.jobs.values()}
        self.now = 0
        # Since the last arrival, end or change of hardware: each evicted job's later evictions.
        self.evicted = {}
        # The jobs that others are being evicted for, and when the last of those will have stopped.
        self.promised = {}
        self.exits = {}  # when each stopping job stops

    def in_state(self, *states):
        return [job for job in self.jobs.values() if job.state in states]

    def holdings(self, without=()):
        """What runs, with evictions under way counted as done."""
        return [(job, job.amounts) for job in self.in_state("running") if job not in without]

    def objection(self, job, amounts, without=()):
        others = self.holdings([job, *without])
        there = [job, *(other for other, _ in others)]
        firm = [one for one in there if not one.preemptible]
        return self.tree.objection(job, amounts, others, self.hardware.used_out_of_service(there),
                                   self.hardware.used_out_of_service(firm))

    def ways_to_fit(self, job):
        return list(self.hardware.ways_to_fit(job))

    def could_start(self, job, without=()):
        """The amounts with which the job could start now, were those jobs gone."""
        for other in without:
            self.hardware.release(other.replicas)
        ways = self.ways_to_fit(job)
        for other in without:
            self.hardware.take(other.replicas)
        return [amounts for amounts in ways if not self.objection(job, amounts, without)]

    def sizes(self, job, replicas):
        """What so many replicas of a job count for, on each model that they could use."""
        sizes = []
        for node in {node.model: node for node in self.nodes}.values():
            amounts = Counter()
            for request in job.requests[:replicas]:
                usable = [one for one in self.nodes if request.bite(one)
                          and (one.model == node.model or not request.has_gpus)]
                if not usable:
                    break
                amounts += request.amounts(usable[0])
            else:
                sizes.append(amounts)
        return sizes

    def shares(self):
        """Each queue's share, and by how much that may be off: what a `gpu_memory` job asks for
        depends on a model that is not chosen yet."""
        demand, doubt = Counter(), 0
        for job in self.in_state("waiting", "running", "stopping"):
            sizes = [amounts["gpus"] for amounts in self.sizes(job, len(job.requests))]
            demand[job.queue] += min(sizes)
            doubt += max(sizes) - min(sizes)
        return self.tree.shares(demand), doubt

    def may_hold(self, job):
        return self.now >= job.waiting_since + self.policy["hold_after"] - MOMENT

    def protected(self, victim):
        ran = self.now - self.progress[victim].started
        return ran < self.policy.get("min_runtime", 0) - 1e-6

    def has_turn_left(self, job):
        return self.progress[job].run_time(self.now) < (job.queue.turn or 0) - 1e-6
