"""Whether the rule that an eviction names allows it."""

from collections import Counter, namedtuple

from .model import GPU_MIB
from .queues import ROUNDING, rounding, split, tally

# `loss` is all that the job holds, unless it only shrinks.
Victim = namedtuple("Victim", "job rule loss")


class Case:
    """The victims of one job, which gets `amounts`.

    One decision's journal has its starts before its evictions, whichever were decided first, and
    says nothing of a job that is to have what others' victims leave over. So use is known between
    bounds, and the benefit of the doubt goes to the scheduler: `least` judges the job's own queues,
    and `most` the victims'.
    """

    def __init__(self, books, job, amounts, victims, least, most):
        self.books, self.tree = books, books.tree
        self.job, self.amounts, self.victims = job, amounts, victims
        self.least, self.most = least, most

    def objection(self):
        for index, victim in enumerate(self.victims):
            if not victim.job.preemptible:
                return f"{victim.job} is firm"
            if victim.rule != "hold" and self.books.protected(victim.job):
                return f"{victim.job} has not run for min_runtime"
            if not self.allows(victim, self.victims[:index]):
                return f"{victim.rule} does not let {self.job} take from {victim.job}"
        return None

    def allows(self, victim, earlier):
        if victim.rule == "hold":
            return self._was_let_on(victim.job)
        if victim.job.queue is self.job.queue:
            return (victim.rule == "priority" and victim.job.priority < self.job.priority
                    or victim.rule == "turn" and self._has_had_its_turn(victim.job))
        ours, theirs = split(self.job.queue, victim.job.queue)
        if victim.rule == "reclaim":
            return self._has_claim(ours) and self._is_over(theirs, ours, victim, earlier)
        return victim.rule == "fair-share" and self._is_fair(ours, theirs)

    def _was_let_on(self, guest):
        earliest = self.job.waiting_since + self.books.policy["hold_after"]
        return self.books.may_hold(self.job) and self.books.progress[guest].resized >= earliest

    def _has_had_its_turn(self, other):
        return (other.priority == self.job.priority
                and other.keys.get("checkpoint", "none") != "none"
                and self.books.has_turn_left(self.job) and not self.books.has_turn_left(other))

    def _left(self, use, queue, victims):
        return use[queue] - tally((victim.job, victim.loss) for victim in victims)[queue]

    def within_quota(self, queue):
        after = self._left(self.least, queue, self.victims) + self.amounts

        def covers(key):
            return after[key] <= self.tree.quota(queue, key) + rounding(key)

        quota = queue.full_quota
        by_model = [covers(model) for model in GPU_MIB if self.amounts[model] and quota[model]]
        gpus = not self.amounts["gpus"] or any(by_model) or quota["any"] and covers("gpus")
        return gpus and all(covers(key) for key in ("cpus", "memory")
                            if quota[key] and self.amounts[key])

    def _has_claim(self, ours):
        """Neither a sibling's firm jobs, which cannot be evicted, nor its quota of CPUs may cost a
        queue its own quota."""
        firm = any(ours in job.queue.path and not job.preemptible
                   for job in self.books.in_state("running"))
        gpus = self._left(self.least, ours, self.victims)["gpus"] + self.amounts["gpus"]
        room = gpus <= self.tree.quota(ours, "gpus") + ROUNDING
        return self.within_quota(ours) or (firm or room) and self.within_quota(self.job.queue)

    def _is_over(self, theirs, ours, victim, earlier):
        use = self._left(self.most, theirs, [one for one in earlier if one.rule != "hold"])

        def over(key):
            quota = self.tree.quota(theirs, key)
            doubt = 0 if quota == theirs.full_quota[key] else rounding(key)
            return victim.loss[key] > 0 and use[key] > quota - doubt

        if any(ours.full_quota[key] and over(key) for key in ["cpus", "memory", *GPU_MIB]):
            return True
        if theirs.full_quota["gpus"] and not theirs.full_quota["any"]:
            return any(map(over, GPU_MIB))
        return over("gpus")

    def _is_fair(self, ours, theirs):
        shares, doubt = self.books.shares()
        doubt += ROUNDING
        ours_use = self._left(self.least, ours, self.victims)["gpus"]
        taken = [victim for victim in self.victims if victim.rule != "hold"]
        kept = self._left(self.most, theirs, taken)["gpus"]
        gets = self.amounts["gpus"]
        if ours_use + gets <= shares[ours] + doubt and kept >= shares[theirs] - doubt:
            return True
        return (self.least[ours]["gpus"] == 0
                and kept >= self.tree.quota(theirs, "gpus") - ROUNDING
                and kept * ours.weight >= gets * theirs.weight)


def check_circles(books, job, victims):
    if job in books.evicted:
        rules = {victim.rule for victim in victims}
        assert rules == {"reclaim"}, f"{job} was evicted itself, and may only reclaim"
        assert books.evicted[job] == 0, f"{job} was evicted itself, and has reclaimed already"
        books.evicted[job] += 1


def check_victims(books, job, victims, riders):
    """`riders` are waiting jobs that may be counted as running already."""
    assert job.state == "waiting", f"{job} evicts, but does not wait"
    check_circles(books, job, victims)
    settled = [pair for pair in books.holdings() if books.progress[pair[0]].resized < books.now]
    most = books.holdings()
    for rider in riders:
        largest = Counter()
        for amounts in books.sizes(rider, len(rider.requests)):
            largest |= amounts
        most.append((rider, largest))
    objections = [Case(books, job, amounts, victims, tally(settled), tally(most)).objection()
                  for amounts in books.sizes(job, job.least)]
    assert None in objections, objections[0]
