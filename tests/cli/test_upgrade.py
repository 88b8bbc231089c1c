"""A state folder in the first format opens whole, and the first version's fields are all there."""

import getpass
import json
import os
import time
from pathlib import Path

import pytest

from support import allot, events, eventually, gpus_of, listed, output, show, states, submit

USER = getpass.getuser()
TABLES = """
CREATE TABLE journal (origin_ms INTEGER NOT NULL);
CREATE TABLE events (seq INTEGER PRIMARY KEY, t_ms INTEGER NOT NULL, event TEXT NOT NULL);
CREATE TABLE jobs (id INTEGER PRIMARY KEY, live INTEGER NOT NULL, record TEXT NOT NULL);
CREATE INDEX live_jobs ON jobs (id) WHERE live;
PRAGMA user_version = 1;
"""
KEYS = {"name": "old", "queue": USER, "command": ["printenv", "A"], "workdir": "/", "output": None,
        "gpus": 1, "gpu_memory": None, "models": None, "prefer_models": None,
        "min_gpu_memory": None, "cpus": None, "memory": None, "disk": None, "replicas": 1,
        "selector": None, "isolation": "software", "priority": 0, "stop_signal": "TERM",
        "stop_grace": "30s", "time_limit": None, "max_wait": None}
NO_ENDING = {"state": "cancelled", "reason": "", "message": "", "failed_in": "", "exit_code": None}
FAILURE = {"state": "failed", "reason": "exit", "message": "it exited with status 7",
           "failed_in": "running", "exit_code": 7}


def record(job, state, keys, gpus=(), share=1000, ending=NO_ENDING):
    """Submitted at 1 s, started at 3 s if it has GPUs, and ended at 8 s if it has an ending."""
    given = [[{"index": gpu, "uuid": f"GPU-fa4efa4e-0000-4000-8000-{gpu:012}"} for gpu in replica]
             for replica in gpus]
    return {"id": job, "user": USER, "keys": {**KEYS, **keys}, "state": state, "pretend": True,
            "submitter": {"environment": ["PATH=/usr/bin:/bin"], "env": ["A=kept"], "folder": "/",
                          "umask": 18, "client": None},
            "submitted_ms": 1000, "started_ms": 3000 if gpus else None,
            "ended_ms": 8000 if ending["state"] == state else None,
            "attempt": {"number": 1 if gpus else 0, "gpus": given, "part": 81559 * share,
                        "share": share, "tag": f"{os.getpid()}-{job}", "start_error": "",
                        "boot": Path("/proc/sys/kernel/random/boot_id").read_text().strip()},
            "ending": ending}


@pytest.fixture
def end_running_job(unstarted):
    """Fills the state folder, and plays the shepherd of job 2 until it is called."""
    attempt = unstarted.state / "attempts/2"
    attempt.mkdir(parents=True)
    unstarted.state.chmod(0o700)
    (unstarted.state / "logs").mkdir()
    (unstarted.state / "logs/1.log").write_text("old output\n")
    jobs = [record(1, "failed", {}, [[0]], ending=FAILURE),
            record(2, "running", {"gpus": 0.5, "replicas": 2}, [[1], [3]], share=500),
            record(3, "waiting", {"gpus": 3})]
    with unstarted.database() as database:
        database.executescript(TABLES)
        database.execute("INSERT INTO journal VALUES (?)", [int(time.time() - 60) * 1000])
        database.executemany("INSERT INTO jobs VALUES (?, ?, ?)", [
            (job["id"], job["ended_ms"] is None, json.dumps(job)) for job in jobs])
        database.execute("INSERT INTO events VALUES (1, 8000, ?)",
                         [json.dumps({"t": 8, "event": "finish", "job": "old", "id": 1})])
    (attempt / "launched").touch()
    os.mkfifo(attempt / "control")
    with open(attempt / "control", "r+b", buffering=0) as control:
        def end():
            (attempt / "exit.json").write_text(
                '{"code": 0, "signal": 0, "stop": "none", "startup_error": ""}')
            control.close()
        yield end


