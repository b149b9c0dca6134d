"""Calls to a host's libvirtd that always come back.

libvirt's calls block, and cannot be interrupted. Its keepalive ends them when a whole daemon falls silent,
but not while a connection is opening, nor when a live daemon waits on a dead disk. So each call runs on one
of its host's own threads while the caller waits with a deadline. A hung host can use up only those threads.
The deadline is for each call, so work that was given up has at most one call left to take effect.
"""

import functools
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import libvirt

from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.workflow import confirm_lease
from cloudsite.core.threads import Pool
from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt.options import CALL_TIMEOUT, CONNECT_TIMEOUT, COPY_TIMEOUT

KEEPALIVE_SECONDS = 5
KEEPALIVE_MISSES = 3
THREADS_PER_HOST = 64
OPENING_THREADS_PER_HOST = 4
REOPEN_SECONDS = 60
"""After this long, an attempt to connect that still hangs is no longer waited for."""

_DIRECTORY = re.compile(r"""(?<![\w/])/(?:[^\s/'",]+/)+""")
_HANDLES = (
    libvirt.virDomain,
    libvirt.virInterface,
    libvirt.virNWFilter,
    libvirt.virSecret,
    libvirt.virStoragePool,
    libvirt.virStorageVol,
    libvirt.virStream,
)


class Refused(DriverError):
    """The host answered with an error. `number` is one of libvirt's `VIR_ERR_*`.

    A server's owner may read it, so it names files without their directories. Its cause has them.
    """

    def __init__(self, error: libvirt.libvirtError) -> None:
        super().__init__(f"The hypervisor failed: {_DIRECTORY.sub('', str(error))}")
        self.number: int = error.get_error_code()


@contextmanager
def tolerating(*numbers: int) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.number not in numbers:
            raise


class Remote:
    """A libvirt object whose methods have a deadline, raise `DriverError`s, and return `Remote`s."""

    def __init__(self, handle: Any, connection: Any, threads: Pool, seconds: float | None = None) -> None:
        self._handle = handle
        self._connection = connection
        self._threads = threads
        self._seconds = seconds

    @property
    def identity(self) -> object:
        """Stands for its connection, and is another once that has been opened again."""
        return self._connection

    def within(self, seconds: float) -> "Remote":
        return Remote(self._handle, self._connection, self._threads, seconds)

    @property
    def patiently(self) -> "Remote":
        """For a call that copies a whole disk, or a guest's memory."""
        return self.within(COPY_TIMEOUT.value)

    def begin(self, method: str, *arguments: Any) -> Future[Any]:
        """Start a call, and do not wait for it."""
        outside_transaction("A call to a hypervisor")
        confirm_lease()
        handles = [each._handle if isinstance(each, Remote) else each for each in arguments]
        return self._threads.submit(lambda: self._invoke(method, handles))

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        call = self.begin(method, *arguments)
        try:
            return call.result(self._seconds or CALL_TIMEOUT.value)
        except TimeoutError:
            call.cancel()
            raise HostUnreachable from TimeoutError(f"no answer to {method}")

    def _invoke(self, method: str, arguments: list[Any]) -> Any:
        try:
            return self._wrap(getattr(self._handle, method)(*arguments))
        except libvirt.libvirtError as error:
            if self._connection.isAlive():
                raise Refused(error) from error
            raise HostUnreachable from error

    def _wrap(self, result: Any) -> Any:
        if isinstance(result, list):
            return [self._wrap(each) for each in result]
        return Remote(result, self._connection, self._threads) if isinstance(result, _HANDLES) else result


class _Link:
    """A connection to a host, opened again whenever it is found closed."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._threads = Pool("libvirt", THREADS_PER_HOST)
        self._openers = Pool("libvirt-open", OPENING_THREADS_PER_HOST)
        self._lock = threading.Lock()
        self._attempt: Future[Any] | None = None
        self._attempted_at = 0.0

    def remote(self) -> Remote:
        with self._lock:
            if self._attempt is None or self._spent(self._attempt):
                self._attempt, self._attempted_at = self._openers.submit(self._open), time.monotonic()
            attempt = self._attempt
        try:
            connection = attempt.result(CONNECT_TIMEOUT.value)
        except TimeoutError:
            raise HostUnreachable from TimeoutError(f"no answer in {CONNECT_TIMEOUT.value:g} s")
        except libvirt.libvirtError as error:
            raise HostUnreachable from error
        return Remote(connection, connection, self._threads)

    def _spent(self, attempt: Future[Any]) -> bool:
        if attempt.done():
            return attempt.exception() is not None or not attempt.result().isAlive()
        return attempt.running() and time.monotonic() - self._attempted_at > REOPEN_SECONDS

    def _open(self) -> Any:
        connection = libvirt.open(self._uri)
        connection.setKeepAlive(KEEPALIVE_SECONDS, KEEPALIVE_MISSES)
        return connection


_links: dict[tuple[str, str], _Link] = {}
_links_lock = threading.Lock()


def connect(uri: str, purpose: str = "work") -> Remote:
    """libvirtd serves five of a connection's calls at a time, so what must not queue has its own."""
    outside_transaction("A call to a hypervisor")
    confirm_lease()
    with _links_lock:
        if not _links:
            _start_event_loop()
        if (uri, purpose) not in _links:
            _links[uri, purpose] = _Link(uri)
    return _links[uri, purpose].remote()


def connect_once(uri: str) -> Remote:
    """For one call that may last for hours. The connection closes when it is let go."""
    connect(uri)
    return _Link(uri).remote()


def _start_event_loop() -> None:
    """It sends the keepalives, and notices when a host closes an idle connection."""

    def run() -> None:
        while True:
            libvirt.virEventRunDefaultImpl()

    libvirt.registerErrorHandler(lambda *_: None, None)  # Or each error is also printed.
    libvirt.virEventRegisterDefaultImpl()
    threading.Thread(target=run, name="libvirt-events", daemon=True).start()
