"""Acknowledged jobs survive the server, and no command runs twice."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import (PATIENCE, alive, allot, ended, events, eventually, gpu_states, job_cgroups,
                     listed, numbers_in, output, shell, show, sleeper, submit, until_exists)
from surroundings import ALLOT, SANITIZER, SLOWNESS


def test_jobs_run_on_end_and_wait_while_the_server_is_dead(server, tmp_path):
    survivor = shell(f"echo $$ >> pids; {until_exists('later')}", "--gpus", 3)
    ending = shell(f"echo $PPID > shepherd; {until_exists('now')}; exit 7")
    waiting = shell("echo $KEPT", "--gpus", 2, "--env", "KEPT=yes")
    [shepherd] = numbers_in(tmp_path / "shepherd", 1)
    server.stop(signal.SIGKILL)
    Path("now").touch()
    eventually(lambda: not alive(shepherd))
    server.start()
    assert show(ending)["exit_code"] == 7
    assert [job["state"] for job in listed("ps")] == ["running", "waiting"]
    Path("later").touch()
    assert output(waiting) == "yes\n" and show(survivor)["state"] == "succeeded"
    assert len(numbers_in(tmp_path / "pids", 1)) == 1
    assert submit("--", "true") == 4


def test_a_shepherd_enforces_the_time_limit_by_itself(server, tmp_path):
    job = shell("echo $PPID > shepherd; exec sleep 600", "--time-limit", f"{SLOWNESS}s")
    [shepherd] = numbers_in(tmp_path / "shepherd", 1)
    server.stop()
    eventually(lambda: not alive(shepherd))
    server.start()
    assert show(job)["end_reason"] == "time_limit"


def test_an_adopted_job_can_be_cancelled_and_wait_rides_out_the_restart(server):
    job = sleeper()
    before = min(server.descriptors() for _ in range(20) if not time.sleep(0.01))
    waiter = subprocess.Popen([ALLOT, "wait", str(job)], stderr=subprocess.PIPE, text=True)
    eventually(lambda: server.descriptors() >= before + 2)  # its request is being held open
    server.stop()
    server.start()
    allot("cancel", job)
    assert "is cancelled" in waiter.communicate(timeout=PATIENCE)[1]


def test_a_dead_shepherds_job_is_lost_and_its_processes_are_killed(server, tmp_path):
    job = shell("setsid sleep 600 & echo $PPID $$ $! > pids; wait")
    shepherd, *processes = numbers_in(tmp_path / "pids", 3)
    os.kill(shepherd, signal.SIGKILL)
    assert ended(job).items() >= {"state": "failed", "end_reason": "lost"}.items()
    eventually(lambda: not any(map(alive, processes)))


def test_a_start_that_fails_backs_off_says_why_and_is_tried_again(server):
    shutil.rmtree(server.state / "logs")
    job = shell("echo $ALLOT_ATTEMPT")
    assert "its last start failed" in allot("why", job).stdout
    (server.state / "logs").mkdir()
    assert output(job) == "1\n"
    assert [event["event"] for event in events()][:3] == ["submit", "start", "stop"]


def test_changed_hardware(server):
    running = sleeper("--gpus", 3)
    too_large = submit("--gpus", 4, "--", "true")
    server.stop()
    server.start("--pretend", "2xL40S")
    assert "the machine has changed" in allot("why", too_large).stdout
    assert gpu_states() == ["busy", "busy"]
    allot("cancel", running)
    allot("wait", submit("--gpus", 2, "--", "true"))
    server.stop()
    server.start("--pretend", "4xH100")
    allot("wait", too_large)


def test_a_command_with_a_blank_name_is_stored_and_read_back(server):
    sleeper("--gpus", 4)
    job = submit("--", " ")
    server.stop()
    server.start()
    assert (show(job)["name"], show(job)["command"]) == ("job", [" "])


def submit_some(dice):
    """Clients with jobs of every kind, each of which notes that it ran, and on which GPUs."""
    script = ('echo $ALLOT_JOB_ID >> ran; for gpu in $(echo $ALLOT_GPUS | tr , " "); do'
              ' mkdir $gpu || echo $gpu >> clashes; done; sleep $0;'
              ' rmdir $(echo $ALLOT_GPUS | tr , " "); exit $((ALLOT_JOB_ID % 3))')
    kinds = [[], [], ["--gpus", "2"], ["--gpus", "4"], ["--memory", "32M"], ["--prepare", "true"]]
    return [subprocess.Popen([ALLOT, "submit", *dice.choice(kinds), "--", "sh", "-c", script,
                              dice.choice(["0", "0", "0.01", "0.03"])],
                             stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            for _ in range(dice.randint(1, 4))]


def test_random_kills_lose_no_acknowledged_job_run_none_twice_and_leak_nothing(server, tmp_path):
    """ALLOT_KILLS=1000 makes it the long run."""
    dice = random.Random(1)
    acknowledged = []
    for _ in range(int(os.environ.get("ALLOT_KILLS", 60))):
        clients = submit_some(dice)
        time.sleep(dice.random() * (1 if SANITIZER else 0.05))
        server.stop(signal.SIGKILL)
        acknowledged += [int(job) for client in clients for job in client.communicate()[0].split()]
        if dice.random() < 0.2:  # once more, while it takes over
            early = subprocess.Popen([ALLOT, "serve", "--state", server.state, *server.flags],
                                     stderr=subprocess.DEVNULL)
            time.sleep(dice.random() * 0.02)
            early.kill()
            early.wait()
        server.start()
    for job in listed("ps"):
        ended(job["id"])
    jobs = listed("ps", "--all")
    stored = [job["id"] for job in jobs]
    print(f"{len(acknowledged)} jobs acknowledged, {len(stored)} stored")
    assert acknowledged and len(set(acknowledged)) == len(acknowledged)
    assert set(acknowledged) <= set(stored)
    assert sorted(numbers_in(tmp_path / "ran", 1)) == stored
    assert [job["exit_code"] for job in jobs] == [job % 3 for job in stored]
    assert not (tmp_path / "clashes").exists()
    assert gpu_states() == ["free"] * 4
    eventually(lambda: not list((server.state / "attempts").iterdir()) and not job_cgroups())


def test_after_a_reboot_preemptible_jobs_wait_again_and_the_rest_say_so(server, tmp_path):
    """As after a power cut. test_systemd.py has a real, orderly reboot."""
    script = "echo $PPID >> shepherds; exec sleep 600"
    again, firm = shell(script, "--preemptible"), shell(script)
    shepherds = numbers_in(tmp_path / "shepherds", 2)
    server.stop(signal.SIGKILL)
    for shepherd in shepherds:
        os.kill(shepherd, signal.SIGKILL)
    eventually(lambda: not any(map(alive, shepherds)))
    with server.database() as database:
        database.execute("UPDATE jobs SET record = json_set(record, '$.attempt.boot', 'earlier')")
    server.start()
    assert ended(firm)["message"] == "the machine restarted while it ran"
    eventually(lambda: show(again)["attempt"] == 2)
    assert "the machine restarted" in allot("why", again).stdout


def test_what_cannot_be_stored_is_not_acknowledged_and_does_not_run(server, tmp_path):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    done = allot("submit", "--", "touch", "ran", status=1)
    assert done.stdout == "" and "journal.db" in done.stderr
    assert listed("ps", "--all") == []
    server.restart()
    assert listed("ps", "--all") == [] and not (tmp_path / "ran").exists()


def test_two_servers_share_neither_a_folder_nor_a_socket(server, write):
    def second(state, socket):
        return allot("serve", "--pretend", "1xT4", "--state", state, "--socket", socket,
                     status=1).stderr

    assert "already uses the state folder" in second(server.state, "other.sock")
    assert "already listens" in second("other", "allot.sock")
    precious = write("precious", "text")
    assert "cannot listen" in second("other", precious) and precious.read_text() == "text"
    assert len(listed("gpus")) == 4


def test_check_tells_when_the_servers_date_is_ahead_of_the_machines(server):
    allot("wait", submit("--", "true"))
    assert "the server's date" not in allot("check").stdout
    server.stop()
    with server.database() as database:
        database.execute("UPDATE journal SET origin_ms = origin_ms + 7230000")
    server.start()
    assert "the server's date is 2h ahead of the machine's" in allot("check").stdout
