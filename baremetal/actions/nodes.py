"""Enrol, change and delete nodes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from baremetal import fields, policies, sealing
from baremetal.drivers.protocol import FEATURES, INTERFACES, WITH_AGENT, Driver
from baremetal.models import Allocation, Chassis, Node
from baremetal.states import DELETABLE, IN_USE, Fault, Provision
from baremetal.store import (
    agents,
    allocations,
    drivers,
    erasure,
    hosts,
    locks,
    providers,
    records,
    simulator,
    vifs,
)
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, Forbidden, InvalidField, NotFound
from cloudsite.core.fleet import members
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller


def _default_group(value: object) -> str:
    if value != "":
        raise ValueError("Conductor groups are not supported: every conductor serves every node.")
    return ""


_INTERFACE_FIELDS = [f"{interface}_interface" for interface in INTERFACES]
_INSTANCE_FIELDS = {"instance_info", "instance_uuid", "extra", "description", "protected", "protected_reason"}
_MAINTENANCE_FIELDS = {"maintenance", "maintenance_reason"}
_RECLASSABLE = {Provision.ENROLL, Provision.MANAGEABLE, Provision.INSPECT_FAILED, Provision.AVAILABLE}
_ROOT_HINTS = (["properties", "root_device"], ["instance_info", "root_device"])
_NO_AGENT = " in a cloud that has no agent image"
_DISK_WRITERS = {"direct", "iscsi", "ansible", "anaconda", "bootc", "custom-agent"}

FORM = fields.Form(
    {
        "uuid": fields.IDENTIFIER,
        "name": fields.NAME,
        "description": fields.NOTE,
        "owner": fields.LABEL,
        "chassis_uuid": fields.IDENTIFIER,
        "resource_class": fields.RESOURCE_CLASS,
        "driver": fields.Field("string", fields.one_of(*drivers.DRIVERS), required=True),
        **dict.fromkeys(_INTERFACE_FIELDS, fields.LABEL),
        **dict.fromkeys(("driver_info", "instance_info", "properties", "extra"), fields.OBJECT),
        "instance_uuid": fields.IDENTIFIER,
        "maintenance": fields.FALSE,
        "maintenance_reason": fields.NOTE,
        "protected": fields.FALSE,
        "protected_reason": fields.NOTE,
        "retired": fields.FALSE,
        "retired_reason": fields.NOTE,
        "automated_clean": fields.Field("boolean", fields.boolean),
        "conductor_group": fields.Field("string", _default_group, ""),
    }
)


def enrol(
    caller: Caller,
    given: Mapping[str, object],
    *,
    traits: Sequence[str] = (),
    state: Provision = Provision.ENROLL,
) -> Node:
    """Add a node with the fields of `FORM`."""
    caller.require(policies.NODE_CREATE)
    values = FORM.clean(given)
    traits = sorted(fields.TRAITS.clean("traits", traits))
    node = Node(provision_state=state.value, driver=values["driver"], traits=traits)
    with transaction(CONTROL):
        for column, value in _columns(node, values).items():
            if value is not None:
                setattr(node, column, value)
        if state is Provision.AVAILABLE and (node.retired or erasure.required(node)):
            raise Conflict(
                "A node that is retired, or whose disks are to be erased, cannot begin as available. "
                "Enrol it at version 1.11 or later."
            )
        records.insert(node)
        providers.publish_if_wanted(node)
        return node


def update(caller: Caller, node: Node, changes: Sequence[Change], *, reset_interfaces: bool = False) -> Node:
    touched = {change.field for change in changes}
    if touched - _INSTANCE_FIELDS - _MAINTENANCE_FIELDS:
        caller.require(policies.NODE_UPDATE, project_id=node.owner)
    if touched & _MAINTENANCE_FIELDS:
        caller.require(policies.NODE_MAINTENANCE, project_id=node.owner)
    if touched & _INSTANCE_FIELDS or not touched:
        caller.require(policies.NODE_UPDATE_INSTANCE, project_id=node.owner)
    if reset_interfaces and "driver" not in touched:
        raise InvalidField("reset_interfaces", "It applies only to a change of driver.")
    only_root_hints = bool(changes) and all(change.keys[:2] in _ROOT_HINTS for change in changes)
    with locks.idle(node, or_if=lambda node: only_root_hints and agents.takes_root_hints(node)) as node:
        current = {**vars(node), "chassis_uuid": node.chassis_id, "conductor_group": ""}
        values = FORM.patch(current, changes)
        if reset_interfaces:
            values = dict.fromkeys(_INTERFACE_FIELDS) | values
        columns = {c: value for c, value in _columns(node, values).items() if value != getattr(node, c)}
        _check_state_allows(node, columns)
        if "instance_uuid" in columns and node.allocation_uuid:
            allocations.release(node)
        return records.update(node, columns)


def delete(caller: Caller, node: Node) -> None:
    """Its ports, portgroups and allocation go with it."""
    caller.require(policies.NODE_DELETE, project_id=node.owner)
    with locks.idle(node) as node:
        hosts.require_no_host(node)
        if node.protected:
            raise Forbidden(f"Node {node} is protected. Unset `protected` to delete it.")
        if node.instance_uuid and not node.maintenance:
            raise Conflict(f"Node {node} has instance {node.instance_uuid}. Free it, or set maintenance.")
        if node.provision_state not in DELETABLE and not node.maintenance:
            raise Conflict(
                f"Node {node} cannot be deleted while {node.provision_state}, except in maintenance."
            )
        vifs.detach_all(node)
        allocations.release(node)
        providers.withdraw(node)
        simulator.forget(node.uuid)
        records.delete(node)


def begin_maintenance(caller: Caller, node: Node, reason: str | None = None) -> None:
    """This works on a locked node too, since that may be the one that is in trouble."""
    caller.require(policies.NODE_MAINTENANCE, project_id=node.owner)
    records.write(node, maintenance=True, maintenance_reason=fields.NOTE.clean("reason", reason), fault=None)


def end_maintenance(caller: Caller, node: Node) -> None:
    caller.require(policies.NODE_MAINTENANCE, project_id=node.owner)
    stale = {"last_error": None} if node.fault == Fault.POWER else {}  # The next failure writes it again.
    records.write(node, maintenance=False, maintenance_reason=None, fault=None, power_failures=0, **stale)


def set_traits(caller: Caller, node: Node, traits: Sequence[str]) -> None:
    _change_traits(caller, node, lambda _: traits)


def add_trait(caller: Caller, node: Node, trait: str) -> None:
    _change_traits(caller, node, lambda traits: [*traits, trait])


def remove_trait(caller: Caller, node: Node, trait: str) -> None:
    def without(traits: list[str]) -> list[str]:
        if trait not in traits:
            raise NotFound(f"Node {node} does not have the trait {trait[:255]}.")
        return [each for each in traits if each != trait]

    _change_traits(caller, node, without)


def _change_traits(caller: Caller, node: Node, change: Callable[[list[str]], Sequence[str]]) -> None:
    caller.require(policies.NODE_TRAITS, project_id=node.owner)
    with transaction(CONTROL):
        node = records.for_update(node)
        records.write(node, traits=sorted(fields.TRAITS.clean("traits", change(node.traits))))


def _columns(node: Node, values: Mapping[str, Any]) -> dict[str, Any]:
    """What to write for the node's fields to take these values."""
    columns = {
        name: value for name, value in values.items() if name not in ("chassis_uuid", "conductor_group")
    }
    after = {**vars(node), **columns}
    if "driver" in values and (since := drivers.DRIVERS[values["driver"]].since_release) > 1:
        members.require_final(since, f"The driver {values['driver']}")
    if values.get("retired") or values.get("network_interface") == vifs.FLAT:
        members.require_final(3, "Retiring a node" if values.get("retired") else "The network_interface flat")
    columns |= _interfaces(after, node if after["driver"] == node.driver else None)
    for field in sealing.SEALED_FIELDS:
        if field in values:
            columns |= sealing.columns(node, field, values[field])
    if "chassis_uuid" in values:
        columns["chassis_id"] = _existing_chassis(values["chassis_uuid"])
    for flag in ("maintenance", "protected", "retired"):
        if not after[flag]:
            if values.get(f"{flag}_reason"):
                raise InvalidField(f"{flag}_reason", f"It can be set only while `{flag}` is true.")
            columns[f"{flag}_reason"] = None
    if node.maintenance and not after["maintenance"]:
        columns |= {"fault": None, "power_failures": 0}
    if values.get("protected") and not node.protected and node.provision_state != Provision.ACTIVE:
        raise Conflict(f"Only an active node can be protected, and this one is {node.provision_state}.")
    if after["automated_clean"] and values.keys() & {"automated_clean", "driver"}:
        _check_can_erase(drivers.DRIVERS[after["driver"]])
    if (instance := values.get("instance_uuid")) and instance != node.instance_uuid:
        _check_instance_is_new(node, instance)
    return columns


