"""Other schedulers' kinds, as CRDs that accept anything, and manifests that are meant for them."""

from api import plural
from harness import eventually
from objects import template, thing

KUEUE = "kueue.x-k8s.io/v1beta2"
KAI = "scheduling.run.ai/v2alpha2"
VOLCANO = "scheduling.volcano.sh/v1beta1"
PLUGINS = "scheduling.x-k8s.io/v1alpha1"
CLUSTER_WIDE = {"ClusterQueue", "ResourceFlavor", "WorkloadPriorityClass", "Topology", "HyperNode"}
PEERS = "kueue,kai,volcano,coscheduling"


class Peers:
    """Makes their objects. Several groups have a PodGroup, so a kind alone names no path."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.api = cluster.api

    def path(self, version, kind, namespace="default"):
        scope = "" if kind in CLUSTER_WIDE else f"/namespaces/{namespace}"
        return f"/apis/{version}{scope}/{plural(kind)}"

    def install(self, version, kind, older=None):
        """An `older` version is the stored one, and a webhook that is gone converts from it."""
        group, newest = version.split("/")
        name = f"{plural(kind)}.{group}"
        if self.api.get("CustomResourceDefinition", name):
            return
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        versions = [{"name": each, "served": True, "storage": each == (older or newest),
                     "schema": {"openAPIV3Schema": schema}} for each in (newest, older) if each]
        webhook = {"conversionReviewVersions": ["v1"],
                   "clientConfig": {"service": {"namespace": "default", "name": "gone"}}}
        self.cluster.create(thing("CustomResourceDefinition", name, spec={
            "group": group, "scope": "Cluster" if kind in CLUSTER_WIDE else "Namespaced",
            "names": {"kind": kind, "plural": plural(kind)}, "versions": versions,
            **({"conversion": {"strategy": "Webhook", "webhook": webhook}} if older else {})}))
        stored = f"{group}/{older or newest}"
        eventually(lambda: self.api.unless_absent("GET", self.path(stored, kind)))

    def create(self, version, kind, name, namespace="default", labels=None, **fields):
        """Returns its path."""
        self.install(version, kind)
        path = self.path(version, kind, namespace)
        self.api.call("POST", path, {"apiVersion": version,
                                     **thing(kind, name, labels=labels, **fields)})
        return f"{path}/{name}"

    def start(self, how="--replace", *flags, **options):
        """Starts allot under the chart's account for that way of switching."""
        value = "replace" if how == "--replace" else "labelsOf"
        account = self.cluster.plane.account(value.lower(), "--set",
                                             f"switching.{value}={{{PEERS}}}")
        self.cluster.made.append(("Lease", "allot", value.lower()))
        return self.cluster.start(how, PEERS, *flags, kubeconfig=account, **options)


def annotated(item, annotations):
    item["metadata"].setdefault("annotations", {}).update(annotations)
    return item


def plain_job(name, pods=1, gpus=1, namespace="default", labels=None, annotations=None,
              on_pods=None, scheduler="allot", **spec):
    """A Job that is not Indexed, and so no gang to allot itself. `on_pods` are annotations."""
    pod = template(gpus, schedulerName=scheduler)
    pod["metadata"]["annotations"] = on_pods or {}
    return thing("Job", name, namespace, labels, annotations,
                 spec={"parallelism": pods, "completions": pods, "template": pod, **spec})
