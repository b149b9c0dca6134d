"""Write into a cell what has happened since its backup, from the control database and the guests."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.utils import timezone

from cloudsite.audit import diagnosis
from cloudsite.audit.server_records import Scan, ServerRecords
from cloudsite.core.db import transaction
from cloudsite.core.policy import Caller
from cloudsite.images import service as images
from cloudsite.network import service as network
from compute.actions import boot, shelving
from compute.drivers import Hardware
from compute.models import EmbeddedFlavor, Flavor, RequestSpec, Server
from compute.states import Power, State
from compute.store import zones
from compute.store.action_log import log_action
from compute.store.servers import fault, update_server
from compute.workflows.guest_sync import FOLLOWS_POWER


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
        state=FOLLOWS_POWER[power][0],
        power=power,
        host=host,
        availability_zone=zones.zone_of(host),
        pinned_zone=spec.availability_zone,
        port_copies=network.copy_ports(records.uuid),
        created_at=spec.mapping.created_at,
        launched_at=spec.mapping.created_at,
    )
    with transaction(seen.hosts[host]):
        Server.objects.bulk_create([server], ignore_conflicts=True)  # Another repair may have come first.
        update_server(server, action_id=log_action(caller, server, "repair").pk)


def follow_state(server: Server, records: ServerRecords, seen: Scan) -> None:
    state = diagnosis.later_state(records, seen)
    if state is State.DELETED:
        update_server(
            server, state=state, power=Power.UNKNOWN, deleted_at=timezone.now(), user_data=None, files={}
        )
    elif state is State.STOPPED:
        update_server(server, state=state, deleted_at=None)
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
