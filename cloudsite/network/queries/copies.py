"""A server's ports as plain JSON, with enough of their networks and groups to make them all again."""

from collections.abc import Collection, Iterable
from typing import Any, TypedDict

from django.db import models
from django.db.models import QuerySet

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.network.models import Address, Port
from cloudsite.network.queries.servers import ports_of

_PORT = ("project_id", "name", "mac_address", "port_security_enabled", "position", "made_for_server")
_NETWORK = (
    *("id", "project_id", "name", "shared", "external", "port_security_enabled", "mtu"),
    *("network_type", "physical_network", "segmentation_id"),
)
_SUBNET = (
    *("id", "project_id", "name", "ip_version", "cidr", "gateway_ip", "enable_dhcp"),
    *("allocation_pools", "dns_nameservers", "host_routes"),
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
    """By port."""
    return {
        port["id"]: frozenset((address["subnet"]["id"], address["ip"]) for address in port["addresses"])
        for port in copies
    }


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
