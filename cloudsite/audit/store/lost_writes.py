"""Write again what a restored database has lost, from the other databases and the guests."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.utils import timezone

from cloudsite.audit import diagnosis
from cloudsite.audit.server_records import Scan, ServerRecords
from cloudsite.audit.store.server_records import scan
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import CloudError
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from cloudsite.images import service as images
from cloudsite.network import service as network
from cloudsite.network.models import Port
from cloudsite.volumes import service as volumes
from compute.actions import boot, machines, shelving, snapshots
from compute.drivers import Hardware
from compute.models import EmbeddedFlavor, Flavor, Host, RequestSpec, Server
from compute.states import Power, State
from compute.store import stale_guests, zones
from compute.store.action_log import log_action
from compute.store.drivers import for_request
from compute.store.servers import fault, update_server


def adopt(caller: Caller, records: ServerRecords, seen: Scan) -> None:
    """Give a row to a server that was created since. Its metadata, tags, key name and user data are lost."""
    spec = RequestSpec.objects.select_related("mapping").get(pk=UUID(records.uuid))
    host, uuid = str(diagnosis.claimed_home(records)), UUID(records.uuid)
    guest, power = records.hardware.get(host), records.guests[host]
    flavor = flavor_of(guest, records) if guest else spec.flavor
    name = (guest and guest.name) or f"server-{uuid}"
    server = Server(
        uuid=uuid,
        project_id=spec.mapping.project_id,
        user_id=spec.mapping.user_id,
        name=name,
        hostname=boot.hostname_for(name, uuid),
        reservation_id=f"r-{uuid.hex[:8]}",
        flavor=flavor,
        flavor_id=flavor["flavorid"],
        image_id=spec.image_id,
        machine=spec.machine,
        state=diagnosis.state_on(records, host),
        power=power,
        host=host,
        availability_zone=zones.zone_of(host),
        pinned_zone=spec.availability_zone,
        port_copies=network.copy_ports(records.uuid),
        created_at=spec.mapping.created_at,
        launched_at=spec.mapping.created_at,
    )
    if spec.machine is not None:
        server.image_properties = machines.kept_of(_present_properties(server))
    if flavor != spec.flavor:
        server.machine = machines.refit(server, server.size)
    with transaction(seen.hosts[host]):
        Server.objects.bulk_create([server], ignore_conflicts=True)  # Another repair may have come first.
        update_server(server, action_id=log_action(caller, server, "repair").pk)


def _present_properties(server: Server) -> Mapping[str, str]:
    """The nearest that there is to those that it was built with."""
    if server.boots_from_volume:
        with suppress(CloudError):
            return dict(volumes.root_volume(str(server.uuid)).image_metadata)
    image = snapshots.base_image(server)
    return image.properties if image else {}


def follow_state(server: Server, records: ServerRecords, seen: Scan) -> None:
    state = diagnosis.later_state(records, seen)
    if state is State.DELETED:
        update_server(
            server, state=state, power=Power.UNKNOWN, deleted_at=timezone.now(), user_data=None, files={}
        )
    elif state is State.STOPPED:
        update_server(server, state=state, deleted_at=None)
    elif server.boots_from_volume:
        shelved = {"availability_zone": server.pinned_zone, "deleted_at": None}
        update_server(server, state=state, power=Power.SHUTDOWN, host=None, **shelved)
    elif image := images.newest_snapshot(server.project_id, records.uuid, shelving.IMAGE_SUFFIX):
        shelved = {"shelf_image_id": image, "availability_zone": server.pinned_zone, "deleted_at": None}
        update_server(server, state=state, power=Power.SHUTDOWN, host=None, **shelved)
    else:
        lost = fault("The server has left its host, and no image of it was found.")
        update_server(server, state=State.ERROR, power=Power.UNKNOWN, host=None, fault=lost, deleted_at=None)


def flavor_of(guest: Hardware, records: ServerRecords) -> dict[str, Any]:
    """That of its request spec or of the catalogue. If neither has the guest's size, one is made up."""
    asked = (records.mapping and records.mapping.flavor) or records.rows[0].flavor
    listed = Flavor.objects.filter(
        vcpus=guest.vcpus, memory_mb=guest.memory_mb, root_gb__gte=asked["root_gb"]
    )
    for flavor in (asked, *(asdict(EmbeddedFlavor.of(each)) for each in listed.order_by("root_gb", "pk"))):
        if diagnosis.is_of_size(guest, flavor):
            return flavor
    size = {"vcpus": guest.vcpus, "memory_mb": guest.memory_mb}
    return asked | size | ({} if guest.root_gb is None else {"root_gb": guest.root_gb})


def release_unused_ports(server: Server, records: ServerRecords, seen: Scan) -> None:
    unused = diagnosis.unused_ports(records, seen)
    for port in unused:
        network.detach_interface(records.uuid, port)
    update_server(server, port_copies=[each for each in server.port_copies or () if each["id"] not in unused])


def give_back_ports(server: Server, records: ServerRecords, seen: Scan) -> None:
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
