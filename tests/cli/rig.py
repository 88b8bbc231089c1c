"""A server on the machine that the stand-ins in tests/nvml play.

The tests that name this in `pytest_plugins` have imported it by then: PYTEST_DONT_REWRITE
"""

import json
import os
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import PATIENCE, allot, events, eventually, listed, submit, words
from surroundings import ALLOT, BUILD, ROOT, need, need_root

MODELS = {"H100": (81559, "NVIDIA H100 80GB HBM3"), "A100": (40960, "NVIDIA A100-SXM4-40GB"),
          "H200": (143771, "NVIDIA H200"), "A30": (24576, "NVIDIA A30")}
FIRST_PID_NAMESPACE = 0xEFFFFFFC


def uuid(index):
    return f"GPU-57a4d100-0000-4000-8000-{index:012x}"


def gpu(index=0):
    return listed("gpus")[index]


def becomes(state, index=0):
    """The GPU, once it is in that state."""
    return eventually(lambda: (found := gpu(index))["state"] == state and found)


def recorded(name):
    return [event for event in events() if event["event"] == name]


def first_line(job):
    return eventually(lambda: (text := allot("logs", job).stdout).endswith("\n") and text).split(
        "\n")[0]


def findings(check):
    lines = json.loads(allot("check", "--json", status=None).stdout)
    return [f"{line['status']}: {line['detail']}" for line in lines if line["check"] == check]


def holder(mib, *flags):
    """A job that takes as much as it can of that much GPU memory, and prints what it got."""
    return submit(*flags, "--", "cuda-probe", "hold", mib)


def own_cgroup(hierarchy):
    """This process's path in a version 1 hierarchy, or with "" in version 2, and its folder."""
    paths = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind, options = line.split()[:4]
        if (hierarchy in options.split(",") and kind == "cgroup" if hierarchy
                else kind == "cgroup2"):
            return paths[hierarchy].rstrip("/"), Path(folder + paths[hierarchy])
    return None


def need_pressure():
    need_root()
    unified = own_cgroup("")
    need(unified and (unified[1] / "cpu.pressure").exists(), "pressure stall information")


