"""Selectors, affinity, taints, ports, spread and gates mean what they do to kube-scheduler."""

from collections import Counter

import pytest

from objects import HOSTNAME, ZONE, container, gang, node, nodes, pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
TAINT = {"key": "team", "value": "vision", "effect": "NoSchedule"}


def rule(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def on_nodes(*rules, field="matchExpressions"):
    """Any one of the rules will do."""
    terms = [{field: [each]} for each in rules]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}


def near(app, key, kind="podAffinity", **term):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **term}
    return {"affinity": {kind: {REQUIRED: [term]}}}


def apart(app, key, **term):
    return near(app, key, "podAntiAffinity", **term)


def spread(app, when="DoNotSchedule", **more):
    return {"labels": {"app": app}, "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": when,
         "labelSelector": {"matchLabels": {"app": app}}, **more}]}


def zones(*names):
    """One node in each, named after it. A name is a zone and, perhaps, a digit."""
    return [node(name, labels={ZONE: name[0]}) for name in names]


def port(number, **more):
    ports = [{"containerPort": number, "hostPort": number, **more}]
    return {"containers": [container(gpus=1, ports=ports)]}


@pytest.mark.parametrize("wanted, wrong, right", [
    ({"nodeSelector": {"disk": "ssd"}}, {"labels": {"disk": "hdd"}}, {"labels": {"disk": "ssd"}}),
    (on_nodes(rule("a", "In", "1", "2")), {"labels": {"a": "3"}}, {"labels": {"a": "2"}}),
    (on_nodes(rule("a", "NotIn", "1")), {"labels": {"a": "1"}}, {}),
    (on_nodes(rule("a", "Exists"), rule("b", "Exists")), {}, {"labels": {"b": ""}}),
    (on_nodes(rule("a", "DoesNotExist")), {"labels": {"a": "1"}}, {}),
    (on_nodes(rule("a", "Gt", "9")), {"labels": {"a": "9"}}, {"labels": {"a": "10"}}),
    (on_nodes(rule("a", "Lt", "10")), {"labels": {"a": "x"}}, {"labels": {"a": "9"}}),
    (on_nodes(rule("metadata.name", "In", "right"), field="matchFields"), {}, {}),
    ({}, {"taints": [TAINT]}, {"taints": [{**TAINT, "effect": "PreferNoSchedule"}]}),
    ({"tolerations": [TAINT]}, {"taints": [{**TAINT, "effect": "NoExecute"}]}, {"taints": [TAINT]}),
    ({}, {"unschedulable": True}, {}),
    ({"keys": {"models": "A10"}}, {"model": "NVIDIA-A100-SXM4-40GB", "gpu_mib": 40960},
     {"model": "NVIDIA-A10", "gpu_mib": 23028}),
    ({"keys": {"min_gpu_memory": "80G"}}, {"model": "NVIDIA-A100-SXM4-40GB", "gpu_mib": 40960}, {}),
], ids=["selector", "in", "not in", "either term", "absent", "greater", "less", "name", "taint",
        "toleration", "cordon", "model", "gpu memory"])
def test_a_pod_waits_for_a_node_that_suits_it(cluster, wanted, wrong, right):
    cluster.create(node("wrong", **wrong), pod("p", **wanted))
    cluster.start()
    cluster.waits("p", "Unschedulable")
    cluster.create(node("right", **right))
    assert cluster.bound("p") == ["right"]


def test_changes_to_a_node_are_followed(cluster):
    cluster.create(node("n", unschedulable=True, taints=[TAINT]),
                   pod("plain"), pod("picky", nodeSelector={"disk": "ssd"}))
    cluster.start()
    cluster.run(pod("tolerant", tolerations=[{"operator": "Exists"}]))
    cluster.waits("plain")
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": False, "taints": None}})
    cluster.bound("plain")
    cluster.waits("picky")
    cluster.api.patch("Node", "n", {"metadata": {"labels": {"disk": "ssd"}}})
    cluster.bound("picky")


def test_a_node_that_has_gone_gets_no_pods(cluster):
    cluster.create(node("old"))
    allot = cluster.start()
    cluster.run(pod("first", 8))
    cluster.api.delete("Node", "old")
    cluster.create(node("new"))
    assert cluster.run(pod("second", 8)) == ["new"]
    cluster.delete("first")
    cluster.create(pod("third", 8))
    cluster.waits("third", "Unschedulable")
    assert allot.jobs()["default/second"]["state"] == "running"


def test_preferences_are_followed_but_never_waited_for(cluster):
    liking = {"nodeAffinity": {PREFERRED: [
        {"weight": 1, "preference": {"matchExpressions": [rule(HOSTNAME, "In", "n-1")]}}]}}
    cluster.create(nodes(3))
    cluster.start()
    assert cluster.run(pod("first", 8, affinity=liking)) == ["n-1"]
    assert cluster.run(pod("second", 8, affinity=liking)) != ["n-1"]


def test_host_ports_clash_by_number_protocol_and_address(cluster):
    cluster.create(node("n"))
    cluster.start()
    cluster.run(pod("tcp", **port(80)), pod("udp", **port(80, protocol="UDP")),
                pod("one", **port(81, hostIP="10.0.0.1")),
                pod("two", **port(81, hostIP="10.0.0.2")))
    cluster.create(pod("again", **port(80)), pod("all", **port(81)))
    cluster.waits("again", "Unschedulable", "80")
    cluster.waits("all", "Unschedulable", "81")
    cluster.end("tcp")
    cluster.bound("again")


