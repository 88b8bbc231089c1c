"""The Helm chart, as a real API server takes it."""

import base64
import itertools
import json
import re
import ssl
import subprocess
from contextlib import suppress
from http.client import HTTPSConnection

import pytest

from api import Refused, path_of
from harness import environment, eventually, run
from objects import container, node, pod, thing
from surroundings import ALLOT, CHART, free_port


def helm(cluster, *words, **options):
    return run("helm", *words, "--kubeconfig", cluster.plane.kubeconfig, **options)


def can(cluster, account, verb, resource, group="", **more):
    resource, _, part = resource.partition("/")
    spec = {"user": f"system:serviceaccount:{account}:{account}", "resourceAttributes": {
        "verb": verb, "group": group, "resource": resource, "subresource": part, **more}}
    return cluster.api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                            {"spec": spec})["status"]["allowed"]


@pytest.fixture
def install(cluster):
    """Installs the release `trial`, in a namespace that takes only restricted pods."""
    cluster.namespace("trial", {"pod-security.kubernetes.io/enforce": "restricted"})
    yield lambda *flags: helm(cluster, "upgrade", "--install", "trial", CHART, "--skip-crds",
                              "--namespace", "trial", *flags)
    helm(cluster, "uninstall", "trial", "--namespace", "trial", status=None)


def test_the_charts_pods_are_restricted_name_no_uid_and_keep_their_certificate(cluster, install):
    def secret():
        return cluster.api.call("GET", "/api/v1/namespaces/trial/secrets/trial-tls")["data"]

    install("--set-json", 'config={"queues": [{"name": "team", "quota": 4}]}')
    spec = cluster.pod(cluster.pods_of("trial/", 2)[0])["spec"]
    assert not any(word in json.dumps(spec) for word in ("runAsUser", "fsGroup"))
    config = cluster.api.call("GET", "/api/v1/namespaces/trial/configmaps/trial")["data"]
    assert "name: team" in config["config.yaml"]
    first = secret()
    install("--set", "replicas=1,journal.claimName=history")
    assert secret() == first
    assert '"claimName": "history"' in json.dumps(cluster.api.get("Deployment", "trial", "trial"))


def test_allot_serves_with_the_charts_arguments_files_and_probes(cluster, install, tmp_path):
    def status(path):
        connection = HTTPSConnection("127.0.0.1", port, context=trust)
        with suppress(ConnectionError):
            connection.request("GET", path)
            return connection.getresponse().status

    install("--set", "replicas=0,switching.labelsOf={kueue,kai},switching.replace={volcano}",
            "--set", "switching.schedulerNames={one,two}")
    template = cluster.api.get("Deployment", "trial", "trial")["spec"]["template"]
    main, = template["spec"]["containers"]
    secret = cluster.api.call("GET", "/api/v1/namespaces/trial/secrets/trial-tls")["data"]
    config = cluster.api.call("GET", "/api/v1/namespaces/trial/configmaps/trial")["data"]
    volumes = {"tls": {name: base64.b64decode(data).decode() for name, data in secret.items()},
               "config": config}
    for mount in main["volumeMounts"]:
        folder = tmp_path / mount["mountPath"][1:]
        folder.mkdir(parents=True)
        for name, text in volumes.get(mount["name"], {}).items():
            (folder / name).write_text(text)
    port = free_port()
    trust = ssl.create_default_context(cadata=volumes["tls"]["ca.crt"])
    words = [re.sub("=0.0.0.0:.*", f"=127.0.0.1:{port}", word.replace("=/", f"={tmp_path}/"))
             for word in main["args"]]
    env = {entry["name"]: f"{tmp_path}{entry['value']}" for entry in main["env"]}
    allot = subprocess.Popen([ALLOT, *words],
                             env=environment(**env, KUBECONFIG=cluster.plane.account("allot")))
    try:
        for probe in ("livenessProbe", "readinessProbe"):
            eventually(lambda: status(main[probe]["httpGet"]["path"]) == 200)
        eventually(lambda: run(ALLOT, "ps", env=env, status=None).returncode == 0)
    finally:
        allot.terminate()
    assert allot.wait() == 0


