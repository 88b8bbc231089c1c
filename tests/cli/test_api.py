"""The HTTP API, and who may use it."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from calls import connect
from support import PATIENCE, allot, eventually, listed, output, sleeper, submit
from surroundings import ALLOT, need

NOBODY = 65534


def http(line, body="", headers=None, path="allot.sock"):
    headers = headers or f"Content-Length: {len(body)}"
    with connect(path) as connection:
        connection.sendall(f"{line} HTTP/1.1\r\nHost: allot\r\nConnection: close\r\n"
                           f"{headers}\r\n\r\n{body}".encode())
        head, reply = connection.makefile("rb").read().split(b"\r\n\r\n", 1)
    return int(head.split()[1]), json.loads(reply)


def test_a_job_is_its_keys_as_json(server):
    assert http("POST /v1/jobs", '{"command": "echo $PWD", "gpus": 0.5, "time_limit": 60}') == (
        201, {"id": 1})
    assert http("GET /v1/jobs/1/wait")[1]["time_limit"] == "1m"
    assert output(1) == "/\n"


@pytest.mark.parametrize("line, body, headers, status, message", [
    ("POST /v1/jobs", "{", None, 400, "not valid JSON"),
    ("POST /v1/jobs", "[]", None, 400, "must be a JSON object"),
    ("POST /v1/jobs", "[" * 9999, None, 400, "nests too deep"),
    ("POST /v1/jobs", '{"comand": "x"}', None, 400, 'did you mean "command"'),
    ("POST /v1/jobs", '{"command": ["a\\u0000"]}', None, 400, "NUL"),
    ("POST /v1/jobs", '{"command": [{"bytes": ["x"]}]}', None, 400, "not a single value"),
    ("POST /v1/jobs", '{"command": "x", "submitter": 3}', None, 400, "not a map"),
    ("POST /v1/jobs", '{"command": "x", "gpus": 9}', None, 422, "can never run"),
    ("POST /v1/jobs", "", "Content-Length: 99999999", 413, "16 MiB"),
    ("POST /v1/jobs", "", "Content-Length: 0\r\nContent-Length: 2", 400, "more than once"),
    ("POST /v1/jobs", "", "Content-Length: 0\r\nTransfer-Encoding: chunked", 400, "more than"),
    ("GET /v1/gpus%00x", "", None, 404, "no route"),
    ("GET /v1/jobs/2", "", None, 404, "there is no job 2"),
    ("GET /v1/jobs/1/cancel", "", None, 405, "no route"),
    ("GET /v1/jobs/1/launch", "", None, 403, "only the job's own"),
    ("POST /v1/jobs/1/exit", "{}", None, 403, "only the job's own"),
    ("GET /v1/events?after=x", "", None, 400, "not a whole number"),
], ids=lambda value: str(value)[:24])
def test_a_bad_request_is_refused_and_changes_nothing(server, line, body, headers, status, message):
    sleeper()
    answer = http(line, body, headers)
    assert answer[0] == status and message in answer[1]["error"]
    assert [job["state"] for job in listed("ps", "--all")] == ["running"]


@pytest.mark.parametrize("flags", [[], ["--output", "out"]], ids=["log", "output"])
def test_a_log_is_read_from_an_offset_or_by_its_tail(server, flags):
    whole = output(submit(*flags, "--", "seq", 200_000)).encode()
    assert whole == "".join(f"{number + 1}\n" for number in range(200_000)).encode()
    for query, part in [("tail=7", b"200000\n"), ("tail=0", b""), ("offset=2", whole[2:][:2**20]),
                        ("tail=9999999", whole[-2**20:]), ("offset=9999999", b"")]:
        with connect() as connection:
            connection.sendall(f"GET /v1/jobs/1/logs?{query} HTTP/1.0\r\n\r\n".encode())
            assert connection.makefile("rb").read().split(b"\r\n\r\n", 1)[1] == part
    assert http("GET /v1/jobs/1/logs?tail=1&offset=1")[0] == 400


def test_a_log_that_is_gone_says_so(server):
    allot("wait", submit("--", "echo"))
    (server.state / "logs/1.log").unlink()
    assert "no longer kept" in allot("logs", 1, status=1).stderr


def test_a_page_of_large_jobs_ends_early_and_a_list_has_them_all(server):
    job = {"command": ["true", *["a" * 100_000] * 10], "gpus": 4}
    submit("--gpus", 4, "--", "sleep", 600)
    assert http("POST /v1/jobs", json.dumps({"jobs": [job] * 6}))[0] == 201
    assert len(http("GET /v1/jobs")[1]) == len(http("GET /v1/jobs?all=1")[1]) == 6
    assert [job["id"] for job in listed("ps", "--all")] == list(range(1, 8))


def test_clients_that_stall_or_leave_hold_up_nothing(server):
    sleeper()
    before = server.descriptors()
    clients = [connect() for _ in range(40)]
    for index, client in enumerate(clients):
        client.sendall(b"GET /v1/jobs/1/wait HTTP/1.0\r\n" + b"\r\n" * (index % 2))
    allot("wait", submit("--", "true"))
    for client in clients:
        client.close()
    eventually(lambda: server.descriptors() <= before)


def test_a_server_needs_no_root_and_no_flags_and_serves_only_its_user():
    need(os.geteuid() == 0, "root, to act as two users")
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        program = shutil.copy(ALLOT, home)
        as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": home,
                     "env": {"HOME": home, "PATH": "/usr/bin:/bin"}}
        path = Path(home, ".local/state/allot/allot.sock")
        server = subprocess.Popen([program, "serve", "--pretend", "1xT4"], **as_nobody,
                                  stderr=subprocess.PIPE, text=True)
        try:
            assert "pretend" in server.stderr.readline()
            job = submit("--", "id", "-u", program=program, **as_nobody)
            assert allot("logs", "-f", job, program=program, **as_nobody).stdout == f"{NOBODY}\n"
            assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (
                0o600, 0o700)
            assert http("GET /v1/jobs", path=path)[0] == 403
            assert "serves only nobody" in allot("ps", "--socket", path, status=1).stderr
        finally:
            server.terminate()
            server.communicate(timeout=PATIENCE)
