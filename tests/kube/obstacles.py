"""What can come between allot and its API server."""

import select
import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress

from api import Refused, path_of
from harness import eventually
from objects import denial, node


class Relay:
    """Passes connections on to a port on loopback, and can lose them. As a `proxy`, it first reads
    a CONNECT request, and goes to that port whatever is asked for."""

    def __init__(self, port, proxy=False):
        self.target = port
        self.proxy = proxy
        self.requests = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.open = True
        self.sockets = []
        self.forgotten = set()
        self.received = Counter()
        self.delayed = {}
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                threading.Thread(target=self.carry, args=[near], daemon=True).start()

    def carry(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self.target)) as far:
            self.sockets.append(near)
            if self.proxy:
                self.requests.append(near.recv(4096).decode().splitlines()[0])
                near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while self.open:
                for source in select.select([near, far], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    self.received[near] += len(data) * (source is far)
                    if source is far and near in self.delayed:
                        self.delayed[near].append(data)
                    elif near not in self.forgotten:
                        (far if source is near else near).sendall(data)

    def cut(self):
        """Ends every connection, and takes no more until `mend`."""
        self.open = False
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.open = True

    def forget(self):
        """The present connections stay open, but carry nothing more."""
        self.forgotten.update(self.sockets)

    @contextmanager
    def delaying_watches(self, cluster):
        """Their connection is the one that a large node arrives by. It gives that socket, and the
        list of what has yet to be sent on it."""
        cluster.create(node("large", gpus=0))
        cluster.api.patch("Node", "large", {"metadata": {"annotations": {"pad": "x" * 200_000}}})
        eventually(lambda: max(self.received.values()) > 200_000)
        near = max(self.received, key=self.received.get)
        backlog = self.delayed[near] = []
        yield near, backlog
        while backlog:
            near.sendall(backlog.pop(0))
        del self.delayed[near]

    def close(self):
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class BindingBan:
    """An admission policy that refuses to bind the named pods. One that is `unforeseen` lets
    dry runs pass."""

    def __init__(self, cluster, *names, unforeseen=False):
        self.cluster = cluster
        passes = f"!(request.name in {[*names, 'probe']})" + " || request.dryRun" * unforeseen
        cluster.create(denial("ban", "pods/binding", passes, "this pod is banned"))
        eventually(self.in_force)

    def in_force(self):
        try:
            self.cluster.api.call("POST", path_of("Pod", "probe") + "/binding",
                                  {"metadata": {"name": "probe"}, "target": {"name": "n"}})
        except Refused as refusal:
            return "banned" in str(refusal)

    def lift(self):
        self.cluster.api.delete("ValidatingAdmissionPolicyBinding", "ban")
        eventually(lambda: not self.in_force())
