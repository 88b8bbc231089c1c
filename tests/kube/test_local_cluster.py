"""scripts/local-cluster, followed as a newcomer would."""

import subprocess
from pathlib import Path

from cluster import PROGRAMS, need_programs
from harness import BUILD, PATIENCE, ROOT, environment, eventually, run


def test_its_suggestions_work_and_it_leaves_nothing_behind():
    need_programs(*PROGRAMS, "kube-scheduler", "kubelet")
    script = subprocess.Popen([ROOT / "scripts" / "local-cluster"], stdout=subprocess.PIPE,
                              text=True, env=environment(ALLOT_BUILD=BUILD))
    try:
        lines = []
        for line in script.stdout:
            lines.append(line)
            if "Ctrl-C" in line:
                break
        source, sweep, queues, train, ps, *rest = [line.strip() for line in lines
                                                   if line.startswith("  ")]

        def tried(command):
            return run("bash", "-c", f"{source}; {command}").stdout

        def shows(*words):
            return any(set(words) <= set(row.split()) for row in tried(ps).splitlines())

        tried(sweep)
        eventually(lambda: shows("vision", "running"), lambda: tried(ps))
        eventually(lambda: " 32 " in tried(queues), lambda: tried(queues))
        tried(train)
        eventually(lambda: shows("speech", "running"), lambda: tried(ps))
        assert all(map(tried, rest))
    finally:
        script.terminate()
        script.communicate(timeout=PATIENCE)
    assert not Path(source.split()[1]).parent.exists()
