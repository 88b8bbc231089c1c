"""Input at each limit of docs/limits.md is taken, and input past it is refused by name.

The kernel ends the program at a cap on its CPU time or memory, which fails the test.
"""

import json
import subprocess

import pytest

from support import allot, listed, output, submit, words
from surroundings import ALLOT, SANITIZER

MIB = 1 << 20
# A sanitizer reserves terabytes of address space, and its builds are many times slower.
LEEWAY = 50 if SANITIZER else 1
NODE = "nodes: [{name: n, gpus: 4, model: H100}]\n"


def caps(seconds, mib):
    return ["prlimit", "--core=0", f"--cpu={seconds * LEEWAY}",
            *([] if SANITIZER else [f"--as={mib * MIB}"])]


def capped(*arguments, status, seconds=8, mib=512):
    done = subprocess.run(words([*caps(seconds, mib), ALLOT, *arguments]), capture_output=True,
                          stdin=subprocess.DEVNULL, errors="replace", timeout=100 * LEEWAY)
    assert done.returncode == status, done.stderr[:1000]
    return done


def refused(*arguments, **cap):
    message = capped(*arguments, status=2, **cap).stderr
    assert len(message) < 1000
    return message


def replay(*arguments, **cap):
    return json.loads(capped("sim", *arguments, "--json", status=0, **cap).stdout)


@pytest.fixture(autouse=True)
def no_large_files_left(tmp_path):
    yield
    for path in tmp_path.glob("big.*"):
        path.unlink()


def several(form, count, gap=", "):
    return gap.join(form.replace("#", str(number)) for number in range(count))


def job(keys, nodes=NODE):
    return f"{nodes}jobs: [{{{keys}}}]"


def cluster(count):
    return f"nodes: [{{name: n, count: {count}, gpus: 1, model: H100}}]\n"


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@pytest.mark.parametrize("arguments", [
    "sim /dev/zero", "sim s.yaml --jobs /dev/zero", "sim --nodes /dev/zero", "submit /dev/zero",
    "submit --params /dev/zero -- true", "import kueue /dev/zero", "eval /dev/zero",
    "serve --pretend 1xH100 --state state --config /dev/zero",
    "serve --kubernetes --state state --kubeconfig /dev/zero",
])
def test_a_file_without_end(write, arguments):
    write("s.yaml", NODE)
    assert "/dev/zero: larger than the limit of 128 MiB" in refused(*arguments.split(), mib=768)


def test_a_file_of_128_mib(write):
    text = json.dumps({"nodes": [{"name": "n"}], "jobs": [{"gpus": 0}]}).ljust(128 * MIB)
    assert replay(write("big.json", text), seconds=30, mib=1024)["jobs"]["total"] == 1
    assert "limit of 128 MiB" in refused("sim", write("big.json", text + " "), mib=768)


NESTED_ALIASES = "a0: &a0 x\n" + "".join(
    f"a{n + 1}: &a{n + 1} {'[' * 30}*a{n}{']' * 30}\n" for n in range(200))
MERGED = f"a: &a {{{several('k#: 1', 5000)}}}\nb: [{several('{<<: *a}', 5000)}]"
HOURS = several("0#:00-0#:30", 10, " ")

