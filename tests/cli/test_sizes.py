"""On a server: changes of size, deadlines, and what a progress file teaches."""

import json
import os
import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support import (PATIENCE, allot, ended, events, eventually, finish, listed, logged, output,
                     reaches, refusal, shell, show, sleeper, states, story, submit, until_exists)
from surroundings import ROOT

PLIABLE = ["--preemptible", "--checkpoint", "signal"]
DUE = ["--estimate", "1h", "--deadline", "2h"]


def train(*flags, seconds):
    folder = ROOT / "examples/training"
    return submit(folder / "job.yaml", "--workdir", folder, *flags, "--", sys.executable,
                  "train.py", "--steps", 60, "--step-seconds", seconds)


def listed_submit(*flags):
    return json.loads(allot("submit", "--json", *flags, "--", "true").stdout)


def done(job):
    return (show(job)["progress"] or {}).get("done") or 0


def gets_further(job):
    before = done(job)
    eventually(lambda: done(job) > before)


def take_steps(count):
    for _ in range(count):
        subprocess.run(["cat", "steps"], timeout=PATIENCE, check=True)


def test_the_training_example_survives_eviction(server):
    job = train("--gpus", 4, seconds=0.04)
    gets_further(job)
    allot("wait", submit("--priority", 1, "--", "true"))
    first, saved, second, last = output(job).splitlines()
    assert first == "attempt 1 begins at step 0, at size 1" and int(saved.split()[-1]) > 0
    assert second == f"attempt 2 begins at step {saved.split()[-1]}, at size 1"
    assert last == output(train(seconds=0)).splitlines()[-1]
    assert float(last.split()[5]) == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("gpus, speeds, rival, sizes", [
    ("4xH100", "2=0.5,4=1", ["--gpus", 2], ["4", "2", "4"]),
    ("1xH100 MIG", "3g=0.5,7g=1", ["--mig", "4g"], ["7g", "3g", "7g"])])
def test_training_ends_the_same_after_two_resizes(unstarted, gpus, speeds, rival, sizes):
    unstarted.start("--pretend", gpus)
    expected = output(train(seconds=0)).splitlines()[-1]
    # It reports to a pipe, so that it takes a step only when the test lets it.
    os.mkfifo("steps")
    job = train("--speeds", speeds, "--env", f"ALLOT_PROGRESS_FILE={Path('steps').resolve()}",
                seconds=0.01)
    take_steps(3)
    other = sleeper("--priority", 1, *rival)
    take_steps(3)
    logged(job, "attempt 2")
    assert f"for job {other} (sleep)" in allot("why", job).stdout
    finish(other)
    take_steps(3)
    with open("steps", "r+b", buffering=0):
        lines = output(job).splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("attempt")] == sizes
    assert lines[-1] == expected and story(job).count("resize") == 2


def test_the_next_server_knows_a_job_by_the_slice_that_it_has(unstarted):
    unstarted.start("--pretend", "1xH100 MIG")
    other = sleeper("--mig", "4g")
    job = shell("echo $ALLOT_SIZE; exec sleep 600", *PLIABLE, "--speeds", "1g=0.2,3g=0.6,7g=1")
    logged(job, "3g")
    unstarted.restart()
    assert show(job)["attempt"] == 1 and listed("gpus")[0]["free"] == 0
    assert " 1g-7g " in allot("ps").stdout
    finish(other)
    logged(job, "3g\n7g\n")


def test_a_deadline_is_answered_at_once(server):
    for command in [["submit", "--dry-run"], ["run"], ["submit"]]:
        told = allot(*command, *DUE, "--", "true")
        assert "promised" in told.stderr and "not promised" not in told.stderr
    assert told.stdout == "2\n"
    tight = ["--estimate", "1h", "--deadline", "10m"]
    for flags in [["--dry-run"], []]:
        answer = listed_submit(*flags, *tight)
        assert not answer["deadline"]["promised"]
        assert 3500 < answer["deadline"]["earliest_in_seconds"] < 7200


def test_a_promise_outlives_the_server_and_the_job(server):
    job = shell(until_exists("go"), *DUE)
    server.restart()
    assert show(job)["promised"] and listed("why", job)["deadline"]["promised"]
    Path("go").touch()
    assert ended(job)["promised"] and story(job).count("promise") == 1
    assert "It met its deadline of" in allot("why", job).stdout


