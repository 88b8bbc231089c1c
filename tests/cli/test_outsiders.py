"""GPU processes that belong to no job, GPUs that are left alone, and other servers."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from rig import OPENS, becomes, findings, first_line, gpu, holder, own_cgroup, recorded, uuid
from support import (PATIENCE, allot, ended, eventually, finish, gpu_states, gpus_of, output,
                     refusal, shell, show, sleeper, states, submit, until_exists)
from surroundings import need_root

pytest_plugins = ["rig"]
STRANGER = 61001


def sees_anew(rig, index=1):
    """Returns once the server has looked at a GPU again."""
    for clocks, causes in [(4, ["power_cap"]), (0, [])]:
        rig.set(index, *[line for line in rig.gpus[index]["lines"] if "clocks" not in line],
                f"clocks {clocks}")
        eventually(lambda: gpu(index)["throttled"] == causes)


def test_an_outsider_is_named_and_its_gpu_withheld_until_it_leaves(rig):
    rig.add().add()
    outsider = rig.outsider(uuid(0))
    rig.start()
    found = gpu()
    assert found["state"] == "occupied"
    assert f"process {outsider.pid} (cuda-probe)" in found["reason"]
    assert [(one["pid"], one["memory_mib"], one["stop_at"]) for one in found["outsiders"]] == [
        (outsider.pid, 256, None)]
    assert f"has an outsider: process {outsider.pid}" in allot("gpus").stdout
    first, second = sleeper(), sleeper()
    assert gpus_of(first) == [1] and states(second) == ["waiting"]
    assert "GPU 0 is still occupied" in allot("resume", 0).stdout and outsider.poll() is None
    outsider.kill()
    eventually(lambda: states(second) == ["running"])
    changes = recorded("withhold") + recorded("offer")
    assert [event["cause"] for event in changes] == ["occupied"] * 2


def test_its_leaving_lifts_no_drain_and_a_resume_lifts_no_obstacle(rig):
    rig.start()
    first, second = rig.outsider(uuid(0)), rig.outsider(uuid(1))
    becomes("occupied"), becomes("occupied", 1)
    allot("drain", os.uname().nodename)
    first.kill()
    eventually(lambda: gpu()["outsiders"] == [])
    assert states(sleeper("--gpus", 0)) == ["waiting"] and gpu_states() == ["drained"] * 2
    allot("resume", os.uname().nodename)
    assert states(sleeper(), sleeper()) == ["running", "waiting"] and second.poll() is None


def test_it_harms_no_job_and_no_jobs_process_is_taken_for_one(rig):
    rig.add().start(poll="0.01s")
    for _ in range(10):
        allot("run", "--", "cuda-probe", "speed", "0.02")
    job = holder(256, "--gpus", 0.5)
    first_line(job)
    assert recorded("outsider") == []
    rig.outsider(uuid(0))
    becomes("occupied")
    assert states(job, sleeper("--gpus", 0.25)) == ["running", "waiting"]


def test_a_process_that_the_driver_lists_for_long_after_its_end_keeps_the_gpu(rig):
    rig.add().start()
    gone = rig.spawn("true")
    gone.wait()
    rig.set(0, f"process {gone.pid} 30000 idle compute")
    sees_anew(rig, 0)
    assert "not visible from here" in becomes("occupied")["reason"]


@pytest.mark.parametrize("driver", ["535.54.03", "535.104.05"])
def test_the_first_drivers_of_r535_list_the_same_processes_as_later_ones(rig, driver):
    pids = [rig.spawn("sleep", 600).pid for _ in range(3)]
    rig.driver = driver
    rig.add("H100", "off", *[f"process {pid} 512 idle compute" for pid in pids]).start()
    assert [(one["pid"], one["memory_mib"]) for one in gpu()["outsiders"]] == [
        (pid, 512) for pid in pids]


def test_tolerated_programs_and_users_are_none(rig):
    desktop = rig.spawn("sleep", 600)
    rig.add("H100", "off", f"process {desktop.pid} unknown idle graphics").start()
    assert gpu()["outsiders"][0]["memory_mib"] is None
    for tolerate in [{"programs": "sleep"}, {"programs": [os.readlink(f"/proc/{desktop.pid}/exe")]},
                     {"users": [gpu()["outsiders"][0]["user"]]}]:
        rig.reload(tolerate=tolerate)
        becomes("free")
        rig.reload(tolerate={"programs": ["/bin/true"]})
        becomes("occupied")


def test_an_mps_server_is_none_but_a_process_that_takes_its_name_is(rig):
    need_root()
    programs = []
    for owner in (0, STRANGER):
        program = rig.folder / str(owner) / "nvidia-cuda-mps-server"
        program.parent.mkdir()
        subprocess.run(["install", "-o", str(owner), "/bin/sleep", program], check=True)
        programs.append(rig.spawn(program, 600))
        rig.add("H100", "off", f"process {programs[-1].pid} 30 idle compute")
    rig.start()
    assert gpu_states() == ["free", "occupied"]


def test_under_stop_it_is_warned_on_its_terminal_and_then_stopped(rig):
    rig.start(outsiders="stop", outsider_grace="1h")
    terminal, its_end = pty.openpty()
    outsider = rig.outsider(uuid(1), stdin=its_end, start_new_session=True,
                            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    eventually(lambda: gpu(1)["outsiders"] and gpu(1)["outsiders"][0]["stop_at"])
    assert b"uses GPU 1 outside any job, and will be stopped in 1h" in os.read(terminal, 1000)
    assert outsider.poll() is None
    rig.reload()
    eventually(lambda: not gpu(1)["outsiders"][0]["stop_at"])
    rig.reload(outsiders="stop", outsider_grace="0.1s")
    assert outsider.wait(PATIENCE) == -signal.SIGTERM
    becomes("free", 1)


def test_one_that_ignores_the_signal_is_killed_and_the_job_beside_it_is_not(rig):
    rig.add().start(outsiders="stop", outsider_grace="0.1s")
    job = holder(256)
    first_line(job)
    stubborn = rig.outsider(
        uuid(0), preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
    assert stubborn.wait(PATIENCE) == -signal.SIGKILL and states(job) == ["running"]
    actions = [event["action"] for event in recorded("outsider")]
    assert actions == ["seen", "warned", "stopped", "killed"]


def test_in_another_pid_namespace_nobody_is_accused(rig):
    need_root()
    rig.server.wrapper = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    rig.add().start(local_pids=False, outsiders="stop", outsider_grace="0.01s")
    job = sleeper("--gpus", 0.5)
    eventually(lambda: show(job)["enforced"] == "none" and states(job) == ["running"])
    rig.set(0, "process 1 80000 busy compute")
    sees_anew(rig, 0)
    assert states(job) == ["running"] and recorded("outsider") == []
    assert "PID namespace" in findings("outsiders")[0] + findings("sharing")[0]
    finish(job)
    rig.server.stop(signal.SIGKILL)
    eventually(lambda: allot("ps", status=None).returncode != 0)
    rig.server.wrapper = []


class Logins:
    """A cgroup beneath this process's own, with a session in it."""

    def __init__(self, rig, hierarchy):
        path, parent = own_cgroup(hierarchy)
        self.rig, self.path = rig, f"{path}/{rig.folder.name}"
        self.folder = parent / rig.folder.name
        (self.folder / "session").mkdir(parents=True)

    def open(self):
        enter = f'echo $$ >{self.folder}/session/cgroup.procs; exec "$@"'
        nodes = [self.rig.node(minor) for minor in (0, 1, 255)]
        return subprocess.run(["sh", "-ec", enter, "sh", sys.executable, "-c", OPENS, *nodes],
                              check=True, capture_output=True, text=True).stdout.split()


