"""Submitted jobs, as real processes on pretend GPUs."""

import json
import os
import platform
import subprocess
from pathlib import Path

import pytest

from support import (alive, allot, ended, events, gpu_states, listed, numbers_in, output, refusal,
                     shell, show, sleeper, submit, until_exists)
from surroundings import ALLOT, ROOT

pytestmark = pytest.mark.usefixtures("server")


def test_a_job_gets_the_submitters_world_and_its_gpus(tmp_path):
    (tmp_path / "here").mkdir()
    job = shell('echo "$KEPT $ADDED $PWD $(umask) $ALLOT_JOB_ID $ALLOT_ATTEMPT ${ALLOT_RANK-none}";'
                'echo $ALLOT_GPUS; echo $CUDA_VISIBLE_DEVICES >&2; ls /proc/$$/fd',
                "--gpus", 2, "--env", "ADDED=a=b,c|d", cwd="here", umask=0o027,
                env={**os.environ, "KEPT": "yes", "ALLOT_RANK": "3", "CUDA_VISIBLE_DEVICES": "7"})
    uuids = ",".join(gpu["uuid"] for gpu in listed("gpus")[:2])
    assert output(job).splitlines() == [
        f"yes a=b,c|d {tmp_path}/here 0027 {job} 1 none", uuids, uuids, "0", "1", "2"]
    assert show(job).items() >= {"name": "sh", "state": "succeeded", "exit_code": 0, "gpus": 2,
                                 "failed_in": None, "enforced": "none", "pretend": True}.items()


def test_a_job_without_gpus_sees_none():
    assert output(shell('echo "[${CUDA_VISIBLE_DEVICES-unset}]"', "--gpus", 0)) == "[]\n"


@pytest.mark.parametrize("command", ["submit", "run"])
def test_bytes_that_are_not_utf8_reach_the_job_unchanged(tmp_path, command):
    folder = os.fsencode(tmp_path) + b"/\xfd"
    os.mkdir(folder)
    arguments = [b"\xff\xfe", b"", b"--", b"[a,b]", b"--gpus=2", b"two words\n"]
    allot(command, "--output", b"\xfc", "--env", b"B=\xfb", "--", "sh", "-c",
          'printf "<%s>" "$@" "$A" "$B"', "sh", *arguments,
          env={**os.environb, b"A": b"\xfa\x01"}, cwd=folder)
    allot("wait", 1)
    with open(folder + b"/\xfc", "rb") as file:
        assert file.read() == b"".join(b"<%s>" % a for a in [*arguments, b"\xfa\x01", b"\xfb"])
    assert show(1)["command"][4] == {"bytes": [255, 254]}
    assert "\\xff\\xfe" in allot("show", 1).stdout


@pytest.mark.parametrize("flags, command, code, reason, stage, message", [
    ([], ["sh", "-c", "exit 7"], 7, "exit", "running", "exited with status 7"),
    ([], ["sh", "-c", "kill -KILL $$"], 137, "signal", "running", "signal KILL"),
    ([], ["no-such-program"], 127, "not_started", "startup", 'cannot run "no-such-program"'),
    ([], ["/etc/passwd"], 126, "not_started", "startup", "Permission denied"),
    (["--workdir", "absent"], ["true"], 125, "not_started", "startup", "cannot enter"),
    (["--output", "absent/log"], ["true"], 125, "not_started", "startup", "cannot write"),
])
def test_a_failure_says_how_and_frees_the_gpus(flags, command, code, reason, stage, message):
    job = submit("--gpus", 4, *flags, "--", *command)
    assert message in allot("wait", job, status=1).stderr
    assert show(job).items() >= {"state": "failed", "exit_code": code, "end_reason": reason,
                                 "failed_in": stage}.items()
    assert message in allot("why", job).stdout
    assert gpu_states() == ["free"] * 4


def test_why_names_what_is_short_by_how_much_and_who_holds_it():
    cpus = len(os.sched_getaffinity(0))
    first = shell(until_exists("go"), "--name", "first", "--gpus", 3, "--cpus", cpus)
    second = submit("--gpus", 2, "--cpus", 0.5, "--", "true")
    text = allot("why", second).stdout
    assert "short of 1 GPU (needs 2, 1 free), held by job 1 (first) with 3" in text
    assert "short of 0.5 CPU" in text
    assert listed("why", second)["refusal"]["shortfalls"][0] == {
        "resource": "gpus", "need": 2, "free": 1, "short": 1, "on_gpus": 1,
        "holders": [{"id": first, "amount": 3}]}
    assert "it has GPUs 0, 1, 2" in allot("why", first).stdout
    assert [(job["id"], job["state"]) for job in listed("ps")] == [(1, "running"), (2, "waiting")]
    Path("go").touch()
    allot("wait", first, second)
    assert listed("ps") == [] and len(listed("ps", "--all")) == 2


