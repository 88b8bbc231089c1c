"""Slurm's scripts and commands. test_slurm_oracle.py holds them to a real Slurm."""

import os
import socket
from pathlib import Path

import pytest

from support import (allot, ended, listed, logged, output, reaches, refusal, show, sleeper, submit,
                     until_exists)

HOST = socket.gethostname()


@pytest.fixture
def slurm(tmp_path, configured):
    """Runs one of the installed commands, and returns its output or, if it fails, its errors."""
    configured("queues: [{name: main}, {name: vision}]\ndefaults: {queue: main}\n"
               f"nodes: [{{name: {HOST}, labels: {{nvlink: 'true'}}}}]")
    allot("slurm", "install", "bin")

    def run(name, *arguments, status=0, **options):
        done = allot(*arguments, program=tmp_path / "bin" / name, status=status, **options)
        return done.stderr if status == 1 else done.stdout
    return run


def script(directives, body="true"):
    lines = [f"#SBATCH {one}" for one in directives.split("\n")]
    Path("job.sh").write_text("\n".join(["#!/bin/bash", *lines, body, ""]))
    return "job.sh"


@pytest.mark.parametrize("directives, keys", [
    ("-J a", {"gpus": 0, "cpus": None, "memory": None, "name": "a", "output": "slurm-{id}.out"}),
    ("--gres=gpu", {"gpus": 1, "name": "job.sh"}), ("--gres gpu:2 # two", {"gpus": 2}),
    ("--gres=gpu:h100:3", {"gpus": 3, "models": ["h100"]}), ("--gres=mps:25", {"gpus": 0.25}),
    ("-G h100_80gb:1", {"models": ["h100"], "min_gpu_memory": "80Gi"}),
    ("-n1\n--gpus-per-task=2 --mem-per-gpu=100", {"gpus": 2, "cpus": 1, "memory": "200Mi"}),
    ("-G1 -C 'a100|h100&nvlink'", {"models": ["a100", "h100"], "selector": {"nvlink": "true"}}),
    ("--mem=100", {"memory": "100Mi"}), ("--mem=1gb", {"memory": "1Gi"}),
    ("--mem=2048K", {"memory": "2Mi"}), ("--mem=0", {"memory": None}),
    ("--tmp=64", {"disk": "64Mi"}),
    ("-t 90", {"time_limit": "1h30m"}), ("-t 1:30", {"time_limit": "2m"}),
    ("--time=2-3", {"time_limit": "2d3h"}), ("--job=x", {"name": "x"}),
    ("-t0", {"time_limit": None}),
    ('--job-name="a #b"', {"name": "a #b"}), ("-p gpu -A vision", {"queue": "vision"}),
    ("--nice=5", {"priority": -5}), ("--exclusive", {"gpus": 4}), ("-N 1-4", {"replicas": 1}),
    ("-a 7", {"array": "7-7", "output": "slurm-{array}_{index}.out"}),
    ("--array=[0-4]", {"array": "0-4"}),
    ("--array=0-15:4%2", {"array": "0-12:4", "max_parallel": 2})])
def test_directives_become_keys(slurm, directives, keys):
    job = show(submit(script(directives), "--not-before", "1h"))
    assert {key: job[key] for key in keys} == keys


@pytest.mark.parametrize("directives, cause", [
    ("-J a\n--nodes=2", 'job.sh:3: --nodes: "2" cannot be honoured'), ("-L x", "--licenses cannot"),
    ("--gres=lscratch:9", "--gres: \"lscratch:9\" cannot"), ("--gpu-count=1", "did you mean"),
    ("-t 1h", "is not a time"), ("--mem=1.5G", "is not a size"), ("-w other", "only machine"),
    ("-d aftercorr:1", "cannot be honoured"), ("-d afterok:9", "there is no job 9"),
    ("-G 5", "can never run"), ("-G v100:1", "v100"), ("-C infiniband", "infiniband"),
    ("-J two words", '"words" is not an option'), ("-J 'open", "quote"),
    ("--time", "needs a value"),
    ("hetjob", "hetjob cannot"), ("--signal=X@1", "is not a signal"),
    ("--begin=soon", "not a time")])
def test_what_cannot_be_honoured_is_refused_by_name(slurm, directives, cause):
    assert cause in refusal("submit", script(directives))
    assert cause in slurm("sbatch", "job.sh", status=1)
    assert listed("ps", "--all") == []


