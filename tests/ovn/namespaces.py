"""Network namespaces that stand in for machines. The test's own process opens sockets in them."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from cloudsite.local.processes import Process
from tests.kit import netns
from tests.ovn.central import ENVIRONMENT, run


class Namespace:
    """A process holds it, so it does not outlive the run."""

    def __init__(self, log):
        assert os.geteuid() == 0, "The packet tests make namespaces, so they need root."
        script = """
            echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
            ip link set lo up && echo ready && exec sleep infinity
        """
        self._holder = Process(["unshare", "--net", "sh", "-c", script], log=log, env=ENVIRONMENT)
        self._holder.wait_until(lambda: "ready" in self._holder.output, "A namespace")
        self._sockets = []
        self.path = f"/proc/{self._holder.pid}/ns/net"
        self.enter = ("nsenter", f"--net={self.path}")

    def close(self):
        for each in self._sockets:
            each.close()
        self._holder.kill()

    def run(self, *command):
        return run(*self.enter, *command)

    def shell(self, script):
        return self.run("sh", "-ec", script)

    def show(self, *arguments):
        """What `ip` says, as in `show("route")`."""
        return json.loads(self.run("ip", "-json", *arguments))

    @contextmanager
    def having(self, kind, *what):
        """With an "address" or a "route", given as to `ip`."""
        self.run("ip", kind, "add", *what)
        try:
            yield
        finally:
            self.run("ip", kind, "delete", *what)

    def socket(self, *arguments):
        """A socket in the namespace, closed with it at the latest."""

        def open_inside():
            netns.enter(self.path)
            return socket.socket(*arguments)

        with ThreadPoolExecutor(1) as thread:  # Only that thread moves, and it ends here.
            return self.keep(thread.submit(open_inside).result())

    def keep(self, opened):
        """An open socket would keep the namespace alive, so `close` closes this one too."""
        self._sockets.append(opened)
        return opened

    def listen(self, port):
        """A TCP socket that listens on every address of both IP versions."""
        listener = self.socket(socket.AF_INET6)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.settimeout(10)
        listener.bind(("::", port))
        listener.listen(128)
        return listener

    def connect(self, address, port, *, source=None, seconds=1):
        """A TCP connection, or None if none is made in time."""
        connection = self.socket(family(address))
        connection.settimeout(seconds)
        if source:
            connection.bind((source, 0))
        try:
            connection.connect((address, port))
        except OSError:
            connection.close()
            return None
        connection.settimeout(10)
        return connection


def family(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET
