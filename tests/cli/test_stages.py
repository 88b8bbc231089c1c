"""prepare, ready, verify and live; retries and restarts; notify; checkpoints; the examples."""

import socket
import subprocess
from pathlib import Path

import pytest

from support import (PATIENCE, allot, ended, events, eventually, finish, listed, logged, output,
                     reaches, refusal, shell, show, sleeper, story, until_exists)
from surroundings import ALLOT, SLOWNESS, free_port


def outcome(job):
    view = ended(job)
    return view["state"], view["end_reason"], view["failed_in"]


def in_stage(job, stage):
    eventually(lambda: show(job)["stage"] == stage)
    assert show(job)["state"] == "starting"
    return allot("why", job).stdout


def test_a_job_goes_through_its_stages_also_while_the_server_is_away(server):
    job = shell("echo command; exec sleep 600",
                "--prepare", f"echo prepare $ALLOT_ATTEMPT; {until_exists('a')}",
                "--ready", "test -e b", "--verify", f"echo verify; {until_exists('c')}")
    waiter = subprocess.Popen([ALLOT, "wait", "--ready", str(job)])
    assert "its prepare command is running" in in_stage(job, "prepare")
    Path("a").touch()
    assert "its ready probe has not passed" in in_stage(job, "ready")
    server.stop()
    Path("b").touch()
    eventually(lambda: "verify" in (server.state / "logs" / f"{job}.log").read_text())
    server.start()
    assert "its verify command" in in_stage(job, "verify") and waiter.poll() is None
    Path("c").touch()
    assert waiter.wait(PATIENCE) == 0 and show(job)["state"] == "running"
    assert allot("logs", job).stdout == "prepare 1\ncommand\nverify\n"
    assert story(job) == ["submit", "start", "ready"]


@pytest.mark.parametrize("script, flags, reason, stage, words", [
    ("touch ran", ["--prepare", "echo last words; exit 3"], "prepare", "startup", "status 3"),
    ("touch ran", ["--prepare", "echo last words; sleep 600", "--ready-timeout", f"{SLOWNESS}s"],
     "ready_timeout", "startup", "its prepare command had not ended"),
    ("echo last words; exit 4", ["--ready", "false"], "exit", "startup", "before it was ready"),
    ("echo last words; sleep 600",
     ["--ready", "echo no model; false", "--ready-timeout", f"{2 * SLOWNESS}s"],
     "ready_timeout", "startup", "the last probe failed: no model"),
    ("sleep 600", ["--verify", "echo last words; false"], "verify", "verify", "its verify command"),
    ("true", ["--verify", "sleep 0.3; echo last words; false"], "verify", "verify", "status 1"),
    ("echo last words", ["--ready", "false", "--verify", "true"], "exit", "startup", "never veri"),
    ("echo last words; sleep 600", ["--live", "false"], "live", "running", "3 times in a row"),
    ("seq 100; echo last words; exit 5", [], "exit", "running", "status 5"),
])
def test_a_failure_names_its_stage_and_shows_the_end_of_the_log(server, script, flags, reason,
                                                                stage, words):
    job = shell(script, *flags)
    assert outcome(job) == ("failed", reason, stage)
    for said in [allot("why", job).stdout, allot("wait", "--ready", job, status=1).stderr,
                 allot("show", job).stdout]:
        assert words in said and stage in said and "  last words" in said and "  50\n" not in said
    assert listed("why", job)["log_tail"][-1] == "last words"
    assert not Path("ran").exists()


def test_a_job_that_succeeds_without_ever_being_ready_fails_only_wait_ready(server):
    job = shell("true", "--ready", "false")
    allot("wait", job)
    assert "before it was ready" in allot("wait", "--ready", job, status=1).stderr
    allot("wait", "--ready", shell("true"))


def test_two_misses_of_live_are_forgiven(server):
    job = sleeper("--live", "echo >> tries; test $(wc -l < tries) -eq 3")
    assert outcome(job) == ("failed", "live", "running")
    assert Path("tries").read_text() == "\n" * 6


def test_a_port_probe_passes_once_something_listens(server):
    port = free_port()
    job = sleeper("--ready", f"tcp:{port}")
    in_stage(job, "ready")
    with socket.create_server(("127.0.0.1", port)):
        allot("wait", "--ready", job)


def test_a_job_that_is_cancelled_while_it_prepares_never_runs(server):
    job = shell("touch ran", "--prepare", "trap 'exit 0' TERM; echo here; sleep 600 & wait")
    logged(job, "here")
    finish(job)
    assert show(job)["state"] == "cancelled" and not Path("ran").exists()


def test_prepare_and_the_replicas_share_one_output_file(server, write):
    write("out", "old\n")
    allot("wait", shell("echo run", "--prepare", "echo first", "--replicas", 2, "--output", "out"))
    assert Path("out").read_text() == "first\nrun\nrun\n"


