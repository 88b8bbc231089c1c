"""`allot why` and `allot submit --dry-run` on a server: following their advice starts the job."""

import json

import pytest

from support import (allot, events, evictions, finish, listed, reaches, sleeper, slow_leaver,
                     states)

TEAMS = "queues: [{name: a, quota: 2, limit: 3}, {name: b, quota: 2}]\ndefaults: {queue: a}"
RESERVE = "reserve --gpus 4 --from 46m --until 2h --queue b"


def dry_run(*flags, status=0):
    done = allot("submit", "--dry-run", "--json", *flags, "--", "true", status=status)
    return json.loads(done.stdout)


def flags_for(keys):
    return [word for key, value in keys.items() if value is not None
            for word in ["--" + key.replace("_", "-"), str(value).lower()]]


@pytest.mark.parametrize("config, before, keys, cause, texts", [
    ("{}", ["--gpus 2"], {"gpus": 3}, "resources", ["with 2 GPUs"]),
    ("{}", ["--gpus 2"], {"replicas": 3}, "resources", ["with 2 replicas"]),
    ("{}", ["--gpus 0.5 --replicas 4"], {"gpu_memory": "60G"}, "resources",
     ["with 39 GiB of GPU memory"]),
    (TEAMS, ["--gpus 1"], {"gpus": 2}, "firm", ["with 1 GPU", "with --preemptible"]),
    (TEAMS, ["--gpus 2"], {"gpus": 2, "preemptible": True}, "limit", ["with 1 GPU"]),
    (TEAMS, ["--gpus 2"], {"gpus": 2}, "limit", ["with 1 GPU and with --preemptible"]),
    ("policy: {hold_after: 0}", ["--gpus 2 --time-limit 46m", "--gpus 4"], {}, "hold",
     ["with --preemptible", "with --time-limit 45m"]),
    ("queues: [{name: a}, {name: b}]", [RESERVE], {"queue": "a"}, "reservation",
     ["with --preemptible", "with --time-limit 45m"]),
    ("{}", ["drain 0"], {"gpus": 4}, "hardware", ["with 3 GPUs"]),
], ids="gpus replicas share firm limit both hold reservation drain".split())
def test_each_piece_of_advice_starts_the_job(configured, config, before, keys, cause, texts):
    configured(config)
    for line in before:
        (sleeper if line.startswith("--") else allot)(*line.split())
    journal = events()
    foreseen = dry_run(*flags_for(keys))
    assert (foreseen["outcome"], foreseen["cause"]) == ("waits", cause) and events() == journal
    job = sleeper(*flags_for(keys))
    answer = listed("why", job)
    assert [answer[key] for key in ["cause", "advice"]] == [cause, foreseen["advice"]]
    assert [advice["text"] for advice in answer["advice"]] == texts
    assert f"It would start now {texts[0]}" in allot("why", job).stdout
    finish(job)
    for advice in answer["advice"]:
        changed = sleeper(*flags_for({**keys, **advice["set"]}))
        assert states(changed) == ["running"]
        finish(changed)


def test_why_gives_the_place_in_line_and_an_estimate_or_the_reason_for_none(server):
    sleeper("--gpus", 4, "--time-limit", "1h", "--stop-grace", "0s")
    first, second = sleeper("--gpus", 4, "--name", "endless"), sleeper("--gpus", 4)
    assert 3000 < listed("why", first)["estimate"]["in_seconds"] <= 3600
    assert listed("why", second)["place"].items() >= {"position": 2, "waiting": 2}.items()
    assert "No start estimate: job 2 (endless)" in allot("why", second).stdout


def test_a_cancelled_job_is_not_expected_back(server):
    leaver = slow_leaver("--gpus", 4, "--stop-grace", "10m")
    job = sleeper("--gpus", 4)
    allot("cancel", leaver)
    assert 0 < listed("why", job)["estimate"]["in_seconds"] <= 600


def test_a_dry_run_names_the_victims_and_evicts_nobody(configured):
    configured(TEAMS)
    victim = sleeper("--queue", "b", "--gpus", 4, "--preemptible", "--name", "sweep")
    assert "would start after evictions: it would evict job 1 (sweep) by the rule reclaim" in allot(
        "submit", "--dry-run", "--", "true").stdout
    assert states(victim) == ["running"]
    job = sleeper()
    reaches(job, "running")
    assert job == 2 and evictions() == [(victim, "reclaim", job)]


def test_a_dry_run_of_a_job_that_can_never_run_says_what_would(server):
    answer = dry_run("--gpus", 5, status=2)
    assert (answer["outcome"], answer["advice"][0]["set"]) == ("rejected", {"gpus": 4})


def test_a_dry_run_answers_for_each_job_of_a_file_alone(server, write):
    write("jobs.csv", "name,command,gpus\na,true,3\nb,true,3\n")
    assert [(answer["name"], answer["outcome"]) for answer in listed(
        "submit", "--dry-run", "jobs.csv")] == [("a", "starts"), ("b", "starts")]
    assert listed("ps", "--all") == []
    assert [job["id"] for job in listed("submit", "jobs.csv")] == [1, 2]