def _check_can_erase(driver: Driver) -> None:
    if not (driver.supports_disk_erasing or (driver.can_boot_agent and agents.is_configured())):
        unless = _NO_AGENT if driver.can_boot_agent else ""
        raise InvalidField("automated_clean", f"Driver {driver.name} does not support erasing disks{unless}.")


def _interfaces(node: Mapping[str, Any], before: Node | None) -> dict[str, str]:
    """A choice that it had `before` stays, even if the cloud no longer offers it."""
    driver = drivers.DRIVERS[node["driver"]]
    chosen = {}
    for interface, choices in drivers.choices(driver).items():
        field = f"{interface}_interface"
        chosen[field] = choice = node[field] or choices[0]
        if choice not in (*choices, getattr(before, field, None)):
            lacks = "writing an image to disk" if choice in _DISK_WRITERS else fields.quoted(choice)
            if choices == (f"no-{interface}",):
                lacks = FEATURES[interface]
            if driver.can_boot_agent and choice == WITH_AGENT.get(interface):
                lacks += _NO_AGENT
            raise InvalidField(
                field,
                f"Driver {driver.name} does not support {lacks}. Choose from: {', '.join(choices)}. "
                "When changing the driver, reset_interfaces picks its defaults.",
            )
    return chosen


def _existing_chassis(uuid: UUID | None) -> UUID | None:
    if uuid and not Chassis.objects.select_for_update(no_key=True).filter(uuid=uuid):
        raise InvalidField("chassis_uuid", f"Chassis {uuid} could not be found.")
    return uuid


