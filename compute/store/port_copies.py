"""The copy of its ports in each server's row, for a control database that is restored from a backup.

A boot, an attach and a detach write it. An attached port keeps its addresses, so those are always right.
Its security groups, and the servers of an older release, are followed by `refresh`.
"""

from cloudsite.network import service as network
from compute.models import Server
from compute.states import State

_BATCH = 200


def refresh() -> None:
    """In the selected cell. It drops no port, since the control database may be the one that is wrong."""
    idle = Server.objects.filter(task=None).exclude(state=State.DELETED).order_by("pk")
    rows = idle.values_list("pk", "action_id", "port_copies")
    batch = list(rows[:_BATCH])
    while batch:
        present = network.copy_ports_of([str(uuid) for uuid, *_ in batch])
        for uuid, action_id, known in batch:
            copies = list({port["id"]: port for port in (*(known or ()), *present[str(uuid)])}.values())
            if copies != (known or []):
                Server.objects.filter(pk=uuid, action_id=action_id, task=None).update(port_copies=copies)
        batch = list(rows.filter(pk__gt=batch[-1][0])[:_BATCH])
