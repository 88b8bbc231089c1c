"""A server as root, and users with real uids, who have names only in its own mount namespace."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from calls import exchange, http_over
from support import PATIENCE, Server, allot, words
from surroundings import ALLOT, need

GROUPS = {"vision": 61101, "speech": 61102, "gpu-admins": 61103}
USERS = {"ada": (61001, ["vision"]), "bob": (61002, ["speech"]), "eve": (61003, ["gpu-admins"])}


class Mounts:
    """A mount namespace. A command runs in it if `wrapper` stands before it."""

    def __init__(self):
        need(os.geteuid() == 0 and subprocess.run(["unshare", "-m", "true"]).returncode == 0,
             "root, and a mount namespace")
        self.holder = subprocess.Popen(["unshare", "-m", "sh", "-c", "echo; exec cat"],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"\n"
        # Without --root, entering the namespace would leave a chroot.
        self.wrapper = ["nsenter", "--mount", "--root", "--wd", "--target", self.holder.pid]

    def mount(self, *arguments):
        subprocess.run(words([*self.wrapper, "mount", *arguments]), check=True)

    def seen(self, path):
        """A path of that namespace, as this process can reach it."""
        return Path(f"/proc/{self.holder.pid}/root{path}")

    def close(self):
        self.holder.communicate(timeout=PATIENCE)


class User:
    def __init__(self, lab, name, uid, groups=()):
        self.lab, self.name, self.uid, self.groups = lab, name, uid, list(groups)
        self.home = lab.folder / name
        self.home.mkdir(0o700)
        os.chown(self.home, uid, uid)

    def options(self, **variables):
        """For `subprocess`, to run something as this user."""
        return {"user": self.uid, "group": self.uid, "extra_groups": self.groups, "cwd": self.home,
                "env": {"HOME": str(self.home), "PATH": "/usr/bin:/bin",
                        "ALLOT_SOCKET": str(self.lab.socket), **variables}}

    def allot(self, *arguments, status=0, env=None):
        return allot(*arguments, status=status, program=self.lab.program,
                     **self.options(**env or {}))

    def submit(self, *arguments, **options):
        return int(self.allot("submit", *arguments, **options).stdout)

    def shell(self, script, *flags, **options):
        return self.submit(*flags, "--", "sh", "-c", script, **options)

    def listed(self, *command):
        return json.loads(self.allot(*command, "--json").stdout)

    def events(self):
        return [json.loads(line) for line in self.allot("events", "--json").stdout.splitlines()]

    def output(self, job):
        self.allot("wait", job)
        return self.allot("logs", job).stdout

    def write(self, name, text):
        (self.home / name).write_text(text)
        os.chown(self.home / name, self.uid, self.uid)
        return self.home / name

    @contextmanager
    def acting(self):
        """Meanwhile, this process has the user's rights."""
        groups, gid = os.getgroups(), os.getegid()
        os.setgroups(self.groups)
        os.setegid(self.uid)
        os.seteuid(self.uid)
        try:
            yield
        finally:
            os.seteuid(0)
            os.setegid(gid)
            os.setgroups(groups)

    def connect(self, data=b""):
        connection = socket.socket(socket.AF_UNIX)
        with self.acting():
            connection.connect(str(self.lab.socket))
        connection.settimeout(PATIENCE)
        connection.sendall(data)
        return connection

    def http(self, method, path, body=None, headers=None):
        return exchange(http_over(self.connect()), method, path, body, headers or {})


class Lab:
    """`ada` is in the group vision, `bob` in speech and `eve` in gpu-admins. Plain `allot` is root.

    Everything is in a folder of its own, since other users cannot enter pytest's or the build's.
    """

    def __init__(self, monkeypatch):
        self.mounts = Mounts()
        self.folder = Path(tempfile.mkdtemp(prefix="allot-lab-"))
        self.folder.chmod(0o755)
        self.program = Path(shutil.copy(ALLOT, self.folder))
        self.program.chmod(0o755)
        self.socket = self.folder / "run/allot.sock"
        monkeypatch.setenv("ALLOT_SOCKET", str(self.socket))
        self.ada, self.bob, self.eve = (
            User(self, name, uid, [GROUPS[group] for group in groups])
            for name, (uid, groups) in USERS.items())
        self.passwd, self.group, self.config = (
            self.folder / name for name in ("passwd", "group", "config.yaml"))
        self.passwd.write_text("root:x:0:0::/root:/bin/sh\n" + "".join(
            f"{name}:x:{uid}:{uid}::{self.folder / name}:/bin/sh\n"
            for name, (uid, _) in USERS.items()))
        self.group.write_text("root:x:0:\n" + "".join(
            f"{group}:x:{gid}:{','.join(name for name in USERS if group in USERS[name][1])}\n"
            for group, gid in GROUPS.items()))
        for file in (self.passwd, self.group):
            file.chmod(0o644)
            self.mounts.mount("--bind", file, f"/etc/{file.name}")
        self.server = Server(self.folder)
        self.server.wrapper = self.mounts.wrapper

    def start(self, config="", *flags):
        """`eve` is an administrator, unless the configuration has `admins`."""
        admins = "" if "admins:" in config else "admins: {groups: [gpu-admins]}\n"
        self.config.write_text(admins + config)
        self.server.start("--pretend", "4xH100", "--config", self.config, *flags)
        return self

    def close(self):
        try:
            self.server.close()
        finally:
            self.mounts.close()
            shutil.rmtree(self.folder)
