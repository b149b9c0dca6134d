"""Ask many hosts at once whether they are there."""

import logging
import threading
from collections.abc import Iterable
from concurrent.futures import Future, wait
from uuid import UUID

from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.options import Option
from cloudsite.core.threads import Pool
from compute.drivers import DriverError
from compute.models import Host
from compute.store import drivers

log = logging.getLogger(__name__)

CHECK_TIMEOUT = Option("host_timeout_seconds", 5.0, "Seconds in which a host must answer its check.")

# The pool grows only while every thread is busy, and a hung host never holds more than one.
_pool = Pool("check-host", 10_000)
_pings: dict[UUID, Future[None]] = {}
_pings_lock = threading.Lock()


def silent_among(checked: Iterable[Host]) -> set[Host]:
    """Those that fail a ping or outlast it."""
    pings = {host: _ping(host) for host in checked}
    ended, _ = wait(pings.values(), CHECK_TIMEOUT.value)
    return {host for host, ping in pings.items() if ping not in ended or _failed(host, ping)}


def _ping(host: Host) -> Future[None]:
    with _pings_lock:
        ping = _pings.get(host.uuid)
        if ping is None or ping.done():
            ping = _pings[host.uuid] = _pool.submit(lambda: drivers.driver_for(host).ping())
    return ping


def _failed(host: Host, ping: Future[None]) -> bool:
    error = ping.exception()
    if isinstance(error, DatabaseUnavailable):
        raise error  # It says nothing about the host.
    if error and not isinstance(error, DriverError):
        log.error("The driver of host %s broke", host.name, exc_info=error)
    return error is not None
