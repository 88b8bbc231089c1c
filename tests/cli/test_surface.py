"""Nothing that programs are written against has gone: see surface.py."""

import json
import re
import socket
from collections import defaultdict
from pathlib import Path

import yaml

from calls import fetched
from openapi import DESCRIPTION
from rig import becomes, gpu, uuid
from support import (allot, ended, events, eventually, listed, logged, reaches, shell, show,
                     sleeper, submit)
from surface import KEPT, event_fields, fields, holds
from surroundings import CHART, free_port

pytest_plugins = ["rig"]


def properties(place, schema, found):
    """Adds those of a JSON Schema, at every depth."""
    for name, inner in schema.get("properties", {}).items():
        found[place].add(name)
        properties(f"{place} .{name}", inner, found)
    for inner in [*schema.get("allOf", []), *schema.get("oneOf", []), *schema.get("anyOf", []),
                  *filter(None, [schema.get("items")])]:
        properties(place, inner, found)
    if "enum" in schema:
        found[f"{place} values"] |= set(map(str, schema["enum"]))
    return found


def test_commands_and_flags():
    holds("commands", {
        command: re.findall(r"(?:^  |,)(--?[a-z][\w-]*)", allot(command, "--help").stdout, re.M)
        for command in allot("completion", "--", "").stdout.split()})


def test_job_keys_and_variables(server):
    def variables(job):
        logged(job, "printed")
        names = re.findall(r"^([A-Z_]+)=", allot("logs", job).stdout, re.M)
        return set(names) - {"PWD", "SHLVL", "_"}  # the shell's own

    script, bare = "/usr/bin/env; echo printed", {"env": {"ALLOT_SOCKET": "allot.sock"}}
    found = {"job": [key["key"] for key in listed("keys")]}
    for place, *flags in [
            ["variable", "--replicas", 2, "--array", "0-0", "--disk", "8M", "--preemptible"],
            ["variable with roles", "--roles", "[{name: chief}, {name: worker}]"],
            ["variable with speeds", "--speeds", "1=1,2=2"],
            ["variable of a service", "--port", free_port()]]:
        job = submit(*flags, "--", "/bin/sh", "-c", script, **bare)
        found[place] = variables(f"{job}_0" if "--array" in flags else job)
    found["variable of notify"] = variables(submit("--notify", script, "--", "/bin/true", **bare))
    holds("keys", found)


def test_configuration_keys(configured, tmp_path, write):
    def filled(name):
        text = (KEPT / name).read_text().replace("HOSTNAME", socket.gethostname())
        return text.replace("FOLDER", str(tmp_path)).replace("PORT", str(port))
    with socket.create_server(("127.0.0.1", 0)) as unanswering:
        port = unanswering.getsockname()[1]
        write("token", "secret")
        configured(filled("server.yaml"))
        assert [queue["name"] for queue in listed("queues")] == ["research", "vision", "serving"]
    allot("check", "--kubernetes", "--config", write("cluster.yaml", filled("cluster.yaml")))


def test_routes_and_their_fields(server):
    found = defaultdict(set)
    for path in ("/", "/v1/openapi.yaml"):
        if fetched("GET", path)[0] == 200:
            found[f"server GET {path}"] = set()
    for path, methods in DESCRIPTION["paths"].items():
        for method, operation in methods.items():
            for driver in operation["tags"]:
                place = f"{driver} {method.upper()} {path}"
                found[place] = {parameter.get("name") or parameter["$ref"].split("/")[-1]
                                for parameter in operation.get("parameters", [])}
                for content in operation.get("requestBody", {}).get("content", {}).values():
                    properties(f"{place} body", content["schema"], found)
                for answer in operation["responses"].values():
                    for content in answer.get("content", {}).values():
                        properties(f"{place} answer", content.get("schema", {}), found)
    for name, schema in DESCRIPTION["components"]["schemas"].items():
        properties(name, schema, found)
    holds("routes", found)


