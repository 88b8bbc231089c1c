"""The same commands give the same answers under a real Slurm and under allot."""

import os
import shutil
import subprocess

from support import allot
from surroundings import ROOT, need


def tour(folder, *wrapper, **variables):
    folder.mkdir()
    return subprocess.run([*wrapper, ROOT / "tests/cli/slurm_tour.sh"], cwd=folder, text=True,
                          env={**os.environ, **variables}, stdout=subprocess.PIPE, timeout=300,
                          check=True).stdout.splitlines()


def test_a_tour_of_its_commands(server, tmp_path):
    need(os.geteuid() == 0 and shutil.which("slurmctld"), "root, and Slurm")
    allot("slurm", "install", "bin")
    ours = tour(tmp_path / "allot", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert "status 5 ran-afterany ran-afternotok" in ours
    assert ours == tour(tmp_path / "slurm", ROOT / "scripts/lib/with_slurm.sh")
