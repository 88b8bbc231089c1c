"""--shadow watches another scheduler's cluster, under a role that can only read."""

import json

from harness import eventually
from objects import node, nodes, pod


def theirs(name, gpus, **options):
    return pod(name, gpus, schedulerName="default-scheduler", **options)


def test_a_shadow_tells_what_it_would_have_done_and_does_none_of_it(cluster):
    cluster.create(nodes(2), theirs("running", 8, nodeName="n-0", preemptible=True),
                   theirs("web", 0, nodeName="n-0"))
    shadow = cluster.start("--shadow")
    cluster.create(theirs("pending", 8), pod("ours", 8, priorityClassName="high"))
    eventually(lambda: any(event["event"] == "start" and event["job"] == "default/ours"
                           for event in shadow.events()), shadow.events)
    assert set(shadow.jobs()) == {"default/running", "default/pending", "default/ours"}
    assert set(cluster.placement()) == {"running", "web"}
    assert cluster.evicted() == []
    assert "conditions" not in cluster.pod("ours")["status"]
    assert "allot" not in [lease["metadata"]["name"] for lease in cluster.api.list("Lease")]
    shadow.stop()
    assert "forbidden" not in shadow.log.read_text()


def test_what_a_shadow_saw_can_be_replayed(cluster, tmp_path):
    cluster.create(node("n"), theirs("done", 8, nodeName="n"))
    shadow = cluster.start("--shadow")
    cluster.running("done")
    cluster.end("done")
    cluster.create(theirs("next", 8, nodeName="n"))
    eventually(lambda: "default/next" in shadow.jobs())
    [seen] = eventually(lambda: [event for event in shadow.events()
                                 if event["event"] == "observed" and event["pod"] == "next"])
    assert (seen["job"], seen["namespace"], seen["node"]) == ("default/next", "default", "n")
    assert seen.keys() >= {"t", "seq", "id", "time", "actor", "shadow"}
    (tmp_path / "seen.yaml").write_text(shadow("scenario").stdout)
    journal = map(json.loads, shadow("sim", tmp_path / "seen.yaml", "--events",
                                     "-").stdout.splitlines())
    assert [event["job"].split("#")[0] for event in journal if event["event"] == "start"] == [
        "default/done", "default/next"]