def test_ended_running_and_waiting_jobs_are_all_taken_over(unstarted, end_running_job):
    unstarted.start()
    assert states(1, 2, 3) == ["failed", "running", "waiting"]
    assert show(1).items() >= {"exit_code": 7, "waited_seconds": 2, "ran_seconds": 5,
                               "evictions": 0, "preemptible": False}.items()
    assert allot("logs", 1).stdout == "old output\n"
    assert gpus_of(2) == [1, 3] and [gpu["free"] for gpu in listed("gpus")] == [1, 0.5, 1, 0.5]
    # Its shepherd would take a new limit for an order to stop.
    assert "an older version" in allot("update", 2, "--time-limit", "9h", status=2).stderr
    unstarted.restart()
    end_running_job()
    assert output(3) == "kept\n" and show(2)["state"] == "succeeded"
    assert submit("--array", "0-1", "--after", 3, "--", "true") == 4
    allot("wait", "4_1")
    assert [(event["seq"], event["id"]) for event in events()][:3] == [(1, 1), (2, 2), (3, 3)]


def test_old_jobs_go_on_under_a_first_configuration(configured, end_running_job):
    configured("queues: [{name: a}, {name: b}]")
    assert f'queue "{USER}" is not in the configuration' in allot("check").stdout
    end_running_job()
    assert output(3) == "kept\n"
    eventually(lambda: [queue["name"] for queue in listed("queues")] == ["a", "b"])


def test_no_field_has_gone(unstarted, end_running_job):
    unstarted.start()
    why, gpu = listed("why", 3), listed("gpus")[1]
    for view, fields in [
        (show(2), " ".join(KEYS) + " id user state exit_code end_reason failed_in message enforced "
         "pretend attached attempt submitted_at started_at ended_at waited_seconds ran_seconds "
         "placement"),
        (show(2)["placement"][0], "node gpus uuids share"),
        (why, "id name state reason refusal pretend"),
        (why["refusal"], "never replicas replicas_that_fit node shortfalls constraints"),
        (why["refusal"]["shortfalls"][0], "resource need free short on_gpus holders"),
        (gpu, "index uuid model memory_mib state free jobs reason mig_slices pretend"),
        (gpu["jobs"][0], "id name user share"),
    ]:
        assert view.keys() >= set(fields.split())


def second_format(job):
    """The same record as the second version stored it, with variables that allot now names."""
    attempt, grants = job["attempt"], job["attempt"].pop("gpus")
    job["submitter"].update(uid=os.getuid(), gid=os.getgid(), groups=os.getgroups(),
                            env=["ALLOT_PORT=1", "ALLOT_SIZE=2", "ALLOT_PROGRESS_FILE=3"])
    attempt.update(
        grants=[{"gpus": gpus, "part": attempt["part"], "share": attempt["share"], "role": 0}
                for gpus in grants],
        access={"enforced": "none", "devices": [], "variables": [], "mps_folders": []},
        cgroup={}, stage="running", warning="",
        enclosure={"built": bool(grants), "own_cpus": [], "scratch": "", "checkpoints": "",
                   "scratch_is_mounted": False, "peak_memory_mib": 0},
        halt={"then": "end", "grace_ms": 0, "reason": "", "message": ""})
    job["runs"] = {"since_ms": 3000, "waited_ms": 0, "ran_ms": 0, "stopped_ms": None,
                   "evictions": 0}
    return json.dumps(job)


def test_the_second_format_opens_and_its_jobs_keep_their_variables(unstarted, end_running_job):
    command = ["printenv", "ALLOT_PORT", "ALLOT_SIZE", "ALLOT_PROGRESS_FILE"]
    jobs = [record(2, "running", {"gpus": 2}, [[1, 3]]),
            record(3, "waiting", {"replicas": 4, "min_replicas": 3, "command": command})]
    with unstarted.database() as database:
        database.executescript("CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
                               "PRAGMA user_version = 2;")
        database.executemany("UPDATE jobs SET record = ? WHERE id = ?",
                             [(second_format(job), job["id"]) for job in jobs])
    unstarted.start()
    assert states(1, 2, 3) == ["failed", "running", "waiting"] and gpus_of(2) == [1, 3]
    end_running_job()
    assert sorted(output(3).split()) == sorted("123" * 4)
    new = submit("--env", "ALLOT_PORT=1", "--env", "ALLOT_PROGRESS_FILE=3", "--", *command,
                 env={**os.environ, "ALLOT_SIZE": "2"})
    assert output(new) == "1\n2\n3\n"
