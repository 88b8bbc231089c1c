"""Times the dashboard on a real control plane of 1,000 nodes and 10,000 pods, beside kubectl."""

import json
import statistics
import subprocess
import time
from contextlib import closing

from kubernetes import ENVIRONMENT, GPUS, Bindings, fill, fresh_cluster
from program import ALLOT, ROOT

NODES = 1000
PODS = 10_000


def time_routes(socket: str) -> None:
    """These are answered on the scheduling thread, so each takes it for at most this long."""
    for route, body in [("/v1/overview", ""), ("/v1/reports/capacity", ""), ("/metrics", ""),
                        ("/v1/fit", '{"gpus": 1}')]:
        command = ["curl", "-sSf", "-o", "/dev/null", "-w", "%{time_starttransfer}",
                   "--unix-socket", socket, *(["--json", body] if body else []),
                   f"http://allot{route}"]
        times = [float(subprocess.check_output(command)) for _ in range(11)]
        print(f"{route}: {statistics.median(times) * 1000:.0f} ms")


def main() -> None:
    with fresh_cluster() as cluster:
        fill(cluster, "allot", NODES, PODS, claims=False)
        with closing(Bindings(cluster)) as bindings, cluster.scheduler("allot"):
            bindings.wait(NODES * GPUS)
            time.sleep(30)  # for the waiting pods' conditions
            time_routes(f"{cluster.folder}/allot-1.sock")
            link = subprocess.check_output(
                [ALLOT, "dashboard", "--json", f"--socket={cluster.folder}/allot-1.sock"],
                stderr=subprocess.DEVNULL)
            token = (cluster.folder / "token").read_text().strip()
            subprocess.run(["node", ROOT / "web/tests/stopwatch.js"], check=True, text=True,
                           input=f"{json.loads(link)['url']}#token={token}")
            times = []
            for _ in range(5):
                began = time.perf_counter()
                subprocess.run(["kubectl", f"--kubeconfig={cluster.folder}/kubeconfig",
                                f"--cache-dir={cluster.folder}/cache", "get", "nodes,pods"],
                               check=True, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
                times.append(time.perf_counter() - began)
            print(f"kubectl get nodes,pods: {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
