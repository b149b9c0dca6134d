"""Record the start, the results and the end of work on a node. The caller has locked its row."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from baremetal.drivers.protocol import Inventory
from baremetal.models import Node, Port
from baremetal.states import WORK, Move, Provision
from baremetal.store import allocations, locks, records
from cloudsite.core.options import Option

TIME_LIMIT = Option(
    "node_provision_seconds",
    1800.0,
    "Seconds that a node may stay in an intermediate state, such as deploying.",
)
POWER_TIMEOUT = Option("node_power_seconds", 300.0, "Seconds that a node may take to change its power state.")

_UNLOCKED = dict.fromkeys(("locked_by", "target_power_state", "target_provision_state"))


def begin(node: Node, chosen: Move, data: Mapping[str, Any], **changes: object) -> None:
    """Start a move on an idle node."""
    changes["provision_updated_at"] = now = timezone.now()
    if chosen.through is None:
        records.write(
            node, provision_state=chosen.to.value, target_provision_state=None, last_error=None, **changes
        )
        return
    if chosen.through is Provision.INSPECTING:
        changes |= {"inspection_started_at": now, "inspection_finished_at": None}
    changes |= {"provision_state": chosen.through.value, "target_provision_state": chosen.to.value}
    locks.hand_over(node, WORK[chosen.through].kind, data, TIME_LIMIT.value, **changes)


def finish(node: Node, **changes: object) -> None:
    """Free a node into its target state."""
    if arrived := node.target_provision_state:
        changes |= {"provision_state": arrived, "provision_updated_at": timezone.now()}
    records.write(node, **_UNLOCKED, **changes)


def give_up(node: Node, reason: str, **changes: object) -> None:
    """Free a node into the state for its work having failed."""
    if node.target_power_state:
        changes["last_error"] = f"Failed to change the power state to {node.target_power_state}. {reason}"
    else:
        changes["last_error"] = f"Failed while {node.provision_state}. {reason}"
        changes["provision_state"] = WORK[Provision(node.provision_state)].on_failure.value
        changes["provision_updated_at"] = timezone.now()
    records.write(node, **_UNLOCKED, **changes)


def record_inventory(node: Node, found: Inventory) -> None:
    records.write(
        node, properties={**node.properties, **found.properties}, inspection_finished_at=timezone.now()
    )
    ports = [Port(node=node, address=address) for address in found.mac_addresses]
    Port.objects.bulk_create(ports, ignore_conflicts=True)


def remove_instance(node: Node) -> None:
    allocations.release(node)
    records.write(
        node, instance_uuid=None, instance_info={}, sealed_instance_info="", repeated_boot_device=None
    )


def record_boot_device(node: Node, device: str, *, is_kept: bool) -> None:
    """`is_kept` is what the driver answered when it was set."""
    if (repeated := None if is_kept else device) != node.repeated_boot_device:
        records.write(node, repeated_boot_device=repeated)
