"""Calls of a server's HTTP API, made without the program."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

from support import PATIENCE


def connect(path="allot.sock"):
    """By default, to this test's own socket."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE)
    connection.connect(str(path))
    return connection


def http_over(connected):
    connection = HTTPConnection("allot")
    connection.sock = connected
    return connection


def exchange(connection, method, path, body, headers):
    """The status and the JSON of one request's answer."""
    try:
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request(method, path, text, headers)
        answer = connection.getresponse()
        assert not [name for name in answer.headers if name.lower().startswith("access-control")]
        return answer.status, json.loads(answer.read())
    finally:
        connection.close()


def fetched(method, path, body=None):
    """The status, the type and the text of an answer on this test's own socket."""
    with closing(http_over(connect())) as connection:
        connection.request(method, path, None if body is None else json.dumps(body))
        answer = connection.getresponse()
        return answer.status, answer.headers.get_content_type(), answer.read().decode()
