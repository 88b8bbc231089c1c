"""scripts/local-cluster, followed as a newcomer would."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from cluster import PROGRAMS, need_programs
from harness import PATIENCE, environment, eventually, run
from surroundings import ALLOT, BUILD, ROOT


@contextmanager
def local_cluster(*flags, folder=None):
    """Gives the commands that it suggests, and a function that runs one in another terminal."""
    need_programs(*PROGRAMS, "kube-scheduler", "kubelet")
    script = subprocess.Popen([ROOT / "scripts" / "local-cluster", *flags], stdout=subprocess.PIPE,
                              text=True, env=environment(ALLOT_BUILD=BUILD), cwd=folder)
    try:
        lines = []
        for line in script.stdout:
            lines.append(line)
            if "Ctrl-C" in line:
                break
        source, *suggested = [line.strip() for line in lines if line.startswith("  ")]
        yield suggested, lambda command: run("bash", "-c", f"{source}; {command}").stdout
    finally:
        script.terminate()
        script.communicate(timeout=PATIENCE)
    assert not Path(source.split()[1]).parent.exists()


def await_row(tried, *words):
    eventually(lambda: any(set(words) <= set(row.split())
                           for row in tried("allot ps").splitlines()), lambda: tried("allot ps"))


def test_its_suggestions_work_and_it_leaves_nothing_behind():
    with local_cluster() as ((sweep, queues, train, *rest), tried):
        tried(sweep)
        await_row(tried, "vision", "running")
        eventually(lambda: " 32 " in tried(queues), lambda: tried(queues))
        tried(train)
        await_row(tried, "speech", "running")
        assert all(map(tried, rest))

        # The first job of the manual, once the sweep is out of its way.
        manifest = re.search(r"```yaml.*?\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(),
                             re.S)[1]
        tried("kubectl delete jobs --all; kubectl create namespace vision")
        tried(f"kubectl apply -f - <<'END'\n{manifest}END")
        await_row(tried, "vision/train", "running")


def test_it_tries_queues_and_a_job_from_kueue(tmp_path):
    (tmp_path / "allot.yaml").write_text(
        run(ALLOT, "import", "kueue", ROOT / "examples/kueue.yaml").stdout)
    (tmp_path / "job.yaml").write_text("""
      apiVersion: batch/v1
      kind: Job
      metadata: {name: fit, namespace: speech, labels: {kueue.x-k8s.io/queue-name: speech}}
      spec:
        suspend: true
        template:
          spec:
            schedulerName: allot
            restartPolicy: Never
            containers: [{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 8}}}]
    """)
    with local_cluster("--config", "allot.yaml", "--replace", "kueue",
                       folder=tmp_path) as (_, tried):
        tried(f"kubectl create namespace speech; kubectl apply -f {tmp_path}/job.yaml")
        await_row(tried, "speech", "running")
        checked = tried(f"allot check --config {tmp_path}/allot.yaml")
        assert "is valid on Kubernetes" in checked and "for the cluster at https://" in checked
        assert "driver" not in checked