@pytest.mark.parametrize("options", [port(80), {"labels": {"app": "g"}, **apart("g", HOSTNAME)}],
                         ids=["port", "anti-affinity"])
@pytest.mark.parametrize("together", [True, False], ids=["gang", "lone"])
def test_pods_placed_in_one_decision_exclude_each_other(cluster, options, together):
    pods = gang("g", 3, **options) if together else [pod(f"g-{n}", **options) for n in range(3)]
    cluster.create(nodes(2), pods)
    cluster.start()
    cluster.waits("g-2", "Unschedulable")
    assert len(cluster.placement()) == (0 if together else 2)
    cluster.create(node("n-2"))
    assert len(set(cluster.bound("g-0", "g-1", "g-2"))) == 3


def test_affinity_waits_for_its_partner_and_follows_it(cluster):
    cluster.create(zones("a", "b1", "b2"), pod("follower", 8, **near("db", ZONE)))
    cluster.start()
    cluster.waits("follower")
    cluster.create(pod("db", 8, labels={"app": "db"}, schedulerName="other", nodeName="b1"))
    assert cluster.bound("follower") == ["b2"]


def test_a_gang_with_affinity_to_itself_starts_in_one_zone(cluster):
    cluster.create(zones("a", "b1", "b2", "c"))
    cluster.start()
    assert sorted(cluster.run(gang("g", 2, 8, labels={"app": "g"}, **near("g", ZONE)))) == [
        "b1", "b2"]


def test_a_running_pods_anti_affinity_binds_newcomers(cluster):
    cluster.create(zones("a1", "a2"), pod("loner", nodeName="a1", schedulerName="other",
                                          **apart("noisy", ZONE)))
    cluster.start()
    cluster.create(pod("noisy", labels={"app": "noisy"}))
    cluster.waits("noisy", "Unschedulable")
    cluster.run(pod("noisy", labels={"app": "noisy"}, namespace="other"))
    cluster.end("loner")
    cluster.bound("noisy")


def test_anti_affinity_reaches_the_namespaces_that_it_selects(cluster):
    cluster.namespace("vision", {"team": "vision"})
    cluster.create(node("n"))
    cluster.start()
    cluster.run(pod("db", labels={"app": "db"}, namespace="vision"))
    cluster.run(pod("own", **apart("db", HOSTNAME)))
    cluster.create(pod("wide", **apart("db", HOSTNAME,
                                       namespaceSelector={"matchLabels": {"team": "vision"}})))
    cluster.waits("wide", "Unschedulable")


@pytest.mark.parametrize("together", [True, False], ids=["gang", "lone"])
def test_spread_keeps_zones_within_their_skew(cluster, together):
    options = spread("web")
    pods = gang("w", 6, **options) if together else [pod(f"w-{n}", **options) for n in range(6)]
    cluster.create(zones("a1", "a2", "b", "c"), node("nowhere"), pods)
    cluster.start()
    placed = cluster.bound(*cluster.pods_of("w-", 6))
    assert Counter(name[0] for name in placed) == {"a": 2, "b": 2, "c": 2}


def test_spread_waits_for_a_full_zone_only_if_it_must(cluster):
    cluster.create(zones("a", "b"), pod("filler", 8, nodeName="b"))
    cluster.start()
    assert cluster.run(pod("first", **spread("web"))) == ["a"]
    cluster.create(pod("second", **spread("web")))
    cluster.waits("second", "Unschedulable")
    assert cluster.run(pod("anyway", **spread("web", "ScheduleAnyway"))) == ["a"]
    cluster.end("filler")
    assert cluster.bound("second") == ["b"]


def test_a_gated_pod_holds_nothing_until_its_gate_goes(cluster):
    cluster.create(node("n"), pod("gated", 8, schedulingGates=[{"name": "example.com/gate"}]))
    cluster.start()
    cluster.run(pod("free", 8))
    cluster.end("free")
    cluster.settle()
    cluster.waits("gated", "SchedulingGated")
    cluster.api.patch("Pod", "gated", {"spec": {"schedulingGates": None}})
    cluster.bound("gated")


@pytest.mark.parametrize("keys, reason, saying", [
    ({"time_limt": "1h"}, "Invalid", "allot.dev/time-limit"),
    ({"time_limit": "soon"}, "Invalid", "soon"),
    ({"idle_timeout": "1h"}, "Unsupported", "allot.dev/idle-timeout"),
    ({"gpus": "0.5"}, None, "Claim"),
])
def test_a_key_that_cannot_be_honoured_is_named_until_it_is_removed(cluster, keys, reason, saying):
    faulty = pod("p", keys=keys)
    cluster.create(node("n"), faulty)
    cluster.start()
    cluster.waits("p", reason, saying)
    removed = dict.fromkeys(faulty["metadata"]["annotations"])
    cluster.api.patch("Pod", "p", {"metadata": {"annotations": removed}})
    cluster.bound("p")


def test_room_nominated_by_another_scheduler_is_left_to_it(cluster):
    cluster.create(node("n"), pod("theirs", 8, schedulerName="default-scheduler",
                                  priorityClassName="high"))
    cluster.api.patch("Pod", "theirs", {"status": {"nominatedNodeName": "n"}}, part="status")
    cluster.start()
    cluster.create(pod("ours", 8, priorityClassName="low"))
    cluster.waits("ours")
