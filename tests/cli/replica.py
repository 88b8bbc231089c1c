"""One replica of a service under test. It imports little, so that it starts fast.

In HTTP it answers with its attempt, its rank and the request's body. Lines in any other protocol
are collected until the client half-closes. With the argument `greets` it speaks first.
"""

import _socket
import _thread
import os
import sys
import time

NAME = f"{os.environ['ALLOT_ATTEMPT']}.{os.environ['ALLOT_RANK']}".encode()


def await_file(name):
    """Says that it has got here, in the file NAME.at, and stays until the file NAME exists."""
    with open(name + b".at", "ab") as file:
        file.write(NAME + b"\n")
    while not os.path.exists(name):
        time.sleep(0.01)


def read_body(stream):
    headers = {}
    while line := stream.readline().strip():
        name, value = line.lower().split(b":", 1)
        headers[name] = value.strip()
    if b"transfer-encoding" not in headers:
        return stream.read(int(headers.get(b"content-length", 0)))
    body = b""
    while size := int(stream.readline(), 16):
        body += stream.read(size + 2)[:-2]
    stream.readline()
    return body


def serve_request(line, stream, send):
    """Returns whether the connection goes on."""
    method, path, _ = line.split()
    action, _, argument = path[1:].partition(b"/")
    body = NAME + read_body(stream)
    if action == b"wait":
        await_file(argument)
    elif action == b"crash" and (argument == b"always" or NAME.startswith(b"1.")):
        os._exit(3)
    elif action == b"hang-up":
        await_file(argument)
        return False
    elif action == b"stream":
        send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n")
        await_file(argument)
        send(b"5\r\nlast\n\r\n0\r\n\r\n")
        return True
    elif action == b"upgrade":
        send(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n")
        while data := stream.read1():
            send(data)
        return False
    elif action == b"old":
        send(b"HTTP/1.0 200 OK\r\n\r\n" + body)
        return False
    elif action == b"flood":
        send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (int(argument) << 20))
        for _ in range(int(argument)):
            send(bytes(1 << 20))
        return True
    elif action == b"continue":
        send(b"HTTP/1.1 100 Continue\r\n\r\n")
    send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body), b"" if method == b"HEAD" else body))
    return True


def serve(descriptor):
    connection = _socket.socket(fileno=descriptor)
    with open(descriptor, "rb", closefd=False) as stream:
        if "greets" in sys.argv:
            connection.sendall(b"hello\n")
        while line := stream.readline():
            if b" HTTP/1." not in line:
                connection.sendall((line + stream.read()).upper())
            elif not serve_request(line, stream, connection.sendall):
                break
    connection.close()


listener = _socket.socket()
listener.bind(("127.0.0.1", int(os.environ["ALLOT_PORT"])))
listener.listen(1024)
print("replica", NAME.decode(), flush=True)
while True:
    _thread.start_new_thread(serve, (listener._accept()[0],))
