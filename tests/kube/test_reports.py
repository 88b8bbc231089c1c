"""Reports, metrics and the dashboard's routes on a cluster."""

import json
import resource
import sqlite3
from contextlib import closing

import pytest

from exporters import StandInExporters, card
from harness import eventually, run
from objects import node, pod, queue
from openapi import check, operations
from surroundings import ALLOT


def rows(report):
    return {row[report["by"]]: row for row in report["rows"]}


def stopped_beside_a_job(cluster, clock_moves_by):
    """An allot that has accounted for the pod `job`. To its journal, those seconds then pass."""
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("job", 8))
    eventually(lambda: allot.listed("report", "usage")["total"]["gpu_hours"] > 0)
    allot.stop()
    with closing(sqlite3.connect(allot.state / "cluster.db")) as database, database:
        database.execute("UPDATE journal SET origin_ms = origin_ms - ?", [clock_moves_by * 1000])
    return allot


def test_a_clusters_accounts_add_up_and_can_be_rebuilt(cluster, tmp_path):
    cluster.create(node("n", memory="512Gi"), pod("theirs", 1, nodeName="n", schedulerName="x"))
    allot = cluster.start(config={"prices": {"H100": 2}})
    cluster.run(pod("hog", 5, memory="448Gi"))
    cluster.create(pod("late", 2, memory="128Gi"))
    cluster.waits("late")
    eventually(lambda: allot.listed("report", "capacity")["gpu_seconds"]["stranded"]["memory"] > 0)
    now = allot.listed("report", "capacity", "--gpus", 1)["now"]
    assert now["shortages"][0]["message"] == "64 GiB of memory more on n would free 2 GPUs"
    assert (now["capacity"], now["gpus"]["busy"], now["fit"]["replicas"]) == (8, 6, 2)
    assert set(rows(allot.listed("report", "usage", "--by", "queue"))) == {
        "default", "(other schedulers)"}
    assert allot.listed("report", "stages")["total"]["readying"]["count"] == 1

    last = allot.listed("report", "usage")["to"]
    (tmp_path / "events").write_text(allot("events", "--json", "--accounts").stdout)
    lines = list(map(json.loads, (tmp_path / "events").read_text().splitlines()))
    first = next(line["time"] for line in lines if line["event"] == "account")
    span = ["--from", first, "--to", last]
    live = allot.listed("report", "capacity", *span)
    rebuilt = json.loads(run(ALLOT, "report", "capacity", "--json", *span,
                             "--events", tmp_path / "events").stdout)
    assert live["rows"] == rebuilt["rows"]
    assert live["capacity_gpu_seconds"] == pytest.approx(8 * live["seconds"], abs=0.01)


def test_the_time_in_which_no_allot_led_is_not_counted(cluster):
    allot = stopped_beside_a_job(cluster, clock_moves_by=86400)
    cluster.end("job")
    report = allot.start().listed("report", "capacity")
    assert report["seconds"] > 86400 and 0 < report["capacity_gpu_seconds"] < 8 * 600


def test_a_token_sees_no_other_namespace_in_any_of_them(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("secret", 4, namespace="hidden"), pod("mine", 2, namespace="own"))
    cluster.create(pod("secret-too", 8, namespace="hidden"))
    token = cluster.user("stranger", "own")
    eventually(lambda: set(rows(allot.listed("report", "usage", token=token))) == {
        "own", "(others)"})
    for path in ["/v1/overview", "/v1/reports/capacity?by=queue", "/v1/reports/stages?by=job",
                 "/v1/reports/usage?by=queue", "/v1/events"]:
        status, text = allot.http(path, token)
        assert status == 200 and "hidden" not in text and "secret" not in text, path
    overview = json.loads(allot.http("/v1/overview", token)[1])
    assert [job["name"] for job in overview["jobs"]] == ["own/mine"]
    assert sorted(("job" in part, part["class"]) for gpu in overview["nodes"][0]["gpus"]
                  for part in gpu if part["class"] == "busy").count((False, "busy")) == 4
    assert [allot.http(path, token)[0] for path in ["/metrics", "/v1/accounts"]] == [403, 403]
    assert [allot.http(path)[0] for path in ["/", "/dashboard.js", "/metrics"]] == [200, 200, 401]
    assert allot("dashboard").stdout == allot.url + "/\n"


def test_a_victim_learns_only_the_id_of_a_job_in_a_namespace_that_it_cannot_see(cluster):
    cluster.create(node("n"), queue("a", quota=0), queue("b", quota=8))
    allot = cluster.start()
    cluster.run(pod("mine", 8, namespace="own", queue="a", preemptible=True))
    cluster.run(pod("secret", 8, namespace="hidden", queue="b"))
    [evict] = [event for event in map(json.loads, allot("events", "--json").stdout.splitlines())
               if event["event"] == "evict"]
    assert (evict["for"], evict["for_namespace"]) == ("hidden/secret", "hidden")
    token = cluster.user("stranger", "own")
    assert f'"for":"job {evict["for_id"]}"' in allot.http("/v1/events", token)[1]
    for path in ["/v1/events", "/v1/jobs?all=1", f"/v1/jobs/{evict['id']}"]:
        status, text = allot.http(path, token)
        assert status == 200 and "hidden" not in text and "secret" not in text, path


