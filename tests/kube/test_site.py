"""Nodes' owners and their hours, and power budgets."""

import json
from datetime import datetime, timedelta, timezone

from harness import eventually
from objects import HOSTNAME, gang, node, nodes, pod

ADA = "system:serviceaccount:default:ada"


def owned(cluster, owner=ADA):
    """An allot whose chart was told of an owner, and so may annotate nodes."""
    account = cluster.plane.account("owned", "--set", "config.nodes[0].name=w",
                                    "--set", "config.nodes[0].owner=someone")
    return cluster.start(kubeconfig=account, config={"nodes": [{"name": "w", "owner": owner}]})


def node_events(allot):
    return [(event["event"], event["node"]) for event in allot.events() if "job" not in event]


def test_a_budget_binds_across_nodes_and_says_so(cluster):
    cluster.create(nodes(2, labels={"rack": "a"}))
    cluster.start(config={"power": [{"selector": {"rack": "a"}, "budget": "7kW"}]})
    cluster.run(pod("first", 4))
    cluster.create(gang("g", 2, 4), gang("huge", 2, 8))
    assert "5.6 kW, and 4.2 kW of 7 kW is left" in cluster.waits("g-0", saying="budget rack=a")
    cluster.waits("huge-0", saying="allows 7 kW")
    cluster.create(node("a-new-first", gpus=2),
                   pod("outside", 2, nodeSelector={HOSTNAME: "a-new-first"}))
    cluster.running("outside")
    assert cluster.placement()["outside"] == "a-new-first"
    cluster.waits("g-0", saying="budget rack=a")
    cluster.end("first")
    cluster.running("g-0", "g-1")


def test_a_gpu_of_unknown_power_is_warned_of_and_counts_as_the_hungriest(cluster):
    cluster.create(node("n", model="Mystery"))
    allot = cluster.start(config={"power": [{"budget": "2kW"}]})
    assert "state gpu_power" in allot.log.read_text()
    cluster.run(pod("one"))
    cluster.create(pod("two"))
    cluster.waits("two", saying="may draw 1.2 kW")


def test_a_pod_is_evicted_in_time_for_closing(cluster):
    cluster.create(node("w"))
    now = datetime.now(timezone.utc)
    span = "-".join(f"{now + timedelta(seconds=at):%H:%M:%S}" for at in (-3600, 45))
    allot = cluster.start(config={"nodes": [{"name": "w", "available": span}]})
    cluster.run(pod("guest", preemptible=True))
    cluster.create(pod("firm", keys={"time_limit": "10m"}))
    cluster.waits("firm", saying="might not be gone")
    cluster.gone("guest")
    assert cluster.evicted() == ["guest"]
    eventually(lambda: node_events(allot) == [("close", "w")])
    cluster.waits("firm", saying="w is outside its hours until")
    cluster.create(node("other"))
    cluster.running("firm")
    assert node_events(allot) == [("close", "w")]
    scenario = json.loads(allot.http("/v1/scenario", cluster.api.token)[1])
    assert scenario["nodes"][1]["available"] == span and "begins" in scenario


def test_an_owner_withdraws_a_node_within_the_grace_and_across_leaders(cluster):
    cluster.create(node("w"), pod("foreign", nodeName="w", schedulerName="default-scheduler"))
    allot = owned(cluster)
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.run(pod("firm", terminationGracePeriodSeconds=3600))
    ada, bob = cluster.user("ada", "default"), cluster.user("bob")
    assert "is neither" in allot("withdraw", "w", token=bob, status=1).stderr
    assert "in at most 20s" in allot("withdraw", "w", "--grace", "20s", token=ada).stdout
    eventually(lambda: cluster.pod("firm")["metadata"].get("deletionGracePeriodSeconds", 99) <= 21)
    cluster.kubelets.exits_when_told = lambda name: True
    cluster.gone("firm")
    assert cluster.evicted() == ["firm"] and node_events(allot) == [("withdraw", "w")]

    allot.stop()
    allot = owned(cluster, owner="system:serviceaccounts:default")
    cluster.create(pod("next"))
    cluster.waits("next", saying="w is withdrawn")
    cluster.api.patch("Node", "w", {"spec": {"unschedulable": True}})
    eventually(lambda: "drained" in cluster.waits("next"))
    assert "but is cordoned" in allot("resume", "w", token=ada).stdout
    cluster.api.patch("Node", "w", {"spec": {"unschedulable": False}})
    cluster.running("next")


def test_whoever_may_patch_nodes_withdraws_any(cluster):
    cluster.create(node("w"), node("n"))
    allot = owned(cluster)
    assert "is neither" in allot("withdraw", "n", token=cluster.user("ada"), status=1).stderr
    admin = cluster.user("eve", verbs=["patch"], resources=["nodes"])
    assert "free now" in allot("withdraw", "n", token=admin).stdout
    assert "names no node" in allot("withdraw", "m", token=admin, status=2).stderr
    assert "no longer withdrawn" in allot("resume", "n").stdout
