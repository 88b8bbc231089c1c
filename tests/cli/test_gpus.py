"""Discovery through NVML, against the stand-in library in tests/nvml."""

import ctypes.util
import json
import os
import re
import subprocess

import pytest

from support import allot, gpus_of, listed, output, refusal, shell, show, sleeper
from surroundings import BUILD, ROOT, need, public_data

H100 = "81559 off NVIDIA H100 80GB HBM3"

# The machines whose nvidia-smi output is published; docs/gpus.md gives the source.
CAPTURED = {
    "nvidia-geforce-rtx-4080-super__595.71.05": (
        "NVIDIA GeForce RTX 4080 SUPER", 16376, "none", []),
    "nvidia-h100-80gb-hbm3__590.48.01": ("NVIDIA H100 80GB HBM3", 81559, "off", []),
    "nvidia-h100-mig__590.48.01": (
        "NVIDIA H100 80GB HBM3", 81559, "on", ["3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb"]),
    "nvidia-h200-mig__590.48.01": (
        "NVIDIA H200", 143771, "on", ["1c.3g.71gb", "2c.3g.71gb", "2g.35gb", "1g.18gb", "1g.18gb"]),
}


@pytest.fixture
def machine(write, monkeypatch, tmp_path):
    (tmp_path / "machine.d").mkdir()

    def describe(*lines):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "stand-in"))
        monkeypatch.setenv("NVML_STAND_IN", str(write("machine", "\n".join(lines))))
    return describe


def serve(unstarted):
    config = unstarted.state.parent / "config.json"
    config.write_text(json.dumps(
        {"gpus": {"lock_folder": str(config.parent), "local_pids": True, "caps": []}}))
    unstarted.start("--config", config)


@pytest.mark.parametrize("capture", CAPTURED)
def test_each_captured_machine_is_discovered(machine, unstarted, capture):
    model, mib, mode, profiles = CAPTURED[capture]
    driver = capture.split("__")[1]
    # Slots 1 and up, because real instance numbers have gaps.
    machine(f"driver {driver}", f"gpu GPU-0 {mib} {mode} {model}",
            *[f"mig {slot} MIG-{slot} {profile}" for slot, profile in enumerate(profiles, 1)])
    serve(unstarted)
    [gpu] = listed("gpus")
    assert (gpu["uuid"], gpu["model"], gpu["memory_mib"], gpu["pretend"]) == (
        "GPU-0", model, mib, False)
    assert [piece["profile"] for piece in gpu["mig_slices"]] == profiles
    if profiles and os.geteuid() != 0:
        assert gpu["state"] == "unavailable" and "MIG mode" in refusal("submit", "--", "true")
    else:
        assert output(shell("echo $ALLOT_GPUS")).startswith("MIG-" if profiles else "GPU-0\n")
        assert f"1 x {model}, driver {driver}" in allot("check").stdout


@pytest.mark.parametrize("capture", CAPTURED)
def test_the_stand_ins_machines_are_the_captured_ones(capture):
    text = public_data(f"captures/nvidia-smi/linux-x86_64__{capture}.txt").read_text()
    mode = re.search(r"MIG Mode\n +Current +: (\S+)", text)[1]
    assert CAPTURED[capture] == (
        re.search(r"^GPU 0: (.*) \(UUID", text, re.M)[1],
        int(re.search(r"^    FB Memory Usage\n +Total +: (\d+)", text, re.M)[1]),
        {"N/A": "none", "Disabled": "off", "Enabled": "on"}[mode],
        re.findall(r"^  MIG (\S+) +Device", text, re.M))


def test_the_captured_driver_exports_every_function_that_allot_calls():
    capture = "captures/nvidia-smi/linux-x86_64__nvidia-h100-80gb-hbm3__590.48.01.txt"
    exported = set(public_data(capture).read_text().split())
    called = set(re.findall(r'"(nvml\w+)"', (ROOT / "src/host/gpu/nvml_api.hpp").read_text()))
    assert len(called) > 10 and called - exported == {"nvmlDeviceSetMemoryLimits_v1"}  # R615's


