"""What the scheduler should have done and did not. Each check is of a case that leaves no doubt."""

from .books import Books
from .evictions import Case, Victim
from .queues import split, tally


def check_admission(scenario, rejected):
    """Exactly those jobs are rejected that could not run alone on all the hardware."""
    empty = Books(scenario)
    for job in empty.jobs.values():
        can_run = bool(empty.could_start(job))
        assert can_run != (job.name in rejected), \
            f"{job} was rejected, but could run" if can_run else f"{job} can never run"


def check_nobody_waits_in_vain(books):
    """At the end of an instant in which nothing is being freed, and nobody else may hold."""
    if books.exits:
        return
    waiting = books.in_state("waiting")
    holders = [job for job in waiting if books.may_hold(job)]
    limited = any(queue.limit or queue.lend for queue in books.tree.queues.values())
    for job in waiting:
        unheld = holders in ([], [job])
        if unheld or job.preemptible and not limited:
            assert not books.could_start(job), f"{job} waits, but could start"
        if unheld and job not in books.evicted:
            check_no_victim_would_do(books, job)


def check_no_victim_would_do(books, job):
    use = tally(books.holdings())
    for other in books.in_state("running"):
        if not other.preemptible or books.protected(other):
            continue
        if other.queue is job.queue:
            rule = "priority" if other.priority < job.priority else "turn"
            if not Case(books, job, None, [], use, use).allows(Victim(other, rule, None), []):
                continue
            assert not books.could_start(job, [other]), f"{job} could evict {other} by {rule}"
        elif owed := plainly_owed(books, job, other, use):
            ways = books.could_start(job, [other])
            assert not any(way["gpus"] <= owed for way in ways), f"{job} could reclaim from {other}"


def plainly_owed(books, job, other, use):
    """The unused quota of the job's queues, if the other's is over a quota of plain GPUs."""
    tree = books.tree
    ours, theirs = split(job.queue, other.queue)
    if (set(+tree.root.full_quota) != {"gpus", "any"} or not other.amounts["gpus"]
            or not any(request.has_gpus for request in job.requests)
            or use[theirs]["gpus"] <= theirs.full_quota["gpus"]):
        return 0
    return max(0, min(tree.quota(queue, "gpus") - use[queue]["gpus"]
                      for queue in job.queue.path[job.queue.path.index(ours):]))