@pytest.mark.parametrize("values, saying", [
    ("journal.claimName=history", "replicas: 1"),
    ("shadow=true,admissionPolicy.enabled=true", "shadow"),
    ("shadow=true,mutatingPolicy.enabled=true", "shadow"),
    ("switching.replace={slurm}", "kueue"),
    ("replicaCount=3", "replicaCount"),
])
def test_values_that_cannot_work_are_refused(cluster, values, saying):
    assert saying in helm(cluster, "template", CHART, "--set", values, status=1).stderr


def test_the_roles_allow_no_more_than_is_needed(cluster):
    cluster.plane.account("shadow", "--set", "shadow=true")
    lease = {"group": "coordination.k8s.io", "namespace": "allot"}
    assert can(cluster, "allot", "create", "pods/binding")
    assert can(cluster, "allot", "patch", "leases", name="allot", **lease)
    assert not can(cluster, "allot", "patch", "leases", name="other", **lease)
    for verb, resource in [("list", "secrets"), ("create", "pods"), ("delete", "pods"),
                           ("patch", "pods"), ("patch", "nodes"), ("create", "pods/exec")]:
        assert not can(cluster, "allot", verb, resource)
    rules = cluster.api.get("ClusterRole", "shadow")["rules"]
    assert {resource for rule in rules if set(rule["verbs"]) - {"get", "list", "watch"}
            for resource in rule["resources"]} == {"tokenreviews", "subjectaccessreviews"}
    assert cluster.api.list("Role", "shadow") == []


def test_the_admission_policy_stops_gpu_pods_from_going_round_allot(cluster, install):
    def refusal(item):
        path = path_of("Pod", namespace=item["metadata"]["namespace"]) + "?dryRun=All"
        try:
            cluster.api.call("POST", path, {"apiVersion": "v1", **item})
        except Refused as refused:
            return str(refused)
        return ""

    def theirs(gpus, **options):
        return pod("p", gpus, schedulerName="default-scheduler", **options)

    cluster.create(thing("Namespace", "exempt"))
    eventually(lambda: cluster.api.get("ServiceAccount", "default", "exempt"))
    install("--set", "replicas=0,admissionPolicy.enabled=true",
            "--set", "admissionPolicy.exemptNamespaces={exempt}")
    eventually(lambda: refusal(theirs(1)))
    for item in (theirs(1), theirs(0, resources={"nvidia.com/mig-1g.10gb": 1}),
                 theirs(0, initContainers=[container("init", gpus=1)]),
                 theirs(0, resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])):
        assert "schedulerName: allot" in refusal(item)
    assert "nodeName" in refusal(pod("p", nodeName="n"))
    for item in (pod("p"), theirs(0), theirs(0, cpu=1, nodeName="n"),
                 theirs(0, resources={"nvidia.com/gpu": "0"}), theirs(1, namespace="exempt")):
        assert refusal(item) == ""
    install("--set", "replicas=0")
    eventually(lambda: not refusal(theirs(1)))


def test_the_admission_policy_keeps_a_bound_pod_to_its_terms(cluster, install):
    def refusal(name, change):
        try:
            cluster.api.patch("Pod", name, {"metadata": change})
        except Refused as refused:
            return str(refused)
        return ""

    firm = {"annotations": {"allot.dev/preemptible": "false"}}
    cluster.create(node("n"))
    cluster.start(config={"defaults": {"preemptible": True}})
    cluster.run(pod("p"), pod("probe"))
    cluster.create(pod("waiting", 9))
    assert cluster.pod("p")["metadata"]["annotations"] == {"allot.dev/queue": "default",
                                                           "allot.dev/preemptible": "true"}
    install("--set", "replicas=0,admissionPolicy.enabled=true")
    values = map(str, itertools.count())
    eventually(lambda: refusal("probe", {"labels": {"allot.dev/queue": next(values)}}))
    assert "keeps its" in refusal("p", firm)
    assert "keeps its" in refusal("p", {"annotations": {"allot.dev/estimate": "1s"}})
    assert refusal("p", {"labels": {"app": "x"}}) == refusal("waiting", firm) == ""
    install("--set", "replicas=0")
    eventually(lambda: not refusal("p", firm))
