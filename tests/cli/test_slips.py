"""The mistakes that newcomers make, and what they are told."""

import os
import shlex

import pytest

from support import allot, ended, listed, output, refusal
from surroundings import ROOT

FOR_CLUSTER = "queues: [{name: a, quota: {H100: 8}, namespaces: [a]}]"


@pytest.fixture
def files(write):
    write("train.py", "print('trained')")
    write("job.sh", "#!/bin/sh\necho ran").chmod(0o755)
    write("grid.csv", "lr\n0.1\n")


@pytest.mark.parametrize("arguments, warning", [
    ("-- train.py", "put its interpreter before it"),
    ("-- ./train.py", "is not executable"),
    ("-- job.sh", "write ./job.sh"),
    ("-- 'echo hello'", "leave out the quotes"),
    ("-- pyhton train.py", 'there is no program "pyhton"'),
    ("--output logs/{id}.txt -- true", 'there is no folder "logs" for its output'),
    ("--workdir absent -- true", 'there is no folder "absent"')])
def test_a_job_that_cannot_start_is_taken_with_a_warning(server, files, arguments, warning):
    done = allot("submit", *shlex.split(arguments))
    assert warning in done.stderr
    assert ended(int(done.stdout))["end_reason"] == "not_started"


@pytest.mark.parametrize("arguments, warning", [
    ("--params grid.csv -- echo --lr={rate}", "{rate} is left as it is; allot fills in only "
                                              "{index}, {lr}"),
    ("--array 0-1 -- echo {i}", "{i} is left as it is"),
    ("--params grid.csv -- sh -c 'echo $HOME \"{rate}\"'", "{rate} is left as it is"),
    ("--array 0-1 --env SEED={index} -- true", "not in env; each task has the variable ALLOT_ARR"),
    ("--params grid.csv --prepare 'echo {lr}' -- true", "not in prepare")])
def test_a_mark_that_nothing_fills_in_is_pointed_out(server, files, arguments, warning):
    assert warning in allot("submit", *shlex.split(arguments)).stderr


@pytest.mark.parametrize("arguments", [
    "-- ./job.sh", "--workdir / -- bin/true", "--env PATH=. -- job.sh", "-- echo {braces}",
    "--prepare 'cp job.sh made' -- ./made", "--params grid.csv -- echo {LR} {index} {} ${HOME}",
    "--array 0-1 -- sh -c \"echo {index} ${HOME} {a,b} | awk '{print}'\""])
def test_a_job_that_will_work_gets_no_warning(server, files, arguments):
    done = allot("submit", *shlex.split(arguments))
    assert done.stderr == "" and ended(int(done.stdout))["state"] == "succeeded"


def test_a_job_files_slips_are_told_once_with_their_line(server, files, write):
    write("jobs.yaml", "- {command: 'true'}\n" + "- {params: grid.csv, command: 'echo {r}'}\n" * 2)
    assert allot("submit", "jobs.yaml").stderr == (
        "allot: jobs.yaml:2: {r} is left as it is; allot fills in only {index}, {lr}\n")


def test_a_tilde_in_a_job_file_is_the_home_folder(server, write, tmp_path):
    (tmp_path / "home/work").mkdir(parents=True)
    write("job.yaml", "{command: pwd, workdir: ~/work, output: ~/out.txt}")
    done = allot("submit", "job.yaml", env={**os.environ, "HOME": str(tmp_path / "home")})
    allot("wait", int(done.stdout))
    assert done.stderr == ""
    assert (tmp_path / "home/out.txt").read_text() == f"{tmp_path}/home/work\n"


def test_scenario_says_that_it_is_for_a_cluster(server):
    assert "is for a Kubernetes cluster" in refusal("scenario")


def test_the_line_that_is_suggested_for_a_script_runs_it(server, write):
    write("job.sh", "echo ran")
    suggested = refusal("submit", "job.sh").split("to run it: allot ")[1]
    assert output(int(allot(*suggested.split()).stdout)) == "ran\n"


@pytest.mark.parametrize("arguments, hint", [
    ("logs train", "allot ps --all lists the ids"), ("why 8.1", "a task such as 12_3"),
    ("submit train.py", "allot submit -- python train.py"),
    ("submit python train.py --lr 3", "put -- before the command"),
    ("submit python train.py --gpus 3", "put -- before the command"),
    ("submit --params lr=0.1,0.01 -- true", "give a CSV file"),
    ("check --kubernetes", "goes with --config")])
def test_a_refusal_says_what_would_work(arguments, hint):
    assert hint in refusal(*arguments.split())


@pytest.mark.parametrize("arguments", ["submit --gpu 1", "submit job.yaml --gpu 1 -- true"])
def test_a_misspelt_flag_that_follows_no_command_gets_only_its_spelling(arguments):
    assert refusal(*arguments.split()).endswith("did you mean --gpus?\n")


def test_help_says_what_an_id_is_and_claims_no_defaults_for_an_update():
    for command in ["show", "why", "logs", "wait", "update"]:
        assert "12_3 for a task" in allot(command, "--help").stdout
    assert "(default: none)" not in allot("update", "--help").stdout
    assert "allot submit --gpus 2 -- python train.py" in allot("submit", "--help").stdout


def said_of(file, *flags):
    return [f"{line['status']}: {line['detail']}"
            for line in listed("check", "--config", file, *flags) if line["check"] == "config"]


def test_check_warns_of_unknown_people_and_of_quotas_above_the_hardware(server, write):
    file = write("c.yaml", """queues: [{name: top}, {name: a, parent: top, quota: 3},
                                       {name: b, quota: {H100: 2}, groups: [no-such-group]}]""")
    valid, group, quotas = said_of(file)
    assert valid.startswith("ok") and group.startswith("warn") and "no-such-group" in group
    assert quotas.startswith("warn: the quotas add up to 5 GPUs and this machine has 4")
    write("c.yaml", "queues: [{name: top, quota: 4}, {name: a, parent: top, quota: 3}]")
    assert said_of(file) == [valid]


def test_check_takes_a_clusters_configuration_unless_a_machines_server_answers(unstarted, write):
    write("c.yaml", FOR_CLUSTER)
    warning, valid = said_of("c.yaml")
    assert "one machine would refuse it" in warning and valid == "ok: c.yaml is valid on Kubernetes"
    unstarted.start()
    assert "add --kubernetes" in refusal("check", "--config", "c.yaml")
    assert said_of("c.yaml", "--kubernetes") == [valid]


@pytest.mark.parametrize("text, fault", [
    ("queues: [{name: a, users: [ada]}]", "use namespaces"),
    ("queues: [{name: a, quota: 3, limit: 2, namespaces: [a]}]", "above its limit")])
def test_check_finds_the_faults_of_a_clusters_configuration(write, text, fault):
    assert fault in refusal("check", "--kubernetes", "--config", write("c.yaml", text))


def test_imported_queues_say_what_they_are_for_and_pass_the_check(write):
    imported = allot("import", "kueue", ROOT / "examples/kueue.yaml").stdout
    assert imported.startswith("# For allot serve --config")
    assert said_of(write("c.yaml", imported), "--kubernetes")[0].startswith("ok")
