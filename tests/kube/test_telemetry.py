"""Readings, health, idleness and findings from stand-ins for dcgm-exporter."""

import json

import pytest

from devices import claiming, device, machine, nvidia_classes, wanted
from exporters import StandInExporters, card
from harness import eventually, run
from objects import HOSTNAME, gang, node, pod
from surroundings import ALLOT, public_data


@pytest.fixture
def exporters():
    made = StandInExporters()
    yield made
    made.close()


def reading(allot, job, **wanted):
    """The job's, once it has those figures."""
    def matches():
        now = allot.listed("top", job)["jobs"][0]["telemetry"]
        return wanted.items() <= now.items() and now
    return eventually(matches, lambda: allot("top").stdout)


def kinds(allot, **options):
    return [finding["kind"] for finding in allot.listed("findings", **options)]


def warnings(allot, job):
    return [event["reason"] for event in allot.events()
            if event["event"] == "warn" and event["job"] == job]


def test_readings_go_to_the_pods_that_the_exporter_names(cluster, exporters):
    cluster.create(node("n", 4), node("cpu", 0))
    allot = cluster.start(config=exporters.config())
    cluster.run(pod("pair", 2), pod("unnamed", namespace="other"))
    exporters.pages["n"] = "".join([
        card("n", 0), card("n", 1, "default/pair", DEV_GPU_UTIL=50), card("n", 2),
        card("n", 3, "default/pair", DEV_GPU_UTIL=100, DEV_GPU_TEMP=2147483632)])
    now = reading(allot, "default/pair", load=75, power_watts=600, memory_used_mib=2000)
    assert (now["temperature_celsius"], now["pcie_errors"], now["io_pressure"]) == (60, None, None)
    assert set(reading(allot, "other/unnamed").values()) == {None}
    gpus = allot.listed("gpus")
    assert {gpu["uuid"]: gpu["jobs"][0]["name"] for gpu in gpus if gpu["matched"]} == {
        "GPU-n-1": "default/pair", "GPU-n-3": "default/pair"}
    assert sum(gpu["telemetry"]["power_watts"] for gpu in gpus) == 1200
    assert sorted(gpu["state"] for gpu in gpus) == ["busy", "busy", "busy", "free"]
    assert "n:3" in allot("gpus").stdout and list(exporters.asked) == ["n"]

    token = cluster.user("stranger", "other")
    assert {job["name"] for gpu in allot.listed("gpus", token=token) for job in gpu["jobs"]} == {
        "other/unnamed"}
    assert allot.http("/v1/jobs/default:pair/telemetry", token)[0] == 404

    exporters.pages["n"] = card("n", 1, "default/pair")
    reading(allot, "default/pair", load=None, power_watts=None, temperature_celsius=60)
    del exporters.pages["n"]
    eventually(lambda: not any(gpu["telemetry"]["load"] for gpu in allot.listed("gpus")))
    assert "status 404" in allot.log.read_text() and allot.listed("findings", "--all") == []
    (allot.state / "seen.json").write_text(allot("scenario").stdout)
    assert "default" in run(ALLOT, "sim", allot.state / "seen.json", "--events", "-").stdout


def test_a_mig_pod_has_its_instances_load_and_its_part_of_the_power(cluster, exporters):
    slices = {"nvidia.com/mig-1g.10gb": 1, "nvidia.com/mig-3g.40gb": 1}
    cluster.create(node("n", 0, resources=slices))
    allot = cluster.start(config=exporters.config())
    cluster.run(pod("small", 0, resources={"nvidia.com/mig-1g.10gb": 1}))
    exporters.pages["n"] = (
        card("n", 0, "default/small", (7, "1g.10gb"), DEV_GPU_UTIL=None, PROF_GR_ENGINE_ACTIVE=0.4)
        + card("n", 0, "theirs/large", (1, "3g.40gb"), DEV_GPU_UTIL=None, PROF_GR_ENGINE_ACTIVE=1))
    reading(allot, "default/small", load=40, power_watts=75, memory_used_mib=1000)


