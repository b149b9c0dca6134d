"""Bring the books in line with one server. The caller makes sure that nothing else is changing it."""

from collections.abc import Callable
from dataclasses import replace

from cloudsite.audit.findings import Kind
from cloudsite.audit.queries import dossiers
from cloudsite.audit.queries import servers as faults
from cloudsite.audit.queries.dossiers import Dossier
from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict
from cloudsite.network import service as network
from compute import headroom, leftovers, moves, scheduler
from compute.drivers import driver_for
from compute.models import (
    Host,
    HostMapping,
    InstanceMapping,
    Migration,
    MigrationStatus,
    Move,
    RequestSpec,
    Server,
)
from compute.queries import zones
from compute.scheduler.requests import amounts_for
from compute.states import Power, State
from compute.workflows.server import fault
from compute.workflows.survey import FOLLOWS_POWER
from placement import service as placement


def forget(dossier: Dossier, kind: Kind) -> None:
    """Free what is held for a server that no cell has."""
    if kind is Kind.SERVER_MISSING:
        for migration in dossier.moves:
            placement.release(migration)  # Each on its own, or hosts would be locked out of order.
    with transaction(CONTROL):
        if kind is not Kind.CLAIM_LEAKED:
            network.release(dossier.uuid)
        if kind is not Kind.PORTS_LEAKED:
            _free_claim(dossier)
        if kind is Kind.SERVER_MISSING:
            InstanceMapping.objects.filter(uuid=dossier.uuid).delete()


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
        wishes = {"flavor": server.flavor, "image_id": server.image_id}
        RequestSpec.objects.get_or_create(
            mapping=mapping, defaults=wishes | {"availability_zone": server.pinned_zone}
        )


def _end_moves(server: Server, dossier: Dossier) -> None:
    for move in Move.objects.filter(pk__in=dossier.moves):
        migration = Migration(uuid=move.uuid, server_id=server.uuid, source=move.source)
        arrived = server.host == move.destination != move.source
        with transaction(CONTROL):
            (moves.settle if arrived else moves.roll_back)(migration)
            placement.release(str(move.uuid))
    for migration in Migration.objects.filter(uuid__in=dossier.moves).exclude(status__in=dossiers.AT_REST):
        migration.change(status=MigrationStatus.ERROR, error="Its work was lost, and an audit ended it.")


def _follow_guest(server: Server, dossier: Dossier) -> None:
    (host,) = faults.whereabouts(dossier)
    server.change(host=host, availability_zone=zones.zone_of(host))
    _end_moves(server, dossier)
    _bind(server, dossier)
    _claim(server, dossiers.look([dossier.uuid], on_hosts=()).of(dossier.uuid))


def _mark_lost(server: Server, dossier: Dossier) -> None:
    lost = fault("The server's guest is missing from its host.")
    server.change(state=State.ERROR, power=Power.UNKNOWN, fault=lost)


def _follow_power(server: Server, dossier: Dossier) -> None:
    power = dossier.guests[str(server.host)]
    server.change(power=power, state=FOLLOWS_POWER[power][0])


def _destroy_strays(server: Server, dossier: Dossier) -> None:
    for name, cell in HostMapping.objects.filter(name__in=faults.strays(dossier)).values_list("name", "cell"):
        driver_for(Host.objects.using(cell).get(name=name)).destroy(server.uuid)


def _claim(server: Server, dossier: Dossier) -> None:
    """What other services have added to the claim stays."""
    host = HostMapping.objects.get(name=str(server.host))
    flavor = amounts_for(server.size)
    kept = [
        share
        for share in dossier.claim
        if share.host in (None, host.name) and share.resource_class not in flavor
    ]
    request = scheduler.request_for(RequestSpec(flavor=server.flavor), host=host.uuid)
    owner = placement.Owner(server.project_id, server.user_id, "INSTANCE")
    with transaction(CONTROL):
        placement.claim(placement.Claim(dossier.uuid, _allocations(kept), owner, dossier.generation))
        # A disabled host keeps the servers that it has.
        fits = placement.find_hosts(replace(request, root_traits=placement.Filter.of()), limit=1)
        if not fits:
            raise Conflict(
                f"Host {host.name} has no room for the server's claim. Make room, and repair again."
            )
        placement.amend(dossier.uuid, owner, add=fits[0].allocations)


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


def _release_ports(server: Server, dossier: Dossier) -> None:
    """The host's next survey ends the rest, if the guest is gone."""
    host = Host.objects.filter(name=str(server.host)).first()
    if host and (host.is_down or host.name in dossier.guests):
        leftovers.note(server, host)
    network.release(dossier.uuid)


def _bind(server: Server, dossier: Dossier) -> None:
    network.bind(dossier.uuid, server.host or "")


REPAIRS: dict[Kind, Callable[[Server, Dossier], None]] = {
    Kind.MAPPING_MISSING: _map,
    Kind.MAPPING_WRONG: _map,
    Kind.QUOTA_WRONG: _map,
    Kind.MOVE_ABANDONED: _end_moves,
    Kind.GUEST_ELSEWHERE: _follow_guest,
    Kind.GUEST_MISSING: _mark_lost,
    Kind.GUEST_STRAY: _destroy_strays,
    Kind.POWER_WRONG: _follow_power,
    Kind.CLAIM_LEAKED: lambda _, dossier: _free_claim(dossier),
    Kind.CLAIM_WRONG: _claim,
    Kind.PORTS_LEAKED: _release_ports,
    Kind.BINDING_WRONG: _bind,
}
"""Call one with the server's cell selected."""
