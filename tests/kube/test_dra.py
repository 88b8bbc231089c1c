"""Claims: what is allocated for them, and that they count like any other GPU."""

import json
import uuid

import pytest

from devices import (ATTRIBUTES, DRIVER, PCIE_ROOT, claim, claim_template, claiming, device,
                     device_class, gpus, machine, mig, mig_machine, nvidia_classes, resource_slice,
                     shareable, using, wanted)
from harness import eventually
from objects import gang, node, pod, thing
from surroundings import public_data


@pytest.fixture(autouse=True)
def classes(cluster):
    cluster.create(nvidia_classes())


def status_of(cluster, name, namespace=None):
    return cluster.api.get("ResourceClaim", name, namespace).get("status", {})


def results_of(cluster, name, namespace=None):
    allocation = status_of(cluster, name, namespace).get("allocation")
    return allocation["devices"]["results"] if allocation else []


def devices_of(cluster, name):
    """Of the claim that `claiming` made, once its pod is bound."""
    cluster.bound(name)
    return sorted(result["device"] for result in results_of(cluster, name))


def allocated(cluster):
    return [item["metadata"]["name"] for item in cluster.api.list("ResourceClaim")
            if "allocation" in item.get("status", {})]


def uses(allot, amount, queue="default"):
    eventually(lambda: allot.queues()[queue]["use"] == pytest.approx(amount, abs=0.002),
               lambda: allot("queues").stdout)


def test_a_claim_is_protected_allocated_and_reserved_before_its_pod_is_bound(cluster):
    cluster.create(machine("n", gpus(4)))
    allot = cluster.start()
    uid = cluster.create(claiming("p", wanted(2)))["metadata"]["uid"]
    assert len(set(devices_of(cluster, "p"))) == 2
    made = cluster.api.get("ResourceClaim", "p")
    assert made["metadata"]["finalizers"] == ["resource.kubernetes.io/delete-protection"]
    assert made["status"]["reservedFor"] == [{"resource": "pods", "name": "p", "uid": uid}]
    binding = next(change.revision for change in cluster.pod_changes()
                   if change.after and change.after["spec"].get("nodeName"))
    assert int(made["metadata"]["resourceVersion"]) < binding
    uses(allot, 2)


@pytest.mark.parametrize("keys", [{"min_replicas": 1},
                                  {"speeds": "1=0.4,2=0.8,3=1", "checkpoint": "signal"}])
def test_a_gang_with_claims_shrinks_and_grows_back(cluster, keys):
    cluster.create(machine("n", gpus(3)), claim_template("one", wanted(1)))
    allot = cluster.start()
    first = cluster.submit("g", 3, keys=keys, preemptible=True, **using(template="one"))
    cluster.running(*first)
    cluster.create(claiming("urgent", wanted(1), priorityClassName="high"))
    cluster.running("urgent")
    cluster.end("urgent")
    eventually(lambda: len(allot.jobs()["default/g"]["placement"]) == 3, cluster.describe)
    assert cluster.evicted() == first[2:]


def test_claims_from_a_template_wait_for_devices_and_get_those_of_a_pod_that_ends(cluster):
    cluster.create(machine("n", gpus(3)), claim_template("two", wanted(2)))
    cluster.start()
    cluster.run(pod("first", **using(template="two")))
    cluster.create(pod("second", **using(template="two")))
    cluster.waits("second", "Unschedulable")
    assert len(allocated(cluster)) == 1
    cluster.end("first")
    assert cluster.bound("second") == ["n"]


def test_a_pod_waits_for_its_claim_its_class_and_its_devices_in_turn(cluster):
    cluster.create(node("n", gpus=0))
    cluster.start()
    cluster.create(pod("p", **using("late")))
    cluster.waits("p", saying="late")
    cluster.create(claim("late", wanted(of="fast")))
    cluster.waits("p", saying="there is no DeviceClass fast")
    cluster.create(device_class("fast"))
    cluster.waits("p", "Unschedulable", saying="none matches")
    cluster.create(resource_slice("n", gpus(1)))
    assert cluster.bound("p") == ["n"]


def test_a_shared_claim_keeps_its_pods_on_one_node_and_counts_once(cluster):
    cluster.create(machine("a", gpus(2)), machine("b", gpus(2)), claim("both", wanted(2)))
    allot = cluster.start(config={"queues": [{"name": "q", "quota": 2, "limit": 2}]})
    names = ["p", "q", "r"]
    assert len(set(cluster.run([pod(name, queue="q", **using("both")) for name in names]))) == 1
    assert sorted(each["name"] for each in status_of(cluster, "both")["reservedFor"]) == names
    uses(allot, 2, "q")
    cluster.delete("p", "q")
    cluster.create(claiming("other", wanted(), queue="q"))
    cluster.waits("other")
    uses(allot, 2, "q")
    cluster.delete("r")
    cluster.bound("other")


