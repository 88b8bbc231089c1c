"""Readings of GPUs and jobs on a server. The GPUs, and InfiniBand's sysfs, are stand-ins."""

import json
import time
from pathlib import Path

import pytest

from calls import connect, exchange, http_over
from rig import first_line, gpu, holder, need_pressure
from support import allot, eventually, finish, listed, refusal, shell, sleeper
from surroundings import need_root

pytest_plugins = ["rig"]
QUICK = {"telemetry": {"interval": "0.1s"}}
VITALS = ["watts 300", "watt-limit 700", "celsius 61", "pcie-replays 3",
          "nvlink-errors 5000000000"]


def get(path):
    status, answer = exchange(http_over(connect()), "GET", path, None, {})
    assert status == 200, answer
    return answer


def reading(job, **wanted):
    """The job's, once it has those figures."""
    def matches():
        now = get(f"/v1/jobs/{job}/telemetry")["now"]
        return wanted.items() <= now.items() and now
    return eventually(matches)


def test_a_gpu_has_what_its_driver_tells_and_null_for_the_rest(rig):
    rig.add("H100", "off", *VITALS, "clocks 0x4", "refuse nvmlDeviceGetTemperatureV 13")
    rig.add("H100", "off", "refuse nvmlDeviceGetCurrentClocksEventReasons 3").start()
    eventually(lambda: all(one["telemetry"]["load"] == 0 for one in listed("gpus")))
    assert gpu(0)["node"] == get("/v1/server")["node"]
    assert gpu(0)["telemetry"] == {
        "load": 0, "memory_used_mib": 0, "power_watts": 300, "power_limit_watts": 700,
        "temperature_celsius": 61, "throttled": ["power_cap"], "nvlink_errors": 5_000_000_000,
        "pcie_errors": 3, "infiniband_errors": None}
    assert [key for key, value in gpu(1)["telemetry"].items() if value is not None] == [
        "load", "memory_used_mib"]
    rows = [line.split()[1:] for line in allot("top").stdout.splitlines()]
    assert "300 W 61 C power_cap 700 W 5000000000 3 -" in " ".join(rows[1])
    assert rows[2][:2] == ["1", "0%"] and rows[2][-8:] == ["-"] * 8


def test_a_gpu_that_stalls_has_no_readings_and_its_job_has_a_gap(rig):
    rig.add("H100", "off", *VITALS).start(more=QUICK)
    job = sleeper()
    reading(job, power_watts=300)
    rig.set(0, "stall")
    reading(job, power_watts=None, load=None)
    assert set(gpu()["telemetry"].values()) == {None}
    eventually(lambda: get(f"/v1/jobs/{job}/telemetry")["series"]["power_watts"][-1:] == [None])
    rig.set(0, "watts 100")
    reading(job, power_watts=100)
    ending = time.time()
    finish(job)
    telemetry = get(f"/v1/jobs/{job}/telemetry")
    series = telemetry["series"]
    watts = series["power_watts"]
    assert set(telemetry["now"].values()) == {None}
    assert None in watts[watts.index(300):] and 0 not in watts
    assert {len(column) for column in series.values()} == {len(watts)}
    assert ending - 10 < series["t"][-1] < time.time() + 10 and series["t"] == sorted(series["t"])


def test_jobs_on_one_gpu_have_their_own_load_and_memory_and_divide_its_power(rig):
    rig.add("H100", "off", *VITALS).start(more=QUICK)
    idle = holder(512, "--gpus", 0.25)
    busy = shell("echo $$; exec sleep 600", "--gpus", 0.5)
    rig.set(0, *VITALS, "load 40", f"works {first_line(busy)} 40")
    reading(busy, load=80, power_watts=200, memory_used_mib=0)
    assert reading(idle, load=0, power_watts=100, memory_used_mib=512)["temperature_celsius"] == 61
    top = listed("top", busy)
    assert [job["id"] for job in top["jobs"]] == [busy] and top["gpus"][0]["jobs"] == [idle, busy]
    assert [job["telemetry"]["load"] for job in listed("top")["jobs"]] == [0, 80]


def test_rubbish_among_the_loads_of_processes_hides_no_later_work(rig):
    rig.add("H100", "off", "rubbish").start(more=QUICK)
    job = shell("echo $$; exec sleep 600", "--gpus", 0.5)
    rig.set(0, "load 40", f"works {first_line(job)} 40")
    reading(job, load=80)