@pytest.fixture(params=["", "devices"], ids=["v2", "v1"])
def logins(request, rig):
    need_root()
    if not own_cgroup(request.param):
        pytest.skip("this machine has only the other version of cgroups")
    made = Logins(rig, request.param)
    yield made
    (made.folder / "session").rmdir()
    made.folder.rmdir()


def test_the_fence_keeps_logins_off_the_managed_gpus_until_it_is_lifted(rig, logins):
    everything = ["nvidia0", "nvidia1", "nvidia255"]
    assert logins.open() == everything
    rig.start(outsiders="fence", logins=logins.path)
    assert logins.open() == ["nvidia255"] and output(submit("--", "cuda-probe")) == uuid(0) + "\n"
    assert findings("outsiders")[0].startswith(f"ok: logins ({logins.path}) cannot open")
    rig.server.stop(signal.SIGKILL)
    assert logins.open() == ["nvidia255"]
    rig.server.start()
    rig.server.restart()
    rig.reload(outsiders="fence", logins=logins.path, unmanaged=[1])
    assert logins.open() == ["nvidia1", "nvidia255"]
    rig.reload()
    assert logins.open() == everything
    rig.reload(outsiders="fence", logins=logins.path)
    rig.server.stop()
    rig.start()
    assert logins.open() == everything


def test_a_fence_that_cannot_stand_fails_the_check(rig):
    need_root()
    path, _ = own_cgroup("") or own_cgroup("devices")
    rig.start(outsiders="fence", logins=f"{path}/{rig.folder.name}")
    assert findings("outsiders")[0].startswith("fail: the fence is not as configured: there is no")
    own = rig.rival(user=STRANGER)
    own.stop()
    (own.home / "fence.json").write_text(rig.settings(outsiders="fence", logins=f"{path}/none"))
    assert "fence needs a server that runs as root" in allot(
        "serve", "--config", "fence.json", status=2, program=own.program, **own.options).stderr


