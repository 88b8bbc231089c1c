"""`allot sim --why`: the binding cause, the place in line, the estimate and the advice."""

import json
import textwrap

import pytest

from random_scenarios import random_scenario
from support import allot, journal, listed, refusal
from surroundings import ROOT


@pytest.fixture
def why(write):
    def ask(scenario, question):
        write("s.yaml", textwrap.dedent(scenario))
        [answer] = listed("sim", "s.yaml", "--why", question)["why"]
        return answer
    return ask


def advice(answer):
    return [each["text"] for each in answer["advice"]]


def printed(scenario, question):
    return allot("sim", scenario, "--why", question).stdout.split("\n\n")[1].splitlines()


def test_the_whole_answer_as_it_is_printed(write):
    write("s.yaml", """
        nodes: [{name: n, gpus: 8}]
        queues: [{name: lab, quota: 6}]
        jobs:
          - {name: short, gpus: 2, time_limit: 1h}
          - {name: long, gpus: 3, time_limit: 2h}
          - {name: first, gpus: 5, time_limit: 30m}
          - {name: second, gpus: 6}""")
    assert printed("s.yaml", "second@10m") == [
        "At 10m, second is waiting: short of 3 GPUs (needs 6, 3 free), held by short with 2, "
        "long with 3",
        "  Place: 2nd of 2 in queue lab, where first is first. The queue uses 5 GPUs, with a quota "
        "of 6 and a share of 8",
        "  Estimated start: by 2h (in 1h50m), if no other job arrives",
        "  It would start now with 3 GPUs"]


def test_the_manuals_example_is_what_it_prints():
    lines = printed(ROOT / "examples/reclaim.yaml", "notebook@3h50m")
    assert len(lines) > 3 and "\n".join(lines) in (ROOT / "docs/simulator.md").read_text()


def test_a_limit(why):
    answer = why("""
        nodes: [{name: n, gpus: 8}]
        queues: [{name: lab, limit: 4}, {name: a, parent: lab}, {name: b, parent: lab}]
        jobs: [{name: x, queue: a, gpus: 3}, {name: y, queue: b, gpus: 2, submit: 1m}]""", "y@2m")
    assert (answer["cause"], answer["reason"]) == (
        "limit", "queue lab has a limit of 4 GPUs: it needs 2 GPUs, and there is room for 1; "
        "in use by x with 3")
    assert answer["refusal"]["queues"] == {
        "rule": "limit", "queue": "lab", "model": None, "limit": 4, "kept": {}, "held_by": None,
        "resource": "gpus", "need": 2, "free": 1, "short": 1, "holders": [{"id": 0, "amount": 3}]}
    assert answer["estimate"] == {"at": None, "in_seconds": None, "why_none": "x has no time_limit"}
    assert answer["advice"] == [{"text": "with 1 GPU", "set": {"gpus": 1}, "evicts": False}]


def test_only_a_preemptible_job_borrows(why):
    answer = why("""
        nodes: [{name: n, gpus: 8}]
        queues: [{name: a, quota: 4}, {name: b, quota: 4}]
        jobs: [{name: x, queue: a, gpus: 3}, {name: y, queue: a, gpus: 3}]""", "y@0")
    assert (answer["cause"], answer["reason"]) == (
        "firm", "only a preemptible job may borrow quota (kept: 4 for queue b): it needs 3 GPUs, "
        "and there is room for 1; in use by x with 3")
    assert advice(answer) == ["with 1 GPU", "with --preemptible"]


def test_quota_that_is_not_lent(why):
    answer = why("""
        nodes: [{name: n, gpus: 8}]
        defaults: {preemptible: true}
        queues: [{name: a, quota: 2}, {name: b, quota: 6, lend: 2}]
        jobs: [{name: x, queue: a, gpus: 4}, {name: y, queue: a}]""", "y@0")
    assert (answer["cause"], answer["reason"]) == (
        "lend", "idle quota is borrowed only as far as `lend` allows (kept: 4 for queue b): it "
        "needs 1 GPU, and there is room for none; in use by x with 4")
    assert answer["notes"] == ["It cannot evict x: in its own queue, and of no lower priority"]
    assert answer["advice"] == []


