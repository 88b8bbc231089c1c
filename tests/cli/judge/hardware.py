"""Who has which GPU, slice, CPU and GiB, and whether a job would fit."""

from collections import Counter, namedtuple
from itertools import combinations_with_replacement, groupby, product

from .model import PROFILES, SLICES, UNIT

# `slices` is a set of memory slices, one bit each, and 0 on a GPU that is not cut.
Replica = namedtuple("Replica", "request node gpus slices")


def slices_at(profile, start):
    return (2 ** PROFILES[profile].size - 1) << start


class Hardware:
    def __init__(self, nodes):
        self.nodes = {node.name: node for node in nodes}
        self.all_gpus = [(node, gpu) for node in nodes for gpu in range(node.gpus)]
        self.units = Counter()  # by (node, GPU)
        self.slices = Counter()  # by (node, GPU)
        self.host = Counter()  # by (node, "cpus" or "memory")
        # Of (node, GPU), and (node, None) for the node itself.
        self.drained = set()
        self.failed = set()

    def change(self, what, target):
        name, _, gpu = target.partition(":")
        node = self.nodes[name]
        parts = {(node, int(gpu))} if gpu else {(node, at) for at in [None, *range(node.gpus)]}
        if what == "resume":
            self.drained -= parts
            self.failed -= parts
        else:
            (self.drained if what == "drain" else self.failed).update(parts)

    def in_service(self, node, gpu=None):
        return not {(node, gpu), (node, None)} & (self.drained | self.failed)

    def has_failed(self, replica):
        return any((replica.node, gpu) in self.failed for gpu in [None, *replica.gpus])

    def capacity(self):
        """The amounts that are in service."""
        total = Counter()
        for node in self.nodes.values():
            units = UNIT * sum(self.in_service(node, gpu) for gpu in range(node.gpus))
            total.update({"gpus": units, node.model: units})
            if self.in_service(node):
                total.update(node.host)
        return total

    def used_out_of_service(self, jobs):
        total = Counter()
        for replica in (replica for job in jobs for replica in job.replicas):
            node = replica.node
            if not self.in_service(node):
                total.update(replica.request.host)
            units = sum(replica.request.bite(node).units for gpu in replica.gpus
                        if not self.in_service(node, gpu))
            total.update({"gpus": units, node.model: units})
        return total

    def read(self, job, entries):
        """The replicas of a `start` or `resize`, each checked against what the job asked for."""
        assert job.least <= len(entries) <= len(job.requests), "the gang is not whole"
        replicas = [self._read_replica(*pair) for pair in zip(job.requests_for(entries), entries)]
        assert len({one.node.model for one in replicas if one.gpus}) <= 1, "models are mixed"
        for label in job.within:
            values = {one.node.labels.get(label) for one in replicas}
            assert len(values) == 1 and None not in values, f"not within one {label}"
        uncut = [(one.node, gpu) for one in replicas if not one.slices for gpu in one.gpus]
        assert len(uncut) == len(set(uncut)), "its replicas share a GPU"
        return replicas

    def _read_replica(self, request, entry):
        node = self.nodes[entry["node"]]
        bite = request.bite(node)
        assert bite, f"{node.name} is not a node that it can use"
        gpus = tuple(entry["gpus"])
        assert len(gpus) == bite.count and set(gpus) <= set(range(node.gpus)), "wrong GPUs"
        if not bite.profile:
            assert "mig" not in entry, "it did not ask for a slice"
            return Replica(request, node, gpus, 0)
        assert entry.get("mig", {}).get("profile") == SLICES[bite.profile][0], "wrong slice"
        assert entry["mig"]["start"] in PROFILES[bite.profile].starts, "no slice starts there"
        return Replica(request, node, gpus, slices_at(bite.profile, entry["mig"]["start"]))

    def take(self, replicas):
        for replica in replicas:
            node = replica.node
            for gpu in replica.gpus:
                cut = self.slices[node, gpu]
                assert not cut & replica.slices, "slices overlap"
                assert not self.units[node, gpu] or bool(cut) == bool(replica.slices), \
                    "a GPU is both cut and uncut"
            self._add(replica, 1)
            assert all(self.units[node, gpu] <= UNIT for gpu in replica.gpus), "a GPU is overbooked"
            for key, capacity in node.host.items():
                assert self.host[node, key] <= capacity, f"{key} overbooked on {node.name}"

    def release(self, replicas):
        for replica in replicas:
            self._add(replica, -1)

    def _add(self, replica, sign):
        node = replica.node
        for gpu in replica.gpus:
            self.units[node, gpu] += sign * replica.request.bite(node).units
            self.slices[node, gpu] ^= replica.slices
        for key, amount in replica.request.host.items():
            self.host[node, key] += sign * amount

    def ways_to_fit(self, job):
        """What the job would count for at its least size: once for each model and domain where it
        fits now."""
        requests = job.requests[:job.least]
        domains = {}
        for node in self.nodes.values():
            values = tuple(node.labels.get(label) for label in job.within)
            if None not in values and self.in_service(node):
                domains.setdefault(values, []).append(node)
        models = sorted({node.model for node in self.nodes.values()})
        for nodes, model in product(domains.values(), models):
            if chosen := self._choose(requests, nodes, model):
                yield sum((request.amounts(node) for request, node in chosen), Counter())

    def _choose(self, requests, nodes, model):
        """A node for each replica, or None."""
        roles = []
        for request, replicas in groupby(requests):
            usable = [node for node in nodes if node.model == model or not request.has_gpus]
            places = [(request, node) for node in usable for _ in range(self._room(request, node))]
            roles.append((places, len(list(replicas))))
        if any(len(places) < count for places, count in roles):
            return None
        if len(roles) == 1:
            return roles[0][0][:roles[0][1]]
        choices = product(*(combinations_with_replacement(dict.fromkeys(places), count)
                            for places, count in roles))
        return next(filter(self._fit_together, (sum(choice, ()) for choice in choices)), None)

    def _fit_together(self, chosen):
        """Roles ask for whole GPUs only."""
        for node in {node for _, node in chosen}:
            need = sum((request.amounts(at) for request, at in chosen if at is node), Counter())
            idle = sum(not self.units[node, gpu] for gpu in self._usable_gpus(node))
            if need["gpus"] > idle * UNIT or any(need[key] + self.host[node, key] > capacity
                                                 for key, capacity in node.host.items()):
                return False
        return True

    def _usable_gpus(self, node):
        return [gpu for gpu in range(node.gpus) if self.in_service(node, gpu)]

    def _room(self, request, node):
        """For how many such replicas the node has room, up to 8."""
        bite = request.bite(node)
        if not bite:
            return 0
        room = [(node.host[key] - self.host[node, key]) // need
                for key, need in request.host.items() if need]
        if bite.count:
            places = sum(self._places(bite, node, gpu) for gpu in self._usable_gpus(node))
            room.append(places // bite.count)
        return min([8, *room])

    def _places(self, bite, node, gpu):
        used, cut = self.units[node, gpu], self.slices[node, gpu]
        if not bite.profile:
            return not cut and used + bite.units <= UNIT
        if used and not cut:
            return 0
        return sum(not cut & slices_at(bite.profile, start)
                   for start in PROFILES[bite.profile].starts)
