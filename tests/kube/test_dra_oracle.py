"""allot and kube-scheduler get the same pods on twin nodes, and must bind the same ones.

The cases avoid what kube-scheduler 1.34 gets wrong: distinctAttribute, several shareable devices in
a slice, `All` among alternatives, and partitions together with taints or constraints.
"""

import random
from collections import namedtuple

import pytest

from cluster import condition_of, stock_scheduler
from devices import (ATTRIBUTES, DRIVER, PCIE_ROOT, claim, device, device_class, machine, mig,
                     nvidia_classes, partitionable, shareable, using, wanted)
from harness import eventually
from objects import HOSTNAME, pod
from surroundings import seeds

SCHEDULERS = {"ours": "allot", "stock": "default-scheduler"}
A = ATTRIBUTES
MEMORY = f"device.capacity['{DRIVER}'].memory"

# `claims` are (requests, other fields), and `taken` are results that are allocated beforehand.
Case = namedtuple("Case", "devices claims taken counters", defaults=[(), ()])

EXPRESSIONS = [
    f"{A}.index == 1", f"{A}.index == '1'", f"{A}.index == 1.0", f"{A}.index > 0.5",
    f"{A}.index * 7 / 2 % 2 == 1", f"1 / ({A}.index - 1) == 0", f"{A}.index in [0, 2]",
    f"{A}.ecc", f"!{A}.ecc", f"{A}.index", f"{A}.absent == 1", f"{A}.absent != 1",
    f"{A}.absent == 1 || {A}.ecc", f"!({A}.absent == 1 && false)", f"{A}.absent == 1 && true",
    f"{A}.ecc ? {A}.index == 1 : {A}.absent", f"has({A}.ecc) && !has({A}.absent)",
    f"'ecc' in {A}", "'other.io' in device.attributes", f"'{DRIVER}' in device.capacity",
    "size(device.attributes['other.io']) == 0", "device.attributes['other.io'].ecc",
    "device.attributes['resource.kubernetes.io'].pcieRoot.endsWith('0')",
    f"{A}.productName.lowerAscii().matches('^.*h100.*$')", f"{A}.productName.matches('^H100')",
    f"{A}.productName.split(' ')[1] == 'H100'", f"{A}.productName.size() == 21",
    f"{A}.productName > 1", f"{A}.productName.contains('80GB') && {A}.productName < 'O'",
    f"{A}.cuda.isGreaterThan(semver('9.0.0'))", f"{A}.cuda.compareTo(semver('12.4.0-rc.1')) < 0",
    f"{A}.cuda == semver('12.4.0+b')", f"{A}.cuda == '12.4.0'", f"{A}.cuda != '12.4.0'",
    f"!({A}.cuda == '12.4.0')", f"!('12.4.0' == {A}.cuda)", f"{A}.cuda > '1.0.0'",
    f"{A}.cuda.major() == 12", f"{A}.cuda.isLessThan(semver({A}.productName))",
    f"{MEMORY}.compareTo(quantity('80Gi')) >= 0", f"{MEMORY}.isLessThan(quantity('80G'))",
    f"{MEMORY} == quantity('81920Mi')", f"{MEMORY}.sub(1).add(quantity('1k')).asInteger() % 2 == 1",
    f"{A}.?absent.orValue(3) == 3", f"{A}.?index.orValue(3) == 3", f"{A}[?'ecc'].hasValue()",
    f"cel.bind(a, {A}, a.index == 1 && a.ecc)", f"cel.bind(unused, {A}.absent, true)",
    f"[0, 1].exists(x, {A}.index / x == 1)", f"[0, 1].all(x, {A}.index / x == 1)",
    f"{A}.exists_one(name, name.startsWith('cu'))", f"int(string({A}.index) + '0') == 10",
    "device.allowMultipleAllocations",
]


def whole_gpus_case(dice):
    def gpu(index):
        attributes = {"index": index, PCIE_ROOT: f"pci{dice.randrange(3)}"}
        if dice.random() < 0.85:
            attributes["fast"] = dice.random() < 0.7
        taints = [{"key": "hot", "effect": "NoSchedule"}] if dice.random() < 0.15 else []
        return device(f"gpu-{index}", attributes, dice.choice(["40Gi", "80Gi"]), taints=taints)

    def option(count=None):
        where = dice.choice([None, None, f"{A}.fast", f"{A}.?fast.orValue(false)",
                             f"{A}.index % 2 == 0", f"{A}.index < 3",
                             f"{MEMORY}.isGreaterThan(quantity('50Gi'))"])
        tolerations = [{"key": "hot", "operator": "Exists"}] if dice.random() < 0.3 else []
        return wanted(count or dice.choice([1, 1, 2, 3]), where, tolerations=tolerations)

    def one_claim():
        if dice.random() < 0.15:
            return [option("All")], {}
        requests = [[option(), option()] if dice.random() < 0.4 else option()
                    for _ in range(dice.randint(1, 2))]
        constraint = {"matchAttribute": PCIE_ROOT, "requests": dice.choice([[], ["r0"]])}
        return requests, {"constraints": [constraint] if dice.random() < 0.4 else []}

    devices = [gpu(index) for index in range(dice.randint(4, 8))]
    taken = [{"device": each["name"]} for each in devices if dice.random() < 0.15]
    return Case(devices, [one_claim() for _ in range(dice.choice([1, 1, 2]))], taken)


