"""Servers for the in-process cloud.

def test_stop(member, boot):
    server = boot(member)                       # An id. `boot` brings hosts, flavors, an image and a network.
    act(member, server, "os-stop")              # Sends it, then runs the work.
    assert show(member, server)["status"] == "SHUTOFF"
    check_books()                               # Claims, ports, volumes, quota and guests agree with servers.
"""

from collections import defaultdict

import pytest

from cloudsite.core.db import cells
from cloudsite.images import seed as image_seed
from cloudsite.network import seed as network_seed
from cloudsite.network import service as networking
from cloudsite.network.backend import SIMULATE
from cloudsite.network.models import PortBinding
from cloudsite.volumes.models import Attachment, Quarantine
from compute.models import HostMapping, InstanceMapping, Migration, Move, Quota, Server, SimulatedGuest
from compute.states import State
from placement import service as placement
from tests.kit.operations import run_operations


def compute(person, version="2.96"):
    return person.under("/compute/v2.1").at(f"compute {version}")


def show(person, server, version="2.96"):
    return compute(person, version).get(f"/servers/{server}", status=200).json()["server"]


def act(person, server, name, arguments=None, *, version="2.96", status=202, run=True):
    response = compute(person, version).post(f"/servers/{server}/action", {name: arguments}, status=status)
    if run:
        run_operations()
    return response


def delete(person, server, *, run=True):
    compute(person).delete(f"/servers/{server}", status=204)
    if run:
        run_operations()


def attach(person, server, volume, *, version="2.96", status=200, **fields):
    """The request does the work itself, unless that must wait."""
    body = {"volumeAttachment": {"volumeId": str(volume.id), **fields}}
    return compute(person, version).post(f"/servers/{server}/os-volume_attachments", body, status=status)


def detach(person, server, volume, *, version="2.96", status=202):
    return compute(person, version).delete(
        f"/servers/{server}/os-volume_attachments/{volume.id}", status=status
    )


def root_on_volume(image, size=1, **fields):
    """`boot(member, **root_on_volume(image))` boots from a new volume."""
    root = {"source_type": "image", "destination_type": "volume", "uuid": image, "boot_index": 0}
    return {"imageRef": "", "block_device_mapping_v2": [root | {"volume_size": size, **fields}]}


def record(server):
    """The server's row in its cell."""
    return Server.objects.using(InstanceMapping.objects.get(uuid=server).cell).get(uuid=server)


def lift_quota(person):
    Quota.objects.bulk_create(
        Quota(project_id=person.project_id, resource=name, limit=-1) for name in ("instances", "cores", "ram")
    )


def check_books():
    """With no work in flight, every server has what it needs and nothing is held for any other."""
    servers = {str(each.uuid): each for cell in cells.names() for each in Server.objects.using(cell)}
    mappings = {str(each.uuid): each for each in InstanceMapping.objects.all()}
    assert {id: each.cell for id, each in mappings.items()} == {id: each.cell for id, each in servers.items()}
    for id, server in servers.items():
        assert server.task is None, f"{id} is still {server.task}"
        assert bool(mappings[id].queued_for_delete) == (server.deleted_at is not None), f"{id}: wrong quota"

    existing = {id: each for id, each in servers.items() if each.state != State.DELETED}
    # A resized server is on two hosts until it is confirmed, and its migration holds the second claim.
    resized = {id for id, each in existing.items() if each.state == State.RESIZED}
    placed = {id: {each.host} for id, each in existing.items() if each.host}
    claims, guests = defaultdict(set), defaultdict(set)
    for host in HostMapping.objects.all():
        for consumer in placement.consumers_on(str(host.uuid)):
            claims[consumer].add(host.name)
    for cell in cells.names():
        for guest in SimulatedGuest.objects.using(cell):
            if str(guest.uuid) not in resized or guest.host in placed[str(guest.uuid)]:
                guests[str(guest.uuid)].add(guest.host)
    assert {id: hosts for id, hosts in claims.items() if id in servers} == placed
    # One that only grows in place needs none.
    moves = {str(move.pk): move for move in Move.objects.filter(is_open=True)}
    assert claims.keys() - servers.keys() <= moves.keys(), "A claim belongs to no server."
    assert {id for id, move in moves.items() if move.source != move.destination} <= claims.keys()
    lost = {id for id, each in existing.items() if each.state == State.ERROR and id not in guests}
    assert guests == {id: hosts for id, hosts in placed.items() if id not in lost}
    for id, server in existing.items():
        if id not in resized:
            counted = mappings[id].vcpus, mappings[id].memory_mb
            assert counted == (server.size.vcpus, server.size.memory_mb), f"{id}: wrong quota"
    assert set(networking.servers_with_ports()) <= existing.keys()
    for id, server in existing.items():
        assert {interface.host for interface in networking.interfaces(id)} <= {server.host or ""}
    _check_moves(existing, resized)
    _check_volumes(existing)


