"""Real users in real cgroups. test_systemd.py does the same on cgroup v2 alone."""

import json
import os
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from calls import exchange, http_over
from people import Mounts
from support import (PATIENCE, alive, allot, ended, eventually, finish, job_cgroups, logged,
                     numbers_in, reaches, show, until_exists, words)
from surroundings import need

# `tail` keeps a line until it ends, so this takes 200 MB and no more.
HOG = "head -c 200000000 /dev/zero | tail"
OPEN_GPU = "cat ../nvidia0 2>&1"


@pytest.fixture(params=["as found", "v1 alone", "BPF filter"])
def each_lab(request, unstarted_lab):
    """A machine with both versions can show either, if the server sees only that."""
    hidden = {"v1 alone": "unified", "BPF filter": "devices"}.get(request.param)
    if hidden:
        if not all(os.path.ismount(f"/sys/fs/cgroup/{one}") for one in ["unified", "devices"]):
            pytest.skip("this machine has only one version of cgroups")
        subprocess.run(words([*unstarted_lab.mounts.wrapper, "umount", f"/sys/fs/cgroup/{hidden}"]),
                       check=True)
    # With no driver behind it, opening this fails with ENXIO if the filter lets it pass.
    os.mknod(unstarted_lab.folder / "nvidia0", stat.S_IFCHR, os.makedev(195, 0))
    (unstarted_lab.folder / "nvidia0").chmod(0o666)
    return unstarted_lab.start("confinement: {processes: 40}")


def run_as(lab, user, *arguments):
    return subprocess.Popen(words([lab.program, "run", *arguments]), stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, text=True, **user.options())


def test_no_process_of_a_job_can_open_a_gpu_that_it_was_not_given(each_lab):
    ada = each_lab.ada
    outside = subprocess.run(OPEN_GPU, shell=True, stdout=subprocess.PIPE, **ada.options())
    assert b"not permitted" not in outside.stdout
    refused = f"{OPEN_GPU} | grep 'not permitted'"
    job = ada.shell(f"{refused} && head -c 1 /dev/urandom > /dev/null && {until_exists('live')}",
                    "--prepare", refused, "--ready", refused, "--verify", refused,
                    "--live", f"{refused} && touch live", "--notify", f"{refused} && touch told")
    assert ada.output(job).count("not permitted") >= 3 and show(job)["confined"]
    eventually((ada.home / "told").exists)
    ada.allot("run", "--prepare", refused, "--ready", f"{refused} && touch ready", "--",
              "sh", "-c", f"{refused} && {until_exists('ready')}")
    eventually(lambda: job_cgroups() == [])


def test_a_job_above_its_memory_is_killed_whole_and_told_its_peak(each_lab):
    neighbour = each_lab.bob.shell("exec sleep 600", "--memory", "32M")
    job = each_lab.ada.shell(f"{HOG}; exec sleep 600", "--memory", "32M")
    view = ended(job)
    assert (view["state"], view["end_reason"], view["failed_in"]) == ("failed", "memory", "running")
    assert 30 <= view["peak_memory_mib"] <= 33
    assert "out of memory: its limit is 32Mi; its peak was 3" in allot("why", job).stdout
    done = each_lab.ada.allot("run", "--memory", "32M", "--", "sh", "-c", HOG, status=None)
    assert done.returncode != 0 and "its limit is 32Mi" in done.stderr
    assert show(neighbour)["state"] == "running"


def test_a_job_cannot_fork_past_the_limit(each_lab):
    job = each_lab.ada.shell("for i in $(seq 100); do sleep 600 & echo $! >> pids; done")
    assert ended(job)["state"] == "failed" and "fork" in allot("logs", job).stdout
    pids = numbers_in(each_lab.ada.home / "pids", 1)
    assert len(pids) == 39 and not any(map(alive, pids))


def test_a_daemon_that_hides_ends_with_its_job_even_if_the_shepherd_dies(each_lab):
    ada = each_lab.ada
    job = ada.shell("env -i setsid sh -c 'sleep 600 & echo $! >> pids'; echo $PPID >> pids;"
                    "exec sleep 600")
    daemon, shepherd = numbers_in(ada.home / "pids", 2)
    os.kill(shepherd, signal.SIGKILL)
    assert ended(job)["end_reason"] == "lost" and not alive(daemon)


