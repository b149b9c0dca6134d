"""Ports that users make and change themselves. Those of servers are in `server_ports`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict
from uuid import UUID

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict, Forbidden, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import addresses, bindings, locks, policies, records, rule_changes, shares
from cloudsite.network.actions import quotas
from cloudsite.network.addresses import Wanted
from cloudsite.network.errors import missing
from cloudsite.network.models import Address, Network, Port, SecurityGroup, Subnet
from cloudsite.network.queries import resources, rests

_FIXED_WHILE_ATTACHED = {"mac_address", "device_id", "device_owner", "fixed_ips", "binding:host_id"}


class Columns(TypedDict, total=False):
    name: str
    description: str
    mac_address: str
    admin_state_up: bool
    port_security_enabled: bool
    device_id: str
    device_owner: str


@dataclass(frozen=True)
class Fields:
    """None leaves a thing as it is, or gives a new port the default."""

    columns: Columns = field(default_factory=Columns)
    fixed_ips: Sequence[Wanted] | None = None
    security_groups: Sequence[UUID] | None = None
    host: str | None = None
    profile: dict[str, Any] | None = None

    def applied_to(self, binding: bindings.Binding) -> bindings.Binding:
        host = binding.host if self.host is None else self.host
        return replace(binding, host=host, profile=binding.profile if self.profile is None else self.profile)


def create(caller: Caller, project_id: str, network_id: str, fields: Fields) -> Port:
    network = resources.get(caller, Network, network_id)
    if not policies.may_plug_into(caller, project_id, network):
        raise Forbidden(f"Network {network.id} is not shared, so only its own project can make ports on it.")
    port = Port(project_id=project_id, network=network, port_security_enabled=network.port_security_enabled)
    binding = fields.applied_to(bindings.Binding())
    using = _apply(port, fields) | _rebinding(bindings.Binding(), binding)
    with transaction(CONTROL):
        quotas.make_room(project_id, "port")
        locks.pin(Network, [network.id])
        subnets = addresses.subnets_of(network.id)
        using |= _outside_pools(subnets, fields.fixed_ips or ())
        policies.PORT.create.require(caller, project_id, using, network=network)
        if port.mac_address:
            _check_mac_is_free(port)
        port.mac_address = port.mac_address or records.new_mac()
        bindings.insert(port, binding)
        groups = fields.security_groups
        if groups is None:
            groups = [records.default_group(project_id)] if port.port_security_enabled else []
        _set_groups(port, groups)
        shares.hold(project_id)  # A later port of a bulk create may need it.
        if fields.fixed_ips is None:
            shares.assign_any(port, subnets)
        else:
            shares.assign(port, subnets, fields.fixed_ips)
    return port


def update(caller: Caller, port: Port, fields: Fields) -> Port:
    with transaction(CONTROL):
        port = locks.seize(port)
        locks.pin(Network, [port.network_id])
        subnets = addresses.subnets_of(port.network_id)
        before = bindings.of([port])[port.id]
        binding = fields.applied_to(before)
        dropped, added = ([], []) if fields.fixed_ips is None else _readdressing(port, fields.fixed_ips)
        changed = _apply(port, fields) | _rebinding(before, binding) | _outside_pools(subnets, added)
        policies.PORT.update.require(caller, port.project_id, changed, network=port.network)
        if dropped or added:
            changed.add("fixed_ips")
        if fixed := sorted(changed & _FIXED_WHILE_ATTACHED):
            _require_detached(port, f"change its {fixed[0]}")
            rests.require_no_rest(port.id)
        if "mac_address" in changed:
            _check_mac_is_free(port)
        if fields.security_groups is not None:
            _set_groups(port, fields.security_groups)
        elif not port.port_security_enabled and port.memberships.exists():
            message = "Take the port out of its security groups before you disable port security."
            raise Conflict(message, "PortSecurityPortHasSecurityGroup")
        shares.assign(port, subnets, added, giving_up=dropped)
        Address.objects.filter(pk__in=[address.pk for address in dropped]).update(port=None)
        bindings.replace(port, binding)
        records.revise(port, **fields.columns)
        if port.position is not None:
            rule_changes.announce()
    return port


def delete(caller: Caller, port: Port) -> None:
    policies.PORT.delete.require(caller, port.project_id, network=port.network)
    with transaction(CONTROL):
        _require_detached(locks.seize(port), "delete it")
        records.delete_ports([port.id])


def _require_detached(port: Port, to: str) -> None:
    """A guest would go on using an address that the next port might get."""
    if port.position is not None:
        raise Conflict(
            f"Port {port.id} is in use by server {port.device_id}. Detach it to {to}.", "PortInUse"
        )


def _apply(port: Port, fields: Fields) -> set[str]:
    changed = {name for name, value in fields.columns.items() if value != getattr(port, name)}
    for name, value in fields.columns.items():
        setattr(port, name, value)
    return changed


def _rebinding(before: bindings.Binding, after: bindings.Binding) -> set[str]:
    differs = {
        "binding:host_id": before.host != after.host,
        "binding:profile": before.profile != after.profile,
    }
    return {name for name, changed in differs.items() if changed}


def _outside_pools(subnets: Sequence[Subnet], wanted: Sequence[Wanted]) -> set[str]:
    """Anyone who can use a network may name an address in its pools. The rest are its owner's."""
    outside = any(
        each.ip and not addresses.in_pools(addresses.locate(subnets, each), each.ip) for each in wanted
    )
    return {"fixed_ips:ip_address"} if outside else set()


def _readdressing(port: Port, wanted: Sequence[Wanted]) -> tuple[list[Address], list[Wanted]]:
    """The addresses to give up, and the wishes that those which the port has do not meet."""
    held, unmet = list(port.addresses.order_by("id")), []
    for each in sorted(wanted, key=lambda each: each.ip is None):
        fitting = (
            row for row in held if each.ip in (None, row.ip) and each.subnet_id in (None, row.subnet_id)
        )
        if kept := next(fitting, None):
            held.remove(kept)
        else:
            unmet.append(each)
    return held, unmet


def _check_mac_is_free(port: Port) -> None:
    lock(f"mac:{port.mac_address}")
    if Port.objects.filter(network_id=port.network_id, mac_address=port.mac_address).exists():
        message = f"The MAC address {port.mac_address} is in use on network {port.network_id}."
        raise Conflict(message, "MacAddressInUse")


def _set_groups(port: Port, group_ids: Sequence[UUID]) -> None:
    if group_ids and not port.port_security_enabled:
        raise InvalidField("security_groups", "A port needs port security to be in a security group.")
    own = set(
        SecurityGroup.objects.filter(pk__in=group_ids, project_id=port.project_id).values_list(
            "pk", flat=True
        )
    )
    for group_id in group_ids:
        if group_id not in own:
            raise missing(SecurityGroup, group_id)
    locks.pin(SecurityGroup, group_ids)
    port.memberships.exclude(group_id__in=group_ids).delete()
    records.join_groups([port.id], group_ids)
