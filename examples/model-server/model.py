"""A tiny language model behind OpenAI's chat API: `fetch` its weights, `serve` it, or `verify`."""

import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

PORT = int(os.environ["ALLOT_PORT"])  # this replica's own; clients use the job's `port`
WEIGHTS = Path(os.environ["ALLOT_SCRATCH"]) / "weights.json"
CORPUS = "idle replicas give their GPUs back until the next request arrives".split()
NAME = "tiny"
CHAT = "/v1/chat/completions"
next_word: dict[str, str] = {}


def generate(prompt: str) -> Iterator[str]:
    word = "".join(prompt.split()[-1:])
    while word := next_word.get(word, ""):
        time.sleep(0.02)  # the GPU's part
        yield " " + word


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        # The port is open long before the model is loaded, which is why `ready` is a URL.
        if self.path == "/health":
            self.answer(200 if next_word else 503, {})
        elif self.path == "/v1/models":
            self.answer(200, {"object": "list", "data": [{"id": NAME, "object": "model"}]})
        else:
            self.refuse(404, f"there is no {self.path}")

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            tokens = generate(str(request["messages"][-1]["content"]))
        except (ValueError, LookupError, TypeError):
            self.refuse(400, "the body must be JSON with `messages`")
            return
        reply = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": NAME}
        if self.path != CHAT:
            self.refuse(404, f"there is no {self.path}")
        elif request.get("stream"):
            self.stream({**reply, "object": "chat.completion.chunk"}, tokens)
        else:
            message = {"role": "assistant", "content": "".join(tokens)}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.answer(200, {**reply, "object": "chat.completion", "choices": [choice]})

    def stream(self, reply: dict[str, Any], tokens: Iterator[str]) -> None:
        def send(delta: dict[str, str], finish_reason: str | None = None) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            self.send_chunk(f"data: {json.dumps({**reply, 'choices': [choice]})}\n\n")

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        send({"role": "assistant"})
        for token in tokens:
            send({"content": token})
        send({}, "stop")
        self.send_chunk("data: [DONE]\n\n")
        self.send_chunk("")

    def send_chunk(self, text: str) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def answer(self, status: int, body: dict[str, Any]) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def refuse(self, status: int, message: str) -> None:
        self.answer(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        if getattr(self, "path", "") != "/health":
            super().log_request(code, size)


def fetch() -> None:
    WEIGHTS.write_text(json.dumps(dict(zip(CORPUS, CORPUS[1:]))))


def load() -> None:
    time.sleep(0.5)
    next_word.update(json.loads(WEIGHTS.read_text()))


def serve() -> None:
    Thread(target=load).start()
    ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()


def verify() -> None:
    connection = HTTPConnection("127.0.0.1", PORT)
    connection.request("POST", CHAT, json.dumps({"messages": [{"content": "the next"}]}))
    answer = json.load(connection.getresponse())["choices"][0]["message"]["content"]
    if answer != " request arrives":
        sys.exit(f"the model continues 'the next' with '{answer}'")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fetch"]:
            fetch()
        case ["serve"]:
            serve()
        case ["verify"]:
            verify()
        case _:
            sys.exit(__doc__)
