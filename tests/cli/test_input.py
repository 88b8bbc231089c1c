"""Files as people save them, and bad input."""

import json

import pytest

from support import allot, journal, listed, refusal
from surroundings import ROOT

NODES = "nodes: [{name: n, gpus: 4, model: H100, labels: {rack: a}}]\n"
CLEAN = """name,gpus,cpus,memory,time_limit,duration,models,selector
a,0.5,1.125,16G,90m,3600,H100|A100,rack=a
b,2,,1.5G,,60,,
"""
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas beside a size": CLEAN.replace(",", ";").replace(".", ",", 2),
    "commas for thousands": CLEAN.replace("3600", '"3,600"'),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1.125", '"1,125"'),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " ,\u00a0").replace("|", " | "),
    "header case": CLEAN.replace("name,gpus", "Name,GPUs").replace("time_limit", "Time Limit"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title": "Jobs for March, by name\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "short rows": CLEAN.replace("60,,", "60"),
    "units": CLEAN.replace("16G", "16 GB").replace("90m", "1h30m").replace("3600", "01:00:00"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_job_list_as_saved_gives_the_clean_journal(write, form):
    write("s.yaml", NODES)
    clean = journal("s.yaml", "--jobs", write("clean.csv", CLEAN))
    assert clean[0]["request"]["cpus"] == 1.125 and clean[-1]["t"] == 3600
    assert journal("s.yaml", "--jobs", write("saved.csv", SAVED[form])) == clean


@pytest.mark.parametrize("text, message", [
    ("name,gpsu\na,1\n", 'j.csv:1: unknown key "gpsu"; did you mean "gpus"?'),
    ("title\n\nname,gpus\n\na,1\nb,1.5\n", 'j.csv:6: gpus: "1.5" is neither a fraction'),
    ('name,gpus\r\n"two\r\nlines",1\r\nb,x\r\n', 'j.csv:4: gpus: "x" is not a number'),
    ("name,memory\na,16\n", 'j.csv:2: memory: "16" has no unit'),
    ("name,gpus\na,0,5\n", 'j.csv:2: "5" is in column 3, which has no header'),
    ('name,duration\na,"3,600"\n', 'j.csv:2: duration: "3,600" is ambiguous'),
    ('name,gpus\na,1\n"b,1\nc,1\n', "j.csv:3: a cell starts with a quote"),
    ('name,gpus\n"a" x,1\nb,2\n"c",3\n', "j.csv:2: a cell starts with a quote"),
    ("a,1\nname,gpus\nc,3\n", 'j.csv:1: "a" starts a row of data above the header'),
    ("name,gpus\na,1\nexported today\n", 'j.csv:3: "exported today" stands alone'),
    ("name,gpus\na,1\nb,1\nTotal,2\n", 'j.csv:4: "Total" looks like a row of sums'),
    ("My jobs\ngpu\n1\n", 'j.csv:2: unknown key "gpu"; did you mean "gpus"?'),
    ("gpus;duration\n0,5;3.600\n", 'j.csv:2: duration: "3.600" is ambiguous'),
    ("name,gpus,GPUs\n", 'j.csv:1: the column "GPUs" is given twice'),
    ("name,after\na,b\n", "j.csv:2: after: \"b\" is not the name of a job above"),
    ("name\na\na\n", 'j.csv:3: name: "a" is an earlier job\'s too'),
    ("\n", "j.csv: the file is empty"),
    (CLEAN.encode("utf-16"), "j.csv: not UTF-8 text, from line 1"),
    *[(b"name\n" * line + b"caf\xe9" + b"\nx" * rest, f"not UTF-8 text, from line {line + 1};")
      for line, rest in [(1, 0), (1, 900), (700, 300), (999, 1)]],
])
def test_a_bad_job_list_names_the_place_and_stores_nothing(write, tmp_path, text, message):
    write("s.yaml", NODES)
    write("j.csv", text)
    assert message in refusal("sim", "s.yaml", "--jobs", "j.csv", "--events", "out")
    assert not (tmp_path / "out").exists()


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))


