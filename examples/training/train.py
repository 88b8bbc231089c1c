"""A training loop that survives eviction. It fits a line, and so needs no library and no GPU."""

import argparse
import json
import os
import signal
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event

SAMPLES = [(x / 10, 3 * x / 10 + 1) for x in range(-10, 11)]
SAVE_EVERY = 100  # steps, for a stop that comes with no warning


@dataclass
class Model:
    step: int = 0
    slope: float = 0.0
    offset: float = 0.0


def learn(model: Model) -> None:
    errors = [(x, model.slope * x + model.offset - y) for x, y in SAMPLES]
    model.slope -= sum(x * error for x, error in errors) / len(errors)
    model.offset -= sum(error for _, error in errors) / len(errors)
    model.step += 1


def save(model: Model, path: Path) -> None:
    """By renaming, so that a kill half-way leaves the checkpoint before."""
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(asdict(model)))
    partial.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--step-seconds", type=float, default=0.1)
    arguments = parser.parse_args()

    # The handler only takes note, because the model is whole only between steps.
    evicted = Event()
    signal.signal(signal.SIGTERM, lambda *_: evicted.set())

    path = Path(os.environ["ALLOT_CHECKPOINT_DIR"]) / "model.json"
    model = Model(**json.loads(path.read_text())) if path.exists() else Model()
    print(f"attempt {os.environ['ALLOT_ATTEMPT']} begins at step {model.step}", flush=True)
    while model.step < arguments.steps:
        learn(model)
        time.sleep(arguments.step_seconds)
        if evicted.is_set():
            save(model, path)
            print(f"saved at step {model.step}")
            return 1
        if model.step % SAVE_EVERY == 0:
            save(model, path)
    print(f"after {model.step} steps: y = {model.slope:.3f} x + {model.offset:.3f}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
