"""MIG slices on a server, against the stand-in's real geometry."""

import subprocess
import sys

import pytest

from rig import OPENS, becomes, first_line, gpu, holder, uuid
from support import (allot, ended, eventually, finish, gpus_of, listed, logged, output, reaches,
                     refusal, shell, show, sleeper, states, submit)
from surroundings import need, need_root

pytest_plugins = ["rig"]


@pytest.fixture
def cut(rig):
    """One H100 in MIG mode."""
    need_root()
    return rig.add("H100", "on").start()


def slice_of(job):
    place = show(job)["placement"][0]["mig"]
    return f"{place['profile']}@{place['start']}"


def test_a_slice_is_made_for_a_job_and_destroyed_after_it(cut):
    job = shell("echo $CUDA_VISIBLE_DEVICES $ALLOT_GPUS; exec sleep 600", "--mig", "3g")
    seen = first_line(job).split()
    assert cut.instances() == [slice_of(job)] == ["3g.40gb@4"]
    found = gpu()
    assert seen == [found["mig_slices"][0]["uuid"]] * 2
    assert (found["state"], found["free"], show(job)["enforced"]) == ("shared", 0.571, "mig")
    assert "1 sh (3g.40gb)" in allot("gpus").stdout
    finish(job)
    assert cut.instances() == [] and (gpu()["state"], gpu()["mig_slices"]) == ("free", [])


@pytest.mark.parametrize("model, profiles, smallest", [
    ("A100", "1g.5gb 1g.10gb 2g.10gb 3g.20gb 4g.20gb 7g.40gb", 7),
    ("H200", "1g.18gb 1g.35gb 2g.35gb 3g.71gb 4g.71gb 7g.141gb", 7),
    ("A30", "1g.6gb 2g.12gb 4g.24gb", 4)])
def test_each_profile_of_the_driver_can_be_had(rig, model, profiles, smallest):
    need_root()
    rig.add(model, "on").start()
    assert gpu()["mig_profiles"] == profiles.split()
    for profile in profiles.split():
        assert output(submit("--mig", profile, "--", "cuda-probe")).startswith("GPU-57a4d100")
    gang = shell("echo $ALLOT_GPUS; exec sleep 600", "--mig", "1g", "--replicas", smallest)
    eventually(lambda: len(set(allot("logs", gang).stdout.split())) == smallest)
    assert states(sleeper("--mig", "1g")) == ["waiting"] and gpu()["state"] == "busy"


@pytest.mark.parametrize("profile, compute_profile", [("1g.10gb", "0"), ("1g.20gb", "7")])
def test_a_job_has_all_the_multiprocessors_of_its_slice(cut, profile, compute_profile):
    """Of the 26 in a 1g.20gb, the first compute profile of one slice has only 16."""
    first_line(holder(256, "--mig", profile))
    [instance] = cut.kept_lines("instance")
    assert (instance[1], instance[-1]) == (profile, compute_profile)


def test_a_resize_cuts_a_new_slice(cut):
    job = shell("echo $ALLOT_SIZE; exec sleep 600", "--preemptible", "--checkpoint", "signal",
                "--speeds", "1g=0.2,3g=0.6,7g=1")
    logged(job, "7g\n")
    assert cut.instances() == ["7g.80gb@0"]
    other = holder(256, "--mig", "4g", "--priority", 1)
    logged(job, "7g\n3g\n")
    assert first_line(other) == "256" and cut.instances() == ["3g.40gb@4", "4g.40gb@0"]
    finish(other)
    logged(job, "7g\n3g\n7g\n")
    assert cut.instances() == ["7g.80gb@0"]


def test_a_gpu_is_cut_anew_while_other_slices_run(cut):
    stays, first, second = [holder(256, "--mig", size) for size in ("3g", "2g", "2g")]
    assert [first_line(job) for job in (stays, first, second)] == ["256"] * 3
    large = holder(50000, "--mig", "4g")
    assert states(large) == ["waiting"]
    finish(first, second)
    assert first_line(large) == "40448"
    assert cut.instances() == ["3g.40gb@4", "4g.40gb@0"] and states(stays) == ["running"]


def test_an_isolated_share_gets_the_smallest_slice_that_covers_it(cut):
    job = holder(256, "--gpu-memory", "15G", "--isolation", "hardware")
    first_line(job)
    assert slice_of(job).startswith("1g.20gb") and show(job)["enforced"] == "mig"


def test_shares_and_whole_jobs_get_one_instance_that_is_all_of_it(cut):
    one, other = holder(256, "--gpus", 0.5), holder(256, "--gpus", 0.5)
    assert [first_line(one), first_line(other)] == ["256", "256"]
    assert show(one)["enforced"] == "watched"
    cut.server.restart()
    finish(one)
    assert cut.instances() == ["7g.80gb@0"]
    finish(other)
    assert cut.instances() == []
    whole = shell("echo $CUDA_VISIBLE_DEVICES")
    assert output(whole).startswith("MIG-") and show(whole)["enforced"] == "whole"


def test_a_replica_of_several_gpus_keeps_off_those_in_mig_mode(rig):
    need_root()
    rig.add("H100", "on").add("H100", "on").add().add().start()
    assert gpus_of(sleeper("--gpus", 2)) == [2, 3]
    assert states(sleeper("--gpus", 2)) == ["waiting"]
    assert "a GPU in MIG mode cannot work together" in refusal("submit", "--gpus", 3, "--", "true")