def test_a_limit_on_one_model_while_the_other_is_busy(why):
    answer = why("""
        nodes: [{name: h, gpus: 4, model: H100}, {name: l, gpus: 1, model: L40S}]
        queues: [{name: a, limit: {H100: 1}}]
        jobs: [{name: x, models: [H100]}, {name: y, models: [L40S]}, {name: z}]""", "z@0")
    assert answer["reason"] == (
        "on the nearest node, l, short of 1 GPU (needs 1, 0 free), held by y with 1; another model "
        "has room, but queue a has a limit of 1 GPU of H100: it needs 1 GPU of H100, and there is "
        "room for none; in use by x with 1")


def test_room_that_another_job_holds(why):
    scenario = """
        nodes: [{name: n, gpus: 8}]
        queues: [{name: a, limit: 4}]
        jobs:
          - {name: x, gpus: 2, time_limit: 3h}
          - {name: big, gpus: 4, time_limit: 1h}
          - {name: small, submit: 90m}"""
    answer = why(scenario, "small@2h")
    assert (answer["cause"], answer["reason"]) == (
        "room_held", "queue a has a limit of 4 GPUs: it needs 1 GPU, and there is room for none "
        "beside what big holds; in use by x with 2")
    assert answer["estimate"] == {"at": "4h", "in_seconds": 7200, "why_none": None}
    assert why(scenario, "big@2h")["notes"] == ["Since 1h it holds room under the limit of queue a"]


HOLD = """
    nodes: [{name: n, gpus: 4}]
    jobs:
      - {name: old, gpus: 2, time_limit: %s}
      - {name: big, gpus: 4}
      - {name: small, submit: 70m}
    until: 2d"""


def test_a_hold_whose_start_is_known(why):
    answer = why(HOLD % "2h", "small@75m")
    assert (answer["cause"], answer["reason"]) == (
        "hold", "it would fit, but big holds 4 GPUs on n, behind old, to start by 2h; only a job "
        "that is preemptible, or whose time_limit ends by then, may pass")
    assert answer["advice"] == [
        {"text": "with --preemptible", "set": {"preemptible": True}, "evicts": False},
        {"text": "with --time-limit 45m", "set": {"time_limit": "45m"}, "evicts": False}]
    assert answer["estimate"]["why_none"] == "big, which would run before it, has no time_limit"
    assert why(HOLD % "2h", "big@75m")["notes"] == [
        "Since 1h it holds 4 GPUs on n, behind old, to start by 2h"]


def test_a_hold_whose_start_is_unknown_and_which_lapses(why):
    answer = why(HOLD % "none", "small@75m")
    assert answer["reason"] == (
        "it would fit, but big holds 4 GPUs on n, behind old; only a job that is preemptible, or "
        "has a time_limit of at most 1h, may pass")
    assert advice(answer) == ["with --preemptible", "with --time-limit 1h"]
    assert answer["estimate"]["at"] == "13h"
    answer = why(HOLD % "none", "big@14h")
    assert answer["notes"] == ["A hold lapsed behind old, so nobody holds there until it stops"]
    assert answer["estimate"]["why_none"] == "old and small have no time_limit"


RECLAIM = """
    nodes: [{name: n, gpus: 4}]
    queues: [{name: a, quota: 4}, {name: b}]
    jobs:
      - {name: borrower, queue: b, gpus: 4, preemptible: true, stop_time: 1m, stop_grace: 2m}
      - {name: owner, queue: a, gpus: 2, submit: 10m, duration: 1h}"""


def test_a_job_that_waits_for_its_victim(why):
    answer = why(RECLAIM, "owner@10m")
    assert (answer["cause"], answer["reason"]) == (
        "victims", "its place is kept, and it starts when borrower has exited")
    assert (answer["estimate"]["at"], answer["advice"]) == ("12m", [])


