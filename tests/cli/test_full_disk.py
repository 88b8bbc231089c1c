"""A disk that fills up: new work is refused, the rest goes on, and nothing is lost."""

import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from disk import Disk
from people import Mounts
from support import (allot, ended, eventually, finish, listed, output, reaches, shell, show,
                     sleeper, states, submit, until_exists)


@pytest.fixture
def disk(unstarted):
    """One with a server's state folder on it."""
    mounts = Mounts()
    unstarted.state.mkdir()
    mounts.mount("-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", unstarted.state)
    unstarted.wrapper = mounts.wrapper
    unstarted.start()
    yield Disk(mounts.seen(unstarted.state))
    unstarted.close()
    unstarted.process = None
    mounts.close()


def assert_sound(server, folder):
    server.stop()
    copy = server.log.with_name("copy.db")
    copy.write_bytes((folder / "journal.db").read_bytes())
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_full_disk_refuses_new_work_and_only_that(disk, unstarted, tmp_path):
    ending = shell(f"{until_exists('go')}; echo more; exit 3", "--gpus", 2)
    stopped, withdrawn = sleeper("--gpus", 2), sleeper()
    waiting = shell("echo ran")
    reaches(stopped, "running")
    disk.fill()

    for command in (["submit", "--", "touch", "ran"], ["token", "create"]):
        done = allot(*command, status=1)
        assert done.stdout == "" and f"the disk of {unstarted.state} is full" in done.stderr
    assert "is full" in allot("run", "--", "touch", "ran", status=125).stderr
    assert "is full" in allot("submit", "--dry-run", "--", "true", status=2).stdout
    finish(withdrawn, stopped)
    (tmp_path / "go").touch()
    assert ended(ending)["exit_code"] == 3
    assert states(stopped, withdrawn, waiting) == ["cancelled", "cancelled", "waiting"]
    assert "is full" in allot("why", waiting).stdout
    assert "no job is taken or started" in unstarted.log.read_text()

    disk.free()
    assert output(waiting) == "ran\n" and output(shell("echo new")) == "new\n"
    assert len(listed("ps", "--all")) == 5 and not (tmp_path / "ran").exists()
    assert_sound(unstarted, disk.folder)


def test_jobs_too_large_for_what_is_left_are_refused(disk, write):
    disk.fill_all_but(2 << 20)
    jobs = write("jobs.csv", "command\n" + "true\n" * 10)
    done = allot("submit", jobs, "--env", "A=" + "a" * 100_000, status=1)
    assert "too full for these jobs" in done.stderr
    assert output(shell("echo small")) == "small\n"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_server_starts_on_a_full_disk(disk, unstarted, tmp_path, how):
    ending, running = shell(f"{until_exists('go')}; exit 3"), sleeper()
    reaches(running, "running")
    for _ in range(3):
        unstarted.stop(how)
        disk.fill()
        (tmp_path / "go").touch()
        unstarted.start()
        disk.fill()
    assert ended(ending)["exit_code"] == 3
    finish(running)
    assert "is full" in allot("submit", "--", "true", status=1).stderr
    disk.free()
    assert output(shell("echo new")) == "new\n"
    assert states(ending, running) == ["failed", "cancelled"]


def test_when_even_the_reserve_is_spent_reads_go_on_and_no_answer_is_untrue(disk, unstarted,
                                                                            tmp_path):
    job = shell(f"{until_exists('go')}; exit 3", "--gpus", 4)
    waiting = sleeper()
    reaches(job, "running")

    def refused(reason):
        disk.fill()
        return allot("drain", 0, "--reason", reason, status=None).returncode != 0

    count = next(count for count in range(5000) if refused(f"{count:0200}"))
    assert count > 50
    eventually(lambda: refused("again") and refused("and again"))
    last = listed("gpus")[0]["reason"]
    assert "is full" in allot("cancel", waiting, status=1).stderr
    (tmp_path / "go").touch()
    assert ended(job)["exit_code"] == 3 and unstarted.process.poll() is None

    disk.free()
    reaches(waiting, "running")
    unstarted.restart()
    assert (listed("gpus")[0]["reason"], show(job)["exit_code"]) == (last, 3)
    finish(waiting)
    assert_sound(unstarted, disk.folder)


def test_a_write_that_fails_unforeseen_is_not_acknowledged_and_does_not_run(server, tmp_path):
    running = sleeper()
    reaches(running, "running")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    for _ in range(2):
        done = allot("submit", "--", "touch", "ran", status=1)
        assert done.stdout == "" and "journal.db" in done.stderr
    assert [job["id"] for job in listed("ps", "--all")] == [running]

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    allot("wait", submit("--", "true"))
    finish(running)
    assert states(1, 2) == ["cancelled", "succeeded"] and not (tmp_path / "ran").exists()
    assert_sound(server, server.state)
