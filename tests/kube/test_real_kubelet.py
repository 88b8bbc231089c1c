"""A job from `allot submit` to its end, in a real container."""

from pathlib import Path

import pytest

from cluster import PROGRAMS, need_programs
from harness import PATIENCE, run
from surroundings import ALLOT, ROOT, need_root

SCRIPT = f"""
set -eu
{ROOT}/scripts/lib/cluster.sh account "$CLUSTER" allot
kubectl patch node node0 --subresource status \\
  -p '{{"status":{{"capacity":{{"nvidia.com/gpu":"2"}}}}}}' >&2
export ALLOT_SOCKET=$CLUSTER/allot.sock
{ALLOT} serve --kubernetes --kubeconfig "$CLUSTER/allot.kubeconfig" --state "$CLUSTER/state" &
job=$({ALLOT} submit --image localhost/busybox:1 --gpus 2 -- echo 'as written: $(PATH) $$')
kubectl wait --for=condition=Complete "job/${{job#*/}}" --timeout={PATIENCE}s >&2 ||
  kubectl describe pods >&2
kubectl logs "job/${{job#*/}}"
{ALLOT} show "$job" --json | grep -o '"state": *"[a-z]*"'
"""


def test_a_pod_runs_to_completion_on_a_real_kubelet():
    need_programs(*PROGRAMS, "kubelet", "containerd", "runc", "busybox")
    need_root()
    if not Path("/sys/fs/cgroup/cpuacct").exists():
        pytest.skip("the kubelet's sandbox needs cgroup v1, which no script can install")
    done = run(ROOT / "tests" / "kube" / "real_node.sh", "bash", "-c", SCRIPT)
    assert done.stdout.splitlines()[:2] == ["as written: $(PATH) $$", '"state": "succeeded"']
