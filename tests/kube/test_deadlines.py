"""Deadlines, promises, and sizes from `speeds`."""

import json

import pytest

from cluster import condition_of
from harness import eventually, submit
from objects import HOSTNAME, gang, node, nodes, pod, queue, thing, urgent

CONDITION = "allot.dev/DeadlinePromised"
PROGRESS = "status.allot.dev/progress"
DUE = {"deadline": "2h", "estimate": "1h"}
SIZED = {"speeds": "1=0.3,2=0.6,4=1", "checkpoint": "signal"}


def stands(cluster, name, reason):
    """Waits until the pod has been told that of its deadline, and returns the condition."""
    def told(item):
        condition = condition_of(item, CONDITION)
        return condition.get("reason") == reason and condition

    return cluster.until(name, told)


def notices(allot):
    return [(event["event"], event["job"]) for event in allot.events()
            if event["event"] in ("promise", "risk")]


def announced(cluster, name):
    return [event["reason"] for event in cluster.events_of(name)
            if event["reason"].startswith("Deadline")]


def test_a_promise_shows_everywhere_and_protects_a_preemptible_pod(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("due", 8, keys=DUE, preemptible=True))
    assert stands(cluster, "due", "Promised")["status"] == "True"
    job = allot.listed("show", "default/due")
    assert (job["promised"], job["deadline"], job["estimate"]) == (True, "2h", "1h")
    assert "promised" in allot("why", "default/due").stdout
    assert eventually(lambda: announced(cluster, "due")) == ["DeadlinePromised"]
    cluster.create(urgent(8))
    cluster.waits("urgent", "Unschedulable")
    assert cluster.evicted() == []
    assert notices(allot) == [("promise", "default/due")]
    cluster.end("due")
    cluster.bound("urgent")
    assert "by its deadline, which was promised" in allot("why", "default/due").stdout


@pytest.mark.parametrize("keys, saying", [({"deadline": "10m", "estimate": "1h"}, "earliest"),
                                          ({"deadline": "10m"}, "estimate")])
def test_what_is_not_promised_runs_all_the_same_and_is_told(cluster, keys, saying):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("due", keys=keys))
    condition = stands(cluster, "due", "NotPromised")
    assert condition["status"] == "False" and saying in condition["message"]
    assert eventually(lambda: announced(cluster, "due")) == ["DeadlineNotPromised"]
    assert allot.listed("show", "default/due")["promised"] is False
    assert saying in allot("why", "default/due").stdout


def test_a_waiting_pod_is_told_the_earliest_deadline_and_may_ask_for_that(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("elder", 8, keys={"time_limit": "3h"}))
    cluster.create(pod("due", 8, keys=DUE))
    cluster.waits("due", "Unschedulable", "earliest")
    cluster.api.patch("Pod", "due", {"metadata": {"annotations": {"allot.dev/deadline": "5h"}}})
    stands(cluster, "due", "Promised")
    cluster.api.patch("Pod", "due", {"metadata": {"annotations": {"allot.dev/deadline": "3h"}}})
    stands(cluster, "due", "NotPromised")
    assert allot.listed("show", "default/due")["promised"] is False


@pytest.mark.parametrize("keeps_journal", [True, False])
def test_promises_outlive_new_nodes_and_a_new_leader_and_are_made_once(cluster, keeps_journal):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("first", 8, keys=DUE, preemptible=True))
    cluster.create(pod("second", 8, keys={"deadline": "4h", "estimate": "1h"}))
    for name in ("first", "second"):
        stands(cluster, name, "Promised")
    cluster.create(node("cpu", gpus=0, labels={"any": "thing"}))
    cluster.run(pod("probe", 0, nodeSelector={"any": "thing"}))
    made = [("promise", "default/first"), ("promise", "default/second")]
    assert notices(allot) == made
    allot.stop()
    allot = allot.start() if keeps_journal else cluster.start()
    cluster.create(urgent(8))
    cluster.waits("urgent")
    assert [job["promised"] for job in allot.listed("ps")] == [True, True, False, False]
    cluster.end("first")
    cluster.bound("second")
    assert cluster.evicted() == []
    assert notices(allot) == (made if keeps_journal else [])
    assert announced(cluster, "first") == announced(cluster, "second") == ["DeadlinePromised"]


