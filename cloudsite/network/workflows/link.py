"""This process's connections to OVN. They are opened by the first round of the sync that runs here."""

import threading
from collections import deque
from uuid import UUID

from cloudsite.core.threads import Pool
from cloudsite.network import backend
from cloudsite.network.drivers.ovn.errors import Unreachable
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.drivers.ovn.ovsdb import Remote
from cloudsite.network.drivers.ovn.resources import Owner
from cloudsite.network.drivers.ovn.southbound import Southbound
from cloudsite.network.store import changes


class Link:
    """The connections, and what this process has yet to do about its own copies."""

    def __init__(self, cloud_id: UUID) -> None:
        self.settings = _settings(cloud_id)
        self.uncompared: deque[Owner] = deque()
        """What is left of a comparison of everything."""
        self.compare_at = self.mirror_at = 0.0
        """When each is next due, by the monotonic clock."""
        self.was_final = backend.is_final()
        self.has_failed = False
        self._waker = Pool("ovn-news", 1)
        self._has_news = self._closed = False
        self._south: Southbound | None = None
        self.north = Northbound(remote(backend.OVN_NB.value), cloud_id, self._on_news)

    @property
    def south(self) -> Southbound:
        if not backend.OVN_SB.value:
            raise Unreachable(f"{backend.OVN_SB.variable} is not set.")
        if self._south is None:
            self._south = Southbound(remote(backend.OVN_SB.value), self._on_news)
        return self._south

    def close(self) -> None:
        self._closed = True
        for database in filter(None, (self.north, self._south)):
            database.disconnect()
        self._waker.submit(lambda: None).result()

    def _on_news(self) -> None:
        """A connection's thread must never wait for our database."""
        if not self._has_news:
            self._has_news = True
            self._waker.submit(self._wake)

    def _wake(self) -> None:
        self._has_news = False
        if not self._closed:
            changes.wake_sync()


_lock = threading.Lock()
_current: Link | None = None


def current(cloud_id: UUID) -> Link:
    global _current
    if _current and _current.settings != _settings(cloud_id):
        close()
    with _lock:
        _current = _current or Link(cloud_id)
        return _current


def close() -> None:
    global _current
    with _lock:
        closing, _current = _current, None
    if closing:
        closing.close()


def _settings(cloud_id: UUID) -> object:
    return cloud_id, remote(backend.OVN_NB.value), backend.OVN_SB.value


def remote(addresses: str) -> Remote:
    files = backend.OVN_PRIVATE_KEY, backend.OVN_CERTIFICATE, backend.OVN_CA_CERTIFICATE
    return Remote(addresses, backend.OVN_TIMEOUT.value, *(option.value for option in files))