def test_selectors_choose_the_node_and_the_device(cluster):
    cluster.create(machine("old", gpus(4, cuda={"version": "9.2.0"})),
                   machine("new", gpus(4, cuda={"version": "12.4.0"})))
    cluster.start()
    where = f"cel.bind(a, {ATTRIBUTES}, a.cuda.isGreaterThan(semver('10.0.0')) && a.index == 2)"
    cluster.create(claiming("p", wanted(where=where)))
    assert (cluster.bound("p"), devices_of(cluster, "p")) == (["new"], ["gpu-2"])
    cluster.create(claiming("again", wanted(where=where)))
    cluster.waits("again")
    cluster.delete("p")
    assert devices_of(cluster, "again") == ["gpu-2"]


@pytest.mark.parametrize("where, saying", [
    (f"{ATTRIBUTES}.colour == 'red'", f"no attribute {DRIVER}/colour"),
    (f"{ATTRIBUTES}.productName.find('H1') != ''", "find() is not supported"),
])
def test_a_claim_that_cannot_be_judged_says_why_and_blocks_nobody(cluster, where, saying):
    cluster.create(machine("n", gpus(1)))
    cluster.start()
    cluster.create(claiming("odd", wanted(where=where)), claiming("plain", wanted()))
    cluster.waits("odd", saying=saying)
    assert devices_of(cluster, "plain") == ["gpu-0"]


def test_attributes_are_matched_or_kept_distinct(cluster):
    cluster.create(machine("n", gpus(6)))
    cluster.start()
    cluster.create(claiming("one", wanted(where=f"{ATTRIBUTES}.index == 0")))
    cluster.bound("one")
    cluster.create(claiming("pair", wanted(2), constraints=[{"matchAttribute": PCIE_ROOT}]))
    assert devices_of(cluster, "pair") in (["gpu-2", "gpu-3"], ["gpu-4", "gpu-5"])
    cluster.create(claiming("apart", wanted(2), constraints=[{"distinctAttribute": PCIE_ROOT}]))
    assert devices_of(cluster, "apart")[0] == "gpu-1"


def test_free_gpus_on_different_roots_do_not_make_a_matched_pair(cluster):
    cluster.create(machine("n", gpus(4)))
    cluster.start()
    cluster.create(claiming("evens", wanted(2, f"{ATTRIBUTES}.index % 2 == 0")))
    cluster.bound("evens")
    cluster.create(claiming("pair", wanted(2), constraints=[{"matchAttribute": PCIE_ROOT}]))
    cluster.waits("pair", saying="matchAttribute")
    cluster.delete("evens")
    assert len(devices_of(cluster, "pair")) == 2


def test_the_first_alternative_that_is_available_is_taken_and_counted(cluster):
    cluster.create(machine("n", gpus(4)))
    allot = cluster.start()
    choices = [wanted(where=f"{ATTRIBUTES}.index > 9"), wanted(3), wanted(1)]
    for name, want, use in (("first", ["r0/o1"] * 3, 3), ("second", ["r0/o2"], 4)):
        cluster.create(claiming(name, choices))
        cluster.bound(name)
        assert [result["request"] for result in results_of(cluster, name)] == want
        uses(allot, use)


def test_all_devices_need_an_idle_node_with_a_complete_pool(cluster):
    cluster.create(machine("n", gpus(2), slices=2))
    allot = cluster.start()
    cluster.create(claiming("p", wanted("All")))
    cluster.waits("p", saying="not completely published")
    cluster.create(resource_slice("rest", [device("gpu-2")], pool="n", slices=2, nodeName="n"))
    assert devices_of(cluster, "p") == ["gpu-0", "gpu-1", "gpu-2"]
    uses(allot, 3)


def test_admin_access_needs_no_free_device_and_no_quota(cluster):
    cluster.namespace("monitoring", {"resource.kubernetes.io/admin-access": "true"})
    cluster.create(machine("n", gpus(1)))
    allot = cluster.start()
    cluster.create(claiming("user", wanted()))
    cluster.bound("user")
    cluster.create(claiming("p", wanted("All", adminAccess=True), namespace="monitoring"))
    cluster.bound("monitoring/p")
    assert [result["adminAccess"] for result in results_of(cluster, "p", "monitoring")] == [True]
    uses(allot, 0, "monitoring")


