"""`allot backup`, and what a server does with a backup, a copy or a newer version's folder."""

import os
import shutil
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from people import Mounts
from support import (PATIENCE, Server, alive, allot, ended, events, eventually, listed, logged,
                     numbers_in, output, reaches, refusal, shell, show, sleeper, states, submit,
                     until_exists, words)
from surroundings import ALLOT


@contextmanager
def beside(state):
    """Meanwhile, commands go to a second server, which has that folder."""
    second = Server(Path.cwd())
    second.state = Path(state)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALLOT_SOCKET", "second.sock")
        try:
            yield second.start()
        finally:
            second.close()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_backup_opens_with_all_that_the_server_had(server):
    output(shell("echo result"))
    allot("drain", 3, "--reason", "fan")
    allot("reserve", "--gpus", 1, "--from", "1d", "--until", "2d")
    allot("token", "create", "--name", "grafana")
    waiting = shell("echo $KEPT", "--gpus", 4, "--env", "KEPT=yes")
    views = [["show", 1], ["reserve", "list"], ["token", "list"]]
    before, story = [listed(*view) for view in views], events()
    made = listed("backup", "saved/")
    assert (made["jobs"], made["events"], made["logs"]) == (2, len(story), 1)
    assert [path for path in [Path("saved"), *Path("saved").rglob("*")]
            if path.stat().st_mode & 0o77] == []

    with beside("saved"):
        assert [listed(*view) for view in views] == before and events() == story
        assert allot("logs", 1).stdout == "result\n" and listed("gpus")[3]["reason"] == "fan"
        allot("resume", 3), allot("reserve", "cancel", 1)
        assert output(waiting) == "yes\n" and submit("--", "true") == 3


def test_backups_of_a_busy_server_are_sound_and_have_every_acknowledged_job(server):
    acknowledged, done = [0], threading.Event()

    def keep_busy():
        while not done.is_set():
            acknowledged.append(shell("echo output"))
    submitter = threading.Thread(target=keep_busy)
    submitter.start()
    try:
        for round in range(1, 11):
            eventually(lambda: len(acknowledged) > 3 * round)
            known = acknowledged[-1]
            allot("backup", round)
            with closing(sqlite3.connect(f"{round}/journal.db")) as copy:
                assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                jobs, submits = copy.execute(
                    "SELECT (SELECT count(*) FROM jobs), count(*) FROM events "
                    "WHERE event ->> 'event' = 'submit'").fetchone()
                assert jobs == submits >= known
    finally:
        done.set()
        submitter.join()
    allot("wait", *acknowledged[1:])


@pytest.mark.parametrize("way", ["backup", "cp"])
def test_opening_a_copy_harms_no_job_of_the_original_and_runs_none_twice(server, way):
    script = f'echo ran >> runs; touch "$TMPDIR/x"; echo up; {until_exists("go")}; ls "$TMPDIR/x"'
    job = shell(script, "--disk", "8M")
    logged(job, "up")
    again = sleeper("--preemptible")
    attached = subprocess.Popen([ALLOT, "run", "--", "sh", "-c", until_exists("go")],
                                stdin=subprocess.DEVNULL)
    reaches(3, "running")
    if way == "backup":
        allot("backup", "copy")
    else:
        server.stop()
        subprocess.run(["cp", "-ax", server.state, "copy"], check=True)
        server.start()

    with beside("copy") as second:
        for lost in (job, 3):
            assert ended(lost)["end_reason"] == "lost" and "from a copy" in show(lost)["message"]
        eventually(lambda: show(again)["attempt"] == 2)
        second.restart()
        assert states(job, again) == ["failed", "running"]
    assert states(job, again, 3) == ["running"] * 3
    Path("go").touch()
    allot("wait", job, 3)
    assert attached.wait(PATIENCE) == 0 and Path("runs").read_text() == "ran\n"


def restore(server, backup):
    server.stop()
    os.rename(server.state, "replaced")
    os.rename(backup, server.state)
    server.start()


def test_a_backup_put_in_the_originals_place_runs_no_job_twice(server):
    job = shell(f"echo ran >> runs; echo up; {until_exists('go')}")
    logged(job, "up")
    allot("backup", "saved", "--no-logs")
    Path("go").touch()
    allot("wait", job)
    restore(server, "saved")
    assert ended(job)["end_reason"] == "lost" and Path("runs").read_text() == "ran\n"
    assert "no longer kept" in allot("logs", job, status=1).stderr


def test_a_restore_warns_that_revoked_tokens_are_back(server):
    allot("token", "create", "--name", "laptop")
    allot("backup", "saved")
    allot("token", "revoke", 1)
    restore(server, "saved")
    assert "the backup has 1 token, valid even if revoked since" in server.log.read_text()


def test_a_backup_may_be_copied_over_the_files_of_a_server_that_crashed(server):
    output(shell("echo result"))
    allot("backup", "saved")
    for _ in range(20):
        shell("true")
    server.stop(signal.SIGKILL)
    shutil.copytree("saved", server.state, dirs_exist_ok=True)
    server.start()
    assert [job["id"] for job in listed("ps", "--all")] == [1] and output(1) == "result\n"


