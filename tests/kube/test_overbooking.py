"""The check for overbooking catches what the API server lets through."""

import pytest

from api import path_of
from objects import container, node, pod, thing
from overbooking import overbookings

PORT = [container(ports=[{"containerPort": 80, "hostPort": 8080}])]
SIDECAR = [container("proxy", cpu="250m", restartPolicy="Always")]


def findings(cluster):
    """They are then forgotten, so that the check after the test passes."""
    cluster.empty()
    changes = cluster.changes()
    for mirror in cluster.mirrors.values():
        mirror.changes.clear()
    return overbookings(changes)


@pytest.mark.parametrize("second, fault", [
    (pod("b", 4), None),
    (pod("b", 5), "n has 8 of nvidia.com/gpu, and 9 are booked"),
    (pod("b", 0, cpu=4, initContainers=SIDECAR), "n has 41/10 of cpu, and 17/4 are booked"),
    (pod("b", containers=PORT), "the host port ('TCP', 8080, '0.0.0.0') of n is taken"),
])
def test_a_bad_binding_is_found_even_after_its_pod_has_gone(cluster, second, fault):
    cluster.create(node("n", cpu="4100m"),
                   pod("a", containers=[*PORT, container("gpus", gpus=4)], nodeName="n"), second)
    cluster.api.call("POST", path_of("Pod", "b") + "/binding",
                     {"metadata": {"name": "b"}, "target": {"name": "n"}})
    cluster.running("a", "b")
    assert findings(cluster) == ([f"b: {fault}"] if fault else [])


def test_a_device_in_two_claims_is_found(cluster):
    cluster.create(thing("ResourceSlice", "s", spec={
        "driver": "gpu.test", "nodeName": "n", "devices": [{"name": "gpu-0"}],
        "pool": {"name": "n", "generation": 1, "resourceSliceCount": 1}}))
    result = {"request": "gpu", "driver": "gpu.test", "pool": "n", "device": "gpu-0"}
    for name in "ab":
        cluster.create(thing("ResourceClaim", name, spec={"devices": {"requests": [
            {"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}))
        cluster.api.patch("ResourceClaim", name,
                          {"status": {"allocation": {"devices": {"results": [result]}}}},
                          part="status")
    assert findings(cluster) == ["b: the device gpu-0 is allocated 2 times"]
