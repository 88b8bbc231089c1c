"""Where the program is, and a private server of it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ALLOT = Path(os.environ.get("ALLOT_BUILD", ROOT / "build")) / "allot"


@contextmanager
def private_server(folder: Path, *flags: str) -> Iterator[None]:
    """With its state and its socket in that folder. Commands go to it from now on."""
    os.environ.pop("ALLOT_SERVER", None)
    os.environ["ALLOT_SOCKET"] = f"{folder}/allot.sock"
    command = [str(ALLOT), "serve", f"--state={folder}/state", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not any("serving" in line for line in process.stderr or []):
                sys.exit("the server did not start")
            yield
        finally:
            process.terminate()
