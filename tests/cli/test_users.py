"""One server and several users: who they are, what they may use, and what they may see."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from people import GROUPS, User
from support import (PATIENCE, allot, ended, events, eventually, listed, reaches, refusal, replayed,
                     show, submit)

TEAMS = """queues:
  - {name: research, groups: [vision, speech]}
  - {name: images, parent: research, groups: [vision]}
  - {name: sounds, parent: research, users: [bob, eve]}
"""


def test_a_job_runs_as_whoever_connected_whatever_they_claim(lab):
    lab.ada.groups = [GROUPS["speech"], 61999]
    job = lab.ada.shell("id -u; id -g; id -G", env={"USER": "root", "LOGNAME": "root"})
    assert lab.ada.output(job) == "61001\n61001\n61001 61102 61999\n"
    assert (show(job)["user"], show(job)["queue"]) == ("ada", "ada")
    assert allot("ps", "--all").stdout.splitlines()[1].split()[:3] == ["1", "sh", "ada"]
    for claim in ({"user": "root"}, {"uid": 0}, {"submitter": {"uid": 0}},
                  {"submitter": {"pid": 1}}, {"submitter": {"groups": [0]}}):
        assert lab.ada.http("POST", "/v1/jobs", {"command": "id", **claim})[0] == 400
    assert len(listed("ps", "--all")) == 1


def test_the_socket_is_open_to_all_and_the_state_to_nobody(lab):
    lab.ada.allot("wait", lab.ada.shell("echo hello"))
    assert [path.stat().st_mode & 0o777 for path in (lab.socket, lab.socket.parent)] == [
        0o666, 0o755]
    assert "serving every user" in lab.server.log.read_text()
    for name in ("journal.db", "journal.db-wal", "logs/1.log"):
        with lab.bob.acting(), pytest.raises(PermissionError):
            (lab.server.state / name).read_bytes()


def test_root_says_if_others_cannot_reach_its_socket(unstarted_lab):
    unstarted_lab.socket.parent.mkdir(0o700)
    lab = unstarted_lab.start()
    assert f"they may not enter {lab.socket.parent}" in lab.server.log.read_text()
    assert "no permission" in lab.ada.allot("ps", status=1).stderr


def test_ownership_goes_by_uid_and_outlasts_a_restart_and_a_renaming(lab):
    job = lab.ada.submit("--", "sleep", 600)
    lab.passwd.write_text(lab.passwd.read_text().replace("ada:", "old:").replace("bob:", "ada:"))
    lab.server.restart()
    assert "belongs to ada" in lab.bob.allot("cancel", job, status=1).stderr
    lab.ada.allot("cancel", job)
    assert ended(job)["message"] == "it was cancelled by old"


def test_each_user_has_a_queue_of_their_own_unless_queues_are_configured(lab):
    nameless = User(lab, "nameless", 61009)
    assert [queue["name"] for queue in lab.ada.listed("queues")] == ["ada"]
    jobs = [user.submit("--", "sleep", 600) for user in (lab.ada, lab.bob, nameless)]
    assert [show(job)["queue"] for job in jobs] == ["ada", "bob", "61009"]
    assert "not a queue of this user" in lab.ada.allot(
        "submit", "--queue", "bob", "--", "true", status=2).stderr
    lab.eve.allot("reserve", "--gpus", 1, "--until", "1h", "--queue", "bob")
    assert "nobody-here" in refusal("reserve", "--gpus", 1, "--until", "1h", "--queue",
                                    "nobody-here")
    lab.server.restart()
    assert allot("reload").stderr == ""
    assert {queue["name"]: queue["use"] for queue in lab.eve.listed("queues")} == {
        "ada": 1, "bob": 1, "61009": 1, "eve": 0}
    lab.config.write_text("queues: [{name: ada}, {name: '61009'}]")
    assert 'queue "bob" is in use' in refusal("reload")


def test_a_queue_is_for_its_users_and_groups_within_those_of_its_parent(unstarted_lab):
    lab = unstarted_lab.start(TEAMS + "admins: {}")
    assert show(lab.ada.submit("--", "true"))["queue"] == "images"
    assert show(lab.bob.submit("--", "true"))["queue"] == "sounds"
    for user, flags, message in [
            (lab.ada, ["--queue", "sounds"], 'not use queue "sounds": it is for users bob, eve'),
            (lab.ada, ["--queue", "sounds", "--dry-run"], "may not use queue"),
            (lab.eve, ["--queue", "sounds"], '"research", above it, is for groups vision, speech'),
            (lab.eve, [], "may use no queue")]:
        assert message in user.allot("submit", *flags, "--", "true", status=2).stderr
    assert lab.ada.http("POST", "/v1/jobs", {"command": "true", "queue": "sounds"})[0] == 403
    assert show(submit("--queue", "sounds", "--", "true"))["user"] == "root"
    assert len(listed("ps", "--all")) == 3


def test_the_default_queue_is_only_for_those_who_may_use_it(unstarted_lab):
    lab = unstarted_lab.start("""defaults: {queue: images}
