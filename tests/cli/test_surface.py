"""Nothing that programs are written against has gone: see tests/compatibility/surface.

Each line there has a place and the names in it. A name that is missing fails for good. A new one
fails until it is listed, which ALLOT_RECORD=1 does.
"""

import json
import os
import re
import socket
from collections import defaultdict
from pathlib import Path

import yaml

from calls import fetched
from openapi import DESCRIPTION
from rig import becomes
from support import (allot, ended, events, eventually, listed, output, reaches, shell, sleeper,
                     submit)
from surroundings import CHART, ROOT, free_port

pytest_plugins = ["rig"]
KEPT = ROOT / "tests/compatibility"
# Their keys are data, not names of fields.
MAPS = {"set", "sources", "request", "changes", "prices", "unavailable", "use_by_model", "stated"}


def holds(list_name, found):
    path = KEPT / "surface" / f"{list_name}.txt"
    lines = [line.rpartition(":") for line in path.read_text().splitlines()]
    released = {(place, name) for place, _, names in lines for name in ["", *names.split()]}
    now = {(place, name) for place, names in found.items() for name in ["", *names]}
    assert sorted(released - now) == [], "these were released, and must keep working"
    if os.environ.get("ALLOT_RECORD"):
        path.write_text("".join(" ".join([f"{place}:", *sorted(set(names))]) + "\n"
                                for place, names in sorted(found.items())))
    else:
        assert sorted(now - released) == [], "these are new: list them, with ALLOT_RECORD=1"


def fields(place, value, found):
    """Adds those of a JSON value, at every depth."""
    if isinstance(value, list):
        for item in value:
            fields(place, item, found)
    elif isinstance(value, dict):
        found[place] |= value.keys()
        for name, item in value.items():
            if name not in MAPS:
                fields(f"{place} .{name}", item, found)
    return found


def properties(place, schema, found):
    """Adds those of a JSON Schema, at every depth."""
    for name, inner in schema.get("properties", {}).items():
        found[place].add(name)
        properties(f"{place} .{name}", inner, found)
    for inner in [*schema.get("allOf", []), *filter(None, [schema.get("items")])]:
        properties(place, inner, found)
    if "enum" in schema:
        found[f"{place} values"] |= set(map(str, schema["enum"]))
    return found


def test_commands_and_flags():
    holds("commands", {
        command: re.findall(r"(?:^  |,)(--?[a-z][\w-]*)", allot(command, "--help").stdout, re.M)
        for command in allot("completion", "--", "").stdout.split()})


def test_job_keys_and_variables(server):
    submit("--replicas", 2, "--array", "0-0", "--disk", "8M", "--preemptible", "--", "/usr/bin/env",
           env={"ALLOT_SOCKET": "allot.sock"})
    variables = output("1_0")
    holds("keys", {"job": [key["key"] for key in listed("keys")],
                   "variable": re.findall(r"^([A-Z_]+)=", variables, re.M)})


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


def test_routes_and_their_fields():
    found = defaultdict(set)
    for path, methods in DESCRIPTION["paths"].items():
        for method, operation in methods.items():
            for driver in operation["tags"]:
                place = f"{driver} {method.upper()} {path}"
                found[place] = {parameter.get("name") or parameter["$ref"].split("/")[-1]
                                for parameter in operation.get("parameters", [])}
                for content in operation.get("requestBody", {}).get("content", {}).values():
                    properties(f"{place} body", content["schema"], found)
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
    for event in events():
        fields(f"event {event['event']}", event, found)
    holds("fields", found)


def test_the_fields_of_a_replay():
    found = fields("sim", listed("sim", KEPT / "scenario.yaml", "--events", "events", "--accounts",
                                 "--why", "borrower@1h", "--why", "sized@0"), defaultdict(set))
    for event in map(json.loads, Path("events").read_text().splitlines()):
        fields(f"event {event['event']}", event, found)
    holds("replay", found)


def test_metrics_readings_and_findings(rig):
    rig.add("H100", "off", "watts 300", "watt-limit 700", "celsius 61", "pcie-replays 3",
            "nvlink-errors 5").add("H100", "off")
    rig.start(more={"telemetry": {"interval": "0.1s"}, "power": [{"budget": "2kW"}]})
    reaches(sleeper(), "running")
    rig.set(1, "xid 79")
    becomes("failed", 1)
    eventually(lambda: "allot_gpu_power_watts{" in fetched("GET", "/metrics")[2])
    found = fields("findings", eventually(lambda: listed("findings")), defaultdict(set))
    fields("gpus .telemetry", listed("gpus")[0]["telemetry"], found)
    for name, labels in re.findall(r"^(allot_\w+)(.*)", fetched("GET", "/metrics")[2], re.M):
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