def test_why_for_shares_and_gangs():
    sleeper("--gpu-memory", "60G", "--replicas", 4)
    assert "short of 10.4 GiB of GPU memory (needs 30 GiB on one GPU, 19.6 GiB free)" in allot(
        "why", submit("--gpu-memory", "30G", "--", "true")).stdout
    assert "room for 0 of its 3 replicas" in allot(
        "why", submit("--replicas", 3, "--", "true")).stdout
    assert "short of 0.254 GPU on each of 2 GPUs" in allot(
        "why", submit("--gpus", 0.5, "--replicas", 2, "--", "true")).stdout
    assert [(gpu["state"], gpu["free"]) for gpu in listed("gpus")] == [("shared", 0.246)] * 4


@pytest.mark.parametrize("flags, message", [
    ("--gpus 5", "needs 5 GPUs"), ("--replicas 5", "at most 4 would fit"),
    ("--gpus 0.1 --replicas 5", "would take 5 GPUs, and that has 4 GPUs (replicas never share"),
    ("--gpus 0 --cpus 2 --replicas 256", "would take 512 CPUs"),
    ("--models A100", "nothing meets models A100"), ("--gpu-memory 80G", "gpu_memory 80Gi"),
    ("--min-gpu-memory 81G", "min_gpu_memory 81Gi"), ("--memory 100T", "100 TiB of memory"),
    ("--cpus 9999", "9999 CPUs"), ("--disk 1000T", "of disk"), ("--selector a=b", "selector a=b"),
])
def test_a_job_that_can_never_fit_is_refused_with_what_the_machine_has(flags, message):
    text = refusal("submit", *flags.split(), "--", "true")
    assert message in text and "This machine has 4 x H100 (79.6 GiB)" in text
    assert listed("ps", "--all") == [] and events() == []


def test_priority_orders_the_waiting_jobs(tmp_path):
    jobs = [shell(until_exists("go"), "--gpus", 4)]
    jobs += [shell(f"echo {p} >> order", "--gpus", 4, "--priority", p) for p in [0, -3, 5]]
    Path("go").touch()
    allot("wait", *jobs)
    assert numbers_in(tmp_path / "order", 3) == [5, 0, -3]


# A child, an orphan in a session of its own with no environment, and the main process.
TREE = ("sleep 600 & echo $! >> pids; (env -i setsid sleep 600 & echo $! >> pids);"
        "echo $$ >> pids; ")


@pytest.mark.parametrize("prelude, code", [("", 143), ("trap '' TERM; ", 137)])
def test_cancel_ends_the_whole_tree(tmp_path, prelude, code):
    job = shell(prelude + TREE + "wait", "--stop-grace", "0.2s")
    pids = numbers_in(tmp_path / "pids", 3)
    allot("cancel", job)
    assert ended(job).items() >= {"state": "cancelled", "exit_code": code}.items()
    assert not any(map(alive, pids))


def test_what_a_job_leaves_behind_ends_with_it(tmp_path):
    allot("wait", shell(TREE))
    assert not any(map(alive, numbers_in(tmp_path / "pids", 3)))


def test_a_stopping_job_gets_its_signal_and_keeps_its_gpus_until_it_ends(tmp_path):
    job = shell(f"trap '{until_exists('go')}; echo saved; exit 0' USR1; echo $$ > pid;"
                "sleep 600 & wait", "--gpus", 4, "--stop-signal", "USR1")
    after = submit("--", "true")
    numbers_in(tmp_path / "pid", 1)
    allot("cancel", job)
    assert (show(job)["state"], show(after)["state"]) == ("stopping", "waiting")
    Path("go").touch()
    allot("wait", after)
    assert (show(job)["state"], allot("logs", job).stdout) == ("cancelled", "saved\n")


def test_cancelling_several_starts_none_of_them_and_a_wrong_id_cancels_none():
    jobs = [sleeper("--gpus", 4) for _ in range(3)]
    assert "there is no job 99" in refusal("cancel", *jobs, 99)
    assert len(listed("ps")) == 3
    allot("cancel", *jobs)
    assert [ended(job)["attempt"] for job in jobs] == [1, 0, 0]


def test_time_limit_and_max_wait():
    hog = sleeper("--gpus", 4)
    rejected = ended(submit("--max-wait", "0.1s", "--", "true"))
    assert rejected.items() >= {"state": "failed", "end_reason": "max_wait",
                                "failed_in": "scheduling", "exit_code": None}.items()
    assert f"held by job {hog}" in rejected["message"]
    stopped = ended(sleeper("--gpus", 0, "--time-limit", "0.1s"))
    assert (stopped["state"], stopped["end_reason"]) == ("cancelled", "time_limit")


