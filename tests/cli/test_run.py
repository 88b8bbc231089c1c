"""`allot run` behaves as the command itself would."""

import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from support import (PATIENCE, alive, allot, ended, eventually, gpu_states, listed, numbers_in,
                     reaches, show, sleeper, submit, until_exists)
from surroundings import ALLOT

pytestmark = pytest.mark.usefixtures("server")


def start(script, *flags):
    return subprocess.Popen([ALLOT, "run", *flags, "--", "sh", "-c", script], text=True,
                            stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)


def outcome(client):
    errors = client.communicate(timeout=PATIENCE)[1]
    return client.returncode, errors


class Terminal:
    def __init__(self, *command):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            os.execv(ALLOT, [ALLOT, "run", *command])
        self.seen = b""

    def expect(self, text):
        while text not in self.seen:
            self.seen += os.read(self.fd, 4096)

    def status(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        os.close(self.fd)
        return status


def test_input_output_environment_folder_descriptors_and_status(tmp_path):
    with open("extra", "w") as extra:
        done = allot("run", "--", "sh", "-c",
                     f"cat; echo $A $PWD; echo oops >&2; echo x > /dev/fd/{extra.fileno()}; exit 9",
                     input="typed\n", env={**os.environ, "A": "kept"}, pass_fds=[extra.fileno()],
                     status=9)
    assert (done.stdout, done.stderr) == (f"typed\nkept {tmp_path}\n", "oops\n")
    assert (tmp_path / "extra").read_text() == "x\n"
    assert show(1).items() >= {"state": "failed", "exit_code": 9, "attached": True}.items()
    assert "terminal" in allot("logs", 1, status=1).stderr


def test_own_errors_are_125_and_a_missing_command_is_127():
    assert "This machine has" in allot("run", "--gpus", 5, "--", "true", status=125).stderr
    assert "no server" in allot("run", "--socket", "none", "--", "true", status=125).stderr
    assert "No such file" in allot("run", "--", "no-such-program", status=127).stderr
    sleeper("--gpus", 4)
    assert "max_wait" in allot("run", "--max-wait", 0, "--", "true", status=125).stderr


def test_it_says_why_it_waits_and_then_runs():
    submit("--gpus", 4, "--", "sh", "-c", until_exists("go"))
    client = start("exit 3")
    assert "job 2 waits: short of 1 GPU" in client.stderr.readline()
    Path("go").touch()
    assert outcome(client) == (3, "")


def test_the_command_has_the_terminal_and_gets_one_ctrl_c():
    terminal = Terminal("--", "/usr/bin/python3", "-c", """if True:
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("ready", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
        print("from", signal.sigwaitinfo([signal.SIGINT]).si_pid, flush=True)
        print("read", input(), signal.sigpending(), flush=True)""")
    terminal.expect(b"ready True")
    os.write(terminal.fd, b"\x03")
    terminal.expect(b"from 0")
    os.write(terminal.fd, b"hello\n")
    terminal.expect(b"read hello set()")
    assert terminal.status() == 0


@pytest.mark.parametrize("busy, state", [(False, "failed"), (True, "cancelled")])
def test_ctrl_c_ends_it_by_that_signal_whether_it_runs_or_waits(busy, state):
    job = sleeper("--gpus", 4 if busy else 1) + 1
    terminal = Terminal("--", "sh", "-c", "echo ready; exec sleep 600")
    terminal.expect(b"waits" if busy else b"ready")
    os.write(terminal.fd, b"\x03")
    assert terminal.status() == -signal.SIGINT
    assert ended(job)["state"] == state


def test_closing_the_terminal_hangs_the_command_up():
    terminal = Terminal("--", "sh", "-c", "echo ready; exec sleep 600")
    terminal.expect(b"ready")
    os.close(terminal.fd)
    os.waitpid(terminal.pid, 0)
    assert ended(1)["exit_code"] == 128 + signal.SIGHUP


def test_a_signal_to_allot_reaches_the_command(tmp_path):
    client = start("trap 'exit 4' TERM; echo $$ > pid; sleep 600 & wait")
    numbers_in(tmp_path / "pid", 1)
    client.terminate()
    assert outcome(client) == (4, "")


@pytest.mark.parametrize("suspended", [False, True])
def test_cancel_ends_its_whole_tree(tmp_path, suspended):
    client = start("(setsid sleep 600 & echo $! >> pids); echo $$ >> pids; exec sleep 600")
    pids = numbers_in(tmp_path / "pids", 2)
    if suspended:
        client.send_signal(signal.SIGSTOP)
        os.kill(pids[1], signal.SIGSTOP)
    allot("cancel", 1)
    status, errors = outcome(client)
    assert status == 143 and "was cancelled by" in errors
    assert show(1)["state"] == "cancelled" and not any(map(alive, pids))


def test_time_limit():
    # It counts from the grant, so on a slow machine a short one passes before the command starts.
    for limit in ["0.1s", "1s", "10s"]:
        done = allot("run", "--time-limit", limit, "--", "sh", "-c", "echo up; exec sleep 600",
                     status=None)
        assert "time_limit" in done.stderr
        if done.stdout:
            break
    assert (done.stdout, done.returncode) == ("up\n", 143)


def test_killing_allot_leaves_no_process_and_no_gpu_taken(tmp_path):
    client = start("(setsid sleep 600 & echo $! >> pids); echo $$ >> pids; exec sleep 600")
    pids = numbers_in(tmp_path / "pids", 2)
    client.kill()
    outcome(client)
    assert ended(1)["end_reason"] == "lost"
    eventually(lambda: not any(map(alive, pids)))
    assert set(gpu_states()) == {"free"}


def test_running_and_waiting_clients_outlive_the_server(server, tmp_path):
    running = start("echo $$ > pid; exec sleep 600", "--gpus", "4")
    numbers_in(tmp_path / "pid", 1)
    waiting = start("exit 6")
    reaches(2, "waiting")
    server.stop(signal.SIGKILL)
    server.start()
    assert [job["state"] for job in listed("ps")] == ["running", "waiting"]
    allot("cancel", 1)
    assert (outcome(running)[0], outcome(waiting)[0]) == (143, 6)


def test_a_result_waits_on_disk_for_a_server_that_is_away(server, tmp_path):
    client = start(f"echo $$ > pid; {until_exists('go')}; exit 5")
    numbers_in(tmp_path / "pid", 1)
    server.stop()
    Path("go").touch()
    assert outcome(client) == (5, "")
    server.start()
    assert (show(1)["end_reason"], show(1)["exit_code"]) == ("exit", 5)


def test_another_journals_job_of_the_same_id_does_not_stop_it(server, tmp_path):
    allot("wait", submit("--", "true"))
    server.stop()
    first, server.state = server.state, tmp_path / "second"
    server.start()
    client = start("echo $$ > pid; exec sleep 2.5")
    numbers_in(tmp_path / "pid", 1)
    server.stop()
    server.state = first
    server.start()
    assert outcome(client) == (0, "")


def test_the_shells_own_children_are_not_the_jobs_to_end(tmp_path):
    subprocess.run(["bash", "-c", f"{ALLOT} run -- echo 7 > >(sleep 0.3; cat > out)"], check=True)
    assert numbers_in(tmp_path / "out", 1) == [7]


def test_the_grace_ends_even_if_the_terminal_suspends_the_job(tmp_path):
    client = subprocess.Popen(
        [ALLOT, "run", "--stop-grace", "0.2s", "--", "sh", "-c",
         "trap 'kill -TTIN 0' TERM; echo $$ > pid; sleep 600 & wait; wait"],
        preexec_fn=os.setpgrp, stderr=subprocess.PIPE)
    numbers_in(tmp_path / "pid", 1)
    allot("cancel", 1)
    assert outcome(client)[0] == 137
