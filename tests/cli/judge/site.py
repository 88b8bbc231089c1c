"""Follows a journal that also has power budgets, hours and withdrawals.

Hours are one span of each day, in UTC, and a budget covers the nodes that it lists.
"""

from fractions import Fraction

from .books import MOMENT, Books
from .hardware import Hardware
from .model import NEVER, UNIT
from .replay import Replay
from .sizing import SizingReplay

DAY = 86400
LIMITS = {"H100": 700, "A100": 400, "L40S": 350}
SUSTAIN = 300


def watts(text):
    return int(text.removesuffix("W"))


def grace_of(job):
    return max(30, job.keys.get("stop_time", 0))


def read_hours(text):
    """When they begin each day, and how long they last."""
    begin, end = (int(time[:2]) * 3600 + int(time[3:]) * 60 for time in text.split("-"))
    return begin, (end - begin) % DAY


class SiteHardware(Hardware):
    def __init__(self, nodes, scenario):
        super().__init__(nodes)
        entries = {self.nodes[keys["name"]]: keys for keys in scenario["nodes"]}
        self.hours = {node: read_hours(keys["available"]) for node, keys in entries.items()
                      if "available" in keys}
        self.budgets = []  # each as its nodes, and what their GPUs may draw
        for budget in scenario["power"]:
            covered = [self.nodes[name] for name in budget["nodes"]]
            base = sum(watts(entries[node].get("base_power", "0W")) for node in covered)
            self.budgets.append((covered, watts(budget["budget"]) - base))
        self.closed, self.withdrawn = set(), set()
        self.barred = set()  # the nodes that the job at hand may not use

    def change(self, what, target):
        name, _, gpu = target.partition(":")
        node = self.nodes[name]
        if what in ("close", "open"):
            (self.closed.add if what == "close" else self.closed.discard)(node)
        elif what == "withdraw":
            self.withdrawn.add(node)
        else:
            if what == "resume" and not gpu:
                self.withdrawn.discard(node)
            super().change(what, target)

    def in_service(self, node, gpu=None):
        return (node not in self.closed and node not in self.withdrawn and node not in self.barred
                and super().in_service(node, gpu))

    def capacity(self):
        """Without the GPUs that the budgets cannot carry. Each node gets its part in turn."""
        total = super().capacity()
        left = [allowed for _, allowed in self.budgets]
        for node, gpu in sorted(self.all_gpus, key=lambda at: Fraction(at[1], at[0].gpus)):
            over = [index for index, (nodes, _) in enumerate(self.budgets) if node in nodes]
            if not self.in_service(node, gpu):
                continue
            if any(left[index] < LIMITS[node.model] for index in over):
                total.subtract({"gpus": UNIT, node.model: UNIT})
                continue
            for index in over:
                left[index] -= LIMITS[node.model]
        return total

    def time_left(self, node, now):
        if node not in self.hours:
            return NEVER
        begin, length = self.hours[node]
        return length if now is None else length - (now - begin) % DAY

    def surely_powers(self, node, gpus):
        """Whether so many more GPUs of any model are within all the budgets that cover the node."""
        return all(
            sum(LIMITS[at.model] for at, gpu in self.all_gpus
                if at in nodes and self.units[at, gpu])
            + gpus * max(LIMITS[at.model] for at in nodes) <= allowed
            for nodes, allowed in self.budgets if node in nodes and gpus)


class SiteBooks(Books):
    def __init__(self, scenario):
        super().__init__(scenario)
        self.hardware = SiteHardware(self.nodes, scenario)
        self.tree.capacity = self.hardware.capacity()
        self.ever = False  # each node counts with its longest hours

    def stay(self, job):
        if job.preemptible:
            return grace_of(job) + 0.001
        return (job.keys.get("time_limit", NEVER) - self.progress[job].run_time(self.now)
                + grace_of(job))

    def ways_to_fit(self, job):
        """Only those that leave no doubt."""
        hardware = self.hardware
        gpus = sum(max(1, int(one.keys.get("gpus", 1))) * one.has_gpus
                   for one in job.requests[:job.least])
        hardware.barred = {
            node for node in self.nodes if not hardware.surely_powers(node, gpus)
            or hardware.time_left(node, None if self.ever else self.now) < self.stay(job) + MOMENT}
        ways = super().ways_to_fit(job)
        hardware.barred = set()
        return ways