def test_a_job_cannot_reach_another_users_job_or_its_own_shepherd(lab):
    theirs = lab.bob.shell("echo $$ > ../bob/pid; echo $ALLOT_SCRATCH $ALLOT_CHECKPOINT_DIR;"
                           "exec sleep 600", "--disk", "1M", "--preemptible")
    logged(theirs, "scratch")
    [pid] = numbers_in(lab.bob.home / "pid", 1)
    scratch, checkpoints = allot("logs", theirs).stdout.split()
    state = lab.server.state
    tries = [f"kill {pid}", "kill $PPID", f"cat /proc/{pid}/environ", "cat /proc/$PPID/environ",
             f"ls {scratch}", f"ls {checkpoints}", f"cat {state}/logs/{theirs}.log",
             f"cat {state}/journal.db", f"cat {state}/attempts/{theirs}/launch.json",
             "for file in /sys/fs/cgroup/cgroup.procs /sys/fs/cgroup/*/cgroup.procs; do"
             " echo $$ > $file && exit; done; false"]
    script = "".join(f"({one}) 2> /dev/null && echo '{one}';" for one in tries) + "echo none"
    assert lab.ada.output(lab.ada.shell(script)) == "none\n"
    assert show(theirs)["state"] == "running"


def test_a_job_has_its_owners_ids_and_nothing_of_roots(lab):
    job = lab.ada.shell("echo $(id -u) $(id -G) > /dev/stdout; grep CapPrm /proc/$$/status;"
                        "ls /proc/$$/fd; "
                        "env -u PWD | cut -d= -f1 | grep -v -e ALLOT -e CUDA | sort")
    assert lab.ada.output(job).split() == [
        "61001", "61001", "61101", "CapPrm:", "0" * 16, "0", "1", "2", "HOME", "PATH"]


def test_the_environment_is_only_data_until_the_rights_are_dropped(lab):
    ada = lab.ada
    ada.write("sh", "#!/bin/sh\n/usr/bin/id -u\n").chmod(0o755)
    job = ada.submit("--env", f"PATH={ada.home}", "--env", "LD_PRELOAD=/nowhere.so", "--", "sh")
    assert ada.output(job).endswith("61001\n")
    shepherds = ada.shell("echo $PPID > pid; exec sleep 600")
    [pid] = numbers_in(ada.home / "pid", 1)
    assert Path(f"/proc/{pid}/environ").read_bytes() == b"" and show(shepherds)["confined"]


@pytest.mark.parametrize("flag", ["--output", "--workdir"])
def test_root_follows_no_link_that_a_user_plants(lab, flag):
    secret = lab.bob.write("secret", "precious")
    (lab.ada.home / "link").symlink_to(secret if flag == "--output" else lab.bob.home)
    view = ended(lab.ada.shell("echo spoiled > secret; echo spoiled", flag, "link"))
    assert view["end_reason"] == "not_started" and "Permission denied" in view["message"]
    assert secret.read_text() == "precious"


