"""Runs the real program, and others, where they can reach only what a test gives them."""

import json
import os
import signal
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import suppress

from surroundings import ALLOT, ROOT, SLOWNESS, free_port

PATH = f"{ROOT / '.cache' / 'kubernetes' / 'bin'}:{os.environ['PATH']}"
PATIENCE = 60 * SLOWNESS


def eventually(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out. {explain()}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def environment(**added):
    """One that leads to no cluster, proxy or server but those that a test names."""
    return {"PATH": PATH, "HOME": os.environ["HOME"],
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
            **{name: str(value) for name, value in added.items()}}


def run(*words, status=0, env=None, timeout=4 * PATIENCE, input=""):
    """Runs a program and checks its exit status, unless that is None."""
    done = subprocess.run(list(map(str, words)), env=environment(**(env or {})), input=input,
                          capture_output=True, text=True, timeout=timeout)
    assert status in (None, done.returncode), f"{done.returncode}: {done.stdout}{done.stderr}"
    return done


def submit(cluster, *words, **options):
    """`allot submit`, as the cluster's administrator."""
    return run(ALLOT, "submit", "--kubeconfig", cluster.plane.kubeconfig, *words, **options)


class Allot:
    """One `allot serve --kubernetes`. Calling it runs a command against it."""

    def __init__(self, folder, kubeconfig, flags=(), config=None, env=None, wrapper=()):
        folder.mkdir()
        self.state = folder / "state"
        self.log = folder / "log"
        self.socket = folder / "sock"
        self.url = f"http://127.0.0.1:{free_port()}"
        self.env = env or {}
        self.command = [*wrapper, ALLOT, "serve", "--kubernetes", "--state", self.state, "--socket",
                        self.socket, "--listen", self.url.removeprefix("http://"), *flags]
        if kubeconfig:
            self.command += ["--kubeconfig", kubeconfig]
        if config is not None:
            (folder / "config.json").write_text(json.dumps(config))
            self.command += ["--config", folder / "config.json"]
        self.process = None

    def launch(self):
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(list(map(str, self.command)), stdin=subprocess.DEVNULL,
                                            stderr=log, env=environment(**self.env))
        return self

    def answers(self, path, status=200):
        """Waits until it does."""
        def answered():
            assert self.process.poll() is None, self.log.read_text()
            return self.http(path)[0] == status
        eventually(answered, self.log.read_text)
        return self

    def leads(self):
        eventually(lambda: self("ps", status=None).returncode == 0, self.log.read_text)
        return self

    def start(self):
        return self.launch().answers("/readyz").leads()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.send_signal(signal.SIGCONT)
        try:
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        finally:
            self.kill()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def http(self, path, token=None):
        """The status and the body. The status is None if nothing answers."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError):
            try:
                reply = opener.open(urllib.request.Request(self.url + path, headers=headers),
                                    timeout=PATIENCE)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            with reply:
                return reply.status, reply.read().decode()
        return None, ""

    def __call__(self, *arguments, token=None, status=0):
        """On its socket or, with a token, over TCP."""
        env = ({"ALLOT_SERVER": self.url, "ALLOT_TOKEN": token} if token
               else {"ALLOT_SOCKET": self.socket})
        return run(ALLOT, *arguments, status=status, env=env)

    def listed(self, *command, **options):
        return json.loads(self(*command, "--json", **options).stdout)

    def jobs(self, **options):
        """All of them, by name."""
        return {job["name"]: job for job in self.listed("ps", "--all", **options)}

    def queues(self):
        return {queue["name"]: queue for queue in self.listed("queues")}

    def events(self, **options):
        return list(map(json.loads, self("events", "--json", **options).stdout.splitlines()))
