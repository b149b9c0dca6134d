"""Record the start, the results and the end of work on a node. The caller has locked its row."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from baremetal.drivers.protocol import Inventory
from baremetal.models import Node, Port
from baremetal.states import WORK, Erasure, Move, Provision
from baremetal.store import agents, allocations, drivers, erasure, locks, records, vifs
from cloudsite.core.options import Option

TIME_LIMIT = Option(
    "node_provision_seconds",
    1800.0,
    "Seconds that a node may stay in an intermediate state, such as deploying.",
)
POWER_TIMEOUT = Option("node_power_seconds", 300.0, "Seconds that a node may take to change its power state.")
ERASE_TIME_LIMIT = Option("node_erase_seconds", 172_800.0, "Seconds that erasing a node in full may take.")

INSPECT_WITH_AGENT = "baremetal.inspect_with_agent"
WRITE_IMAGE = "baremetal.write_image"
ERASE = "baremetal.erase"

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
    if chosen.to is Provision.ACTIVE:
        changes["erasure"] = None
    target = chosen.to
    if target is Provision.AVAILABLE:
        # A tear-down keeps this for the cleaning after it, whatever its worker's own settings are.
        data = {**data, "erase": data.get("erase") or erasure.required(node)}
        target = Provision.MANAGEABLE if node.retired else target
    changes |= {"provision_state": chosen.through.value, "target_provision_state": target.value}
    agent_work = _agent_work(node, chosen.through, data)
    is_long = agent_work == ERASE and data["erase"] == Erasure.EVERYTHING
    seconds = (ERASE_TIME_LIMIT if is_long else TIME_LIMIT).value
    locks.hand_over(node, agent_work or WORK[chosen.through].kind, data, seconds, **changes)
    if agent_work:
        image_id = data.get("image", {}).get("image_id")
        agents.begin(node, image_id=image_id, takes_root_hints=agent_work == WRITE_IMAGE)


def _agent_work(node: Node, state: Provision, data: Mapping[str, Any]) -> str | None:
    """The kind of work that takes the place of the state's usual one."""
    if state is Provision.INSPECTING and drivers.inspects_with_agent(node):
        return INSPECT_WITH_AGENT
    if state is Provision.DEPLOYING and "image" in data:
        return WRITE_IMAGE
    return ERASE if state is Provision.CLEANING and data.get("erase") else None


def finish(node: Node, **changes: object) -> None:
    """Free a node into its target state."""
    if arrived := node.target_provision_state:
        changes |= {"provision_state": arrived, "provision_updated_at": timezone.now()}
    _unlock(node, changes)


def give_up(node: Node, reason: str, **changes: object) -> None:
    """Free a node into the state for its work having failed."""
    if node.target_power_state:
        changes["last_error"] = f"Failed to change the power state to {node.target_power_state}. {reason}"
    else:
        changes["last_error"] = f"Failed while {node.provision_state}. {reason}"
        changes["provision_state"] = WORK[Provision(node.provision_state)].on_failure.value
        changes["provision_updated_at"] = timezone.now()
    _unlock(node, changes)


def _unlock(node: Node, changes: Mapping[str, object]) -> None:
    if drivers.of(node).can_boot_agent:
        agents.end(node)
    records.write(node, **_UNLOCKED, **changes)


def record_inventory(node: Node, found: Inventory, *, forget_disks: bool = False) -> None:
    changes = {
        "properties": {**node.properties, **found.properties},
        "inspection_finished_at": timezone.now(),
    }
    records.write(node, **changes, known_disks=None if forget_disks else node.known_disks)
    ports = [Port(node=node, address=address) for address in found.mac_addresses]
    Port.objects.bulk_create(ports, ignore_conflicts=True)


def remove_instance(node: Node) -> None:
    vifs.detach_all(node)
    allocations.release(node)
    records.write(
        node, instance_uuid=None, instance_info={}, sealed_instance_info="", repeated_boot_device=None
    )


def record_boot_device(node: Node, device: str, *, is_kept: bool) -> None:
    """`is_kept` is what the driver answered when it was set."""
    if (repeated := None if is_kept else device) != node.repeated_boot_device:
        records.write(node, repeated_boot_device=repeated)
