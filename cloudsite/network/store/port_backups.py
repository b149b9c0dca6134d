"""Back up a server's ports as JSON, which its cell keeps, to recover them after a control database restore.

A `PortCopy` has enough of the port's network, subnets and groups to make them all again. Until every server's
ports are back, a free address may be one that a guest uses. So a restore puts every subnet on hold first.
"""

from collections.abc import Collection, Iterable, Sequence
from ipaddress import ip_network
from typing import Any, TypedDict
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, QuerySet

from cloudsite.core.db import CONTROL, lock, locked
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import Conflict
from cloudsite.network.models import (
    AUTOCONFIGURED,
    DEFAULT_GROUP,
    Address,
    Binding,
    FloatingIp,
    Network,
    Port,
    SecurityGroup,
    Subnet,
)
from cloudsite.network.store import (
    addresses,
    bindings,
    floating_ips,
    locks,
    resources,
    routers,
    security_groups,
)
from cloudsite.network.store.ports import UNASSOCIATED, join_groups, new_mac
from cloudsite.network.store.servers import ports_of

_PORT = (
    "project_id",
    "name",
    "mac_address",
    "port_security_enabled",
    "position",
    "made_for_server",
    "address_pairs",
    "dhcp_options",
)
_NETWORK = (
    *("id", "project_id", "name", "shared", "external", "port_security_enabled", "mtu"),
    *("network_type", "physical_network", "segmentation_id"),
)
_SUBNET = (
    *("id", "project_id", "name", "ip_version", "cidr", "gateway_ip", "enable_dhcp"),
    *("allocation_pools", "dns_nameservers", "host_routes", "ipv6_ra_mode", "ipv6_address_mode"),
)


class AddressCopy(TypedDict):
    ip: str
    subnet: dict[str, Any]


class PortCopy(TypedDict):
    id: str
    columns: dict[str, Any]
    network: dict[str, Any]
    addresses: list[AddressCopy]
    groups: dict[str, str]
    """Their names, by id."""


Place = tuple[str, str]
"""A subnet's id, and an address in it."""


def _rows(ports: QuerySet[Port]) -> Any:
    return ports.order_by("position", "addresses__ip").values(
        *("id", "device_id", *_PORT, "addresses__ip", "memberships__group_id", "memberships__group__name"),
        *(f"network__{name}" for name in _NETWORK),
        *(f"addresses__subnet__{name}" for name in _SUBNET),
    )


_OF_ONE_SERVER = Prepared(lambda: _rows(ports_of(Param("server", models.CharField()))))


def copy_ports(server_id: str) -> list[PortCopy]:
    """One query."""
    return _copies([server_id], _OF_ONE_SERVER.all(server=server_id))[server_id]


def copy_ports_of(server_ids: Collection[str]) -> dict[str, list[PortCopy]]:
    return _copies(server_ids, _rows(Port.objects.filter(device_id__in=server_ids).exclude(position=None)))


def places_in(copies: Iterable[PortCopy]) -> dict[str, frozenset[Place]]:
    """By port. Autoconfigured addresses are left out, since they come and go while a port is attached."""
    return {
        port["id"]: frozenset(_place(each) for each in port["addresses"] if not _is_autoconfigured(each))
        for port in copies
    }


def _is_autoconfigured(address: AddressCopy) -> bool:
    return any(
        address["subnet"].get(mode) in AUTOCONFIGURED for mode in ("ipv6_ra_mode", "ipv6_address_mode")
    )


def holders(places: Collection[Place]) -> dict[Place, tuple[str, str]]:
    """The port that has each of these addresses, if one does, and that port's device."""
    rows = Address.objects.filter(ip__in={ip for _, ip in places}).exclude(port=None)
    held = {
        (str(subnet), ip): (str(port), device)
        for subnet, ip, port, device in rows.values_list("subnet", "ip", "port", "port__device_id")
    }
    return {place: held[place] for place in places if place in held}


def _copies(server_ids: Collection[str], rows: Iterable[dict[str, Any]]) -> dict[str, list[PortCopy]]:
    found: dict[str, dict[str, PortCopy]] = {server_id: {} for server_id in server_ids}
    for row in rows:
        columns, network = {name: row[name] for name in _PORT}, _part(row, "network", _NETWORK)
        new = PortCopy(id=str(row["id"]), columns=columns, network=network, addresses=[], groups={})
        port = found[row["device_id"]].setdefault(new["id"], new)
        if ip := row["addresses__ip"]:
            address = AddressCopy(ip=ip, subnet=_part(row, "addresses__subnet", _SUBNET))
            if address not in port["addresses"]:
                port["addresses"].append(address)
        if group := row["memberships__group_id"]:
            port["groups"][str(group)] = row["memberships__group__name"]
    return {server_id: list(ports.values()) for server_id, ports in found.items()}