SCENARIOS_PAST = {
    "nesting": (lambda: "a: " + "[" * 32 + "]" * 32, "limit of 32 levels"),
    "brackets": (lambda: "a: " + "[" * 20 * MIB, "limit of 32 levels"),
    "dashes": (lambda: "- " * 10 * MIB, "limit of 32 levels"),
    "nesting by aliases": (lambda: NESTED_ALIASES, "limit of 32 levels"),
    "merge keys": (lambda: MERGED, "aliases expand past the limit of 256 MiB"),
    "aliases of a text": (lambda: f"a: &a {'x' * MIB}\nb: [{'*a, ' * 10_000}]", "aliases expand"),
    "a stray comma": (lambda: ",", "not valid YAML"),
    "a long key of a long list": (lambda: f"? {'k' * MIB}\n: [{'1,' * 10_000}]", "unknown key"),
    "items in a text": (lambda: job(f"models: {'a|' * MIB}"), "limit of 1000000 items"),
    "replicas": (lambda: job("replicas: 100001"), "between 1 and 100000"),
    "roles": (lambda: job(f"roles: [{several('{name: r#}', 33)}]"), "limit of 32 roles"),
    "roles x replicas": (lambda: job(f"roles: [{several('{name: r#, replicas: 60000}', 2)}]"),
                         "limit of 100000 replicas in all"),
    "array": (lambda: job("array: 0-1000000"), "above the limit of 1000000"),
    "ranges": (lambda: job(f"array: [{several('#0', 10_001)}]"), "limit of 10000 ranges"),
    "arrays": (lambda: NODE + f"jobs: [{several('{array: 1-1000000}', 3)}]",
               "limit of 2000000 jobs"),
    "array x replicas": (lambda: job("array: 1-1000000, replicas: 100000, gpus: 0"),
                         "limit of 20000000 replicas in all"),
    "array x command": (lambda: job(f"array: 1-1000000, command: {'x' * 100_000}"),
                        "limit of 1024 MiB"),
    "array x output": (lambda: job(f"array: 1-1000000, output: '{'x' * 100_000}{{index}}'"),
                       "limit of 1024 MiB"),
    "marks x cell": (lambda: job(f"command: '{'{a}' * 10_000}', params: [{{a: {'x' * MIB}}}]"),
                     "limit of 2 MiB"),
    "columns": (lambda: job(f"params: [{{{several('c#: 1', 101)}}}]"), "100 columns"),
    "after": (lambda: job(f"after: [{several('j#', 1001)}]"), "limit of 1000 jobs"),
    "speeds": (lambda: job(f"speeds: {{{several('1#: 1', 129)}}}"), "limit of 128 sizes"),
    "selector": (lambda: job(f"selector: {{{several('l#: x', 501)}}}"), "limit of 500 entries"),
    "models": (lambda: job(f"models: [{several('m#', 101)}]"), "limit of 100 entries"),
    "within": (lambda: job(f"within: [{several('l#', 17)}]"), "limit of 16 entries"),
    "labels asked x nodes": (
        lambda: cluster(100_000) + f"jobs: [{several('{within: l#}', 20_000)}]",
        "limit of 1000 different labels"),
    "name": (lambda: job(f"name: {'x' * 256}"), "limit of 255 bytes"),
    "gpus": (lambda: job("gpus: 1000001"), "limit of 1000000"),
    "size": (lambda: job("memory: 1025Ti"), "limit of 1 PiB"),
    "duration": (lambda: job("duration: 36501d"), "limit of 100 years"),
    "gpus of a node": (lambda: "nodes: [{name: n, gpus: 129}]", "between 0 and 128"),
    "counts": (lambda: f"nodes: [{several('{name: n#, count: 60000}', 2)}]",
               "limit of 100000 nodes"),
    "count x labels": (
        lambda: f"nodes: [{{name: n, count: 100000, labels: {{{several('l#: x', 1000)}}}}}]",
        "limit of 256 MiB"),
    "kinds": (lambda: f"nodes: [{several('{name: n#, gpus: 1, model: m#}', 1001)}]",
              "limit of 1000 kinds"),
    "hours": (lambda: f"nodes: [{{name: n, available: [{several(repr(HOURS), 15)}]}}]",
              "limit of 1000 spans"),
    "queues": (lambda: NODE + f"queues: [{several('{name: q#}', 10_001)}]",
               "limit of 10000 queues"),
    "queue depth": (lambda: NODE + "queues:\n- {name: q0}\n" + "".join(
        f"- {{name: q{n + 1}, parent: q{n}}}\n" for n in range(16)), "the limit of 16"),
    "queues x defaults": (lambda: NODE + f"defaults: {{command: {'x' * MIB}}}\n"
                          f"queues: [{several('{name: q#}', 10_000)}]", "limit of 256 MiB"),
    "budgets": (lambda: NODE + f"power: [{several('{name: b#, budget: 9kW}', 10_001)}]",
                "limit of 10000 budgets"),
    "budgets x nodes": (
        lambda: cluster(50_000) + f"power: [{several('{name: b#, budget: 9MW}', 5000)}]",
        "limit of 1000000"),
}


@cases(SCENARIOS_PAST)
def test_a_scenario_past_a_limit(write, case):
    text, message = case
    assert message in refused("sim", write("big.yaml", text()))


