"""Follows the journal, one event at a time."""

from itertools import groupby, takewhile

from .accounts import Accounts
from .books import MOMENT, Books
from .evictions import Victim, check_victims
from .model import NEVER, amounts_of
from .neglect import check_admission, check_nobody_waits_in_vain


def judge(scenario, journal, summary, follower=None):
    """Raises AssertionError at the first thing that the rules forbid. Returns the jobs."""
    replay = (follower or Replay)(scenario, journal)
    times = [event["t"] for event in journal]
    assert times == sorted(times), "time runs backwards"
    by_time = {at: list(indexes) for at, indexes in groupby(range(len(times)), times.__getitem__)}
    for at in sorted({*by_time, *(event["at"] for event in replay.outside), scenario["until"]}):
        replay.instant(at, by_time.get(at, []))
    replay.conclude(scenario, summary)
    return list(replay.books.jobs.values())


class Replay:
    def __init__(self, scenario, journal):
        self.journal = journal
        self.outside = scenario["events"]
        self.books = Books(scenario)
        self.accounts = Accounts(self.books)
        self.rejected = set()
        self.index = 0
        self.judged = set()  # the indexes of evictions that were judged with an earlier one
        self.cancels = set()

    def instant(self, at, indexes):
        books = self.books
        where = f"before {at}"
        try:
            self.accounts.pass_until(at)
            self.check_nothing_is_overdue(at - MOMENT)
            books.now = at
            self.apply_outside_events()
            for self.index in indexes:
                where = event = self.journal[self.index]
                handler = getattr(self, "on_" + event["event"], None)
                if handler:
                    handler(books.jobs[event["job"]], event)
            where = f"after {at}"
            self.check_settled()
        except AssertionError as error:
            raise AssertionError(f"{error}: {where}") from error

    def conclude(self, scenario, summary):
        check_admission(scenario, self.rejected)
        self.accounts.check(summary["gpu_seconds"])

    def apply_outside_events(self):
        books = self.books
        self.cancels.clear()
        for event in self.outside:
            if event["at"] != books.now:
                continue
            what = next(key for key in event if key != "at")
            if what == "cancel":
                self.cancels.add(books.jobs[event[what]])
                continue
            if what in ("throttle", "unthrottle"):  # which is only a preference
                continue
            books.hardware.change(what, event[what])
            books.tree.capacity = books.hardware.capacity()
            books.evicted.clear()
            # The place that a job was promised, or its queue's right to it, may have gone.
            books.promised = dict.fromkeys(books.promised, NEVER)

    def check_nothing_is_overdue(self, by):
        books = self.books
        for job in books.jobs.values():
            progress = books.progress[job]
            if job.state == "unsubmitted":
                assert job.keys["submit"] > by, f"{job} was not submitted"
            elif job.state == "waiting":
                assert books.promised.get(job, NEVER) > by, f"{job} evicted, and did not start"
                assert progress.started is not None or self.patience_ends(job) > by, \
                    f"{job} outlasts its max_wait"
            elif job.state != "ended":
                assert progress.finish_time() > by, f"{job} should have finished"
                assert progress.limit_time() > by, f"{job} outlasts its time_limit"
                assert books.exits.get(job, NEVER) > by, f"{job} should have stopped"

    def check_settled(self):
        books = self.books
        for job in self.cancels:
            assert job.state == "ended", f"{job} was not cancelled"
        for job in books.in_state("running", "stopping"):
            assert not self.has_failed(job), f"{job} runs on failed hardware"
        self.check_for_neglect()

    def check_for_neglect(self):
        check_nobody_waits_in_vain(self.books)

    def patience_ends(self, job):
        return job.keys["submit"] + job.keys.get("max_wait", NEVER)

    def has_failed(self, job):
        return any(map(self.books.hardware.has_failed, job.replicas))

    def is_now(self, time):
        return abs(time - self.books.now) <= MOMENT

    def on_submit(self, job, _):
        assert job.state == "unsubmitted" and self.is_now(job.keys["submit"]), "not its time"
        job.state, job.waiting_since = "waiting", self.books.now
        self.books.evicted.clear()

    def on_start(self, job, event):
        books = self.books
        assert job.state == "waiting", "it does not wait"
        self.occupy(job, books.hardware.read(job, event["replicas"]))
        job.state = "running"
        books.progress[job].start(books.now, job.speed_on(event["replicas"]))
        books.promised.pop(job, None)

    def objection(self, job, amounts):
        return self.books.objection(job, amounts)

    def occupy(self, job, replicas):
        books = self.books
        for replica in set(replicas) - set(job.replicas):
            assert all(books.hardware.in_service(replica.node, gpu)
                       for gpu in [None, *replica.gpus]), "it is on drained or failed hardware"
        if amounts_of(replicas) - job.amounts:
            objection = self.objection(job, amounts_of(replicas))
            assert objection is None, objection
        books.hardware.release(job.replicas)
        books.hardware.take(replicas)
        job.place(replicas)

    def on_resize(self, job, event):
        assert job.state == "running", "it does not run"
        replicas = self.books.hardware.read(job, event["replicas"])
        if len(replicas) < len(job.replicas):
            assert set(replicas) <= set(job.replicas), "it moves as it shrinks"
            self.judge_victims(event["for"])
        else:
            assert len(replicas) > len(job.replicas) and set(replicas) >= set(job.replicas), \
                "it moves"
        self.occupy(job, replicas)
        self.books.progress[job].resize(self.books.now, job.speed_on(event["replicas"]))

    def on_evict(self, job, event):
        books = self.books
        assert job.state == "running", "it does not run"
        self.judge_victims(event["for"])
        job.state = "stopping"
        books.progress[job].halt(books.now)
        books.exits[job] = books.now + job.keys.get("stop_time", 0)
        books.evicted.setdefault(job, 0)

    def judge_victims(self, name):
        """At the first of a job's victims in one decision, judges all of them together."""
        if self.index in self.judged:
            return
        books = self.books
        decision = list(takewhile(
            lambda index: self.journal[index]["t"] == books.now
            and self.journal[index]["event"] in ("resize", "evict"),
            range(self.index, len(self.journal))))
        ours = [index for index in decision if self.journal[index].get("for") == name]
        self.judged.update(ours)
        exits = [books.now + books.jobs[self.journal[index]["job"]].keys.get("stop_time", 0)
                 for index in decision if self.journal[index]["event"] == "evict"]
        freed_by = max([books.now, *exits, *books.exits.values()])
        job = books.jobs[name]
        check_victims(books, job, [self.victim(self.journal[index]) for index in ours],
                      self.riders(freed_by) - {job})
        books.promised[job] = freed_by

    def victim(self, event):
        job = self.books.jobs[event["job"]]
        kept = self.books.hardware.read(job, event["replicas"]) if "replicas" in event else []
        return Victim(job, event["rule"], job.amounts - amounts_of(kept))

    def riders(self, freed_by):
        """The jobs that something is being freed for, and those that start once it is free."""
        soon = takewhile(lambda event: event["t"] <= freed_by, self.journal[self.index:])
        names = {event["job"] for event in soon if event["event"] in ("start", "cancel", "reject")}
        return {job for job in self.books.in_state("waiting")
                if job in self.books.promised or job.name in names}

    def on_stop(self, job, _):
        books = self.books
        failed = self.has_failed(job)
        assert failed or self.is_now(books.exits.get(job, NEVER)), "nothing stops it now"
        books.progress[job].stop(books.now, failed and not self.is_now(books.exits.get(job, NEVER)))
        self.vacate(job)
        job.state, job.waiting_since = "waiting", books.now

    def on_finish(self, job, _):
        due = self.books.progress[job].finish_time() if job.state == "running" else NEVER
        assert self.is_now(due), f"its work is done at {due}"
        self.end(job)

    def on_cancel(self, job, event):
        progress = self.books.progress[job]
        if event["reason"] == "time_limit":
            assert self.is_now(self.books.now + job.keys.get("time_limit", NEVER)
                               - progress.run_time(self.books.now)), "it has time left"
        else:
            assert job in self.cancels, "nobody cancelled it"
        self.end(job)

    def on_reject(self, job, event):
        assert job.state == "waiting" and self.books.progress[job].started is None, "it has run"
        if event["reason"].startswith("max_wait"):
            assert self.is_now(self.patience_ends(job)), "its max_wait has not passed"
        else:
            assert self.is_now(job.keys["submit"]), "it was admitted"
            self.rejected.add(job.name)
        self.end(job)

    def vacate(self, job):
        self.books.hardware.release(job.replicas)
        job.place([])
        self.books.exits.pop(job, None)

    def end(self, job):
        assert job.state not in ("unsubmitted", "ended"), "it is not there"
        self.vacate(job)
        job.state = "ended"
        self.books.promised.pop(job, None)
        self.books.evicted.clear()