def test_another_jobs_victim_is_not_named(why):
    scenario = """
        nodes: [{name: n, gpus: 4}]
        defaults: {gpus: 2, preemptible: true, stop_time: 5m}
        jobs: [{name: a}, {name: b, priority: 1},
               {name: x, priority: 2, submit: 1m}, {name: y, priority: 2, submit: 2m}]"""
    assert [why(scenario, asked)["reason"] for asked in ("x@3m", "y@3m")] == [
        f"its place is kept, and it starts when {victim} has exited" for victim in "ab"]


def test_a_victim_is_told_for_whom_and_by_which_rule(why):
    told = ("it was evicted for owner by the rule reclaim: its queue was borrowing quota that the "
            "other's wanted back")
    answer = why(RECLAIM, "borrower@10m30s")
    assert (answer["state"], answer["reason"]) == ("stopping", told)
    assert answer["last_eviction"] == {"for": "owner", "rule": "reclaim", "t": 600, "message": told}
    lines = printed("s.yaml", "borrower@20m")
    assert (lines[0], lines[-1]) == (
        "At 20m, borrower is waiting: short of 2 GPUs (needs 4, 2 free), held by owner with 2",
        "  At 10m " + told)


@pytest.mark.parametrize("policy, running, waiting, note, start", [
    ("min_runtime: 1h", "preemptible: true", "priority: 1",
     "protected by min_runtime until 1h", "1h30s"),
    ("", "preemptible: false", "priority: 1", "not preemptible", None),
    ("", "preemptible: true", "priority: 0", "in its own queue, and of no lower priority", None),
    ("", "preemptible: true", "user: other",
     "queue other would be beyond its due (it uses 0 GPUs, with a quota of 0 and a share of 2)",
     None),
    ("", "preemptible: true", "user: other, gpus: 1",
     "queue user would be below its due (it uses 4 GPUs, with a quota of 0 and a share of 3)",
     None),
])
def test_why_it_cannot_evict(why, policy, running, waiting, note, start):
    answer = why(f"""
        nodes: [{{name: n, gpus: 4}}]
        policy: {{{policy}}}
        defaults: {{gpus: 4}}
        jobs: [{{name: x, {running}}}, {{name: y, submit: 1m, {waiting}}}]""", "y@2m")
    assert (answer["notes"], answer["estimate"]["at"]) == (["It cannot evict x: " + note], start)


def test_advice_that_needs_evictions_says_so(why):
    answer = why("""
        nodes: [{name: n, gpus: 4}]
        queues: [{name: a, quota: 2}, {name: b, quota: 2}]
        defaults: {preemptible: true}
        jobs: [{name: x, queue: b, gpus: 4}, {name: y, queue: a, gpus: 3, submit: 1m}]""", "y@1m")
    assert answer["advice"] == [{"text": "with 2 GPUs", "set": {"gpus": 2}, "evicts": True}]
    assert printed("s.yaml", "y@1m")[-1] == "  It would start after evictions with 2 GPUs"


def test_drained_and_failed_hardware(why):
    scenario = """
        nodes: [{name: n, count: 2, gpus: 4}]
        jobs: [{name: x, gpus: 4, submit: 1m}, {name: y, gpus: 2, submit: 1m},
               {name: z, gpus: 2, submit: 1m}]
        events: [{at: 0, drain: n-0}, {at: 0, fail: "n-1:3"}]"""
    answer = why(scenario, "x@1m")
    assert (answer["cause"], answer["reason"]) == (
        "hardware", "it needs hardware that is drained or has failed: n-0, n-1:3")
    assert answer["estimate"]["why_none"] == "nobody knows when the hardware will be back"
    assert why(scenario, "z@1m")["reason"] == (
        "on the nearest node, n-1, short of 1 GPU (needs 2, 1 free), held by y with 2; "
        "drained or failed: n-0, n-1:3")


def test_quotas_that_have_shrunk_with_the_hardware(why):
    answer = why("""
        nodes: [{name: n, gpus: 4}]
        queues: [{name: a, quota: 2}, {name: b, quota: 2}]
        jobs: [{name: x, queue: a, gpus: 2, submit: 1m}]
        events: [{at: 0, drain: "n:0"}]""", "x@1m")
    assert answer["reason"] == (
        "only a preemptible job may borrow quota (kept: 1.5 for queue b): it needs 2 GPUs, and "
        "there is room for 1.5; drained or failed: n:0")
    assert answer["estimate"]["why_none"] == "nobody knows when the hardware will be back"


