"""Crashes, lost watches, restarts of the API server, and the standby."""

import shutil
import signal
import time
from contextlib import closing

from devices import claiming, gpus, machine, nvidia_classes, wanted
from harness import eventually, run
from objects import gang, node, nodes, pod, queue
from obstacles import BindingBan, Relay
from surroundings import ALLOT


def holder(cluster):
    lease = cluster.api.get("Lease", "allot", "allot")
    return lease and lease["spec"].get("holderIdentity")


def start_via(cluster, relay):
    return cluster.start(
        kubeconfig=cluster.plane.kubeconfig_via(relay.port, cluster.folder / "relayed"))


def standby(cluster):
    return cluster.unstarted().launch().answers("/readyz")


def test_a_half_bound_gang_is_finished_after_a_crash_before_anyone_else_starts(cluster):
    ban = BindingBan(cluster, "half-2", "half-3", unforeseen=True)
    cluster.create(nodes(4), gang("half", 4, 8))
    allot = cluster.unstarted().launch()
    cluster.bound("half-0", "half-1")
    cluster.crash(allot)
    assert sorted(cluster.placement()) == ["half-0", "half-1"]
    ban.lift()
    cluster.create(pod("rival", 8, priorityClassName="high"))
    allot.start()
    assert len(set(cluster.bound("half-0", "half-1", "half-2", "half-3"))) == 4
    cluster.waits("rival")
    assert cluster.evicted() == []


def test_a_crash_and_the_loss_of_the_journal_lose_no_job(cluster):
    cluster.create(nodes(2), queue("a", quota=4), queue("b", quota=12))
    allot = cluster.start()
    cluster.run(gang("loan", 2, 8, queue="a", preemptible=True))
    cluster.create(pod("next", 8, queue="a", preemptible=True))
    cluster.waits("next")
    cluster.crash(allot)
    shutil.rmtree(allot.state)
    allot.start()
    cluster.settle()
    assert {name: job["state"] for name, job in allot.jobs().items() if "marker" not in name} == {
        "default/loan": "running", "default/next": "waiting"}
    assert cluster.evicted() == []


def test_the_journal_keeps_history_across_a_restart(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("past"))
    cluster.end("past")
    eventually(lambda: allot.jobs()["default/past"]["state"] == "succeeded")
    cluster.delete("past")
    allot.stop()
    allot.start()
    assert "finish" in [event["event"] for event in allot.events()
                        if event.get("job") == "default/past"]


def test_a_crash_in_the_middle_of_an_eviction_takes_no_second_victim(cluster):
    cluster.kubelets.exits_when_told = lambda name: False
    cluster.create(nodes(2))
    allot = cluster.start()
    cluster.run(pod("a", 8, preemptible=True), pod("b", 8, preemptible=True))
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    victims = eventually(cluster.evicted)
    cluster.crash(allot)
    allot.start()
    cluster.settle()
    cluster.delete(*victims)
    cluster.bound("urgent")
    assert cluster.evicted() == victims


def test_a_watch_resumes_where_it_was_cut(cluster, relay):
    cluster.create(node("n"))
    allot = start_via(cluster, relay)
    cluster.run(pod("old", 8))
    relay.cut()
    cluster.delete("old")
    cluster.create(pod("new", 8))
    assert allot.http("/healthz")[0] == 200
    relay.mend()
    cluster.bound("new")
    allot.stop()


def test_old_news_of_a_claim_does_not_free_its_device(cluster, relay):
    ban = BindingBan(cluster, "first", unforeseen=True)
    cluster.create(nvidia_classes(), machine("n", gpus(1)))
    allot = start_via(cluster, relay)
    cluster.create(claiming("first", wanted()))
    cluster.waits("first", saying="banned")
    with relay.delaying_watches(cluster) as (watches, backlog):
        time.sleep(2)  # it is given the device again, and gives it back again
        cluster.create(claiming("second", wanted()))
        time.sleep(0.3)
        old_news = len(backlog)
        ban.lift()
        time.sleep(4)  # and a third time it would be bound
        for _ in range(old_news):
            watches.sendall(backlog.pop(0))
        time.sleep(1)
    eventually(lambda: any(cluster.placement().values()), cluster.describe)
    cluster.settle()
    claims = cluster.api.list("ResourceClaim")
    assert sum("allocation" in claim.get("status", {}) for claim in claims) == 1
    allot.stop()