def test_tainted_devices_go_only_to_claims_that_tolerate_them(cluster):
    hot = device("hot", taints=[{"key": "hot", "effect": "NoExecute"}])
    cluster.create(machine("n", [hot, device("ruled")]), thing("DeviceTaintRule", "drain", spec={
        "deviceSelector": {"device": "ruled"}, "taint": {"key": "drain", "effect": "NoSchedule"}}))
    cluster.start()
    cluster.create(claiming("plain", wanted()))
    cluster.waits("plain", saying="2 tainted")
    toleration = {"key": "hot", "operator": "Exists"}
    cluster.create(claiming("hardy", wanted(tolerations=[toleration])))
    assert devices_of(cluster, "hardy") == ["hot"]
    assert results_of(cluster, "hardy")[0]["tolerations"] == [toleration]
    cluster.api.delete("DeviceTaintRule", "drain")
    assert devices_of(cluster, "plain") == ["ruled"]


def test_mig_slices_are_cut_on_demand_and_count_as_sevenths(cluster):
    cluster.create(mig_machine("n"))
    allot = cluster.start()
    cluster.create(claiming("four", mig("4g.20gb")))
    cluster.bound("four")
    uses(allot, 4 / 7)
    cluster.create(claiming("three", mig("3g.20gb")))
    assert devices_of(cluster, "three") == ["gpu-0-3g-4"]
    cluster.create(claiming("whole", wanted()))
    cluster.waits("whole")
    cluster.delete("four", "three")
    assert devices_of(cluster, "whole") == ["gpu-0"]
    uses(allot, 1)


def test_seven_small_slices_fill_a_gpu(cluster):
    cluster.create(mig_machine("n"), claim_template("small", mig("1g.5gb")))
    cluster.start()
    cluster.run([pod(f"p-{index}", **using(template="small")) for index in range(7)])
    cluster.create(pod("eighth", **using(template="small")))
    cluster.waits("eighth")
    cluster.end("p-3")
    cluster.bound("eighth")


def test_shares_fill_a_gpu_and_count_as_their_part_of_it(cluster):
    policy = {"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi"}}
    cluster.create(machine("n", [shareable("gpu-0", **policy)]))
    allot = cluster.start()
    cluster.create(claiming("a", wanted(memory="35Gi")), claiming("b", wanted(memory="20Gi")))
    cluster.bound("a", "b")
    shares = results_of(cluster, "a") + results_of(cluster, "b")
    assert [share["consumedCapacity"]["memory"] for share in shares] == ["40Gi", "20Gi"]
    assert len({uuid.UUID(share["shareID"]) for share in shares}) == 2
    uses(allot, 0.75)
    cluster.create(claiming("large", wanted(memory="30Gi")),
                   claiming("rest", wanted(memory="20Gi")))
    cluster.bound("rest")
    cluster.waits("large")
    cluster.delete("a")
    cluster.bound("large")


def test_a_device_that_is_no_gpu_is_allocated_once_and_takes_no_quota(cluster):
    zone = {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]}]}
    cluster.create(node("a", gpus=0), node("b", gpus=0, labels={"zone": "b"}),
                   resource_slice("fabric", [{"name": "link"}], "net.test", nodeSelector=zone),
                   device_class("link", "device.driver == 'net.test'"))
    allot = cluster.start()
    cluster.create(claiming("p", wanted(of="link")))
    assert cluster.bound("p") == ["b"]
    assert status_of(cluster, "p")["allocation"]["nodeSelector"] == zone
    uses(allot, 0)
    cluster.create(claiming("next", wanted(of="link")))
    cluster.waits("next", saying="1 taken")
    cluster.delete("p")
    cluster.bound("next")


def test_claims_count_toward_a_limit_with_other_gpus(cluster):
    cluster.create(machine("dra", gpus(8)), node("plugin"))
    allot = cluster.start(config={"queues": [{"name": "q", "quota": 4, "limit": 4}]})
    cluster.run(pod("plain", 2, queue="q"))
    cluster.create(claiming("two", wanted(2), queue="q"))
    assert cluster.bound("two") == ["dra"]
    cluster.create(claiming("over", wanted(), queue="q"))
    cluster.waits("over", saying="limit")
    assert results_of(cluster, "over") == []
    uses(allot, 4, "q")
    cluster.end("plain")
    cluster.bound("over")


def test_a_gang_is_allocated_nothing_until_all_of_it_fits(cluster):
    cluster.create(machine("a", gpus(2)), claim_template("two", wanted(2)))
    cluster.start()
    cluster.create(gang("g", 2, **using(template="two")))
    eventually(lambda: len(cluster.api.list("ResourceClaim")) == 2)
    cluster.waits("g-1", "Unschedulable")
    assert (allocated(cluster), cluster.placement()) == ([], {})
    cluster.create(machine("b", gpus(2)))
    assert sorted(cluster.bound("g-0", "g-1")) == ["a", "b"]


def test_a_gang_of_claims_stays_within_a_rack(cluster):
    for name in ("a-0", "b-0", "b-1", "c-0"):
        cluster.create(machine(name, gpus(2), labels={"rack": name[0]}))
    cluster.create(claim_template("two", wanted(2)))
    cluster.start()
    pods = gang("g", 2, keys={"within": "rack"}, **using(template="two"))
    assert sorted(cluster.run(pods)) == ["b-0", "b-1"]