def _check_instance_is_new(node: Node, instance: UUID) -> None:
    if node.instance_uuid:
        raise Conflict(f"Node {node} already has instance {node.instance_uuid}. Remove that first.")
    if Allocation.objects.filter(uuid=instance).exists():
        raise Conflict(f"{instance} is an allocation, so it cannot be set as an instance_uuid.")


def _check_state_allows(node: Node, columns: Mapping[str, Any]) -> None:
    state = node.provision_state
    if columns.keys() & {"instance_uuid", "driver", "owner"}:
        hosts.require_no_host(node)
    if columns.keys() & {"driver", *_INTERFACE_FIELDS} and state in IN_USE and not node.maintenance:
        raise Conflict(f"Node {node} is {state}, so its driver and interfaces change only in maintenance.")
    if columns.keys() & {"driver", "console_interface"} and node.console_enabled:
        raise Conflict(f"Turn node {node}'s console off before changing its driver or console_interface.")
    if columns.get("retired") and state == Provision.AVAILABLE:
        raise Conflict(f"Node {node} is available, so it cannot be retired. Move it to manageable first.")
    if "network_interface" in columns and vifs.of(node):
        raise Conflict(f"Detach node {node}'s VIFs before changing its network_interface.")
    if "resource_class" in columns and node.resource_class and state not in _RECLASSABLE:
        raise Conflict(f"Node {node}'s resource_class cannot change while it is {state}.")
    if "owner" in columns and Allocation.objects.filter(node=node).exclude(owner=None).exists():
        raise Conflict(f"Node {node}'s owner cannot change while that owner's allocation holds it.")