def partitions_case(dice):
    counter_set, devices = partitionable("gpu-0")

    def option():
        return dice.choice([wanted(), mig("4g.20gb"), mig("3g.20gb", dice.randint(1, 2)),
                           mig("2g.10gb", dice.randint(1, 2)), mig("1g.5gb", dice.randint(1, 4))])
    requests = [[option(), option()] if dice.random() < 0.3 else option()
                for _ in range(dice.randint(1, 2))]
    taken = [{"device": dice.choice(devices[1:])["name"]}] if dice.random() < 0.6 else []
    return Case(devices, [(requests, {})], taken, [counter_set])


def shares_case(dice):
    policy = dice.choice([
        {}, {"default": "20Gi", "validValues": ["10Gi", "20Gi", "40Gi"]},
        {"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi", "max": "50Gi"}}])
    claims = [([wanted(memory=dice.choice([None, "1Gi", "15Gi", "20Gi", "35Gi", "55Gi"]))], {})
              for _ in range(dice.randint(1, 2))]
    share = {"device": "gpu-0", "shareID": "00000000-0000-4000-8000-000000000000",
             "consumedCapacity": {"memory": dice.choice(["20Gi", "40Gi"])}}
    return Case([shareable("gpu-0", **policy)], claims, [share] if dice.random() < 0.6 else [])


def random_cases(seed):
    dice = random.Random(seed)
    makers = [whole_gpus_case] * 30 + [partitions_case] * 12 + [shares_case] * 10
    return [make(dice) for make in makers]


def expression_cases():
    gpu = device("gpu-0", {"index": 1, "ecc": True, "cuda": {"version": "12.4.0"},
                           PCIE_ROOT: "pci0"})
    return [Case([gpu], [([wanted(where=expression)], {})]) for expression in EXPRESSIONS]


def set_up(cluster, name, case, scheduler):
    cluster.create(machine(name, case.devices, sharedCounters=list(case.counters)))
    if case.taken:
        cluster.create(claim(f"{name}-taken", wanted()))
        results = [{"request": "r0", "driver": DRIVER, "pool": name, **each} for each in case.taken]
        cluster.api.patch("ResourceClaim", f"{name}-taken",
                          {"status": {"allocation": {"devices": {"results": results}}}},
                          part="status")
    names = [f"{name}-{at}" for at in range(len(case.claims))]
    for claim_name, (requests, fields) in zip(names, case.claims):
        cluster.create(claim(claim_name, *requests, **fields))
    cluster.create(pod(name, **using(*names), schedulerName=scheduler,
                       nodeSelector={HOSTNAME: name}))


def answers(cluster, names):
    """Each pod's PodScheduled condition, once all have one."""
    def all_told():
        told = {item["metadata"]["name"]: condition_of(item, "PodScheduled")
                for item in cluster.mirrors["Pod"].all()}
        return all(map(told.get, names)) and [told[name] for name in names]
    return eventually(all_told, cluster.describe)


def compare(cluster, cases):
    """Both start once everything exists, so neither answers from half a view."""
    cluster.kubelets.starts = lambda name: False
    for side, scheduler in SCHEDULERS.items():
        for number, case in enumerate(cases):
            set_up(cluster, f"{side}-{number}", case, scheduler)
    with stock_scheduler(cluster):
        stock = answers(cluster, [f"stock-{number}" for number in range(len(cases))])
    fitting = [number for number, told in enumerate(stock) if told["status"] == "True"]
    assert len(cases) / 5 < len(fitting) < len(cases) * 4 / 5

    cluster.start()
    for number in fitting:
        cluster.bound(f"ours-{number}")
    ours = answers(cluster, [f"ours-{number}" for number in range(len(cases))])
    assert [cases[number] for number, told in enumerate(ours)
            if told["status"] == "True" and number not in fitting] == []


@pytest.mark.parametrize("seed", seeds(range(1)))
def test_random_claims_fit_where_they_do_for_kube_scheduler(cluster, seed):
    cluster.create(nvidia_classes())
    compare(cluster, random_cases(seed))


def test_selectors_mean_what_they_do_to_kube_scheduler(cluster):
    cluster.create(nvidia_classes())
    compare(cluster, expression_cases())


def test_an_allocation_is_written_as_kube_scheduler_writes_it(cluster):
    def opaque(text):
        return {"opaque": {"driver": DRIVER, "parameters": {"note": text}}}
    cluster.create(device_class("gpu", config=[opaque('a "class"\n')]))
    requests = [wanted(where=f"{A}.index == 1"), [wanted(3), wanted(where=f"{A}.index == 0")]]
    config = [opaque("all"), *({"requests": [name], **opaque(name)}
                               for name in ("r0", "r1/o0", "r1/o1"))]
    case = Case([device(f"gpu-{index}", {"index": index}) for index in range(2)],
                [(requests, {"config": config})])
    for side, scheduler in SCHEDULERS.items():
        set_up(cluster, side, case, scheduler)
    with stock_scheduler(cluster):
        cluster.start()
        cluster.bound(*SCHEDULERS)

    def written(side):
        made = cluster.api.get("ResourceClaim", f"{side}-0")
        text = repr((made["metadata"]["finalizers"], made["status"]))
        return text.replace(cluster.pod(side)["metadata"]["uid"], "UID").replace(side, "SIDE")
    assert written("ours") == written("stock")
