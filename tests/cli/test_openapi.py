"""The OpenAPI description has every route, and each answers as it says."""

import re

import jsonschema

from calls import fetched
from openapi import DESCRIPTION, SOURCE, check, closed, operations
from support import allot, listed, reaches, sleeper, submit
from surroundings import ROOT

OPERATIONS = operations("server")
PREFIXES = {"routes": "", "job_routes": "/v1/jobs/{id}", "token_routes": "/v1/tokens/{id}",
            "reservation_routes": "/v1/reservations/{id}"}


def test_it_has_the_routes_of_the_servers_tables_but_for_those_of_allot_run():
    source = (ROOT / "src" / "api" / "routes.cpp").read_text()
    assert set(OPERATIONS) == {
        (method, PREFIXES[table] + path)
        for table, rows in re.findall(r"constexpr auto (\w+) =(.*?)}\);", source, re.S)
        for method, path, who in re.findall(r'{"(\w+)", "(.*?)", For::(\w+)', rows)
        if who not in ("client", "account")}


def test_it_is_served_and_has_the_job_keys_of_the_table(server):
    assert fetched("GET", "/v1/openapi.yaml")[2] == SOURCE.read_text()
    table = listed("keys", "--schema")["properties"]
    assert DESCRIPTION["components"]["schemas"]["JobKeys"]["properties"] == {
        key["key"]: {"type": table[key["key"]]["type"]}
        for key in listed("keys") if not key["simulator_only"]}


def test_every_route_answers_as_described(configured):
    configured("prices: {H100: 1}\npower: [{budget: 2.5kW}]")
    allot("wait", submit("--", "false"), status=1)
    reaches(sleeper("--gpus", 0.5, "--estimate", "1h", "--deadline", "2h"), "running")
    sleeper("--gpus", 2), sleeper("--gpus", 2), sleeper("--array", "0-3", "--after", 2)
    node = listed("gpus")[0]["node"]
    job = {"command": ["true"], "gpus": 1}
    bodies = {"submit": job, "dryRun": {"jobs": [job, {**job, "gpus": 0}]}, "fit": {"gpus": 1},
              "updateJob": {"name": "other"}, "cancelJobs": {"name": "none"},
              "drain": {"target": "3"}, "fail": {"target": "3"}, "withdraw": {"target": node},
              "resume": {"target": node}, "reserve": {"gpus": 1, "from": "1h", "until": "2h"}}
    allot("fail", 3)
    for (method, path), operation in OPERATIONS.items():
        body = bodies.get(operation["operationId"], {}) if method == "POST" else None
        if body is not None:
            wanted = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(body, closed(wanted))
        ids = {"showJob": [1, 2, 4, 5, "5_0"], "why": [1, 2, 4, 5, "5_0"], "updateJob": [2]}
        for one in ids.get(operation["operationId"], [1]):
            status, media, text = fetched(method, path.replace("{id}", str(one)), body)
            assert status < 300, f"{method} {path}: {text}"
            assert media == check(operation, status, text), path
        if "{id}" in path:
            status, _, text = fetched(method, path.replace("{id}", "99"), body)
            assert status == 404
            check(operation, status, text)
