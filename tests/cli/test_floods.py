"""One user who asks too much is refused by name, and the others are served."""

import json
import select
from contextlib import ExitStack

import pytest

from support import eventually, listed

WAIT = b"GET /v1/jobs/1/wait HTTP/1.0\r\n\r\n"


@pytest.fixture
def cramped(unstarted_lab):
    """With 512 descriptors, a user may have 32 requests open, and 128 connections may idle."""
    server = unstarted_lab.server
    server.wrapper = [*server.wrapper, "prlimit", "--nofile=512"]
    return unstarted_lab.start()


def answered(connections):
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    ready = dict(poll.poll(0))
    return [connection for connection in connections if connection.fileno() in ready]


def is_served(user):
    return user.output(user.shell("echo served")) == "served\n"


def test_idle_connections_push_out_only_their_users_own(cramped):
    with ExitStack() as stack:
        slow = stack.enter_context(cramped.bob.connect(b"GET /v1/jobs HT"))
        idle = [stack.enter_context(cramped.ada.connect()) for _ in range(600)]
        assert is_served(cramped.bob)
        assert idle[0].recv(1) == b"" and not answered(idle[-10:])
        slow.sendall(b"TP/1.0\r\n\r\n")
        assert b" 200 " in slow.recv(100)


def test_a_user_with_too_many_waits_can_still_cancel(cramped):
    job = cramped.ada.submit("--", "sleep", 600)
    with ExitStack() as stack:
        waits = [stack.enter_context(cramped.ada.connect(WAIT)) for _ in range(40)]
        eventually(lambda: len(answered(waits)) == 8)
        assert is_served(cramped.bob)
        cramped.ada.allot("cancel", job)
        answers = [wait.makefile("rb").read() for wait in waits]
    assert sum(b'"cancelled"' in answer for answer in answers) == 32
    assert sum(b"at the limit of 32 requests that wait" in answer for answer in answers) == 8


def test_bodies_under_way_are_limited_for_each_user(lab):
    size = 15 << 20
    head = f"POST /v1/jobs HTTP/1.0\r\nContent-Length: {size + 1}\r\n\r\n".encode()
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(lab.ada.connect(head + b" " * size))
        status, answer = lab.ada.http("POST", "/v1/jobs", " " * size)
        assert status == 429 and "ada is at the limit of 64 MiB" in answer["error"]
        assert lab.bob.http("POST", "/v1/jobs", " " * (5 << 20) + '{"command": "true"}')[0] == 201
    assert eventually(lambda: lab.ada.http("POST", "/v1/jobs", " " * (5 << 20) + "[]")[0] == 400)


def test_costly_requests_take_turns_with_another_users(lab):
    body = json.dumps({"jobs": [{"command": "true", "gpus": 9}] * 100})
    request = f"POST /v1/dry-run HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    with ExitStack() as stack:
        costly = [stack.enter_context(lab.ada.connect(request)) for _ in range(300)]
        assert lab.bob.http("GET", "/v1/jobs") == (200, [])
        # In the order of arrival, all of these would have come first.
        assert len(answered(costly)) < len(costly)


@pytest.mark.parametrize("body, status, message", [
    ({"jobs": [{"command": "true"}] * 10_000}, 429, "10001 jobs waiting or running"),
    ({"jobs": [{"command": "true"}] * 300, "submitter": {"environment": ["A=" + "a" * 2**20]}},
     429, "above the limit of 256 MiB"),
    ({"command": ["echo", "a" * 2**18]}, 400, "above the limit of 256 KiB"),
    ({"command": "true", "env": "A=|" * 2**19}, 400, "env is above the limit"),
    ({"command": "true", "roles": "[&n0 [1, 1], " + ", ".join(
        f"&n{level + 1} [*n{level}, *n{level}]" for level in range(16)) + "]"},
     400, "aliases expand past the limit of 1 MiB"),
    ({"command": [0] * 1_000_000}, 400, "limit of 1000000 values"),
    ({"env": {f"V{number}": 1 for number in range(1001)}}, 400, "limit of 1000 keys"),
    ({"a" * 256: []}, 400, "limit of 255 bytes in a key"),
], ids=["jobs", "environments", "command", "env", "aliases", "values", "keys", "key"])
def test_a_submission_that_is_too_large_leaves_nothing(lab, body, status, message):
    lab.ada.submit("--", "sleep", 600)
    answer = lab.ada.http("POST", "/v1/jobs", body)
    assert answer[0] == status and message in answer[1]["error"]
    assert len(listed("ps", "--all")) == 1 and is_served(lab.bob)


def test_jobs_that_have_ended_do_not_count(lab):
    lab.ada.allot("wait", lab.ada.submit("--", "true"))
    # Their number passes, so it is the first of them that is refused.
    status, answer = lab.ada.http("POST", "/v1/jobs", {"jobs": [{}] * 10_000})
    assert (status, answer) == (400, {"error": "the job has no command", "index": 0})


def test_refused_jobs_cannot_fill_the_server_with_constraints(lab):
    def select_labels(user, first, count):
        labels = [f"label{number}=x" for number in range(first, first + count)]
        return user.http("POST", "/v1/jobs", {"command": "true", "selector": labels})

    assert {select_labels(lab.ada, first, 500)[0] for first in range(0, 10_000, 500)} == {422}
    status, answer = select_labels(lab.ada, 10_000, 1)
    assert status == 400 and "10000 different constraints" in answer["error"]
    assert select_labels(lab.ada, 0, 1)[0] == select_labels(lab.bob, 10_000, 1)[0] == 422
    assert is_served(lab.ada)


def test_what_tasks_fill_in_counts_in_their_users_ration(lab):
    array = {"command": "{a}" * 2000, "params": [{"a": "x" * 1000}] * 16, "not_before": "1d"}
    status, answer = lab.ada.http("POST", "/v1/jobs", {"jobs": [array] * 10})
    assert status == 429 and "above the limit of 256 MiB" in answer["error"]
    assert lab.ada.http("POST", "/v1/jobs", array)[0] == 201