@pytest.mark.parametrize("flags, words", [
    (["--ready", "tcp:http"], "names no port"), (["--live", "tcp:70000"], "names no port"),
    (["--prepare", " "], "is not a command"), (["--retries", "-1"], "retries"),
    (["--restart", "on-failure"], "use retries"), (["--ready-timeout", "0s"], "above zero"),
])
def test_bad_keys(server, flags, words):
    assert words in refusal("submit", *flags, "--", "true")


def test_retries_back_off_free_the_gpus_and_outlast_a_restart(server):
    job = shell("echo run $ALLOT_ATTEMPT; exit 9", "--retries", 2, "--gpus", 4)
    eventually(lambda: show(job)["restarts"] == 2)
    why = allot("why", job).stdout
    assert "attempt 2 failed in running: it exited with status 9; retry 2 of 2" in why
    assert "  run 2" in why and all(gpu["state"] == "free" for gpu in listed("gpus"))
    server.restart()
    assert ended(job).items() >= {"state": "failed", "exit_code": 9, "attempt": 3}.items()
    assert story(job) == ["submit", "start", "stop", "start", "stop", "start", "finish"]
    times = [event["t"] for event in events()]
    assert times[3] - times[2] > 0.99 and times[5] - times[4] > 1.99


def test_a_retry_finds_the_checkpoints_and_success_ends_it(server):
    job = shell("cd $ALLOT_CHECKPOINT_DIR; cat note || { echo kept > note; exit 1; }",
                "--retries", 5)
    assert output(job).endswith("kept\n") and show(job)["attempt"] == 2
    assert (Path(show(job)["checkpoint_dir"]) / "note").exists()
    unused = shell("echo $ALLOT_CHECKPOINT_DIR", "--preemptible")
    assert not Path(output(unused).strip()).exists() and show(unused)["checkpoint_dir"] is None


def test_an_eviction_or_a_failed_gpu_uses_no_retry(server):
    job = sleeper("--retries", 1)
    for attempt, how in [(2, ["drain", "--evict"]), (3, ["fail"])]:
        allot(*how, show(job)["placement"][0]["gpus"][0])
        eventually(lambda: show(job)["attempt"] == attempt)
    assert show(job)["restarts"] == 0


def test_restart_always_goes_on_until_it_is_cancelled_even_in_a_pause(server):
    job = shell("true", "--restart", "always")
    eventually(lambda: show(job)["restarts"] == 2)
    assert "it starts again in" in allot("why", job).stdout
    finish(job)
    assert show(job)["state"] == "cancelled"
    limited = sleeper("--restart", "always", "--time-limit", "1s")
    assert outcome(limited) == ("cancelled", "time_limit", None)


def test_a_replay_refuses_restart_always(write):
    scenario = write("s.yaml", "nodes: [{name: n, gpus: 1, model: T4}]\njobs: [{restart: always}]")
    assert "cannot be replayed" in refusal("sim", scenario)


def test_notify_hears_of_each_event_in_order_with_text_kept_as_text(server):
    hook = 'echo "$ALLOT_EVENT $ALLOT_STATE $ALLOT_EXIT_CODE $ALLOT_JOB_NAME" >> heard'
    job = shell("test $ALLOT_ATTEMPT = 2 && exit 3; exec sleep 600", "--notify", hook,
                "--name", "$(touch x)")
    reaches(job, "running")
    allot("drain", "--evict", show(job)["placement"][0]["gpus"][0])
    eventually(lambda: Path("heard").exists() and "end" in Path("heard").read_text())
    assert Path("heard").read_text().replace(" $(touch x)", "").splitlines() == [
        "start running ", "evict stopping ", "start running ", "end failed 3"]
    eventually(lambda: not list((server.state / "attempts").iterdir()))
    assert not Path("x").exists()


def test_run_has_stages_and_retries_too(server):
    done = allot("run", "--prepare", "echo prepare", "--ready", "test -e up", "--retries", 1,
                 "--verify", "test $ALLOT_ATTEMPT = 2 && touch done", "--",
                 "sh", "-c", f"touch up; {until_exists('done')}")
    assert done.stdout == "prepare\nprepare\n" and "attempt 1 failed in verify" in done.stderr
    done = allot("run", "--verify", "false", "--", "sh", "-c", "trap exit TERM; sleep 9 & wait",
                 status=None)
    assert done.returncode != 0 and "its verify command exited with status 1" in done.stderr


def test_run_says_when_it_is_ready(server):
    client = subprocess.Popen([ALLOT, "run", "--ready", "test -e up", "--", "sleep", "600"])
    reaches(1, "starting")
    Path("up").touch()
    allot("wait", "--ready", 1)
    finish(1)
    client.wait(PATIENCE)
