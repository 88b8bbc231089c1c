"""The control plane that the tests share, and one test's view of it."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

from api import Api, Refused, path_of
from harness import PATH, Allot, environment, eventually, run
from kubelets import StandInKubelets
from mirror import Mirror
from objects import batch_job, pod, thing
from overbooking import overbookings
from surroundings import CHART, ROOT, need

GATES = ("DRAPartitionableDevices=true,DRAConsumableCapacity=true,DRADeviceTaints=true,"
         "MutatingAdmissionPolicy=true")
PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm"]
# What controllers and allot make, with owners before what they own.
SWEPT = ["CronJob", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod",
         "ResourceClaim", "PersistentVolumeClaim", "Event"]


def need_programs(*programs):
    for program in programs:
        need(shutil.which(program, path=PATH),
             f"{program}, which scripts/test installs if there is micromamba")


def key_of(item):
    """A pod in `default` is known by its name, and any other as NAMESPACE/NAME."""
    meta = item["metadata"]
    return f"{meta['namespace']}/{meta['name']}".removeprefix("default/")


def split(key):
    """The name and the namespace."""
    namespace, _, name = key.rpartition("/")
    return name, namespace or "default"


def condition_of(item, kind):
    conditions = item.get("status", {}).get("conditions", [])
    return next((condition for condition in conditions if condition["type"] == kind), {})


@contextmanager
def stock_scheduler(cluster):
    need_programs("kube-scheduler")
    with open(cluster.folder / "kube-scheduler.log", "w") as log:
        process = subprocess.Popen(
            ["kube-scheduler", "--kubeconfig", cluster.plane.kubeconfig, "--secure-port=0",
             "--leader-elect=false", f"--feature-gates={GATES}", "--kube-api-qps=1000",
             "--kube-api-burst=1000"], stdout=log, stderr=log, env=environment())
    try:
        yield
    finally:
        process.kill()
        process.wait()


class ControlPlane:
    def __init__(self, folder):
        need_programs(*PROGRAMS)
        self.folder = folder
        self.script("up", "controller-manager")
        self.api = Api(folder)
        self.kubeconfig = folder / "kubeconfig"
        self.accounts = set()

    def script(self, action, *words):
        run(ROOT / "scripts" / "lib" / "cluster.sh", action, self.folder, *words,
            env={"FEATURE_GATES": GATES})

    def prepare(self):
        self.account("allot")
        for name, value in (("low", -10), ("high", 10)):
            self.api.create(thing("PriorityClass", name, value=value))

    def account(self, name, *helm_flags):
        """The kubeconfig of the chart's service account, in a release and namespace so named."""
        if name not in self.accounts:
            self.script("account", name, *helm_flags)
            self.accounts.add(name)
        return self.folder / f"{name}.kubeconfig"

    def kubectl(self, *words, **options):
        return run("kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir",
                   self.folder / "kubectl-cache", *words, **options)

    def kubeconfig_via(self, port, path):
        """Writes one for the chart's account that leads to another port."""
        text = self.account("allot").read_text()
        path.write_text(text.replace(self.api.server, f"https://127.0.0.1:{port}"))
        return path

    def restart_apiserver(self):
        self.script("stop-apiserver")
        self.script("start-apiserver")

    def install_crd(self):
        self.kubectl("apply", "-f", CHART / "crds")
        eventually(lambda: self.api.unless_absent("GET", path_of("Queue")))


