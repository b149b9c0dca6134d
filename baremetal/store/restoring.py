"""Keep nodes from being handed out twice after the control database has gone back in time.

Nothing else records who has a node, and one that is allocated but not yet deployed looks free to its BMC
too. So only an operator can release them.
"""

from django.db.models import Q
from django.utils import timezone

from baremetal.models import Node
from baremetal.states import Fault
from baremetal.store import providers
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations import actions as operations

REASON = (
    "The control database was restored from a backup, and this node may have been given to someone since. "
    "Check who uses it, and then end its maintenance."
)


def hold_nodes() -> None:
    """Put every node but the hypervisors in maintenance. One that an operator put there keeps its reason.

    Work that was in flight at the backup is not done again: it would reboot somebody else's machine.
    """
    with transaction(CONTROL):
        Node.objects.filter(Q(maintenance=False) | Q(fault=Fault.POWER), host=None).update(
            maintenance=True, maintenance_reason=REASON, fault=Fault.RESTORED.value, updated_at=timezone.now()
        )
        for pk in Node.objects.filter(has_provider=True, fault=Fault.RESTORED).values_list("pk", flat=True):
            providers.follow(pk)
        operations.revoke(CONTROL, pk__in=Node.objects.exclude(locked_by=None).values("locked_by"))


def held_nodes_note() -> str | None:
    """For the operator, while any node awaits its release."""
    if not (count := Node.objects.filter(fault=Fault.RESTORED).count()):
        return None
    return (
        f"Bare-metal nodes in maintenance since a restore: {count}. They may have been given out after the "
        f"backup. List them with `openstack baremetal node list --fault {Fault.RESTORED}`, check who uses "
        "each, and release it with `openstack baremetal node maintenance unset NODE`."
    )