@pytest.mark.parametrize("text, message", [
    ("jbos: []", 's.yaml:2: unknown key "jbos"; did you mean "jobs"?'),
    ("jobs:\n  - mem: 4G", 's.yaml:3: unknown key "mem" with value "4G"; did you mean "memory"?'),
    ("jobs: [{time_limit: 10x}]", 's.yaml:2: time_limit: "10x" is not a duration'),
    ("jobs: [{replicas: 0}]", 'replicas: "0" is not between 1 and 100000'),
    ("jobs: [{gpus: [1]}]", "gpus: this list is not a single value"),
    ("jobs: [{gpus: 1, gpus: 2}]", 's.yaml:2: "gpus" is given twice'),
    ("jobs: [{gpus: 1, gpu_memory: 1G}]", "stands in place of gpus"),
    ("jobs: [{user: vision, queue: vison}]", 'did you mean "vision"?'),
    ("jobs: [{name: train}]\nexpect: [{job: trian, start: 0}]", 'did you mean "train"?'),
    ("jobs: [{name: a}]\nexpect: [{job: a}]", "something to expect"),
    ("jobs: {name: a}", "jobs: this map is not a list"),
    ("jobs: [{name: a", "not valid YAML"),
    ("jobs:\n\t- name: a\n\t  gpus: 1", "line 3 is indented with a tab"),
    ("jobs:\n  - name: a\n    gpus:\u00a01\n    cpus: 1", "line 4 has a no-break space"),
    ("jobs:\n  - name: a\n\u00a0\u00a0gpus: 1", "it has a no-break space"),
    ("---\njobs: []", "a second document"),
    ("jobs: &loop [*loop]", "inside its own anchor"),
    ("jobs: " + "[" * 100 + "]" * 100, "nested deeper than the limit of 32"),
    (BOMB, "aliases expand past the limit"),
    ("jobs: [{not_before: 2027-03-01}]", "is a date, which a replay does not take"),
    ("jobs: [{preemptible: maybe}]", 'preemptible: "maybe" is'),
    ("jobs: [{checkpoint: often}]", "is not signal, none or a period"),
    ("jobs: [{mig: 1gb}]", "is not a MIG profile"),
    ("jobs: [{mig: 1g, gpus: 1}]", "stands in place of gpus"),
    ("jobs: [{replicas: 2, min_replicas: 3}]", "is above replicas, which is 2"),
    ("jobs: [{roles: [{gpus: 1}]}]", "gives a role no name"),
    ("jobs: [{roles: [{name: a}, {name: a}]}]", "is an earlier role's too"),
    ("jobs: [{roles: [{name: a, priority: 1}]}]", "is for the whole job"),
    ("jobs: [{roles: [{name: a}], replicas: 2}]", "cannot stand beside roles"),
    ("events: [{at: 1h, drain: m}]", 'drain: "m" names no node; did you mean "n"?'),
    ("events: [{at: 1h, fail: 'n:4'}]", "which are 0 to 3"),
    ("events: [{at: 1h, drain: n, resume: n}]", "needs `at`, and one of"),
], ids=lambda text: text[:30])
def test_a_bad_scenario_names_the_place(write, text, message):
    write("s.yaml", NODES + text)
    assert message in refusal("sim", "s.yaml")


@pytest.mark.parametrize("nodes, message", [
    ("[]", "there are no nodes"),
    ("[{name: n, count: 1e9}]", 'count: "1e9" is not between 1 and 100000'),
    ("[{name: n, count: 2}, {name: n-1}]", 'a second node called "n-1"'),
    ("[{name: n, gpus: 1, mig: true}]", "needs a model with MIG"),
    ("[{name: n, gpus: 4, nvlink: [[0, 1], [1, 2]]}]", 'nvlink: "1" is listed twice'),
    ("[{name: n, gpus: 4, numa: [0, 1]}]", "is neither a group size nor lists of GPUs"),
])
def test_bad_nodes(write, nodes, message):
    assert message in refusal("sim", write("s.yaml", "nodes: " + nodes))


@pytest.mark.parametrize("text, message", [
    ("queues: [{quota: 1}]", "gives a queue no name"),
    ("queues:\n- {name: a}\n- {name: a}", 'c.yaml:3: name: "a" is also the name of the queue on'),
    ("queues: {a: {quota: 1}}", "queues: this map is not a list"),
    ("queues: [{name: a, qouta: 1}]", 'did you mean "quota"?'),
    ("queues: [{name: a, gpus: 4}]", 'unknown key "gpus" with value "4"; did you mean "quota"?'),
    ("queues: [{name: a, parent: a}]", "makes a cycle of parents: a -> a"),
    ("queues: [{name: a, quota: -1}]", 'quota: "-1" must not be negative'),
    ("queues: [{name: a, quota: 50%}]", 'quota: "50%" is not a number'),
    ("queues: [{name: a, quota: {cpu: 8}}]", 'did you mean "cpus"?'),
    ("queues: [{name: a, quota: {memory: 8}}]", "has no unit"),
    ("queues: [{name: a, quota: {H100: 2}, limit: 1}]", "its quota of 2 GPUs is above its limit"),
    ("queues: [{name: a, quota: 1}, {name: b, parent: a, quota: 2}]",
     "the quotas of its children add up to 2 GPUs, more than its own quota of 1 GPU"),
    ("queues: [{name: a, limit: 1}, {name: b, parent: a, quota: 2}]",
     'above the limit of 1 GPU of its ancestor "a"'),
    ("queues: [{name: a, turn: 0}]", "for no turns use none"),
    ("queues: [{name: a, max: {models: H100}}]", "cannot stand under max"),
    ("queues: [{name: a, max: {gpus: 1}, defaults: {gpus: 2}}]", "is above the max for gpus"),
    ("queues: [{name: a, namespaces: [a]}]", "has a meaning only on Kubernetes"),
    ("queues: [{name: a, users: []}]", "lists nobody"),
    ("admins: {user: [ada]}", 'did you mean "users"?'),
    ("queues: [{name: a}]\ndefaults: {queue: b}", 'queue: "b" is not a queue'),
    ("policy: {hold_limit: 0}", "must be above zero"),
    ("policy: {hold_afer: 1h}", 'did you mean "hold_after"?'),
    ("jobs: []", "has a meaning only in allot sim"),
], ids=lambda text: text[-30:])
def test_a_bad_configuration_starts_no_server(write, tmp_path, text, message):
    assert message in refusal("serve", "--pretend", "4xH100", "--config", write("c.yaml", text),
                              "--state", "state")
    assert not (tmp_path / "state").exists()


