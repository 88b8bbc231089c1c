"""Each finding, on a server. The GPUs are stand-ins, and the pressure on cgroups is real."""

import json
import os
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from rig import findings, first_line, need_pressure, recorded, uuid
from support import allot, eventually, finish, gpus_of, listed, shell, show, sleeper

pytest_plugins = ["rig"]
TELLING = "echo $$; exec sleep 600"
WINDOW = 0.6


def quick(**more):
    return {"telemetry": {"interval": "0.1s"},
            "findings": {"window": f"{WINDOW}s", "clear_after": "0.2s", **more}}


def opened(kind):
    [finding] = eventually(lambda: [one for one in listed("findings") if one["kind"] == kind])
    return finding


def closed(finding):
    """Why, once it is."""
    return eventually(lambda: next(one["closed_because"] for one in listed("findings", "--all")
                                   if one["id"] == finding["id"]))


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.answers.wait()
        status = self.server.status
        self.server.calls.append((status, body, self.headers["Authorization"]))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hook():
    server = HTTPServer(("127.0.0.1", 0), Receiver)
    server.calls, server.status, server.answers = [], 200, threading.Event()
    server.answers.set()
    server.url = f"http://127.0.0.1:{server.server_port}/secret"
    server.taken = lambda: [(body["event"], body["finding"]["id"])
                            for status, body, _ in server.calls if status == 200]
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.answers.set()
    server.shutdown()
    server.server_close()


def test_healthy_jobs_raise_none(rig):
    usual = ["load 97", "clocks 0x4", "watts 700", "nvlink-errors 900", "pcie-replays 40"]
    rig.add("H100", "off", *usual, f"nvlink {uuid(1)}").add("H100", "off", *usual, "nvlink none")
    rig.add("H100", "off", "nvlink none").start(more=quick())
    pair = sleeper("--gpus", 2)
    one, other = (first_line(shell(TELLING, "--gpus", 0.5)) for _ in range(2))
    rig.set(2, "load 100", f"works {one} 100")
    time.sleep(2 * WINDOW)
    rig.set(2, "load 100", f"works {one} 50", f"works {other} 50")
    time.sleep(2 * WINDOW)
    assert [job["telemetry"]["load"] for job in listed("top")["jobs"]] == [97, 100, 100]
    assert gpus_of(pair) == [0, 1] and listed("findings", "--all") == []
    assert allot("findings").stdout == "No finding is open.\n"


def test_a_job_that_waits_for_a_cpu_beside_an_idle_gpu(rig):
    need_pressure()
    rig.start(more=quick())
    spin = f"taskset -c {min(os.sched_getaffinity(0))} timeout 30 sh -c 'while :; do :; done'"
    job = shell(f"{spin} & {spin} & wait", "--name", "loader")
    finding = opened("starved_cpu")
    assert finding["job"] == {"id": job, "name": "loader"} and finding["gpu"] == 0
    assert finding["responsible"] == show(job)["user"]
    assert "waited for a CPU" in finding["evidence"][0] and "load was 0%" in finding["evidence"][1]
    rig.set(0, "load 90")
    assert closed(finding) == "that has passed"


def test_a_job_that_waits_for_its_disk_beside_an_idle_gpu(rig):
    need_pressure()
    duties = [{"party": "nobody", "selector": {"rack": "elsewhere"}},
              {"party": "facilities", "kinds": ["throttled"]}, {"party": "storage@example.org"}]
    rig.start(more=quick(responsible=duties, pressure=5))
    job = shell("timeout 30 sh -c 'while dd if=/dev/zero of=data bs=4k count=500 oflag=dsync;"
                "do :; done' 2>/dev/null")
    finding = opened("starved_storage")
    assert finding["responsible"] == "storage@example.org"
    assert "waited for I/O" in finding["evidence"][0] and "pressure" in finding["closes_when"]
    finish(job)
    assert closed(finding) == "the job has stopped"


def test_a_job_that_a_neighbour_keeps_from_its_share(rig):
    rig.add().start(more=quick())
    victim, greedy = (shell(TELLING, "--gpus", 0.5, "--name", name) for name in ("meek", "greedy"))
    pids = first_line(victim), first_line(greedy)

    def divide(own, others):
        rig.set(0, "load 100", f"works {pids[0]} {own}", f"works {pids[1]} {others}")
    divide(100, 0)
    time.sleep(2 * WINDOW)
    divide(15, 85)
    finding = opened("neighbour")
    assert finding["message"] == f"job {victim} (meek) is slowed by job {greedy} (greedy)"
    assert "given 50% of that GPU" in finding["evidence"][1]
    divide(50, 50)
    assert closed(finding) == "that has passed" and len(listed("findings", "--all")) == 1


