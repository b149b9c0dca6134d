"""A guest's serial port as a socket, carried by a libvirt stream.

Each has a connection of its own, because libvirtd stops serving one whose guest does not read what is typed.
libvirt queues a stream's output without limit, so it is always taken at once, and the oldest is dropped if
the reader falls behind.
"""

import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from uuid import UUID

import libvirt

from compute.drivers.errors import DriverError
from compute.drivers.libvirt.connection import Remote, connect_once

BACKLOG = 256 * 1024
CHECK_SECONDS = 5.0

_CHUNK = 4096
_WOULD_BLOCK = -2
_EVENTS = libvirt.VIR_STREAM_EVENT_READABLE | libvirt.VIR_STREAM_EVENT_ERROR | libvirt.VIR_STREAM_EVENT_HANGUP


def connect(uri: str, guest: UUID) -> socket.socket:
    connection = connect_once(uri)
    with ExitStack() as held:
        # A connection stays open until each of its objects is freed, which cannot wait for a collection.
        held.callback(_quietly, connection.close)
        domain = connection.lookupByUUIDString(str(guest))
        held.callback(_quietly, domain.__del__)
        stream = connection.newStream(libvirt.VIR_STREAM_NONBLOCK)
        held.callback(_quietly, stream.__del__)
        # By force, or a client that vanished would keep everyone else out.
        domain.openConsole(None, stream, libvirt.VIR_DOMAIN_CONSOLE_FORCE)
        held.callback(_quietly, stream.abort)
        line = _Line(connection, stream)
        stream.eventAddCallback(_EVENTS, line.take_output, None)
        held.callback(_quietly, stream.eventRemoveCallback)
        ours, theirs = socket.socketpair()
        threading.Thread(
            target=line.run, args=(ours, held.pop_all()), name="serial-input", daemon=True
        ).start()
    return theirs


def _quietly(call: Callable[[], object]) -> None:
    with suppress(DriverError):
        call()


class _Line:
    def __init__(self, connection: Remote, stream: Remote) -> None:
        self._connection = connection
        self._stream = stream
        self._changed = threading.Condition()
        self._backlog = bytearray()
        self._is_over = False

    def run(self, end: socket.socket, held: ExitStack) -> None:
        """Until either side closes. Then it lets go of what is `held`."""
        output = threading.Thread(target=self._pass_output, args=(end,), name="serial-output", daemon=True)
        with held, end:
            output.start()
            with suppress(DriverError, OSError):
                while typed := end.recv(_CHUNK):
                    self._stream.send(typed)
            self._finish()
            output.join()

    def take_output(self, stream: Any, events: int, _: None) -> None:
        """On the event thread that every host shares, so it never waits."""
        try:
            while (data := stream.recv(_CHUNK)) and data != _WOULD_BLOCK:
                with self._changed:
                    self._backlog += data
                    del self._backlog[:-BACKLOG]
                    self._changed.notify()
            if data and events == libvirt.VIR_STREAM_EVENT_READABLE:
                return
        except libvirt.libvirtError:
            pass
        with suppress(libvirt.libvirtError):
            stream.eventUpdateCallback(0)
        self._finish()

    def _pass_output(self, end: socket.socket) -> None:
        with suppress(DriverError, OSError):
            while self._backlog or not self._is_over:
                with self._changed:
                    self._changed.wait_for(lambda: self._backlog or self._is_over, CHECK_SECONDS)
                    data, self._backlog = self._backlog, bytearray()
                if data:
                    end.sendall(data)
                elif not self._connection.isAlive():  # A stream is not told when its host goes.
                    break
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def _finish(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify()
