"""`exec`, a shell on a GPU, cancelling many jobs, `ps --watch` and completion."""

import os
import pty
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import (PATIENCE, alive, allot, ended, events, eventually, finish, listed, numbers_in,
                     reaches, refusal, shell, show, sleeper, states)
from surroundings import ALLOT, free_port, need


def test_exec_has_the_jobs_gpus_folder_and_variables_and_the_callers_input(server):
    Path("sub").mkdir()
    job = sleeper("--replicas", 2, "--workdir", "sub", "--env", "A=the job's")
    reaches(job, "running")
    done = allot("exec", job, "--replica", 1, "--", "sh", "-c",
                 "cat; echo $A $ALLOT_GPUS ${PWD##*/}; exit 7", input="typed\n", status=7)
    assert done.stdout == f"typed\nthe job's {show(job)['placement'][1]['uuids'][0]} sub\n"
    assert "No such file" in allot("exec", job, "--", "no-such-program", status=127).stderr
    assert states(job) == ["running"]
    assert "does not run" in allot("exec", sleeper("--gpus", 4), "--", "true", status=125).stderr


def test_exec_is_in_the_jobs_cgroup_is_for_its_owner_and_ends_with_it(lab):
    job = lab.ada.shell("cat /proc/self/cgroup >own; exec sleep 600")
    eventually(lambda: (lab.ada.home / "own").exists() and (lab.ada.home / "own").read_text())
    assert lab.ada.allot("exec", job, "--", "cat", "/proc/self/cgroup").stdout == (
        lab.ada.home / "own").read_text()
    for other in [lab.bob, lab.eve]:
        assert "only ada may" in other.allot("exec", job, "--", "true", status=125).stderr
    guest = subprocess.Popen(
        [lab.program, "exec", str(job), "--", "sh", "-c", "sleep 600 & echo $$ $! >pids; wait"],
        stderr=subprocess.DEVNULL, **lab.ada.options())
    pids = numbers_in(lab.ada.home / "pids", 2)
    finish(job)
    assert guest.wait(PATIENCE) == 137 and not any(map(alive, pids))


def test_exec_reaches_a_services_replica_and_a_task(server):
    service = shell("exec python3 -m http.server -b 127.0.0.1 $ALLOT_PORT", "--port", free_port())
    array = sleeper("--array", "4-5")
    reaches(service, "running"), reaches(f"{array}_5", "running")
    assert int(allot("exec", service, "--", "printenv", "ALLOT_PORT").stdout) == (
        show(service)["placement"][0]["port"])
    assert allot("exec", f"{array}_5", "--", "printenv", "ALLOT_ARRAY_INDEX").stdout == "5\n"
    assert "name one of its tasks" in allot("exec", array, "--", "true", status=125).stderr


def in_terminal(command, *dialogue):
    """Types each text once the one before it has been seen. Returns the exit status."""
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a run in the background ignores it
        os.execvpe(command[0], command, {**os.environ, "TERM": "dumb", "PS1": "> "})
    try:
        for typed, expected in dialogue:
            os.write(terminal, typed.encode())
            seen = b""
            while expected.encode() not in seen:
                assert select.select([terminal], [], [], PATIENCE)[0], seen
                seen += os.read(terminal, 4096)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    finally:
        os.close(terminal)


@pytest.mark.parametrize("how", [["run"], ["exec", "1"], ["slurm", "srun", "-G1", "--pty"]])
def test_a_shell_on_a_gpu_has_job_control(server, how):
    reaches(sleeper("--env", "PS1=> "), "running")
    assert in_terminal(
        [str(ALLOT), *how, "--", "bash", "--norc"], ("", "> "),
        ("echo has $CUDA_VISIBLE_DEVICES\n", "has GPU-"),
        ("sh -c 'echo up$((1+1)); exec sleep 600'\n", "up2"), ("\x1a", "Stopped"),
        ("kill -9 %1; wait; sh -c 'echo up$((1+2)); exec sleep 600'\n", "up3"), ("\x03", "> "),
        ("exit 5\n", "exit")) == 5


