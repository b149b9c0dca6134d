"""Ports, portgroups and chassis. A node's ports and portgroups change under that node's row lock."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import UUID, uuid4

from baremetal import fields, policies
from baremetal.fields import Field, Form
from baremetal.models import Chassis, Node, Port, Portgroup
from baremetal.queries import nodes
from baremetal.states import IN_USE
from baremetal.store import records
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.core.patches import Change
from cloudsite.core.policy import Caller, Policy

Part = TypeVar("Part", Port, Portgroup)


def _link(value: object) -> dict[str, Any]:
    link = fields.mapping(value)
    known = {"switch_id", "port_id", "switch_info", "hostname"}
    if link.keys() - known or not all(isinstance(item, str) for item in link.values()):
        raise ValueError(f"It takes only {', '.join(sorted(known))}, each as text.")
    if link and not ("port_id" in link and link.keys() & {"switch_id", "hostname"}):
        raise ValueError("It needs port_id, and switch_id or hostname.")
    return link


def _bonding_mode(value: object) -> str:
    return str(fields.text(255, 1)(str(value) if type(value) is int else value))


_NODE = Field("string", fields.uuid, required=True)
_COLUMNS = {"node_uuid": "node_id", "portgroup_uuid": "portgroup_id"}
_FIXED_BY_VIF = {"address", "node_id", "portgroup_id", "physical_network"}
_WIRING = {*_FIXED_BY_VIF, "pxe_enabled", "local_link_connection"}

PORT_FORM = Form(
    {
        "uuid": fields.IDENTIFIER,
        "node_uuid": _NODE,
        "portgroup_uuid": fields.IDENTIFIER,
        "address": Field("string", fields.mac_address, required=True),
        "pxe_enabled": fields.TRUE,
        "local_link_connection": Field("object", _link, {}),
        "physical_network": Field("string", fields.text(64, 1)),
        "is_smartnic": fields.FALSE,
        "extra": fields.OBJECT,
    }
)
PORTGROUP_FORM = Form(
    {
        "uuid": fields.IDENTIFIER,
        "node_uuid": _NODE,
        "name": fields.NAME,
        "address": Field("string", fields.mac_address),
        "mode": Field("string", _bonding_mode, "active-backup"),
        "standalone_ports_supported": fields.TRUE,
        "properties": fields.OBJECT,
        "extra": fields.OBJECT,
    }
)
CHASSIS_FORM = Form(
    {"uuid": fields.IDENTIFIER, "description": Field("string", fields.text(255)), "extra": fields.OBJECT}
)


def create_port(caller: Caller, given: Mapping[str, object]) -> Port:
    caller.require(policies.PORT_CREATE)
    port = Port(**_new(PORT_FORM, given))
    with transaction(CONTROL):
        _lock_nodes(caller, policies.PORT_CREATE, port.node_id)
        _check_port(port)
        return records.insert(port)


def update_port(caller: Caller, port: Port, changes: Sequence[Change]) -> Port:
    with _changing(caller, policies.PORT_UPDATE, PORT_FORM, port, changes) as port:
        _check_port(port)
    return port


def delete_port(caller: Caller, port: Port) -> None:
    with transaction(CONTROL):
        _lock_nodes(caller, policies.PORT_DELETE, port.node_id)
        _require_no_vif(records.for_update(port))
        records.delete(port)


def create_portgroup(caller: Caller, given: Mapping[str, object]) -> Portgroup:
    caller.require(policies.PORTGROUP_CREATE)
    group = Portgroup(**_new(PORTGROUP_FORM, given))
    with transaction(CONTROL):
        _lock_nodes(caller, policies.PORTGROUP_CREATE, group.node_id)
        return records.insert(group)


def update_portgroup(caller: Caller, group: Portgroup, changes: Sequence[Change]) -> Portgroup:
    with _changing(caller, policies.PORTGROUP_UPDATE, PORTGROUP_FORM, group, changes) as group:
        if group.ports.exclude(node__uuid=group.node_id).exists():
            raise BadRequest(f"Portgroup {group} has ports, so it cannot move to another node.")
        if not group.standalone_ports_supported and group.ports.filter(pxe_enabled=True).exists():
            raise Conflict(f"Portgroup {group} has ports with pxe_enabled, so they must work standalone.")
    return group


def delete_portgroup(caller: Caller, group: Portgroup) -> None:
    with transaction(CONTROL):
        _lock_nodes(caller, policies.PORTGROUP_DELETE, group.node_id)
        _require_no_vif(records.for_update(group))
        if group.ports.exists():
            raise BadRequest(f"Portgroup {group} still has ports. Remove them first.")
        records.delete(group)


def create_chassis(caller: Caller, given: Mapping[str, object]) -> Chassis:
    caller.require(policies.CHASSIS_CREATE)
    return records.insert(Chassis(**_new(CHASSIS_FORM, given)))


def update_chassis(caller: Caller, chassis: Chassis, changes: Sequence[Change]) -> Chassis:
    caller.require(policies.CHASSIS_UPDATE)
    with transaction(CONTROL):
        chassis = records.for_update(chassis)
        return records.update(chassis, CHASSIS_FORM.patch(vars(chassis), changes))


def delete_chassis(caller: Caller, chassis: Chassis) -> None:
    caller.require(policies.CHASSIS_DELETE)
    with transaction(CONTROL):
        if records.for_update(chassis).nodes.exists():
            raise BadRequest(f"Chassis {chassis} still has nodes. Remove them first.")
        records.delete(chassis)


def _new(form: Form, given: Mapping[str, object]) -> dict[str, Any]:
    values = _as_columns(form.clean(given))
    return values | {"uuid": values["uuid"] or uuid4()}


def _as_columns(values: Mapping[str, Any]) -> dict[str, Any]:
    return {_COLUMNS.get(name, name): value for name, value in values.items()}


@contextmanager
def _changing(
    caller: Caller, policy: Policy, form: Form, part: Part, changes: Sequence[Change]
) -> Iterator[Part]:
    """Write the changes, and let the block check the outcome before it commits."""

    def patched(part: Part) -> dict[str, Any]:
        current = {name: getattr(part, _COLUMNS.get(name, name)) for name in form.fields}
        columns = _as_columns(form.patch(current, changes))
        return {column: value for column, value in columns.items() if value != getattr(part, column)}

    caller.require(policy, project_id=part.node.owner)
    with transaction(CONTROL):
        involved = _lock_nodes(caller, policy, part.node_id, patched(part).get("node_id", part.node_id))
        part = records.for_update(part)
        columns = patched(part)
        if columns.keys() & _FIXED_BY_VIF:
            _require_no_vif(part)
        for node in involved:
            if columns.keys() & _WIRING and node.provision_state in IN_USE and not node.maintenance:
                raise Conflict(
                    f"Node {node} is {node.provision_state}, so it is rewired only in maintenance."
                )
        yield records.update(part, columns)


def _require_no_vif(part: Port | Portgroup) -> None:
    if part.vif:
        raise Conflict(f"{type(part).__name__} {part} has the VIF {part.vif}. Detach that first.")


def _lock_nodes(caller: Caller, policy: Policy, *uuids: UUID) -> list[Node]:
    found = list(nodes.visible(caller).filter(uuid__in=uuids).select_for_update(no_key=True).order_by("pk"))
    for uuid in set(uuids) - {node.uuid for node in found}:
        raise InvalidField("node_uuid", f"Node {uuid} could not be found.")
    for node in found:
        caller.require(policy, project_id=node.owner)
    return found


def _check_port(port: Port) -> None:
    if port.is_smartnic and not {"port_id", "hostname"} <= port.local_link_connection.keys():
        raise InvalidField("local_link_connection", "A smart NIC needs port_id and hostname in it.")
    if port.portgroup_id is None:
        return
    group = Portgroup.objects.filter(uuid=port.portgroup_id, node__uuid=port.node_id).first()
    if group is None:
        raise InvalidField("portgroup_uuid", f"Node {port.node_id} has no portgroup {port.portgroup_id}.")
    if port.pxe_enabled and not group.standalone_ports_supported:
        raise Conflict(f"Portgroup {group} has no standalone ports, so pxe_enabled must be false.")
    if other := group.ports.exclude(physical_network=port.physical_network).first():
        raise Conflict(f"The ports of portgroup {group} have the physical_network {other.physical_network}.")