def test_the_fields_that_commands_print(configured):
    configured("prices: {H100: 1}\npower: [{budget: 9kW}]\n"
               f"nodes: [{{name: {socket.gethostname()}, owner: design}}]")
    ended(shell("exit 1"))
    victim = sleeper("--gpus", 4, "--preemptible")
    reaches(victim, "running")
    holder = sleeper("--gpus", 2, "--priority", 1, "--time-limit", "1h", "--estimate", "10m",
                     "--deadline", "2h")
    reaches(holder, "running")
    share, service = sleeper("--gpus", 0.5), sleeper("--port", free_port(), "--sleep-after", "1h")
    reaches(share, "running"), reaches(service, "asleep")
    array = submit("--array", "0-1", "--after", holder, "--", "true")
    allot("update", holder, "--name", "other"), allot("drain", 3), allot("resume", 3)
    allot("reserve", "--gpus", 1, "--from", "1d", "--until", "2d")
    found = defaultdict(set)
    for place, *arguments in [
            ["token create"], ["token list"], ["reserve list"], ["gpus"], ["queues"], ["keys"],
            ["backup", "saved"], *[["show", job] for job in range(1, array + 1)],
            *[["why", job] for job in (1, victim, holder, array)],
            ["report capacity", "--gpus", 1], ["report usage"], ["report stages"],
            ["report owner"]]:
        fields(place, listed(*place.split(), *arguments), found)
    for flags in (["--gpus", 1], ["--gpus", 4], ["--dry-run"], ["--dry-run", "--gpus", 4]):
        fields("submit --dry-run" if "--dry-run" in flags else "submit",
               json.loads(allot("submit", "--json", *flags, "--", "sleep", 600).stdout), found)
    assert listed("ps", "--all")[0].keys() == listed("show", 1).keys()
    holds("fields", event_fields(events(), found))


def test_the_fields_of_the_tools(unstarted, write):
    unstarted.start("--pretend", "4xH100", "--listen", "127.0.0.1:0")
    found = fields("check", json.loads(allot("check", "--json", status=None).stdout),
                   defaultdict(set))
    for place, *arguments in [["dashboard"], ["token revoke", 1],
                              ["reserve", "--gpus", 1, "--from", "1d", "--until", "2d"]]:
        fields(place, listed(*place.split(), *arguments), found)
    matrix = listed("eval", write("need.yaml", "nodes: [{name: n, gpus: 1}]\njobs: [{name: a}]\n"
                                               "expect: [{job: a, start: 0}]"))
    fields("eval .requirements .cells", matrix["requirements"][0]["cells"]["simulator"], found)
    holds("tools", fields("eval", matrix, found))


def test_the_fields_of_a_job_that_is_under_way(configured):
    configured("{}", "2xH100-MIG")
    job = shell('echo 0.5 > "$ALLOT_PROGRESS_FILE"; [ -e again ] && exec sleep 600; touch again',
                "--mig", "1g", "--restart", "always", "--roles", "[{name: chief}]")
    service = sleeper("--port", free_port(), "--gpus", 0)
    eventually(lambda: show(job)["restarts"] and show(service)["placement"])
    reaches(job, "running")
    eventually(lambda: show(job)["progress"])
    found = defaultdict(set)
    for one in (show(job), show(service)):
        for name in ("placement", "progress", "last_restart"):
            fields(f"show .{name}", one[name], found)
    holds("jobs", fields("gpus .jobs", [one["jobs"] for one in listed("gpus")], found))


def test_the_fields_of_a_replay():
    found = fields("sim", listed("sim", KEPT / "scenario.yaml", "--events", "events", "--accounts",
                                 "--why", "borrower@1h", "--why", "sized@0"), defaultdict(set))
    holds("replay", event_fields(map(json.loads, Path("events").read_text().splitlines()), found))


def test_metrics_readings_and_findings(rig, write):
    Path("class/infiniband/mlx5_0/ports/1/counters").mkdir(parents=True)
    write("class/infiniband/mlx5_0/ports/1/counters/symbol_error", "7\n")
    rig.add("H100", "off", "watts 300", "watt-limit 700", "celsius 61", "pcie-replays 3",
            "nvlink-errors 5").add("H100", "off")
    rig.start(more={"telemetry": {"interval": "0.1s", "sysfs": str(Path.cwd())},
                    "power": [{"budget": "2kW"}]})
    reaches(sleeper(), "running")
    rig.set(1, "xid 79")
    becomes("failed", 1)
    rig.outsider(uuid(0))
    found = fields("findings", eventually(lambda: listed("findings")), defaultdict(set))
    fields("gpus .telemetry", gpu()["telemetry"], found)
    fields("gpus .outsiders", eventually(lambda: gpu()["outsiders"]), found)
    fields("top", eventually(lambda: (top := listed("top"))["jobs"][0]["telemetry"] and top), found)
    page = eventually(lambda: "allot_gpu_power_watts{" in (page := fetched("GET", "/metrics")[2])
                      and "allot_gpu_infiniband_errors_total{" in page and page)
    for name, labels in re.findall(r"^(allot_\w+)(.*)", page, re.M):
        found[name] |= set(re.findall(r"[{,](\w+)=", labels))
    holds("metrics", found)


def test_the_queue_object_and_the_charts_values():
    found = properties("values", json.loads((CHART / "values.schema.json").read_text()),
                       defaultdict(set))
    crd = yaml.safe_load((CHART / "crds/queues.yaml").read_text())
    for version in crd["spec"]["versions"]:
        properties(f"{crd['metadata']['name']} {version['name']}",
                   version["schema"]["openAPIV3Schema"], found)
    holds("kubernetes", found)
