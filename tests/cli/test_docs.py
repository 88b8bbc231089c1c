"""The manual: its examples run, and its links lead somewhere."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from manual import EXAMPLES, PAGES, examples_in, exchanges, is_shown
from support import PATIENCE, allot, listed
from surroundings import BUILD, ROOT, free_port, need

STAND_IN = '#!/bin/sh\n[ "$*" != train.py ] || exec sleep 600\n'
SERVE = re.compile(r"\A(?:\$ )?allot serve (.*) &.*\n")
# These change nothing, so they can be asked again until the jobs have caught up.
VIEWS = re.compile(r"allot (ps|why|logs|queues|gpus|findings)\b")


@pytest.fixture
def desk(tmp_path, monkeypatch, write, example):
    """The folder and the PATH of someone who reads that example's page."""
    for folder in ("docs", "evaluation", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for other in EXAMPLES:
        if other.page == example.page and "file" in other.options:
            write(other.options["file"], other.text)
    (tmp_path / "bin").mkdir()
    for program in ("python", "jupyter"):
        write(f"bin/{program}", STAND_IN).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{BUILD}:{os.environ['PATH']}")
    (tmp_path / ".local/state/allot").mkdir(parents=True)
    (tmp_path / ".local/state/allot/allot.sock").symlink_to(os.environ["ALLOT_SOCKET"])


def serve(example, server):
    """Starts the example's server, and returns the rest of its text."""
    flags = ["--pretend", example.options.get("gpus", "8xH100")]
    if "config" in example.options:
        flags += ["--config", example.options["config"]]
    own = SERVE.match(example.text)
    server.start(*(shlex.split(own[1]) if own else flags))
    return SERVE.sub("", example.text)


def bash(script):
    return subprocess.run(["bash", "-e", "-c", script], text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE)


def run_script(example, server):
    need("curl " not in example.text or shutil.which("curl"), "curl")
    done = bash(serve(example, server).replace("8000", str(free_port())))
    assert done.returncode == 0, done.stdout


def run_session(example, server):
    steps = exchanges(serve(example, server))
    assert steps
    for command, shown in steps:
        deadline = time.monotonic() + (PATIENCE if VIEWS.match(command) else 0)
        while not is_shown((done := bash(command)).stdout, shown):
            assert time.monotonic() < deadline, f"$ {command}\n{done.stdout}"
            time.sleep(0.05)
        assert done.returncode == 0 or shown.startswith("allot: "), command


def saved(example):
    Path("example.yaml").write_text(example.text)
    return "example.yaml"


def check_config(example, server):
    server.start()
    assert "example.yaml is valid" in allot("check", "--config", saved(example), status=None).stdout


def check_cluster_config(example, _server):
    assert "example.yaml is valid" in allot("check", "--kubernetes", "--config",
                                            saved(example)).stdout


def replay(example, _server):
    expect = listed("sim", saved(example))["expect"]
    assert expect["total"] > 0 and expect["unmet"] == []


def try_job(example, server):
    serve(example, server)
    assert listed("submit", "--dry-run", saved(example))["outcome"] == "starts"


def check_use(example, _server):
    assert any(example.options["file"] in other.text and "needs" not in other.options
               for other in EXAMPLES if other.page == example.page), "no example uses this file"


@functools.cache
def help_of(command):
    return allot(command, "--help").stdout


def check_flags(example, _server):
    """All that can be checked of an example that cannot run here."""
    text = re.sub(r" #.*", "", example.text).replace("\\\n", "")
    for command, rest in re.findall(r"(?:^|\$ |\$\(|sudo )allot ([a-z]+)([^\n|)]*)", text, re.M):
        for flag in re.findall(r" (--[\w-]+)", rest.split(" -- ")[0]):
            assert re.search(f"{flag}\\s", help_of(command)), f"allot {command} has no {flag}"


WAYS = {"sh": run_script, "console": run_session, "yaml config": check_config,
        "yaml cluster-config": check_cluster_config, "yaml scenario": replay, "yaml job": try_job}


def way_to_try(example):
    assert set(example.options) <= {"needs", "file", "gpus", "config"}
    if example.options.get("needs"):
        return check_flags
    assert example.kind in WAYS or "file" in example.options, (
        f"{example} does not say how it is run; see docs/contributing.md")
    return WAYS.get(example.kind, check_use)


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_an_example_does_what_the_manual_says(example, desk, unstarted):
    way_to_try(example)(example, unstarted)


@pytest.mark.parametrize("fence", ["", "yaml", "python", "yaml needs=", "sh need=root"])
def test_an_example_that_does_not_say_how_it_is_run_fails(fence):
    example, = examples_in("new.md", f"- A list\n\n  ```{fence}\n  text\n  ```\n")
    with pytest.raises(AssertionError):
        way_to_try(example)


def test_no_fence_is_overlooked():
    fences = sum(len(re.findall(r"```|~~~", page.read_text())) for page in PAGES)
    assert fences == 2 * len(EXAMPLES)


def test_output_may_differ_only_in_times_and_where_the_manual_elides_it():
    assert is_shown("1   running  2h59m  2030-01-01 00:00:00\nmore\n",
                    "1 running 3h 2027-03-01 12:00:00\n...\n")
    assert not is_shown("1 waiting 3h\n", "1 running 3h\n")
    assert not is_shown("1\nmore\n", "1\n")


def links_of(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def leads_somewhere(target, anchor):
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
    return anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_every_link_between_pages_leads_somewhere():
    assert [f"{page.name} links to {target.name}#{anchor}" for page in PAGES
            for target, anchor in links_of(page) if not leads_somewhere(target, anchor)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links_of(PAGES[0])}


def test_operations_says_what_to_do_for_each_finding_and_alert():
    kinds = re.findall(r"^\| `(\w+)` ", (ROOT / "docs/findings.md").read_text().split("## ")[1],
                       re.M)
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/monitoring/alerts.yaml").read_text())
    advice = (ROOT / "docs/operations.md").read_text()
    assert kinds and alerts
    assert [name for name in kinds + alerts if f"`{name}`" not in advice] == []
