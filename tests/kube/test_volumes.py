"""Volumes that are on a node already, and those that wait for their first pod. The tests play the
provisioner."""

import time

from harness import eventually
from objects import HOSTNAME, ZONE, gang, node, nodes, pod, thing

SELECTED = "volume.kubernetes.io/selected-node"


def storage_class(provisioner="disks.test", **more):
    return thing("StorageClass", "local", provisioner=provisioner,
                 volumeBindingMode="WaitForFirstConsumer", **more)


def claim(name, **spec):
    return thing("PersistentVolumeClaim", name, spec={
        "storageClassName": "local", "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}}, **spec})


def volume(name, host, claimed_by):
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [host]}]}
    return thing("PersistentVolume", name, spec={
        "storageClassName": "local", "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"}, "csi": {"driver": "disks.test", "volumeHandle": name},
        "claimRef": {"namespace": "default", "name": claimed_by},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}})


def using(item, name):
    item["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    return item


def selected(cluster, name):
    def annotation():
        found = cluster.api.get("PersistentVolumeClaim", name)
        return found and found["metadata"].get("annotations", {}).get(SELECTED)
    return eventually(annotation, cluster.describe)


def provision(cluster, name):
    host = selected(cluster, name)
    cluster.create(volume(f"for-{name}", host, name))
    eventually(lambda: cluster.api.get("PersistentVolumeClaim", name)["status"]["phase"] == "Bound")
    return host


def test_a_pod_goes_where_its_volume_is(cluster):
    cluster.create(nodes(3), pod("filler", 8, nodeName="n-1"), using(pod("p"), "data"))
    cluster.start()
    cluster.waits("p", "WaitingForVolumes", "data")
    cluster.create(volume("disk", "n-1", "data"), claim("data", volumeName="disk"))
    cluster.waits("p", "Unschedulable")
    cluster.end("filler")
    assert cluster.bound("p") == ["n-1"]


def test_a_gang_is_bound_only_once_all_its_volumes_are(cluster):
    cluster.create(nodes(2), storage_class(), claim("a"), claim("b"),
                   list(map(using, gang("g", 2, 8), "ab")))
    cluster.start()
    assert {selected(cluster, "a"), selected(cluster, "b")} == {"n-0", "n-1"}
    first = provision(cluster, "a")
    cluster.create(pod("thief", 8))
    cluster.waits("thief")
    cluster.waits("g-0", "WaitingForVolumes")
    second = provision(cluster, "b")
    assert cluster.bound("g-0", "g-1") == [first, second]


def test_no_node_is_selected_for_a_gang_that_does_not_fit(cluster):
    cluster.create(node("n"), storage_class(), claim("a"), claim("b"),
                   list(map(using, gang("g", 2, 8), "ab")))
    cluster.start()
    cluster.waits("g-0", "Unschedulable")
    assert not any(SELECTED in item["metadata"].get("annotations", {})
                   for item in cluster.api.list("PersistentVolumeClaim"))


def test_a_volume_that_never_comes_frees_the_gpus(cluster):
    cluster.create(node("n"), storage_class(), claim("data"), using(pod("stuck", 8), "data"))
    cluster.start(config={"policy": {"volume_timeout": "1s"}})
    selected(cluster, "data")
    cluster.run(pod("next", 8))
    cluster.waits("stuck")


def test_a_provisioner_may_ask_for_another_try(cluster):
    cluster.create(node("n"), storage_class(), claim("data"), using(pod("p"), "data"))
    cluster.start()
    selected(cluster, "data")
    cluster.api.patch("PersistentVolumeClaim", "data",
                      {"metadata": {"annotations": {SELECTED: None}}})
    assert [provision(cluster, "data")] == cluster.bound("p")


def test_a_volume_is_made_only_where_its_class_allows(cluster):
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    cluster.create([node(zone, labels={ZONE: zone}) for zone in "abc"],
                   storage_class(allowedTopologies=allowed), claim("data"), using(pod("p"), "data"))
    cluster.start()
    assert provision(cluster, "data") == "b"
    assert cluster.bound("p") == ["b"]


def test_an_ephemeral_volume_is_provisioned_like_any_other(cluster):
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("any")["spec"]}}}
    cluster.create(nodes(2), storage_class(), pod("p", volumes=[scratch]))
    cluster.start()
    assert [provision(cluster, "p-tmp")] == cluster.bound("p")


def test_a_restart_goes_on_with_the_node_that_was_selected(cluster):
    cluster.create(node("n-1"), storage_class(), claim("data"), using(pod("p"), "data"))
    allot = cluster.start()
    selected(cluster, "data")
    cluster.crash(allot)
    cluster.create(node("n-0", gpus=1))
    allot.start()
    cluster.waits("p", "WaitingForVolumes")
    assert provision(cluster, "data") == "n-1"
    assert cluster.bound("p") == ["n-1"]


def test_volumes_that_exist_are_matched_to_a_gang_on_their_nodes(cluster):
    disks = [volume(f"disk-{index}", f"n-{index}", "") for index in (1, 2)]
    for disk in disks:
        del disk["spec"]["claimRef"]
    cluster.create(nodes(3), storage_class("kubernetes.io/no-provisioner"), disks, claim("a"),
                   claim("b"), claim("c"), list(map(using, gang("g", 2, 1), "ab")))
    cluster.start()
    hosts = cluster.bound("g-0", "g-1")
    assert sorted(hosts) == ["n-1", "n-2"]
    assert [cluster.api.get("PersistentVolumeClaim", name)["spec"]["volumeName"]
            for name in "ab"] == [host.replace("n-", "disk-") for host in hosts]
    cluster.create(using(pod("late"), "c"))
    cluster.waits("late", "WaitingForVolumes", "no available volume")


def test_a_volume_for_one_pod_has_one_pod_at_a_time(cluster):
    alone = {"accessModes": ["ReadWriteOncePod"]}
    disk = volume("disk", "n", "data")
    disk["spec"].update(alone)
    cluster.create(node("n"), disk, claim("data", volumeName="disk", **alone),
                   using(pod("first"), "data"), using(pod("second"), "data"))
    cluster.start()
    cluster.running("first")
    cluster.waits("second", "WaitingForVolumes", "pod first has it")
    cluster.end("first")
    cluster.bound("second")


def test_a_place_taken_while_volumes_are_made_is_not_overbooked(cluster):
    cluster.create(node("n"), storage_class(), claim("data"),
                   using(pod("p", 8), "data"))
    cluster.start()
    selected(cluster, "data")
    cluster.create(pod("other", 8, schedulerName="default-scheduler", nodeName="n"))
    cluster.waits("p", "Unschedulable")
    cluster.create(volume("disk", "n", "data"))
    cluster.settle()
    assert "p" not in cluster.placement()


def test_a_time_limit_does_not_run_while_volumes_are_made(cluster):
    cluster.create(node("n"), storage_class(), claim("data"),
                   using(pod("p", 8, keys={"time_limit": "1s"}), "data"))
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.start()
    selected(cluster, "data")
    time.sleep(2)
    provision(cluster, "data")
    cluster.bound("p")
    assert eventually(cluster.evicted) == ["p"]