def test_a_lender_takes_back_devices_once_the_borrower_has_gone(cluster):
    cluster.create(machine("n", gpus(2)))
    cluster.start(config={"queues": [{"name": "lender", "quota": 2}, {"name": "borrower"}]})
    cluster.create(claiming("guest", wanted(2), queue="borrower", preemptible=True))
    cluster.running("guest")
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.create(claiming("host", wanted(2), queue="lender"))
    eventually(lambda: cluster.evicted() == ["guest"], cluster.describe)
    cluster.waits("host")
    assert allocated(cluster) == ["guest"]
    cluster.kubelets.exits_when_told = lambda name: True
    assert devices_of(cluster, "host") == ["gpu-0", "gpu-1"]


def test_the_victim_is_the_pod_whose_device_is_wanted(cluster):
    cluster.create(machine("n", gpus(2)))
    cluster.start()
    for index in (0, 1):
        cluster.create(claiming(f"low-{index}", wanted(where=f"{ATTRIBUTES}.index == {index}"),
                                preemptible=True, priorityClassName="low"))
        cluster.running(f"low-{index}")
    cluster.create(claiming("high", wanted(where=f"{ATTRIBUTES}.index == 0"),
                            priorityClassName="high"))
    assert devices_of(cluster, "high") == ["gpu-0"]
    assert cluster.evicted() == ["low-0"]


def test_allocations_outlast_a_crash(cluster):
    cluster.create(machine("n", gpus(3)))
    allot = cluster.start()
    cluster.create(claiming("before", wanted(2)))
    before = devices_of(cluster, "before")
    cluster.crash(allot)
    cluster.create(claiming("large", wanted(2)), claiming("small", wanted()))
    allot = cluster.start()
    assert sorted(before + devices_of(cluster, "small")) == ["gpu-0", "gpu-1", "gpu-2"]
    cluster.waits("large")
    uses(allot, 3)


def test_a_claim_that_is_allocated_already_decides_the_node(cluster):
    cluster.create(machine("a", gpus(2)), machine("b", gpus(2)), claim("made", wanted()))
    result = {"request": "r0", "driver": DRIVER, "pool": "b", "device": "gpu-1"}
    cluster.api.patch("ResourceClaim", "made", {"status": {"allocation": {
        "devices": {"results": [result]},
        "nodeSelector": {"nodeSelectorTerms": [
            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}]}]}}}},
        part="status")
    allot = cluster.start()
    assert cluster.run(pod("p", **using("made"))) == ["b"]
    assert [each["name"] for each in status_of(cluster, "made")["reservedFor"]] == ["p"]
    uses(allot, 1)


def captured_slices(cluster, name):
    capture = public_data(f"captures/resourceslices/{name}")
    text = cluster.kubectl("create", "--dry-run=client", "--validate=false", "-f", capture,
                           "-o", "jsonpath={.spec}{'\\n'}").stdout
    return [thing("ResourceSlice", f"captured-{number}", spec=json.loads(line))
            for number, line in enumerate(text.splitlines())]


@pytest.mark.parametrize("name, model, count", [("a100x8-eks.yaml", "A100", 8),
                                                ("h100x8-two-nodes.yaml", "H100", 8),
                                                ("gb200x4-oke.yaml", "GB200", 4)])
def test_real_slices(cluster, name, model, count):
    slices = captured_slices(cluster, name)
    names = sorted({each["spec"]["nodeName"] for each in slices})
    cluster.create([node(each, gpus=0) for each in names], slices, claim_template("node", wanted(
        count, f"{ATTRIBUTES}.productName.contains('{model}') && "
               f"{ATTRIBUTES}.cudaComputeCapability.compareTo(semver('8.0.0')) >= 0")))
    allot = cluster.start(config={"queues": [{"name": "q", "quota": {model: count * len(names)}}]})
    assert sorted(cluster.run(gang("g", len(names), queue="q", **using(template="node")))) == names
    uses(allot, count * len(names), "q")
    cluster.create(claiming("more", wanted(), queue="q"))
    cluster.waits("more")


def test_a_firm_pod_cannot_inherit_borrowed_gpus_by_a_shared_claim(cluster):
    cluster.create(machine("n", gpus(8)), claim("c", wanted(8)))
    cluster.start(config={"queues": [{"name": "a", "quota": 8}, {"name": "b", "quota": 0}]})
    cluster.run(pod("loan", queue="b", preemptible=True, **using("c")))
    cluster.create(pod("firm", queue="b", **using("c")))
    cluster.settle()
    cluster.delete("loan")
    cluster.create(claiming("owner", wanted(8), queue="a"))
    cluster.bound("owner")
