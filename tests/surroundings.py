"""What every test finds around it: the checkout, the build, the data, and what it may lack."""

import os
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "deploy/helm/allot"
BUILD = Path(os.environ.get("ALLOT_BUILD", ROOT / "build"))
ALLOT = BUILD / "allot"
SANITIZER = os.environ.get("ALLOT_SANITIZER")
# By this a test stretches a time within which allot must get something done.
SLOWNESS = 5 if SANITIZER else 1


def lacking(what):
    return f"{os.environ['PYTEST_CURRENT_TEST'].split()[0]} needs {what}"


def need(present, what):
    """Skips a test that lacks `what`, except in CI, where nothing may be skipped for that."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(lacking(what))


def need_root():
    need(os.geteuid() == 0, "root")


def public_data(name):
    """A file of the public data sets, which are no part of the repository."""
    path = Path(os.environ.get("ALLOT_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(lacking(f"{name} under ALLOT_DATA; see docs/performance.md"))
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def seeds(usual):
    """Those of a random test. ALLOT_SEEDS=5000 tries that many instead, and 17-17 just that one."""
    first, _, last = os.environ.get("ALLOT_SEEDS", "").rpartition("-")
    return range(int(first or 1), int(last) + 1) if last else usual