def test_a_throttled_job_has_one_finding_across_a_crash(rig):
    rig.start(more=quick())
    job, _ = sleeper(), sleeper()
    rig.set(0, "clocks 0x20", "celsius 91", "load 99")
    finding = opened("throttled")
    assert (finding["job"]["id"], finding["gpu"]) == (job, 0)
    assert "thermal" in finding["evidence"][1] and "91 C" in finding["evidence"][2]
    text = allot("findings").stdout
    assert all(part in text for part in [*finding["evidence"], "Responsible: administrators",
                                         finding["closes_when"]])
    rig.server.restart()
    time.sleep(2 * WINDOW)
    assert listed("findings", "--all") == [finding]
    rig.set(0, "load 99")
    closed(finding)
    [begun], [over] = recorded("finding"), recorded("resolve")
    assert (begun["id"], begun["evidence"]) == (job, finding["evidence"])
    assert begun["finding"] == over["finding"] == finding["id"] and listed("findings") == []


def test_a_job_on_two_nvlink_islands(rig):
    for peer in (1, 0, 3, 2):
        rig.add("H100", "off", f"nvlink {uuid(peer)}")
    rig.start(more=quick())
    for index in (0, 3):
        allot("drain", index)
    sleeper("--gpus", 2)
    assert "GPUs 1, 2 are on 2 NVLink islands" in opened("slow_link")["evidence"][0]


def test_a_job_whose_link_keeps_failing(rig):
    rig.start(more=quick())
    sleeper("--gpus", 2)
    counts = iter(range(0, 10**9, 1000))
    eventually(lambda: rig.set(1, f"pcie-replays {next(counts)}") or listed("findings"))
    finding = opened("slow_link")
    assert finding["gpu"] == 1 and "PCIe errors of GPU 1" in finding["evidence"][1]
    assert closed(finding) == "that has passed"


def test_a_faulty_gpu_has_one_finding_until_it_returns(rig):
    rig.start(recheck="0.2s", more=quick(responsible=[{"kinds": "faulty_gpu", "party": "vendor"}]))
    rig.set(1, "ecc 2")
    finding = opened("faulty_gpu")
    assert (finding["job"], finding["gpu"], finding["responsible"]) == (None, 1, "vendor")
    assert "2 uncorrected ECC errors" in finding["evidence"][0]
    assert uuid(1) in finding["evidence"][1] and "answered for 0.2s" in finding["closes_when"]
    rig.set(1, mode="lost")
    rig.server.restart()
    assert [one["id"] for one in listed("findings", "--all")] == [finding["id"]]
    rig.set(1, mode="off")
    rig.server.restart()
    assert closed(finding) == "it has been put back" and len(recorded("finding")) == 1


def test_others_see_faulty_gpus_and_nothing_of_a_jobs_finding(rig, unstarted_lab):
    lab = unstarted_lab
    rig.add("H100", "off", "clocks 0x20").add()
    rig.node(0), rig.node(1)
    lab.config.write_text(rig.settings(more=quick()))
    lab.server.state.mkdir(0o700, exist_ok=True)
    lab.server.start("--socket", lab.socket, "--config", lab.config)
    allot("fail", 1, "--reason", "smoke")
    lab.ada.submit("--", "sleep", 600)
    opened("throttled")
    assert [one["kind"] for one in lab.ada.listed("findings")] == ["faulty_gpu", "throttled"]
    assert [one["kind"] for one in lab.bob.listed("findings", "--all")] == ["faulty_gpu"]
    public, private = [event for event in lab.bob.events() if event["event"] == "finding"]
    assert "smoke" in public["evidence"][0]
    assert not private.keys() & {"kind", "message", "evidence", "responsible", "closes_when"}


def test_the_webhook_is_told_in_order_despite_failures_and_a_crash(configured, hook, write):
    hook.status = 503
    server = configured(json.dumps(quick(webhook={
        "url": hook.url, "pause": "0.02s", "retries": 100,
        "token_file": str(write("token", "abc\n"))})))
    allot("fail", 0, "--reason", "smoke")
    allot("resume", 0)
    eventually(lambda: len(hook.calls) >= 2)
    [warning] = findings("webhook")
    assert "status 503" in warning and "secret" not in warning
    server.stop(signal.SIGKILL)
    hook.status = 200
    server.start()
    eventually(lambda: hook.taken() == [("finding", 1), ("resolve", 1)])
    _, body, authorization = hook.calls[-2]
    assert "smoke" in body["text"] and body["finding"]["closed_at"] is None
    assert authorization == "Bearer abc" and findings("webhook") == []


def test_a_webhook_that_hangs_delays_no_job_and_one_that_fails_is_given_up(configured, hook):
    hook.answers.clear()
    hook.status = 500
    configured(json.dumps(quick(webhook={"url": hook.url, "pause": "0.01s", "retries": 2})))
    allot("fail", 0)
    allot("run", "--", "touch", "ran")
    assert Path("ran").exists() and hook.calls == []
    hook.answers.set()
    eventually(lambda: "0 waiting, 1 dropped" in "".join(findings("webhook")))
    assert len(hook.calls) == 3
