"""Times allot beside kube-scheduler with its rate limit raised, each on a fresh control plane.

allot runs under the chart's service account, and so under the API server's flow control.
kube-scheduler runs as an administrator, which is exempt from that.
"""

import argparse
import http.client
import json
import os
import ssl
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from program import ALLOT, ROOT

ENVIRONMENT = {"PATH": f"{ROOT / '.cache/kubernetes/bin'}:{os.environ['PATH']}"}
SCHEDULERS = {"kube-scheduler": "default-scheduler", "allot": "allot"}  # and their schedulerName
PODS = "/api/v1/namespaces/default/pods"
DRA = "/apis/resource.k8s.io/v1"
DRIVER = "gpu.nvidia.com"
GPUS = 8

Json = dict[str, Any]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = int((folder / "server").read_text().rsplit(":", 1)[1])
        self.tls = ssl.create_default_context(cafile=folder / "tls.crt")
        self.headers = {"Authorization": "Bearer " + (folder / "token").read_text().strip(),
                        "Content-Type": "application/json"}
        self.launched = 0

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=120)

    def create(self, path: str, items: list[Json]) -> None:
        def create_some(some: list[Json]) -> None:
            with closing(self.connect()) as connection:
                for item in some:
                    connection.request("POST", path, json.dumps(item).encode(), self.headers)
                    reply = connection.getresponse()
                    text = reply.read().decode()
                    if reply.status != 201:
                        raise RuntimeError(text)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create_some, [items[start::4] for start in range(4)]))

    @contextmanager
    def scheduler(self, name: str) -> Iterator["subprocess.Popen[bytes]"]:
        self.launched += 1
        own = self.folder / f"{name}-{self.launched}"
        if name == "allot":
            command = [str(ALLOT), "serve", "--kubernetes", f"--state={own}",
                       f"--socket={own}.sock", f"--kubeconfig={self.folder}/allot.kubeconfig"]
        else:
            command = [name, f"--kubeconfig={self.folder}/kubeconfig", "--secure-port=0",
                       "--kube-api-qps=5000", "--kube-api-burst=5000"]
        with open(f"{own}.log", "w") as log:
            process = subprocess.Popen(command, stderr=log, env=ENVIRONMENT)
        try:
            yield process
        except TimeoutError:
            raise SystemExit(f"{name} stalled:\n" + Path(log.name).read_text()[-2000:]) from None
        finally:
            process.kill()
            process.wait()