def test_yaml_anchors_merges_and_leading_zeros(write):
    write("s.yaml", NODES + """jobs:
      - &base {name: a, gpus: 2, duration: 010}
      - {name: b, <<: *base, submit: 1}""")
    assert [(e["job"], e["t"]) for e in journal("s.yaml") if e["event"] == "finish"] == [
        ("a", 10), ("b", 11)]


@pytest.mark.parametrize("blank", ["\t", "\t \t\r"])
def test_a_blank_line_of_yaml_may_hold_tabs(write, blank):
    lines = [NODES + "jobs:", "  - name: a", "    duration: 60", "  - name: b", ""]
    clean = journal(write("clean.yaml", "\n".join(lines)))
    assert journal(write("s.yaml", f"\n{blank}\n".join(lines) + blank)) == clean


def test_a_table_under_another_name_is_told_which_to_take(write):
    assert ".csv or .tsv" in refusal("submit", write("jobs.txt", "name\tgpus\na\t1\n"))


def test_a_quote_inside_a_plain_cell_is_a_character(write):
    write("s.yaml", "# old line ends\r" + NODES.replace("\n", "\r"))
    write("j.csv", 'user,name\n"u",say "hi"\nv,"a ""b"", c"\n')
    assert [e["job"] for e in journal("s.yaml", "--jobs", "j.csv")[:2]] == ['say "hi"', 'a "b", c']


def test_errors_in_json_name_their_line(write):
    assert 's.json:3: gpus: "-1" is not between' in refusal(
        "sim", write("s.json", '{"nodes": [\n{"name": "n",\n"gpus": -1\n}]}'))
    assert "s.json:2: not valid JSON" in refusal("sim", write("s.json", '{"nodes":\n[},\n}'))


def test_json_indented_with_tabs_and_escaped_emoji(write):
    write("s.json", json.dumps({"nodes": [{"name": "n"}], "jobs": [{"name": "é🚀", "gpus": 0}]},
                               indent="\t"))
    assert journal("s.json")[0]["job"] == "é🚀"


@pytest.mark.parametrize("arguments, message", [
    ("sumbit", "did you mean submit?"),
    ("kill 1", "did you mean cancel?"),
    ("events --since 1h", "did you mean --from?"),
    ("backup", "needs FOLDER: a new folder"),
    ("submit --gpu 1 -- true", 'unknown flag "--gpu"; did you mean --gpus?'),
    ("run --time-limit 10 -- true", '--time-limit: "10" has no unit'),
    ("run --memory=lots -- true", '--memory: "lots" is not a size'),
    ("run --gpus 1 --gpus 2 -- true", "--gpus is given twice"),
    ("submit --name= --gpus=3 -- true", "--name needs a value"),
    ("submit --name --gpus=3 -- true", "--name needs a value"),
    ("run --env CUDA_VISIBLE_DEVICES=0 -- true", "allot sets CUDA_VISIBLE_DEVICES"),
    ("run --env NAME -- true", "is not of the form NAME=value"),
    ("run python train.py --rate 3", "put -- before the command"),
    ("submit --", "give a command after --"),
    ("submit --not-before 09:00 -- true", "is ambiguous"),
    ("submit missing.yaml", "missing.yaml: No such file"),
    ("show twelve", 'job id: "twelve" is not a whole number'),
    ("why", "needs ID"),
    ("withdraw", "needs NODE"),
    ("withdraw n --grace 30", "--grace"),
    ("serve --pretend H100", "such as 8xH100"),
    ("serve --listen 7878", "is not HOST:PORT"),
    ("serve --listen ::1:7878", "is not HOST:PORT"),
    ("serve --listen localhost:99999", "the port of --listen"),
    ("serve --listen localhost:0 --tls-key key.pem", "go together"),
    ("token make", "say `create`, `list` or `revoke ID`"),
    ("token list --name x", "--name goes with `create`"),
    ("token revoke allot_00", "and not its secret"),
    ("sim s.yaml --policy fdg", "is none of allot, best-fit, fgd"),
])
def test_a_bad_command_line_is_refused_before_any_server_is_asked(arguments, message):
    assert message in refusal(*arguments.split())


def test_the_reference_the_help_and_the_schema_have_every_key():
    reference = (ROOT / "docs/jobs.md").read_text()
    flags = allot("submit", "--help").stdout
    keys = listed("keys")
    assert list(json.loads(allot("keys", "--schema").stdout)["properties"]) == [
        key["key"] for key in keys]
    for key in keys:
        assert f"| `{key['key']}` | {key['help']} | {key['default']} |" in reference
        is_flag = not key["simulator_only"] and key["key"] != "command"
        assert (f"--{key['key'].replace('_', '-')} " in flags) == is_flag
