"""Ports, with their MAC addresses and security groups. `server_ports` attaches them to servers."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict
from uuid import UUID

from cloudsite.core.db import lock
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.network import backend, models, ranges
from cloudsite.network.errors import missing
from cloudsite.network.models import (
    NO_PROJECT,
    SERVICE_OWNER,
    Address,
    Binding,
    FloatingIp,
    Membership,
    Port,
    Rest,
    SecurityGroup,
    Subnet,
)
from cloudsite.network.store import (
    address_quota,
    addresses,
    bindings,
    changes,
    locks,
    resources,
    security_groups,
)

MAX_DHCP_OPTIONS = 20
UNASSOCIATED = {"port_id": None, "fixed_ip": None, "router": None, "status": "DOWN"}
"""The columns of a floating IP that leads nowhere."""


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
    fixed_ips: Sequence[addresses.AddressRequest] | None = None
    security_groups: Sequence[UUID] | None = None
    host: str | None = None
    profile: dict[str, Any] | None = None
    address_pairs: Sequence[tuple[str, str | None]] | None = None
    """An address or CIDR, and a MAC address if not the port's own."""
    dhcp_options: Sequence[tuple[str, str | None, int]] | None = None
    """A name, a value and an IP version. They are added to the port's own, and no value removes one."""

    def applied_to(self, binding: Binding) -> Binding:
        host = binding.host if self.host is None else self.host
        return replace(binding, host=host, profile=binding.profile if self.profile is None else self.profile)


def create(port: Port, subnets: Sequence[Subnet], fields: Fields) -> None:
    """The caller has set the port's columns, made room in the quota, and locked the network."""
    if port.mac_address:
        require_free_mac(port)
    port.mac_address = port.mac_address or new_mac()
    _set_extras(port, fields)
    bindings.insert(port, fields.applied_to(Binding()))
    groups = fields.security_groups
    if groups is None:
        groups = [security_groups.default_group(port.project_id)] if port.port_security_enabled else []
    _set_groups(port, groups)
    address_quota.hold(port.project_id)  # A later port of a bulk create may need it.
    if fields.fixed_ips is None:
        address_quota.assign_any(port, subnets)
    else:
        wanted = from_pools(port, subnets, fields.fixed_ips)
        address_quota.assign(port, subnets, list(_take_gateways(port, subnets, wanted)))
    if fields.fixed_ips is None or fields.fixed_ips:
        addresses.autoconfigure(port, subnets)


def create_for_network(network_id: UUID, owner: str, device_id: UUID, project_id: str = NO_PROJECT) -> Port:
    """A port with no address yet, for a router or a floating IP. The caller has locked the network."""
    port = Port(
        project_id=project_id,
        network_id=network_id,
        mac_address=new_mac(),
        port_security_enabled=False,
        device_owner=owner,
        device_id=str(device_id),
    )
    bindings.insert(port, Binding())
    return port


def update(
    port: Port,
    subnets: Sequence[Subnet],
    fields: Fields,
    binding: Binding,
    *,
    added: Sequence[addresses.AddressRequest],
    dropped: Sequence[Address],
) -> None:
    """The caller has locked the port and its network, and set the port's columns."""
    if fields.security_groups is not None:
        _set_groups(port, fields.security_groups)
    elif not port.port_security_enabled and port.memberships.exists():
        message = "Take the port out of its security groups before you disable port security."
        raise Conflict(message, "PortSecurityPortHasSecurityGroup")
    _set_extras(port, fields)
    require_no_floating_ip(port, [address.ip for address in dropped])
    address_quota.assign(port, subnets, from_pools(port, subnets, added), giving_up=dropped)
    Address.objects.filter(pk__in=[address.pk for address in dropped]).update(port=None)
    if not port.device_owner.startswith(SERVICE_OWNER):
        _follow_mac(port, subnets, added)
    bindings.replace(port, binding)
    resources.revise(port, **fields.columns, address_pairs=port.address_pairs, dhcp_options=port.dhcp_options)
    if port.position is not None:
        security_groups.notify_compute()


def from_pools(
    port: Port, subnets: Sequence[Subnet], wanted: Sequence[addresses.AddressRequest]
) -> list[addresses.AddressRequest]:
    """Without the requests that `addresses.autoconfigure` meets."""
    pooled = []
    for each in wanted:
        subnet = addresses.locate(subnets, each)
        if not subnet.is_autoconfigured:
            pooled.append(each)
        elif each.ip not in (None, ranges.eui64(subnet.cidr, port.mac_address)):
            raise InvalidField(
                "fixed_ips", f"In subnet {subnet.id}, an address follows from the MAC address."
            )
    return pooled


def _take_gateways(
    port: Port, subnets: Sequence[Subnet], wanted: Sequence[addresses.AddressRequest]
) -> Iterator[addresses.AddressRequest]:
    """Meet the requests for a gateway's address, as of a port for a router or a firewall. Yields the rest.

    On an external network, and in a cloud that cannot route, the gateway is a machine outside the cloud.
    """
    for each in wanted:
        subnet = addresses.locate(subnets, each)
        if each.ip and each.ip == subnet.gateway_ip and backend.can_route() and not port.network.external:
            addresses.assign_gateway(port, subnet)
        else:
            yield each


