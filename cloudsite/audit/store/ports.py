"""Make a server's ports agree with its guest's network interfaces."""

from collections.abc import Collection

from cloudsite.audit import diagnosis
from cloudsite.audit.server_records import Scan, ServerRecords
from cloudsite.audit.store.server_records import scan
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import service as network
from cloudsite.network.models import Port
from compute.models import Host, Server
from compute.states import State
from compute.store import stale_guests
from compute.store.drivers import for_request
from compute.store.servers import update_server


def release_unused(server: Server, records: ServerRecords, seen: Scan) -> None:
    unused = diagnosis.unused_ports(records, seen)
    for port in unused:
        network.detach_interface(records.uuid, port)
    update_server(server, port_copies=[each for each in server.port_copies or () if each["id"] not in unused])


def give_back(server: Server, records: ServerRecords, seen: Scan) -> None:
    """A port or an address that another server really has stays with that one."""
    missing, host = diagnosis.missing_ports(records, seen), Host.objects.filter(name=str(server.host)).first()
    copies = {each["id"]: each for each in server.port_copies or () if each["id"] in missing}
    for port in _ports_of_others(records.uuid, copies, seen):
        del copies[port]
    if host and host.name in records.hardware:
        for port in missing - copies.keys():
            with for_request(host) as driver:
                driver.detach_port(server.uuid, port)

    # If it was deleted on a silent host, its addresses are in quarantine for this very guest.
    quarantined = [each for each in network.quarantined_ports([str(server.host)]) if each.port_id in copies]
    ours = {ip for each in quarantined for ip in each.ips}
    places = [place for each in network.places_in(copies.values()).values() for place in each]
    leave = _addresses_of_others([place for place in places if place[1] not in ours], copies, seen)
    avoid = _addresses_in_copies() if leave and CONTROL in seen.held else set()
    zone, is_deleted = server.availability_zone or "", server.state == State.DELETED
    with transaction(CONTROL):
        network.end_quarantines([each.quarantine_id for each in quarantined])
        network.put_back(
            records.uuid, list(copies.values()), zone=zone, host=server.host or "", leave=leave, avoid=avoid
        )
        if is_deleted and host:
            stale_guests.note(server, host)
            network.release(records.uuid)
    update_server(server, port_copies=network.copy_ports(records.uuid))


def _addresses_in_copies() -> set[network.Place]:
    everyone = scan(on_hosts=()).servers
    living = (each for each in everyone if any(row.state != State.DELETED for row in each.rows))
    return {place for each in living for places in (each.copies or {}).values() for place in places}


def _ports_of_others(server: str, wanted: Collection[str], seen: Scan) -> list[str]:
    attached = Port.objects.filter(pk__in=wanted).exclude(position=None).exclude(device_id=server)
    return [
        str(port)
        for port, device in attached.values_list("pk", "device_id")
        if _is_in_use(str(port), device, None, seen)
    ]


def _addresses_of_others(
    places: list[network.Place], ours: Collection[str], seen: Scan
) -> list[network.Place]:
    return [
        place
        for place, (port, device) in network.holders(places).items()
        if port not in ours and _is_in_use(port, device, place, seen)
    ]


def _is_in_use(port: str, device: str, place: network.Place | None, seen: Scan) -> bool:
    """Whether that device has the port, at that address. Only a restored control database can be wrong."""
    if CONTROL not in seen.held:
        return True
    if not looks_like_uuid(device):
        return False
    theirs = scan([device], on_hosts=())
    copy = (theirs.of(device).copies or {}).get(port)
    is_alive = any(row.state != State.DELETED for row in theirs.of(device).rows)
    return is_alive and copy is not None and place in (None, *copy)