def test_the_earliest_deadline_is_promised_and_its_place_is_kept_over_a_restart(server):
    first = shell(until_exists("go"), "--gpus", 4, "--time-limit", "1h", "--stop-grace", "0s")
    wide = ["--gpus", 4, "--estimate", "1h"]
    told = listed_submit("--dry-run", *wide, "--deadline", "90m")["deadline"]
    assert not told["promised"] and 7000 < told["earliest_in_seconds"] <= 7300
    elder = sleeper("--gpus", 4)
    job = sleeper(*wide, "--deadline", f"{told['earliest_in_seconds'] + 1}s")
    assert show(job).items() >= {"state": "waiting", "promised": True}.items()
    server.restart()
    assert "is promised" in allot("why", job).stdout
    Path("go").touch()
    reaches(job, "running")
    assert states(first, elder) == ["succeeded", "waiting"]
    assert story(job) == ["submit", "promise", "start"]


def test_a_promised_job_is_not_evicted_even_by_the_next_server(server):
    job = sleeper(*DUE, *PLIABLE, "--gpus", 4)
    urgent = sleeper("--priority", 1)
    server.restart()
    assert states(job, urgent) == ["running", "waiting"]
    assert story(job) == ["submit", "promise", "start"]


@pytest.mark.parametrize("flags, words", [
    (["--deadline", "2020-01-01 09:00"], "deadline: 2020-01-01 09:00"),
    (["--deadline", "-1h"], "is in the past"),
    (["--speeds", "1=0,2=1"], "speeds of 1"), (["--speeds", "1=-0.5,2=1"], "must be above zero"),
    (["--speeds", "1g=0.2,7g=1"], "1g"), (["--speeds", "2=0.3,8=1"], "8")])
def test_what_cannot_be_is_refused_by_name(server, flags, words):
    message = refusal("submit", *flags, "--", "true")
    assert words in message and flags[0][2:] in message
    assert listed("ps", "--all") == []


def test_a_risk_is_journalled_explained_and_notified(server):
    job = sleeper(*DUE, "--gpus", 4, "--notify", 'echo "$ALLOT_EVENT: $ALLOT_MESSAGE"')
    allot("fail", 0)
    logged(job, "warn: its promised deadline is at risk: hardware")
    assert [event["cause"] for event in events() if event["event"] == "risk"] == ["hardware"]
    reaches(job, "waiting")
    server.restart()
    assert show(job)["at_risk"] and "hardware" in show(job)["risk"]
    assert all("at risk" in allot(*view).stdout for view in [["why", job], ["show", job], ["ps"]])
    finish(job)
    assert "at risk" in allot("why", job).stdout


def test_a_late_job_is_told_so(server):
    job = shell("sleep 0.1", "--deadline", "0.01s")
    allot("wait", job)
    assert listed("why", job)["deadline"]["late"]
    assert "late for its deadline" in allot("why", job).stdout


def test_a_date_is_the_clients_local_time_and_must_be_to_come(server):
    east = {**os.environ, "TZ": "EAST-9"}
    when = (datetime.now(timezone.utc) + timedelta(hours=1)).replace(second=0, microsecond=0)
    job = sleeper("--deadline", f"{when:%F %R}Z")
    local = submit("--deadline", f"{when + timedelta(hours=9):%F %R}", "--", "true", env=east)
    assert show(local)["deadline_at"] == show(job)["deadline_at"] == f"{when:%FT%T}.000Z"
    assert "is in the past" in refusal("submit", "--deadline", f"{when:%F %R}", "--", "true",
                                       env=east)


def test_progress_is_read_as_people_write_it(server):
    forms = ["0.25", ".25\n", "0,25", "2.5e-1", "25%", " 25.0 % done\r\n", "1/4", "\ufeff.25",
             "step 250 of 1,000", "epoch 3: 250/1000, loss 0.1", "0.1\n0.2\n0.25\n\n",
             "\r 10%|#| 1/10\r 25%|###| 25/100 [00:01<00:03]", '{"done": 1, "total": 4}',
             '{\n "total": 4,\n "done": 1\n}', '{"progress": 0.25}']
    faults = ["soon", "-0.25", "25", "5/4", "0/0", "nan", "1e999", "\x1b[2J\x00", "epoch 1",
              "loss 0.25", "1 4", "epoch 3/10, step 250/1000", '{"step": 1}', '{"done": true}']
    jobs = []
    for index, text in enumerate(forms + faults):
        Path(str(index)).write_text(text)
        jobs.append(shell(f'cp {index} "$ALLOT_PROGRESS_FILE.new"; '
                          'mv "$ALLOT_PROGRESS_FILE.new" "$ALLOT_PROGRESS_FILE"', "--gpus", 0))
    for job, text in zip(jobs, forms + faults):
        progress = ended(job)["progress"]
        assert progress["done"] == (0.25 if text in forms else None), text
        assert text in forms or re.search("progress file (is not|has figures)", progress["problem"])
    assert "25%" in allot("show", jobs[0]).stdout
    eventually(lambda: not list((server.state / "progress").iterdir()))


