"""`array`, `params` and `max_parallel`, on a server and in a replay."""

import json
from pathlib import Path

import pytest

from calls import fetched
from support import (allot, ended, events, eventually, finish, listed, output, reaches, refusal,
                     replayed, shell, show, sleeper, submit, until_exists)


def tasks(array, *names):
    return tuple(show(array)["tasks"][name] for name in names)


def most_at_once(journal):
    running = most = 0
    for event in journal:
        ends = event["event"] == "finish" and event.get("id") != 1
        running += (event["event"] == "start") - ends
        most = max(most, running)
    return most


def test_each_task_has_its_index_and_its_output(server):
    array = shell("echo {index} $ALLOT_ARRAY_INDEX $ALLOT_ARRAY_ID ${index:-unset}",
                  "--array", "10-35:10,3", "--output", "{array}-{index}.log")
    allot("wait", array)
    assert {path.name: path.read_text() for path in Path().glob("1-*.log")} == {
        f"1-{index}.log": f"{index} {index} 1 unset\n" for index in [3, 10, 20, 30]}
    assert output("1_20") == "20 20 1 unset\n"
    assert show("1_30").items() >= {"array_id": 1, "array_index": 30, "array": None}.items()
    assert show(array).items() >= {"state": "succeeded", "array": "3,10-30:10"}.items()
    assert "allot logs 1_3" in allot("logs", array, status=1).stderr
    assert "there is no job 1_4" in refusal("show", "1_4")
    assert listed("report", "stages")["total"]["waiting"]["count"] == 4


def test_a_hundred_thousand_are_one_job_but_for_those_whose_turn_is_near(server):
    array = sleeper("--array", "1-100000")
    eventually(lambda: tasks(array, "running", "waiting") == (4, 99996))
    with server.database() as database:
        assert database.execute("SELECT count(*) FROM jobs").fetchone()[0] == 1 + 4 + 4
    rows = allot("ps").stdout.splitlines()
    assert "running (4 run, 99996 wait)" in rows[1]
    assert [row.split()[0] for row in rows[2:6]] == ["1_1", "1_2", "1_3", "1_4"]
    assert "4 run and 99996 wait; the next waits: short of 1 GPU" in allot("why", array).stdout
    assert "earlier tasks of job 1 (sleep) go first" in allot("why", "1_777").stdout
    finish(array)
    assert tasks(array, "cancelled", "waiting") == (100000, 0) and listed("ps") == []
    assert show("1_777")["state"] == "cancelled"


def test_max_parallel_holds_and_failures_are_named(server):
    array = shell("sleep 0.05; test {index} -lt 3 -o {index} -eq 6", "--array", "0-7",
                  "--max-parallel", 2)
    assert "4 failed and 0 were cancelled: 3-5,7" in allot("wait", array, status=1).stderr
    assert show(array)["state"] == "failed"
    assert tasks(array, "succeeded", "unsuccessful") == (4, "3-5,7")
    assert most_at_once(events()) == 2


def test_tasks_keep_their_arrays_age(server):
    shell(until_exists("go"), "--gpus", 4)
    array = submit("--array", "0-9", "--gpus", 4, "--", "true")
    later = submit("--gpus", 4, "--name", "later", "--", "true")
    server.restart()
    Path("go").touch()
    allot("wait", array, later)
    assert [event["job"] for event in events() if event["event"] == "start"] == [
        "sh", *["true"] * 10, "later"]


def test_an_array_does_not_keep_another_queue_from_its_share(lab):
    lab.ada.submit("--array", "0-999", "--preemptible", "--stop-grace", "1s", "--", "sleep", 600)
    eventually(lambda: tasks(1, "running") == (4,))
    reaches(lab.bob.submit("--gpus", 2, "--", "sleep", 600), "running")
    assert tasks(1, "running") == (2,)
    assert "belongs to ada" in lab.bob.allot("cancel", "1_500", status=1).stderr
    assert lab.bob.listed("show", "1_500")["command"] is None


