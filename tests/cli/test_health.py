"""Faults, stalls and idleness."""

import signal
from pathlib import Path

import pytest

from rig import becomes, findings, first_line, gpu, holder, recorded, uuid
from support import (allot, ended, events, eventually, finish, gpu_states, gpus_of, logged, output,
                     reaches, refusal, shell, show, sleeper, slow_leaver, states, story, submit,
                     until_exists)
from surroundings import need_root

pytest_plugins = ["rig"]
COUNTING = "echo run $ALLOT_ATTEMPT; exec sleep 600"


def warnings(job):
    return [event["reason"] for event in recorded("warn") if event["id"] == job]


@pytest.mark.parametrize("lines, mode, reason", [
    (["xid 79"], None, "Xid 79 (it has fallen off the bus)"),
    (["ecc 2"], None, "2 uncorrected ECC errors"),
    (["remap-failed"], None, "a memory row could not be remapped"),
    (["recovery 1"], None, "the driver asks for a reset"),
    (["recovery 7"], None, "the driver asks for a reboot"),
    ([], "lost", "GPU is lost"),
], ids=["xid", "ecc", "remap", "verdict", "reboot", "lost"])
def test_a_gpu_at_fault_is_taken_out_and_its_job_starts_elsewhere(rig, lines, mode, reason):
    rig.start()
    job = shell(COUNTING, "--stop-grace", "1h")
    logged(job, "run 1")
    rig.set(0, *lines, mode=mode)
    logged(job, "run 2")
    assert gpus_of(job) == [1] and gpu()["state"] == "failed" and reason in gpu()["reason"]
    assert reason in show(job)["last_eviction"]["message"]
    [event] = recorded("fail")
    assert (event["gpu"], event["actor"], event["check"]) == (0, "allot", gpu()["returns_when"])
    assert "GPU 0 returns on allot resume, or when" in allot("gpus").stdout
    assert rig.server.log.read_text().count("GPU 0 has failed, and is out of service: ") == 1


def test_a_job_that_dies_of_the_fault_before_it_is_seen_uses_no_retry(rig):
    rig.start(poll="1h")
    job = shell(f"echo run $ALLOT_ATTEMPT; {until_exists('crash')}; [ $ALLOT_ATTEMPT = 2 ]")
    logged(job, "run 1")
    rig.set(0, "xid 48")
    Path("crash").touch()
    assert ended(job)["state"] == "succeeded" and gpus_of(job) == [1]


def test_trouble_with_the_imex_domain_is_no_fault_of_a_gpu(rig):
    rig.add("H100", "off", "recovery 5").start()
    assert gpu()["state"] == "free" and recorded("fail") == []


def test_a_jobs_own_fault_drains_nothing(rig):
    rig.start()
    job, elsewhere = sleeper(), sleeper()
    rig.set(0, *["xid 31"] * 50, "xid 63", "xid 9000")
    eventually(lambda: len(recorded("xid")) == 3)
    assert [event["xid"] for event in recorded("xid")] == [31, 63, 9000]
    assert (warnings(job), warnings(elsewhere)) == (["xid"], [])
    assert states(job) == ["running"] and gpu()["state"] == "busy"


def test_only_the_job_on_that_slice_is_told_of_its_fault(rig):
    need_root()
    rig.add("H100", "on").start()
    first = holder(256, "--mig", "3g")
    first_line(first)
    second = holder(256, "--mig", "2g")
    first_line(second)
    rig.set(0, "xid 13 2")
    eventually(lambda: warnings(second))
    assert warnings(first) == []


def test_the_table_of_xids_can_be_changed(rig):
    rig.start(xids={109: "job", 63: "fault"})
    rig.set(0, "xid 109")
    rig.set(1, "xid 63")
    eventually(lambda: len(recorded("xid")) == 2)
    assert gpu_states() == ["free", "failed"]


