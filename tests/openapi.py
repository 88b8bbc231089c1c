"""Holds answers, of a server or a cluster, to the OpenAPI description."""

import json

import jsonschema
import yaml

from surroundings import ROOT

SOURCE = ROOT / "src" / "api" / "openapi.yaml"
DESCRIPTION = yaml.safe_load(SOURCE.read_text())


def operations(tag):
    return {(method.upper(), path): operation for path, methods in DESCRIPTION["paths"].items()
            for method, operation in methods.items() if tag in operation["tags"]}


def closed(schema):
    """With references filled in, and no field allowed that it does not name."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        _, _, kind, name = schema["$ref"].split("/")
        return closed(DESCRIPTION["components"][kind][name])
    schema = {key: closed(value) for key, value in schema.items()}
    if "allOf" in schema:
        keys, own = schema["allOf"]
        schema = {**own, "properties": {**keys["properties"], **own["properties"]}}
    if schema.get("type") == "object" and "properties" in schema:
        schema.setdefault("additionalProperties", False)
    return schema


def check(operation, status, text):
    responses = operation["responses"]
    response = closed(responses.get(str(status), responses["default"]))
    ((media, content),) = response["content"].items()
    answer = json.loads(text) if media == "application/json" else text
    jsonschema.validate(answer, content["schema"])
    return media
