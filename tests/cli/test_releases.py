"""The state folder of each release, as tests/compatibility/record.sh left it, opens whole."""

import json
import os
import shutil

import pytest

from support import allot, ended, events, listed, output, show, submit
from surroundings import ROOT, need

RELEASES = sorted((ROOT / "tests/compatibility/releases").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def lines_of(path):
    return list(map(json.loads, path.read_text().splitlines()))


def as_then(now, then):
    """`now`, without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


@pytest.fixture
def opened(unstarted, release):
    shutil.copytree(release / "state", unstarted.state)
    unstarted.state.chmod(0o700)
    return unstarted.start("--pretend", "4xH100", "--config", release / "allot.yaml")


def test_this_version_has_a_folder():
    minor = allot("--version").stdout.split()[1].rpartition(".")[0]
    assert any(release.name.startswith(minor + ".") for release in RELEASES)


@each_release
def test_it_shows_what_it_showed_then(opened, release):
    for view in lines_of(release / "views.jsonl"):
        then = view["shows"]
        if view["command"].startswith("report"):
            then.pop("now", None)
        if view["command"].startswith("show"):
            for replica in then["placement"]:
                replica["node"] = os.uname().nodename  # a job's record does not name the machine
        assert as_then(listed(*view["command"].split()), then) == then, view["command"]
    then = lines_of(release / "events.jsonl")
    assert as_then(events()[:len(then)], then) == then
    assert allot("logs", 1).stdout == "café \udcff\n"
    assert allot("logs", "4_1").stdout == "task 1\n"
    assert listed("gpus")[3]["reason"] == "fan"
    assert (ended(9)["exit_code"], ended(10)["end_reason"]) == (3, "lost")


@each_release
def test_its_waiting_jobs_run(opened):
    need(os.geteuid() == 0, "root, whose jobs they are")
    assert output(11) == "yes\n"
    allot("wait", 12)
    assert [output(f"12_{index}") for index in range(3)] == ["0\n", "1\n", "2\n"]
    allot("resume", 3), allot("reserve", "cancel", 1)
    assert output(8) == "attempt 1\nattempt 2\n" and show(8)["evictions"] == 1
    assert submit("--", "true") == 16
