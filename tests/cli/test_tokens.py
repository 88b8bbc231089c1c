"""TCP: tokens, TLS, and keeping browsers out."""

import hashlib
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from http.client import HTTPConnection, HTTPSConnection

import pytest

from calls import exchange
from people import User
from support import PATIENCE, allot, ended, events, eventually, listed, refusal, show, sleeper
from surroundings import ALLOT, need

LISTEN = ["--listen", "127.0.0.1:0"]


class Door:
    """A server's TCP port."""

    def __init__(self, server):
        self.url, port = re.findall(r"listening at (\S+:(\d+))", server.log.read_text())[-1]
        self.port = int(port)

    def allot(self, token, *arguments, status=0, **variables):
        return allot(*arguments, status=status, env={
            "ALLOT_SERVER": self.url, "ALLOT_TOKEN": token, "LOCAL": "here", **variables})

    def http(self, method, path, headers, body=None):
        return exchange(HTTPConnection("127.0.0.1", self.port, PATIENCE), method, path, body,
                        headers)


def create(*flags, run=allot):
    return run("token", "create", *flags).stdout.strip()


def bearer(token, **headers):
    return {"Authorization": f"Bearer {token}", **headers}


def certify(name):
    """A self-signed certificate for 127.0.0.1, 192.0.2.1 and gpus.example, and its key."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "1", "-subj", "/CN=gpus.example",
                    "-addext", "subjectAltName=IP:127.0.0.1,IP:192.0.2.1,DNS:gpus.example",
                    "-out", f"{name}.pem", "-keyout", f"{name}.key"], check=True,
                   capture_output=True)
    return f"{name}.pem", f"{name}.key"


@pytest.fixture
def no_network():
    """For tests that name other addresses than loopback, under `unshare -n`."""
    need(subprocess.run(["unshare", "-n", "true"]).returncode == 0 and shutil.which("ip"),
         "root, a network namespace and iproute2")


@pytest.fixture
def door(unstarted):
    return Door(unstarted.start("--pretend", "4xH100", *LISTEN))


@pytest.fixture
def lab(unstarted_lab):
    unstarted_lab.door = Door(unstarted_lab.start("", *LISTEN).server)
    return unstarted_lab


def test_a_token_runs_a_job_as_its_user_with_what_a_login_would_have(lab):
    token = create(run=lab.ada.allot)
    job = lab.door.allot(token, "submit", "--env", "A=1", "--", "sh", "-c",
                         "id -u; id -G; pwd; echo $HOME $USER $A $LOCAL$ALLOT_TOKEN").stdout.strip()
    lab.door.allot(token, "wait", job)
    assert lab.door.allot(token, "logs", "-f", job).stdout.splitlines() == [
        "61001", "61001 61101", str(lab.ada.home), f"{lab.ada.home} ada 1"]
    assert [(event["event"], event["actor"], event.get("by_token")) for event in events()[:3]] == [
        ("token", "ada", None), ("submit", "ada", 1), ("start", "allot", None)]


def test_a_token_has_its_users_rights_as_they_are_now(lab):
    job = lab.bob.submit("--", "sleep", 600)
    token = create(run=lab.ada.allot)
    assert json.loads(lab.door.allot(token, "show", job, "--json").stdout)["command"] is None
    for command in (["cancel", job], ["logs", job], ["drain", 0]):
        assert "administrators" in lab.door.allot(token, *command, status=1).stderr
    lab.group.write_text(lab.group.read_text().replace(":eve", ":ada"))
    lab.door.allot(token, "cancel", job)
    assert ended(job)["message"] == "it was cancelled by ada"
    lab.passwd.write_text(lab.passwd.read_text().replace("ada:", "newcomer:"))
    assert "no longer a user" in lab.door.allot(token, "ps", status=1).stderr


def test_only_root_makes_a_token_for_another_but_administrators_list_and_revoke(lab):
    for maker, user in [(lab.ada, "bob"), (lab.eve, "bob"), (lab.eve, "root"), (lab.eve, "0")]:
        assert "only root" in maker.allot("token", "create", "--user", user, status=1).stderr
    assert "not a user of this machine" in refusal("token", "create", "--user", "zed")
    assert "not in the user database" in User(lab, "nameless", 61009).allot(
        "token", "create", status=2).stderr
    create("--user", "ada", run=lab.ada.allot)
    bobs = create("bob", "--name", "laptop")
    assert "cannot make another" in lab.door.allot(bobs, "token", "create", status=1).stderr
    assert [[token["user"] for token in user.listed("token", "list")]
            for user in (lab.ada, lab.eve)] == [["ada"], ["ada", "bob"]]
    assert lab.door.allot(bobs, "token", "list").stdout.split()[5:8] == ["2", "bob", "laptop"]
    assert "only its user" in lab.ada.allot("token", "revoke", 2, status=1).stderr
    lab.eve.allot("token", "revoke", 2)
    assert "revoked" in lab.door.allot(bobs, "ps", status=1).stderr
    assert [(event["event"], event["token"], event["user"], event["actor"])
            for event in events()] == [
        ("token", 1, "ada", "ada"), ("token", 2, "bob", "root"), ("revoke", 2, "bob", "eve")]


def test_only_a_hash_is_stored_and_it_outlasts_a_crash(door, unstarted):
    kept, revoked = create(), create()
    allot("token", "revoke", 2)
    unstarted.restart()
    door = Door(unstarted)
    assert [door.http("GET", "/v1/jobs", bearer(token))[0] for token in (kept, revoked)] == [
        200, 401]
    stored = b"".join(path.read_bytes() for path in unstarted.state.glob("journal.db*"))
    digest = hashlib.sha256(kept.encode()).hexdigest()
    assert digest.encode() in stored and kept[6:].encode() not in stored
    assert door.http("GET", "/v1/jobs", bearer(digest))[0] == 401
    shown = json.dumps([listed("token", "list"), events()]) + unstarted.log.read_text()
    assert digest not in shown and kept[6:] not in shown
    assert listed("token", "create")["id"] == 3


def test_a_token_expires(door):
    lasting, brief = create("--expires", "1d"), create("--expires", "0.001s")
    eventually(lambda: [token["expired"] for token in listed("token", "list")] == [False, True])
    assert "the token expired at" in door.allot(brief, "ps", status=1).stderr
    door.allot(lasting, "ps")


def test_a_user_has_at_most_fifty_tokens(server):
    assert len({create() for _ in range(50)}) == 50
    assert "50 tokens, which is the limit" in refusal("token", "create")


def test_a_wait_ends_when_its_token_is_revoked_or_its_client_leaves(door, unstarted):
    request = (f"GET /v1/jobs/{sleeper()}/wait HTTP/1.0\r\nHost: localhost\r\n"
               f"Authorization: Bearer {create()}\r\n\r\n").encode()

    def watched():
        """The server has a second descriptor for a request that waits."""
        links = subprocess.run(["find", f"/proc/{unstarted.process.pid}/fd", "-lname", "socket:*",
                                "-printf", "%l\\n"], capture_output=True).stdout.split()
        return len(links) - len(set(links))

    before = watched()
    with socket.create_connection(("127.0.0.1", door.port), PATIENCE) as stays:
        with socket.create_connection(("127.0.0.1", door.port), PATIENCE) as leaves:
            stays.sendall(request)
            leaves.sendall(request)
            eventually(lambda: watched() == before + 2)
        eventually(lambda: watched() == before + 1)
        allot("token", "revoke", 1)
        assert b" 401 " in stays.recv(100)


def test_loopback_is_no_identity_and_a_page_in_a_browser_gets_nothing(door):
    token, job = create(), '{"command": "true"}'
    as_json = {"Content-Type": "application/json; charset=utf-8"}
    for headers, status in [
            (as_json, 401), ({"Cookie": f"token={token}", **as_json}, 401),
            (bearer("allot_" + "0" * 64, **as_json), 401), (bearer("", **as_json), 401),
            ({"Authorization": f"Basic {token}", **as_json}, 401),
            (bearer(token, Host="rebound.example", **as_json), 403),
            (bearer(token, Host="127.0.0.1.example", **as_json), 403),
            (bearer(token, Origin="http://page.example", **as_json), 403),
            (bearer(token, Origin="http://127.0.0.1:1", **as_json), 403),
            (bearer(token, Origin="null", **as_json), 403),
            (bearer(token), 415), (bearer(token, **{"Content-Type": "text/plain"}), 415)]:
        assert door.http("POST", "/v1/jobs", headers, job)[0] == status, headers
    assert door.http("GET", f"/v1/jobs?token={token}", {})[0] == 401
    assert door.http("OPTIONS", "/v1/jobs", {"Origin": "http://page.example"})[0] == 403
    assert listed("ps", "--all") == []
    assert door.http("POST", "/v1/jobs", bearer(token, Origin=door.url, **as_json), job)[0] == 201
    assert door.http("GET", "/v1/jobs/1/cancel", bearer(token))[0] == 405


def test_allot_run_needs_the_socket(door):
    token = create()
    assert "use allot submit" in door.allot(token, "run", "--", "true", status=125).stderr
    assert listed("ps", "--all") == []


def test_tls_needs_a_certificate_that_the_client_trusts(unstarted):
    (certificate, key), (other, other_key) = certify("ours"), certify("other")
    assert "do not match" in refusal("serve", *LISTEN, "--tls-cert", certificate, "--tls-key",
                                     other_key)
    assert f"cannot use the certificate {key}" in refusal("serve", *LISTEN, "--tls-cert", key,
                                                          "--tls-key", key)
    door = Door(unstarted.start("--pretend", "1xT4", *LISTEN, "--tls-cert", certificate,
                                "--tls-key", key))
    token = create()
    assert door.url.startswith("https://")
    assert "ALLOT_CA_FILE" in door.allot(token, "ps", status=1).stderr
    assert "certificate" in door.allot(token, "ps", status=1, ALLOT_CA_FILE=other).stderr
    assert "no answer" in door.allot(token, "ps", status=1,
                                     ALLOT_SERVER=f"http://127.0.0.1:{door.port}").stderr
    for command in (["submit", "--", "seq", 100_000], ["wait", 1]):
        door.allot(token, *command, ALLOT_CA_FILE=certificate)
    assert door.allot(token, "logs", 1, ALLOT_CA_FILE=certificate).stdout == allot("logs", 1).stdout
    assert show(1)["state"] == "succeeded"
    trusting = ssl.create_default_context(cafile=certificate)
    assert [exchange(HTTPSConnection("127.0.0.1", door.port, context=trusting), "GET", "/v1/gpus",
                     None, bearer(token, Host=host))[0]
            for host in ("gpus.example:7878", "other.example")] == [200, 403]


@pytest.mark.parametrize("server, token, message", [
    ("http://gpus.invalid:7878", "allot_0", "the token would travel in clear"),
    ("http://127.0.0.1.invalid", "allot_0", "the token would travel in clear"),
    ("http://localhost@gpus.invalid", "allot_0", "is not HOST:PORT"),
    ("ftp://localhost", "allot_0", "is not HOST:PORT"),
    ("localhost:port", "allot_0", "is not a URL"),
    ("gpus.invalid:7878", "", "needs ALLOT_TOKEN"),
    ("gpus.invalid:7878", "a\r\nHost: b", "is not a token"),
])
def test_a_client_refuses_before_it_sends_anything(no_network, server, token, message):
    assert message in refusal("-n", ALLOT, "ps", program="unshare",
                              env={**os.environ, "ALLOT_SERVER": server, "ALLOT_TOKEN": token})


def test_off_loopback_a_server_needs_tls(no_network, unstarted):
    flags = ["--pretend", "1xT4", "--listen", "0.0.0.0:7878"]
    assert "it needs TLS" in refusal("-n", ALLOT, "serve", *flags, program="unshare")
    certificate, key = certify("ours")
    unstarted.wrapper = ["unshare", "-n"]
    unstarted.start(*flags, "--tls-cert", certificate, "--tls-key", key)
    inside = ["-n", "-t", str(unstarted.process.pid)]
    for command in ("link set lo up", "address add 192.0.2.1/32 dev lo"):
        subprocess.run(["nsenter", *inside, "ip", *command.split()], check=True)
    remote = {"ALLOT_SERVER": "192.0.2.1:7878", "ALLOT_TOKEN": create(),
              "ALLOT_CA_FILE": certificate, "PATH": os.environ["PATH"]}
    assert "T4" in allot(*inside, ALLOT, "gpus", program="nsenter", env=remote).stdout
