"""The copy of its ports in each server's row, for a control database that is restored from a backup.

A boot, an attach and a detach write it. An attached port keeps its addresses, so those are always right.
Its security groups, and the servers of an older release, are followed by `refresh`.
"""

from cloudsite.network import service as network
from compute.models import Server
from compute.states import State

_BATCH = 200


def refresh(after: str | None = None, most: int | None = None) -> str | None:
    """In the selected cell, for at `most` that many servers. Returns the one to go on `after`, or None.

    It drops no port, since the control database may be the one that is wrong.
    """
    idle = Server.objects.filter(task=None).exclude(state=State.DELETED).order_by("pk")
    idle = idle.filter(pk__gt=after) if after else idle
    wanted = list(idle.values_list("pk", flat=True)[:most])
    for start in range(0, len(wanted), _BATCH):
        batch = idle.filter(pk__in=wanted[start : start + _BATCH])
        rows = list(batch.values_list("pk", "action_id", "port_copies"))
        present = network.copy_ports_of([str(uuid) for uuid, *_ in rows])
        for uuid, action_id, known in rows:
            copies = list({port["id"]: port for port in (*(known or ()), *present[str(uuid)])}.values())
            if copies != (known or []):
                Server.objects.filter(pk=uuid, action_id=action_id, task=None).update(port_copies=copies)
    return str(wanted[-1]) if len(wanted) == most else None
