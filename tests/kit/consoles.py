"""Guests' consoles, as a user's client sees them.

def test_typing(console_proxy, member, boot):           # The real proxy, on a thread of this process.
    with Serial(url_for(member, boot(member), "serial")) as port:
        port.type("hello")
        port.read_until("hello")
"""

import asyncio
import re
import struct
import threading
from contextlib import AsyncExitStack
from urllib.parse import unquote, urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from cloudsite.local import ports

PATIENCE = 60
TYPES = {"vnc": "novnc", "serial": "serial"}


@pytest.fixture
def console_proxy(cloud, set_option, monkeypatch):
    """Its URL."""
    from compute.console_proxy import server, sessions
    from compute.console_urls import CONSOLE_URL

    listener = ports.listen(0)
    url = f"http://{ports.LOOPBACK}:{listener.getsockname()[1]}"
    set_option(CONSOLE_URL, url)
    monkeypatch.setattr(sessions, "CHECK_SECONDS", 0.05)
    loop, running = asyncio.new_event_loop(), AsyncExitStack()
    loop.run_until_complete(running.enter_async_context(server.Proxy().serving(listener)))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield url
    try:
        asyncio.run_coroutine_threadsafe(running.aclose(), loop).result(PATIENCE)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def asking_for(protocol):
    return {"remote_console": {"protocol": protocol, "type": TYPES[protocol]}}


def ask(person, server, protocol, status=200):
    api = person.under("/compute/v2.1").at("compute 2.96")
    return api.post(f"/servers/{server}/remote-consoles", asking_for(protocol), status=status)


def url_for(person, server, protocol):
    return ask(person, server, protocol).json()["remote_console"]["url"]


def live_url_for(client, server, protocol):
    path = f"/compute/v2.1/servers/{server}/remote-consoles"
    reply = client.post(path, json=asking_for(protocol), version="2.96", expect=200)
    return reply.json()["remote_console"]["url"]


def token_in(url):
    return re.search(r"token=(\w+)", unquote(url))[1]


def refusal(url, **options):
    """The status with which the proxy turns a WebSocket away."""
    with pytest.raises(InvalidStatus) as refused:
        Console(url, **options).close()
    return refused.value.response.status_code


class Console:
    """Takes either kind of URL, and the options of `websockets`' `connect`."""

    def __init__(self, url, **options):
        site = urlsplit(url)
        address = f"{site.scheme.replace('http', 'ws')}://{site.netloc}/?token={token_in(url)}"
        self.socket = connect(address, proxy=None, open_timeout=PATIENCE, **options).__enter__()
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def read(self, count):
        while len(self._unread) < count:
            self._unread += self.socket.recv(PATIENCE)
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    def closes(self):
        """Wait for the proxy to close it, and return the reason."""
        try:
            while True:
                self.socket.recv(PATIENCE)
        except ConnectionClosed as closed:
            return closed.rcvd.reason


class Serial(Console):
    def type(self, text):
        self.socket.send(text.encode())

    def read_until(self, text):
        seen = b""
        while not seen.endswith(text.encode()):
            seen += self.read(1)
        return seen.decode()

    def assert_echoes(self, text="ping"):
        self.type(text)
        self.read_until(text)


class Screen(Console):
    """A VNC viewer that knows no password."""

    def __init__(self, url, **options):
        super().__init__(url, **options)
        self.socket.send(self.read(12))
        assert self.read(2) == b"\x01\x01", "It must offer only the security type None."
        self.socket.send(b"\x01")
        assert self.read(4) == bytes(4)
        self.socket.send(b"\x01")
        self.width, self.height, self._bits, length = struct.unpack("!HHB15xI", self.read(24))
        self.name = self.read(length).decode()

    def type(self, text):
        for character in text:
            self.socket.send(
                b"".join(struct.pack("!B?2xI", 4, down, ord(character)) for down in (True, False))
            )

    def look(self, *, changes_only=False):
        """The pixels of the next update."""
        self.socket.send(struct.pack("!B?4H", 3, changes_only, 0, 0, self.width, self.height))
        kind, count = struct.unpack("!BxH", self.read(4))
        assert kind == 0
        pixels = b""
        for _ in range(count):
            width, height, encoding = struct.unpack("!4xHHi", self.read(12))
            assert encoding == 0
            pixels += self.read(width * height * self._bits // 8)
        return pixels
