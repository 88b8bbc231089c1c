"""A service as a job: sleeping, growing, failing, being evicted, and outliving the server."""

import json
import signal
import socket
from pathlib import Path

import pytest

from serving import (REPLICA, SLEEPY, Service, arrivals, ask, check_never_overbooked,
                     let_time_pass)
from support import (allot, ended, events, eventually, finish, gpus_of, listed, logged, reaches,
                     refusal, show, sleeper, story, submit, until_exists)
from surroundings import ROOT, free_port


def replica_after(script):
    return ["sh", "-c", f'{script}; exec "$@"', "sh", *REPLICA]


def test_it_sleeps_until_asked_and_gives_its_gpu_back(server):
    service = Service(*SLEEPY)
    allot("wait", "--ready", service.id)
    assert f"is asleep: it has no GPUs until a request comes to port {service.port}" in allot(
        "why", service.id).stdout
    for attempt in [1, 2]:
        assert service.ask("/", b"!") == (200, b"%d.0!" % attempt)
        service.sleeps()
        assert [gpu["free"] for gpu in listed("gpus")] == [1] * 4
    assert story(service.id) == ["submit"] + ["start", "ready", "sleep"] * 2
    assert allot("logs", service.id).stdout == "replica 1.0\nreplica 2.0\n"
    assert [job["id"] for job in listed("ps", "--all")] == [1] and sleeper() == 2
    finish(service.id)
    assert show(service.id)["state"] == "cancelled"
    socket.create_server(("127.0.0.1", service.port)).close()


def test_without_sleep_after_all_its_replicas_run_and_each_is_examined(server):
    service = Service("--replicas", 3, "--prepare", "touch prepared.$ALLOT_PORT",
                      "--verify", "touch verified.$ALLOT_PORT", "--live", "touch live.$ALLOT_PORT")
    allot("wait", "--ready", service.id)
    ports = {replica["port"] for replica in show(service.id)["placement"]}
    assert len(ports - {service.port}) == 3
    for stage in ["prepared", "verified", "live"]:
        eventually(lambda: {int(file.suffix[1:]) for file in Path().glob(f"{stage}.*")} == ports)
    answers = [service.ask_later("/wait/go") for _ in range(3)]
    assert sorted(arrivals("go", 3)) == ["1.0", "1.1", "1.2"]
    Path("go").touch()
    assert [answer.result()[0] for answer in answers] == [200] * 3
    assert service.sizes() == [("start", 3)]


def test_a_request_is_held_until_its_replica_is_verified(server):
    service = Service(*SLEEPY, "--verify", until_exists("good"))
    answer = service.ask_later("/wait/good")
    eventually(lambda: show(service.id)["stage"] == "verify")
    service.has(held=1, active=0)
    assert not Path("good.at").exists()
    Path("good").touch()
    assert answer.result() == (200, b"1.0")


@pytest.mark.parametrize("probe", ["http://127.0.0.1:$ALLOT_PORT/wait/go",
                                   "http://localhost:{}/wait/go"])
def test_a_probe_reaches_the_replica_and_not_the_proxy(server, probe):
    port = free_port()
    job = submit("--port", port, "--ready", probe.format(port), "--live", f"tcp:{port}",
                 "--", *REPLICA)
    arrivals("go")
    assert show(job)["traffic"] == {"held": 0, "active": 0}
    Path("go").touch()
    allot("wait", "--ready", job)


def test_replicas_are_added_for_a_line_and_released_one_by_one(server):
    service = Service(*SLEEPY, "--replicas", 3, "--concurrency", 1, "--gpus", 0.25)
    first = service.ask_later("/wait/first")
    arrivals("first")
    rest = [service.ask_later("/wait/rest") for _ in range(6)]
    assert sorted(arrivals("rest", 2)) == ["2.1", "3.2"]
    service.has(held=4, active=3)
    assert len(set(gpus_of(service.id))) == 3
    assert {job["id"] for gpu in listed("gpus") for job in gpu["jobs"]} == {service.id}
    Path("rest").touch()
    assert [answer.result()[0] for answer in rest] == [200] * 6
    service.has_replicas(1)
    Path("first").touch()
    assert first.result() == (200, b"1.0")
    service.sleeps()
    assert service.sizes() == [("start", 1), ("resize", 2), ("resize", 3), ("resize", 2),
                               ("resize", 1), ("sleep", 0)]


def test_without_concurrency_nothing_is_held_and_the_last_used_replica_is_preferred(server):
    service = Service("--sleep-after", "1h", "--replicas", 2)
    answers = [service.ask_later("/wait/go") for _ in range(3)]
    arrivals("go", 3)
    service.has_replicas(2)
    Path("go").touch()
    assert [answer.result()[0] for answer in answers] == [200] * 3
    logged(service.id, "replica 2.1")
    names = [service.ask()[1] for _ in range(10)]
    assert sum(one != other for one, other in zip(names, names[1:])) <= 1


def test_min_replicas_wake_and_sleep_together(server):
    service = Service(*SLEEPY, "--replicas", 4, "--min-replicas", 2)
    answer = service.ask_later("/wait/go")
    arrivals("go")
    let_time_pass()
    Path("go").touch()
    assert answer.result()[0] == 200
    service.sleeps()
    assert service.sizes() == [("start", 2), ("sleep", 0)]


def test_to_wake_it_waits_its_turn_or_evicts(server):
    other = sleeper("--gpus", 4, "--preemptible")
    patient, urgent = Service(*SLEEPY), Service(*SLEEPY, "--priority", 1, "--gpus", 4)
    waiting = patient.ask_later()
    reaches(patient.id, "waiting")
    assert "held by job 1 (sleep)" in allot("why", patient.id).stdout
    answer = urgent.ask_later("/wait/go")
    arrivals("go")
    assert show(other)["last_eviction"]["for_id"] == urgent.id
    assert listed("why", other)["refusal"]["shortfalls"][0]["holders"][0]["id"] == urgent.id
    finish(other)
    Path("go").touch()
    assert answer.result()[0] == waiting.result()[0] == 200
    check_never_overbooked()


def test_an_evicted_replica_finishes_its_requests_and_gets_no_more(server):
    service = Service(*SLEEPY, "--gpus", 4, "--preemptible")
    begun = service.ask_later("/wait/go")
    arrivals("go")
    urgent = sleeper("--priority", 1)
    reaches(service.id, "stopping")
    later = service.ask_later()
    service.has(held=1, active=1)
    Path("go").touch()
    assert begun.result() == (200, b"1.0")
    reaches(urgent, "running")
    assert show(service.id).items() >= {"state": "waiting", "evictions": 1}.items()
    finish(urgent)
    assert later.result() == (200, b"2.0")
    assert story(service.id)[:6] == ["submit", "start", "ready", "evict", "stop", "start"]


def test_a_request_that_outlasts_the_grace_is_sent_to_another_replica(server):
    service = Service(*SLEEPY, "--stop-grace", "0.1s")
    body = bytes(range(256)) * 8192
    answer = service.ask_later("/wait/go", body)
    arrivals("go")
    allot("drain", gpus_of(service.id)[0], "--evict")
    assert arrivals("go", 2) == ["1.0", "2.0"]
    Path("go").touch()
    assert answer.result() == (200, b"2.0" + body)


def test_no_request_is_lost_over_a_hundred_sleeps_wakes_and_evictions(server):
    services = [Service("--sleep-after", "0.001s", "--preemptible", "--stop-grace", grace)
                for grace in ["0s", "30s"]]
    kept = [service.connect().thing for service in services]
    for turn in range(25):
        for service, connection in zip(services, kept):
            assert ask(connection, "/", b"=%d" % turn)[1].endswith(b"=%d" % turn)
            service.sleeps()
        answers = [service.ask_later(f"/wait/{turn}", b"=%d" % turn) for service in services]
        arrivals(turn, 2)
        allot("drain", socket.gethostname(), "--evict")
        answers += [service.ask_later("/", b"=%d" % turn) for service in services]
        allot("resume", socket.gethostname())
        Path(str(turn)).touch()
        assert all(answer.result()[1].endswith(b"=%d" % turn) for answer in answers)
    names = [event["event"] for event in events()]
    assert names.count("evict") == 50 and names.count("sleep") >= 50 and names.count("start") > 100
    check_never_overbooked()


def test_a_crash_uses_a_retry_and_loses_no_request(server):
    service = Service(*SLEEPY, "--retries", 1)
    assert service.ask("/crash/once") == (200, b"2.0")
    assert show(service.id)["last_restart"]["exit_code"] == 3


@pytest.mark.parametrize("flags, command, reason", [
    ([], ["sh", "-c", "exit 4"], "exit"), ([], ["true"], "exit"),
    (["--verify", "false"], REPLICA, "verify"),
    (["--ready-timeout", "0.1s"], ["sleep", "600"], "ready_timeout")])
def test_a_replica_that_fails_for_good_ends_the_service(server, flags, command, reason):
    service = Service(*SLEEPY, *flags, command=command)
    status, body = service.ask()
    assert (status, json.loads(body)["error"]["message"]) == (503, "allot: the service is ending")
    assert ended(service.id).items() >= {"state": "failed", "end_reason": reason}.items()
    assert service.sizes() == [("start", 1), ("finish", 0)]


def test_a_replica_that_does_not_use_its_own_port_is_told_so(server):
    port = free_port()
    job = submit("--port", port, "--", "env", f"ALLOT_PORT={port}", *REPLICA)
    assert f"must listen on $ALLOT_PORT, since allot has {port}" in ended(job)["message"]
    deaf = Service(command=["sleep", "600"])
    assert "does not yet listen on its $ALLOT_PORT" in allot("why", deaf.id).stdout