def test_a_new_leader_keeps_a_promised_place_from_those_that_wait(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("elder", 4, keys={"time_limit": "10m"}))
    cluster.create(pod("due", 8, keys=DUE))
    stands(cluster, "due", "Promised")
    cluster.create(pod("endless", 4))
    cluster.waits("endless", saying="is promised")
    allot.stop()
    cluster.start()
    cluster.settle()
    cluster.end("elder")
    cluster.bound("due")
    assert "endless" not in cluster.placement()


def test_a_promise_outlasts_a_hold_behind_it(cluster):
    cluster.create(node("n"))
    allot = cluster.start(config={"policy": {"hold_after": "0s"}})
    cluster.run(pod("due", 4, keys=DUE, preemptible=True))
    stands(cluster, "due", "Promised")
    cluster.create(urgent(8))
    cluster.waits("urgent")
    cluster.create(node("cpu", gpus=0, labels={"any": "thing"}))
    cluster.run(pod("probe", 0, nodeSelector={"any": "thing"}))
    assert notices(allot) == [("promise", "default/due")]
    assert cluster.evicted() == []


def test_a_run_past_its_estimate_puts_the_promise_at_risk_and_ends_its_protection(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("due", 8, keys={"deadline": "1h", "estimate": "1s"}, preemptible=True))
    assert stands(cluster, "due", "AtRisk")["status"] == "False"
    eventually(lambda: "DeadlineAtRisk" in announced(cluster, "due"))
    allot.stop()
    assert "at risk: its work takes longer" in allot.start()("why", "default/due").stdout
    cluster.run(urgent(8))
    assert notices(allot) == [("promise", "default/due"), ("risk", "default/due")]


def test_a_lost_node_puts_a_waiting_pods_promise_at_risk(cluster):
    cluster.create(node("n"), node("cpu", gpus=0))
    allot = cluster.start()
    cluster.run(pod("elder", 8, keys={"time_limit": "10m"}))
    cluster.create(pod("due", 8, keys=DUE))
    stands(cluster, "due", "Promised")
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": True}})
    stands(cluster, "due", "AtRisk")
    cluster.waits("due", saying="at risk")
    risk, = [event for event in allot.events() if event["event"] == "risk"]
    assert risk["cause"] == "hardware"


def test_a_promised_gang_is_shrunk_only_as_far_as_its_deadline_allows(cluster):
    cluster.create(node("n", gpus=4))
    allot = cluster.start()
    keys = {"min_replicas": 1, "deadline": "130m", "estimate": "1h"}
    cluster.run(gang("g", 4, keys=keys, preemptible=True))
    stands(cluster, "g-0", "Promised")
    cluster.run(urgent(2))
    cluster.create(urgent(1, "more"))
    cluster.waits("more", "Unschedulable")
    assert cluster.evicted() == ["g-2", "g-3"]
    assert notices(allot) == [("promise", "default/g")]


def test_a_deadline_shrinks_a_gang_that_has_speeds_and_it_grows_back(cluster):
    cluster.create(node("n", gpus=4))
    allot = cluster.start()
    first = cluster.submit("g", 4, keys=SIZED, preemptible=True)
    cluster.running(*first)
    cluster.run(pod("due", 2, keys=DUE))
    stands(cluster, "due", "Promised")
    cluster.end("due")
    eventually(lambda: len(allot.jobs()["default/g"]["placement"]) == 4, cluster.describe)
    assert cluster.evicted() == first[2:]


def test_a_gang_with_speeds_gives_up_its_highest_ranks_on_a_node(cluster):
    keys = {"speeds": "1=0.5,2=0.6,3=0.9,4=1", "checkpoint": "signal"}
    cluster.create(node("n", gpus=4), gang("g", 4, keys=keys, preemptible=True))
    cluster.start()
    cluster.running(*cluster.pods_of("g-", 4))
    cluster.run(urgent(2))
    assert cluster.evicted() == ["g-2", "g-3"]