SCENARIOS_AT = {
    "name and amounts": (lambda: job(
        f"name: {'x' * 255}, gpus: 1000000, cpus: 1000000, memory: 1Pi, replicas: 100000"), 1),
    "duration": (lambda: job("submit: 36500d, duration: 36500d, startup: 36500d"), 1),
    "count x gpus": (lambda: job("gpus: 128", "nodes: [{name: n, count: 10000, gpus: 128}]\n"), 1),
    "nodes and replicas": (lambda: job("replicas: 100000, duration: 1h", cluster(100_000)), 1),
    "roles": (lambda: job(f"roles: [{several('{name: r#, gpus: 0}', 32)}]"), 1),
    "ranges": (lambda: job(f"gpus: 0, array: [{several('#0', 10_000)}]"), 10_000),
    "after": (lambda: NODE + f"jobs: [{several('{name: j#, gpus: 0, duration: 1}', 1000)}, "
              f"{{after: [{several('j#', 1000)}]}}]", 1001),
    "speeds": (lambda: job("speeds: {" + ", ".join(f"{n}: {n / 128}" for n in range(1, 129))
                           + "}, duration: 1h", cluster(128)), 1),
    "constraints": (lambda: job(f"selector: {{{several('l#: x', 500)}}}, "
                                f"models: [{several('m#', 100)}], within: [{several('l#', 16)}]"),
                    1),
    "marks in a shell's line": (
        lambda: job(f"command: '{'{a}' * 200_000}', params: [{{a: x y}}]"), 1),
    "words like a shell's flag": (lambda: job(f"array: 0-0, command: [{'-c,' * 100_000}]"), 1),
    "queues": (lambda: job("queue: q9999") + f"\nqueues: [{several('{name: q#}', 10_000)}]", 1),
    "events x nodes": (lambda: job("gpus: 1", cluster(100_000)) + "\nuntil: 1\n"
                       f"events: [{several('{at: 2, drain: n-99999}', 30_000)}]", 1),
    "a budget's nodes": (lambda: job("gpus: 1", cluster(60_000))
                         + "\npower: [{name: b, budget: 99MW, nodes: ["
                         + several("n-#", 60_000) + "]}]", 1),
}


@cases(SCENARIOS_AT)
def test_a_scenario_at_a_limit(write, case):
    text, jobs = case
    assert replay(write("big.yaml", text()), mib=1024)["jobs"]["total"] == jobs


def test_nesting_and_values_at_their_limits(write):
    # Only a document that has been read whole is refused for a key.
    for name, text in [("big.yaml", "a: " + "[" * 31 + "]" * 31),
                       ("big.json", '{"a": [' + "0," * 3_999_996 + "0]}")]:
        assert 'unknown key "a"' in refused("sim", write(name, text), seconds=30, mib=1280)


@pytest.mark.parametrize("name", ["big.json", "big.yaml"])
def test_too_many_values(write, name):
    text = '{"a": [' + "0," * 12_000_000 + "0]}"
    assert "limit of 4000000 values" in refused("sim", write(name, text), seconds=30, mib=1536)


def test_defaults_in_every_job(write):
    write("s.yaml", NODE + f"defaults: {{command: {'x' * MIB}}}")
    assert "limit of 1024 MiB" in refused("sim", "s.yaml", "--jobs",
                                          write("j.csv", "gpus\n" + "1\n" * 100_000), mib=1280)


@pytest.mark.parametrize("keys, message", [
    ("gpus: 0.001", "limit of 2000000 jobs"), (f"command: {'x' * MIB}", "limit of 1024 MiB"),
], ids=["jobs", "command"])
def test_filling_a_large_cluster(write, keys, message):
    assert message in refused("sim", write("s.yaml", job(keys, cluster(10_000))), "--fill", "100")


TABLES_PAST = {
    "rows": (lambda: "gpus\n" + "1\n" * 3_000_000, "limit of 2000000 rows"),
    "rows behind headers": (lambda: "gpus\n" * 20_000 + "1\n" * 3_000_000, "limit of 2000000 rows"),
    "columns": (lambda: "gpus," + several("c#", 100_000, ",") + "\n1", "limit of 1000 columns"),
    "a header of many words": (lambda: "name," + "a " * 10 * MIB + "\nj,1", "unknown key"),
    "a cell of many items": (lambda: "name,after\nj," + "a|" * 10 * MIB, "limit of 1000000 items"),
    "a cell of brackets": (lambda: "name,roles\nj," + "[" * 10 * MIB, "limit of 32 levels"),
    "empty cells": (lambda: "name,gpus\n" + ("j" + "," * 999 + "\n") * 20_000, "earlier job's"),
}


