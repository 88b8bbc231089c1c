"""A stand-in for the kubelets of nodes that do not exist. It runs nothing: it only reports.

As a program, it serves the control plane in the folder that it is given, until it is killed.
"""

import sys
import threading
import time
from contextlib import suppress

from api import STRATEGIC, UNREACHABLE, Api, Refused, path_of
from mirror import Mirror


def now(earlier_by=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - earlier_by))


def every_pod(name):
    return True


class StandInKubelets:
    """Starts bound pods, and removes terminating ones. A test may replace any of the three
    questions below, each of which is asked of a pod's name, again and again."""

    def __init__(self, api, pods):
        self.api = api
        self.pods = pods
        self.starts = every_pod
        self.becomes_ready = every_pod
        self.exits_when_told = every_pod
        self.answered = {}  # by uid, the last version of the pod that was acted on
        self.closed = threading.Event()
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def close(self):
        self.closed.set()
        self.thread.join()

    def end(self, name, namespace=None, exit_code=0):
        """The pod's containers exit."""
        pod = self.api.get("Pod", name, namespace)
        self.report(pod, "Failed" if exit_code else "Succeeded", False,
                    {"terminated": {"exitCode": exit_code, "finishedAt": now()}}, unchanged=False)

    def report(self, pod, phase, ready, state, unchanged=True):
        meta = pod["metadata"]
        status = {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": now()}],
            "startTime": pod["status"].get("startTime", now()),
            "containerStatuses": [
                {"name": container["name"], "image": container["image"], "imageID": "",
                 "ready": ready, "restartCount": 0, "state": state,
                 "resources": container["resources"]}
                for container in pod["spec"]["containers"]]}
        guard = {"resourceVersion": meta["resourceVersion"]} if unchanged else {}
        self.api.patch("Pod", meta["name"], {"metadata": guard, "status": status},
                       meta["namespace"], "status", STRATEGIC)

    def remove(self, pod):
        meta = pod["metadata"]
        if pod["status"]["phase"] in ("Pending", "Running"):
            # A Job replaces a pod only 10 s or more after this time, even an evicted one.
            self.report(pod, "Failed", False,
                        {"terminated": {"exitCode": 143, "finishedAt": now(earlier_by=600)}})
        self.api.call("DELETE", path_of("Pod", meta["name"], meta["namespace"]),
                      {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}})

    def tend(self, pod):
        """Returns whether it changed anything."""
        name, status = pod["metadata"]["name"], pod["status"]
        if "deletionTimestamp" in pod["metadata"]:
            if not self.exits_when_told(name):
                return False
            self.remove(pod)
            return True
        ready = any(condition["type"] == "Ready" and condition["status"] == "True"
                    for condition in status.get("conditions", []))
        if (status["phase"] == "Pending" and self.starts(name)
                or status["phase"] == "Running" and not ready and self.becomes_ready(name)):
            self.report(pod, "Running", bool(self.becomes_ready(name)),
                        {"running": {"startedAt": now()}})
            return True
        return False

    def serve(self):
        while not self.closed.wait(0.02):
            for pod in self.pods.all():
                uid, version = pod["metadata"]["uid"], pod["metadata"]["resourceVersion"]
                if not pod["spec"].get("nodeName") or self.answered.get(uid) == version:
                    continue
                with suppress(*UNREACHABLE, Refused):
                    if self.tend(pod):
                        self.answered[uid] = version


if __name__ == "__main__":
    admin = Api(sys.argv[1])
    StandInKubelets(admin, Mirror(admin, "Pod")).thread.join()