def test_what_is_harmless_gets_a_note(slurm):
    notes = allot("submit", script("--mail-type=END\n-p gpu", "true\n#SBATCH -G9")).stderr
    assert [line.split(": ")[1] for line in notes.splitlines()] == ["job.sh:2", "job.sh:3",
                                                                    "job.sh:5"]
    assert "--mail-type has no effect" in notes and 'there is no queue "gpu"' in notes


@pytest.mark.parametrize("spoil", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text,
    lambda text: text.replace("SBATCH ", "SBATCH\u00a0"), lambda text: text.split("\n", 1)[1],
    lambda text: text.replace("\n", "\r"), lambda text: text.rstrip()])
def test_a_script_as_editors_save_it_runs_the_same(slurm, write, spoil):
    write("job.sbatch", spoil("#!/bin/bash\n#SBATCH -G 2\necho $SLURM_GPUS_ON_NODE $1\n"))
    assert output(submit("job.sbatch", "word")) == "2 word\n"


def test_the_script_is_kept_as_it_was_and_flags_and_variables_override_it(slurm):
    blocker = sleeper("--gpus", 4)
    script("-G1 -J script -t 5", "echo $SLURM_JOB_NAME \"$@\"; exit 3")
    assert slurm("sbatch", "-J", "typed", "job.sh", "-J", "{x} y",
                 env={**os.environ, "SBATCH_TIMELIMIT": "7"}) == "Submitted batch job 2\n"
    Path("job.sh").unlink()
    allot("cancel", blocker)
    assert ended(2).items() >= {"exit_code": 3, "time_limit": "7m"}.items()
    assert Path("slurm-2.out").read_text() == "typed -J {x} y\n"
    assert slurm("sbatch", "-W", "--parsable", "--wrap", "exit 4", status=4) == "3\n"
    slurm("sbatch", "-W", input="#!/usr/bin/env python3\nprint(6 * 7)\n")
    assert output(4) == "42\n"


def test_files_follow_their_patterns(slurm, write):
    write("in", "fed\n")
    write("all", "before\n")
    slurm("sbatch", "-W",
          script("-a 1-2 -J n -o %x-%A_%3a%%.out -e %j.err -i in", "cat; echo e >&2"))
    assert Path("n-1_002%.out").read_text() == "fed\n" and Path("3.err").read_text() == "e\n"
    slurm("sbatch", "-W", script("-o all --open-mode=append", "echo after"))
    assert Path("all").read_text() == "before\nafter\n"


def test_export_keeps_what_it_names(slurm):
    environment = {**os.environ, "A": "a", "B": "b", "SLURM_NTASKS": "9"}
    for export, expected in [("ALL,C=c", "a b c"), ("A", "a"), ("NONE", "")]:
        job = slurm("sbatch", "--parsable", f"--export={export}", "--wrap",
                    "echo $A $B $C $SLURM_NTASKS", env=environment)
        assert output(job.strip()) == expected + "\n"


def test_dependencies_and_singletons_take_their_turns(slurm):
    slurm("sbatch", "-J", "one", "--wrap", until_exists("go") + "; false")
    for dependency in ["singleton", "afterok:1", "afternotok:1,afterany:2"]:
        slurm("sbatch", "-J", "one", "-d", dependency, "--wrap", "true")
    assert slurm("squeue", "-h", "-t", "PD", "-o", "%i %R") == "".join(
        f"{job} (Dependency)\n" for job in [2, 3, 4])
    Path("go").touch()
    assert [ended(job)["state"] for job in [2, 3, 4]] == ["succeeded", "cancelled", "succeeded"]


def test_a_torchrun_launcher_finds_its_host_and_its_ranks(slurm):
    slurm("sbatch", "-W", script("-N1 --ntasks-per-node=2 -O --gpus-per-task=1", """
        export MASTER=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
        srun --wait=60 --kill-on-bad-exit=1 --jobid $SLURM_JOBID --label bash -c \\
          'echo $MASTER $SLURM_PROCID/$SLURM_NTASKS/$SLURM_NNODES $CUDA_VISIBLE_DEVICES' | sort"""))
    uuids = show(1)["placement"][0]["uuids"]
    assert output(1) == "".join(f"{rank}: {HOST} {rank}/2/1 {uuids[rank]}\n" for rank in range(2))