def _follow_mac(port: Port, subnets: Sequence[Subnet], added: Sequence[addresses.AddressRequest]) -> None:
    """Make its autoconfigured addresses, and those that it asks for, agree with its MAC address."""
    asked = {addresses.locate(subnets, each).id for each in added}
    for subnet in subnets:
        if subnet.is_autoconfigured:
            held, ip = port.addresses.filter(subnet=subnet), ranges.eui64(subnet.cidr, port.mac_address)
            if held.exclude(ip=ip).update(port=None) or (subnet.id in asked and not held.exists()):
                addresses.autoconfigure(port, [subnet])


def _set_extras(port: Port, fields: Fields) -> None:
    if fields.address_pairs is not None:
        pairs = [(ip, mac or port.mac_address) for ip, mac in fields.address_pairs]
        if len(set(pairs)) < len(pairs):
            raise InvalidField(
                "allowed_address_pairs", "It has a pair twice.", "DuplicateAddressPairInRequest"
            )
        port.address_pairs = pairs or None
    if port.address_pairs and not port.port_security_enabled:
        message = "Port Security must be enabled in order to have allowed address pairs on a port."
        raise Conflict(message, "AddressPairAndPortSecurityRequired")
    if fields.dhcp_options is not None:
        merged = {
            (name, version): value
            for name, value, version in (*(port.dhcp_options or ()), *fields.dhcp_options)
        }
        port.dhcp_options = [
            (name, value, version) for (name, version), value in merged.items() if value
        ] or None
        if len(port.dhcp_options or ()) > MAX_DHCP_OPTIONS:
            raise InvalidField("extra_dhcp_opts", f"A port can have at most {MAX_DHCP_OPTIONS}.")


def new_mac() -> str:
    """Locally administered, with 40 random bits. Not fe:..., which libvirt keeps for its tap devices."""
    return "fa:" + secrets.token_bytes(5).hex(":")


def join_groups(port_ids: Collection[UUID], group_ids: Collection[UUID]) -> None:
    rows = [Membership(port_id=port, group_id=group) for port in port_ids for group in group_ids]
    Membership.objects.bulk_create(rows, ignore_conflicts=True)


def delete_ports(port_ids: Collection[UUID]) -> None:
    """The caller has locked them. One in quarantine leaves a stand-in with its IP and MAC addresses."""
    if not port_ids:
        return
    for port_id in set(Rest.objects.filter(port__in=port_ids).values_list("port", flat=True)):
        _leave_stand_in(Port.objects.get(pk=port_id))
    resources.revise_all(FloatingIp.objects.filter(port_id__in=port_ids), **UNASSOCIATED)
    changes.record(Port, port_ids)
    addresses.release(port_ids)
    Membership.objects.filter(port_id__in=port_ids).delete()
    Port.objects.filter(pk__in=port_ids).delete()


def require_no_floating_ip(port: Port, ips: Collection[str]) -> None:
    if floating := FloatingIp.objects.filter(port_id=port.id, fixed_ip__in=ips).first():
        message = (
            f"Floating IP {floating.ip} leads to the address {floating.fixed_ip}. Disassociate it first."
        )
        raise Conflict(message, "FixedIpsInUseByFloatingIp")


def require_free_mac(port: Port) -> None:
    lock(f"mac:{port.mac_address}")
    if Port.objects.filter(network_id=port.network_id, mac_address=port.mac_address).exists():
        message = f"The MAC address {port.mac_address} is in use on network {port.network_id}."
        raise Conflict(message, "MacAddressInUse")


def _set_groups(port: Port, group_ids: Sequence[UUID]) -> None:
    if group_ids and not port.port_security_enabled:
        raise InvalidField("security_groups", "A port needs port security to be in a security group.")
    groups = SecurityGroup.objects.filter(pk__in=group_ids, project_id=port.project_id)
    own = set(groups.values_list("pk", flat=True))
    for group_id in group_ids:
        if group_id not in own:
            raise missing(SecurityGroup, group_id)
    locks.for_share(SecurityGroup, group_ids)
    port.memberships.exclude(group_id__in=group_ids).delete()
    join_groups([port.id], group_ids)


def _leave_stand_in(port: Port) -> None:
    """It is a port, since a process of any release gives away an address that has none."""
    Port.objects.filter(pk=port.pk).update(mac_address=new_mac())
    stand_in = Port(
        project_id=models.STAND_IN_PROJECT,
        name=port.project_id,  # Whose share of the subnet its addresses count against.
        network_id=port.network_id,
        mac_address=port.mac_address,
        device_owner=models.STAND_IN_PROJECT,
    )
    bindings.insert(stand_in, Binding())
    port.addresses.update(port=stand_in)
    Rest.objects.filter(port=port).update(port=stand_in)