def test_a_new_server_adopts_the_slices_of_running_jobs(cut):
    old = holder(256, "--mig", "4g")
    first_line(old)
    before = cut.kept_lines("instance")
    cut.server.restart()
    assert states(sleeper("--mig", "4g")) == ["waiting"]
    assert output(shell("echo ran", "--mig", "3g")) == "ran\n"
    assert cut.kept_lines("instance") == before and slice_of(old) == "4g.40gb@0"
    finish(old, old + 1)
    assert cut.instances() == []


def test_instances_found_there_are_used_or_else_cleared_out_of_the_way(rig):
    need_root()
    rig.add("H200", "on", "mig 0 MIG-a 3g.71gb", "mig 1 MIG-b 2g.35gb", "mig 2 MIG-c 1g.18gb+me")
    rig.start()
    assert first_line(shell("echo $ALLOT_GPUS; exec sleep 600", "--mig", "3g")) == "MIG-a"
    first_line(holder(256, "--mig", "4g"))
    assert rig.instances() == ["3g.71gb@4", "4g.71gb@0"]


def test_an_instance_in_several_parts_is_made_one(rig):
    need_root()
    rig.add("H200", "on", "mig 0 MIG-a 1c.3g.71gb", "mig 1 MIG-b 2c.3g.71gb").start()
    first_line(holder(256, "--mig", "3g"))
    assert [piece["profile"] for piece in gpu()["mig_slices"]] == ["3g.71gb"]


@pytest.mark.parametrize("wanted", ["3g", "7g"])
def test_an_instance_that_an_outsider_uses_is_left_alone(rig, wanted):
    need_root()
    # It comes after the server's last look.
    rig.add("H100", "on", "mig 0 MIG-a 3g.40gb").start(poll="1h")
    outsider = rig.outsider("MIG-a")
    job = shell("true", "--mig", wanted)
    becomes("occupied")
    reaches(job, "waiting")
    assert f"process {outsider.pid} is using the MIG instance 3g.40gb" in allot("why", job).stdout
    assert [piece["uuid"] for piece in gpu()["mig_slices"]] == ["MIG-a"]
    outsider.kill()
    rig.reload()
    assert ended(job)["state"] == "succeeded"


def test_a_slice_that_cannot_be_made_leaves_the_job_waiting_and_nothing_behind(cut):
    cut.set(0, "refuse nvmlGpuInstanceCreateComputeInstance 23")
    job = shell("true", "--mig", "2g")
    eventually(lambda: "Insufficient Resources" in allot("why", job).stdout)
    eventually(lambda: cut.instances() == [])
    cut.set(0)
    assert (ended(job)["state"], show(job)["attempt"]) == ("succeeded", 1)


def test_a_job_opens_the_nodes_of_its_own_slice_and_no_others(rig):
    """The server has a /dev and a /proc/devices of its own, as on a machine with the driver."""
    need_root()
    need(subprocess.run(["unshare", "-m", "true"]).returncode == 0, "a mount namespace")
    (rig.folder / "devices").write_text(
        "Character devices:\n  1 mem\n195 nvidia\n508 nvidia-caps\n")
    (rig.folder / "dev").mkdir()
    rig.server.wrapper = ["unshare", "-m", "sh", "-ec", """
        mount --bind "$0/devices" /proc/devices
        mount -t tmpfs tmpfs "$0/dev"
        cp -a /dev/null /dev/zero /dev/urandom "$0/dev"
        mount --bind "$0/dev" /dev
        exec "$@"
        """, rig.folder]
    rig.add("H100", "on", "minor 1").start()
    first_line(holder(256, "--mig", "3g"))
    job = shell(f'{sys.executable} -c "$OPENS" /dev/nvidia-caps/*', "--mig", "2g",
                "--env", f"OPENS={OPENS}")
    # 3 + 135 * minor + 9 * instance; the first job has 147 and 148.
    assert output(job).split() == ["nvidia-cap156", "nvidia-cap157"]
    assert output(shell(f'ls /dev/nvidia-caps | wc -l; {sys.executable} -c "$OPENS" '
                        "/dev/nvidia-caps/*", "--gpus", 0, "--env", f"OPENS={OPENS}")) == "4\n"


def test_a_gpu_whose_mode_is_switched_waits_for_a_restart(rig):
    need_root()
    rig.add().start()
    assert "nvidia-smi -i GPU -mig 1" in refusal("submit", "--mig", "1g", "--", "true")
    rig.set(0, mode="on")
    assert "restart the server" in becomes("changed")["reason"]
    rig.server.restart()
    assert "which have 1g.10gb, 1g.20gb" in refusal("submit", "--mig", "1g.5gb", "--", "true")
    allot("run", "--mig", "1g", "--", "cuda-probe")


def test_a_server_that_is_not_root_cannot_cut_one_and_says_so(rig):
    need_root()
    rig.add("H100", "on", "mig 0 MIG-a 3g.40gb").add()
    first, second = rig.rival(user=61001).gpus()
    assert "only a server that runs as root" in first["reason"]
    assert (second["uuid"], second["state"]) == (uuid(1), "free")


def test_pretend_gpus_are_cut_if_they_are_declared_so(unstarted):
    unstarted.start("--pretend", "1xH100,1xA100-MIG")
    job = shell("echo $CUDA_VISIBLE_DEVICES", "--mig", "2g")
    assert output(job).startswith("MIG-fa4efa4e") and show(job)["enforced"] == "none"
    assert slice_of(job).startswith("2g.10gb") and listed("gpus")[0]["mig_profiles"] == []
    assert "--pretend 1xH100-MIG" in refusal(
        "submit", "--mig", "1g", "--models", "H100", "--", "true")
    assert "knows only for A100" in refusal("serve", "--pretend", "1xL40S-MIG")