def test_steps_side_by_side_get_gpus_of_their_own_and_a_bad_task_ends_the_rest(slurm):
    slurm("sbatch", "-W", script("-G2", """
        for step in 1 2 3 4 5; do
          srun --exclusive -n1 --gres=gpu:1 sh -c \\
            'mkdir $CUDA_VISIBLE_DEVICES && sleep 0.1 && rmdir $CUDA_VISIBLE_DEVICES && echo ok' &
        done; wait
        srun -n2 -K sh -c 'test $SLURM_PROCID = 0 && sleep 600; exit 3'; echo $?
        srun -G3 true; echo $?"""))
    assert output(1) == "ok\n" * 5 + "3\nsrun: error: it asks for 3 GPUs, and the job has 2\n1\n"


def test_srun_joins_the_job_that_it_is_in_or_names(slurm):
    job = sleeper("--gpus", 2)
    reaches(job, "running")
    uuids = show(job)["placement"][0]["uuids"]
    lines = slurm("srun", f"--jobid={job}", "-G2", "--ntasks-per-gpu=2", "--export=A=a", "sh", "-c",
                  "echo $SLURM_PROCID $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES $A $PYTEST_CURRENT_TEST")
    assert sorted(lines.splitlines()) == [f"{rank} 1 {uuids[rank // 2]} a" for rank in range(4)]
    assert len(listed("ps", "--all")) == 1


def test_srun_alone_waits_for_gpus_and_runs_in_the_terminal(slurm):
    assert slurm("srun", "-G2", "-n2", "-O", "sh", "-c", "echo $SLURM_GPUS_ON_NODE; exit 6",
                 status=6) == "2\n2\n"
    assert show(1).items() >= {"gpus": 2, "attached": True, "name": "sh"}.items()


@pytest.mark.parametrize("signal, expected", [("B:USR1@59", "script\n"), ("USR1@59", "task\n")])
def test_the_warning_signal_comes_before_the_limit(slurm, signal, expected):
    slurm("sbatch", "-W", script(f"-t1 --signal={signal}", """
        trap 'echo script; exit' USR1
        srun sh -c "trap 'echo task; exit' USR1; sleep 600 & wait" & wait"""))
    assert output(1) == expected and 0.9 < show(1)["ran_seconds"] < 30


def test_a_cancelled_jobs_tasks_have_their_grace(slurm):
    slurm("sbatch", script("-n1", """
        srun sh -c "trap 'sleep 0.2; echo saved; exit' TERM; echo up; sleep 600 & wait" """))
    logged(1, "up")
    slurm("scancel", 1)
    assert ended(1)["state"] == "cancelled" and "saved" in Path("slurm-1.out").read_text()


def test_squeue_sinfo_and_scancel(slurm):
    slurm("sbatch", "-J", "sweep", "-G2", "-a", "0-9%3", "-t", "1-0", "--wrap", "sleep 600")
    reaches("1_1", "running")
    other = sleeper("--queue", "vision", "--gpus", 4)
    assert slurm("squeue").splitlines()[0].split() == [
        "JOBID", "PARTITION", "NAME", "USER", "ST", "TIME", "NODES", "NODELIST(REASON)"]
    assert slurm("squeue", "--me", "-h", "-n", "sweep", "-o", "%8i|%.3t|%l|%N") == (
        f"1_0     |  R|1-00:00:00|{HOST}\n1_1     |  R|1-00:00:00|{HOST}\n"
        "1_[2-9%3| PD|1-00:00:00|\n")
    assert slurm("squeue", "-h", "-j", "1_7", "-O", "State:8,jobarrayid") == f"PENDING {'1_7':20}\n"
    assert "no job 99" in slurm("squeue", "-j", 99, status=1)
    assert slurm("sinfo", "-h", "-o", "%P %t %G") == (
        "main alloc gpu:h100:4\nvision alloc gpu:h100:4\n")
    assert f"JobId={other} JobName=sleep" in slurm("scontrol", "show", "job", other)
    slurm("scancel", 99, "1_[7-8]")
    assert slurm("squeue", "-h", "-n", "sweep", "-t", "PD", "-o", "%i") == "1_[2-6,9%3]\n"
    slurm("scancel", "-n", "sweep", "-t", "PENDING")
    assert show(1)["tasks"].items() >= {"running": 2, "waiting": 0}.items()
    slurm("scancel", "-p", "main")
    reaches(other, "running")
    assert slurm("squeue", "-h", "-o", "%i") == f"{other}\n"


def test_installing_replaces_no_other_program(write):
    Path("bin").mkdir()
    write("bin/srun", "Slurm's own")
    assert "bin/srun is another program" in refusal("slurm", "install", "bin")
    assert os.listdir("bin") == ["srun"]
