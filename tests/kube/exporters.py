"""A stand-in for the dcgm-exporters of nodes that do not exist: one server, a path for each."""

import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import eventually

USUAL = {"DEV_GPU_UTIL": 90, "DEV_FB_USED": 1000, "DEV_POWER_USAGE": 300, "DEV_GPU_TEMP": 60,
         "DEV_XID_ERRORS": 0, "DEV_ROW_REMAP_FAILURE": 0, "DEV_CLOCKS_EVENT_REASONS": 0}


def card(node, index, pod="", instance=None, **figures):
    """One GPU's rows, or one MIG instance's. `pod` is NAMESPACE/NAME. None leaves a row out."""
    namespace, _, name = pod.rpartition("/")
    labels = {"gpu": index, "UUID": f"GPU-{node}-{index}", "modelName": "NVIDIA H100",
              "namespace": namespace, "pod": name}
    if instance:
        labels["GPU_I_ID"], labels["GPU_I_PROFILE"] = instance
    text = ",".join(f'{key}="{value}"' for key, value in labels.items())
    return "".join(f"DCGM_FI_{key}{{{text}}} {value}\n"
                   for key, value in (USUAL | figures).items() if value is not None)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        node = self.path.strip("/")
        page = self.server.pages.get(node)
        self.server.asked[node] += 1
        if node in self.server.hanging:
            self.server.closed.wait()
            return
        self.send_response(404 if page is None else 200)
        self.end_headers()
        self.wfile.write((page or "").encode())

    def log_message(self, *arguments):
        pass


class StandInExporters(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.hanging, self.asked = {}, set(), Counter()
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def config(self, findings=None, **dcgm):
        usual = {"url": f"http://127.0.0.1:{self.server_port}/{{node}}", "recheck": "0.3s"}
        return {"telemetry": {"interval": "0.1s", "dcgm": usual | dcgm},
                "findings": {"window": "0.6s", "clear_after": "0.2s", **(findings or {})}}

    def rounds(self, node, count):
        """Waits until the node has been asked that many more times."""
        until = self.asked[node] + count
        eventually(lambda: self.asked[node] >= until)

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()