class Cluster:
    """Empty at first, and emptied afterwards. Pods are named as `key_of` names them."""

    def __init__(self, plane, folder):
        self.plane = plane
        self.api = plane.api
        self.kubectl = plane.kubectl
        self.folder = folder
        self.made = []
        self.allots = []
        self.markers = 0
        self.mirrors = {kind: Mirror(self.api, kind)
                        for kind in ("Pod", "Node", "ResourceClaim", "ResourceSlice")}
        self.kubelets = StandInKubelets(self.api, self.mirrors["Pod"])

    def create(self, *items):
        """Objects or lists of them, in order, and their namespaces. Returns the last."""
        made = None
        for item in items:
            if isinstance(item, list):
                made = self.create(*item)
                continue
            if item["metadata"].get("namespace", "default") != "default":
                self.namespace(item["metadata"]["namespace"])
            made = self.api.create(item)
            meta = made["metadata"]
            self.made.append((item["kind"], meta["name"], meta.get("namespace")))
        return made

    def namespace(self, name, labels=None):
        """It outlasts the test, because deleting one is slow."""
        if not self.api.get("Namespace", name):
            self.api.create(thing("Namespace", name))
            with suppress(Refused):  # its controller may be quicker
                self.api.create(thing("ServiceAccount", "default", name))
        if labels:
            self.api.patch("Namespace", name, {"metadata": {"labels": labels}})

    def unstarted(self, *flags, kubeconfig=None, **options):
        """An allot under the chart's account. An empty `kubeconfig` gives it none."""
        if kubeconfig is None and "--shadow" in flags:
            kubeconfig = self.plane.account("shadow", "--set", "shadow=true")
        elif kubeconfig is None:
            kubeconfig = self.plane.account("allot")
        folder = self.folder / str(len(self.allots))
        self.allots.append(Allot(folder, kubeconfig, flags, **options))
        return self.allots[-1]

    def start(self, *flags, **options):
        """Starts allot, and waits until it leads. A `config` is a dictionary."""
        return self.unstarted(*flags, **options).start()

    def crash(self, allot):
        """kill -9, without the wait for its lease to run out."""
        allot.kill()
        self.api.delete("Lease", "allot", "allot")

    def pod(self, key):
        """As it is now; None if it is gone."""
        return self.api.get("Pod", *split(key))

    def pods(self, prefix=""):
        """The names of those that begin so, as last seen."""
        return sorted(key for key in map(key_of, self.mirrors["Pod"].all())
                      if key.startswith(prefix))

    def pods_of(self, prefix, count):
        """Waits until a controller has made that many."""
        eventually(lambda: len(self.pods(prefix)) == count, self.describe)
        return self.pods(prefix)

    def submit(self, name, replicas=1, gpus=1, **options):
        """Creates a `batch_job`, and returns the names of its pods."""
        self.create(batch_job(name, replicas, gpus, **options))
        return self.pods_of(f"{name}-", replicas)

    def user(self, name, namespace=None, verbs=("list",), resources=("pods",)):
        """The token of an account with these rights in one namespace or, with none, in all."""
        role = "Role" if namespace else "ClusterRole"
        rule = {"apiGroups": ["", "batch"], "resources": resources, "verbs": verbs}
        self.create(thing("ServiceAccount", name), thing(role, name, namespace, rules=[rule]),
                    thing(role + "Binding", name, namespace, roleRef={"kind": role, "name": name},
                          subjects=[{"kind": "ServiceAccount", "name": name,
                                     "namespace": "default"}]))
        path = path_of("ServiceAccount", name) + "/token"
        return self.api.call("POST", path, {"spec": {}})["status"]["token"]

    def events_of(self, key):
        name, namespace = split(key)
        return [event for event in self.api.list("Event", namespace)
                if event["involvedObject"]["name"] == name]

    def placement(self):
        """The node of each bound pod, as it is now."""
        return {key_of(item): item["spec"]["nodeName"] for item in self.api.list("Pod")
                if item["spec"].get("nodeName")}

    def until(self, key, question):
        """Waits until the question has an answer for that pod."""
        def answer():
            item = self.pod(key)
            return item and question(item)
        return eventually(answer, lambda: f"Waited for {key}.\n{self.describe()}")

    def bound(self, *keys):
        """Waits for the pods' bindings, and returns their nodes."""
        return [self.until(key, lambda item: item["spec"].get("nodeName")) for key in keys]

    def running(self, *keys):
        for key in keys:
            self.until(key, lambda item: item["status"]["phase"] == "Running")
        return self.bound(*keys)

    def run(self, *items):
        """Creates pods, waits until they run, and returns their nodes."""
        pods = [each for item in items for each in (item if isinstance(item, list) else [item])]
        self.create(pods)
        return self.running(*map(key_of, pods))

    def waits(self, key, reason=None, saying=""):
        """Waits until the pod is told why it is not bound, and returns the message."""
        def told(item):
            assert not item["spec"].get("nodeName"), f"{key} was bound.\n{self.describe()}"
            condition = condition_of(item, "PodScheduled")
            fits = (condition.get("status") == "False" and reason in (None, condition["reason"])
                    and saying in condition.get("message", ""))
            return fits and condition
        return self.until(key, told).get("message", "")

    def settle(self):
        """Returns once allot has decided on all that happened to pods before. It needs a node."""
        self.markers += 1
        name = f"marker-{self.markers}"
        self.create(pod(name, keys={"no_such_key": 1}))
        self.waits(name)
        self.delete(name)

    def delete(self, *keys):
        for key in keys:
            self.api.delete("Pod", *split(key))

    def end(self, *keys, exit_code=0):
        for key in keys:
            self.kubelets.end(*split(key), exit_code)

    def gone(self, *keys):
        eventually(lambda: not any(map(self.pod, keys)), self.describe)

    def pod_changes(self):
        """All so far."""
        mirror = self.mirrors["Pod"]
        now = {item["metadata"]["uid"]: int(item["metadata"]["resourceVersion"])
               for item in self.api.list("Pod")}
        eventually(lambda: mirror.revision >= max(now.values(), default=0))
        return list(mirror.changes)

    def changes(self):
        """Of every kind that is mirrored, as last seen."""
        return [change for mirror in self.mirrors.values() for change in mirror.changes]

    def evicted(self):
        """The pods that have been evicted through the eviction API so far, sorted."""
        return sorted({change.after["metadata"]["uid"]: key_of(change.after)
                       for change in self.pod_changes() if change.after
                       and condition_of(change.after, "DisruptionTarget").get("reason")
                       == "EvictionByEvictionAPI"}.values())

    def describe(self):
        lines = []
        for item in self.mirrors["Pod"].all()[:40]:
            told = condition_of(item, "PodScheduled")
            lines.append(" ".join(filter(None, [
                key_of(item), item["status"]["phase"], item["spec"].get("nodeName"),
                item["metadata"].get("deletionTimestamp") and "terminating",
                told.get("reason"), told.get("message")])))
        logs = [allot.log.read_text()[-2000:] for allot in self.allots if allot.log.exists()]
        return "\n".join(lines + logs)

    def remove(self, kind, name, namespace):
        left = self.api.delete(kind, name, namespace)
        if left and left["metadata"].get("finalizers") and kind != "CustomResourceDefinition":
            with suppress(Refused):
                self.api.patch(kind, name, {"metadata": {"finalizers": None}}, namespace)

    def sweep(self):
        """Returns whether there was nothing left to remove."""
        left = [(kind, item["metadata"]["name"], item["metadata"]["namespace"])
                for kind in SWEPT if kind != "Event" for item in self.api.list(kind)]
        left += [(kind, item["metadata"]["name"], None) for kind in ("Node", "ResourceSlice")
                 for item in self.api.list(kind)]
        for each in left:
            self.remove(*each)
        return not left

    def empty(self):
        made = [each for each in reversed(self.made) if each[0] not in SWEPT + ["Namespace"]]
        for each in made:
            if each[0] != "Node":
                self.remove(*each)
        eventually(self.sweep)
        eventually(lambda: not any(self.api.get(*each) for each in made))
        for namespace in {event["metadata"]["namespace"] for event in self.api.list("Event")}:
            self.api.call("DELETE", path_of("Event", namespace=namespace))
        self.api.delete("Lease", "allot", "allot")
        eventually(lambda: not any(mirror.objects for mirror in self.mirrors.values()))

    def close(self):
        try:
            for allot in self.allots:
                if allot.process:
                    allot.stop()
        finally:
            for allot in self.allots:
                allot.kill()
            self.kubelets.close()
            self.empty()
            for mirror in self.mirrors.values():
                mirror.close()
        assert overbookings(self.changes()) == []
