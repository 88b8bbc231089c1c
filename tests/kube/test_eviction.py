"""Eviction goes through the eviction API, within grace periods and disruption budgets."""

from api import Refused, path_of
from budgets import APP, allows
from harness import eventually
from objects import budget, denial, gang, node, nodes, pod


def test_a_victim_gets_its_own_grace_period_and_keeps_its_gpus_meanwhile(cluster):
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("victim", 8, preemptible=True, terminationGracePeriodSeconds=77))
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    cluster.waits("urgent", "WaitingForEviction", "victim")
    assert cluster.pod("victim")["metadata"]["deletionGracePeriodSeconds"] == 77
    assert allot.jobs()["default/victim"]["state"] == "stopping"
    cluster.kubelets.exits_when_told = lambda name: True
    cluster.bound("urgent")
    assert cluster.evicted() == ["victim"]


def test_a_firm_pod_is_never_a_victim(cluster):
    cluster.create(node("n"))
    cluster.start()
    cluster.run(pod("firm", 8, priorityClassName="low"))
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    cluster.waits("urgent", "Unschedulable")
    assert cluster.evicted() == []


def test_a_budget_sends_the_eviction_to_another_pod(cluster):
    cluster.create(nodes(2), budget("guard", APP, minAvailable=1))
    cluster.start()
    cluster.run(pod("guarded", 8, preemptible=True, labels=APP, priorityClassName="low"),
                pod("open", 8, preemptible=True))
    allows(cluster, 0)
    cluster.run(pod("urgent", 8, priorityClassName="high"))
    assert cluster.evicted() == ["open"]


def test_a_budget_for_half_a_gang_spares_all_of_it_until_it_allows_more(cluster):
    cluster.create(nodes(2), budget("guard", APP, minAvailable=1))
    cluster.start()
    cluster.run(gang("guarded", 2, 8, preemptible=True, labels=APP))
    allows(cluster, 1)
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    cluster.waits("urgent")
    assert cluster.evicted() == []
    cluster.api.patch("PodDisruptionBudget", "guard", {"spec": {"minAvailable": 0}})
    cluster.bound("urgent")
    cluster.gone("guarded-0", "guarded-1")
    assert cluster.evicted() == ["guarded-0", "guarded-1"]


def test_two_victims_do_not_both_count_on_a_budgets_one_disruption(cluster):
    cluster.create(node("n"), budget("guard", APP, minAvailable=1))
    cluster.start()
    cluster.run([pod(f"guarded-{index}", 4, preemptible=True, labels=APP) for index in range(2)])
    allows(cluster, 1)
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    cluster.waits("urgent")
    assert cluster.evicted() == []


def test_victims_are_chosen_on_a_node_that_the_pod_can_use(cluster):
    cluster.create(node("plain"), node("fast", labels={"disk": "ssd"}))
    cluster.start()
    cluster.run(pod("needed", 8, preemptible=True, nodeSelector={"disk": "ssd"}))
    cluster.run(pod("cheaper", 8, preemptible=True, priorityClassName="low"))
    cluster.run(pod("urgent", 8, priorityClassName="high", nodeSelector={"disk": "ssd"}))
    assert cluster.evicted() == ["needed"]


def test_a_budget_in_the_way_is_named(cluster):
    cluster.create(node("n"), budget("guard", APP, minAvailable=1))
    cluster.start(config={"queues": [{"name": "a", "quota": 8}, {"name": "b", "quota": 0}]})
    cluster.run(pod("guarded", 8, queue="b", preemptible=True, labels=APP))
    allows(cluster, 0)
    cluster.create(pod("owner", 8, queue="a"))
    cluster.waits("owner", saying="the disruption budget default/guard")


def test_freed_gpus_stay_kept_when_a_node_is_relabelled(cluster):
    cluster.kubelets.exits_when_told = lambda name: name != "slow"
    cluster.create(node("n"), node("cpu", gpus=0))
    cluster.start()
    cluster.run([pod(name, 4, preemptible=True, priorityClassName="low")
                 for name in ("quick", "slow")])
    cluster.create(pod("winner", 8))
    cluster.gone("quick")
    cluster.waits("winner", "WaitingForEviction")
    cluster.create(pod("late", 4, namespace="other"))
    cluster.waits("other/late")
    cluster.api.patch("Node", "cpu", {"metadata": {"labels": {"any": "thing"}}})
    cluster.create(node("new", gpus=0), pod("probe", 0, nodeSelector={"any": "thing"}))
    cluster.bound("probe")
    assert "other/late" not in cluster.placement()


def test_a_refused_eviction_leaves_no_half_gang(cluster):
    cluster.create(nodes(2),
                   denial("stay", "pods/eviction", "!(request.name in ['g-1', 'probe'])", "stay"))

    def in_force():
        try:
            cluster.api.call("POST", path_of("Pod", "probe") + "/eviction", {
                "apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "probe"}})
        except Refused as refusal:
            return "stay" in str(refusal)
    eventually(in_force)
    allot = cluster.start()
    cluster.run(gang("g", 2, 8, preemptible=True))
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    eventually(lambda: "spare" in [event["event"] for event in allot.events()])
    assert cluster.evicted() == []


def test_a_hold_keeps_its_guests_when_the_nodes_change(cluster):
    cluster.create(node("n"), node("cpu", gpus=0))
    cluster.start(config={"policy": {"hold_after": 0}})
    cluster.run(pod("elder", 4))
    cluster.create(pod("holder", 8))
    cluster.waits("holder")
    cluster.run(pod("guest", 4, preemptible=True))
    cluster.api.patch("Node", "cpu", {"metadata": {"labels": {"any": "thing"}}})
    cluster.run(pod("probe", 0, nodeSelector={"any": "thing"}))
    cluster.end("elder")
    cluster.bound("holder")
    assert cluster.evicted() == ["guest"]
