"""A scenario's nodes and jobs. GPUs are counted in UNITs, memory in GiB and time in seconds."""

from collections import Counter, namedtuple
from fractions import Fraction

# Thousandths and sevenths of a GPU are both whole numbers of these.
UNIT = 7_000_000
NEVER = float("inf")

GPU_MIB = {"H100": 81559, "A100": 40960, "L40S": 46068}

# From NVIDIA's MIG guide. `size` and `starts` count memory slices, of which a GPU has 8.
Profile = namedtuple("Profile", "compute size starts")
PROFILES = {"1g": Profile(1, 1, range(7)), "1g-double": Profile(1, 2, (0, 2, 4, 6)),
            "2g": Profile(2, 2, (0, 2, 4)), "3g": Profile(3, 4, (0, 4)),
            "4g": Profile(4, 4, (0,)), "7g": Profile(7, 8, (0,))}
# Each profile's name and usable MiB, in the order above. Only H100s are cut in these scenarios.
SLICES = dict(zip(PROFILES, [("1g.10gb", 9984), ("1g.20gb", 20096), ("2g.20gb", 20096),
                             ("3g.40gb", 40448), ("4g.40gb", 40448), ("7g.80gb", 81152)]))

# What one replica takes of each of its `count` GPUs. `profile` is None unless that is a slice.
Bite = namedtuple("Bite", "count units profile")


def gib(size):
    return int(size.removesuffix("G"))


def as_list(labels):
    return [labels] if isinstance(labels, str) else labels


class Node:
    def __init__(self, keys):
        self.name = keys["name"]
        self.gpus = keys["gpus"]
        self.model = keys["model"]
        self.mig = keys.get("mig", False)
        self.labels = keys.get("labels", {})
        self.host = {"cpus": keys["cpus"], "memory": gib(keys["memory"])}


class Request:
    """What one replica asks for."""

    def __init__(self, keys):
        self.keys = keys
        self.host = {"cpus": keys.get("cpus", 0), "memory": gib(keys.get("memory", "0G"))}
        self.has_gpus = keys.get("gpus", 1) > 0
        self.bites = {}

    def bite(self, node):
        """None if the node can never hold such a replica."""
        if node not in self.bites:
            labelled = self.keys.get("selector", {}).items() <= node.labels.items()
            self.bites[node] = self._bite(node) if labelled else None
        return self.bites[node]

    def _bite(self, node):
        keys = self.keys
        if not self.has_gpus:
            return Bite(0, 0, None)
        if node.model not in keys.get("models", [node.model]):
            return None
        if "mig" in keys:
            return slice_of(keys["mig"]) if node.mig else None
        part = Fraction(str(keys.get("gpus", 1)))
        if "gpu_memory" in keys:
            part = Fraction(gib(keys["gpu_memory"]) * 1024, GPU_MIB[node.model])
            if part > 1:
                return None
        if part >= 1:
            return Bite(int(part), UNIT, None)
        if keys.get("isolation") != "hardware":
            return Bite(1, int(part * UNIT), None)
        covering = [name for name in PROFILES if node.mig and name != "7g" and self._covers(name)]
        return slice_of(covering[0]) if covering else Bite(1, UNIT, None)

    def _covers(self, name):
        if "gpu_memory" in self.keys:
            return SLICES[name][1] >= gib(self.keys["gpu_memory"]) * 1024
        return min(PROFILES[name].compute / 7, PROFILES[name].size / 8) >= self.keys["gpus"]

    def amounts(self, node):
        """What it counts for in quotas: under "gpus", its model, "cpus" and "memory"."""
        bite = self.bite(node)
        units = bite.count * bite.units
        return +Counter({"gpus": units, node.model: units, **self.host})


def slice_of(profile):
    return Bite(1, PROFILES[profile].compute * UNIT // 7, profile)


class Job:
    """A job as declared, and where the journal has got to with it."""

    def __init__(self, keys):
        self.keys = keys
        self.name = keys["name"]
        self.preemptible = keys.get("preemptible", False)
        self.priority = keys.get("priority", 0)
        self.within = as_list(keys.get("within", []))
        self.requests = []
        for role in keys.get("roles", [keys]):
            self.requests += [Request({**keys, **role})] * role.get("replicas", 1)
        self.least = keys.get("min_replicas", len(self.requests))
        self.speeds = keys.get("speeds", {})
        self.slices = {}  # its request at each size, if it is sized by slice
        if any("g" in size for size in self.speeds):
            self.slices = {size: Request(keys if size == "7g" else {**keys, "mig": size})
                           for size in sorted(self.speeds)}
            self.requests = [self.slices[min(self.slices)]]
        elif self.speeds:
            self.least = min(map(int, self.speeds))

        self.queue = None
        self.state = "unsubmitted"  # then waiting, running, stopping or ended
        self.waiting_since = None
        self.replicas = []  # of hardware.Replica
        self.amounts = Counter()

    def __repr__(self):
        return self.name

    def requests_for(self, entries):
        """What it asks for at the size that a `start` or `resize` gives it."""
        if not self.speeds:
            return self.requests
        size = self.size_of(entries)
        assert size in self.speeds, f"{size} is none of its sizes"
        return [self.slices[size]] if self.slices else self.requests

    def size_of(self, entries):
        if not self.slices:
            return str(len(entries))
        return entries[0].get("mig", {"profile": "7g"})["profile"][:2]

    def speed_on(self, entries):
        if self.speeds:
            return self.speeds[self.size_of(entries)]
        return len(entries) / len(self.requests)

    def place(self, replicas):
        self.replicas = replicas
        self.amounts = amounts_of(replicas)


def amounts_of(replicas):
    return sum((replica.request.amounts(replica.node) for replica in replicas), Counter())
