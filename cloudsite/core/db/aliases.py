"""Add and remove database aliases while other threads are using theirs."""

import threading
from collections.abc import Mapping
from typing import Any

from django.db import connections

from cloudsite.core.db import breaker
from cloudsite.core.db.router import CONTROL
from cloudsite.core.db.urls import connection_settings, servers_in

_lock = threading.Lock()
_urls: dict[str, str] = {}


def point(alias: str, url: str) -> None:
    """Make `alias` mean `url`. Threads that are connected to its old URL move over at their next call."""
    with _lock:
        if _urls.get(alias) == url:
            return
        filled = connections.configure_settings({CONTROL: connection_settings(url)})[CONTROL]
        # A new dict, since other threads may be iterating over the old one.
        connections.settings = {**connections.settings, alias: filled}
        _urls[alias] = url
    breaker.forget(alias)
    if hasattr(connections._connections, alias):  # type: ignore[attr-defined]
        connections[alias].close()
        del connections[alias]


def drop(alias: str) -> None:
    with _lock:
        if _urls.pop(alias, None) is None:
            return
        connections[alias].close()
        del connections[alias]
        connections.settings = {name: kept for name, kept in connections.settings.items() if name != alias}
    breaker.forget(alias)


def same_database(alias: str, url: str) -> bool:
    return bool(_places(connections.settings[alias]) & _places(connection_settings(url)))


def _places(given: Mapping[str, Any]) -> set[tuple[str, str, str]]:
    servers = servers_in(given.get("HOST"), given.get("PORT"))
    return {(host, port or "5432", given.get("NAME", "")) for host, port in servers}
