"""`allot reserve`."""

import os

import pytest

from support import (allot, events, eventually, evictions, gpus_of, listed, reaches, refusal, show,
                     sleeper, states, submit)
from surroundings import SLOWNESS


@pytest.fixture(autouse=True)
def server(configured):
    return configured("queues: [{name: lab}, {name: demo, parent: lab}, {name: other}]")


def reserve(gpus, begins, ends, *flags):
    return int(allot("reserve", "--gpus", gpus, "--from", begins, "--until", ends,
                     "--queue", "lab", *flags).stdout)


def other(*flags):
    return sleeper("--queue", "other", *flags)


def test_it_is_listed_and_shown_on_its_gpus_until_it_is_cancelled():
    first = reserve(3, "now", "1h")
    assert listed("reserve")[0].items() >= {
        "id": first, "queue": "lab", "gpus": 3, "active": True, "in_the_way": []}.items()
    assert allot("reserve", "list").stdout.splitlines()[1].split()[:3] == ["1", "lab", "3"]
    assert sorted(gpu["state"] for gpu in listed("gpus")) == ["free"] + ["reserved"] * 3
    assert "is reserved for queue lab" in allot("gpus").stdout
    job = other("--gpus", 2)
    assert "reserv" in allot("why", job).stdout
    allot("reserve", "cancel", first)
    assert listed("reserve", "--list") == [] and states(job) == ["running"]
    assert "there is no reservation 1" in refusal("reserve", "--cancel", first)
    assert [event["event"] for event in events()] == ["reserve", "submit", "unreserve", "start"]


def test_its_queue_and_those_below_may_use_it():
    reserve(4, "now", "1h")
    assert states(other("--preemptible"), sleeper("--queue", "demo", "--gpus", 4)) == [
        "waiting", "running"]


def test_others_use_the_gpus_only_if_they_will_be_gone_in_time():
    reserve(4, "1h", "2h")
    jobs = [other(), other("--time-limit", "90m"), other("--time-limit", "30m"),
            other("--preemptible")]
    assert states(*jobs) == ["waiting", "waiting", "running", "running"]


def test_a_preemptible_job_is_evicted_its_grace_before_the_start():
    quick = other("--gpus", 2, "--preemptible", "--stop-grace", "1m")
    slow = other("--gpus", 2, "--preemptible", "--stop-grace", "1h")
    reserve(4, "30m", "2h")
    reaches(slow, "waiting")
    assert evictions() == [(slow, "reservation", None)] and states(quick) == ["running"]
    assert "for reservation 1" in allot("why", slow).stdout


def test_the_server_wakes_itself_when_one_begins_and_ends():
    job = other("--gpus", 4, "--preemptible", "--stop-grace", "0.1s")
    reserve(4, f"{SLOWNESS}s", f"{2 * SLOWNESS}s")
    eventually(lambda: show(job)["attempt"] == 2)
    assert evictions() == [(job, "reservation", None)] and listed("reserve") == []


def test_a_firm_job_is_avoided_or_named_but_never_evicted():
    firm = other()
    reserve(3, "now", "1h")
    assert gpus_of(firm)[0] not in listed("reserve")[0]["set_aside"]
    done = allot("reserve", "--gpus", 1, "--until", "1h", "--queue", "lab")
    assert "job 1 (sleep) is firm, so it is not evicted" in done.stderr
    assert states(firm) == ["running"]


def test_a_gpu_is_reserved_once_at_a_time():
    reserve(3, "1h", "3h")
    assert "cannot reserve 2 GPUs: only 1 is in service and not reserved then" in refusal(
        "reserve", "--gpus", 2, "--from", "2h", "--until", "4h", "--queue", "other")
    assert reserve(4, "4h", "5h") == 2


def test_it_moves_off_a_gpu_that_fails():
    reserve(2, "1h", "2h")
    broken = listed("reserve")[0]["set_aside"][0]
    allot("fail", broken)
    moved = listed("reserve")[0]["set_aside"]
    assert len(moved) == 2 and broken not in moved


def test_it_outlasts_the_server_and_its_id_is_never_used_again(server):
    reserve(4, "now", "1h", "--models", "H100")
    allot("reserve", "cancel", reserve(1, "2h", "3h"))
    before, job = listed("reserve"), other()
    server.restart()
    assert listed("reserve") == before and states(job) == ["waiting"]
    allot("wait", submit("--queue", "demo", "--", "true"))
    assert reserve(1, "2h", "3h") == 3


def test_dates_are_in_the_users_time_zone():
    made = allot("reserve", "--gpus", 1, "--queue", "lab", "--from", "2099-03-01 09:00",
                 "--until", "17:30", env={**os.environ, "TZ": "XYZ-2"})
    assert listed("reserve")[0].items() >= {
        "id": int(made.stdout), "from": "2099-03-01T07:00:00.000Z",
        "until": "2099-03-01T15:30:00.000Z"}.items()


@pytest.mark.parametrize("flags, message", [
    ("--gpus 1 --queue lab", "needs --gpus and --until"),
    ("--gpus 1 --until 1h", "a reservation needs a queue"),
    ("--gpus 1 --until 1h --queue lob", 'did you mean "lab"?'),
    ("--gpus 0.5 --until 1h --queue lab", '--gpus: "0.5" is not a whole number'),
    ("--gpus 5 --until 1h --queue lab", "This machine has 4 x H100"),
    ("--gpus 1 --until 1h --queue lab --models A100", "cannot reserve 1 GPU of A100"),
    ("--gpus 1 --from 2h --until 1h", "is not after the start"),
    ("--gpus 1 --from 2001-01-01 --until 1h", "is in the past"),
    ("--gpus 1 --until 2099-02-30", "does not exist"),
    ("--gpus 1 --until 01/02/2099", "is not a time, such as"),
    ("--gpus 1 --until 90", "has no unit"),
    ("--gpus 1 --until 1h --list", "ask for one of these"),
    ("delete 1", "say `list`, or `cancel ID`"),
])
def test_a_bad_reservation_is_refused(flags, message):
    assert message in refusal("reserve", *flags.split())
    assert events() == []