def test_one_replica_that_exits_stops_those_that_started_with_it(server):
    service = Service("--replicas", 2, "--restart", "always",
                      command=replica_after('[ $ALLOT_ATTEMPT.$ALLOT_RANK = 1.1 ] && exit 0'))
    assert service.ask()[1].startswith(b"2.")


def test_cancelling_lets_a_reply_end(server):
    service = Service()
    answer = service.ask_later("/stream/go")
    arrivals("go")
    allot("cancel", service.id)
    with pytest.raises(ConnectionRefusedError):
        service.ask()
    assert show(service.id)["state"] == "stopping"
    Path("go").touch()
    assert answer.result() == (200, b"first\nlast\n")
    assert ended(service.id)["state"] == "cancelled"


def test_time_limit_counts_only_the_time_awake(server):
    service = Service("--sleep-after", "1h", "--time-limit", "0.1s")
    let_time_pass()
    assert show(service.id)["state"] == "asleep"
    with service.socket(b"GET /wait/never HTTP/1.1\r\n\r\n"):
        assert ended(service.id)["end_reason"] == "time_limit"


def test_max_wait_bounds_a_hold_and_the_first_start_of_one_that_never_sleeps(server):
    sleeper("--gpus", 4)
    service = Service(*SLEEPY, "--max-wait", "0.1s")
    status, body = service.ask()
    assert status == 503 and b"no replica was free within 0.1s" in body
    service.sleeps()
    assert ended(Service("--max-wait", "0.1s").id)["end_reason"] == "max_wait"


def test_the_next_server_listens_again_and_adopts_the_replicas(server):
    awake, asleep = Service("--sleep-after", "1h", "--replicas", 2), Service(*SLEEPY)
    assert awake.ask() == (200, b"1.0")
    server.restart()
    assert awake.ask() == asleep.ask() == (200, b"1.0")
    asleep.sleeps()
    assert awake.sizes() == [("start", 1)] and sleeper() == 3
    assert [job["id"] for job in listed("ps")] == [1, 2, 3]
    check_never_overbooked()


def test_a_port_that_was_taken_meanwhile_is_tried_again(server):
    service = Service(*SLEEPY)
    server.stop(signal.SIGKILL)
    with socket.create_server(("127.0.0.1", service.port)):
        server.start()
        assert "Address already in use; it is tried again" in allot("why", service.id).stdout
    eventually(lambda: show(service.id)["warning"] is None)
    assert service.ask()[0] == 200


def test_what_cannot_be_served_is_refused_by_name(server, write):
    port = Service(*SLEEPY).port
    for flags in [[], ["--dry-run"]]:
        assert f"port: cannot listen on 127.0.0.1:{port}: Address already in use" in refusal(
            "submit", *flags, "--port", port, "--", "true")
    other = free_port()
    twice = write("jobs.json", json.dumps([{"command": "true", "port": other}] * 2))
    assert "Address already in use" in refusal("submit", twice)
    socket.create_server(("127.0.0.1", other)).close()
    assert "ALLOT_PORT would have no effect" in refusal(
        "submit", "--port", other, "--env", "ALLOT_PORT=1", "--", "true")
    assert "port: a service outlives any terminal" in refusal("run", "--port", other, "--", "true")
    assert len(listed("ps", "--all")) == 1


def test_it_listens_on_the_address_that_it_is_given(server):
    port = free_port()
    submit("--port", f"127.0.0.2:{port}", *SLEEPY, "--", *REPLICA)
    socket.create_connection(("127.0.0.2", port)).close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", Service(*SLEEPY).port))


def test_a_user_gets_no_port_that_takes_root(unstarted_lab):
    server = unstarted_lab.server
    server.wrapper = [*server.wrapper, "unshare", "-n"]
    ada = unstarted_lab.start().ada
    for flags in [[], ["--dry-run"]]:
        assert "port: only root may listen on 80; give one from 1024 up" in ada.allot(
            "submit", *flags, "--port", 80, "--", "true", status=2).stderr
    jobs = [{"command": "true", "port": f"0.0.0.0:{port}", "sleep_after": 1}
            for port in range(2000, 2101)]
    assert "101 services, above the limit of 100" in ada.allot(
        "submit", ada.write("jobs.json", json.dumps(jobs)), status=1).stderr


def test_the_model_server_example_streams_a_chat(server):
    folder = ROOT / "examples/model-server"
    service = Service(folder / "job.yaml", "--workdir", folder, command=None)
    chat = {"messages": [{"role": "user", "content": "GPUs back until"}], "stream": True}
    status, body = service.ask("/v1/chat/completions", json.dumps(chat))
    *chunks, last = [event.removeprefix("data: ") for event in body.decode().split("\n\n")[:-1]]
    assert (status, last) == (200, "[DONE]")
    assert "".join(json.loads(chunk)["choices"][0]["delta"].get("content", "")
                   for chunk in chunks) == " the next request arrives"
