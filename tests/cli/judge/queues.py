"""The queue tree: quotas as capacity allows, limits, lending, the firm-job rule and shares."""

from collections import Counter, defaultdict

from .model import GPU_MIB, NEVER, UNIT, gib

# Shrunken quotas and shares are not whole numbers, and may be rounded either way.
ROUNDING = UNIT // 500


def read_allowance(stated):
    stated = stated if isinstance(stated, dict) else {"gpus": stated}
    return {key: amount if key == "cpus" else gib(amount) if key == "memory"
            else round(amount * UNIT) for key, amount in stated.items()}


def rounding(key):
    return 0.002 if key in ("cpus", "memory") else ROUNDING


class Queue:
    def __init__(self, keys, parent):
        self.name = keys["name"]
        self.children = []
        self.path = [*parent.path, self] if parent else []  # from the top down; the root has none
        self.weight = keys.get("weight", 1)
        self.turn = keys.get("turn")
        self.stated, self.limit, self.lend = (
            read_allowance(keys.get(key, {})) for key in ("quota", "limit", "lend"))
        self.full_quota = Counter()
        if parent:
            parent.children.append(self)

    def __repr__(self):
        return self.name

    def sum_quotas(self):
        """Under "gpus" the quota has all models together, and under "any" the plain part of it."""
        quota = sum((child.sum_quotas() for child in self.children), Counter())
        quota |= Counter(self.stated)
        by_model = sum(quota[model] for model in GPU_MIB)
        quota["gpus"] = max(quota["gpus"], by_model)
        quota["any"] = quota["gpus"] - by_model
        self.full_quota = quota
        return quota


def split(one, other):
    """The two queues at which the paths to these leaves part."""
    return next(pair for pair in zip(one.path, other.path) if pair[0] is not pair[1])


def tally(holdings):
    """Use by queue, subtrees included, from (job, amounts) pairs."""
    use = defaultdict(Counter)
    for job, amounts in holdings:
        for queue in job.queue.path:
            use[queue].update(amounts)
    return use


class Tree:
    def __init__(self, entries, capacity):
        self.root = Queue({"name": ""}, None)
        self.queues = {}
        for keys in entries:
            self.queues[keys["name"]] = Queue(keys, self.queues.get(keys.get("parent"), self.root))
        self.root.sum_quotas()
        self.capacity = capacity

    def quota(self, queue, key):
        if key == "gpus":
            return self.quota(queue, "any") + self._by_model(queue)
        capacity = self.capacity[key]
        if key == "any":  # these share what the quotas by model leave
            capacity = self.capacity["gpus"] - self._by_model(self.root)
        promised = self.root.full_quota[key]
        scale = min(1, capacity / promised) if promised else 1
        return queue.full_quota[key] * scale

    def _by_model(self, queue):
        return sum(self.quota(queue, model) for model in GPU_MIB)

    def unlent(self, queue, key):
        """What others cannot have of the queue's quota, even if it is idle."""
        lent = min(queue.lend.get(each, NEVER) for each in {key, "gpus" if key in GPU_MIB else key})
        return max(0, self.quota(queue, key) - lent)

    def _committed(self, queue, key, use, floor, bare=False):
        """Use, where each queue counts for at least its `floor`; if `bare`, each below this."""
        below = sum(self._committed(child, key, use, floor) for child in queue.children)
        own = below if queue.children else use[queue][key]
        if key == "gpus" and not bare:
            own = max(own, sum(self._committed(queue, model, use, floor) for model in GPU_MIB))
        return own if bare else max(own, floor(queue, key))

    def objection(self, job, amounts, others, beyond, firm_beyond):
        """Why the job may not hold `amounts` beside the `others`, or None. What jobs hold on
        hardware that is out of service is `beyond` the capacity."""
        before, after = tally(others), tally([*others, (job, amounts)])
        firm = [pair for pair in others if not pair[0].preemptible]
        firm_before, firm_after = tally(firm), tally([*firm, (job, amounts)])

        def overdraws(queue, key, most, floor, old, new):
            was, becomes = (self._committed(queue, key, use, floor, True) for use in (old, new))
            # Under a power budget, use itself may pass the capacity, with no idle floor in the way.
            used = self._committed(queue, key, new, lambda *_: 0, True)
            return becomes > max(most, was, used) + rounding(key)

        for key in amounts:
            bounds = [(queue, queue.limit[key]) for queue in job.queue.path if key in queue.limit]
            if any(after[queue][key] > most for queue, most in bounds):
                return f"it passes a limit of {key}"
            if any(overdraws(queue, key, most, self.unlent, before, after)
                   for queue, most in [(self.root, self.capacity[key] + beyond[key]), *bounds]):
                return f"it takes {key} that are not lent"
            if not job.preemptible and any(
                    overdraws(queue, key, most, self.quota, firm_before, firm_after)
                    for queue, most in [(self.root, self.capacity[key] + firm_beyond[key]),
                                        *bounds]):
                return f"it is firm, and takes {key} of another queue's quota"
        return None

    def shares(self, demand):
        """By queue, from each leaf's demand for GPUs."""
        wants = {}

        def want(queue):
            asked = sum(map(want, queue.children)) if queue.children else demand[queue]
            # Quota that is not lent is no more to be had than if it were in use.
            wants[queue] = max(min(asked, queue.limit.get("gpus", NEVER)),
                               self.unlent(queue, "gpus"))
            return wants[queue]

        def hand_down(queue):
            shares.update(self._divide(shares[queue], queue.children, wants))
            for child in queue.children:
                hand_down(child)

        want(self.root)
        shares = {self.root: self.capacity["gpus"]}
        hand_down(self.root)
        return shares

    def _divide(self, amount, queues, wants):
        parts = {queue: min(self.quota(queue, "gpus"), wants[queue]) for queue in queues}
        for weights in ({queue: queue.weight for queue in queues if queue.weight},
                        {queue: 1 for queue in queues if not queue.weight}):
            # Those that are soonest satisfied go first, and leave the rest to the others.
            for queue in sorted(weights, key=lambda one: (wants[one] - parts[one]) / weights[one]):
                left = max(0, amount - sum(parts.values()))
                fair = left * weights[queue] / sum(weights.values())
                parts[queue] = min(wants[queue], parts[queue] + fair)
                del weights[queue]
        return parts