def test_one_task_can_be_cancelled_before_or_after_it_is_made(server):
    array = shell(f"{until_exists('go')}; echo {{index}} >>ran", "--array", "0-19")
    reaches("1_0", "running")
    allot("cancel", "1_0", "1_5", "1_19")
    allot("wait", "1_0", status=1)
    server.restart()
    Path("go").touch()
    assert ended(array)["state"] == "cancelled" and tasks(array, "unsuccessful") == ("0,5,19",)
    assert sorted(map(int, Path("ran").read_text().split())) == [*range(1, 5), *range(6, 19)]


def test_each_task_runs_once_whenever_the_server_is_killed(server, write):
    write("p.csv", "word\n" + "".join(f"w{row}\n" for row in range(60)))
    array = shell("echo $word >>ran", "--params", "p.csv")
    Path("p.csv").unlink()
    for _ in range(5):
        server.restart()
    allot("wait", array)
    assert sorted(Path("ran").read_text().split()) == sorted(f"w{row}" for row in range(60))


CLEAN = "LR,model name\n0.001,big\n1.5,\n"


@pytest.mark.parametrize("text", [
    CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), CLEAN.replace(",", "\t"),
    "LR;model name\n0,001;big\n1,5;\n", "Sweep 3,\n\nLR , model name\n0.001, big\n1.5,\n,\n"])
def test_params_become_variables_and_fill_in_their_names(server, write, text):
    write("p.csv", text)
    allot("wait", submit("--params", "p.csv", "--", "sh", "-c", 'echo "$LR|$model_name|$0"',
                         "--lr={LR}"))
    assert [output("1_0"), output("1_1")] == ["0.001|big|--lr=0.001\n", "1.5||--lr=1.5\n"]
    assert show(sleeper("--params", "p.csv"))["params"] == ["LR", "model_name"]


@pytest.mark.parametrize("text", ["a; touch hit $(touch hit) `touch hit` ' \"", "two  words", "*"])
def test_a_cell_stays_one_word_in_a_shells_line_in_or_out_of_quotes(server, write, text):
    write("p.csv", 'The Cell\n"' + text.replace('"', '""') + '"\n')
    line = """printf '[%s]' {the-cell} "\\"{The Cell}" '<{the_cell}' """
    allot("wait", shell(line, "--params", "p.csv"))
    assert output("1_0") == f'[{text}]["{text}][<{text}]' and not Path("hit").exists()


AWKWARD = "a  *; $(touch hit) `touch hit` ' \" \\n"
SHOW = "printf '[%s]'"


@pytest.fixture
def with_cell(server, write):
    """Runs a command for one awkward cell, and returns its output."""
    write("p.csv", 'cell\n"' + AWKWARD.replace('"', '""') + '"\n')
    yield lambda *command: output(f"{submit('--params', 'p.csv', '--', *command)}_0")
    assert not Path("hit").exists()


def test_a_cell_stays_whole_anywhere_in_a_script(with_cell):
    lines = ["# don't \"change\n" + SHOW + " {cell}",
             "echo -n x#'' ${#HOME} >/dev/null; " + SHOW + " {cell} # it's {cell}",
             'printf %s "$(' + SHOW + ' {cell})"', 'printf %s "$( (' + SHOW + ' "{cell}") )"',
             'printf %s "`' + SHOW + ' {cell}`"', "printf %s $'[{cell}\\x5d'",
             ": $((1 << (2))) <<<x\n" + SHOW + " {cell}",
             "cat <<EOF | tr -d '\\n'\n[{cell}]\nEOF",
             ": <<'A' <<- B\nit's\nA\n\t\"\n\tB\n" + SHOW + " {cell}",
             "tr -d '\\n' <<EOF\n$(" + SHOW + " {cell})\nEOF"]
    assert with_cell("bash", "-c", "\n".join(lines)) == f"[{AWKWARD}]" * len(lines)


@pytest.mark.parametrize("start", ["sh -ce", "env A=1 bash -o pipefail -c -u", "bash -c --",
                                   "sh wrap.sh sh -c"])