def _check_volumes(servers):
    """Each attachment is whole and a living server's, and every guest has just its server's volumes."""
    assert not Quarantine.objects.exists(), "A volume is in quarantine."
    held, roots = defaultdict(set), set()
    for each in Attachment.objects.filter(by_compute=True).select_related("volume"):
        id = str(each.server_id)
        assert id in servers, f"Volume {each.volume_id} is held for a server that is gone."
        assert (each.status, each.released) == ("attached", False), f"{each.volume_id} is {each.status}."
        held[id].add(str(each.volume_id))
        roots |= {id} if each.is_root else set()
    # One that failed to boot has given its root back.
    assert roots == {id for id, each in servers.items() if each.boots_from_volume and each.launched_at}
    for cell in cells.names():
        for uuid, volumes in SimulatedGuest.objects.using(cell).values_list("uuid", "volumes"):
            given = {each["id"] for each in (volumes or {}).values() if each}
            assert given == held[str(uuid)], f"A guest of {uuid} has the wrong volumes."


def _check_moves(servers, resized):
    """Only a resize that awaits confirming is open. Nothing else has left a binding, or a guest in flight."""
    assert {str(id) for id in Move.objects.filter(is_open=True).values_list("mapping", flat=True)} == resized
    at_rest = {"completed", "cancelled", "error", "confirmed", "reverted", "done"}
    for cell in cells.names():
        for migration in Migration.objects.using(cell).exclude(status__in=at_rest):
            assert str(migration.server_id) in resized, f"Migration {migration.pk} is {migration.status}."
        assert not SimulatedGuest.objects.using(cell).exclude(migration_started_at=None).exists()
    for id, host, active in PortBinding.objects.values_list("port__device_id", "host", "active"):
        if id in servers and id not in resized:
            assert (host, active) == (servers[id].host or "", True), f"{id} has a stray binding."


@pytest.fixture
def images(cloud):
    """The ids of two public images."""
    return [str(image.id) for image in image_seed.seed()]


@pytest.fixture
def image(images):
    return images[0]


@pytest.fixture
def network(cloud):
    """The id of the shared network `private`."""
    return str(network_seed.seed().id)


@pytest.fixture
def routing(set_option):
    """The cloud serves routers and floating IPs, on the simulated back end."""
    set_option(SIMULATE, True)


@pytest.fixture
def order(flavors, image, network):
    """`order(name="x")` is a body for `POST /servers`. A field given as None is left out."""

    def body(hints=None, **fields):
        server = {
            "name": "web",
            "imageRef": image,
            "flavorRef": "1",
            "networks": [{"uuid": network}],
        } | fields
        server = {name: value for name, value in server.items() if value is not None}
        return {"server": server, **({"os:scheduler_hints": hints} if hints else {})}

    return body


@pytest.fixture
def boot_anywhere(order):
    """`boot`, for a test that adds its own hosts."""

    def boot(person, *, run=True, version="2.96", **fields):
        server = compute(person, version).post("/servers", order(**fields), status=202).json()["server"]
        if run:
            run_operations()
        return server["id"]

    return boot


@pytest.fixture
def boot(hosts, boot_anywhere):
    """`boot(member, name="db", run=False)` gives the server's id. An admin may name a `host`."""
    return boot_anywhere
