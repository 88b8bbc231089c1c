"""Builders of DRA objects. Devices look as NVIDIA's driver publishes them."""

from objects import node, pod, thing

DRIVER = "gpu.nvidia.com"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
ATTRIBUTES = f"device.attributes['{DRIVER}']"


def typed(value):
    if isinstance(value, dict):
        return value
    return {{bool: "bool", int: "int", str: "string"}[type(value)]: value}


def counters(amounts):
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def device(name, attributes=None, memory="80Gi", **fields):
    attributes = {"type": "gpu", "productName": "NVIDIA H100 80GB HBM3", **(attributes or {})}
    return {"name": name, "attributes": {key: typed(value) for key, value in attributes.items()},
            "capacity": counters({"memory": memory}), **fields}


def gpus(count, **attributes):
    """gpu-0, gpu-1, ..., two on each PCIe root."""
    return [device(f"gpu-{index}", {"index": index, PCIE_ROOT: f"pci{index // 2}", **attributes})
            for index in range(count)]


def shareable(name, **policy):
    memory = {"value": "80Gi", **({"requestPolicy": policy} if policy else {})}
    return device(name, allowMultipleAllocations=True, capacity={"memory": memory})


def partitionable(name):
    """The counter set and the devices of an A100 that is cut as claims need."""
    def span(first, size):
        return {"memory": f"{5 * size}Gi", **{f"slice{at}": 1 for at in range(first, first + size)}}

    def part(label, attributes, first, size):
        return device(label, {"productName": "NVIDIA A100-SXM4-40GB", **attributes},
                      f"{5 * size}Gi", consumesCounters=[
                          {"counterSet": name, "counters": counters(span(first, size))}])
    shapes = {"1g.5gb": (1, range(7)), "2g.10gb": (2, [0, 2, 4]), "3g.20gb": (4, [0, 4]),
              "4g.20gb": (4, [0])}
    parts = [part(f"{name}-{profile[:2]}-{first}", {"type": "mig", "profile": profile}, first, size)
             for profile, (size, firsts) in shapes.items() for first in firsts]
    return {"name": name, "counters": counters(span(0, 8))}, [part(name, {}, 0, 8), *parts]


def resource_slice(name, devices, driver=DRIVER, pool=None, generation=1, slices=1, **spec):
    """For the node of the same name, unless `spec` says which nodes."""
    if not spec.keys() & {"nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"}:
        spec["nodeName"] = name
    return thing("ResourceSlice", name, spec={
        "driver": driver, "devices": devices, **spec,
        "pool": {"name": pool or name, "generation": generation, "resourceSliceCount": slices}})


def machine(name, devices, labels=None, **spec):
    """A node whose GPUs only its slice tells of."""
    return [node(name, gpus=0, labels=labels), resource_slice(name, devices, **spec)]


def mig_machine(name):
    counter_set, devices = partitionable("gpu-0")
    return machine(name, devices, sharedCounters=[counter_set])


def selectors(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name, *expressions, **spec):
    return thing("DeviceClass", name, spec={"selectors": selectors(*expressions), **spec})


def nvidia_classes():
    return [device_class(kind, f"device.driver == '{DRIVER}' && {ATTRIBUTES}.type == '{kind}'")
            for kind in ("gpu", "mig")]


def wanted(count=1, where=None, of="gpu", memory=None, **fields):
    """A request's `exactly`, or one of its `firstAvailable`. `count` may be "All"."""
    return {"deviceClassName": of,
            **({"allocationMode": "All"} if count == "All" else {"count": count}),
            **({"selectors": selectors(where)} if where else {}),
            **({"capacity": {"requests": {"memory": memory}}} if memory else {}), **fields}


def mig(profile, count=1):
    return wanted(count, f"{ATTRIBUTES}.profile == '{profile}'", of="mig")


def claim_spec(*requests, **fields):
    """The requests are r0, r1, ... One that is a list has the alternatives o0, o1, ..."""
    def body(request):
        if isinstance(request, dict):
            return {"exactly": request}
        return {"firstAvailable": [{"name": f"o{at}", **one} for at, one in enumerate(request)]}
    return {"devices": {"requests": [{"name": f"r{at}", **body(request)}
                                     for at, request in enumerate(requests)], **fields}}


def claim(name, *requests, namespace="default", **fields):
    return thing("ResourceClaim", name, namespace, spec=claim_spec(*requests, **fields))


def claim_template(name, *requests, **fields):
    return thing("ResourceClaimTemplate", name, spec={"spec": claim_spec(*requests, **fields)})


def using(*claims, template=None):
    """Options for `pod`, `gang` and the like."""
    entries = [{"resourceClaimName": name} for name in claims]
    entries += [{"resourceClaimTemplateName": template}] if template else []
    return {"gpus": 0,
            "resourceClaims": [{"name": f"c{at}", **entry} for at, entry in enumerate(entries)]}


def claiming(name, *requests, constraints=(), namespace="default", **options):
    """A claim, and a pod of the same name that uses it."""
    return [claim(name, *requests, namespace=namespace, constraints=list(constraints)),
            pod(name, namespace=namespace, **using(name), **options)]
