"""What passes between a service's clients and its replicas."""

import re
import resource
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from serving import REPLICA, SLEEPY, Service, arrivals, ask, let_time_pass, read_all
from support import allot, ended, eventually, finish, listed, show, sleeper, story
from surroundings import SANITIZER

GET = b"GET / HTTP/1.1\r\n\r\n"


@pytest.fixture
def service(server):
    return Service(*SLEEPY)


def peak_kib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1])


def test_a_stream_arrives_as_it_is_made_and_its_pauses_are_not_idleness(service):
    with service.connect() as connection:
        connection.request("GET", "/stream/go")
        answer = connection.getresponse()
        assert answer.readline() == b"first\n"
        let_time_pass()
        assert show(service.id)["state"] == "running"
        Path("go").touch()
        assert answer.read() == b"last\n"


def test_a_connection_that_is_kept_alive_outlasts_a_sleep(service):
    with service.connect() as connection:
        assert ask(connection) == (200, b"1.0")
        first = connection.sock
        service.sleeps()
        assert ask(connection) == (200, b"2.0") and connection.sock is first


def test_the_end_of_each_kind_of_message_is_found(service):
    requests = [b"HEAD / HTTP/1.1\r\n\r\n",
                b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
                b"1\r\na\r\n1\r\nb\r\n0\r\n\r\n",
                b"POST /continue HTTP/1.1\r\ncontent-length:  2 \r\n\r\ncd\r\n", GET]
    with service.socket() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in b"".join(requests):
            connection.send(bytes([byte]))
        got = b""
        while got.count(b"200 OK") < 4 or not got.endswith(b".0"):
            got += connection.recv(4096)
        assert re.search(rb"\.0abHTTP/1.1 100 Continue.*\.0cdHTTP", got, re.S)
        service.sleeps()
        connection.sendall(b"GET /old HTTP/1.1\r\n\r\n")
        assert re.fullmatch(rb"HTTP/1.0 200 OK\r\n\r\n\d+\.0", read_all(connection))


@pytest.mark.parametrize("request_bytes, reply_end", [
    (b"\x00not http\nat all", b"\x00NOT HTTP\nAT ALL"),
    (b"Say it\n" * 300000, b"SAY IT\n" * 300000),
    (GET, b"\r\n\r\n1.0")], ids=["binary", "text", "http"])
def test_a_half_close_passes(service, request_bytes, reply_end):
    connection = service.socket(request_bytes)
    connection.shutdown(socket.SHUT_WR)
    assert read_all(connection).endswith(reply_end)
    service.sleeps()


def test_a_replica_may_speak_first(server):
    with Service(*SLEEPY, command=[*REPLICA, "greets"]).socket() as connection:
        assert connection.recv(100) == b"hello\n"


def test_a_look_at_the_port_wakes_nothing_and_a_silent_client_keeps_nothing_awake(service):
    service.socket().close()
    let_time_pass()
    assert story(service.id) == ["submit"]
    with service.socket() as silent:
        eventually(lambda: "sleep" in story(service.id))
        silent.sendall(b"GET /old HTTP/1.1\r\n\r\n")
        assert read_all(silent).endswith(b"2.0")


@pytest.mark.parametrize("grace", ["1h", "0.5s"])
def test_a_websocket_is_idle_only_after_a_lull_of_stop_grace(server, grace):
    service = Service(*SLEEPY, "--stop-grace", grace)
    with service.socket(b"GET /upgrade HTTP/1.1\r\n\r\n\x81one") as connection:
        stream = connection.makefile("rb")
        while stream.readline().strip():
            pass
        assert stream.read(4) == b"\x81one"
        if grace == "1h":
            let_time_pass()
            connection.sendall(b"\x81two")
            assert stream.read(4) == b"\x81two"
        else:
            assert stream.read() == b""
        stream.close()
    service.sleeps()


def test_a_slow_reader_holds_its_replica_back_and_nobody_else(server, service):
    service.ask()
    before = peak_kib(server)
    with service.connect() as slow:
        slow.request("GET", "/flood/300")
        answer = slow.getresponse()
        body = bytes(range(256)) * 4096
        assert service.ask("/", body)[1].endswith(body)
        assert sum(len(block) for block in iter(lambda: answer.read(1 << 20), b"")) == 300 << 20
    assert peak_kib(server) - before < 100 << 10


def test_a_request_that_a_healthy_replica_drops_is_not_repeated(service):
    Path("go").touch()
    status, body = service.ask("/hang-up/go", b"")
    assert status == 502 and b"without an answer" in body and len(arrivals("go")) == 1


def test_a_reply_that_has_begun_is_cut_and_not_repeated(service):
    connection = service.socket(b"GET /stream/go HTTP/1.1\r\n\r\n")
    arrivals("go")
    allot("fail", show(service.id)["placement"][0]["gpus"][0])
    assert read_all(connection).endswith(b"first\n\r\n") and len(arrivals("go")) == 1


def test_only_so_many_requests_are_held(server):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    blocker, service = sleeper("--gpus", 4), Service(*SLEEPY, "--concurrency", 8)
    with ExitStack() as stack:
        held = [stack.enter_context(service.socket(GET)) for _ in range(1024)]
        service.has(held=1024)
        status, body = service.ask()
        assert status == 503 and b"1024 requests are waiting" in body
        finish(blocker)
        assert all(connection.recv(100).startswith(b"HTTP/1.1 200") for connection in held)


def test_connections_leave_the_server_its_descriptors(unstarted):
    unstarted.wrapper = ["prlimit", "--nofile=480"]
    unstarted.start()
    blocker, service = sleeper("--gpus", 4), Service(*SLEEPY)
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(service.socket(GET))
        service.has(held=40)
        assert b"too many connections" in service.ask()[1]
        for _ in range(500):
            stack.enter_context(service.socket())
        assert ended(int(allot("submit", "--gpus", 0, "--", "true").stdout))["exit_code"] == 0
        finish(blocker)
        service.has(held=0, active=0)
        assert service.ask()[0] == 200  # in the place of one that is now idle


@pytest.mark.skipif(SANITIZER == "tsan", reason="ThreadSanitizer's own thread wakes")
def test_an_idle_service_costs_no_wake_ups_and_leaks_no_descriptors(server):
    service = Service(*SLEEPY)
    service.ask()
    service.sleeps()
    asleep = server.descriptors()
    for _ in range(20):
        service.ask()
    service.sleeps()
    eventually(lambda: server.descriptors() <= asleep)
    assert listed("ps")[0]["traffic"] == {"held": 0, "active": 0}
    server.rests(1.1, every_thread=True)