def test_a_pod_that_went_unseen_is_missed_at_the_next_list(cluster, relay):
    cluster.create(nodes(2), queue("team", quota=16))
    allot = start_via(cluster, relay)
    cluster.run(pod("old", 8, queue="team"), pod("stays", 8, queue="team", preemptible=True))
    relay.cut()
    cluster.delete("old")
    cluster.plane.restart_apiserver()  # it then remembers no change from before
    cluster.create(pod("new", 8, queue="team"))
    relay.mend()
    cluster.running("new")
    assert {job["name"] for job in allot.listed("ps")} == {"default/stays", "default/new"}
    assert cluster.evicted() == []
    allot.stop()


def test_allot_outlasts_its_api_server_and_may_start_before_it(cluster):
    cluster.create(nodes(2), queue("team", quota=16))
    first = cluster.start()
    cluster.run(pod("before", 8, queue="team", preemptible=True))
    cluster.plane.script("stop-apiserver")
    try:
        second = cluster.unstarted().launch().answers("/healthz")
        assert second.http("/readyz")[0] == 503
        assert first.http("/healthz")[0] == 200
    finally:
        cluster.plane.script("start-apiserver")
    second.answers("/readyz")
    cluster.run(pod("after", 8, queue="team"))
    assert cluster.evicted() == []


def test_connections_that_fall_silent_are_replaced(cluster, relay):
    cluster.create(node("n"))
    allot = start_via(cluster, relay)
    relay.forget()
    cluster.run(pod("p"))
    allot.stop()


def test_the_standby_names_the_leader_and_takes_over_when_that_stops(cluster):
    cluster.create(node("n"))
    leader = cluster.start()
    second = standby(cluster)
    eventually(lambda: holder(cluster) in second("ps", status=1).stderr)
    cluster.run(pod("first", 4))
    leader.stop()
    second.leads()
    cluster.run(pod("second", 4))
    cluster.create(pod("third"))
    cluster.waits("third")


def test_a_command_finds_the_leader_behind_a_service(cluster):
    class Service(Relay):
        """Sends the first two connections to the standby."""

        def carry(self, near):
            self.requests.append(near)
            self.target = ports[len(self.requests) > 2]
            super().carry(near)

    cluster.create(node("n"), pod("p"))
    leader = cluster.start()
    ports = [int(allot.url.rsplit(":", 1)[1]) for allot in (standby(cluster), leader)]
    cluster.bound("p")
    with closing(Service(0)) as service:
        env = {"ALLOT_SERVER": f"http://127.0.0.1:{service.port}",
               "ALLOT_TOKEN": cluster.user("reader")}
        eventually(lambda: "default/p" in run(ALLOT, "ps", env=env, status=None).stdout)
        service.requests.clear()
        assert "default/p" in run(ALLOT, "ps", env=env).stdout


def test_the_standby_takes_over_after_kill_9(cluster):
    cluster.create(node("n"))
    leader = cluster.start()
    standby(cluster)
    dead = holder(cluster)
    leader.kill()
    cluster.run(pod("p"))
    assert holder(cluster) != dead


def test_a_frozen_leader_writes_nothing_when_it_thaws(cluster):
    cluster.create(node("n"))
    frozen = cluster.start()
    frozen.process.send_signal(signal.SIGSTOP)
    cluster.create(pod("stale", 8))
    second = standby(cluster)
    cluster.create(pod("urgent", 8, priorityClassName="high"))
    cluster.bound("urgent")
    leader = holder(cluster)
    frozen.process.send_signal(signal.SIGCONT)
    eventually(lambda: leader in frozen("ps", status=None).stderr)
    cluster.waits("stale")
    assert holder(cluster) == leader
    assert len(second.listed("ps")) == 2


def test_the_queue_crd_may_be_missing_and_come_later(cluster):
    cluster.api.delete("CustomResourceDefinition", "queues.allot.dev")
    try:
        eventually(lambda: not cluster.api.get("CustomResourceDefinition", "queues.allot.dev"))
        cluster.create(node("n"))
        cluster.start()
        cluster.run(pod("plain"))
    finally:
        cluster.plane.install_crd()
    cluster.create(queue("late"))
    cluster.run(pod("queued", queue="late"))
