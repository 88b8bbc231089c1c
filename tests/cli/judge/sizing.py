"""Follows a journal that also has sizes and deadlines.

Shares depend on floors here, which only the scheduler works out. So an eviction is judged by whom
it hits, and not by the arithmetic of its rule.
"""

from collections import Counter

from .books import MOMENT
from .model import NEVER, amounts_of
from .replay import Replay


def deadline_of(job):
    return job.keys["submit"] + job.keys["deadline"]


def is_pliable(job):
    return job.preemptible and (job.keys["checkpoint"] == "signal" or "min_replicas" in job.keys)


class SizingReplay(Replay):
    def __init__(self, scenario, journal):
        super().__init__(scenario, journal)
        self.promises = set()
        self.ever_promised = set()
        # The first moment from which a promise may fail through no fault of the scheduler's.
        faults = [event["at"] for event in self.outside if "cancel" not in event]
        overruns = [job["submit"] for job in scenario["jobs"]
                    if job.get("estimate", NEVER) < job.get("duration", NEVER)]
        self.excused_from = min([NEVER, *faults, *overruns])

    def conclude(self, scenario, summary):
        assert not self.promises, f"{self.promises} never ended"
        assert summary["deadlines"]["promised"] == len(self.ever_promised)
        self.accounts.check(summary["gpu_seconds"])

    def check_nothing_is_overdue(self, by):
        super().check_nothing_is_overdue(by)
        for job in self.promises:
            assert deadline_of(job) > by, f"{job} is late, and was not told"

    def check_for_neglect(self):
        books = self.books
        waiting = books.in_state("waiting")
        limited = any(queue.limit or queue.lend for queue in books.tree.queues.values())
        if books.exits or self.promises.intersection(waiting):
            return
        for job in waiting:
            held = any(books.may_hold(other) for other in waiting if other is not job)
            kept_off = held and limited if job.preemptible else held or self.promises
            # It may need more than its least size to be done within its limit.
            hurried = "time_limit" in job.keys and "estimate" in job.keys
            if not kept_off and not hurried and not (held and job.slices):
                assert not books.could_start(job), f"{job} waits, but could start"

    def objection(self, job, amounts):
        """A promise keeps its room for a firm job, though quotas have shrunk since."""
        objection = super().objection(job, amounts)
        kept = job in self.promises and self.books.now >= self.excused_from
        return None if kept and "it is firm" in (objection or "") else objection

    def on_promise(self, job, _):
        assert job.state in ("waiting", "running") and job not in self.promises, "it is not news"
        assert "estimate" in job.keys and deadline_of(job) >= self.books.now, "it has no ground"
        self.promises.add(job)
        self.ever_promised.add(job)

    def on_risk(self, job, _):
        assert job in self.promises, "it has no promise"
        assert self.books.now >= self.excused_from, "estimates are true and hardware is healthy"
        self.promises.remove(job)

    def on_resize(self, job, event):
        assert job.state == "running", "it does not run"
        replicas = self.books.hardware.read(job, event["replicas"])
        assert Counter(replicas) != Counter(job.replicas), "nothing changes"
        if Counter(job.replicas) - Counter(replicas):
            assert is_pliable(job), "it cannot give anything up"
        if (job.amounts - amounts_of(replicas)).keys() & {"gpus", "cpus", "memory"}:
            assert not self.books.protected(job) or event.get("rule") in ("hold", "hours"), \
                "it has not run for min_runtime"
        self.occupy(job, replicas)
        self.books.progress[job].resize(self.books.now, job.speed_on(event["replicas"]))

    def on_evict(self, job, event):
        assert job.preemptible, "it is firm"
        assert job not in self.promises or self.books.now >= self.excused_from, "it is promised"
        taker = self.books.jobs[event["for"]]
        if event["rule"] == "deadline":
            assert "deadline" in taker.keys, f"{taker} has no deadline"
            assert taker.queue is job.queue or taker in self.promises, "a deadline buys a share"
        super().on_evict(job, event)

    def judge_victims(self, name):
        pass

    def on_stop(self, job, event):
        if event.get("reason") == "resize":
            assert is_pliable(job), "it cannot be moved"
            self.books.exits[job] = self.books.now
        super().on_stop(job, event)

    def on_finish(self, job, event):
        assert job not in self.promises or self.books.now <= deadline_of(job) + MOMENT, "it is late"
        super().on_finish(job, event)

    def on_cancel(self, job, event):
        assert (event["reason"] != "time_limit" or job not in self.promises
                or self.books.now >= self.excused_from), "it was promised past its time_limit"
        super().on_cancel(job, event)

    def on_reject(self, job, event):
        assert job not in self.promises, "it was promised"
        super().on_reject(job, event)

    def end(self, job):
        self.promises.discard(job)
        super().end(job)
