"""Reads of servers' ports, addresses and security groups, for Compute's API bodies and filters."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import connections, models
from django.db.models import OuterRef, QuerySet

from cloudsite.core.db import CONTROL
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.statements import Reused, among
from cloudsite.network.models import Address, FloatingIp, Port, SecurityGroup

# Written out, since compiling this join and its thousand parameters would cost more than running it.
_OF_SERVERS = """
SELECT CAST(port.device_id AS text), CAST(network.name AS text), network.id,
    CAST(port.mac_address AS text), CAST(address.ip AS text), CAST(grp.name AS text),
    CAST(floating.ip AS text)
FROM network_port port
JOIN network_network network ON network.id = port.network_id
LEFT JOIN network_address address ON address.port_id = port.id
LEFT JOIN network_floatingip floating ON floating.port_id = port.id AND floating.fixed_ip = address.ip
LEFT JOIN network_membership membership ON membership.port_id = port.id
LEFT JOIN network_securitygroup grp ON grp.id = membership.group_id
WHERE port.position IS NOT NULL AND port.device_id {}
ORDER BY port.position, address.id, membership.id
"""
_OF_ONE_SERVER = Reused(_OF_SERVERS.format("= %s"))


@dataclass(frozen=True, slots=True)
class ServerAddress:
    ip: str
    version: int
    mac_address: str
    type: str = "fixed"
    """Or `floating`."""


@dataclass(slots=True)
class ServerNetworking:
    addresses: dict[str, list[ServerAddress]] = field(default_factory=dict)
    """By the network's name, in the order of the server's interfaces."""
    security_groups: list[str] = field(default_factory=list)


def ports_of(server_id: Any) -> QuerySet[Port]:
    """Anyone can write a server's id into a port of their own; only Compute gives a port a position."""
    return Port.objects.filter(device_id=server_id, position__isnull=False)


_PORT_IDS = Prepared(
    lambda: ports_of(Param("server", models.CharField())).order_by("position").values_list("id", flat=True)
)


def port_ids(server_id: str) -> list[str]:
    """In the guest's order."""
    return [str(port_id) for port_id in _PORT_IDS.all(server=server_id)]


def of_servers(server_ids: Collection[str]) -> dict[str, ServerNetworking]:
    """One query. Every server asked for is in the answer."""
    found = {server_id: ServerNetworking() for server_id in server_ids}
    if not found:
        return found
    with connections[CONTROL].cursor() as cursor:
        if len(found) == 1:
            cursor.execute(_OF_ONE_SERVER, list(found))
        else:
            condition, ids = among(cursor.db.vendor, found)
            cursor.execute(_OF_SERVERS.format(condition), [ids])
        rows = cursor.fetchall()
    for server_id, network_name, network_id, mac, ip, group, floating in rows:
        server = found[server_id]
        if ip is not None:
            listed = server.addresses.setdefault(network_name or str(network_id), [])
            if (address := ServerAddress(ip, 6 if ":" in ip else 4, mac)) not in listed:
                listed.append(address)
            if floating and (address := ServerAddress(floating, 4, mac, "floating")) not in listed:
                listed.append(address)
        if group is not None and group not in server.security_groups:
            server.security_groups.append(group)
    return found


def security_groups_of(server_id: str) -> list[SecurityGroup]:
    """With their `rules` fetched."""
    groups = SecurityGroup.objects.filter(memberships__port__in=ports_of(server_id)).distinct()
    return list(groups.order_by("name", "id").prefetch_related("rules__remote_group"))


def servers_with_address(project_id: str | None, *, containing: str = "") -> list[tuple[str, str]]:
    """(server id, address) pairs for the `ip` filters, of one project or of all."""
    rows = Address.objects.filter(port__position__isnull=False, ip__contains=containing)
    port = Port.objects.filter(pk=OuterRef("port_id"), position__isnull=False)
    floating = FloatingIp.objects.filter(ip__contains=containing).annotate(
        server=port.values("device_id")[:1]
    )
    if project_id is not None:
        rows, floating = rows.filter(port__project_id=project_id), floating.filter(project_id=project_id)
    return [
        *rows.values_list("port__device_id", "ip"),
        *floating.filter(server__isnull=False).values_list("server", "ip"),
    ]


def servers_with_ports() -> Iterator[str]:
    """For the reconciler that looks for leaked ports."""
    return iter(Port.objects.exclude(position=None).values_list("device_id", flat=True).distinct())