def test_cancelling_by_name_or_queue_starts_none_of_them(configured):
    configured("queues: [{name: a}, {name: b}]")
    named = [sleeper("--queue", "a", "--name", "x", "--gpus", 3) for _ in range(3)]
    other = sleeper("--queue", "a", "--name", "y")
    queued = [sleeper("--queue", "b", "--gpus", 4, "--after", other),
              sleeper("--queue", "b", "--array", "0-99", "--after", other)]
    reaches(other, "running")
    assert "cancelled 3 jobs" in allot("cancel", "--name", "x").stderr
    assert "cancelled 2 jobs" in allot("cancel", "--queue", "b", "--state", "waiting").stderr
    assert {ended(job)["state"] for job in named + queued} == {"cancelled"}
    assert [one["id"] for one in events() if one["event"] == "start"] == [named[0], other]
    assert 'has the name "x"' in refusal("cancel", "--name", "x")
    assert "or else" in refusal("cancel", other, "--name", "y")


def test_others_jobs_are_cancelled_only_by_an_administrator_who_names_a_queue_or_user(lab):
    jobs = [user.submit("--", "sleep", 600) for user in [lab.ada, lab.bob, lab.bob]]
    for flags in [["--user", "bob"], ["--queue", "bob"]]:
        lab.ada.allot("cancel", *flags, status=2)
    refusal("cancel", "--name", "sleep")
    lab.ada.allot("cancel", "--name", "sleep")
    assert ended(jobs[0])["state"] == "cancelled" and states(*jobs[1:]) == ["running"] * 2
    allot("cancel", "--queue", "bob")
    eventually(lambda: listed("ps") == [])


def test_ps_watch_prints_each_change_and_outlasts_the_server(server):
    job = sleeper()
    with subprocess.Popen([ALLOT, "ps", "--watch", "--all"], stdout=subprocess.PIPE,
                          text=True) as watch:
        try:
            assert any("running" in line for line in watch.stdout)
            server.restart()
            finish(job)
            assert any("cancelled" in line for line in watch.stdout)
        finally:
            watch.terminate()


@pytest.mark.parametrize("line, expected", [
    ("su", "submit"), ("submit --time", "--time-limit"), ("submit --queue v", "vision"),
    ("run --queue=s", "speech"), ("logs ", "1"), ("cancel --name a", r"a\ \$\(b\)"),
    ("report us", "usage"), ("submit jo", ""), ("run -- su", "")])
def test_bash_completes(configured, line, expected):
    configured("queues: [{name: vision}, {name: speech}]")
    sleeper("--queue", "vision", "--name", "a $(b)")
    script = 'source <("$0" completion bash); COMP_LINE="allot $1"; COMP_POINT=${#COMP_LINE};' \
             '_allot "$0"; echo "${COMPREPLY[@]}"'
    assert allot("-c", script, ALLOT, line, program="bash").stdout == expected + "\n"


def test_zsh_completes(configured):
    need(shutil.which("zsh"), "zsh")
    configured("queues: [{name: vision}]")
    setup = f"PATH={ALLOT.parent}:$PATH; autoload compinit; compinit -uD;" \
            "source <(allot completion zsh); echo set$((1+1))\n"
    assert in_terminal(["zsh", "-f"], (setup, "set2"), ("allot que\t", "queues"),
                       ("\x15allot run --queue=v\t", "vision"), ("\x15exit 0\n", "\n")) == 0


def test_ps_lists_the_jobs_of_one_user_or_of_a_queue_and_those_below_it(configured):
    configured("queues: [{name: top}, {name: a, parent: top}, {name: b}]")
    first, second = sleeper("--queue", "a"), sleeper("--queue", "b")

    def ids(*flags):
        return [job["id"] for job in listed("ps", *flags)]

    assert ids("--queue", "top") == ids("--queue", "a") == [first]
    assert ids("--user", show(first)["user"]) == [first, second]
    assert ids("--user", "somebody-else", "--queue", "b") == []