def test_the_leader_has_the_metrics_and_one_that_stands_by_says_so(cluster):
    cluster.create(node("n"))
    leader = cluster.start()
    other = cluster.unstarted().launch().answers("/readyz")
    cluster.run(pod("job", 3))
    token = cluster.user("prometheus")
    eventually(lambda: 'class="busy"} 3\n' in leader.http("/metrics", token)[1])
    assert other.http("/metrics", token)[1].endswith("allot_leader 0\n")


def test_show_says_where_a_pods_settings_came_from(cluster):
    cluster.create(node("n"))
    allot = cluster.start(config={"defaults": {"time_limit": "1h"}})
    cluster.run(pod("job", keys={"preemptible": "true"}))
    sources = allot.listed("show", "default/job")["sources"]
    assert [sources[key] for key in ["gpus", "preemptible", "time_limit", "checkpoint"]] == [
        "its pods", "the job", "the configuration's defaults", "allot's default"]


def test_the_exporters_draw_counts_against_a_budget_and_as_energy(cluster):
    with closing(StandInExporters()) as exporters:
        cluster.create(node("n", 2))
        exporters.pages["n"] = card("n", 0, "default/first", DEV_POWER_USAGE=690) + card("n", 1)
        allot = cluster.start(config={**exporters.config(), "policy": {"sustain": "1s"},
                                      "power": [{"budget": "1kW"}]})
        cluster.run(pod("first"))
        cluster.create(pod("second"))
        eventually(lambda: "310 W" in allot("why", "default/second", status=None).stdout)
        exporters.pages["n"] = card("n", 0, "default/first", DEV_POWER_USAGE=200) + card("n", 1)
        cluster.bound("second")
        assert rows(allot.listed("report", "usage"))["default"]["energy_kwh"] > 0


def test_a_gpu_that_is_measured_to_be_unused_counts_as_idle(cluster):
    with closing(StandInExporters()) as exporters:
        cluster.create(node("n", 2))
        config = exporters.config()
        config["telemetry"]["idle_after"] = "0.3s"
        allot = cluster.start(config=config)
        cluster.run(pod("works"), pod("rests"))
        exporters.pages["n"] = (card("n", 0, "default/works")
                                + card("n", 1, "default/rests", DEV_GPU_UTIL=0))
        eventually(lambda: allot.listed("report", "capacity")["gpu_seconds"]["idle"] > 0)
        now = allot.listed("report", "capacity")["now"]["gpus"]
        assert (now["busy"], now["idle"]) == (1, 1)


def test_every_question_is_answered_as_the_openapi_description_says(cluster):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("runs", 6))
    cluster.create(pod("waits", 4))
    cluster.waits("waits")
    token = cluster.user("reader")
    for (method, path), operation in operations("kubernetes").items():
        for name in ["default:runs", "default:waits"] if method == "GET" else []:
            query = "?while=asleep" if path.endswith("/wait") else ""
            status, text = allot.http(path.replace("{id}", name) + query, token)
            assert status == 200, f"{path}: {text}"
            check(operation, status, text)


def test_the_journals_time_does_not_go_back_with_the_next_leaders_clock(cluster):
    allot = stopped_beside_a_job(cluster, clock_moves_by=-3600)
    allot.start()
    cluster.end("job")
    cluster.run(pod("second", 8))
    eventually(lambda: [event for event in allot.events() if event["id"] == 2])
    lines = allot("events", "--json", "--accounts").stdout.splitlines()
    times = [json.loads(line)["t"] for line in lines]
    assert times == sorted(times) and times[-1] > 0


def test_history_goes_on_after_a_full_disk_and_can_be_backed_up(cluster, tmp_path):
    cluster.create(node("n"))
    allot = cluster.start()
    cluster.run(pod("before", 1))
    eventually(lambda: allot.listed("report", "usage")["total"]["gpu_hours"] > 0)
    usual = resource.prlimit(allot.process.pid, resource.RLIMIT_FSIZE)
    # Its own log is shorter than this, and the journal's is longer.
    resource.prlimit(allot.process.pid, resource.RLIMIT_FSIZE, (8192, usual[1]))
    cluster.run(pod("during", 2))
    eventually(lambda: allot.listed("report", "capacity")
               and "history is being lost" in allot.log.read_text())
    resource.prlimit(allot.process.pid, resource.RLIMIT_FSIZE, usual)
    cluster.run(pod("after", 4))
    eventually(lambda: "history is kept again" in allot.log.read_text())
    assert "allot_journal_full 0" in allot.http("/metrics", cluster.user("reader"))[1]
    assert allot.listed("backup", tmp_path / "saved")["jobs"] >= 2
    assert (tmp_path / "saved/cluster.db").exists()