class Site:
    """To be mixed into a `Replay`."""

    def __init__(self, scenario, journal):
        super().__init__(scenario, journal)
        self.books = self.accounts.books = SiteBooks(scenario)
        self.shifts = []
        for node, (begin, length) in self.books.hardware.hours.items():
            if self.books.hardware.time_left(node, 0) <= 0:
                self.shifts.append((0, "close", node.name))
            self.shifts += [(at, what, node.name)
                            for day in range(-DAY, scenario["until"] + 1, DAY)
                            for at, what in ((day + begin, "open"), (day + begin + length, "close"))
                            if 0 < at <= scenario["until"]]
        self.outside = [*self.outside, *({"at": at, what: name} for at, what, name in self.shifts)]

    def conclude(self, scenario, summary):
        told = [(event["t"], event["event"], event["node"]) for event in self.journal
                if event["event"] in ("open", "close")]
        assert sorted(told) == sorted(self.shifts), "the journal has other hours"
        empty = SiteBooks(scenario)
        empty.ever = True
        for name in self.rejected:
            job = empty.jobs[name]
            assert job.speeds or not empty.could_start(job), f"{name} was rejected, but could run"
        self.accounts.check(summary["gpu_seconds"])

    def check_settled(self):
        hardware = self.books.hardware
        for job in self.books.in_state("running", "stopping"):
            nodes = {replica.node for replica in job.replicas}
            assert not nodes & hardware.closed, f"{job} outlasts a node's hours"
            assert job.state == "stopping" or not nodes & hardware.withdrawn, \
                f"{job} runs on a withdrawn node"
        super().check_settled()

    def least_draw(self, node, gpu):
        books = self.books
        jobs = [job for job in books.jobs.values()
                if any(one.node is node and gpu in one.gpus for one in job.replicas)]
        if not all("draw" in job.keys and job.state != "waiting"
                   and books.progress[job].started + SUSTAIN <= books.now + MOMENT for job in jobs):
            return LIMITS[node.model]
        return min(LIMITS[node.model], sum(watts(job.keys["draw"]) for job in jobs))

    def occupy(self, job, replicas):
        books, hardware = self.books, self.books.hardware
        added = {(one.node, gpu) for one in replicas for gpu in one.gpus
                 if not hardware.units[one.node, gpu]}
        for node in {one.node for one in set(replicas) - set(job.replicas)}:
            assert hardware.time_left(node, books.now) >= books.stay(job) - MOMENT, \
                f"it might outlast the hours of {node.name}"
        super().occupy(job, replicas)
        for nodes, allowed in hardware.budgets:
            draw = sum(LIMITS[node.model] if (node, gpu) in added else self.least_draw(node, gpu)
                       for node, gpu in hardware.all_gpus if node in nodes)
            assert draw <= allowed or all(node not in nodes for node, _ in added), \
                f"GPUs may draw {draw} W of {allowed} W"

    def judge_victims(self, name):
        hardware = self.books.hardware
        if name in hardware.nodes:
            return
        super().judge_victims(name)
        if hardware.hours:  # the place may close too soon by the time that it is free
            self.books.promised[self.books.jobs[name]] = NEVER

    def on_evict(self, job, event):
        books, hardware = self.books, self.books.hardware
        if event["rule"] not in ("hours", "withdraw"):
            return super().on_evict(job, event)
        node = hardware.nodes[event["for"]]
        assert any(one.node is node for one in job.replicas), "it is not there"
        if event["rule"] == "hours":
            assert job.preemptible, "it is firm"
            assert self.is_now(books.now + hardware.time_left(node, books.now) - grace_of(job)), \
                "it is not its stop_grace before closing time"
            assert job not in getattr(self, "promises", ()) or books.now >= self.excused_from, \
                "it is promised"
        else:
            assert node in hardware.withdrawn, "the node is not withdrawn"
        Replay.on_evict(self, job, event)
        if event["rule"] == "withdraw":
            del books.evicted[job]  # it may evict others, like a job whose hardware has failed


class SiteReplay(Site, Replay):
    pass


class SizingSiteReplay(Site, SizingReplay):
    pass
