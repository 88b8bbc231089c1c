"""Judges a cluster's history for overbooking, which the API server does not. It shares no code
with allot, and looks at the moment of each binding and each allocation."""

import re
from collections import Counter
from fractions import Fraction

SUFFIXES = {**{letter + "i": 1024 ** power for power, letter in enumerate("KMGTPE", 1)},
            **{letter: Fraction(1000) ** power for power, letter in enumerate("num kMGTPE", -3)}}


def amount(quantity):
    number, suffix = re.fullmatch(r"([-+.\d]+(?:[eE][-+]?\d+)?)(.*)", str(quantity)).groups()
    return Fraction(number) * SUFFIXES[suffix or " "]


def amounts(quantities):
    return Counter({name: amount(quantity) for name, quantity in (quantities or {}).items()})


def requests_of(holder):
    return amounts(holder.get("resources", {}).get("requests"))


def size_of(pod):
    spec = pod["spec"]
    sidecars, peak = Counter(), Counter()
    for container in spec.get("initContainers", []):
        peak |= sidecars + requests_of(container)
        if container.get("restartPolicy") == "Always":
            sidecars += requests_of(container)
    size = sum(map(requests_of, spec["containers"]), sidecars) | peak
    return Counter({**size, **requests_of(spec), "pods": 1}) + amounts(spec.get("overhead"))


def ports_of(pod):
    sidecars = [container for container in pod["spec"].get("initContainers", [])
                if container.get("restartPolicy") == "Always"]
    return [(port["protocol"], port["hostPort"], port.get("hostIP", "0.0.0.0"))
            for container in pod["spec"]["containers"] + sidecars
            for port in container.get("ports", []) if port.get("hostPort")]


def clash(port, other):
    return port[:2] == other[:2] and (port[2] == other[2] or "0.0.0.0" in (port[2], other[2]))


def node_of(pod):
    return pod["spec"].get("nodeName")


def named(objects, name, namespace=None):
    return next((item for item in objects.values() if item["metadata"]["name"] == name
                 and item["metadata"].get("namespace") == namespace), None)


def binding_faults(pod, world):
    node = named(world["Node"], node_of(pod))
    if node is None:
        yield f"there is no node {node_of(pod)}"
        return
    others = [other for other in world["Pod"].values()
              if other is not pod and node_of(other) == node_of(pod)
              and other["status"]["phase"] not in ("Succeeded", "Failed")]
    room = amounts(node["status"].get("allocatable"))
    used = sum(map(size_of, others), size_of(pod))
    for name in size_of(pod):
        if used[name] > room[name]:
            yield f"{node_of(pod)} has {room[name]} of {name}, and {used[name]} are booked"
    for port in ports_of(pod):
        if any(clash(port, taken) for other in others for taken in ports_of(other)):
            yield f"the host port {port} of {node_of(pod)} is taken"


def results_of(claim):
    allocation = (claim or {}).get("status", {}).get("allocation", {})
    return [result for result in allocation.get("devices", {}).get("results", [])
            if not result.get("adminAccess")]


def values_of(counters):
    return amounts({name: counter["value"] for name, counter in counters.items()})


def device_faults(name, device, results):
    if not device.get("allowMultipleAllocations"):
        if len(results) > 1:
            yield f"the device {name} is allocated {len(results)} times"
        return
    used = sum((amounts(result.get("consumedCapacity")) for result in results), Counter())
    for capacity in used - values_of(device.get("capacity", {})):
        yield f"the device {name} has too little {capacity}"


def pool_faults(pool, world):
    slices = [item["spec"] for item in world["ResourceSlice"].values()
              if (item["spec"]["driver"], item["spec"]["pool"]["name"]) == pool]
    newest = max((spec["pool"]["generation"] for spec in slices), default=0)
    slices = [spec for spec in slices if spec["pool"]["generation"] == newest]
    devices = {device["name"]: device for spec in slices for device in spec.get("devices", [])}
    taken = {}
    for claim in world["ResourceClaim"].values():
        for result in results_of(claim):
            if (result["driver"], result["pool"]) == pool:
                taken.setdefault(result["device"], []).append(result)
    consumed = {}
    for name, results in taken.items():
        yield from device_faults(name, devices.get(name, {}), results)
        for use in devices.get(name, {}).get("consumesCounters", []):
            consumed.setdefault(use["counterSet"], Counter()).update(values_of(use["counters"]))
    for counters in (each for spec in slices for each in spec.get("sharedCounters", [])):
        for name in consumed.get(counters["name"], Counter()) - values_of(counters["counters"]):
            yield f"the counter {name} of {counters['name']} is overdrawn"


def faults_of(change, world):
    before, after = change.before, change.after
    if change.kind == "Pod" and before and node_of(after) and not node_of(before):
        yield from binding_faults(after, world)
    if change.kind == "ResourceClaim" and not results_of(before):
        for pool in {(result["driver"], result["pool"]) for result in results_of(after)}:
            yield from pool_faults(pool, world)


def overbookings(changes):
    """Sentences, from the changes of pods, nodes, claims and slices. A pod that was created with
    its node counts against it, but is nobody's fault."""
    world = {kind: {} for kind in ("Pod", "Node", "ResourceClaim", "ResourceSlice")}
    found = []
    for change in sorted(changes, key=lambda change: change.revision):
        if change.after is None:
            world[change.kind].pop(change.before["metadata"]["uid"], None)
            continue
        meta = change.after["metadata"]
        world[change.kind][meta["uid"]] = change.after
        found += [f"{meta['name']}: {fault}" for fault in faults_of(change, world)]
    return found
