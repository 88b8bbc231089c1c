"""Each way in which a kubeconfig, or a pod, leads to a cluster."""

import base64
import json
import os

import pytest

from api import path_of
from harness import eventually, run
from objects import node, pod
from obstacles import Relay
from surroundings import ALLOT, need

EXEC = "client.authentication.k8s.io/v1"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def kubeconfig(cluster, user=None, **address):
    address = {"server": cluster.api.server,
               "certificate-authority-data": encoded(cluster.plane.folder / "tls.crt"),
               **{key.replace("_", "-"): value for key, value in address.items()}}
    return {"current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": address}],
            "users": [{"name": "u", "user": user or {"token": cluster.api.token}}]}


def saved(cluster, config, name="kubeconfig"):
    (cluster.folder / name).write_text(json.dumps(config))
    return cluster.folder / name


def submit(cluster, config, status=0):
    done = run(ALLOT, "submit", "--image", "i", "--kubeconfig", saved(cluster, config),
               status=status)
    return done.stderr if status else done.stdout


def certificate(cluster):
    """An administrator's, and its key."""
    files = cluster.folder / "user.crt", cluster.folder / "user.key"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=ada/O=system:masters", "-CA", cluster.plane.folder / "tls.crt",
        "-CAkey", cluster.plane.folder / "tls.key", "-out", files[0], "-keyout", files[1])
    return files


def plugin(cluster, script, **more):
    path = cluster.folder / "plugin"
    path.write_text(f"#!/bin/sh\ncd {cluster.folder}\n{script}\n")
    path.chmod(0o755)
    return {"exec": {"apiVersion": EXEC, "command": "./plugin", **more}}


def issue(cluster, name="credential", **status):
    saved(cluster, {"apiVersion": EXEC, "kind": "ExecCredential", "status": status}, name)


def revocable_token(cluster, name):
    """A token of the chart's account that lasts as long as the pod of that name."""
    anchor = cluster.create(pod(name, 0, namespace="allot", schedulerName="none",
                                serviceAccountName="allot"))
    spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": name,
                               "uid": anchor["metadata"]["uid"]}}
    path = path_of("ServiceAccount", "allot", "allot") + "/token"
    return cluster.api.call("POST", path, {"spec": spec})["status"]["token"]


def test_certificates_and_tokens_may_be_data_or_files_beside_the_kubeconfig(cluster):
    crt, key = certificate(cluster)
    (cluster.folder / "token").write_text(cluster.api.token + "\n")
    for user in ({"client-certificate": "user.crt", "client-key": "user.key"},
                 {"client-certificate-data": encoded(crt), "client-key-data": encoded(key)},
                 {"tokenFile": "token"}):
        assert submit(cluster, kubeconfig(cluster, user)).startswith("default/")
    assert "Unauthorized" in submit(cluster, kubeconfig(cluster, {"token": "wrong"}), 1)


def test_the_servers_certificate_is_checked_unless_that_is_turned_off(cluster):
    by_name = cluster.api.server.replace("127.0.0.1", "localhost")
    for address in ({"certificate_authority_data": None}, {"server": by_name},
                    {"tls_server_name": "other.test"}):
        assert "certificate" in submit(cluster, kubeconfig(cluster, **address), 1)
    assert submit(cluster, kubeconfig(cluster, server=by_name, tls_server_name="kubernetes.test"))
    assert submit(cluster, kubeconfig(cluster, certificate_authority_data=None,
                                      insecure_skip_tls_verify=True))


def test_a_proxy_is_used(cluster):
    proxy = Relay(cluster.api.port, proxy=True)
    assert submit(cluster, kubeconfig(cluster, proxy_url=f"http://127.0.0.1:{proxy.port}"))
    proxy.close()
    assert proxy.requests == [f"CONNECT 127.0.0.1:{cluster.api.port} HTTP/1.1"]


