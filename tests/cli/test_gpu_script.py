"""scripts/test-gpu, as far as the stand-ins can take it. Its speeds mean nothing here."""

import os
import re
import subprocess

from rig import own_cgroup
from surroundings import BUILD, ROOT, need, need_root

pytest_plugins = ["rig"]


def run_script(rig, *flags):
    rig.install("nvidia-smi")
    nodes = {"TEST_GPU_NODES": str(rig.kept), "TEST_GPU_SECONDS": "0.1",
             "TEST_GPU_SETTINGS": f"lock_folder: {rig.locks}, poll: 0.1s, local_pids: true"}
    for index in range(len(rig.gpus)):
        rig.node(index)
    done = subprocess.run([ROOT / "scripts/test-gpu", *flags, BUILD], env=os.environ | nodes,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def levels(text):
    return re.findall(r"^speed +(\w+) +\d+ +\d+ +\d+%$", text, re.M)


def test_it_passes_at_every_level_and_puts_mig_mode_back(rig):
    need_root()
    need(own_cgroup(""), "cgroup v2")
    rig.driver = "615.71"
    rig.add().add().install("nvidia-cuda-mps-control")
    text = run_script(rig, "--mig", "1")
    assert "SKIPPED" not in text and levels(text) == ["whole", "watched", "mps", "driver", "mig"]
    assert " on " not in rig.machine.read_text() and rig.instances(1) == []


def test_unasked_it_changes_nothing_of_mig_and_names_what_it_skips(rig):
    need_root()
    rig.add("H100", "on", "mig 0 MIG-a 3g.40gb").add()
    text = run_script(rig)
    assert levels(text) == ["watched"] and rig.instances() == ["3g.40gb@4"]
    assert all(re.search(f"^SKIPPED {what}", text, re.M) for what in ("mps", "driver", "MIG"))