class Bindings:
    """Counts the pods that are bound from now on. Parsing each would take the schedulers' CPU."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.last = b""
        self.events = self.watch("0")

    def watch(self, version: str) -> http.client.HTTPResponse:
        accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
        self.connection = self.cluster.connect()
        self.connection.request(
            "GET", f"{PODS}?watch=1&resourceVersion={version}&fieldSelector=spec.nodeName!=",
            headers={**self.cluster.headers, "Accept": accept})
        return self.connection.getresponse()

    def wait(self, count: int) -> None:
        while count > 0:
            line = self.events.readline()
            if line.startswith((b'{"type":"ADDED"', b'{"type":"MODIFIED"')):
                self.last = line
                count -= line.startswith(b'{"type":"ADDED"')
            elif line or not self.last:
                raise RuntimeError(f"the watch of pods failed: {line!r}")
            else:  # a busy server drops watches that it cannot feed
                self.close()
                version = json.loads(self.last)["object"]["metadata"]["resourceVersion"]
                self.events = self.watch(version)

    def close(self) -> None:
        self.connection.close()


@contextmanager
def fresh_cluster() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="allot-bench-") as folder:
        def script(action: str, *words: str) -> None:
            subprocess.run([ROOT / "scripts/lib/cluster.sh", action, folder, *words], check=True,
                           env={**ENVIRONMENT, "HOME": folder})

        script("up")
        try:
            script("account", "allot")
            yield Cluster(Path(folder))
        finally:
            script("down")


def node(name: str, gpus: int) -> Json:
    room = {"cpu": "96", "memory": "1Ti", "pods": "110"}
    if gpus:
        room["nvidia.com/gpu"] = str(gpus)
    labels = {"kubernetes.io/hostname": name, "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3",
              "nvidia.com/gpu.memory": "81559"}
    return {"metadata": {"name": name, "labels": labels},
            "status": {"capacity": room, "allocatable": room,
                       "conditions": [{"type": "Ready", "status": "True"}]}}


def resource_slice(name: str) -> Json:
    devices = [{"name": f"gpu-{index}", "capacity": {"memory": {"value": "81559Mi"}},
                "attributes": {"type": {"string": "gpu"},
                               "productName": {"string": "NVIDIA H100 80GB HBM3"}}}
               for index in range(GPUS)]
    return {"metadata": {"name": name},
            "spec": {"driver": DRIVER, "nodeName": name, "devices": devices,
                     "pool": {"name": name, "generation": 1, "resourceSliceCount": 1}}}


def pod(name: str, scheduler: str, claims: bool = False) -> Json:
    resources: Json = {"requests": {"cpu": "1", "memory": "1Gi"}}
    spec: Json = {"schedulerName": SCHEDULERS[scheduler],
                  "containers": [{"name": "main", "image": "none", "resources": resources}]}
    if claims:
        resources["claims"] = [{"name": "gpu"}]
        spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": name}]
    else:
        resources["limits"] = {"nvidia.com/gpu": "1"}
    return {"metadata": {"name": name}, "spec": spec}


def fill(cluster: Cluster, scheduler: str, nodes: int, pods: int, claims: bool) -> None:
    hosts = [f"n-{index}" for index in range(nodes)]
    names = [f"p-{index}" for index in range(pods)]
    cluster.create("/api/v1/nodes", [node(host, 0 if claims else GPUS) for host in hosts])
    if claims:
        rule = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
        cluster.create(f"{DRA}/deviceclasses", [
            {"metadata": {"name": DRIVER}, "spec": {"selectors": [{"cel": {"expression": rule}}]}}])
        cluster.create(f"{DRA}/resourceslices", list(map(resource_slice, hosts)))
        request = {"name": "gpu", "exactly": {"deviceClassName": DRIVER}}
        wanted = {"devices": {"requests": [request]}}
        cluster.create(f"{DRA}/namespaces/default/resourceclaims",
                       [{"metadata": {"name": name}, "spec": wanted} for name in names])
    cluster.create(PODS, [pod(name, scheduler, claims) for name in names])


def cost_of(pid: int, seconds: float) -> Cost:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    peak_kib = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    return Cost(seconds, (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
                int(peak_kib) / 1024)


def drain_backlog(scheduler: str, nodes: int, pods: int, claims: bool) -> Cost:
    """From the launch to the last binding. CPU time also covers three seconds after that."""
    with fresh_cluster() as cluster:
        fill(cluster, scheduler, nodes, pods, claims)
        with closing(Bindings(cluster)) as bindings:
            began = time.monotonic()
            with cluster.scheduler(scheduler) as process:
                bindings.wait(pods)
                seconds = time.monotonic() - began
                time.sleep(3)
                return cost_of(process.pid, seconds)


def fail_over(scheduler: str) -> float:
    """Seconds from `kill -9` of the leader to the standby's first binding."""
    with fresh_cluster() as cluster, closing(Bindings(cluster)) as bindings, ExitStack() as stack:
        fill(cluster, scheduler, 1, 1, False)
        leader = stack.enter_context(cluster.scheduler(scheduler))
        bindings.wait(1)
        stack.enter_context(cluster.scheduler(scheduler))
        time.sleep(3)
        leader.kill()
        began = time.monotonic()
        cluster.create(PODS, [pod("after", scheduler)])
        bindings.wait(1)
        seconds = time.monotonic() - began
    return seconds


def row(what: str, *cells: str) -> None:
    print(f"{what:<28}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def compare(what: str, figures: list[float], target: str) -> None:
    theirs, ours = figures
    row(what, f"{theirs:.1f}", f"{ours:.1f}", f"{ours / theirs:.2f}", target)


def report_backlog(nodes: int, pods: int, claims: bool, runs: int) -> None:
    # By turns, so that a slow spell of the machine falls on both.
    rounds = [[drain_backlog(name, nodes, pods, claims) for name in SCHEDULERS]
              for _ in range(runs)]

    def medians(figure: Callable[[Cost], float]) -> list[float]:
        return [statistics.median(map(figure, costs)) for costs in zip(*rounds)]

    print(f"\n{pods} waiting pods on {nodes} nodes" + (", with DRA claims" if claims else ""))
    compare("  pods bound a second", medians(lambda cost: pods / cost.seconds),
            "at least 2.5" if claims else "at least 3")
    compare("  CPU seconds", medians(lambda cost: cost.cpu_seconds), "at most 0.2")
    compare("  peak MiB", medians(lambda cost: cost.peak_mib), "at most 0.5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="of 8 GPUs (default: 1000)")
    parser.add_argument("--pods", type=int, default=4000, help="of one GPU (default: 4000)")
    parser.add_argument("--runs", type=int, default=1, help="of each backlog; medians are shown")
    parser.add_argument("--only", choices=["plain", "dra", "failover"])
    options = parser.parse_args()
    if not 0 < options.pods <= options.nodes * GPUS or options.runs < 1:
        parser.error("there must be a run, and pods, and they must all fit")
    row("", *SCHEDULERS, "ratio", "target")
    for part in ("plain", "dra"):
        if options.only in (None, part):
            report_backlog(options.nodes, options.pods, part == "dra", options.runs)
    if options.only in (None, "failover"):
        print("\nAfter kill -9 of the leader")
        compare("  seconds until binding", list(map(fail_over, SCHEDULERS)), "within 30 s")


if __name__ == "__main__":
    main()
