"""Services whose replicas are replica.py, and their clients."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from support import PATIENCE, events, eventually, reaches, show, submit
from surroundings import free_port

REPLICA = [sys.executable, "-SI", Path(__file__).with_name("replica.py")]
SLEEPY = ["--sleep-after", "0.05s"]
background = ThreadPoolExecutor(16)


class Service:
    def __init__(self, *flags, command=REPLICA):
        self.port = free_port()
        self.id = submit("--port", self.port, *flags, *(["--", *command] if command else []))

    def socket(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(data)
        return connection

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))

    def ask(self, path="/", body=None):
        """The status and the body of the answer."""
        with self.connect() as connection:
            return ask(connection, path, body)

    def ask_later(self, path="/", body=None):
        return background.submit(self.ask, path, body)

    def has(self, **traffic):
        eventually(lambda: show(self.id)["traffic"].items() >= traffic.items())

    def has_replicas(self, count):
        eventually(lambda: len(show(self.id)["placement"]) == count)

    def sleeps(self):
        reaches(self.id, "asleep")

    def sizes(self):
        """Each event that says what it holds, with its number of replicas."""
        return [(event["event"], len(event.get("replicas", []))) for event in events()
                if event["id"] == self.id
                and event["event"] in ("start", "resize", "stop", "sleep", "cancel", "finish")]


def ask(connection, path="/", body=None):
    connection.request("GET" if body is None else "POST", path, body)
    answer = connection.getresponse()
    return answer.status, answer.read()


def arrivals(name, count=1):
    """The replicas that have got to a request which waits for that file, once there are so many."""
    path = Path(f"{name}.at")
    eventually(lambda: path.exists() and len(path.read_text().split()) >= count)
    return path.read_text().split()


def read_all(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()


def let_time_pass():
    """For longer than SLEEPY's sleep_after, as the server itself counts it."""
    clock = Service(*SLEEPY, "--gpus", 0, "--name", "clock")
    clock.ask()
    clock.sleeps()


def check_never_overbooked():
    held = {}
    for event in events():
        if event["event"] in ("start", "resize"):
            assert (event["id"] in held) == (event["event"] == "resize"), event
            held[event["id"]] = [(gpu, replica.get("share", 1)) for replica in event["replicas"]
                                 for gpu in replica["gpus"]]
        elif event["event"] in ("stop", "sleep", "finish", "cancel"):
            held.pop(event["id"], None)
        parts = [part for job in held.values() for part in job]
        assert all(sum(share for other, share in parts if other == gpu) <= 1 for gpu, _ in parts)
