"""Bring the books in line with one server. The caller makes sure that nothing else is changing it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cloudsite.audit.actions import ports, records
from cloudsite.audit.findings import Kind
from cloudsite.audit.queries import dossiers
from cloudsite.audit.queries import servers as faults
from cloudsite.audit.queries.dossiers import Dossier, Look
from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict
from cloudsite.network import service as network
from compute import headroom, scheduler
from compute.actions.cells import forget_server
from compute.models import (
    EmbeddedFlavor,
    Host,
    HostMapping,
    InstanceMapping,
    Migration,
    MigrationStatus,
    Move,
    RequestSpec,
    Server,
)
from compute.scheduler.requests import amounts_for
from compute.states import Power, State
from compute.store import moves, zones
from compute.store.drivers import for_request
from compute.store.migrations import update_migration
from compute.store.servers import fault, update_server
from compute.workflows.moving import resting
from compute.workflows.survey import FOLLOWS_POWER
from placement import service as placement


def forget(dossier: Dossier, kind: Kind) -> None:
    """Free what is held for a server that no cell has."""
    if kind is Kind.SERVER_MISSING:
        forget_server(dossier.uuid)
    elif kind is Kind.PORTS_LEAKED:
        network.release(dossier.uuid)
    else:
        _free_claim(dossier)


def _map(server: Server, dossier: Dossier) -> None:
    """Quota is not checked: the server exists, whether or not it is counted."""
    with transaction(CONTROL):
        lock(f"quota:{server.project_id}")
        headroom.forget(server.project_id)
        counted = {
            "cell": server.cell,
            "project_id": server.project_id,
            "user_id": server.user_id,
            "vcpus": server.size.vcpus,
            "memory_mb": server.size.memory_mb,
            "queued_for_delete": server.deleted_at is not None,
        }
        mapping, _ = InstanceMapping.objects.get_or_create(
            uuid=server.uuid, defaults=counted | {"created_at": server.created_at}
        )
        # Only a delete can have begun since, and its own write must stand.
        revision = dossier.mapping.revision if dossier.mapping else 0
        InstanceMapping.objects.filter(uuid=server.uuid, revision=revision).update(**counted)
        wishes = {"image_id": server.image_id, "availability_zone": server.pinned_zone}
        size = {"flavor": server.flavor}
        RequestSpec.objects.update_or_create(mapping=mapping, defaults=size, create_defaults=size | wishes)


def _end_moves(server: Server, dossier: Dossier) -> None:
    for move in Move.objects.filter(pk__in=dossier.moves):
        migration = Migration(uuid=move.uuid, server_id=server.uuid, source=move.source)
        arrived = server.host == move.destination != move.source
        with transaction(CONTROL):
            (moves.settle if arrived else moves.roll_back)(migration)
            placement.release(str(move.uuid))
    for migration in Migration.objects.filter(uuid__in=dossier.moves).exclude(status__in=dossiers.AT_REST):
        update_migration(
            migration, status=MigrationStatus.ERROR, error="Its work was lost, and an audit ended it."
        )
    if dossier.resize and dossier.resize.uuid in dossier.moves and server.state == State.RESIZED:
        update_server(server, **resting(running=server.power == Power.RUNNING))


def _open_move(server: Server, dossier: Dossier) -> None:
    """As a resize leaves the control database, so that it can be confirmed or reverted."""
    if dossier.mapping is None:
        raise Conflict("The server has no mapping. Repair that first.")
    resize = Migration.objects.get(server=server, status=MigrationStatus.FINISHED)
    _end_moves(server, replace(dossier, moves=dossier.moves - {str(resize.uuid)}))
    _claim(server, _afresh(dossier))
    old, held = EmbeddedFlavor(**resize.old_flavor), _afresh(dossier).claim
    with transaction(CONTROL):
        owner = placement.Owner(server.project_id, server.user_id, placement.MIGRATION)
        new = _allocations([each for each in held if each.resource_class in amounts_for(server.size)])
        in_place = resize.source == server.host
        room = _room_on(resize.source, resize.old_flavor, replacing=new if in_place else None)
        leaving, coming = moves.exchange(room, new, in_place=in_place)
        placement.amend(str(resize.uuid), owner, add=leaving)
        Move.objects.create(
            uuid=resize.uuid,
            mapping_id=server.uuid,
            source=resize.source,
            destination=server.host,
            allocations=coming,
            is_open=True,
        )
        InstanceMapping.objects.filter(uuid=server.uuid).update(
            vcpus=max(old.vcpus, server.size.vcpus), memory_mb=max(old.memory_mb, server.size.memory_mb)
        )
        RequestSpec.objects.filter(pk=server.uuid).update(flavor=resize.old_flavor)
        _bind(server, dossier)


def _follow_guest(server: Server, dossier: Dossier, seen: Look) -> None:
    host = str(faults.true_host(dossier, seen))
    if server.host is None:  # It was unshelved.
        power = dossier.guests[host]
        update_server(server, state=FOLLOWS_POWER[power][0], power=power, shelf_image_id=None)
    update_server(server, host=host, availability_zone=zones.zone_of(host))
    _end_moves(server, dossier)
    _bind(server, dossier)
    if host in dossier.hardware and not faults.is_of_size(dossier.hardware[host], server.flavor):
        _follow_size(server, dossier)
    else:
        _claim(server, _afresh(dossier))


def _follow_size(server: Server, dossier: Dossier) -> None:
    flavor = records.flavor_of(dossier.hardware[str(server.host)], dossier)
    update_server(server, flavor=flavor, flavor_id=flavor["flavorid"])
    _map(server, dossier)
    _claim(server, _afresh(dossier))


def _afresh(dossier: Dossier) -> Dossier:
    return dossiers.look([dossier.uuid], on_hosts=()).of(dossier.uuid)


def _mark_lost(server: Server, dossier: Dossier) -> None:
    lost = fault("The server's guest is missing from its host.")
    update_server(server, state=State.ERROR, power=Power.UNKNOWN, fault=lost)


def _follow_power(server: Server, dossier: Dossier) -> None:
    power = dossier.guests[str(server.host)]
    update_server(server, power=power, state=FOLLOWS_POWER[power][0])


def _destroy_strays(server: Server, dossier: Dossier) -> None:
    for name, cell in HostMapping.objects.filter(name__in=faults.strays(dossier)).values_list("name", "cell"):
        with for_request(Host.objects.using(cell).get(name=name)) as driver:
            driver.destroy(server.uuid)


def _claim(server: Server, dossier: Dossier) -> None:
    """What other services have added to the claim stays."""
    flavor = amounts_for(server.size)
    kept = [
        share
        for share in dossier.claim
        if share.host in (None, server.host) and share.resource_class not in flavor
    ]
    owner = placement.Owner(server.project_id, server.user_id, "INSTANCE")
    with transaction(CONTROL):
        placement.claim(placement.Claim(dossier.uuid, _allocations(kept), owner, dossier.generation))
        placement.amend(dossier.uuid, owner, add=_room_on(str(server.host), server.flavor))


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


def _free_claim(dossier: Dossier) -> None:
    if not dossier.rows or dossier.rows[0].state == State.DELETED:
        placement.release(dossier.uuid)
        return
    owner = placement.Owner(dossier.rows[0].project_id, dossier.rows[0].user_id)
    kept = [share for share in dossier.claim if share.host is None]
    placement.claim(placement.Claim(dossier.uuid, _allocations(kept), owner, dossier.generation))


def _allocations(shares: list[dossiers.Share]) -> placement.Allocations:
    held: dict[str, dict[str, int]] = {}
    for share in shares:
        held.setdefault(share.provider, {})[share.resource_class] = share.amount
    return held


def _bind(server: Server, dossier: Dossier) -> None:
    network.bind(dossier.uuid, server.host or "")


def mend(kind: Kind, server: Server, dossier: Dossier, seen: Look) -> None:
    """Call it with the server's cell selected."""
    if kind in _WITH_LOOK:
        _WITH_LOOK[kind](server, dossier, seen)
    else:
        REPAIRS[kind](server, dossier)


_WITH_LOOK: dict[Kind, Callable[[Server, Dossier, Look], None]] = {
    Kind.STATE_OUTDATED: records.follow_state,
    Kind.GUEST_ELSEWHERE: _follow_guest,
    Kind.PORTS_UNUSED: ports.release_unused,
    Kind.PORTS_MISSING: ports.give_back,
}
REPAIRS: dict[Kind, Callable[[Server, Dossier], None]] = {
    Kind.SIZE_WRONG: _follow_size,
    Kind.MAPPING_MISSING: _map,
    Kind.MAPPING_WRONG: _map,
    Kind.QUOTA_WRONG: _map,
    Kind.MOVE_ABANDONED: _end_moves,
    Kind.MOVE_MISSING: _open_move,
    Kind.GUEST_MISSING: _mark_lost,
    Kind.GUEST_STRAY: _destroy_strays,
    Kind.POWER_WRONG: _follow_power,
    Kind.CLAIM_LEAKED: lambda _, dossier: _free_claim(dossier),
    Kind.CLAIM_WRONG: _claim,
    Kind.PORTS_LEAKED: ports.release,
    Kind.BINDING_WRONG: _bind,
}