def test_the_files_that_kubeconfig_lists_are_merged_and_the_first_wins(cluster):
    cluster.namespace("vision")
    whole = kubeconfig(cluster)
    context = {"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "vision"}}
    files = [cluster.folder / "absent", saved(cluster, {"contexts": [context]}, "first"),
             saved(cluster, whole, "second")]
    done = run(ALLOT, "submit", "--image", "i", env={"KUBECONFIG": ":".join(map(str, files))})
    assert done.stdout.startswith("vision/")


@pytest.mark.parametrize("user, saying", [
    ({"auth-provider": {"name": "oidc"}}, "auth-provider is not supported"),
    ({"password": "hunter2"}, "password is not supported"),
    ({"token": "hunter2", "as": "root"}, "as is not supported"),
    ({"client-key-data": "hunter2!"}, "client-key-data is not base64"),
    ({"client-key-data": "hunter22"}, "client-certificate"),
    ({"token": "hunter2\nHost: x"}, "token"),
    ({"tokenFile": "absent"}, "absent"),
    ({"exec": {"apiVersion": EXEC, "command": "true", "interactiveMode": "Always"}}, "terminal"),
])
def test_what_is_unsupported_is_named_and_no_secret_is_shown(cluster, user, saying):
    message = submit(cluster, kubeconfig(cluster, user), 2)
    assert saying in message and "hunter2" not in message


def test_with_no_credentials_it_says_where_it_looked():
    assert ".kube/config" in run(ALLOT, "submit", "--image", "i", status=2).stderr


def test_a_plugin_gets_its_arguments_and_may_give_a_certificate(cluster):
    crt, key = certificate(cluster)
    issue(cluster, clientCertificateData=crt.read_text(), clientKeyData=key.read_text())
    user = plugin(cluster, 'echo "$KUBERNETES_EXEC_INFO" >"$1"; cat "$FILE"', args=["info"],
                  env=[{"name": "FILE", "value": "credential"}], provideClusterInfo=True)
    config = kubeconfig(cluster, user)
    assert submit(cluster, config)
    info = json.loads((cluster.folder / "info").read_text())
    assert info["spec"] == {"interactive": False, "cluster": config["clusters"][0]["cluster"]}


def test_a_plugins_failure_is_told(cluster):
    failing = plugin(cluster, "echo log in first >&2; exit 3")
    message = submit(cluster, kubeconfig(cluster, failing), 1)
    assert "log in first" in message and "status 3" in message
    failing["exec"].update(command="no-such-plugin", installHint="Install it.")
    assert "Install it." in submit(cluster, kubeconfig(cluster, failing), 1)


def test_a_plugin_runs_again_when_its_token_expires_and_not_before(cluster):
    issue(cluster, "first", token=cluster.api.token, expirationTimestamp="2000-01-01T00:00:00Z")
    issue(cluster, "later", token=cluster.api.token, expirationTimestamp="2200-01-01T00:00:00Z")
    user = plugin(cluster, "if [ -e runs ]; then cat later; else cat first; fi; echo run >>runs")
    config = kubeconfig(cluster, user)
    config["contexts"][0]["context"]["namespace"] = "allot"
    cluster.create(node("n"))
    cluster.start(kubeconfig=saved(cluster, config))
    eventually(lambda: (cluster.folder / "runs").read_text().count("run") == 2)
    cluster.run(pod("p"))
    cluster.settle()
    assert (cluster.folder / "runs").read_text().count("run") == 2


def test_in_a_pod_it_uses_the_service_account_and_follows_its_rotation(cluster):
    need(os.geteuid() == 0, "root, for a mount namespace")
    files = cluster.folder / "account"
    files.mkdir()
    (files / "ca.crt").write_bytes((cluster.plane.folder / "tls.crt").read_bytes())
    (files / "namespace").write_text("allot")
    (files / "token").write_text(revocable_token(cluster, "old"))
    as_a_pod = ["unshare", "--mount", "sh", "-ec", f"""mount -t tmpfs none /var/run
                mkdir -p {ACCOUNT}; mount --bind {files} {ACCOUNT}; exec "$@" """, "sh"]
    cluster.create(node("n"))
    allot = cluster.start(kubeconfig="", wrapper=as_a_pod, env={
        "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": cluster.api.port})
    assert cluster.api.get("Lease", "allot", "allot")
    old = (files / "token").read_text()
    (files / "token").write_text(revocable_token(cluster, "new"))
    cluster.delete("allot/old")
    review = "/apis/authentication.k8s.io/v1/tokenreviews"
    eventually(lambda: not cluster.api.call("POST", review, {"spec": {"token": old}})["status"].get(
        "authenticated"))
    cluster.run(pod("p"))
    allot.stop()
