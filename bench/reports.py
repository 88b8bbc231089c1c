"""Times reports on a server whose journal holds a year, beside a fold of the same events.

The year is a replay of 100,000 jobs by 50 users on 32 nodes, copied into the server's journal.
"""

import json
import os
import random
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from program import ALLOT, private_server

DAY = 86400
JOBS = 100_000
REPORTS = ["capacity --by node", "usage --by user", "usage --by day", "stages"]


def timed(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run([ALLOT, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def number(query: str) -> int:
    with closing(sqlite3.connect("state/journal.db")) as database:
        return int(database.execute(query).fetchone()[0] or 0)


def wait_for(query: str, least: int) -> None:
    while number(query) < least:
        time.sleep(0.2)


@contextmanager
def server(config: str = "{}") -> Iterator[None]:
    Path("config.yaml").write_text(config)
    with private_server(Path.cwd(), "--pretend=8xH100", "--config=config.yaml"):
        yield


def make_a_year() -> None:
    dice = random.Random(1)
    Path("jobs.csv").write_text("user,gpus,memory,submit,duration\n" + "".join(
        f"u{dice.randrange(50)},{dice.choice([1, 1, 2, 4, 8])},{dice.randint(1, 4) * 64}G,"
        f"{index * 365 * DAY // JOBS},{int(dice.expovariate(1 / 20_000)) + 60}\n"
        for index in range(JOBS)))
    Path("year.yaml").write_text(
        "{nodes: [{name: n, count: 32, gpus: 8, model: H100, memory: 1T}], until: 365d}")
    timed("sim", "year.yaml", "--jobs=jobs.csv", "--events=events", "--accounts")
    with server():
        pass
    with closing(sqlite3.connect("state/journal.db")) as database, database:
        database.execute("UPDATE journal SET origin_ms = origin_ms - ?", [365 * DAY * 1000])
        database.execute("DELETE FROM accounts")
        for line in Path("events").read_text().splitlines():
            event = json.loads(line)
            if "job" in event:
                event["id"] = 10**6 + int(event["job"].split("-")[1])
            table = "accounts" if event["event"] == "account" else "events"
            database.execute(f"INSERT INTO {table} (t_ms, event) VALUES (?, ?)",
                             [round(event["t"] * 1000), json.dumps(event)])


def submissions() -> str:
    times = [timed("submit", "--", "true") * 1000 for _ in range(300)]
    return f"{statistics.median(times):.1f} ms, p99 {statistics.quantiles(times, n=100)[98]:.1f} ms"


def submissions_beside_reports() -> str:
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(submissions)
        while not result.done():
            seconds = timed("report", "stages", "--by=job", "--csv")
    return f"{result.result()}; that report takes {seconds:.1f} s"


def mib_in_use() -> float:
    pages = number("PRAGMA page_count") - number("PRAGMA freelist_count")
    return pages * number("PRAGMA page_size") / 2**20


def main() -> None:
    make_a_year()
    print(number("SELECT count(*) FROM events") + number("SELECT count(*) FROM accounts"), "events")
    with server():
        began = time.perf_counter()
        wait_for("SELECT count(*) FROM sheets WHERE name = 'nodes'", 364)
        print(f"Making a year's balances at once: {time.perf_counter() - began:.1f} s")
        for report in REPORTS:
            words = ["report", *report.split()]
            month, year = (statistics.median(timed(*words, "--from", span) for _ in range(11))
                           for span in ["30d", "364d"])
            print(f"{report}: a month {month * 1000:.0f} ms, a year {year * 1000:.0f} ms, "
                  f"from the events {timed(*words, '--events=events'):.1f} s")
        print("A submission alone:", submissions())
        print("Beside the slowest report, made without pause:", submissions_beside_reports())
        print(f"The journal: {mib_in_use():.0f} MiB")
    with server("journal: {retention: 30d}"):
        for table in ["events", "accounts"]:
            wait_for(f"SELECT t_ms FROM {table} ORDER BY seq LIMIT 1", 334 * DAY * 1000)
        print(f"With a retention of 30 days: {mib_in_use():.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="allot-bench-") as folder:
        os.chdir(folder)
        main()
