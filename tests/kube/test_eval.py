"""`allot eval` on a real API server, with allot and with kube-scheduler."""

import json
import signal
import subprocess

import pytest

from cluster import stock_scheduler
from harness import PATIENCE, environment, eventually, run
from objects import node, pod
from surroundings import ALLOT, ROOT, free_port

NEEDS = ROOT / "evaluation"
MADE = ("namespaces,nodes,jobs,pods,priorityclasses,queues.allot.dev,deviceclasses,resourceslices,"
        "resourcequotas")


@pytest.fixture
def bare(cluster):
    """The command has its own stand-in for kubelets."""
    cluster.kubelets.starts = cluster.kubelets.exits_when_told = lambda name: False
    cluster.kubelets.becomes_ready = lambda name: False
    return cluster


def command(cluster, system, *arguments, settle="0.3s"):
    return [ALLOT, "eval", "--json", "--system", system, "--kubeconfig", cluster.plane.kubeconfig,
            "--settle", settle, *arguments]


def cells(cluster, system, *arguments):
    result = json.loads(run(*command(cluster, system, *arguments)).stdout)
    return {row["name"]: row["cells"][system] for row in result["requirements"]}


def left_over(cluster):
    return cluster.kubectl("get", MADE, "--all-namespaces", "--selector", "eval.allot.dev/run",
                           "--output", "name").stdout.split()


def test_allot_does_on_a_cluster_what_it_does_in_the_simulator(bare):
    bare.create(node("theirs", gpus=0), pod("bystander", 0, nodeName="theirs"))
    before = bare.pod("bystander")
    bare.start()
    paths = [NEEDS / f"{name}.yaml" for name in ("preemption", "sharing", "explanation-room")]
    found = cells(bare, "allot", *paths, NEEDS / "starvation.yaml", NEEDS / "recovery-crash.yaml")
    assert "--configure" in found.pop("starvation")["observed"][0]
    assert "--crash" in found.pop("recovery-crash")["observed"][0]
    for row in json.loads(run(ALLOT, "eval", "--json", *paths).stdout)["requirements"]:
        assert found[row["name"]]["verdict"] == "supported", found[row["name"]]
        assert sorted(found[row["name"]]["story"]) == sorted(row["cells"]["simulator"]["story"])
    assert left_over(bare) == [] and bare.pod("bystander") == before


def test_kube_scheduler_reclaims_by_priority_and_breaks_a_gang(bare, tmp_path):
    crashing = tmp_path / "crashing.yaml"
    crashing.write_text((NEEDS / "gang.yaml").read_text().replace("  whole", "  crash: 0\n  whole"))
    with stock_scheduler(bare):
        found = cells(bare, "kube-scheduler", NEEDS / "reclaim.yaml", crashing,
                      "--crash", f"echo once >>{tmp_path}/crashes")
    assert found["reclaim"]["verdict"] == "supported"
    assert "20m: evict loan" in found["reclaim"]["story"]
    assert found["crashing"]["verdict"] == "not supported"
    assert "2 of its 3 replicas held GPUs at 10m" in found["crashing"]["observed"][0]
    assert (tmp_path / "crashes").read_text() == "once\n"
    assert left_over(bare) == []


def test_a_run_with_no_scheduler_is_an_error(bare):
    done = run(*command(bare, "allot", NEEDS / "gang.yaml", "--patience", "1s"), status=1)
    assert "no scheduler answers" in done.stderr and done.stdout == ""
    assert left_over(bare) == []


def test_ctrl_c_cleans_up(bare):
    bare.start()
    words = command(bare, "allot", NEEDS / "reclaim.yaml", settle="1m")
    with subprocess.Popen(list(map(str, words)), env=environment(), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: any("/own-" in name for name in bare.placement()))
        finally:
            process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=2 * PATIENCE)
    assert (process.returncode, output) == (1, "") and "interrupted" in errors
    assert left_over(bare) == []


def test_a_cluster_that_cannot_be_used_is_named(bare, tmp_path):
    gang = NEEDS / "gang.yaml"
    assert "does not serve /apis/kueue" in run(*command(bare, "kueue", gang), status=1).stderr
    nowhere = bare.plane.kubeconfig_via(free_port(), tmp_path / "nowhere")
    assert "no answer from" in run(ALLOT, "eval", "--system", "allot", "--kubeconfig", nowhere,
                                   gang, status=1).stderr
    bare.create(node("real"))
    assert '"real" has GPUs' in run(*command(bare, "allot", gang), status=2).stderr


@pytest.mark.parametrize("jobs, cause", [
    ("{name: a, startup: 1m}", "line 2: `startup` is played only by the simulator"),
    ("{name: a, time_limit: 1m}", "can reach its time_limit"),
    ("{name: a}, {name: 'B; rm'}", 'the job name "B; rm" is not'),
    ("{name: a, duration: 3h}, {name: b, gpus: 2, submit: 1m}, {name: c, submit: 2h}",
     "`hold_after`"),
])
def test_what_a_cluster_cannot_play_is_refused_by_name(bare, tmp_path, jobs, cause):
    path = tmp_path / "s.yaml"
    path.write_text(f"nodes: [{{name: n, gpus: 2}}]\njobs: [{jobs}]\n"
                    "expect: [{job: a, start: 0}]")
    assert cause in run(*command(bare, "allot", path), status=2).stderr
