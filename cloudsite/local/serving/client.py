"""One client's connection, with a buffer each way, so that no API thread waits for the client."""

import errno
import io
import select
import socket
import time
from collections import deque
from collections.abc import Callable
from typing import Any, BinaryIO

from gunicorn.http.body import LengthReader
from gunicorn.http.errors import LimitRequestHeaders
from gunicorn.http.message import Request
from gunicorn.http.unreader import SocketUnreader

from cloudsite.core import turns
from cloudsite.core.context import anonymous_tenant
from cloudsite.core.options import Option

TIMEOUT = Option(
    "client_timeout", 300.0, "Seconds that a client may send or read nothing in the middle of a request."
)
LONGEST_HEAD = 64 * 1024
_LONGEST_BUFFERED_BODY = 2**20
_END_OF_HEAD = b"\r\n\r\n"
_AT_ONCE = 256 * 1024
_LONGEST_TURN = 8 * 2**20
"""Bytes of an upload."""


class Client:
    """The event loop reads a request into it and sends the answer out of it.

    In between, a thread has it as gunicorn's socket. What is too big to buffer, which is an image on its
    way up or down, passes through that thread, and the thread gives up its turn whenever it would wait.
    """

    def __init__(self, connected: socket.socket, address: Any, server: Any) -> None:
        connected.setblocking(False)
        self.socket = connected
        self.client, self.server, self.sock = address, server, self  # Gunicorn's names.
        self.peer: str = address[0] if isinstance(address, tuple) else ""
        self.tenant = anonymous_tenant(self.peer)
        self.active_at = time.monotonic()
        self.request: Any = None
        self.headers: dict[str, str] = {}
        self._length = 0
        self._received = bytearray()
        self._searched = 0
        self._unsent: deque[memoryview] = deque()

    @property
    def idle(self) -> bool:
        return self.request is None and not self._received and not self._unsent

    @property
    def buffered(self) -> int:
        """The bytes that it keeps in memory."""
        return len(self._received) + sum(memoryview(part.obj).nbytes for part in self._unsent)

    def receive(self) -> bool:
        """Buffer what has arrived. False if the client has hung up."""
        try:
            data = self.socket.recv(_AT_ONCE)
        except BlockingIOError:
            return True
        self._received += data
        self.active_at = time.monotonic()
        return bool(data)

    def read_head(self, config: Any) -> bool:
        """Parse the next request's head if all of it is here. Raises gunicorn's errors."""
        if self._received.find(_END_OF_HEAD, self._searched, LONGEST_HEAD) < 0:
            if len(self._received) >= LONGEST_HEAD:
                raise LimitRequestHeaders(f"The request's head is longer than {LONGEST_HEAD} bytes")
            self._searched = max(len(self._received) - len(_END_OF_HEAD), 0)
            return False
        source = SocketUnreader(_Arrived(self._received))
        request = Request(config, source, self.client)
        self._received[:0] = source.take_buffered()
        source.sock = self
        self.request, self.headers, self._searched = request, dict(request.headers), 0
        if self._is_streamed():
            request.body, self._length = _Stream(request.body), 0
            request.force_close()  # The view may leave some unread.
        else:
            request.body, self._length = io.BytesIO(), request.body.reader.length
        return True

    @property
    def has_body(self) -> bool:
        """Whether as much of it is here as a thread needs to begin."""
        return len(self._received) >= self._length

    def hand_over_body(self) -> None:
        if self._length:
            self.request.body = io.BytesIO(_take(self._received, self._length))

    def end_request(self) -> None:
        if self.request is not None:
            self.request.body = None  # A chunked one refers back to its request.
        self.request, self.headers, self._length = None, {}, 0
        self.active_at = time.monotonic()

    def flush(self) -> bool:
        """Send what the socket takes now. True if that was all."""
        while self._unsent:
            try:
                sent = self.socket.send(self._unsent[0])
            except BlockingIOError:
                return False
            self.active_at = time.monotonic()
            if rest := self._unsent.popleft()[sent:]:
                self._unsent.appendleft(rest)
        return True

    def discard_input(self) -> None:
        self._received.clear()

    def _is_streamed(self) -> bool:
        reader = self.request.body.reader
        if not isinstance(reader, LengthReader) or reader.length > _LONGEST_BUFFERED_BODY:
            return True
        is_data = self.headers.get("CONTENT-TYPE", "").startswith("application/octet-stream")
        return bool(reader.length) and (is_data or "EXPECT" in self.headers)

    # What gunicorn asks of a socket, on the request's thread.

    def recv(self, size: int) -> bytes:
        while not self._received:
            self._send_all_now()  # A `100 Continue`.
            try:
                data = self.socket.recv(size)
            except BlockingIOError:
                self._wait(select.POLLIN)
            else:
                self.active_at = time.monotonic()
                return data
        return _take(self._received, size)

    def sendall(self, data: bytes) -> None:
        """The event loop sends it after the turn, so a client's next request never overlaps this one."""
        if len(self._unsent) > 1:  # An answer in many parts, which may have no end.
            self._send_all_now()
            turns.current().take_again()
        if data:
            self._unsent.append(memoryview(data))

    send = sendall

    def sendfile(self, file: BinaryIO, offset: int, count: int) -> None:
        turns.current().give_up()  # For good: only the kernel has work left.
        self._send_all_now()
        self.socket.settimeout(TIMEOUT.value)
        try:
            self.socket.sendfile(file, offset, count)
        except TimeoutError:
            raise ConnectionResetError(errno.ECONNRESET, "The client has stopped reading.") from None
        finally:
            self.socket.setblocking(False)

    def gettimeout(self) -> float:
        return 0.0

    def shutdown(self, how: int) -> None:
        """Gunicorn gives up on a connection with this and `close`. The event loop does the closing."""
        raise OSError(errno.ENOTCONN, "The event loop owns this socket.")

    def close(self) -> None:
        self._unsent.clear()

    def _send_all_now(self) -> None:
        while not self.flush():
            self._wait(select.POLLOUT)

    def _wait(self, event: int) -> None:
        turns.current().give_up()
        poller = select.poll()
        poller.register(self.socket, event)
        if not poller.poll(min(TIMEOUT.value, 86_400) * 1000):
            raise ConnectionResetError(errno.ECONNRESET, "The client has gone silent.")


class _Arrived:
    """A source for gunicorn's parser that ends where the buffer does."""

    def __init__(self, buffer: bytearray) -> None:
        self._buffer = buffer

    def recv(self, size: int) -> bytes:
        return _take(self._buffer, size)


class _Stream:
    """A body that is still arriving. However many waits a read takes, it queues for one new turn."""

    def __init__(self, body: Any) -> None:
        self._body = body
        self._in_this_turn = 0

    def read(self, size: int | None = None) -> bytes:
        return self._with_turn(self._body.read, size)

    def readline(self, size: int | None = None) -> bytes:
        return self._with_turn(self._body.readline, size)

    def _with_turn(self, read: Callable[[int | None], bytes], size: int | None) -> bytes:
        turn = turns.current()
        if self._in_this_turn >= _LONGEST_TURN:  # A fast sender makes it wait for nothing else.
            self._in_this_turn = 0
            turn.give_up()
        try:
            data = read(size)
        finally:
            turn.take_again()
        self._in_this_turn += len(data)
        return data


def _take(buffer: bytearray, size: int) -> bytes:
    taken = bytes(buffer[:size])
    del buffer[:size]
    return taken
