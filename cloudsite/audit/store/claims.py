"""Make a server's claim in Placement agree with its host and flavor."""

from dataclasses import replace
from typing import Any

from cloudsite.audit.server_records import ServerRecords, Share
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from compute import scheduler
from compute.models import HostMapping, Migration, RequestSpec, Server
from compute.scheduler.requests import amounts_for
from compute.states import State
from compute.store.holdings.claim import exchange
from placement import service as placement


def restore(server: Server, records: ServerRecords) -> None:
    """What other services have added to the claim stays."""
    flavor = amounts_for(server.size)
    kept = [
        share
        for share in records.claim
        if share.host in (None, server.host) and share.resource_class not in flavor
    ]
    owner = placement.Owner(server.project_id, server.user_id, "INSTANCE")
    with transaction(CONTROL):
        placement.claim(placement.Claim(records.uuid, _allocations(kept), owner, records.generation))
        placement.amend(records.uuid, owner, add=_room_on(str(server.host), server.flavor))


def free(records: ServerRecords) -> None:
    if not records.rows or records.rows[0].state == State.DELETED:
        placement.release(records.uuid)
        return
    owner = placement.Owner(records.rows[0].project_id, records.rows[0].user_id)
    kept = [share for share in records.claim if share.host is None]
    placement.claim(placement.Claim(records.uuid, _allocations(kept), owner, records.generation))


def restore_resize(server: Server, records: ServerRecords, resize: Migration) -> placement.Allocations:
    """Claim the old size for the migration, in the caller's transaction. Returns what the move claimed."""
    owner = placement.Owner(server.project_id, server.user_id, placement.MIGRATION)
    new = _allocations([each for each in records.claim if each.resource_class in amounts_for(server.size)])
    in_place = resize.source == server.host
    room = _room_on(resize.source, resize.old_flavor, replacing=new if in_place else None)
    leaving, coming = exchange(room, new, in_place=in_place)
    placement.amend(str(resize.uuid), owner, add=leaving)
    return coming


def _room_on(
    host: str, flavor: dict[str, Any], replacing: placement.Allocations | None = None
) -> placement.Allocations:
    """A disabled host keeps the servers that it has."""
    for mapping in HostMapping.objects.filter(name=host):
        request = scheduler.request_for(RequestSpec(flavor=flavor), host=mapping.uuid)
        request = replace(request, root_traits=placement.Filter.of(), replacing=replacing or {})
        for fit in placement.find_hosts(request, limit=1):
            return fit.allocations
    raise Conflict(f"Host {host} has no room for the server's claim. Make room, and repair again.")


def _allocations(shares: list[Share]) -> placement.Allocations:
    held: dict[str, dict[str, int]] = {}
    for share in shares:
        held.setdefault(share.provider, {})[share.resource_class] = share.amount
    return held
