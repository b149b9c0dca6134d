"""Conditions that find servers, by part of a name, a MAC, or the start of an id or of an IP."""

import re
from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from django.db.models import Q

from cloudsite.console.queries import matching as typed
from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.core.values import is_short_id, looks_like_uuid
from cloudsite.network import service as network
from cloudsite.network.models import Port
from cloudsite.network.queries import resources
from compute import states
from compute.models import InstanceMapping
from compute.policies import servers as policies
from compute.queries import server_lists, servers
from compute.queries.server_rows import ServerRow

_ADDRESS = re.compile(r"[0-9]{1,3}\.[0-9.]*|[0-9a-f]{0,4}:[0-9a-f:]*")
_MAC = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}")
IN_NO_STATE = ~Q(state__in=list(states.STATUS_AT_REST))
"""It matches no server, and yet is sent. Django skips a query that it knows to be empty, and then no cell
would be found down."""


def sees_all(caller: Caller) -> bool:
    return caller.may(policies.DETAIL_ALL)


def identified(caller: Caller, words: str) -> set[str]:
    """The ids that the words stand for. No cell is asked, so this finds the servers of a down one too."""
    words = words.lower()
    if looks_like_uuid(words):
        return {str(UUID(words))} | _with_port(caller, pk=words)
    if is_short_id(words):
        begun = InstanceMapping.objects.filter(typed.uuid(words, "uuid")).values_list("uuid", flat=True)
        return servers.known_among(caller, map(str, begun[:100]))
    if _MAC.fullmatch(words):
        return _with_port(caller, mac_address=words)
    if not _ADDRESS.fullmatch(words):
        return set()
    pairs = network.servers_with_address(None if sees_all(caller) else caller.project, containing=words)
    exact = {server for server, ip in pairs if ip == words}
    return exact or {server for server, ip in pairs if ip.startswith(words)}


def matching(words: str, ids: set[str]) -> Q:
    return typed.name(words) | Q(uuid__in=ids)


def named(name: str) -> Q:
    return Q(name=name)


def on_hosts(*names: str) -> Q:
    return Q(host__in=names)


def in_projects(ids: Collection[str]) -> Q:
    return Q(project_id__in=ids)


def between(caller: Caller, search: server_lists.Search, start: int, stop: int) -> list[ServerRow]:
    """A slice of the list. The rows before it are read in brief."""
    marker = None
    if start:
        before = server_lists.brief(caller, replace(search, limit=start)).rows
        if len(before) < start:
            return []
        marker = str(before[-1].uuid)
    return server_lists.detailed(caller, replace(search, limit=stop - start, marker=marker)).rows


def by_ids(caller: Caller, ids: Collection[str]) -> server_lists.Search:
    """Deleted or not."""
    return server_lists.Search(len(ids), sees_all(caller), conditions=[Q(uuid__in=ids)], deleted_too=True)


def _with_port(caller: Caller, **which: str) -> set[str]:
    try:
        plugged = resources.visible(caller, Port).filter(position__isnull=False, **which)
    except Forbidden:
        return set()
    return set(plugged.values_list("device_id", flat=True))
