"""Repair the records of one server. The caller makes sure that nothing else is changing it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cloudsite.audit import diagnosis, volume_diagnosis
from cloudsite.audit.findings import Kind
from cloudsite.audit.server_records import Scan, ServerRecords
from cloudsite.audit.store import lost_writes
from cloudsite.audit.store.server_records import AT_REST, scan
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.volumes.store import attachments, recovery
from compute.actions import machines
from compute.models import EmbeddedFlavor, Host, HostMapping, Migration, MigrationStatus, Move, Server
from compute.states import Power, State
from compute.store import mappings, moves, zones
from compute.store.cells import forget_server
from compute.store.drivers import for_request
from compute.store.holdings import HOLDINGS, claim
from compute.store.holdings.protocol import Holding
from compute.store.migrations import update_migration
from compute.store.servers import fault, update_server
from compute.workflows.moving import power_fields
from placement import service as placement

_HOLDING_OF = {Kind(kind): holding for holding in HOLDINGS for kind in holding.mismatches}


def forget(dossier: ServerRecords, kind: Kind) -> None:
    """Free what is held for a server that no cell has."""
    if kind is Kind.SERVER_MISSING:
        forget_server(dossier.uuid)
    else:
        _HOLDING_OF[kind].repair(dossier, None)


def _repair_holding(holding: Holding, server: Server, records: ServerRecords) -> None:
    """If a deleted server's guest may remain, its host's next check ends the quarantine once it has gone."""
    host = Host.objects.filter(name=str(server.host)).first() if server.state == State.DELETED else None
    if host and not host.is_fenced and (host.is_down or host.name in records.guests):
        with transaction(CONTROL):
            holding.quarantine(records.uuid, host.name)
    holding.repair(records, diagnosis.recorded(server))


def _repair_holdings(server: Server, records: ServerRecords) -> None:
    now = _read_again(records)
    for each in HOLDINGS:
        each.repair(now, diagnosis.recorded(server))


def _repair_mapping(server: Server, records: ServerRecords) -> None:
    mappings.rewrite_from(server, records.mapping.revision if records.mapping else 0)


def _end_moves(server: Server, records: ServerRecords) -> None:
    for move in Move.objects.filter(pk__in=records.moves):
        migration = Migration(uuid=move.uuid, server_id=server.uuid, source=move.source)
        arrived = server.host == move.destination != move.source
        with transaction(CONTROL):
            (moves.settle if arrived else moves.roll_back)(migration)
            placement.release(str(move.uuid))
    for migration in Migration.objects.filter(uuid__in=records.moves).exclude(status__in=AT_REST):
        update_migration(
            migration, status=MigrationStatus.ERROR, error="Its work was lost, and an audit ended it."
        )
    if records.resize and records.resize.uuid in records.moves and server.state == State.RESIZED:
        update_server(server, **power_fields(running=server.power == Power.RUNNING))


def _open_move(server: Server, records: ServerRecords) -> None:
    """As a resize leaves the control database, so that it can be confirmed or reverted."""
    if records.mapping is None:
        raise Conflict("The server has no mapping. Repair that first.")
    resize = Migration.objects.get(server=server, status=MigrationStatus.FINISHED)
    _end_moves(server, replace(records, moves=records.moves - {str(resize.uuid)}))
    _repair_holdings(server, records)
    claimed = _read_again(records)
    with transaction(CONTROL):
        coming = claim.reclaim_source(resize, diagnosis.recorded(server), claimed)
        moves.create(resize, destination=server.host, allocations=coming, is_open=True)
        mappings.count_as(server.uuid, EmbeddedFlavor(**resize.old_flavor), server.size)
        mappings.update_spec(server.uuid, flavor=resize.old_flavor, machine=resize.old_machine)


def _follow_guest(server: Server, records: ServerRecords, seen: Scan) -> None:
    host = str(diagnosis.true_host(records, seen))
    if server.host is None:  # It was unshelved.
        power = records.guests[host]
        update_server(server, state=diagnosis.state_on(records, host), power=power, shelf_image_id=None)
    update_server(server, host=host, availability_zone=zones.zone_of(host))
    _end_moves(server, records)
    if host in records.hardware and not diagnosis.is_of_size(records.hardware[host], server.flavor):
        _record_size(server, records)
    _repair_holdings(server, records)


def _follow_size(server: Server, records: ServerRecords) -> None:
    _record_size(server, records)
    _repair_holding(_HOLDING_OF[Kind.CLAIM_WRONG], server, _read_again(records))


def _record_size(server: Server, records: ServerRecords) -> None:
    flavor = lost_writes.flavor_of(records.hardware[str(server.host)], records)
    machine = machines.refit(server, EmbeddedFlavor(**flavor))
    update_server(server, flavor=flavor, flavor_id=flavor["flavorid"], machine=machine)
    _repair_mapping(server, records)


def _read_again(records: ServerRecords) -> ServerRecords:
    return scan([records.uuid], on_hosts=()).of(records.uuid)


def _mark_lost(server: Server, records: ServerRecords) -> None:
    lost = fault("The server's guest is missing from its host.")
    update_server(server, state=State.ERROR, power=Power.UNKNOWN, fault=lost)


def _follow_power(server: Server, records: ServerRecords) -> None:
    power = records.guests[str(server.host)]
    update_server(server, power=power, state=diagnosis.state_on(records, str(server.host)))


def _destroy_strays(server: Server, records: ServerRecords) -> None:
    hosts = HostMapping.objects.filter(name__in=diagnosis.strays(records))
    for name, cell in hosts.values_list("name", "cell"):
        with for_request(Host.objects.using(cell).get(name=name)) as driver:
            driver.destroy(server.uuid)


def _detach_unused(server: Server, records: ServerRecords) -> None:
    for each in volume_diagnosis.unused(records).values():
        attachments.detach(records.uuid, str(each.volume_id))


def _attach_again(server: Server, records: ServerRecords) -> None:
    owner = server.project_id, server.user_id
    for each in volume_diagnosis.missing(records):
        ids = each.volume_id, each.attachment_id
        recovery.attach_again(records.uuid, owner, *ids, each.device, read_only=each.read_only)


def mend(kind: Kind, server: Server, records: ServerRecords, seen: Scan) -> None:
    """Call it with the server's cell selected."""
    if kind in _WITH_SCAN:
        _WITH_SCAN[kind](server, records, seen)
    else:
        REPAIRS[kind](server, records)


_WITH_SCAN: dict[Kind, Callable[[Server, ServerRecords, Scan], None]] = {
    Kind.STATE_OUTDATED: lost_writes.follow_state,
    Kind.GUEST_ELSEWHERE: _follow_guest,
    Kind.PORTS_UNUSED: lost_writes.release_unused_ports,
    Kind.PORTS_MISSING: lost_writes.give_back_ports,
}
REPAIRS: dict[Kind, Callable[[Server, ServerRecords], None]] = {
    Kind.SIZE_WRONG: _follow_size,
    Kind.MAPPING_MISSING: _repair_mapping,
    Kind.MAPPING_WRONG: _repair_mapping,
    Kind.QUOTA_WRONG: _repair_mapping,
    Kind.MOVE_ABANDONED: _end_moves,
    Kind.MOVE_MISSING: _open_move,
    Kind.GUEST_MISSING: _mark_lost,
    Kind.GUEST_STRAY: _destroy_strays,
    Kind.POWER_WRONG: _follow_power,
    Kind.VOLUMES_UNUSED: _detach_unused,
    Kind.VOLUMES_MISSING: _attach_again,
    **{kind: partial(_repair_holding, holding) for kind, holding in _HOLDING_OF.items()},
}