def test_the_declarations_agree_with_nvidias_header():
    check = BUILD / "nvml-header-check"
    need(check.exists(), "micromamba, with which scripts/test fetches nvml.h")
    assert subprocess.run([check]).returncode == 0


def test_a_lost_gpu_is_named_and_the_other_seven_are_used(machine, unstarted):
    machine(*[f"gpu GPU-{n} {H100.replace('off', 'lost') if n == 2 else H100}" for n in range(8)])
    serve(unstarted)
    assert "GPU 2 is unavailable: nvmlDeviceGetHandleByIndex_v2: GPU is lost" in allot(
        "gpus").stdout
    whole = shell("echo $ALLOT_GPUS", "--gpus", 7, "--min-gpu-memory", "80G", "--models", "H100")
    assert output(whole) == ",".join(f"GPU-{n}" for n in range(8) if n != 2) + "\n"
    share = shell("true", "--gpus", 0.5)
    assert (show(whole)["enforced"], show(share)["enforced"]) == ("whole", "watched")
    assert "pretend" not in allot("ps").stdout


def test_a_running_job_keeps_its_gpu_when_their_order_changes(machine, unstarted):
    machine(f"gpu GPU-a {H100}", f"gpu GPU-b {H100}")
    serve(unstarted)
    shell("exec sleep 600")
    unstarted.stop()
    machine(f"gpu GPU-b {H100}", f"gpu GPU-a {H100}")
    unstarted.start()
    assert output(shell("echo $ALLOT_GPUS")) == "GPU-b\n"


def test_a_drained_gpu_stays_so_when_their_order_changes(machine, unstarted):
    machine(f"gpu GPU-a {H100}", f"gpu GPU-b {H100}")
    serve(unstarted)
    allot("drain", 0)
    machine(f"gpu GPU-b {H100}", f"gpu GPU-a {H100}")
    unstarted.restart()
    assert [(gpu["uuid"], gpu["state"]) for gpu in listed("gpus")] == [
        ("GPU-b", "free"), ("GPU-a", "drained")]


def test_a_jobs_gpus_are_on_one_nvlink_island_if_one_has_room(machine, unstarted):
    # 0, 2 and 4 are joined in a chain, and 1, 3 and 5 likewise.
    machine(*[f"gpu GPU-{n} {H100}\nnvlink GPU-{n + 2}" for n in range(6)])
    serve(unstarted)
    assert [gpu["island"] for gpu in listed("gpus")] == [0, 1, 0, 1, 0, 1]
    assert [gpus_of(sleeper("--gpus", 2)) for _ in range(3)] == [[0, 2], [1, 3], [4, 5]]


def test_without_nvlink_they_are_on_one_numa_node(machine, unstarted):
    machine(*[f"gpu GPU-{n} {H100}\nnuma {n % 2}" for n in range(4)])
    serve(unstarted)
    assert [(gpu["island"], gpu["numa"]) for gpu in listed("gpus")] == [(0, 0), (0, 1)] * 2
    assert gpus_of(sleeper("--gpus", 2)) == [0, 2]


def test_a_gpu_that_reports_no_memory_still_runs_jobs(machine, unstarted):
    machine("gpu GPU-0 0 none NVIDIA GB10")
    serve(unstarted)
    allot("run", "--gpus", 0.5, "--", "true")
    assert "gpu_memory 1Gi" in refusal("submit", "--gpu-memory", "1G", "--", "true")


@pytest.mark.parametrize("description, cause", [
    (None, "libnvidia-ml.so.1"),
    ("init-error 9", "Driver Not Loaded"),
    ("init-error 18", "version mismatch"),
    ("driver 590.48.01", "finds no GPU"),
])
def test_without_a_working_driver_it_says_so_and_names_pretend(machine, description, cause):
    if description:
        machine(description)
    elif ctypes.util.find_library("nvidia-ml"):
        pytest.skip("needs a machine without NVIDIA's driver")
    for text in [allot("serve", status=1).stderr, allot("check", status=1).stdout]:
        assert cause in text and "--pretend" in text