@pytest.mark.parametrize("running, waiting, reason, changes", [
    ("cpus: 10", "cpus: 8", "short of 2 CPUs (needs 8, 6 free), held by x with 10",
     ["with 6 CPUs"]),
    ("memory: 40G", "memory: 30G",
     "short of 6 GiB of memory (needs 30 GiB, 24 GiB free), held by x with 40 GiB",
     ["with 24 GiB of memory"]),
    ("cpus: 10, gpus: 3", "cpus: 8, gpus: 2, memory: 8G",
     "short of 1 GPU (needs 2, 1 free), held by x with 3; "
     "short of 2 CPUs (needs 8, 6 free), held by x with 10", ["with 1 GPU and with 6 CPUs"]),
    ("gpus: 2", "replicas: 4", "room for 2 of its 4 replicas, which start together; "
     "short of 2 GPUs (needs 4, 2 free), held by x with 2", ["with 2 replicas"]),
    ("gpus: 2", "replicas: 8, min_replicas: 3", "room for 2 of the 3 replicas that it needs at "
     "least; short of 1 GPU (needs 3, 2 free), held by x with 2", ["with --min-replicas 2"]),
    ("gpus: 0.6, replicas: 4", "gpus: 0.5",
     "short of 0.1 GPU (needs 0.5 on one GPU, 0.4 free), held by x with 2.4", ["with 0.4 GPU"]),
    ("mig: 4g, replicas: 4", "mig: 4g",
     "short of 1 MIG slice of 4g.40gb (needs 1, 0 free), held by x with 2.284 GPUs",
     ["with --mig 3g"]),
    ("gpus: 2", "roles: [{name: head, gpus: 0}, {name: worker, replicas: 3}]",
     "room for 2 of the 3 replicas of its role worker; "
     "short of 1 GPU (needs 3, 2 free), held by x with 2", []),
    ("gpus: 2", "roles: [{name: head}, {name: worker, replicas: 2}]",
     "its roles would each fit, but not all at once; "
     "short of 1 GPU (needs 3, 2 free), held by x with 2", []),
])
def test_what_is_short_and_the_smallest_change(why, running, waiting, reason, changes):
    answer = why(f"""
        nodes: [{{name: n, gpus: 4, model: H100, mig: true, cpus: 16, memory: 64G}}]
        jobs: [{{name: x, {running}}}, {{name: y, submit: 1m, {waiting}}}]""", "y@1m")
    assert (answer["cause"], answer["reason"], advice(answer)) == ("resources", reason, changes)


@pytest.mark.parametrize("waiting, reason, changes", [
    ("selector: {rack: a}, gpus: 4", "on the nearest node, a, short of 3 GPUs (needs 4, 1 free), "
     "held by x with 3", ["with 1 GPU", "without --selector"]),
    ("models: [A100], gpus: 2", "on the nearest node, a, short of 1 GPU (needs 2, 1 free), "
     "held by x with 3", ["with 1 GPU", "without --models"]),
    ("within: rack, replicas: 4", "room for 3 of its 4 replicas, which start together within one "
     "rack (the best is rack=b); on the nearest node, b, short of 1 GPU (needs 4, 3 free), held by "
     "w with 1", ["with 3 replicas", "without --within"]),
])
def test_constraints(why, waiting, reason, changes):
    answer = why(f"""
        nodes:
          - {{name: a, gpus: 4, model: A100, labels: {{rack: a}}}}
          - {{name: b, gpus: 4, model: H100, labels: {{rack: b}}}}
          - {{name: c, gpus: 4, model: H100}}
        jobs:
          - {{name: x, gpus: 3, selector: {{rack: a}}}}
          - {{name: w, selector: {{rack: b}}}}
          - {{name: y, submit: 1m, {waiting}}}""", "y@1m")
    assert (answer["reason"], advice(answer)) == (reason, changes)


