"""Conditions, Events and commands, and who may see what."""

import json

from api import path_of
from cluster import condition_of
from harness import eventually
from objects import gang, node, pod


def test_commands_tell_of_pods_by_their_names(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("holder", 8))
    pods = cluster.submit("train", 2, 4)
    cluster.waits(pods[0], "Unschedulable", "holder")
    jobs = allot.jobs()
    assert {name: job["state"] for name, job in jobs.items()} == {
        "default/holder": "running", "default/train": "waiting"}
    for name in (jobs["default/train"]["id"], "default/train", f"default/{pods[1]}"):
        assert allot.listed("show", name)["name"] == "default/train"
        assert "holder" in allot("why", name).stdout
    assert "default/nobody" in allot("why", "default/nobody", status=2).stderr
    assert "default/holder" in allot("ps").stdout
    assert "default" in allot("queues").stdout
    cluster.end("holder", exit_code=3)
    cluster.bound(*pods)
    assert allot.listed("show", "default/holder")["state"] == "failed"
    assert [event["event"] for event in allot.events() if event.get("job") == "default/holder"] == [
        "submit", "start", "ready", "finish"]


def test_a_bound_pod_never_says_that_it_waits(cluster):
    cluster.create(node("n"), pod("filler", 8, nodeName="n"), gang("g", 8))
    cluster.start()
    cluster.waits("g-0")
    cluster.end("filler")
    cluster.running(*cluster.pods("g-"))
    cluster.settle()
    assert {condition_of(cluster.pod(name), "PodScheduled")["status"]
            for name in cluster.pods("g-")} == {"True"}


def test_a_waiting_pod_is_not_written_to_at_every_change(cluster):
    cluster.create(node("n"), pod("filler", 1, nodeName="n"), pod("patient", 8))
    cluster.start()
    cluster.waits("patient")
    eventually(lambda: cluster.events_of("patient"))
    for index in range(30):
        cluster.create(pod(f"brief-{index}", 1 + index % 7))
        cluster.bound(f"brief-{index}")
        cluster.delete(f"brief-{index}")
    cluster.settle()
    writes = [change for change in cluster.pod_changes()
              if change.after and change.after["metadata"]["name"] == "patient"]
    assert len(writes) < 15
    assert len(cluster.events_of("patient")) < 5


def test_a_token_shows_the_namespaces_where_it_may_list_pods(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("mine", namespace="vision"), pod("secret", 7, namespace="speech"))
    cluster.create(pod("next", 2, namespace="vision"))
    assert "secret" not in cluster.waits("vision/next")
    ada = cluster.user("ada", "vision")
    assert set(allot.jobs(token=ada)) == {"vision/mine", "vision/next"}
    assert len(allot.jobs(token=cluster.user("auditor"))) == 3
    assert allot("show", "speech/secret", token=ada, status=None).returncode != 0
    assert "secret" not in allot("why", "vision/next", token=ada).stdout
    events = allot.events(token=ada)
    assert "vision/mine" in json.dumps(events) and "secret" not in json.dumps(events)
    assert allot("queues", token=ada).stdout


def test_the_api_needs_a_valid_token_and_the_probes_none(cluster):
    allot = cluster.start()
    assert [allot.http(path)[0] for path in ("/healthz", "/readyz", "/v1/jobs")] == [200, 200, 401]
    assert allot.http("/v1/jobs", "made-up")[0] == 401
    cluster.user("ada")
    request = {"spec": {"audiences": ["something-else"]}}
    foreign = cluster.api.call("POST", path_of("ServiceAccount", "ada") + "/token", request)
    assert allot.http("/v1/jobs", foreign["status"]["token"])[0] == 401
    assert allot.http("/v1/jobs", cluster.api.token)[0] == 200