def test_probes_run_as_the_owner_urls_too(lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        job = lab.ada.shell("exec sleep 600", "--ready", f"http://127.0.0.1:{port}/",
                            "--verify", "id -u")
        listener.settimeout(PATIENCE)
        connection, (_, source) = listener.accept()
        with connection:
            sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
            assert [one[7] for one in sockets if one[1].endswith(f":{source:04X}")] == ["61001"]
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
    allot("wait", "--ready", job)
    assert allot("logs", job).stdout == "61001\n"


def test_reserved_cpus_are_the_jobs_own(lab):
    need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    jobs = [user.shell("grep Cpus_allowed_list /proc/$$/status; exec sleep 600", "--cpus", 1)
            for user in (lab.ada, lab.bob)]
    for job in jobs:
        logged(job, "\n")
    assert len({int(allot("logs", job).stdout.split()[1]) for job in jobs}) == 2


def test_a_job_that_reserves_no_memory_is_the_first_to_be_killed_for_it(lab):
    score = "cat /proc/$$/oom_score_adj"
    assert lab.ada.output(lab.ada.shell(score)) == "1000\n"
    assert lab.ada.output(lab.ada.shell(score, "--memory", "32M")) == "0\n"
    assert lab.ada.allot("run", "--", "sh", "-c", score).stdout == "1000\n"


def test_scratch_holds_what_was_asked_for_and_no_more_and_goes_without_following_links(lab):
    need(Path("/dev/loop-control").exists(), "loop devices")
    secret = lab.bob.write("secret", "precious")
    job = lab.ada.shell(f"cd $TMPDIR; echo $ALLOT_SCRATCH; ln -s {lab.bob.home} link;"
                        "head -c 20M /dev/zero > fits && ! head -c 1M /dev/zero > more",
                        "--disk", "20M")
    folder, complaint = lab.ada.output(job).splitlines()
    assert "No space left" in complaint
    assert not lab.mounts.seen(folder).parent.exists() and secret.exists()


def test_without_a_file_system_scratch_is_measured(unstarted_lab):
    lab = unstarted_lab
    if Path("/usr/sbin/mkfs.ext4").exists():
        lab.mounts.mount("--bind", "/bin/false", "/usr/sbin/mkfs.ext4")
    lab.start()
    secret = lab.bob.write("secret", "precious")
    job = lab.ada.shell(f"cd $TMPDIR; pwd; ln -s {lab.bob.home} link; mkdir shut; touch shut/x;"
                        "chmod 0 shut; head -c 3M /dev/zero > big; exec sleep 600", "--disk", "2M")
    view = ended(job)
    assert view["end_reason"] == "disk" and "has a disk of 2Mi" in view["message"]
    assert not Path(allot("logs", job).stdout.strip()).parent.exists() and secret.exists()


def test_logs_are_capped_for_each_job_and_each_user(unstarted_lab):
    lab = unstarted_lab.start("confinement: {log: 1M, logs_per_user: 2M}")
    kept = lab.bob.shell("echo mine")
    loud = []
    for _ in range(3):
        loud.append(lab.ada.shell("yes | head -c 5M; echo last words"))
        log = lab.ada.output(loud[-1])
        assert len(log) < 1.1 * 2**20 and "limit of 1Mi" in log and log.endswith("last words\n")
    logs = lab.server.state / "logs"
    eventually(lambda: {int(log.stem) for log in logs.iterdir()} == {kept, loud[-1]})


def test_a_run_that_will_not_stop_is_killed_by_the_server(lab):
    client = run_as(lab, lab.ada, "--gpus", 4, "--stop-grace", "0s", "--", "sh", "-c",
                    "echo $$ > pid; exec sleep 600")
    [pid] = numbers_in(lab.ada.home / "pid", 1)
    # A debugger's hold, unlike SIGSTOP, is not lifted by the server's SIGCONT.
    holder = subprocess.Popen(
        ["/usr/bin/python3", "-c", "import ctypes, sys; ctypes.CDLL(None).ptrace(16, "
         f"{client.pid}, 0, 0); print(flush=True); sys.stdin.read()"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    holder.stdout.readline()
    try:
        finish(1)
        assert show(1)["state"] == "cancelled" and not alive(pid)
        lab.bob.output(lab.bob.shell("true", "--gpus", 4))
    finally:
        holder.communicate()
        client.kill()
        client.communicate()


def test_a_client_that_reports_an_end_keeps_no_process_on_the_gpus(lab):
    ada = lab.ada
    connection = http_over(ada.connect())
    with ada.acting():
        keys = {"command": "true", "submitter": {"attach": True}}
        job = exchange(connection, "POST", "/v1/jobs", keys, {})[1]["id"]
    tag = ada.http("GET", f"/v1/jobs/{job}/launch")[1]["tag"]
    # This process is root again, so it is not one of the owner's.
    assert ada.http("POST", f"/v1/jobs/{job}/join", {"tag": tag})[0] == 400
    body = json.dumps({"tag": tag})
    joiner = subprocess.Popen(
        ["/usr/bin/python3", "-c", "import socket, sys; s = socket.socket(socket.AF_UNIX);"
         "s.connect(sys.argv[1]); s.sendall(sys.argv[2].encode());"
         "print(s.recv(12).decode(), flush=True); sys.stdin.read()", lab.socket,
         f"POST /v1/jobs/{job}/join HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **ada.options())
    assert joiner.stdout.readline().split()[1] == "200"
    report = {"code": 0, "signal": 0, "stop": "none", "startup_error": "", "tag": tag}
    assert ada.http("POST", f"/v1/jobs/{job}/exit", report)[1]["state"] == "succeeded"
    assert joiner.wait(PATIENCE) == -signal.SIGKILL


def test_a_users_run_that_ends_while_the_server_is_away_keeps_its_status(lab):
    client = run_as(lab, lab.ada, "--", "sh", "-c", f"echo; {until_exists('go')}; exit 7")
    reaches(1, "running")
    client.stdout.readline()
    lab.server.stop(signal.SIGKILL)
    lab.ada.write("go", "")
    assert client.communicate(timeout=PATIENCE)[1] == "" and client.returncode == 7
    lab.server.start()
    assert ended(1)["exit_code"] == 7


def test_a_server_whose_cgroups_are_covered_runs_jobs_and_says_that_nothing_holds_them(unstarted):
    mounts = Mounts()
    try:
        mounts.mount("-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
        unstarted.wrapper = mounts.wrapper
        unstarted.start()
        allot("run", "--", "true")
        assert "nothing holds a job" in allot("check").stdout
        assert list(mounts.seen("/sys/fs/cgroup").iterdir()) == []
    finally:
        mounts.close()
