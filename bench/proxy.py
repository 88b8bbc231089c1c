"""Times a service through allot's proxy, beside a direct connection to the same replica.

Client and replica are Python, so requests a second are bounded by them; the differences are the
proxy's. Each figure is the median of several rounds, which alternate between the two ways.
Then it counts the requests lost while a service sleeps, wakes and is evicted, and fails if any is.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from threading import Event, Thread

from program import ALLOT, private_server

SMALL = 100
LARGE = 1 << 30
BLOCK = bytes(1 << 20)
CLIENTS = 8


def head_for(size: int) -> bytes:
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size


def answer(connection: socket.socket) -> None:
    """To GET /SIZE, with that many bytes."""
    with connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while request := connection.recv(4096):
            size = int(request.split()[1][1:])
            connection.sendall(head_for(size) + BLOCK[:size % len(BLOCK)])
            for _ in range(size // len(BLOCK)):
                connection.sendall(BLOCK)


def replica() -> None:
    with socket.create_server(("127.0.0.1", int(os.environ["ALLOT_PORT"]))) as listener:
        while True:
            Thread(target=answer, args=[listener.accept()[0]]).start()


def connect(port: int) -> socket.socket:
    connection = socket.socket()
    connection.connect(("127.0.0.1", port))
    return connection


def fetch(connection: socket.socket, size: int) -> None:
    connection.sendall(b"GET /%d HTTP/1.1\r\nHost: bench\r\n\r\n" % size)
    left = whole = len(head_for(size)) + size
    buffer = bytearray(min(whole, len(BLOCK)))
    while left > 0:
        got = connection.recv_into(buffer)
        if got == 0:
            raise ConnectionError("the reply was cut short")
        if left == whole and not buffer.startswith(b"HTTP/1.1 200"):
            raise ConnectionError("the request was refused")
        left -= got


def fetch_anew(port: int, size: int = SMALL) -> None:
    with connect(port) as connection:
        fetch(connection, size)


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def requests_in_a_second(port: int) -> int:
    count, end = 0, time.monotonic() + 1
    with connect(port) as connection:
        while time.monotonic() < end:
            fetch(connection, SMALL)
            count += 1
    return count


def one_round(port: int) -> dict[str, float]:
    with connect(port) as connection:
        kept = [seconds(lambda: fetch(connection, SMALL)) * 1e6 for _ in range(5000)]
    fresh = [seconds(lambda: fetch_anew(port)) * 1e6 for _ in range(500)]
    with Pool(CLIENTS) as pool:
        rate = sum(pool.map(requests_in_a_second, [port] * CLIENTS, 1))
    return {"A request on an open connection, median, us": statistics.median(kept),
            "The same, p99, us": statistics.quantiles(kept, n=100)[98],
            "A request on a new connection, median, us": statistics.median(fresh),
            f"Requests a second, from {CLIENTS} clients": rate,
            "One large reply, MB/s": LARGE / 1e6 / seconds(lambda: fetch_anew(port, LARGE))}


def allot(*arguments: str) -> str:
    return subprocess.check_output([ALLOT, *arguments], text=True).strip()


@contextmanager
def service(*flags: str) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    job = allot("submit", "--port", str(port), *flags, "--", sys.executable,
                os.path.abspath(__file__), "--replica")
    try:
        yield job, port
    finally:
        allot("cancel", job)
        subprocess.run([ALLOT, "wait", job], stderr=subprocess.DEVNULL)


def compare(rounds: int) -> None:
    with service() as (job, port):
        allot("wait", "--ready", job)
        own_port = json.loads(allot("show", job, "--json"))["placement"][0]["port"]
        results = [(one_round(own_port), one_round(port)) for _ in range(rounds)]
    print("| Figure | Direct | Through allot | Difference |\n|---|---|---|---|")
    for name in results[0][0]:
        direct, proxied = (statistics.median(pair[way][name] for pair in results) for way in (0, 1))
        print(f"| {name} | {direct:,.0f} | {proxied:,.0f} | {proxied - direct:+,.0f} |")


def await_sleep(job: str) -> None:
    while json.loads(allot("show", job, "--json"))["state"] != "asleep":
        time.sleep(0.02)


def keep_asking(port: int, enough: Event) -> Counter[str]:
    """Every other request is on a connection that is kept alive."""
    tally: Counter[str] = Counter()
    with connect(port) as kept:
        while not enough.is_set():
            for request in (partial(fetch, kept, SMALL), partial(fetch_anew, port)):
                try:
                    request()
                    tally["answered"] += 1
                except OSError:
                    tally["lost"] += 1
            time.sleep(0.001)
    return tally


def evict_under_load(port: int) -> Counter[str]:
    enough = Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_asking, port, enough) for _ in range(CLIENTS)]
        try:
            allot("wait", allot("submit", "--priority", "1", "--", "true"))
        finally:
            enough.set()
    return sum((client.result() for client in clients), Counter())


def cycle(count: int) -> int:
    """Returns how many requests were lost."""
    wakes: list[float] = []
    tally: Counter[str] = Counter()
    with service("--sleep-after", "0.2s", "--preemptible") as (job, port):
        for _ in range(count):
            wakes.append(seconds(lambda: fetch_anew(port)))
            tally += evict_under_load(port)
            await_sleep(job)
        events = Counter(event["event"]
                         for event in map(json.loads, allot("events", "--json").splitlines())
                         if event["id"] == int(job))
    print(f"\nA request that wakes the service: {statistics.median(wakes) * 1000:.0f} ms, "
          "with the start of Python")
    print(f"{events['sleep']} sleeps, {events['start']} starts and {events['evict']} evictions: "
          f"{tally['answered'] + count:,} requests answered, {tally['lost']} lost")
    return tally["lost"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cycles", type=int, default=100, help="of waking, eviction and sleep")
    parser.add_argument("--replica", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.replica:
        replica()
    with tempfile.TemporaryDirectory() as folder, private_server(Path(folder), "--pretend=1xH100"):
        compare(arguments.rounds)
        sys.exit(cycle(arguments.cycles) > 0)


if __name__ == "__main__":
    main()