@cases(TABLES_PAST)
def test_a_table_past_a_limit(write, case):
    text, message = case
    assert message in refused("sim", write("s.yaml", NODE), "--jobs", write("big.csv", text()))


def test_too_many_cells(write):
    write("big.csv", "name,gpus\n" + ("," * 999 + "1\n") * 100_000)
    assert "limit of 40000000 cells" in refused("sim", write("s.yaml", NODE), "--jobs", "big.csv",
                                                seconds=30, mib=1536)


def sbatch(*options):
    return "#!/bin/sh\n" + "".join(f"#SBATCH {option}\n" for option in options) + "true\n"


SUBMISSIONS_PAST = {
    "script": ("big.sh", lambda: sbatch("-n1") + "#" * 127 * 1024, "limit of 127 KiB"),
    "hosts": ("big.sh", lambda: sbatch("-x a[0-99999]b[0-99999]"), "limit of 100000 hosts"),
    "hosts that come to none": ("big.sh", lambda: sbatch("-x a[5-1]b[0-99999]c[0-99999]"),
                                "ends before it begins"),
    "hosts x name": ("big.sh", lambda: sbatch(f"-x {'a' * 100_000}[0-99999]"), "255 bytes"),
    "tasks x cpus x memory": (
        "big.sh", lambda: sbatch("-n 1000000", "-c 1000000", "--mem-per-cpu=1000T"), "the limit"),
    "replicas": ("big.yaml", lambda: "{command: a, gpus: 0, replicas: 257}", "limit of 256"),
    "jobs": ("big.csv", lambda: "command\n" + "true\n" * 10_001, "limit of 10000"),
    "variables": ("big.json", lambda: json.dumps(
        {"command": "a", "env": {f"V{n}": "x" * 100 for n in range(170_000)}}), "limit of 16 MiB"),
}


@pytest.fixture
def capped_server(unstarted):
    unstarted.wrapper = caps(8, 2048)
    return unstarted.start()


@cases(SUBMISSIONS_PAST)
def test_a_submission_past_a_limit(write, capped_server, case):
    name, text, message = case
    assert message in refused("submit", write(name, text()))
    assert listed("ps", "--all") == []


def test_a_list_of_100000_hosts(capped_server, tmp_path):
    allot("slurm", "install", "bin")
    hosts = allot("show", "hostnames", "r[1-9]n[00000-11110]x,login",
                  program=tmp_path / "bin/scontrol").stdout.split()
    assert hosts == [f"r{rack}n{node:05}x" for rack in range(1, 10) for node in range(11_111)] + [
        "login"]


def test_the_largest_arrays_cost_a_server_nothing(write, capped_server):
    later = {"command": "true", "not_before": "1d"}
    jobs = [{**later, "array": "1-1000000", "output": "x" * 4000 + "{index}"},
            {**later, "array": "1-500000,2-500001"}] * 100
    capped("submit", write("big.json", json.dumps(jobs)), status=0)
    assert [job["array"] for job in listed("ps")] == ["1-1000000", "1-500001"] * 100


def test_a_job_file_from_a_pipe(capped_server):
    assert output(submit("/dev/stdin", input="command: echo piped")) == "piped\n"


def test_a_long_list_of_jobs_is_refused_before_it_is_sent(write):
    assert "limit of 10000 jobs" in refused(
        "submit", write("big.csv", "command\n" + "true\n" * 2_000_000))


def test_an_event_file_without_end():
    assert "limit of 128 MiB" in refused("report", "usage", "--events", "/dev/zero", mib=768)


@pytest.mark.parametrize("text, message", [
    ("---\n" * 5_000_000, "limit of 100000 documents"),
    (f"---\na: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]\n" * 100, "limit of 768 MiB"),
], ids=["documents", "documents x aliases"])
def test_manifests_past_a_limit(write, text, message):
    assert message in refused("import", "kueue", write("big.yaml", text), mib=1280)


def test_a_fraction_of_a_second_has_no_exponent():
    assert "is not a time" in refused(
        "submit", "--not-before", "2099-03-01 09:00:00.1e30", "--", "a")