def test_a_gang_makes_room_on_one_node_and_grows_back_on_others(cluster):
    cluster.create(node("n", gpus=4))
    allot = cluster.start()
    first = cluster.submit("g", 4, keys=SIZED, preemptible=True)
    cluster.running(*first)
    cluster.create(nodes(2, gpus=1))
    cluster.run(pod("probe", 0, nodeSelector={HOSTNAME: "n-1"}))
    assert cluster.run(pod("due", 2, keys=DUE)) == ["n"]
    eventually(lambda: {"n-0", "n-1"} <= {node for name, node in cluster.placement().items()
                                          if name != "probe"}, cluster.describe)
    assert cluster.evicted() == first[2:]
    assert notices(allot) == [("promise", "default/due")]


def test_a_deadline_buys_no_share_from_another_queue(cluster):
    cluster.create(node("n", gpus=4), gang("g", 4, queue="a", keys=SIZED, preemptible=True))
    cluster.start(config={"queues": [{"name": "a", "quota": 2}, {"name": "b", "quota": 2}]})
    cluster.running(*cluster.pods_of("g-", 4))
    keys = {**SIZED, "estimate": "1h", "deadline": "70m"}
    cluster.create(gang("due", 4, queue="b", keys=keys, preemptible=True))
    stands(cluster, "due-0", "NotPromised")
    cluster.running("due-0", "due-1")
    cluster.waits("due-2", saying="runs with 2 of its 4 pods, and needs more for its deadline")
    assert cluster.evicted() == ["g-2", "g-3"]


def test_a_promised_gang_that_loses_pods_takes_what_another_can_spare(cluster):
    cluster.create(node("n", gpus=4), gang("g", 4, keys=SIZED, preemptible=True))
    allot = cluster.start()
    cluster.running(*cluster.pods_of("g-", 4))
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": True}})
    cluster.create(nodes(2, gpus=1))
    keys = {"min_replicas": 1, "estimate": "1h", "deadline": "90m"}
    first, last = cluster.submit("due", 2, keys=keys, preemptible=True)
    stands(cluster, first, "Promised")
    cluster.api.patch("Node", *cluster.running(last), {"spec": {"unschedulable": True}})
    cluster.kubectl("create", "--raw", f"/api/v1/namespaces/default/pods/{last}/eviction", "-f",
                    "-", input=json.dumps({"apiVersion": "policy/v1", "kind": "Eviction",
                                           "metadata": {"name": last}}))
    assert "hardware" in stands(cluster, first, "AtRisk")["message"]
    cluster.api.patch("Node", "n", {"spec": {"unschedulable": False}})
    stands(cluster, first, "Promised")
    assert cluster.evicted() == [last, "g-2", "g-3"]
    assert [event for event, _ in notices(allot)] == ["promise", "risk", "promise"]


def test_a_promised_gang_does_not_grow_onto_a_place_that_is_promised_to_another(cluster):
    cluster.create(node("n", gpus=4), node("m", gpus=1))
    allot = cluster.start()
    cluster.run([pod(name, 2, keys={"time_limit": "10m"}) for name in ("elder", "brief")])
    keys = {"min_replicas": 1, "estimate": "2h", "deadline": "5h"}
    cluster.create(gang("g", 2, keys=keys, preemptible=True), pod("due", 4, keys=DUE))
    for name in ("g-0", "due"):
        stands(cluster, name, "Promised")
    cluster.end("brief")
    cluster.waits("g-1", saying="is promised")
    cluster.end("elder")
    cluster.bound("due")
    assert [event for event, _ in notices(allot)] == ["promise", "promise"]


def test_a_pod_that_never_preempts_shrinks_nobody(cluster):
    cluster.create(node("n", gpus=4), gang("g", 4, keys=SIZED, preemptible=True),
                   thing("PriorityClass", "polite", value=0, preemptionPolicy="Never"))
    cluster.start()
    cluster.running(*cluster.pods_of("g-", 4))
    cluster.create(pod("polite", keys=DUE, priorityClassName="polite"))
    cluster.waits("polite", "Unschedulable")
    assert cluster.evicted() == []


