"""GPU-seconds by class."""

from collections import Counter

from .model import UNIT


class Accounts:
    def __init__(self, books):
        self.books = books
        self.seconds = Counter()
        self.doubt = 1

    def pass_until(self, then):
        books, hardware = self.books, self.books.hardware
        span = then - books.now
        unused = len(hardware.all_gpus)
        for job in books.in_state("running", "stopping"):
            gpus = job.amounts["gpus"] / UNIT
            unused -= gpus
            starting = min(max(books.progress[job].ready - books.now, 0), span)
            if job.state == "stopping":
                self.seconds["idle"] += gpus * span
            else:
                self.seconds.update(starting=gpus * starting, busy=gpus * (span - starting))
            if "gpu_memory" in job.keys:
                self.doubt += len(job.replicas) * span / 1e6  # such a share is rounded
        out = sum(1 - hardware.units[at] / UNIT for at in hardware.all_gpus
                  if not hardware.in_service(*at))
        self.seconds.update(unavailable=out * span, unused=(unused - out) * span)

    def check(self, reported):
        parts = [reported["free"], reported["held"], *reported["stranded"].values()]
        assert min(parts) >= 0, f"GPU-seconds are negative: {reported}"
        for name in ["busy", "starting", "idle", "unavailable", "unused"]:
            theirs = sum(parts) if name == "unused" else reported[name]
            assert abs(theirs - self.seconds[name]) <= self.doubt, \
                f"{theirs} GPU-seconds are {name}, and {self.seconds[name]} should be"
