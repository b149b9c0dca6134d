"""Guests that work has had to leave on a host that does not answer.

Such a guest may still be running. So its ports are quarantined: their addresses, MAC addresses and VLANs go
to nobody else, even once the server is deleted. So are its volumes, and no other guest of the server is run
with them. A quarantine ends when a guest sync sees that the guest is gone, or when the host is fenced.
"""

from collections.abc import Collection

from django.db.models import Exists, OuterRef

from cloudsite.core.errors import Conflict
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.models import Host, Migration, MigrationStatus, Server
from compute.states import State
from compute.store import holdings, restore_holds
from compute.store.holdings import claim


def note(server: Server, host: Host, *, port_id: str | None = None) -> None:
    """The server may have a guest running there. Call this before its ports are released."""
    if host.is_fenced:
        return
    if port_id:
        network.quarantine_ports(str(server.uuid), host.name, port_id=port_id)
    else:
        holdings.quarantine(str(server.uuid), host.name)


def note_volumes(server: Server, host: Host) -> None:
    """For a guest that is all but sure not to run. Its addresses can take that risk, and its data cannot."""
    if not host.is_fenced:
        volumes.quarantine(str(server.uuid), host.name)


def note_if_moved(server: Server) -> None:
    """In a cell that was restored from a backup, the claim knows better than the row where the guest is."""
    uuid = str(server.uuid)
    if restore_holds.is_on(server.cell) and (host := claim.host_of(uuid)) and host != server.host:
        volumes.quarantine(uuid, host)


def hosts_with_quarantines() -> set[str]:
    return network.hosts_with_quarantines() | volumes.hosts_with_quarantines()


def release(host: str) -> int:
    """End a host's quarantines. Returns how many there were.

    The caller vouches that no guest runs there. It needs only the control database, and joins a transaction.
    """
    if ports := network.quarantined_ports([host]):
        network.end_quarantines([each.quarantine_id for each in ports])
    # A server that is still there will run again, with any disk that its guest could not be rid of.
    disks = [
        each for each in volumes.quarantined([host]) if each.attached or claim.host_of(each.server_id) != host
    ]
    if disks:
        volumes.end_quarantines([each.quarantine_id for each in disks])
    return len(ports) + len(disks)


def require_nothing_held(hosts: Collection[str]) -> None:
    """Before hosts are removed, which would give away their quarantined ports and volumes."""
    for each in network.quarantined_ports(hosts):
        if not each.attached:
            raise Conflict(
                f"Host {each.host} may still run a guest of server {each.server_id}, whose addresses are in "
                "quarantine. Wait for the host to answer, or make sure that it is off and force it down."
            )
    for disk in volumes.quarantined(hosts):
        raise Conflict(
            f"Host {disk.host} may still run a guest of server {disk.server_id}, whose volumes are in "
            "quarantine. Wait for the host to answer, or make sure that it is off and force it down."
        )


def require_sole_writer(server: Server, host: str | None) -> None:
    """Before a guest of the server is run on this host: nothing else may be writing its volumes."""
    if not volumes.has_volumes(uuid := str(server.uuid)):
        return
    if server.state != State.BUILDING:
        require_known_whereabouts(server)
    volumes.require_no_quarantine(uuid, but_on=host)
    if volumes.is_being_reimaged(uuid):
        raise Conflict(f"The root volume of instance {uuid} is still being rebuilt. Wait for that to end.")


def require_known_whereabouts(server: Server) -> None:
    """Before a server's volumes or its claim are given away on the word of its row, which may be old."""
    if restore_holds.is_on(server.cell) and volumes.has_volumes(str(server.uuid)):
        raise Conflict(
            f"Instance {server.uuid} has volumes, and its record was restored from a backup. "
            "Try again when an operator has run the audit."
        )


def require_no_stray_volume(server: str, host: str) -> None:
    """Before a guest is moved as it is, which would take the disk to where no quarantine covers it."""
    if volumes.has_stray_volume(server, host):
        raise Conflict(
            f"The guest of instance {server} has yet to let go of a volume that failed to attach. "
            "Try again in a minute. If the guest keeps it, stop the server first."
        )


def require_no_other_guest(server: Server) -> None:
    """Before a guest of the server is run. Whoever evacuated it has answered for its ports only."""
    require_sole_writer(server, server.host)
    if not (others := network.hosts_with_quarantines(str(server.uuid)) - {server.host}):
        return
    evacuations = Migration.objects.using(server.cell).filter(server=server, status=MigrationStatus.DONE)
    since = evacuations.filter(source=OuterRef("name"), updated_at__gte=OuterRef("unreachable_since"))
    excused = Host.objects.using(server.cell).filter(Exists(since), name__in=others)
    if others.difference(excused.values_list("name", flat=True)):
        raise Conflict(
            f"An earlier guest of instance {server.uuid} may still be running on a host that did not answer. "
            "Try again when that host is back, or an operator has forced it down."
        )


def has_no_other_guest(server: Server) -> bool:
    try:
        require_no_other_guest(server)
    except Conflict:
        return False
    return True