def test_it_returns_when_its_symptoms_are_gone_and_later_each_time(rig):
    rig.add("H100", "off", "ecc 1").start(recheck="0.1s")
    assert gpu()["state"] == "failed" and "answered for 0.1s" in gpu()["returns_when"]
    job = shell("true")
    rig.set(0)
    assert ended(job)["state"] == "succeeded" and recorded("resume")[0]["actor"] == "allot"
    rig.set(0, mode="lost")
    assert "answered for 0.2s" in becomes("failed")["returns_when"]
    allot("drain", 0)
    rig.set(0, mode="off")
    assert becomes("drained")["returns_when"] is None


def test_after_an_xid_it_needs_the_drivers_word_or_a_reboot_and_a_restart_is_neither(rig):
    rig.add().start(recheck="0.01s")
    rig.set(0, "xid 119")
    assert becomes("failed")["returns_when"].startswith("the machine has restarted")
    rig.server.restart()
    assert "Xid 119" in gpu()["reason"] and states(sleeper()) == ["waiting"]
    assert "returns when the machine has restarted" in findings("health")[0]
    rig.set(0, "xid 119", "recovery 0")
    becomes("busy")


def test_the_administrators_check_must_pass_too(rig, tmp_path):
    rig.start(recheck="0.05s", outsiders="stop", outsider_grace="0.01s",
              check=f"cuda-probe speed 0.3 && echo $ALLOT_GPUS is sick && [ -e {tmp_path}/well ]")
    rig.set(1, "xid 74")
    eventually(lambda: f"it failed: {uuid(1)} is sick" in (gpu(1)["returns_when"] or ""))
    Path("well").touch()
    becomes("free", 1)
    assert recorded("outsider") == []


def test_resume_overlooks_what_is_wrong_now_but_not_more(rig):
    rig.add("H100", "off", "ecc 1").start()
    assert "is back in service" in allot("resume", 0).stdout
    rig.server.restart()
    assert output(shell("echo ran")) == "ran\n" and gpu()["state"] == "free"
    rig.set(0, "ecc 2")
    assert becomes("failed")["reason"] == "2 uncorrected ECC errors"


def test_a_failed_remap_stays_overlooked_though_a_slice_hides_it_for_a_while(rig):
    need_root()
    rig.add("H100", "on", "remap-failed").start()
    assert gpu()["state"] == "failed"
    allot("resume", 0)
    assert output(shell("echo ran", "--mig", "1g")) == "ran\n"
    assert gpu()["state"] == "free" and len(recorded("fail")) == 1


def test_throttling_is_told_and_only_a_long_slowdown_is_a_fault(rig):
    rig.add().start(slowdown="0.2s", recheck="0.05s")
    job = slow_leaver("--stop-grace", "1h")
    rig.set(0, "clocks 0x4")
    eventually(lambda: gpu()["throttled"] == ["power_cap"])
    assert recorded("throttle") == []
    rig.set(0, "clocks 0x24")
    eventually(lambda: warnings(job) == ["throttled"])
    assert "warn: GPU 0 is throttled: power_cap,thermal" in findings("health")
    assert recorded("fail") == []
    rig.set(0, "clocks 0x88")
    assert "slowed down for 0.2s (power_brake, hardware)" in becomes("failed")["reason"]
    assert states(job) == ["stopping"]
    Path("leave").touch()
    rig.set(0)
    logged(job, "run 2")


def test_a_stalled_call_stalls_nothing_else(rig):
    rig.start(stall="0.3s")
    running = sleeper("--gpus", 0.5)
    reaches(running, "running")
    rig.set(0, "stall")
    assert "has taken more than 0.3s" in becomes("unresponsive")["reason"]
    assert states(running) == ["running"]
    assert ended(holder(4096, "--gpu-memory", "1G"))["end_reason"] == "gpu_memory"
    finish(running)
    rig.set(0, "xid 31")
    becomes("free")
    eventually(lambda: recorded("xid"))
    rig.set(0, "stall")
    becomes("unresponsive")
    rig.server.stop(signal.SIGTERM)


