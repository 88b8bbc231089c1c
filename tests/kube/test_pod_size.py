"""What a pod needs of a node, to the last byte."""

import pytest

from api import STRATEGIC
from objects import container, node, pod, thing

MIG = "nvidia.com/mig-1g.10gb"


def sidecar(name, cpu):
    return container(name, cpu=cpu, restartPolicy="Always")


@pytest.mark.parametrize("wanted, resource, enough, too_little", [
    ({"memory": "0.1Gi"}, "memory", "107374183", "107374182"),
    ({"memory": "129e6"}, "memory", "129M", "128999999"),
    ({"cpu": "1.001"}, "cpu", "1001m", "1"),
    ({"gpus": 1000}, "nvidia.com/gpu", "1k", "999"),
    ({"resources": {"ephemeral-storage": "1Gi"}}, "ephemeral-storage", "1Gi", "1073741823"),
    ({"cpu": 1, "resources": {"hugepages-2Mi": "4Mi"}}, "hugepages-2Mi", "4Mi", "2Mi"),
    ({"resources": {"example.com/nic": 2}}, "example.com/nic", "2", "1"),
    ({"gpus": 0, "resources": {MIG: 2}}, MIG, "2", "1"),
    ({"cpu": 1, "initContainers": [container("init", cpu=3)]}, "cpu", "3", "2999m"),
    ({"cpu": 1, "initContainers": [sidecar("before", 1), container("init", cpu=4),
                                   sidecar("after", 2)]}, "cpu", "5", "4999m"),
    ({"cpu": 1, "runtimeClassName": "heavy"}, "cpu", "1250m", "1249m"),
], ids=["thousandths", "exponent", "millicores", "kilo", "storage", "huge pages", "extended", "mig",
        "init", "sidecars", "overhead"])
def test_a_pod_fits_only_a_node_with_all_that_it_needs(cluster, wanted, resource, enough,
                                                       too_little):
    cluster.create(thing("RuntimeClass", "heavy", handler="heavy",
                         overhead={"podFixed": {"cpu": "250m"}}),
                   node("small", resources={resource: too_little}), pod("p", **wanted))
    cluster.start()
    cluster.waits("p", "Unschedulable")
    cluster.create(node("exact", resources={resource: enough}))
    assert cluster.bound("p") == ["exact"]


def test_amounts_below_a_mib_add_up_exactly(cluster):
    cluster.create(node("n", memory="3M"))
    cluster.start()
    cluster.run([pod(f"p-{index}", memory="1M") for index in range(3)])
    cluster.create(pod("byte", memory=1))
    cluster.waits("byte", "Unschedulable")


def test_resources_may_be_stated_for_the_whole_pod(cluster):
    whole = pod("whole")
    whole["spec"]["resources"] = {"requests": {"cpu": "3"}}
    cluster.create(node("n", cpu=4))
    cluster.start()
    cluster.run(whole)
    cluster.create(pod("next", cpu=2))
    cluster.waits("next", "Unschedulable")


def test_a_resize_changes_what_is_free(cluster):
    def resize(cpu):
        change = {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}
        cluster.api.patch("Pod", "grower", {"spec": change}, part="resize", how=STRATEGIC)

    cluster.create(node("n", cpu=4))
    cluster.start()
    cluster.run(pod("grower", cpu=1))
    resize("3")
    cluster.create(pod("next", cpu=2))
    cluster.waits("next", "Unschedulable")
    resize("2")
    cluster.bound("next")


def test_a_node_takes_only_so_many_pods(cluster):
    cluster.create(node("n", pods=2))
    cluster.start()
    cluster.run(pod("a", 0), pod("b", 0))
    cluster.create(pod("c", 0))
    cluster.waits("c", "Unschedulable", "pod")
    cluster.end("a")
    cluster.bound("c")


def test_other_schedulers_pods_count_against_nodes_and_are_left_alone(cluster):
    cluster.create(node("n"), pod("theirs", 6, schedulerName="other", nodeName="n",
                                  preemptible=True), pod("unplaced", schedulerName="other"))
    cluster.start()
    cluster.create(pod("ours", 3, priorityClassName="high"))
    cluster.waits("ours", "Unschedulable")
    assert cluster.evicted() == []
    cluster.end("theirs")
    cluster.bound("ours")
    assert "unplaced" not in cluster.placement()
    assert "conditions" not in cluster.pod("unplaced")["status"]


def test_a_terminating_pod_keeps_its_gpus_until_it_is_gone(cluster):
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.create(node("n"))
    cluster.start()
    cluster.run(pod("leaving", 8))
    cluster.api.delete("Pod", "leaving", grace=None)
    cluster.create(pod("next", 8))
    cluster.waits("next")
    cluster.delete("leaving")
    cluster.bound("next")