def test_max_wait_ends_the_estimate_and_the_rejection_gives_the_cause(why):
    scenario = """
        nodes: [{name: n, gpus: 4}]
        queues: [{name: a, limit: 1}]
        jobs: [{name: x, time_limit: 2h}, {name: y, max_wait: 30m}]"""
    assert why(scenario, "y@0")["estimate"]["why_none"] == "its max_wait may pass first, at 30m"
    assert why(scenario, "y@30m")["reason"] == (
        "it was rejected at 30m: max_wait of 30m passed: queue a has a limit of 1 GPU: it needs "
        "1 GPU, and there is room for none; in use by x with 1")


@pytest.mark.parametrize("job, reason", [
    ("queue: a, gpus: 4", "only a preemptible job may borrow quota (kept: 6 for queue b): it needs "
     "4 GPUs, and there is room for 2. It could run with --preemptible, or with at most 2 GPUs"),
    ("queue: c, gpus: 3, preemptible: true", "queue c has a limit of 2 GPUs: it needs 3 GPUs, and "
     "there is room for 2. It could run with at most 2 GPUs"),
    ("queue: c, gpus: 0, cpus: 9", "queue c has a limit of 8 CPUs: it needs 9 CPUs, and there is "
     "room for 8. It could run with at most 8 CPUs"),
    ("queue: b, replicas: 5, within: rack", "it needs 5 replicas at once within one rack, and at "
     "most 4 would fit, in rack=a; 5 replicas on a would take 5 GPUs, and that has 4 GPUs"),
    ("queue: b, replicas: 2, within: zone", "nothing meets within zone"),
    ("queue: b, mig: 1g, within: rack", "nothing meets mig 1g. "),
    ("queue: b, roles: [{name: head}, {name: worker, gpus: 5}]",
     "its role worker needs 5 GPUs on one node, and the nearest match, a, has 4 GPUs"),
    ("queue: b, roles: [{name: head}, {name: worker, gpus: 4, replicas: 2}]",
     "its roles together need 9 GPUs, and the most that they could have is 8 GPUs"),
])
def test_a_rejection_says_what_would_work(why, job, reason):
    answer = why(f"""
        nodes: [{{name: a, gpus: 4, labels: {{rack: a}}}},
                {{name: b, gpus: 4, labels: {{rack: b}}}}]
        queues: [{{name: a, quota: 2}}, {{name: b, quota: 6}},
                 {{name: c, limit: {{gpus: 2, cpus: 8}}}}]
        jobs: [{{name: x, {job}}}]""", "x@0")
    assert answer["state"] == "failed"
    assert answer["reason"].startswith("it was rejected at 0s: can never run: " + reason)


def test_jobs_that_do_not_wait(write):
    write("s.yaml", """
        nodes: [{name: n, gpus: 4}]
        jobs:
          - {name: a@b, submit: 1m, duration: 1m, startup: 10s}
          - {name: elastic, replicas: 4, min_replicas: 1, preemptible: true, submit: 5m}
          - {name: urgent, priority: 1, submit: 10m, time_limit: 5m}
        events: [{at: 20m, fail: "n:0"}, {at: 30m, cancel: elastic}]""")
    asked = ["a@b@1d", "a@b@0", "a@b@1m", "elastic@10m", "urgent@15m", "elastic@25m", "elastic@1h"]
    answers = listed("sim", "s.yaml", *(f"--why={each}" for each in asked))["why"]
    assert [(answer["state"], answer["reason"]) for answer in answers] == [
        ("succeeded", "its work was done at 2m10s"),
        ("unsubmitted", "it arrives at 1m"),
        ("starting", "it has 1 GPU on n"),
        ("running", "it has 3 GPUs on n, for 3 of its 4 replicas"),
        ("cancelled", "it reached its time_limit at 15m"),
        ("running", "it has 3 GPUs on n, for 3 of its 4 replicas"),
        ("cancelled", "it was cancelled at 30m")]
    assert [answers[index]["last_eviction"]["message"] for index in (3, 5)] == [
        "it was shrunk to 3 replicas for urgent by the rule priority",
        "it was stopped, because n:0 failed"]