class Rig:
    """Its files are in a folder of its own, since other users cannot enter pytest's."""

    def __init__(self, server, monkeypatch):
        self.server = server
        self.folder = Path(tempfile.mkdtemp(prefix="allot-rig-"))
        self.machine, self.kept, self.locks, self.bin = (
            self.folder / name for name in ("machine", "machine.d", "locks", "bin"))
        self.config = self.folder / "config.json"
        for folder, mode in [(self.kept, 0o777), (self.locks, 0o1777), (self.bin, 0o755)]:
            folder.mkdir()
            folder.chmod(mode)
        self.folder.chmod(0o755)
        for file in [*(BUILD / "stand-in").glob("*.so.1"), BUILD / "cuda-probe"]:
            shutil.copy(file, self.bin)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(self.bin))
        monkeypatch.setenv("NVML_STAND_IN", str(self.machine))
        monkeypatch.setenv("PATH", f"{self.bin}:{os.environ['PATH']}")
        self.driver, self.gpus, self.processes, self.rivals = "590.48.01", [], [], []

    def add(self, model="H100", mode="off", *lines):
        self.gpus.append({"model": model, "mode": mode, "lines": list(lines)})
        self.describe()
        return self

    def describe(self):
        lines = [f"driver {self.driver}"]
        for index, one in enumerate(self.gpus):
            mib, name = MODELS[one["model"]]
            lines += [f"gpu {uuid(index)} {mib} {one['mode']} {name}", *one["lines"]]
        draft = self.folder / "draft"
        draft.write_text("\n".join(lines) + "\n")
        draft.chmod(0o644)
        draft.rename(self.machine)

    def set(self, index, *lines, mode=None):
        """Replaces what the machine says of a GPU."""
        self.gpus[index].update(lines=list(lines), mode=mode or self.gpus[index]["mode"])
        self.describe()

    def install(self, tool):
        shutil.copy(ROOT / "tests/nvml/bin" / tool, self.bin)
        (self.bin / "commands.log").touch()
        (self.bin / "commands.log").chmod(0o666)

    def node(self, minor):
        """With no driver behind it, opening it gives ENXIO, unless a filter gives EPERM first."""
        path = self.kept / f"nvidia{minor}"
        if not path.exists():
            os.mknod(path, stat.S_IFCHR, os.makedev(195, minor))
            path.chmod(0o666)
        return path

    def settings(self, outsiders="report", more=None, **gpus):
        usual = {"poll": "0.05s", "lock_folder": str(self.locks), "caps": [],
                 "local_pids": os.stat("/proc/self/ns/pid").st_ino != FIRST_PID_NAMESPACE}
        return json.dumps({"policy": {"outsiders": outsiders}, "gpus": usual | gpus,
                           **(more or {})})

    def start(self, **settings):
        """Keywords are the `gpus` keys, `outsiders`, and in `more` any others. No cap is on."""
        if not self.gpus:
            self.add().add()
        for index in range(len(self.gpus) if os.geteuid() == 0 else 0):
            self.node(index)
        self.config.write_text(self.settings(**settings))
        self.server.start("--config", self.config)
        return self

    def reload(self, **settings):
        self.config.write_text(self.settings(**settings))
        allot("reload")

    def kept_lines(self, item):
        file = self.kept / "driver.kept"
        lines = [line.split() for line in file.read_text().splitlines()] if file.exists() else []
        return [line[1:] for line in lines if line[0] == item]

    def instances(self, index=0):
        """The GPU's MIG instances, as the driver has them: "3g.40gb@4"."""
        return sorted(f"{line[1]}@{line[2]}" for line in self.kept_lines("instance")
                      if line[0] == uuid(index))

    def spawn(self, *command, **options):
        self.processes.append(subprocess.Popen(words(command), **options))
        return self.processes[-1]

    def outsider(self, device, **options):
        """A process outside any job, once it has the device."""
        process = self.spawn("cuda-probe", "hold", 256, stdout=subprocess.PIPE,
                             env=os.environ | {"CUDA_VISIBLE_DEVICES": device}, **options)
        assert process.stdout.readline() == b"256\n"
        return process

    def rival(self, user=None, **settings):
        self.rivals.append(Rival(self, f"rival{len(self.rivals)}", user, settings))
        return self.rivals[-1].start()

    def close(self):
        try:
            for process in self.processes:
                process.kill()
                process.wait()
            for index, one in enumerate(self.gpus):
                self.set(index, *[line for line in one["lines"]
                                  if not line.startswith(("stall", "process"))])
            for rival in self.rivals:
                rival.close()
            self.server.close()
            self.server.process = None
        finally:
            shutil.rmtree(self.folder)


class Rival:
    """Another server on the same machine, of this user or of another."""

    def __init__(self, rig, name, user, settings):
        self.home = rig.folder / name
        self.home.mkdir()
        self.home.chmod(0o755)
        self.program = Path(shutil.copy(ALLOT, self.home))
        (self.home / "config.json").write_text(rig.settings(**settings))
        self.options = {"cwd": self.home, "env": os.environ | {
            "HOME": str(self.home), "ALLOT_SOCKET": str(self.home / "allot.sock")}}
        if user:
            os.chown(self.home, user, user)
            self.options.update(user=user, group=user, extra_groups=[])

    def allot(self, *arguments, status=0, user=None):
        as_user = {"user": user, "group": user, "extra_groups": []} if user else {}
        return allot(*arguments, status=status, program=self.program,
                     **self.options | as_user).stdout

    def start(self):
        self.process = subprocess.Popen([self.program, "serve", "--config", "config.json"],
                                        **self.options)
        eventually(lambda: self.process.poll() is not None or self.allot("gpus", status=None))
        return self

    def gpus(self):
        return json.loads(self.allot("gpus", "--json"))

    def states(self):
        return [one["state"] for one in self.gpus()]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(PATIENCE)

    def close(self):
        if self.process.poll() is not None:
            self.start()
        for job in json.loads(self.allot("ps", "--json")):
            self.allot("cancel", job["id"])
            self.allot("wait", job["id"], status=None)
        self.stop()


@pytest.fixture
def rig(unstarted, monkeypatch):
    made = Rig(unstarted, monkeypatch)
    yield made
    made.close()


# Prints those of its arguments that the device filter lets it open.
OPENS = """
import os, sys
for path in sys.argv[1:]:
    try:
        os.open(path, os.O_RDONLY)
    except PermissionError:
        continue
    except FileNotFoundError:
        raise
    except OSError:
        pass
    print(os.path.basename(path))
"""