queues: [{name: images, groups: [61101]}, {name: sounds, users: [61002]}, {name: open}]""")
    assert [show(user.submit("--", "true"))["queue"] for user in (lab.ada, lab.eve)] == [
        "images", "open"]
    assert "choose from sounds, open" in lab.bob.allot("submit", "--", "true", status=2).stderr


def test_a_reload_changes_who_may_do_what_and_warns_of_unknown_names(lab):
    lab.config.write_text("admins: {users: [bob, bbo]}\nqueues: [{name: q, groups: [visoin]}]")
    warnings = lab.eve.allot("reload").stderr
    assert 'admins lists the user "bbo"' in warnings and 'the group "visoin"' in warnings
    assert "only administrators" in lab.eve.allot("reload", status=1).stderr
    lab.bob.allot("reload")


def test_only_administrators_change_the_machine_and_each_change_names_its_actor(lab):
    job = lab.ada.submit("--", "sleep", 600)
    changes = [("drain", 3, "--reason", "fan"), ("fail", 3), ("resume", 3), ("reload",),
               ("reserve", "--gpus", 1, "--until", "1h"), ("reserve", "cancel", 1), ("cancel", job)]
    for change in changes:
        before = len(events())
        assert "administrators may do that" in lab.bob.allot(*change, status=1).stderr
        assert len(events()) == before
        lab.eve.allot(*change)
    assert ended(job)["message"] == "it was cancelled by eve"
    seen = lab.bob.events()
    assert [(event["event"], event["actor"]) for event in seen if event["actor"] != "allot"] == [
        ("submit", "ada"), *((name, "eve") for name in (
            "drain", "fail", "resume", "reload", "reserve", "unreserve", "stopping"))]
    assert [event["reason"] for event in seen if "reason" in event] == ["fan"]


def all_that_is_shown(user, jobs):
    commands = [("ps", "--all"), ("events",), ("gpus",), ("queues",), ("check",),
                ("submit", "--gpus", 4, "--dry-run", "--priority", 9),
                *((command, job) for command in ("show", "why") for job in jobs)]
    text = ""
    for command in commands:
        for form in ([], ["--json"]):
            done = user.allot(*command, *form, *["--", "true"] * (command[0] == "submit"))
            text += done.stdout + done.stderr
    return text


def test_others_see_who_holds_what_and_nothing_else(lab):
    ada, secret = lab.ada, "hunter2"
    (ada.home / secret).mkdir(0o777)
    os.chown(ada.home / secret, ada.uid, ada.uid)
    failed = [ada.submit("--name", "a", "--", f"/{secret}/missing"),
              ada.shell(f"echo {secret}; exit 3", "--notify", f": {secret}"),
              ada.shell("true", "--workdir", f"/{secret}"),
              ada.shell("true", "--prepare", f"/{secret}"),
              ada.shell("sleep 600", "--verify", f"echo {secret}; false")]
    ada.allot("wait", *failed, status=1)
    retrying = ada.submit("--name", "b", "--retries", 99, "--", f"/{secret}/missing")
    eventually(lambda: show(retrying)["restarts"] > 0)
    running = ada.shell(f"sleep 600 # {secret}", "--gpus", 3, "--env", f"KEY={secret}",
                        "--workdir", secret, "--output", secret, "--live", f": {secret}",
                        env={"OTHER": secret})
    reaches(running, "running")
    waiting = ada.shell(f": {secret}", "--gpus", 2)
    jobs = [*failed, retrying, running, waiting]

    assert secret not in all_that_is_shown(lab.bob, jobs)
    for job in failed:
        assert secret not in lab.bob.allot("wait", job, status=1).stderr
    for job in jobs:
        for command in ("logs", "cancel"):
            done = lab.bob.allot(command, job, status=1)
            assert done.stdout == "" and "belongs to ada" in done.stderr
            assert secret not in done.stderr
        assert all(secret in json.dumps(user.listed("show", job)) for user in (ada, lab.eve))
    assert lab.eve.allot("logs", failed[1]).stdout == f"{secret}\n"

    theirs, whole = lab.bob.listed("show", running), show(running)
    assert theirs.pop("redacted") and list(theirs) == list(whole)
    assert [theirs[key] for key in ("user", "queue", "state", "gpus", "command", "workdir")] == [
        "ada", "ada", "running", 3, None, None]
    assert theirs["placement"] == whole["placement"]
    assert f"held by job {running} (sh)" in lab.bob.allot("why", waiting).stdout
    codes = [[event.get("exit_code") for event in user.events()
              if (event["id"], event["event"]) == (failed[1], "finish")] for user in (ada, lab.bob)]
    assert codes == [[3], [None]]


def test_a_name_cannot_drive_another_users_terminal(lab):
    job = lab.ada.submit("--name", "x\x1b[2J\u009b\ny", "--gpus", 4, "--", "sleep", 600)
    mine = lab.bob.submit("--", "true")
    for command in (["ps"], ["gpus"], ["events"], ["show", job], ["why", mine], ["logs", job]):
        done = lab.bob.allot(*command, status=None)
        assert "[2J" in done.stdout + done.stderr
        assert not {"\x1b", "\u009b"} & set(done.stdout + done.stderr)


def test_the_routes_of_allot_run_are_for_nobody_else(lab):
    with subprocess.Popen([lab.program, "run", "--", "sleep", "600"], **lab.ada.options()) as run:
        reaches(1, "running")
        for method, route in [("GET", "launch"), ("GET", "stop"), ("POST", "stage"),
                              ("POST", "exit"), ("POST", "join")]:
            # Her other processes may ask to join, since the one that does is not `allot run`.
            for user in [lab.bob, lab.eve] + [lab.ada] * (route != "join"):
                assert user.http(method, f"/v1/jobs/1/{route}", "{}")[0] == 403
        assert show(1)["state"] == "running"
        lab.ada.allot("cancel", 1)
        assert run.wait(PATIENCE) == 128 + signal.SIGTERM


def test_an_output_file_is_read_with_its_owners_rights(lab):
    private = lab.bob.write("private", "bob's own")
    job = lab.ada.shell("echo 0123456789", "--output", "out")
    assert lab.ada.output(job) == lab.eve.allot("logs", job).stdout == "0123456789\n"
    out = lab.ada.home / "out"
    for target, cause in [(private, "Permission denied"), ("/dev/zero", "not a regular file"),
                          (lab.server.state / "journal.db", "Permission denied"),
                          ("gone", "No such file")]:
        out.unlink()
        out.symlink_to(target)
        for done in (lab.ada.allot("logs", job, status=1), allot("logs", job, status=1)):
            assert done.stdout == "" and cause in done.stderr
    out.unlink()
    os.mkfifo(out, 0o666)
    assert "not a regular file" in lab.ada.allot("logs", job, status=1).stderr


def test_a_reader_that_hangs_holds_up_nobody_and_is_ended(lab):
    job = lab.ada.shell("head -c 1000000 /dev/zero", "--output", "out")
    lab.ada.allot("wait", job)
    pid = lab.server.process.pid

    def readers():
        return [int(child) for child in
                Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def is_stopped(child):
        """A user may signal a process once it has their rights."""
        status = Path(f"/proc/{child}/status")
        try:
            if f"Uid:\t{lab.ada.uid}" not in status.read_text():
                return False
            os.kill(child, signal.SIGSTOP)
            return eventually(lambda: "State:\tT" in status.read_text())
        except (ProcessLookupError, FileNotFoundError):
            return False

    def stop_a_reader():
        request = lab.ada.connect(f"GET /v1/jobs/{job}/logs HTTP/1.0\r\n\r\n".encode())
        while not select.select([request], [], [], 0)[0]:
            if any(is_stopped(child) for child in readers()):
                return request
        return request.close()

    eventually(lambda: not readers())
    with eventually(stop_a_reader) as request:
        assert lab.bob.output(lab.bob.shell("echo served")) == "served\n"
        assert b"did not answer within 10 s" in request.makefile("rb").read()
    eventually(lambda: not readers())


def test_a_replay_honours_users_and_says_what_it_assumes_of_groups(write):
    scenario = {"admins": {"users": ["eve"], "groups": ["wheel"]},
                "nodes": [{"name": "n", "gpus": 4}],
                "queues": [{"name": "a", "users": ["ada"]}, {"name": "b", "users": ["bob"]}],
                "jobs": [{"user": "bob"}, {"user": "eve", "queue": "a"}, {"queue": "a"}]}
    assert [event["queue"] for event in replayed(scenario)[0] if event["event"] == "submit"] == [
        "b", "a", "a"]
    assert allot("sim", "scenario.json").stderr == ""
    scenario["jobs"] = [{"user": "bob", "queue": "a"}]
    assert 'user "bob" may not use queue "a"' in refusal(
        "sim", write("barred.json", json.dumps(scenario)))
    scenario["queues"][0]["groups"] = ["vision"]
    assert "takes every user to be in" in allot(
        "sim", write("groups.json", json.dumps(scenario))).stderr
