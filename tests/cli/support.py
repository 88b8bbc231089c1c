"""Runs the real program, and real servers with pretend GPUs."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

from surroundings import ALLOT, SLOWNESS

PATIENCE = 30 * SLOWNESS


def words(arguments):
    return [word if isinstance(word, bytes) else str(word) for word in arguments]


def allot(*arguments, status=0, program=ALLOT, **options):
    """Runs allot and checks its exit status, unless that is None."""
    options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(words([program, *arguments]), capture_output=True, timeout=PATIENCE,
                          **options)
    assert status in (None, done.returncode), f"{done.returncode}: {done.stdout}{done.stderr}"
    return done


def run(*command, **options):
    """What another program prints. It must succeed."""
    return subprocess.run(words(command), check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def refusal(*arguments, **options):
    """The message with which allot refuses bad input."""
    done = allot(*arguments, status=2, **options)
    assert done.stdout == ""
    return done.stderr


def journal(*arguments, **options):
    lines = allot("sim", *arguments, "--events", "-", **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def replayed(scenario):
    """The journal and the summary of a scenario, which is a dictionary."""
    Path("scenario.json").write_text(json.dumps(scenario))
    summary = listed("sim", "scenario.json", "--events", "journal")
    return [json.loads(line) for line in Path("journal").read_text().splitlines()], summary


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def numbers_in(path, count):
    """The numbers that a job writes to a file, once there are that many."""
    eventually(lambda: path.exists() and len(path.read_text().split()) >= count)
    return [int(word) for word in path.read_text().split()]


def until_exists(path):
    """A shell command that ends when the test creates the file."""
    return f"until [ -e {path} ]; do sleep 0.01; done"


def show(job):
    return listed("show", job)


def listed(*command):
    return json.loads(allot(*command, "--json").stdout)


def events(*flags):
    return [json.loads(line) for line in allot("events", "--json", *flags).stdout.splitlines()]


def submit(*arguments, **options):
    return int(allot("submit", *arguments, **options).stdout)


def shell(script, *flags, **options):
    return submit(*flags, "--", "sh", "-c", script, **options)


def ended(job):
    allot("wait", job, status=None)
    return show(job)


def output(job):
    allot("wait", job)
    return allot("logs", job).stdout


def reaches(job, state):
    eventually(lambda: allot("show", job, status=None).returncode == 0
               and show(job)["state"] == state)


def sleeper(*flags):
    """A job that runs until it is stopped."""
    return submit(*flags, "--", "sleep", 600)


def slow_leaver(*flags):
    """A running job that, told to stop, stays until the file `leave` exists."""
    job = shell(f"trap '{until_exists('leave')}; exit 1' TERM; echo run $ALLOT_ATTEMPT;"
                "sleep 600 & wait", *flags)
    logged(job, "run 1")
    return job


def logged(job, text):
    eventually(lambda: text in allot("logs", job).stdout)


def finish(*jobs):
    """Cancels jobs and sees them out."""
    allot("cancel", *jobs)
    allot("wait", *jobs, status=None)


def states(*jobs):
    found = {job["id"]: job["state"] for job in listed("ps", "--all")}
    return [found[job] for job in jobs]


def gpu_states():
    return [gpu["state"] for gpu in listed("gpus")]


def gpus_of(job):
    return sorted(gpu for replica in show(job)["placement"] for gpu in replica["gpus"])


def evictions():
    """Each so far, as the victim's id, the rule, and the id of the job that it was for."""
    return [(event["id"], event["rule"], event.get("for_id"))
            for event in events() if event["event"] == "evict"]


def story(job):
    return [event["event"] for event in events() if event["id"] == job]


def queues():
    return {queue["name"]: queue for queue in listed("queues")}


def job_cgroups():
    """The names of those that the server has now."""
    folders = re.findall(r"has a cgroup \S+ under (\S+),", allot("check", status=None).stdout)
    assert folders or os.geteuid() != 0
    return [path.name for folder in folders for path in Path(folder).iterdir() if path.is_dir()]


class Server:
    def __init__(self, folder):
        self.state = folder / "state"
        self.log = folder / "server.log"
        self.flags = ["--pretend", "4xH100"]
        self.wrapper = []  # a command that sets something up, and then becomes the server
        self.process = None

    def start(self, *flags):
        self.flags = list(flags) or self.flags
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(
                words([*self.wrapper, ALLOT, "serve", "--state", self.state, *self.flags]),
                stdin=subprocess.DEVNULL, stderr=log)
        eventually(lambda: self.process.poll() is not None
                   or allot("ps", status=None).returncode == 0)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(PATIENCE) == (0 if how == signal.SIGTERM else -how)

    def restart(self):
        self.stop(signal.SIGKILL)
        self.start()

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def rests(self, seconds, every_thread=False):
        """Waits until its main thread, or every one, has not woken for that long."""
        tasks = Path(f"/proc/{self.process.pid}/task")
        pattern = f"{'*' if every_thread else self.process.pid}/status"

        def activity():
            return [re.findall(r"(?:State|ctxt_switches):.*", status.read_text())
                    for status in tasks.glob(pattern)]

        def stays_still():
            before = activity()
            time.sleep(seconds)
            return activity() == before

        eventually(stays_still)

    @contextmanager
    def database(self):
        """Its journal, in one transaction."""
        with closing(sqlite3.connect(self.state / "journal.db")) as database, database:
            yield database

    def close(self):
        """Leaves no job running."""
        if self.process is None:
            return
        if self.process.poll() is not None:
            self.start()
        live = [job["id"] for job in listed("ps")]
        if live:
            (self.state.parent / "leave").touch()
            finish(*live)
        self.stop()
