"""Power, boot device, console and RAID settings."""

from typing import Any

from baremetal import fields, policies, raid
from baremetal.drivers.protocol import BOOT_DEVICES
from baremetal.models import Node
from baremetal.states import PowerAction
from baremetal.store import drivers, locks, provisioning, records
from cloudsite.core.policy import Caller

TIMEOUT = fields.Field("integer", fields.whole_number(1, 24 * 3600))
BOOT_DEVICE = fields.Field("string", fields.one_of(*BOOT_DEVICES), required=True)


def set_power(caller: Caller, node: Node, action: PowerAction, timeout: int | None = None) -> None:
    """Returns at once. The node is locked until its `target_power_state` is null again."""
    caller.require(policies.NODE_POWER, project_id=node.owner)
    seconds = TIMEOUT.clean("timeout", timeout) or provisioning.POWER_TIMEOUT.value
    with locks.idle(node) as node:
        drivers.require(node, "power")
        locks.hand_over(
            node, "baremetal.power", {"action": action}, seconds, target_power_state=action.outcome.value
        )


def set_boot_device(caller: Caller, node: Node, device: str, *, persistent: bool = False) -> None:
    caller.require(policies.NODE_BOOT_DEVICE, project_id=node.owner)
    device = BOOT_DEVICE.clean("boot_device", device)
    with drivers.for_request(node := _manageable_now(node)) as machine:
        is_kept = machine.set_boot_device(device, persistent=persistent)
    provisioning.record_boot_device(node, device, is_kept=is_kept)


def inject_nmi(caller: Caller, node: Node) -> None:
    caller.require(policies.NODE_NMI, project_id=node.owner)
    with drivers.for_request(_manageable_now(node)) as machine:
        machine.inject_nmi()


def set_console(caller: Caller, node: Node, *, enabled: bool) -> None:
    caller.require(policies.NODE_CONSOLE, project_id=node.owner)
    with locks.idle(node) as node:
        drivers.require(node, "console")
        records.write(node, console_enabled=enabled)


def set_target_raid(caller: Caller, node: Node, config: dict[str, Any]) -> None:
    """The clean step `raid.create_configuration` then builds it."""
    caller.require(policies.NODE_RAID, project_id=node.owner)
    with locks.idle(node) as node:
        drivers.require(node, "raid")
        records.write(node, target_raid_config=raid.checked(config))


def _manageable_now(node: Node) -> Node:
    """For a single call to the BMC, which is made in the request and needs no lock of its own."""
    with locks.idle(node) as node:
        drivers.require(node, "management")
    return node