def test_a_root_server_reads_only_a_plain_file_of_the_owners(lab):
    secret = lab.folder / "secret"
    secret.write_text("0.123")
    secret.chmod(0o600)
    for making in [f"ln -s {secret}", "mkfifo", "mkdir"]:
        job = lab.ada.shell(f'{making} "$ALLOT_PROGRESS_FILE"')
        assert ended(job)["progress"]["problem"].endswith("is not a plain file of its owner's")
    job = lab.ada.shell('truncate -s 1T "$ALLOT_PROGRESS_FILE"; '
                        'printf "\\n1/2" >> "$ALLOT_PROGRESS_FILE"')
    assert ended(job)["progress"]["done"] == 0.5 and secret.exists()
    assert lab.bob.listed("show", job)["progress"] is None


def reporter(*flags):
    """It is ten times as fast with several replicas as with one."""
    return shell('[ "${ALLOT_RANK:-0}" = 0 ] || exec sleep 600;'
                 'n=0; step=$((${ALLOT_REPLICAS:-1} > 1 ? 20 : 2));'
                 'while echo $((n += step))/5000 > "$ALLOT_PROGRESS_FILE"; '
                 'do sleep 0.02; done', "--name", "fit", *flags)


def measured(job):
    return eventually(lambda: (show(job)["progress"] or {}).get("estimate"))


def test_a_short_estimate_is_corrected_before_it_runs_out(server):
    job = shell('n=0; while echo $((n += 1))/2000 > "$ALLOT_PROGRESS_FILE"; do sleep 0.05; done',
                "--estimate", "40s", "--deadline", "80s")
    risk = eventually(lambda: [event for event in events() if event["event"] == "risk"])
    assert (risk[0]["id"], risk[0]["cause"]) == (job, "estimate") and measured(job)


def test_a_long_estimate_is_corrected_and_the_job_ends_at_no_risk(server):
    tight = ["--estimate", "1h", "--deadline", "10m"]
    job = shell('for n in 1 2 3 4; do echo $n/4 > "$ALLOT_PROGRESS_FILE"; sleep 0.5; done', *tight)
    assert ended(job)["promised"] and story(job) == ["submit", "start", "promise", "finish"]


def test_one_job_learns_its_speed_at_each_size_and_the_next_server_knows_them(server):
    job = reporter(*PLIABLE, "--speeds", "1=0.9,4=1")
    measured(job)
    sleeper("--priority", 1, "--gpus", 3)
    eventually(lambda: show(job)["progress"]["speeds"]["1"] != 0.9)
    server.restart()
    assert show(job)["progress"]["speeds"]["1"] < 0.9 and show(job)["attempt"] == 2
    gets_further(job)


def test_what_was_measured_is_offered_to_the_next_job_of_that_name(server):
    for replicas in [1, 4]:
        job = reporter("--replicas", replicas)
        measured(job)
        finish(job)
    server.restart()
    same = ["--name", "fit", "--replicas", 4]
    offer = listed_submit(*same)["offer"]
    assert list(offer["speeds"]) == ["1", "4"] and offer["speeds"]["1"] < offer["speeds"]["4"] == 1
    for flags in [[], ["--dry-run"]]:
        assert f"suggest {offer['flags']}" in allot("submit", *flags, *same, "--", "true").stderr
    pasted = show(submit(*same, *offer["flags"].split(), "--", "true"))
    assert (pasted["estimate"], pasted["speeds"]) == (offer["estimate"], offer["speeds"])
    assert allot("submit", "--name", "other", "--", "true").stderr == ""


def test_nothing_is_offered_to_another_user(lab):
    job = lab.ada.shell('for n in 1 2; do echo $n/2 > "$ALLOT_PROGRESS_FILE"; sleep 1.5; done')
    allot("wait", job)
    assert "suggest --estimate" in lab.ada.allot("submit", "--", "sh").stderr
    assert lab.bob.allot("submit", "--", "sh").stderr == ""
