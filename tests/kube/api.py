"""A plain client of a control plane that scripts/lib/cluster.sh started."""

import http.client
import json
import ssl
import threading
from pathlib import Path

# Each kind's API version, and whether it has a namespace. Others are taken to have one.
KINDS = {
    **dict.fromkeys(["Node", "Namespace", "PersistentVolume"], ("v1", False)),
    **dict.fromkeys(["Pod", "Event", "PersistentVolumeClaim", "ServiceAccount", "ResourceQuota"],
                    ("v1", True)),
    **dict.fromkeys(["Job", "CronJob"], ("batch/v1", True)),
    **dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"], ("apps/v1", True)),
    **dict.fromkeys(["ResourceSlice", "DeviceClass"], ("resource.k8s.io/v1", False)),
    **dict.fromkeys(["ResourceClaim", "ResourceClaimTemplate"], ("resource.k8s.io/v1", True)),
    **dict.fromkeys(["Role", "RoleBinding"], ("rbac.authorization.k8s.io/v1", True)),
    **dict.fromkeys(["ClusterRole", "ClusterRoleBinding"], ("rbac.authorization.k8s.io/v1", False)),
    **dict.fromkeys(["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"],
                    ("admissionregistration.k8s.io/v1", False)),
    "CustomResourceDefinition": ("apiextensions.k8s.io/v1", False),
    "DeviceTaintRule": ("resource.k8s.io/v1alpha3", False),
    "Lease": ("coordination.k8s.io/v1", True),
    "PodDisruptionBudget": ("policy/v1", True),
    "PriorityClass": ("scheduling.k8s.io/v1", False),
    "Queue": ("allot.dev/v1", False),
    "RuntimeClass": ("node.k8s.io/v1", False),
    "StorageClass": ("storage.k8s.io/v1", False),
}
MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
# What a call raises while the API server is down.
UNREACHABLE = (OSError, http.client.HTTPException)


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


def plural(kind):
    name = kind.lower()
    if name.endswith("y"):
        return name[:-1] + "ies"
    return name + ("es" if name.endswith("s") else "s")


def path_of(kind, name=None, namespace=None):
    """With no namespace and no name, the objects of all namespaces."""
    version, namespaced = KINDS[kind]
    path = ("/api/" if version == "v1" else "/apis/") + version
    if namespaced and (namespace or name):
        path += f"/namespaces/{namespace or 'default'}"
    return f"{path}/{plural(kind)}" + (f"/{name}" if name else "")


class Api:
    """Calls as the administrator. Any thread may use it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.server = (self.folder / "server").read_text().strip()
        self.port = int(self.server.rsplit(":", 1)[1])
        self.token = (self.folder / "token").read_text().strip()
        self.tls = ssl.create_default_context(cafile=self.folder / "tls.crt")
        self.local = threading.local()

    def connect(self, timeout=60):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls,
                                           timeout=timeout)

    def call(self, method, path, body=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body).encode()
        while True:
            kept = self.local.__dict__.pop("connection", None)
            connection = kept or self.connect()
            try:
                connection.request(method, path, data, headers)
                reply = connection.getresponse()
                text = reply.read().decode()
                break
            except UNREACHABLE:
                connection.close()
                if not kept:  # a kept one may only have outlived its server
                    raise
        self.local.connection = connection
        if reply.status >= 300:
            raise Refused(reply.status, text)
        return json.loads(text)

    def create(self, item):
        """`apiVersion` may be left out for a kind in KINDS."""
        kind = item["kind"]
        if kind not in KINDS:
            KINDS[kind] = (item["apiVersion"], True)
        item = {"apiVersion": KINDS[kind][0], **item}
        path = path_of(kind, namespace=item["metadata"].get("namespace", "default"))
        if item["apiVersion"] != KINDS[kind][0]:
            path = path.replace(KINDS[kind][0], item["apiVersion"])
        return self.call("POST", path + "?fieldValidation=Strict", item)

    def get(self, kind, name, namespace=None):
        """None if there is no such object."""
        return self.unless_absent("GET", path_of(kind, name, namespace))

    def list(self, kind, namespace=None):
        found = self.unless_absent("GET", path_of(kind, namespace=namespace))
        return found["items"] if found else []

    def patch(self, kind, name, change, namespace=None, part=None, how=MERGE):
        """`part` is a subresource, such as status."""
        path = path_of(kind, name, namespace) + (f"/{part}" if part else "")
        return self.call("PATCH", path, change, how)

    def delete(self, kind, name, namespace=None, grace=0):
        """With a grace of None, a bound pod terminates as it would for kubectl."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": grace}
        return self.unless_absent("DELETE", path_of(kind, name, namespace), options)

    def unless_absent(self, *call):
        try:
            return self.call(*call)
        except Refused as refusal:
            if refusal.status != 404:
                raise
        return None