def test_a_new_leader_reads_a_jobs_work_from_its_pods(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("due", keys=DUE), pod("garbled", keys=DUE))
    for name in ("due", "garbled"):
        stands(cluster, name, "Promised")
    allot.stop()
    progress = json.loads(cluster.pod("due")["metadata"]["annotations"][PROGRESS])
    progress["since_ms"] -= 3_600_000
    for name, text in (("due", json.dumps(progress)), ("garbled", '{"speed": "x"')):
        cluster.api.patch("Pod", name, {"metadata": {"annotations": {PROGRESS: text}}})
    allot = cluster.start()
    stands(cluster, "due", "AtRisk")
    eventually(lambda: allot.listed("show", "default/garbled")["promised"])


def test_a_gang_with_speeds_runs_at_its_listed_sizes_only(cluster):
    cluster.create(node("n", gpus=3), gang("g", 4, keys=SIZED, preemptible=True))
    cluster.start()
    cluster.running("g-0", "g-1")
    cluster.waits("g-2", "Unschedulable", "runs with 2 of its 4 pods")
    cluster.create(node("m", gpus=1))
    cluster.running("g-2", "g-3")
    cluster.run(urgent(1))
    eventually(lambda: len(cluster.evicted()) == 2)
    assert len(cluster.pods_of("g-", 2)) == 2


def test_with_the_goal_of_saving_a_gang_gets_what_its_deadline_needs(cluster):
    cluster.create(nodes(1), gang("g", 4, keys={**SIZED, **DUE}, preemptible=True))
    cluster.start(config={"policy": {"goal": "saving"}})
    stands(cluster, "g-0", "Promised")
    cluster.waits("g-2", "WaitingForGang", "saving")
    assert sorted(cluster.placement()) == ["g-0", "g-1"]


def test_what_cannot_be_honoured_is_refused_by_name(cluster):
    cases = {"slices": ({"speeds": "1g=0.4,7g=1"}, "Unsupported", "allot.dev/speeds by slice"),
             "sizes": ({"speeds": "1=0.5,2=1"}, "Invalid", "allot.dev/speeds lists 2"),
             "port": ({"port": 80}, "Unsupported", "allot.dev/port"),
             "sleep": ({"sleep_after": "1m"}, "Unsupported", "allot.dev/sleep-after"),
             "many": ({"concurrency": 2}, "Unsupported", "allot.dev/concurrency"),
             "late": ({"deadline": "2001-01-01 00:00Z"}, "Invalid", "is in the past")}
    cluster.create(node("n"), queue("default"), queue("serving", defaults={"port": 80}),
                   [pod(name, keys=keys) for name, (keys, _, _) in cases.items()],
                   pod("heir", queue="serving"))
    cluster.start()
    for name, (_, reason, saying) in cases.items():
        cluster.waits(name, reason, saying)
    cluster.waits("heir", "Unsupported", "port")


def test_a_scenario_replays_deadlines_and_speeds(cluster, tmp_path):
    cluster.create(node("n"), pod("faulty", keys={"speeds": "2=1"}))
    allot = cluster.start()
    cluster.run(gang("g", 4, keys={**SIZED, **DUE}, preemptible=True))
    (tmp_path / "seen.json").write_text(allot("scenario").stdout)
    allot("sim", tmp_path / "seen.json", "--events", tmp_path / "events")
    assert '"event":"promise"' in (tmp_path / "events").read_text()


def test_submit_carries_the_keys_and_says_what_allot_answers(cluster):
    cluster.create(node("n"))
    cluster.start()
    done = submit(cluster, *"--image i --speeds 1=0.6,2=1 --estimate 1h --deadline 2h".split())
    assert "is promised" in done.stderr
    job = cluster.api.get("Job", done.stdout.strip().split("/")[1])
    assert job["spec"]["parallelism"] == 2
    assert job["spec"]["template"]["metadata"]["annotations"] == {
        "allot.dev/speeds": '{"1":0.6,"2":1.0}', "allot.dev/estimate": "1h",
        "allot.dev/deadline": "2h"}
    assert "earliest" in submit(cluster, *"--image i --estimate 1h --deadline 1m".split()).stderr
    assert "cannot start" in submit(cluster, *"--image i --queue no --deadline 1m".split()).stderr