@pytest.mark.parametrize("flags, message", [
    ("--why train", "is not JOB@TIME"), ("--why trian@1m", 'did you mean "train"'),
    ("--why train@5", "has no unit"), ("--why train@2h", "is after the scenario's `until`, 1h"),
    ("--why train@0 --events -", "--why would both write to standard output"),
])
def test_a_bad_question_is_refused(write, flags, message):
    write("s.yaml", "nodes: [{name: n, gpus: 1}]\njobs: [{name: train}]\nuntil: 1h")
    assert message in refusal("sim", "s.yaml", *flags.split())


@pytest.mark.parametrize("seed", range(12))
def test_every_waiting_job_has_a_cause_and_asking_changes_nothing(write, tmp_path, seed):
    scenario = random_scenario(seed)
    write("s.json", json.dumps(scenario))
    asked = [f"--why={job['name']}@{min(job['submit'] + later, scenario['until'])}s"
             for job in scenario["jobs"] for later in (0, 900)]
    answers = listed("sim", "s.json", "--events", "asked", *asked)["why"]
    assert [json.loads(line) for line in (tmp_path / "asked").open()] == journal("s.json")
    assert [answer for answer in answers if answer["state"] == "waiting"
            and (answer["cause"] in ("none", "never") or not answer["reason"])] == []


def starts_of(name, events):
    return [event["t"] for event in events if (event["event"], event.get("job")) == ("start", name)]


def test_estimates_come_true_when_jobs_do_as_they_declared(write):
    compared = 0
    for seed in range(40):
        scenario = random_scenario(seed)
        for job in scenario["jobs"]:
            # A replay resizes at once, and an estimate allows `stop_grace` for it.
            job.pop("min_replicas", None)
            job.update(time_limit=job.pop("duration", 9000), stop_time=30, stop_grace=30)
        last = max(job["submit"] for job in scenario["jobs"]) + 45
        write("s.json", json.dumps({**scenario, "events": []}))
        events = journal("s.json")
        asked = [f"--why={job['name']}@{last}s" for job in scenario["jobs"]]
        answers = listed("sim", "s.json", *asked)["why"]
        # It does not know how much of its grace a victim has used.
        if any(answer["state"] == "stopping" for answer in answers):
            continue
        for answer in answers:
            if answer["state"] == "waiting":
                real = [at - last for at in starts_of(answer["job"], events) if at > last]
                assert answer["estimate"]["in_seconds"] == min(real, default=None), (seed, answer)
                compared += 1
    assert compared > 100


def test_advice_that_is_followed_starts_the_job(write):
    followed = 0
    for seed in range(60):
        scenario = random_scenario(seed)
        job = max(scenario["jobs"], key=lambda job: job["submit"])
        job["submit"] += 0.5  # an instant of its own
        scenario["events"] = [event for event in scenario["events"] if "cancel" not in event]
        write("s.json", json.dumps(scenario))
        question = f"--why={job['name']}@{job['submit']}s"
        for change in listed("sim", "s.json", question)["why"][0].get("advice", []):
            jobs = [{**job, **change["set"]} if one is job else one for one in scenario["jobs"]]
            write("t.json", json.dumps({**scenario, "jobs": jobs}))
            events = [event for event in journal("t.json") if event["t"] == job["submit"]]
            evicts = any(event.get("for") == job["name"] for event in events)
            assert evicts == change["evicts"], (seed, change)
            assert evicts or starts_of(job["name"], events), (seed, change)
            followed += 1
    assert followed > 5


def test_a_deadline_that_its_own_time_limit_rules_out_is_told_so(write):
    write("s.yaml", "nodes: [{name: n, gpus: 1}]\n"
                    "jobs: [{name: j, estimate: 2h, deadline: 3h, time_limit: 1h}]")
    answer = listed("sim", "s.yaml", "--why", "j@1m")["why"][0]["deadline"]
    assert not answer["promised"] and answer["earliest"] is None
    assert answer["message"].endswith("time_limit would end it before its estimated work is done")