def test_a_gangs_replicas_have_their_own_ranks_and_gpus():
    lines = output(shell("echo $ALLOT_RANK/$ALLOT_REPLICAS $ALLOT_GPUS", "--replicas", 3,
                         "--gpus", 0.1)).splitlines()
    assert sorted(line.split()[0] for line in lines) == ["0/3", "1/3", "2/3"]
    assert len({line.split()[1] for line in lines}) == 3


def test_one_failing_replica_stops_the_gang():
    job = ended(shell('[ $ALLOT_RANK = 0 ] || exit 5; exec sleep 600', "--replicas", 2))
    assert (job["state"], job["exit_code"]) == ("failed", 5)


def test_output_goes_to_the_named_file(tmp_path):
    (tmp_path / "work").mkdir()
    job = shell("echo out; echo err >&2", "--workdir", "work", "--output", "run-{id}.txt")
    assert output(job) == (tmp_path / f"work/run-{job}.txt").read_text() == "out\nerr\n"


def test_logs_follow_a_job_to_its_end():
    job = shell(f"echo one; {until_exists('go')}; head -c 3000000 /dev/zero")
    with subprocess.Popen([ALLOT, "logs", "-f", str(job)], stdout=subprocess.PIPE) as follower:
        assert follower.stdout.readline() == b"one\n"
        Path("go").touch()
        assert follower.stdout.read() == bytes(3000000)
    assert follower.returncode == 0


def test_job_files(write):
    write("one.yaml", "name: a\ncommand: echo $A$B | tr x y\nenv: {A: x}\ngpu_memory: 1G")
    job = submit("--env", "B=z", "--gpus", 2, "one.yaml")
    assert (output(job), show(job)["gpus"]) == ("yz\n", 2)
    write("two.json", json.dumps([{"command": ["echo", "a b"]}, {"command": ["true"]}]))
    assert allot("submit", "two.json").stdout == "2\n3\n"
    write("list.csv", "Name;Command;GPUs\r\nc;echo 1,5 | cat;0,5\r\n")
    assert output(submit("list.csv")) == "1,5\n"
    allot("wait", *allot("submit", ROOT / "examples/sweep.csv").stdout.split())


@pytest.mark.parametrize("second, message", [
    ("{command: x, gpus: 9}", "jobs.yaml:2: this job can never run"),
    ("{name: b}", "jobs.yaml:2: the job has no command"),
    ("{command: x, queue: other}", 'jobs.yaml:2: queue: "other"'),
    ("{command: x, duration: 1h}", "only in allot sim"),
    ("{command: x, gpus: 0, replicas: 999}", "above a server's limit of 256"),
])
def test_one_bad_job_in_a_file_stores_none(write, second, message):
    write("jobs.yaml", f"- {{command: 'true'}}\n- {second}")
    assert message in refusal("submit", "jobs.yaml")
    assert listed("ps", "--all") == []


def test_long_lists_are_whole(write):
    submit("--gpus", 4, "--", "sleep", 600)
    allot("submit", "--max-wait", 0, write("many.csv", "command\n" + "true\n" * 1200))
    assert [job["id"] for job in listed("ps", "--all")] == list(range(1, 1202))
    assert [event["seq"] for event in events()] == list(range(1, 2403))


def test_events_tell_the_story_and_no_view_shows_the_environment(server):
    job = shell("true", "--name", "n\x1b[2J", "--env", "TOKEN=hunter2")
    allot("wait", job)
    assert [(e["event"], e["id"], e["job"]) for e in events()] == [
        (name, job, "n\x1b[2J") for name in ["submit", "start", "finish"]]
    assert all(event.keys() >= {"t", "time", "actor"} for event in events())
    for view in [["ps", "--all"], ["show", job], ["why", job], ["gpus"], ["events"], ["check"]]:
        for text in [allot(*view).stdout, allot(*view, "--json").stdout]:
            assert "pretend" in text and "hunter2" not in text and "\x1b" not in text
    server.stop()
    assert b"hunter2" not in (server.state / "journal.db").read_bytes()


def test_a_configuration_gives_defaults_and_labels(server, write):
    write("c.yaml", f"defaults: {{gpus: 0.5, env: {{A: '1'}}}}\n"
                    f"nodes: [{{name: {platform.node()}, labels: {{rack: a}}}}]")
    assert listed("check", "--config", "c.yaml")[0]["status"] == "ok"
    server.stop()
    server.start("--pretend", "1xA100,1xL40S", "--config", "c.yaml")
    job = shell("echo $A", "--selector", "rack=a", "--models", "l40s")
    assert (output(job), show(job)["placement"][0]["gpus"], show(job)["gpus"]) == ("1\n", [1], 0.5)
    assert "is not this machine" in refusal(
        "check", "--config", write("d.yaml", "nodes: [{name: elsewhere}]"))


def test_an_idle_server_does_not_wake(server):
    sleeper("--gpus", 4)
    submit("--", "true")
    server.rests(1.2)