def test_a_shells_script_is_found_after_any_options(with_cell, write, start):
    write("wrap.sh", 'exec "$@"')
    assert with_cell(*start.split(), SHOW + " {cell}") == f"[{AWKWARD}]"


def test_a_scripts_own_c_flag_is_not_the_shells(with_cell, write):
    write("train.sh", SHOW + ' "$@"')
    assert with_cell("bash", "train.sh", "-c", "{cell}") == f"[-c][{AWKWARD}]"


def test_a_here_document_that_expands_nothing_takes_only_plain_cells(server, write):
    write("p.csv", "lr,layers\n0.1,64 128\n")
    shell("cat <<\\E\n{lr}\nE", "--params", "p.csv")
    assert output("1_0") == "0.1\n"
    assert 'the cell "64 128" cannot be filled in safely' in refusal(
        "submit", "--params", "p.csv", "--", "sh", "-c", "cat <<'E'\n{layers}\nE")


def test_a_column_of_lists_keeps_its_commas_in_a_file_with_semicolons(server, write):
    write("p.csv", "lr;layers\n0,1;64,128\n0,2;1,2,3\n")
    assert output(f"{shell('echo {lr} {layers}', '--params', 'p.csv')}_0") == "0.1 64,128\n"


def test_ranges_may_interleave(server):
    assert show(sleeper("--array", "0-8:2,1-9:2,9,12"))["array"] == "0-9,12"


def test_a_state_chooses_among_an_arrays_tasks(server):
    array = shell(until_exists("go"), "--array", "0-99999", "--name", "sweep")
    eventually(lambda: tasks(array, "running") == (4,))
    allot("cancel", "--name", "sweep", "--state", "waiting")
    server.restart()
    assert tasks(array, "running", "waiting", "cancelled") == (4, 0, 99996)
    assert show("1_500")["state"] == "cancelled"
    Path("go").touch()
    assert ended(array)["tasks"]["succeeded"] == 4
    assert "finish" in allot("events", "--job", "1_2").stdout

    array = sleeper("--array", "0-5")
    eventually(lambda: tasks(array, "running") == (4,))
    allot("cancel", "--array", array, "--state", "running")
    eventually(lambda: tasks(array, "running", "cancelled") == (2, 4))


def test_a_job_file_has_rows_or_names_a_file_beside_it_and_array_picks_from_them(server, write):
    Path("sub").mkdir()
    write("sub/p.csv", "n\n10\n20\n30\n")
    write("sub/j.yaml", "- {command: [echo, '{n}'], params: p.csv, array: 1-2}\n"
                        "- {command: [echo, '{a}{b}'], params: [{a: 1}, {a: 2, b: x}]}")
    allot("wait", *allot("submit", "sub/j.yaml").stdout.split())
    assert [output(task) for task in ["1_1", "1_2", "2_0", "2_1"]] == ["20\n", "30\n", "1\n",
                                                                       "2x\n"]


def test_the_server_reads_no_file_for_a_caller(server, write):
    status, _, text = fetched("POST", "/v1/jobs",
                              {"command": "true", "params": str(write("p.csv", "a\n1\n"))})
    assert status == 400 and "must be the rows themselves" in text


@pytest.mark.parametrize("flags, cause", [
    ("--array 100", "for that many tasks give 1-100"), ("--array 5-1", "ends before it begins"),
    ("--array 0-9%2", "max_parallel"), ("--array 0-9:0", "step"),
    ("--array a-b", "is not a range"), ("--array 0-1000000", "above the limit of 1000000"),
    ("--array 0-99999999999", "above the limit"), ("--max-parallel 2", "goes with array"),
    ("--array 0-3 --output log", "put {index} or {id} in it"), ("--array 0-3 --port 8123", "port"),
    ("--array 0-3 --gpus 5", "can never run"), ("--params none.csv", "none.csv"),
    ("--params p.csv --array 0-2", "which are 0-1"), ("--params bare.csv", "begin with a header"),
    ("--array 0-1 --output {array}.log", "same file"), ("--params one.csv", "put quotes round"),
    ("--params twice.csv --output {a}.log", "same file"),
    ("--params empty.csv", "has no rows"), ("--params own.csv", "allot sets that variable")])
