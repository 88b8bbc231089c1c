"""What the soaks of a server and of a cluster share. scripts/soak runs them."""

import os
import random
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import median

from disk import Disk

MINUTES = float(os.environ.get("ALLOT_MINUTES", 30))
SEED = int(os.environ.get("ALLOT_SEED", 1))


class FakeClock:
    """The date of the processes that have `variables`. The machine's own is never set."""

    def __init__(self, folder):
        self.file = folder / "clock"
        self.set(0)
        library, = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self.variables = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": self.file,
                          "FAKETIME_NO_CACHE": 1, "FAKETIME_DONT_FAKE_MONOTONIC": 1,
                          "NO_FAKE_STAT": 1}

    def set(self, seconds_ahead):
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{seconds_ahead:+d}\n")
        draft.rename(self.file)


class SmallDisk(Disk):
    """A file system at `folder`, in the mount namespace that scripts/soak makes."""

    def __init__(self, folder):
        own, parents = (os.readlink(f"/proc/{pid}/ns/mnt") for pid in ("self", os.getppid()))
        assert own != parents, "use scripts/soak"
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m,mode=700", "tmpfs", folder],
                       check=True)
        super().__init__(folder)


def gauges(pid):
    status = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
    return {"KiB of heap and stacks": int(status["RssAnon"]), "threads": int(status["Threads"]),
            "descriptors": len(os.listdir(f"/proc/{pid}/fd"))}


def soak(steps, early_steps, pause, pid):
    """Takes steps at random by their weights, and checks that the server's needs stay level.

    A new process would hide a leak, so the `early_steps`, which restart it, end after a third.
    """
    dice, began = random.Random(SEED), time.monotonic()
    taken, samples = Counter(), []
    while (part := (time.monotonic() - began) / 60 / MINUTES) < 1:
        weights = steps | early_steps if part < 1 / 3 else steps
        step, = dice.choices(list(weights), weights.values())
        step()
        taken[step.__name__] += 1
        samples.append((part, gauges(pid())))
        time.sleep(pause)
    print(f"\n{MINUTES:g} minutes: {dict(taken.most_common())}")
    levels = {name: [median(sample[name] for part, sample in samples if int(part * 6) == sixth)
                     for sixth in range(2, 6)] for name in samples[0][1]}
    for name, medians in levels.items():
        print(f"{name}, the median of each quarter of the last process's life: {medians}")
    # In the first quarter its caches fill. But the thread that makes the accounts' balances starts
    # only when the first is due, with a cache of SQLite's of its own.
    new_thread = levels["threads"][3] > levels["threads"][1]
    leeway = {"KiB of heap and stacks": 2000 * new_thread, "threads": 1, "descriptors": 4}
    return [name for name, (_, second, _, last) in levels.items()
            if last > 1.1 * second + leeway[name]]
