"""Each server's row has a copy of its ports, for a control database that is restored from a backup.

A boot, an attach and a detach write it. An attached port keeps its addresses, so those are always right.
Its security groups, and the servers of an older release, are followed by `refresh`.
"""

from collections.abc import Sequence

from cloudsite.network import service as network
from compute.models import Server
from compute.states import State

_BATCH = 500


def refresh() -> None:
    """In the selected cell. It drops no port, since the control database may be the one that is wrong."""
    idle = Server.objects.filter(task=None).exclude(state=State.DELETED).order_by("pk")
    idle = idle.only("action_id", "port_copies")
    batch = list(idle[:_BATCH])
    while batch:
        _refresh(batch)
        batch = list(idle.filter(pk__gt=batch[-1].pk)[:_BATCH])


def _refresh(servers: Sequence[Server]) -> None:
    present = network.copy_ports_of([str(server.pk) for server in servers])
    for server in servers:
        known = server.port_copies or []
        copies = list({port["id"]: port for port in (*known, *present[str(server.pk)])}.values())
        if copies != known:
            unchanged = Server.objects.filter(pk=server.pk, action_id=server.action_id, task=None)
            unchanged.update(port_copies=copies)
