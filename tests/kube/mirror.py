"""Follows all the objects of one kind, and remembers every change."""

import json
import socket
import threading
from collections import namedtuple
from contextlib import suppress

from api import UNREACHABLE, Refused, path_of

# `before` is None for an object that came, and `after` for one that went.
Change = namedtuple("Change", "revision kind before after")


def revision_of(item):
    return int(item["metadata"]["resourceVersion"])


class Mirror:
    def __init__(self, api, kind):
        self.api = api
        self.kind = kind
        self.objects = {}  # by uid
        self.changes = []
        self.revision = 0
        self.closed = threading.Event()
        self.socket = None
        self.relist()
        self.thread = threading.Thread(target=self.follow, daemon=True)
        self.thread.start()

    def all(self):
        return list(self.objects.copy().values())

    def close(self):
        self.closed.set()
        while self.thread.is_alive():
            with suppress(OSError, TypeError):
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)
            self.thread.join(0.05)

    def note(self, revision, uid, after):
        before = self.objects.get(uid)
        if before and after and revision_of(before) == revision_of(after):
            return
        self.changes.append(Change(revision, self.kind, before, after))
        if after:
            self.objects[uid] = after
        else:
            self.objects.pop(uid, None)

    def relist(self):
        found = self.api.call("GET", path_of(self.kind))
        items = {item["metadata"]["uid"]: item for item in found["items"]}
        for uid in set(self.objects) - set(items):
            self.note(self.revision, uid, None)  # the earliest that it can have gone
        for uid, item in items.items():
            self.note(revision_of(item), uid, item)
        self.revision = revision_of(found)

    def watch(self):
        connection = self.api.connect(timeout=None)
        connection.request("GET", f"{path_of(self.kind)}?watch=1&resourceVersion={self.revision}",
                           headers={"Authorization": f"Bearer {self.api.token}"})
        self.socket = connection.sock
        for line in connection.getresponse():
            event = json.loads(line)
            if event.get("type", "ERROR") == "ERROR":
                self.relist()
                break
            item = event["object"]
            self.revision = revision_of(item)
            self.note(self.revision, item["metadata"]["uid"],
                      None if event["type"] == "DELETED" else item)
        connection.close()

    def follow(self):
        """A list hides what came between, so a watch that ends is resumed if it can be."""
        while True:
            with suppress(*UNREACHABLE, Refused, ValueError):
                self.watch()
            if self.closed.wait(0.2):
                return
