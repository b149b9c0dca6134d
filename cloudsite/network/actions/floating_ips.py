"""Allocate floating IPs, lead them to ports, and release them."""

from typing import Required, TypedDict
from uuid import UUID

from cloudsite.core.policy import Caller
from cloudsite.network import policies, ranges
from cloudsite.network.models import FloatingIp, Network, Port
from cloudsite.network.queries import resources
from cloudsite.network.store import floating_ips
from cloudsite.network.store.addresses import AddressRequest


class Changes(TypedDict, total=False):
    description: str
    port_id: str | None
    fixed_ip: str | None


class Fields(Changes, total=False):
    network_id: Required[str]
    subnet_id: str | None
    ip: str | None


def create(caller: Caller, project_id: str, fields: Fields) -> FloatingIp:
    ip, subnet_id = fields.get("ip"), fields.get("subnet_id")
    policies.FLOATING_IP.create.require(caller, project_id, ["floating_ip_address"] if ip else [])
    network = resources.get(caller, Network, fields["network_id"])
    wanted = AddressRequest(
        UUID(subnet_id) if subnet_id else None, ranges.canonical(ip, "floating_ip_address") if ip else None
    )
    return floating_ips.create(
        project_id, network, wanted, _target(caller, fields), fields.get("description", "")
    )


def update(caller: Caller, floating: FloatingIp, changes: Changes) -> FloatingIp:
    """As in Neutron, an empty change disassociates it."""
    policies.FLOATING_IP.update.require(caller, floating.project_id)
    columns = {"description": changes["description"]} if "description" in changes else {}
    if changes.keys() == {"description"}:
        return floating_ips.update(floating, columns, None)
    port_id = changes.get("port_id") or ""
    if floating.port_id and port_id and UUID(port_id) == floating.port_id and not changes.get("fixed_ip"):
        changes = {**changes, "fixed_ip": floating.fixed_ip}
    return floating_ips.update(floating, columns, _target(caller, changes))


def disassociate(caller: Caller, floating: FloatingIp) -> None:
    """Take it from the port that it led to when it was read, and not from one that it has moved to."""
    policies.FLOATING_IP.update.require(caller, floating.project_id)
    floating_ips.disassociate(floating)


def delete(caller: Caller, floating: FloatingIp) -> None:
    policies.FLOATING_IP.delete.require(caller, floating.project_id)
    floating_ips.delete(floating)


def _target(caller: Caller, fields: Changes) -> floating_ips.Target:
    port_id = fields.get("port_id")
    return floating_ips.Target(
        resources.get(caller, Port, port_id) if port_id else None, fields.get("fixed_ip")
    )