def test_what_makes_no_sense_is_refused(server, write, flags, cause):
    for name, text in [("p", "a\n1\n2\n"), ("bare", "1,2\n3,4\n"), ("empty", "a,b\n"),
                       ("one", "prompt\nhello, world\nbye, now\n"), ("twice", "a,b\n1,1\n1,2\n"),
                       ("own", "CUDA_VISIBLE_DEVICES\n1\n")]:
        write(f"{name}.csv", text)
    assert cause in refusal("submit", *flags.split(), "--", "true")
    assert listed("ps", "--all") == []


def test_an_array_has_no_terminal_and_is_no_default(server, write):
    assert "use allot submit" in refusal("run", "--array", "0-1", "--", "true")
    write("s.yaml", "defaults: {array: 0-1}\nnodes: [{name: n, gpus: 1, model: H100}]")
    assert "cannot be a default" in refusal("sim", "s.yaml")


def test_notify_is_told_of_the_array_and_not_of_each_task(server):
    submit("--array", "0-5", "--notify", "echo $ALLOT_EVENT $ALLOT_JOB_ID >>told", "--", "sleep",
           0.1)
    eventually(lambda: Path("told").exists() and "end" in Path("told").read_text())
    assert Path("told").read_text() == "start 1\nend 1\n"


def test_a_replay_has_a_job_for_each_task():
    journal, summary = replayed({
        "nodes": [{"name": "n", "gpus": 4, "model": "H100"}],
        "jobs": [{"name": "sweep", "array": "0-5", "max_parallel": 2, "duration": 10},
                 {"name": "rows", "params": [{"a": 1}, {"a": 2}], "after": "sweep", "duration": 1}],
        "expect": [{"job": "sweep_5", "start": 20}, {"job": "rows_1", "start": 30}]})
    assert summary["expect"] == {"total": 2, "unmet": []} and most_at_once(journal) == 2
    assert "max_parallel of 2" in json.dumps(listed("sim", "scenario.json", "--why", "sweep_4@5s"))


def test_a_failed_array_says_how_to_find_the_cause_and_to_run_those_tasks_again(server):
    array = shell("test {index} -lt 11", "--array", "10-12")
    for told in [allot("wait", array, status=1).stderr, allot("why", array).stdout]:
        assert f"allot why {array}_11." in told and "--array 11-12" in told


def test_the_events_of_an_array_include_its_tasks_and_no_other_job(server):
    before = sleeper("--gpus", 0)
    array = submit("--array", "0-1", "--", "sleep", 600)
    after = sleeper("--gpus", 0)
    reaches(f"{array}_1", "running")
    ids = {array, show(f"{array}_0")["id"], show(f"{array}_1")["id"]}
    finish(before, array, after)
    stopped = next(event["time"] for event in events() if event["event"] == "stopping")
    for span in [(), ("--from", stopped)]:
        own = events("--job", array, *span)
        assert own == [event for event in events(*span) if event["id"] in ids]
        assert {event["id"] for event in own} == ids
    assert f"task {array}_1, queue " in allot("events", "--job", array).stdout


def test_top_of_an_array_has_its_running_tasks_and_their_gpus(server):
    other = sleeper()
    array = submit("--array", "0-9", "--max-parallel", 2, "--", "sleep", 600)
    reaches(f"{array}_1", "running")
    top = listed("top", array)
    assert [job["array_index"] for job in top["jobs"]] == [0, 1]
    assert sorted(gpu["jobs"] for gpu in top["gpus"]) == [[job["id"]] for job in top["jobs"]]
    assert allot("top", array).stdout.count(f"{array}_1") == 2
    assert [job["id"] for job in listed("top")["jobs"]] == [other] + [
        job["id"] for job in top["jobs"]]
