"""Seeded random scenarios, small enough to read and crowded enough that every rule comes up.

Each draws its own few features, so that a fault in one is not hidden by all the others.
"""

import random

MINUTE = 60
DAY = 86400
# All arrivals and faults come in the first day, and all work that can end is done well before this.
QUIET_FROM = 30 * DAY

FEATURES = ["tree", "quotas", "model_quotas", "host_quotas", "limits", "lend", "weights", "turn",
            "min_runtime", "holds", "priorities", "firm", "slow", "time_limits", "endless", "gangs",
            "elastic", "roles", "topology", "parts", "mig", "host", "models", "faults", "cancels"]
SIZING_FEATURES = ["slices", "counts", "deadlines"]


class Drawer(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        density = self.choice([0.25, 0.5, 0.8])
        self.features = {name for name in FEATURES if self.random() < density}
        self.nodes = [self.node(index) for index in range(self.randint(1, 5))]
        self.models = sorted({node["model"] for node in self.nodes})

    def sometimes(self, feature, chance=0.5):
        return feature in self.features and self.random() < chance

    def minutes(self, *choices):
        return self.choice(choices) * MINUTE

    def node(self, index):
        several = self.features & {"models", "model_quotas"}
        model = self.choice(["H100", "H100", "A100", "L40S"]) if several else "H100"
        node = {"name": f"n{index}", "gpus": self.choice([2, 4, 4, 8]), "model": model,
                "cpus": self.choice([16, 32]), "memory": self.choice(["32G", "64G"])}
        if model == "H100" and "mig" in self.features:
            node["mig"] = True
        if self.sometimes("topology", 0.9):
            rack = self.randrange(3)
            node["labels"] = {"rack": f"r{rack}", "zone": f"z{rack // 2}"}
        if self.sometimes("topology"):
            node.update(nvlink=2, numa=2)
        return node

    def queues(self):
        leaves = [{"name": f"q{index}"} for index in range(self.randint(1, 4))]
        parents = []
        if "tree" in self.features:
            parents = [{"name": "p0"}, {"name": "p1", **self.choice([{}, {"parent": "p0"}])}]
            for leaf in leaves:
                leaf.update(self.choice([{}, {"parent": "p0"}, {"parent": "p1"}]))
            for parent in reversed(parents.copy()):
                if all(queue.get("parent") != parent["name"] for queue in parents + leaves):
                    parents.remove(parent)
        covered = {}
        for queue in leaves + parents[::-1]:
            if queue in leaves:
                self.add_leaf_rules(queue, len(leaves))
            below = sum(covered[child["name"]] for child in parents + leaves
                        if child.get("parent") == queue["name"])
            covered[queue["name"]] = self.add_rules(queue, below, queue in parents)
        return parents + leaves

    def add_leaf_rules(self, queue, leaves):
        def part(key, nodes):
            # Now and then the quotas add up to more than there is.
            return self.randint(0, sum(node[key] for node in nodes) * 3 // (2 * leaves))

        quota = {}
        if self.sometimes("model_quotas", 0.5 if "quotas" in self.features else 0.9):
            quota = {model: part("gpus", [node for node in self.nodes if node["model"] == model])
                     for model in self.models if self.random() < 0.7}
        elif self.sometimes("quotas", 0.9):
            quota = {"gpus": part("gpus", self.nodes) + self.sometimes("parts") / 2}
        if "host" in self.features and self.sometimes("host_quotas"):
            quota["cpus"] = part("cpus", self.nodes)
        if quota:
            queue["quota"] = quota
        if self.sometimes("turn", 0.8):
            queue["turn"] = self.minutes(5, 30, 60)

    def add_rules(self, queue, below, is_parent):
        """Returns the GPUs that its quota covers."""
        if is_parent and "model_quotas" not in self.features and self.sometimes("quotas", 0.4):
            queue["quota"] = {"gpus": below + self.randint(0, 2)}
        quota = queue.get("quota", {})
        covered = max(below, sum(gpus for key, gpus in quota.items() if key != "cpus"))
        if self.sometimes("limits"):
            queue["limit"] = {"gpus": covered + self.choice([0, 1, 2, 4] if covered else [2, 4, 8])}
            if not is_parent and self.sometimes("host", 0.3):
                queue["limit"]["cpus"] = quota.get("cpus", 0) + 16
        if quota and self.sometimes("lend"):
            queue["lend"] = {key: self.randint(0, int(amount)) for key, amount in quota.items()}
        if self.sometimes("weights", 0.7):
            queue["weight"] = self.choice([0, 0.5, 2, 3])
        return covered

    def resources(self):
        keys = {"gpus": self.choice([1, 1, 1, 2, 2, 3, 4, 4, 8])}
        if self.sometimes("mig", 0.3):
            keys = {"mig": self.choice(["1g", "1g", "2g", "3g", "4g", "7g"])}
        elif self.sometimes("parts", 0.4):
            keys = self.choice([{"gpus": self.choice([0.1, 0.25, 0.5, 0.7])},
                                {"gpu_memory": self.choice(["8G", "30G", "42G"])}])
            if self.random() < 0.2:
                keys["isolation"] = "hardware"
        elif self.sometimes("host", 0.1):
            keys = {"gpus": 0}
        return {**keys, **self.host()}

    def host(self):
        if not self.sometimes("host", 0.7):
            return {}
        return {"cpus": self.choice([1, 4, 8, 14]), "memory": self.choice(["1G", "8G", "28G"])}

    def size(self):
        if self.sometimes("roles", 0.2):
            return {"roles": [{"name": name, "replicas": self.randint(1, 2),
                               "gpus": self.choice(gpus), **self.host()}
                              for name, gpus in [("driver", [0, 1]), ("worker", [1, 2, 4])]]}
        keys = self.resources()
        elastic = self.sometimes("elastic", 0.3)
        if elastic or self.sometimes("gangs", 0.3):
            keys["replicas"] = self.randint(2, 4)
            if keys.get("gpus", 0) > 2:
                keys["gpus"] = self.choice([1, 2, 4])
        if elastic:
            keys["min_replicas"] = self.randint(1, keys["replicas"] - 1)
        return keys

    def job(self, index, queues, span):
        # Whole minutes make things coincide, and odd seconds keep them apart.
        grain = self.choice([1, MINUTE, 10 * MINUTE])
        job = {"name": f"j{index}", "queue": self.choice(queues), "user": self.choice("abc"),
               "submit": self.randrange(0, span, grain), **self.size(),
               "preemptible": not self.sometimes("firm", 0.4),
               "checkpoint": self.choice(["none", "signal", "signal", 7 * MINUTE])}
        if not self.sometimes("endless", 0.2):
            job["duration"] = self.randrange(grain, self.minutes(20, 60, 240), grain)
        for feature, chance, key, choices in [
                ("priorities", 0.5, "priority", [-1, 1, 2]),
                ("slow", 0.5, "stop_time", [1, 30, 600]), ("slow", 0.4, "restart_cost", [10, 120]),
                ("slow", 0.3, "startup", [5, 300]),
                ("time_limits", 0.6, "time_limit", [600, 3600, 7200, 20000]),
                ("cancels", 0.1, "max_wait", [0, 600, 7200]),
                ("models", 0.3, "models", [[model] for model in self.models]),
                ("models", 0.2, "prefer_models", [[model] for model in self.models]),
                ("topology", 0.3, "within", ["rack", "zone", ["rack", "zone"]]),
                ("topology", 0.3, "prefer_within", ["rack", ["rack", "zone"]]),
                ("topology", 0.1, "selector", [{"zone": "z0"}, {"rack": "r1"}])]:
            if self.sometimes(feature, chance):
                job[key] = self.choice(choices)
        if job.get("gpus") == 0:
            job.pop("prefer_models", None)
        if job.get("gpus") == 0 or "roles" in job:
            job.pop("models", None)
        if "models" in job:
            job.pop("prefer_models", None)
        return job

    def events(self, jobs, span):
        events = [{"at": job["submit"] + self.minutes(0, 1, 10, 90), "cancel": job["name"]}
                  for job in jobs if self.sometimes("cancels", 0.15)]
        # A node has one fault at a time, and each heals.
        for node in self.nodes:
            at = 0
            while self.sometimes("faults", 0.6):
                target = node["name"] + self.choice(["", f":{self.randrange(node['gpus'])}"])
                at += self.randrange(MINUTE, span, MINUTE)
                events.append({"at": at, self.choice(["drain", "fail"]): target})
                at += self.minutes(1, 20, 120)
                events.append({"at": at, "resume": self.choice([target, node["name"]])})
        return sorted(events, key=lambda event: event["at"])

    def policy(self):
        policy = {"half_life": self.choice([600, 7 * DAY]), "hold_after": 100 * DAY}
        if "holds" in self.features:
            policy.update(hold_after=self.minutes(0, 10, 60), hold_limit=self.minutes(20, 120, 720))
        if "min_runtime" in self.features:
            policy["min_runtime"] = self.minutes(1, 10, 45)
        return policy


class SizingDrawer(Drawer):
    """The same, with sizes and deadlines for some of the jobs."""

    def __init__(self, seed):
        super().__init__(seed)
        self.features |= {name for name in SIZING_FEATURES if self.random() < 0.6}
        self.features |= {name for name in ("saving", "wrong") if self.random() < 0.2}

    def speeds(self, sizes):
        # Now and then a larger size is slower.
        speeds = [self.randint(15, 100) / 100 for _ in sizes[1:]]
        return dict(zip(sizes, [*(speeds if self.random() < 0.1 else sorted(speeds)), 1]))

    def size(self):
        if "mig" in self.features and self.sometimes("slices", 0.7):
            sizes = [size for size in ("1g", "2g", "3g", "4g") if self.random() < 0.8]
            return {"speeds": self.speeds([*(sizes or ["2g"]), "7g"]), **self.host()}
        if self.sometimes("counts", 0.5):
            sizes = list(map(str, sorted({self.choice([1, 1, 2]), *self.sample([2, 3, 4, 6], 2)})))
            return {"gpus": self.choice([1, 1, 2]), "replicas": int(sizes[-1]),
                    "speeds": self.speeds(sizes), **self.host()}
        return super().size()

    def job(self, index, queues, span):
        job = super().job(index, queues, span)
        if "speeds" in job and self.random() < 0.8:
            job.update(preemptible=True, checkpoint="signal")
        if "duration" in job and self.random() < 0.85:
            job["estimate"] = job["duration"] * self.choice([1, 1, 1, 2])
            if self.sometimes("wrong", 0.3):
                job["estimate"] = job["duration"] / 2
        if self.sometimes("deadlines", 0.6):
            job["deadline"] = job.get("duration", 3600) * self.choice([1, 1.5, 2, 4, 10]) + 60
        return job

    def policy(self):
        return {**super().policy(), "goal": "saving" if "saving" in self.features else "speed"}


def add_site(scenario, seed):
    """Gives a scenario some of: power budgets, measured draws, throttling, hours, withdrawals."""
    dice = random.Random(f"site {seed}")
    nodes, events = scenario["nodes"], scenario["events"]
    scenario["power"] = []
    for index in range(dice.choice([0, 1, 1, 2, 3])):
        covered = dice.sample(nodes, dice.randint(1, len(nodes)))
        watts = dice.randint(7, 7 * sum(node["gpus"] for node in covered)) * 100
        scenario["power"].append({"name": f"b{index}", "budget": f"{watts}W",
                                  "nodes": [node["name"] for node in covered]})
    measured, owned = dice.random() < 0.3, dice.random() < 0.5 or not scenario["power"]
    for job in scenario["jobs"]:
        if measured and dice.random() < 0.7:
            job["draw"] = dice.choice(["100W", "300W", "900W"])
    for node in nodes:
        if dice.random() < 0.3:
            node["base_power"] = "200W"
        if dice.random() < 0.2:
            events.append({"at": dice.randrange(0, 3600, MINUTE),
                           "throttle": f"{node['name']}:{dice.randrange(node['gpus'])}"})
        if owned and dice.random() < 0.6:
            begin = dice.choice([-120, 0, 30, 90])
            times = [begin % 1440, (begin + dice.choice([45, 180, 400, 1380])) % 1440]
            node["available"] = "-".join(f"{time // 60:02}:{time % 60:02}" for time in times)
            scenario["until"] = 3 * DAY
        if owned and dice.random() < 0.15:
            at = dice.randrange(1, 7200)
            events += [{"at": at, "withdraw": node["name"], "grace": 600},
                       {"at": at + dice.choice([5, 3600]), "resume": node["name"]}]
    events.sort(key=lambda event: event["at"])
    return scenario


def random_scenario(seed, drawer=Drawer):
    dice = drawer(seed)
    queues = dice.queues()
    leaves = [queue["name"] for queue in queues if queue["name"].startswith("q")]
    span = dice.minutes(30, 120, 300)
    jobs = [dice.job(index, leaves, span) for index in range(dice.randint(5, 30))]
    return {"policy": dice.policy(), "queues": queues, "nodes": dice.nodes, "jobs": jobs,
            "events": dice.events(jobs, span), "until": 2 * QUIET_FROM}