def _part(row: dict[str, Any], prefix: str, names: Iterable[str]) -> dict[str, Any]:
    return {name: row[f"{prefix}__{name}"] for name in names} | {"id": str(row[f"{prefix}__id"])}


def hold_addresses(held: bool) -> None:
    Subnet.objects.update(on_hold=held or None)


def put_back(
    server_id: str,
    copies: Sequence[PortCopy],
    *,
    zone: str,
    host: str,
    leave: Collection[Place] = (),
    avoid: Collection[Place] = (),
) -> None:
    """Each port and address is taken from whatever has it. One to `leave` is replaced by a new one.

    That is none of those to `avoid`, which other servers have yet to get back.
    """
    with locked(CONTROL, f"interfaces:{server_id}"):
        touched = [copy["id"] for copy in copies]
        for copy in copies:
            port = _port(copy, server_id, f"compute:{zone}"[:255], host)
            addresses.release([port.id])
            for address in sorted(copy["addresses"], key=lambda each: _place(each) in leave):
                subnet = _subnet(port.network_id, address["subnet"])
                if _place(address) in leave:
                    addresses.assign_other(port, subnet, {ip for id, ip in avoid if id == str(subnet.id)})
                else:
                    touched += _evict(subnet, address["ip"])
                    addresses.reassign(port, subnet, address["ip"])
        _disassociate_strays(touched)
        security_groups.notify_compute()


def _evict(subnet: Subnet, ip: str) -> list[str]:
    """Undo what has this address by the backup, since it has gone by now. Returns its port, if it has one."""
    holder = Port.objects.filter(addresses__subnet=subnet, addresses__ip=ip).first()
    if holder is None:
        return []
    if floating := FloatingIp.objects.filter(holder=holder).first():
        floating_ips.delete(floating)
    elif link := holder.router_ports.first():
        routers.drop_port(link)
    else:
        resources.revise(holder)
    return [str(holder.id)]


def _disassociate_strays(port_ids: Collection[str]) -> None:
    """A floating IP would lead to whoever has its port's old address now, perhaps in another project."""
    held = Address.objects.filter(port=OuterRef("port_id"), ip=OuterRef("fixed_ip"))
    resources.revise_all(FloatingIp.objects.filter(~Exists(held), port_id__in=port_ids), **UNASSOCIATED)


def _place(address: AddressCopy) -> Place:
    return address["subnet"]["id"], address["ip"]


def _port(copy: PortCopy, server_id: str, owner: str, host: str) -> Port:
    attached = {"device_id": server_id, "device_owner": owner, "position": copy["columns"]["position"]}
    known = Port.objects.filter(pk=copy["id"])
    if resources.revise_all(known, **attached):
        bindings.move(known, host)
        return known.get()
    port = Port(id=UUID(copy["id"]), network_id=_network(copy["network"]), **copy["columns"] | attached)
    # A port that had this MAC address at the backup has been deleted since.
    twins = Port.objects.filter(network_id=port.network_id, mac_address=port.mac_address)
    resources.revise_all(twins, mac_address=new_mac())
    bindings.insert(port, Binding(host))
    join_groups([port.id], [_group(port.project_id, *group) for group in copy["groups"].items()])
    return port


def _network(columns: dict[str, Any]) -> UUID:
    lock(f"segments:{columns['physical_network']}")
    if not Network.objects.filter(pk=columns["id"]).exists():
        segment = {name: columns[name] for name in ("physical_network", "segmentation_id")}
        if columns["physical_network"] and (other := Network.objects.filter(**segment).first()):
            raise Conflict(
                f"Network {other.id} has the segment of the server's network {columns['id']}. "
                "Delete it, and repair again."
            )
        resources.insert(Network(**columns))
    locks.for_share(Network, [UUID(columns["id"])])
    return UUID(columns["id"])


def _subnet(network_id: UUID, columns: dict[str, Any]) -> Subnet:
    if subnet := Subnet.objects.filter(pk=columns["id"]).first():
        return subnet
    locks.network_for_update(network_id)
    for other in Subnet.objects.filter(network_id=network_id, ip_version=columns["ip_version"]):
        if ip_network(other.cidr).overlaps(ip_network(columns["cidr"])):
            raise Conflict(
                f"Subnet {other.id} overlaps with the server's subnet {columns['id']}. "
                "Delete it, and repair again."
            )
    on_hold = Subnet.objects.filter(on_hold=True).exists() or None
    subnet = Subnet(network_id=network_id, on_hold=on_hold, **columns | {"id": UUID(columns["id"])})
    resources.insert(subnet)
    return subnet


def _group(project_id: str, group_id: str, name: str) -> UUID:
    """One that was made since the backup comes back without its rules, and so lets nothing in."""
    if SecurityGroup.objects.filter(pk=group_id).exists():
        return UUID(group_id)
    if name == DEFAULT_GROUP:
        return security_groups.default_group(project_id)
    return security_groups.insert_group(project_id, name, "Recovered without its rules", id=UUID(group_id)).id