def test_check_warns_of_the_docker_group(rig, write):
    need_root()
    rig.server.wrapper = ["unshare", "-m", "sh", "-ec", 'mount --bind "$0" /etc/group; exec "$@"',
                          write("group", "root:x:0:\ndocker:x:998:ada,bob\n")]
    rig.start()
    assert any("group docker (ada,bob) are as good as root" in line for line in findings("bypass"))


def test_an_unmanaged_gpu_is_not_given_out_watched_or_claimed(rig):
    rig.add().add()
    outsider = rig.outsider(uuid(0))
    rig.start(unmanaged=[uuid(0)], outsiders="stop", outsider_grace="0.01s")
    rig.set(0, "xid 79")
    sees_anew(rig)
    assert gpu_states() == ["unmanaged", "free"] and gpu()["outsiders"] == []
    assert "gpus.unmanaged leaves out 0" in refusal("submit", "--gpus", 2, "--", "true")
    assert output(shell("echo $ALLOT_GPUS")) == uuid(1) + "\n"
    assert outsider.poll() is None and recorded("outsider") + recorded("fail") == []
    assert rig.rival().states() == ["occupied", "taken"]


def test_two_servers_never_have_the_same_gpu(rig):
    rig.start()
    second = rig.rival()
    assert second.states() == ["taken"] * 2
    assert str(rig.server.state)[:30] in second.gpus()[0]["reason"]
    job = int(second.allot("submit", "--", "printenv", "ALLOT_GPUS"))
    rig.reload(unmanaged=[1])
    second.allot("wait", job)
    assert second.allot("logs", job) == uuid(1) + "\n"
    rig.reload()
    assert gpu_states() == ["free", "taken"]


@pytest.mark.parametrize("user", [None, STRANGER], ids=["one user", "two users"])
def test_a_gpu_stays_a_servers_while_that_is_down_and_its_job_runs(rig, user):
    if user:
        need_root()
    rig.start()
    second = rig.rival(user=user)
    job = shell(f"echo; {until_exists('leave')}")
    eventually(lambda: allot("logs", job).stdout)
    rig.server.stop(signal.SIGKILL)
    eventually(lambda: second.states() == ["taken", "free"])
    assert "is down, and its jobs may still run" in second.gpus()[0]["reason"]
    rig.server.start()
    assert gpu()["state"] == "busy" and second.states()[0] == "taken"
    rig.server.stop(signal.SIGKILL)
    Path("leave").touch()
    eventually(lambda: second.states() == ["free", "free"])
    rig.server.start()
    assert ended(job)["state"] == "succeeded"


def test_roots_server_takes_a_users_gpus_but_waits_for_their_jobs(rig):
    need_root()
    own = rig.add().add().rival(user=STRANGER)
    job = int(own.allot("submit", "--", "sleep", 600))
    rig.start()
    assert gpu_states() == ["taken", "free"]
    eventually(lambda: own.states() == ["taken", "taken"])
    own.allot("cancel", job)
    becomes("free")


def test_a_false_claim_keeps_no_gpu_from_a_server_that_stops_outsiders(rig):
    need_root()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    claim = {"boot": boot, "state": "/x", "gpus": [uuid(0), uuid(1)],
             "uses": [{"gpus": [uuid(0)], "cgroup": "", "tag": ""}]}
    os.mkfifo(rig.locks / "allot-gpus-fifo")
    for name, text in [("false", json.dumps(claim)), ("garbled", '{"boot": ['), ("empty", "{}")]:
        (rig.locks / f"allot-gpus-{name}").write_text(text)
        os.chown(rig.locks / f"allot-gpus-{name}", STRANGER, STRANGER)
    rig.spawn("sleep", 600, user=STRANGER)
    rig.start()
    assert gpu_states() == ["taken", "free"] and f"user {STRANGER}" in gpu()["reason"]
    rig.reload(outsiders="stop", outsider_grace="0.1s")
    becomes("free")


@pytest.mark.parametrize("settings, message", [
    ({"outsiders": "kill"}, "is not one of report, stop, fence"),
    ({"unmanaged": [2]}, "is not one of this machine's GPUs"),
    ({"unmanaged": ["H100"]}, "is neither a GPU's index nor its UUID"),
    ({"pol": "1s"}, 'did you mean "poll"'),
    ({"poll": 0}, "must be at least 0.01s"),
    ({"caps": ["mig"]}, "is not one of driver, mps"),
    ({"xids": {"79": "drain"}}, "is not one of record, job, fault"),
    ({"xids": {"many": "job"}}, '"many"'),
    ({"logins": "user.slice"}, "is not an absolute path"),
], ids=str)
def test_bad_settings_are_refused(rig, settings, message):
    rig.add().add().config.write_text(rig.settings(**settings))
    assert message in refusal("serve", "--config", rig.config)
    assert message in refusal("check", "--config", rig.config)