def test_a_job_whose_gpu_stalls_as_it_is_made_ready_starts_on_another(rig):
    need_root()
    rig.add("H100", "on").add("H100", "on").start(stall="0.3s")
    allot("drain", 1)
    rig.set(0, "stall")
    job = shell("true", "--mig", "1g")
    becomes("unresponsive")
    allot("resume", 1)
    assert ended(job)["state"] == "succeeded" and gpus_of(job) == [1]
    rig.set(0)
    becomes("free")
    eventually(lambda: rig.instances() == [])


def test_the_server_starts_without_a_gpu_that_stalls(rig):
    rig.add("H100", "off", "stall").add().start()
    assert "did not answer" in gpu()["reason"]
    assert output(shell("echo $ALLOT_GPUS")) == uuid(1) + "\n"
    rig.server.stop(signal.SIGTERM)
    rig.set(0)


def test_an_error_that_names_no_fault_withholds_the_gpu_and_stops_no_job(rig):
    rig.add().start()
    job = sleeper("--gpus", 0.5)
    rig.set(0, "refuse nvmlDeviceGetComputeRunningProcesses_v3 999")
    assert "Unknown Error" in becomes("unresponsive")["reason"] and states(job) == ["running"]
    rig.set(0)
    becomes("shared")


@pytest.mark.parametrize("gpus", [1, 0.5], ids=["whole", "share"])
def test_an_idle_job_is_warned_and_then_stopped_and_a_busy_one_is_not(rig, gpus):
    rig.add()
    if gpus == 1:
        rig.add()
    rig.start()
    # It counts as starting until it is busy.
    busy = shell("exec cuda-probe churn >busy", "--gpus", gpus, "--idle-timeout", "0.2s",
                 "--ready", "test -s busy")
    reaches(busy, "running")
    idle = holder(256, "--gpus", gpus, "--idle-timeout", "0.6s")
    result = ended(idle)
    assert (result["state"], result["end_reason"]) == ("cancelled", "idle_timeout")
    assert story(idle) == ["submit", "start", "warn", "stopping", "cancel"]
    assert states(busy) == ["running"] and warnings(busy) == []


def test_a_job_is_not_idle_while_it_starts_or_while_it_uses_one_of_its_gpus(rig):
    rig.add().add().add().add().start()
    starting = sleeper("--idle-timeout", "0.1s", "--ready", "false")
    half = shell("exec cuda-probe churn >busy", "--gpus", 2, "--idle-timeout", "0.2s",
                 "--ready", "test -s busy")
    reaches(half, "running")
    assert ended(sleeper("--idle-timeout", "0.6s"))["end_reason"] == "idle_timeout"
    assert states(starting, half) == ["starting", "running"]


def test_idle_timeout_is_refused_where_it_cannot_be_measured(rig):
    need_root()
    rig.add("H100", "on").add("H100", "off", "refuse nvmlDeviceGetProcessUtilization 3").start()
    for flags, cause in [("--mig 1g", "in MIG mode"), ("--gpus 0.5", "each process's load"),
                         ("--gpus 0", "has no GPU")]:
        text = refusal("submit", *flags.split(), "--idle-timeout", "1m", "--", "true")
        assert "idle_timeout cannot be measured" in text and cause in text


def test_a_default_idle_timeout_counts_on_a_slice_what_it_can_and_says_so(rig):
    need_root()
    rig.add("H100", "on").start(more={"defaults": {"idle_timeout": "0.3s"}})
    job = sleeper("--mig", "1g")
    assert ended(job)["end_reason"] == "idle_timeout" and warnings(job) == ["idle_unknown", "idle"]
    assert output(submit("--gpus", 0, "--", "echo", "ran")) == "ran\n"


def test_pretend_gpus_are_not_watched_and_say_so(configured):
    configured("policy: {outsiders: stop}\ngpus: {unmanaged: 3}")
    assert "pretend GPUs do no work" in refusal("submit", "--idle-timeout", "1m", "--", "true")
    assert "have no effect on them" in findings("sharing")[0]
    assert gpu(3)["state"] == "unmanaged" and [one["event"] for one in events()] == ["withhold"]


def test_the_table_of_events_has_the_number_of_an_xid(rig):
    rig.start()
    rig.set(0, "xid 63")
    eventually(lambda: "gpu 0, xid 63" in allot("events").stdout)
