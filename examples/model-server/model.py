"""A model server with a tiny model: `fetch` its weights, `serve PORT`, or `verify PORT`."""

import json
import os
import sys
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

WEIGHTS = Path(os.environ["ALLOT_SCRATCH"]) / "weights.json"
model: dict[str, float] = {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        # The port is open long before the model is loaded, which is why `ready` is a URL.
        if not model:
            self.answer(503, "loading")
        elif self.path == "/ready":
            self.answer(200, "ready")
        else:
            try:
                x = float(self.path.removeprefix("/predict/"))
                self.answer(200, str(model["slope"] * x + model["offset"]))
            except ValueError:
                self.answer(404, "ask for /predict/NUMBER")

    def answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())


def fetch() -> None:
    WEIGHTS.write_text(json.dumps({"slope": 3, "offset": 1}))


def load() -> None:
    time.sleep(1)
    model.update(json.loads(WEIGHTS.read_text()))


def serve(port: str) -> None:
    Thread(target=load).start()
    ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()


def verify(port: str) -> None:
    connection = HTTPConnection("127.0.0.1", int(port))
    connection.request("GET", "/predict/2")
    answer = connection.getresponse().read().decode()
    if answer != "7.0":
        sys.exit(f"for 2 the model gives {answer}, not 7.0")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fetch"]:
            fetch()
        case ["serve", number]:
            serve(number)
        case ["verify", number]:
            verify(number)
        case _:
            sys.exit(__doc__)
