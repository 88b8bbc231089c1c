"""What holds a job to its GPUs, and a share to its size."""

import os
import sys
from pathlib import Path

import pytest

from rig import OPENS, findings, first_line, holder, own_cgroup, recorded, uuid
from support import (alive, allot, ended, eventually, finish, listed, output, shell, show, sleeper,
                     states, submit, until_exists)
from surroundings import need, need_root

pytest_plugins = ["rig"]
BOTH = ["driver", "mps"]


def opened(rig, *flags):
    nodes = [rig.node(minor) for minor in (0, 1, 2, 7, 254, 255)]
    return output(submit(*flags, "--", sys.executable, "-c", OPENS, *nodes)).split()


def with_driver_limits(rig):
    need_root()
    need(own_cgroup(""), "cgroup v2")
    rig.driver = "615.71"
    return rig.add()


def with_mps(rig):
    rig.install("nvidia-cuda-mps-control")
    return rig.add()


def test_a_job_opens_only_its_own_gpus_by_their_minor_numbers(rig):
    need_root()
    rig.add("H100", "off", "minor 7").add("H100", "off", "minor 2").add("H100", "off", "minor 0")
    rig.start()
    assert opened(rig) == opened(rig, "--gpus", 0.5) == ["nvidia7", "nvidia255"]
    sleeper()
    assert opened(rig, "--gpus", 2) == ["nvidia0", "nvidia2", "nvidia255"]
    assert opened(rig, "--gpus", 0) == []


def test_a_job_on_pretend_gpus_opens_no_real_one(rig, server):
    need_root()
    assert opened(rig) == []


def test_whole_gpus_behind_a_filter_are_numbered_among_those_of_the_attempt(rig):
    need_root()
    rig.add().add().add().add().add().start()
    sleeper()
    gang = shell("echo $ALLOT_RANK $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER $ALLOT_GPUS "
                 "$(cuda-probe)",
                 "--gpus", 2, "--replicas", 2, "--env", "CUDA_DEVICE_ORDER=FASTEST_FIRST")
    pairs = [f"{uuid(first)},{uuid(first + 1)}" for first in (1, 3)]
    assert sorted(output(gang).splitlines()) == [f"0 0,1 PCI_BUS_ID {pairs[0]} {pairs[0]}",
                                                 f"1 2,3 PCI_BUS_ID {pairs[1]} {pairs[1]}"]
    assert output(shell("echo $CUDA_VISIBLE_DEVICES", "--gpus", 0.5)) == uuid(1) + "\n"


def test_a_watched_job_that_overdraws_is_killed_and_its_larger_neighbour_is_not(rig):
    rig.add().start()
    neighbour = holder(40960, "--gpu-memory", "40G")
    assert first_line(neighbour) == "40960"
    # Neither process is above the share alone.
    greedy = shell("trap '' TERM; cuda-probe hold 768 & cuda-probe hold 768", "--gpu-memory", "1G",
                   "--stop-grace", "1h")
    result = ended(greedy)
    assert (result["state"], result["end_reason"], result["enforced"], result["failed_in"]) == (
        "failed", "gpu_memory", "watched", "running")
    assert "MiB of GPU 0, where its share is 1024 MiB" in result["message"]
    assert states(neighbour) == ["running"] and recorded("outsider") == []
    [advice] = findings("sharing")
    assert advice.startswith("warn: GPU 0: shares are watched") and "gpus.caps" in advice


def test_a_new_server_watches_the_shares_of_the_last(rig):
    rig.add().start()
    job = shell(f"echo; {until_exists('go')}; exec cuda-probe hold 30000", "--gpus", 0.25)
    eventually(lambda: allot("logs", job).stdout)
    rig.server.restart()
    Path("go").touch()
    assert "where its share is 20389 MiB" in ended(job)["message"]


def test_a_share_that_nothing_can_watch_says_none(rig):
    with_mps(rig).set(0, "refuse nvmlDeviceGetComputeRunningProcesses_v3 3")
    rig.start(caps=["mps"])
    assert ended(shell("true", "--gpus", 0.5))["enforced"] == "none"
    assert "not held, because the driver does not list" in findings("sharing")[0]


def test_the_drivers_limit_is_preferred_and_lifted_afterwards(rig):
    with_driver_limits(rig).install("nvidia-cuda-mps-control")
    rig.start(caps=BOTH)
    assert "capped by the driver's cgroup limit" in findings("sharing")[0]
    job = shell("cuda-probe hold 768 >first & until [ -s first ]; do sleep 0.01; done;"
                "exec cuda-probe hold 8192", "--gpu-memory", "2G")
    assert (first_line(job), show(job)["enforced"]) == ("1280", "capped")
    assert (rig.bin / "commands.log").read_text() == ""
    rig.server.restart()
    assert [line[2] for line in rig.kept_lines("limit")] == ["2048"] and states(job) == ["running"]
    finish(job)
    assert rig.kept_lines("limit") == []


def test_each_means_gives_way_to_the_next_and_check_says_why(rig):
    with_driver_limits(rig).install("nvidia-cuda-mps-control")
    rig.set(0, "refuse nvmlDeviceSetMemoryLimits_v1 6")
    rig.start(caps=BOTH)
    eventually(lambda: "capped by MPS" in findings("sharing")[0])
    assert "+dmem" in findings("sharing")[0]
    job = shell("echo $CUDA_MPS_PINNED_DEVICE_MEM_LIMIT", "--gpu-memory", "1G")
    assert (output(job), show(job)["enforced"]) == ("0=1024M\n", "capped")
    (rig.bin / "broken").touch()
    job = shell("echo $CUDA_MPS_PIPE_DIRECTORY", "--gpu-memory", "1G")
    assert (output(job), show(job)["enforced"]) == ("\n", "watched")
    assert "nvidia-cuda-mps-control failed: An instance" in findings("sharing")[0]


