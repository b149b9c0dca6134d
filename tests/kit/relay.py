"""Usage: python -m tests.kit.relay NAMESPACE PORT...

Lets programs in a network namespace reach these ports of this machine's loopback, as ports of their own.
"""

import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from cloudsite.local.processes import Process
from tests.kit.netns import enter

LOOPBACK = "127.0.0.1"


def start(namespace, ports, log):
    """Returns its process, for the caller to kill."""
    command = [sys.executable, "-m", __name__, namespace, *map(str, ports)]
    process = Process(command, log=log, cwd=Path(__file__).parents[2])
    process.wait_until(lambda: "ready" in process.output, "A relay")
    return process


def listen_inside(namespace, ports):
    enter(namespace)
    return [socket.create_server((LOOPBACK, port)) for port in ports]


def serve(listener):
    while True:
        inside, _ = listener.accept()
        threading.Thread(target=join, args=(inside, listener.getsockname())).start()


def join(inside, address):
    with inside, suppress(OSError), socket.create_connection(address) as outside:
        back = threading.Thread(target=pour, args=(outside, inside))
        back.start()
        pour(inside, outside)
        back.join()


def pour(source, target):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**18):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    with ThreadPoolExecutor(1) as thread:  # Only that thread moves, and it ends here.
        listeners = thread.submit(listen_inside, sys.argv[1], map(int, sys.argv[2:])).result()
    for each in listeners:
        threading.Thread(target=serve, args=(each,)).start()
    print("ready", flush=True)
