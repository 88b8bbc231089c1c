"""Eviction goes through the eviction API, within grace periods and disruption budgets."""

from harness import eventually
from objects import budget, gang, node, nodes, pod

APP = {"app": "guarded"}


def allows(cluster, count):
    """Waits for the budget's controller."""
    def counted():
        found = cluster.api.get("PodDisruptionBudget", "guard")
        status = found["status"]
        return (status.get("observedGeneration") == found["metadata"]["generation"]
                and status["currentHealthy"] == len(cluster.pods("guarded"))
                and status["disruptionsAllowed"] == count)
    eventually(counted)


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
