"""Data-parallel training that survives eviction, and ends with the same model at any size.

It fits a line, and so needs no library and no GPU. A step's batch depends only on the step's
number, and the replicas share it out, so a change of size changes nothing but the speed.
"""

import argparse
import json
import math
import os
import random
import signal
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event
from typing import TextIO

RANK = int(os.environ.get("ALLOT_RANK", 0))
REPLICAS = int(os.environ.get("ALLOT_REPLICAS", 1))
SIZE = os.environ.get("ALLOT_SIZE", str(REPLICAS))  # such as 4, or 2g
BATCH = 24
SAVE_EVERY = 100  # steps, for a stop that comes with no warning
# In the checkpoint folder.
CHECKPOINT = Path("model.json")
MEETING = f"attempt-{os.environ['ALLOT_ATTEMPT']}.sock"

told_to_stop = Event()


@dataclass
class Model:
    step: int = 0
    slope: float = 0.0
    offset: float = 0.0


def gradients(model: Model, step_seconds: float) -> list[list[float]]:
    """One for each sample in this replica's part of the batch."""
    chance = random.Random(model.step)
    batch = [(chance.uniform(-1, 1), chance.gauss(0, 0.1)) for _ in range(BATCH)]
    errors = [(x, model.slope * x + model.offset - (3 * x + 1 + noise))
              for x, noise in batch[RANK::REPLICAS]]
    gpus = int(SIZE[:-1]) / 7 if SIZE.endswith("g") else REPLICAS
    time.sleep(step_seconds / gpus)  # the GPU's part
    return [[x * error, error] for x, error in errors]


def learn(model: Model, others: list[TextIO], step_seconds: float) -> None:
    for other in others:
        print(json.dumps(asdict(model)), file=other, flush=True)
    batch = gradients(model, step_seconds)
    for other in others:
        batch += json.loads(other.readline())
    # An exact sum does not depend on how the batch was shared out.
    model.slope -= 0.2 * math.fsum(slope for slope, _ in batch) / BATCH
    model.offset -= 0.2 * math.fsum(offset for _, offset in batch) / BATCH
    model.step += 1


def save(model: Model) -> None:
    """By renaming, so that a kill half-way leaves the checkpoint before."""
    partial = CHECKPOINT.with_suffix(".partial")
    partial.write_text(json.dumps(asdict(model)))
    partial.replace(CHECKPOINT)


def gather() -> list[TextIO]:
    others: list[TextIO] = []
    with socket.socket(socket.AF_UNIX) as meeting:
        meeting.bind(MEETING)
        meeting.listen(REPLICAS)
        meeting.settimeout(0.1)
        while len(others) < REPLICAS - 1 and not told_to_stop.is_set():
            with suppress(TimeoutError):
                others.append(meeting.accept()[0].makefile("rw"))
    os.unlink(MEETING)
    return others


def lead(steps: int, step_seconds: float) -> int:
    model = Model(**json.loads(CHECKPOINT.read_text())) if CHECKPOINT.exists() else Model()
    others = gather()
    print(f"attempt {os.environ['ALLOT_ATTEMPT']} begins at step {model.step}, at size {SIZE}",
          flush=True)
    while model.step < steps:
        if told_to_stop.is_set():
            save(model)
            print(f"saved at step {model.step}")
            return 1
        learn(model, others, step_seconds)
        with suppress(KeyError, OSError):  # a report is never worth failing for
            Path(os.environ["ALLOT_PROGRESS_FILE"]).write_text(f"{model.step}/{steps}\n")
        if model.step % SAVE_EVERY == 0:
            save(model)
    print(f"after {model.step} steps: y = {model.slope} x + {model.offset}")
    return 0


def follow(step_seconds: float) -> int:
    """Works for rank 0 until that hangs up."""
    with socket.socket(socket.AF_UNIX) as meeting:
        while meeting.connect_ex(MEETING) != 0:
            if told_to_stop.wait(0.01):
                return 0
        for line in meeting.makefile():
            reply = json.dumps(gradients(Model(**json.loads(line)), step_seconds))
            meeting.sendall(f"{reply}\n".encode())
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--step-seconds", type=float, default=0.1, help="on one whole GPU")
    arguments = parser.parse_args()

    # The handler only takes note, because the model is whole only between steps.
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    os.chdir(os.environ["ALLOT_CHECKPOINT_DIR"])
    if RANK == 0:
        return lead(arguments.steps, arguments.step_seconds)
    return follow(arguments.step_seconds)


if __name__ == "__main__":
    raise SystemExit(main())
