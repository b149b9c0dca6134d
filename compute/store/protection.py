"""Which servers are restarted elsewhere when their host dies, and which of their disks go with them."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast

from cloudsite.core.fleet import members
from cloudsite.core.values import BOOLEANS
from compute.models import Host, Server
from compute.states import State, Task

KEY = "HA_Enabled"
SINCE_RELEASE = 3
"""An older worker would give a fenced host servers, and replace a disk that is to be kept."""

_NOT_IN_USE = (State.DELETED, State.SOFT_DELETED, State.SHELVED, State.SHELVED_OFFLOADED)
_LEAVING = (Task.DELETING, Task.SOFT_DELETING)


def is_available() -> bool:
    return members.current().finalized >= SINCE_RELEASE


def chosen(metadata: Mapping[str, str]) -> bool | None:
    """What its owner has said, if anything, in any case. If that is both, no disk is given up."""
    said = {BOOLEANS.meaning(value.strip()) for key, value in metadata.items() if key.lower() == KEY.lower()}
    return False if False in said else True if True in said else None


def is_protected(server: Server, *, on_shared_storage: bool) -> bool:
    if server.state in _NOT_IN_USE or server.task in _LEAVING:
        return False
    choice = chosen(server.metadata)
    return server.boots_from_volume or on_shared_storage if choice is None else choice


def protected_on(cell: str, hosts: Collection[Host]) -> list[Server]:
    """Without their user data and files."""
    shared = shared_storage(cell) if any(host.storage_id for host in hosts) else ()
    sharing = {host.name for host in hosts if host.storage_id in shared}
    there = Server.objects.using(cell).filter(host__in=[host.name for host in hosts])
    return [
        server
        for server in there.exclude(state__in=_NOT_IN_USE).defer("user_data", "files")
        if is_protected(server, on_shared_storage=server.host in sharing)
    ]


def protected_among(servers: QuerySet[Server], *columns: str) -> list[tuple[Any, ...]]:
    """`is_protected` for a whole cell, with no model built: each distinct host with these columns."""
    hosts = Host.objects.using(servers.db).filter(storage_id__in=shared_storage(servers.db))
    outlives = Q(image_id="") | Q(host__in=hosts.values("name"))
    may_say = Q(metadata__icontains=KEY)
    said = Case(When(may_say, Cast("metadata", TextField())), default=Value("{}"), output_field=TextField())
    in_use = servers.exclude(host=None).exclude(state__in=_NOT_IN_USE).exclude(task__in=_LEAVING)
    rows = in_use.filter(outlives | may_say).annotate(said=said, outlives=outlives)
    choice = cache(lambda text: chosen(json.loads(text)))
    return [
        row[2:]
        for row in rows.values_list("said", "outlives", "host", *columns).distinct()
        if (row[1] if choice(row[0]) is None else choice(row[0]))
    ]


def shared_storage(cell: str) -> set[str]:
    """The `storage_id`s that several of the cell's hosts have."""
    hosts = Counter(Host.objects.using(cell).exclude(storage_id=None).values_list("storage_id", flat=True))
    return {storage for storage, count in hosts.items() if storage and count > 1}


def sharing_with(host: Host) -> list[Host]:
    """The other hosts that can take over the disks of its guests."""
    if not (host.storage_id and is_available()):
        return []
    return list(Host.objects.using(host.cell).filter(storage_id=host.storage_id).exclude(pk=host.pk))
