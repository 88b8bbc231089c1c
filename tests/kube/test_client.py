"""Answers that a real API server gives too rarely to test: a scripted one gives them here."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from harness import PATIENCE, Allot, eventually, run
from objects import pod
from surroundings import ALLOT

PODS = "/api/v1/pods"
JOBS = "/apis/batch/v1/namespaces/default/jobs"


class Handler(BaseHTTPRequestHandler):
    """Calls for pods and new Jobs are the test's to answer. Every other kind has no objects."""

    def do_GET(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.ended = threading.Event()
        if url.path in (PODS, JOBS):
            self.server.calls.put(self)
        elif "watch" in self.query:
            self.send_response(200)
            self.end_headers()
        else:
            self.answer(listing(1))
        self.ended.wait(2 * PATIENCE)

    do_POST = do_GET

    def answer(self, *lines, status=200, headers=()):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write("".join(json.dumps(line, separators=",:") + "\n"
                                 for line in lines).encode())
        self.ended.set()

    def log_message(self, *words):
        pass


def listing(version, *items, **meta):
    return {"items": items, "metadata": {"resourceVersion": str(version), **meta}}


def waiting(name, version=1):
    item = pod(name)
    del item["kind"]
    item["metadata"].update(uid=name, resourceVersion=str(version),
                            creationTimestamp="2026-01-01T00:00:00Z",
                            managedFields=[{"manager": 'a "]}\\'}])
    return {**item, "status": {"phase": "Pending"}}


@pytest.fixture
def scripted(tmp_path):
    """A function that returns the next call. The server's kubeconfig is in `tmp_path`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.block_on_close = False
        server.calls = queue.Queue()
        server.server_bind()
        server.server_activate()
        (tmp_path / "token").write_text("first")
        (tmp_path / "kubeconfig").write_text(f"""
            current-context: c
            contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
            clusters: [{{name: c, cluster: {{server: "http://127.0.0.1:{server.server_port}"}}}}]
            users: [{{name: u, user: {{tokenFile: token}}}}]""")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield lambda: server.calls.get(timeout=PATIENCE)
        server.shutdown()


@pytest.fixture
def shadow(scripted, tmp_path):
    allot = Allot(tmp_path / "allot", tmp_path / "kubeconfig", ["--shadow"]).launch()
    yield allot
    allot.stop()


def knows(allot, *names):
    allot.leads()
    eventually(lambda: {job["name"] for job in allot.listed("ps")}
               == {f"default/{name}" for name in names}, allot.jobs)


def test_a_list_is_read_page_by_page_and_again_if_it_expires(scripted, shadow):
    scripted().answer(listing(5, waiting("brief"), **{"continue": "a+b/="}))
    second = scripted()
    assert second.query["continue"] == "a+b/="
    shadow.answers("/readyz", 503)
    second.answer({"message": "too old"}, status=410)
    again = scripted()
    assert "continue" not in again.query
    again.answer(listing(7, waiting("a"), **{"continue": "more"}))
    scripted().answer(listing(7, waiting("b")))
    assert scripted().query["resourceVersion"] == "7"
    knows(shadow, "a", "b")


def test_a_watch_resumes_from_its_bookmark_and_lists_again_after_410(scripted, shadow):
    scripted().answer(listing(5, waiting("old")))
    scripted().answer({"type": "ADDED", "object": waiting("new", 6)},
                      {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "9"}}})
    scripted().answer(listing(12))
    watch = scripted()
    assert watch.query["resourceVersion"] == "9"
    knows(shadow, "old", "new")
    watch.answer({"type": "ERROR", "object": {"code": 410}})
    scripted().answer(listing(20, waiting("new", 6)))
    knows(shadow, "new")


def test_a_server_whose_version_went_backwards_is_listed_again(scripted, shadow):
    scripted().answer(listing(100, waiting("lost", 100)))
    scripted().answer()
    scripted().answer(listing(99))
    again = scripted()
    assert "watch" not in again.query
    again.answer(listing(99, waiting("restored")))
    knows(shadow, "restored")


def test_errors_and_nonsense_are_outlasted(scripted, shadow):
    scripted().answer({"message": "etcd is down"}, status=500)
    scripted().answer("<html>")
    scripted().answer(listing(1, waiting("a")))
    scripted().answer("<html>")
    scripted().answer(listing(2, waiting("b")))
    knows(shadow, "b")


def test_a_call_is_sent_again_after_429_and_with_a_new_token_after_401(scripted, tmp_path):
    def serve():
        scripted().answer(status=429, headers=[("Retry-After", "1")])
        call = scripted()
        (tmp_path / "token").write_text("second")
        call.answer(status=401)
        call = scripted()
        call.answer({"metadata": {"name": call.headers["Authorization"]}}, status=201)

    threading.Thread(target=serve, daemon=True).start()
    done = run(ALLOT, "submit", "--image", "i", "--kubeconfig", tmp_path / "kubeconfig")
    assert done.stdout == "default/Bearer second\n"


def test_a_retry_after_that_is_too_long_is_not_waited_for(scripted, tmp_path):
    threading.Thread(daemon=True, target=lambda: scripted().answer(
        {"message": "come back later"}, status=429, headers=[("Retry-After", "600")])).start()
    done = run(ALLOT, "submit", "--image", "i", "--kubeconfig", tmp_path / "kubeconfig", status=1)
    assert "come back later" in done.stderr