def test_an_old_driver_is_named_as_what_would_improve_it(rig):
    with_driver_limits(rig).driver = "590.48.01"
    rig.describe()
    rig.start(caps=["driver"])
    eventually(lambda: "needs driver R615 or later" in findings("sharing")[0])


def test_each_share_has_an_mps_daemon_that_caps_it_and_ends_with_it(rig):
    with_mps(rig).start(caps=BOTH)
    script = "echo $CUDA_MPS_PIPE_DIRECTORY >pipe$ALLOT_JOB_ID; exec cuda-probe hold 8192"
    jobs = [shell(script, "--gpu-memory", size) for size in ("1G", "2G")]
    assert [first_line(job) for job in jobs] == ["1024", "2048"]
    pipes = [Path(Path(f"pipe{job}").read_text().strip()) for job in jobs]
    daemons = [int((pipe / "control").read_text()) for pipe in pipes]
    client = (pipes[0] / "clients").read_text().strip()
    if os.geteuid() == 0:
        assert Path(f"/proc/{daemons[0]}/cgroup").read_text() == Path(
            f"/proc/{client}/cgroup").read_text()
    rig.server.restart()
    finish(jobs[0])
    assert f"terminate_client {daemons[0]} {client}" in (rig.bin / "commands.log").read_text()
    eventually(lambda: not alive(daemons[0]))
    assert not pipes[0].parent.exists() and alive(daemons[1]) and states(jobs[1]) == ["running"]


@pytest.mark.parametrize("dodge", ["unset CUDA_MPS_PIPE_DIRECTORY;", "cuda-probe hold 8192 &"],
                         ids=["without the daemon", "with two clients"])
def test_a_job_that_gets_round_mps_is_caught_by_watching(rig, dodge):
    with_mps(rig).start(caps=BOTH)
    job = shell(f"{dodge} exec cuda-probe hold 8192", "--gpu-memory", "1G")
    assert ended(job)["end_reason"] == "gpu_memory"


def test_two_users_shares_run_at_once_each_under_a_daemon_of_that_user(rig):
    need_root()
    system = with_mps(rig).rival(caps=BOTH)
    script = ("cd $CUDA_MPS_PIPE_DIRECTORY; echo $PWD $(stat -c %u /proc/$(cat control));"
              "exec cuda-probe hold 8192")
    for user in (61001, 61002):
        job = int(system.allot("submit", "--gpu-memory", "1G", "--", "sh", "-c", script, user=user))
        eventually(lambda: system.allot("logs", job).split()[1:] == [str(user), "1024"])
    pipe = Path(system.allot("logs", job).split()[0])
    assert (pipe.stat().st_uid, pipe.stat().st_mode & 0o777) == (61002, 0o700)
    # What the user leaves there is removed with the user's rights.
    (rig.folder / "roots").mkdir()
    (rig.folder / "roots/file").touch()
    (pipe / "link").symlink_to(rig.folder / "roots")
    system.allot("cancel", job)
    system.allot("wait", job, status=1)
    assert not pipe.parent.exists() and (rig.folder / "roots/file").exists()
    commands = (rig.bin / "commands.log").read_text().splitlines()
    assert {line.split()[0] for line in commands} == {"61001", "61002"}


def test_a_job_is_told_if_the_driver_hides_its_memory(rig):
    rig.add().start()
    job = shell("echo $$; exec sleep 600", "--gpus", 0.5)
    rig.set(0, f"process {first_line(job)} unknown busy compute")
    assert eventually(lambda: recorded("warn"))[0]["reason"] == "unwatched"
    assert states(job) == ["running"]


def test_a_server_that_is_not_root_still_caps_and_watches(rig):
    need_root()
    with_mps(rig)
    own = rig.rival(user=61001, caps=BOTH)
    script = ("echo $CUDA_VISIBLE_DEVICES; cuda-probe hold 8192 >got & until [ -s got ]; do sleep "
              "0.01; done; cat got; cuda-probe hold 8192 >/dev/null")
    job = int(own.allot("submit", "--gpu-memory", "1G", "--", "sh", "-c", script))
    own.allot("wait", job, status=1)
    assert own.allot("logs", job).split() == [uuid(0), "1024"]
    assert "where its share is 1024 MiB" in own.allot("why", job)
    assert own.allot("run", "--", "printenv", "CUDA_VISIBLE_DEVICES") == uuid(0) + "\n"
    assert "61001 quit" in (rig.bin / "commands.log").read_text()


def test_a_gang_is_as_well_held_as_its_weakest_replica(rig, write):
    rig.start()
    job = submit(write("job.yaml", "command: ['true']\nroles: [{name: a, gpus: 1}, "
                                   "{name: b, gpus: 0.5}, {name: c, gpus: 0}]"))
    assert ended(job)["enforced"] == "watched"


def test_the_cpus_near_a_gpu_are_discovered(rig):
    rig.add("H100", "off", "cpus 0 1 70").add().start()
    assert [one["near_cpus"] for one in listed("gpus")] == [[0, 1, 70], []]