def test_a_slice_has_no_load(rig):
    need_root()
    rig.add("H100", "on", *VITALS).start(more=QUICK)
    job = holder(512, "--mig", "1g")
    assert reading(job, memory_used_mib=512, power_watts=300)["load"] is None


def test_infiniband_errors_are_those_of_the_nearest_adapters(rig):
    for numa, errors in [(0, "7"), (1, "20")]:
        adapter = Path(f"sys/class/infiniband/mlx5_{numa}")
        (adapter / "ports/1/counters").mkdir(parents=True)
        (adapter / "device").mkdir()
        (adapter / "device/numa_node").write_text(f"{numa}\n")
        for name, text in [("symbol_error", errors), ("link_downed", "1"), ("port_xmit_data", "9"),
                           ("port_rcv_errors", "N/A (no PMA)")]:
            (adapter / "ports/1/counters" / name).write_text(text + "\n")
    rig.add("H100", "off", "numa 0").add("H100", "off", "numa 1")
    rig.start(more={"telemetry": {"interval": "0.1s", "sysfs": str(Path("sys").resolve())}})
    eventually(lambda: [one["telemetry"]["infiniband_errors"] for one in listed("gpus")] == [8, 21])


def test_on_pretend_gpus_only_the_cgroups_figures_are_there_and_the_server_sleeps_again(configured):
    need_pressure()
    server = configured(json.dumps(QUICK))
    job = shell("for _ in $(seq 300); do dd if=/dev/zero of=data bs=64k count=1 conv=fsync;"
                "sleep 0.05; done")
    now = eventually(lambda: (now := reading(job))["disk_write_bytes_per_second"] and now)
    assert {key for key, value in now.items() if value is not None} == {
        "disk_read_bytes_per_second", "disk_write_bytes_per_second", "cpu_pressure", "io_pressure"}
    assert set(gpu()["telemetry"].values()) == {None} and "pretend" in allot("top").stdout
    finish(job)
    server.rests(0.4)


def test_a_jobs_readings_are_its_owners(lab):
    job = lab.ada.submit("--", "sleep", 600)
    assert [one["id"] for one in lab.ada.listed("top")["jobs"]] == [job]
    assert lab.bob.listed("top")["jobs"] == []
    assert lab.bob.http("GET", f"/v1/jobs/{job}/telemetry")[0] == 403


@pytest.mark.parametrize("config, saying", [
    ("telemetry: {intervall: 1s}", 'did you mean "interval"'),
    ("telemetry: {interval: 0}", "must be from 0.01s"),
    ("telemetry: {dcgm: {url: 'http://{node}/'}}", "only on Kubernetes"),
    ("findings: {window: 6s}", "at least twice telemetry.interval"),
    ("findings: {pressure: 101}", "at most 100"),
    ("findings: {responsible: [{kinds: [hot], party: x}]}", "is not one of starved_cpu"),
    ("findings: {responsible: [{kinds: [throttled]}]}", "needs a party"),
    ("findings: {webhook: {url: 'file:///secret'}}", "must be http://"),
])
def test_a_bad_setting_is_named(server, write, config, saying):
    message = refusal("check", "--config", write("config.yaml", config))
    assert saying in message and "config.yaml:1" in message and "secret" not in message


def test_a_replay_refuses_what_it_cannot_measure(write):
    scenario = write("scenario.yaml", "nodes: [{name: n, gpus: 1}]\nfindings: {window: 1m}")
    assert "findings: has no meaning in a replay" in refusal("sim", scenario)


def test_a_gpu_that_is_measured_to_be_unused_counts_as_idle(rig):
    rig.add().add().start(more={"telemetry": {"interval": "0.1s", "idle_after": "0.3s"}})
    shell("exec cuda-probe churn >busy", "--ready", "test -s busy")
    holder(256)

    def classes():
        report = listed("report", "capacity")
        now = report["now"]["gpus"]
        return (now["busy"], now["idle"]) == (1, 1) and report["gpu_seconds"]["idle"] > 0
    eventually(classes)
    assert listed("report", "usage")["rows"][0]["idle_gpu_hours"] > 0
