"""Guests that work has had to leave on a host that does not answer.

Such a guest may still be running. So its ports are quarantined: their addresses, MAC addresses and VLANs go
to nobody else, even once the server is deleted. A quarantine ends when a guest sync sees that the guest is
gone, or when an operator vouches for that by forcing the host down.
"""

from collections.abc import Collection

from django.db.models import Exists, OuterRef

from cloudsite.core.errors import Conflict
from cloudsite.network import service as network
from compute.models import Host, Migration, MigrationStatus, Server
from compute.store import holdings


def note(server: Server, host: Host, *, port_id: str | None = None) -> None:
    """The server may have a guest running there. Call this before its ports are released."""
    if host.forced_down:
        return
    if port_id:
        network.quarantine_ports(str(server.uuid), host.name, port_id=port_id)
    else:
        holdings.quarantine(str(server.uuid), host.name)


def release(host: str) -> int:
    """End a host's quarantines. Returns how many there were.

    The caller vouches that no guest runs there. It needs only the control database, and joins a transaction.
    """
    if ports := network.quarantined_ports([host]):
        network.end_quarantines([each.quarantine_id for each in ports])
    return len(ports)


def require_nothing_held(hosts: Collection[str]) -> None:
    """Before hosts are removed, which would give away their quarantined ports."""
    for each in network.quarantined_ports(hosts):
        if not each.attached:
            raise Conflict(
                f"Host {each.host} may still run a guest of server {each.server_id}, whose addresses are in "
                "quarantine. Wait for the host to answer, or make sure that it is off and force it down."
            )


def require_no_other_guest(server: Server) -> None:
    """Before a guest of the server is run. Whoever evacuated it has answered for that one outage."""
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