@pytest.fixture(params=["as it is", "without cgroups"])
def any_server(request, unstarted):
    if request.param == "without cgroups":
        mounts = Mounts()
        request.addfinalizer(mounts.close)
        mounts.mount("-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
        unstarted.wrapper = mounts.wrapper
    return unstarted.start()


def test_a_restore_ends_the_jobs_that_still_run_before_it_starts_any(any_server):
    script = "setsid sleep 600 & echo $! >> {}; wait"
    again = [shell(script.format("before"), "--preemptible") for _ in range(2)]
    firm = shell(script.format("before"))
    first = numbers_in(Path("before"), 3)
    allot("backup", "saved")
    shell(script.format("after"))
    first += numbers_in(Path("after"), 1)
    restore(any_server, "saved")
    assert not any(map(alive, first))
    assert "killing its 4 running jobs" in any_server.log.read_text()
    assert ended(firm)["end_reason"] == "lost"
    numbers_in(Path("before"), 5)
    assert [show(job)["attempt"] for job in again] == [2, 2]


def test_the_time_since_a_backup_is_neither_run_time_nor_billed(server):
    job = sleeper("--preemptible", "--gpus", 4, "--time-limit", "1h")
    reaches(job, "running")
    allot("backup", "saved")
    with closing(sqlite3.connect("saved/journal.db")) as backup, backup:
        backup.execute("UPDATE journal SET origin_ms = origin_ms - 86400000")
    restore(server, "saved")
    eventually(lambda: show(job)["attempt"] == 2)
    assert show(job)["ran_seconds"] < 3600 < 86000 < events()[-1]["t"]
    assert sum(row["gpu_hours"] for row in listed("report", "usage")["rows"]) < 4


def test_a_stopped_or_killed_server_is_backed_up_by_its_folder(server):
    output(shell("echo result"))
    server.stop(signal.SIGKILL)
    assert "name its folder with --state" in allot("backup", "saved", status=1).stderr
    assert "saved has 1 job, 3 events and 1 log" in allot(
        "backup", "saved", "--state", server.state).stdout
    with beside("saved"):
        assert output(1) == "result\n"


def test_a_backup_replaces_nothing_and_names_what_is_wrong(server, write):
    write("precious", "text")
    for target in ("precious", server.state):
        assert "exists already" in refusal("backup", target)
    assert Path("precious").read_text() == "text"
    assert "there is no folder" in refusal("backup", "absent/saved")
    assert "there is no journal" in refusal("backup", "saved", "--state", ".")
    assert "own machine" in refusal(
        "backup", "saved", env={"ALLOT_SERVER": "127.0.0.1:1", "ALLOT_TOKEN": "x"})
    assert "among the logs" in refusal("backup", server.state / "logs/saved")
    Path("empty").mkdir()
    allot("backup", "empty")
    assert os.listdir("empty") and not list(Path().glob("saved*"))


def test_a_damaged_journal_is_named_as_that(server):
    allot("backup", "damaged")
    os.truncate("damaged/journal.db", 9000)
    assert "malformed" in allot("backup", "saved", "--state", "damaged", status=1).stderr


def test_a_backup_that_does_not_fit_leaves_nothing(server, tmp_path):
    output(shell("head -c 2000000 /dev/zero"))
    small, mounts = tmp_path / "small", Mounts()
    try:
        small.mkdir()
        mounts.mount("-t", "tmpfs", "-o", "size=1m", "tmpfs", small)
        done = subprocess.run(words([*mounts.wrapper, ALLOT, "backup", small / "saved"]),
                              capture_output=True, text=True)
        assert done.returncode == 1 and "no backup was made" in done.stderr
        assert "No space left" in done.stderr and os.listdir(mounts.seen(small)) == []
    finally:
        mounts.close()


def test_only_the_servers_user_can_make_one_and_logs_keep_their_owners(lab):
    lab.ada.output(lab.ada.shell("echo secret"))
    assert "use sudo" in lab.bob.allot("backup", "saved", status=1).stderr
    allot("backup", "saved")
    assert Path("saved/logs/1.log").stat().st_uid == lab.ada.uid


@pytest.mark.parametrize("newer", ["journal", "attempt"])
def test_a_folder_in_a_newer_format_is_refused_untouched(server, newer):
    job = sleeper()
    reaches(job, "running")
    server.stop()

    def set_format(step):
        if newer == "attempt":
            file = server.state / f"attempts/{job}/format"
            file.write_text(str(int(file.read_text()) + step))
            return
        with server.database() as database:
            (found,), = database.execute("PRAGMA user_version")
            database.execute(f"PRAGMA user_version = {found + step}")
    set_format(+1)
    before = contents(server.state)
    said = allot("serve", "--state", server.state, *server.flags, status=1).stderr
    assert "was written by a newer allot" in said and contents(server.state) == before
    set_format(-1)
    server.start()
    assert states(job) == ["running"]


def test_a_clusters_journal_in_a_newer_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect("cluster.db")) as database:
        database.execute("PRAGMA user_version = 99")
    before = contents(tmp_path)
    for command in (["serve", "--kubernetes", "--kubeconfig", "absent"], ["backup", "saved"]):
        assert "newer allot, in format 99" in allot(*command, "--state", ".", status=1).stderr
    assert contents(tmp_path) == before