def test_a_real_page_without_pod_labels_does_for_a_pod_that_has_the_whole_node(cluster, exporters):
    exporters.pages["n"] = public_data("captures/dcgm/h100x8-partial.prom").read_text()
    cluster.create(node("n"))
    allot = cluster.start(config=exporters.config())
    cluster.run(pod("all", 8))
    now = reading(allot, "default/all", load=0)
    assert 500 < now["power_watts"] < 600 and now["memory_used_mib"] is None


def test_exporters_are_found_only_among_their_own_namespaces_pods(cluster, exporters):
    cluster.create(node("n", 1), node("m", 1))
    for name, namespace in [("n", "monitoring"), ("m", "default")]:
        exporters.pages[name] = card(name, 0)
        cluster.run(pod("dcgm", 0, namespace=namespace, labels={"app": "dcgm"}, nodeName=name,
                        schedulerName="default-scheduler"))
        cluster.api.patch("Pod", "dcgm", {"status": {
            "podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}}, namespace, "status")
    allot = cluster.start(config=exporters.config(
        url=f"http://{{ip}}:{exporters.server_port}/{{node}}", namespace="monitoring",
        selector={"app": "dcgm"}))
    eventually(lambda: {gpu["node"]: gpu["load"] for gpu in allot.listed("gpus")} == {
        "n": 90, "m": None})
    assert list(exporters.asked) == ["n"]


def test_an_exporter_that_hangs_holds_up_no_pod_and_no_other_node(cluster, exporters):
    exporters.hanging.add("n")
    exporters.pages["m"] = card("m", 0)
    cluster.create(node("n", 1), node("m", 1))
    allot = cluster.start(config=exporters.config())
    cluster.run(*[pod(name, nodeSelector={HOSTNAME: name}) for name in "nm"])
    reading(allot, "default/m", load=90)
    assert set(reading(allot, "default/n").values()) == {None}
    assert "1 of 2 GPU nodes have no telemetry" in allot.log.read_text()


def test_a_fatal_xid_keeps_pods_off_a_device_plugins_node_until_it_is_cured(cluster, exporters):
    def show(**figures):
        exporters.pages["n"] = card("n", 0) + card("n", 1, "default/old", **figures)
        exporters.rounds("n", 8)
    cluster.create(node("n", 2, labels={"rack": "a"}))
    allot = cluster.start(config=exporters.config(
        {"responsible": [{"party": "rack-a", "selector": {"rack": "a"}}]}))
    cluster.run(pod("old"))
    show(DEV_XID_ERRORS=31)
    assert kinds(allot) == []
    show(DEV_XID_ERRORS=79)
    [finding] = eventually(lambda: allot.listed("findings"))
    assert (finding["kind"], finding["responsible"]) == ("faulty_gpu", "rack-a")
    assert "Xid 79" in finding["evidence"][0] and "GPU-n-1" in finding["evidence"][1]
    cluster.create(pod("new"))
    cluster.waits("new")
    cluster.run(pod("no-gpu", 0))

    show(DEV_XID_ERRORS=45)
    page = exporters.pages.pop("n")
    cluster.crash(allot)
    allot.start()
    exporters.pages["n"] = page
    exporters.rounds("n", 8)
    assert allot.listed("findings", "--all") == [finding] and "new" not in cluster.placement()
    assert {gpu["state"] for gpu in allot.listed("gpus")} == {"failed"}
    show()
    cluster.bound("new")
    assert [event["event"] for event in allot.events() if event["id"] is None] == [
        "fail", "finding", "resume", "resolve"]
    assert warnings(allot, "default/old") == ["gpu_fault"] and cluster.evicted() == []


def test_a_failed_remap_takes_out_only_that_gpu_where_dra_names_it(cluster, exporters):
    devices = [device(f"gpu-{index}", {"uuid": f"GPU-n-{index}"}) for index in range(2)]
    cluster.create(nvidia_classes(), machine("n", devices))
    exporters.pages["n"] = card("n", 0, DEV_ROW_REMAP_FAILURE=1) + card("n", 1, DEV_GPU_UTIL=7)
    allot = cluster.start(config=exporters.config())
    eventually(lambda: [gpu["state"] for gpu in allot.listed("gpus")] == ["failed", "free"])
    faulty = wanted(where="device.attributes['gpu.nvidia.com'].uuid == 'GPU-n-0'")
    cluster.create(claiming("picky", faulty))
    cluster.waits("picky")
    cluster.create(claiming("any", wanted()))
    cluster.running("any")
    reading(allot, "default/any", load=7)
    assert allot.listed("findings")[0]["gpu"] == 0 and "picky" not in cluster.placement()
    pardon = {"allot.dev/ignore-gpu-faults": "true"}
    cluster.api.patch("Node", "n", {"metadata": {"labels": pardon}})
    cluster.bound("picky")
    assert kinds(allot) == []


def test_idle_timeout_stops_only_a_job_that_is_seen_to_be_idle(cluster, exporters):
    cluster.create(node("n", 4))
    allot = cluster.start(config=exporters.config())
    keys = {"idle_timeout": "1s"}
    cluster.run(pod("idle", keys=keys), pod("half", 2, keys=keys), pod("unseen", keys=keys))
    exporters.pages["n"] = "".join([
        card("n", 0, "default/idle", DEV_GPU_UTIL=0), card("n", 1, "default/half", DEV_GPU_UTIL=0),
        card("n", 2, "default/half"), card("n", 3, "default/unseen", DEV_GPU_UTIL=None)])
    job = eventually(lambda: (job := allot.jobs()["default/idle"])["end_reason"] and job)
    assert (job["state"], job["end_reason"]) == ("cancelled", "idle_timeout")
    assert "idle_timeout of 1s" in job["message"] and warnings(allot, "default/idle")[-1] == "idle"
    assert "GpusIdle" in [event["reason"] for event in cluster.events_of("idle")]
    eventually(lambda: warnings(allot, "default/unseen") == ["idle_unknown"])
    assert cluster.evicted() == ["idle"] and "idle" not in warnings(allot, "default/half")


def test_a_gang_that_is_throttled_and_in_two_racks_is_named_to_its_namespace(cluster, exporters):
    cluster.create([node(name, 1, labels={"rack": name}) for name in "ab"])
    exporters.pages.update(a=card("a", 0), b=card("b", 0, DEV_CLOCKS_EVENT_REASONS=0x40))
    allot = cluster.start(config=exporters.config())
    cluster.run(gang("g", 2, keys={"prefer_within": "rack"}))
    eventually(lambda: sorted(kinds(allot)) == ["slow_link", "throttled"])
    found = {finding["kind"]: finding for finding in allot.listed("findings")}
    assert found["throttled"]["node"] == "b"
    assert "within one rack" in found["slow_link"]["evidence"][0]
    token = cluster.user("stranger", "other")
    assert kinds(allot, token=token) == [] and allot.events(token=token) == []
    cluster.end("g-0", "g-1")
    eventually(lambda: kinds(allot) == [])


@pytest.mark.parametrize("dcgm, saying", [
    ({}, "needs a url"),
    ({"url": "http://127.0.0.1/"}, "needs {node} or {ip}"),
    ({"url": "http://{host}/"}, "no placeholder but"),
    ({"url": "http://{ip}/"}, "needs the `namespace` and `selector`"),
    ({"url": "http://{node}/", "timeout": "1m"}, "at most 15.5s"),
    ({"selector": {"app": "dcgm"}}, "needs both"),
])
def test_a_bad_setting_is_named(tmp_path, dcgm, saying):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"telemetry": {"dcgm": dcgm}}))
    assert saying in run(ALLOT, "serve", "--kubernetes", "--config", config, status=2).stderr
