"""Floating IPs. Each one's address is held by a port of its own, so that nothing else can be given it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, InvalidField, NotFound
from cloudsite.network import backend, ranges
from cloudsite.network.models import (
    FLOATING_IP,
    SERVICE_OWNER,
    Address,
    FloatingIp,
    Network,
    Port,
    Router,
    RouterPort,
)
from cloudsite.network.store import addresses, changes, locks, ports, quotas, resources


@dataclass(frozen=True)
class Target:
    """Where a floating IP is to lead. With no port, nowhere; with no address, to the port's only one."""

    port: Port | None = None
    fixed_ip: str | None = None


def create(
    project_id: str, network: Network, wanted: addresses.AddressRequest, target: Target, description: str = ""
) -> FloatingIp:
    backend.require("A floating IP")
    floating = FloatingIp(project_id=project_id, network=network, description=description)
    with transaction(CONTROL):
        quotas.make_room(project_id, "floatingip")
        _require_external(network)
        association = _association(floating, target)
        locks.for_share(Network, [network.id])
        _require_external(Network.objects.get(pk=network.id))
        subnets = [subnet for subnet in addresses.subnets_of(network.id) if subnet.ip_version == 4]
        if not subnets:
            raise BadRequest(
                f"Bad floatingip request: Network {network.id} does not contain any IPv4 subnet."
            )
        floating.holder = holder = ports.create_for_network(network.id, FLOATING_IP, floating.id)
        if wanted == addresses.AddressRequest():
            addresses.assign_any(holder, subnets)
        else:
            addresses.assign(holder, subnets, [wanted])
        for name, value in {**association, "ip": holder.addresses.get().ip}.items():
            setattr(floating, name, value)
        resources.insert(floating)
    return floating


def update(floating: FloatingIp, columns: Mapping[str, Any], target: Target | None) -> FloatingIp:
    """With no `target`, it goes on leading where it does."""
    with transaction(CONTROL):
        quotas.hold(floating.project_id)  # See `locks.ahead_of_action`.
        association = {} if target is None else _association(floating, target)
        floating = locks.for_update(floating)
        resources.revise(floating, **columns, **association)
    return floating


def disassociate(floating: FloatingIp) -> None:
    with transaction(CONTROL):
        if locks.for_update(floating).port_id == floating.port_id:
            resources.revise(floating, **ports.UNASSOCIATED)


def delete(floating: FloatingIp) -> None:
    with transaction(CONTROL):
        list(Port.objects.filter(pk=floating.holder_id).select_for_update().values_list("pk"))
        resources.delete(locks.for_update(floating))
        ports.delete_ports([floating.holder_id])


def delete_unused(network: Network) -> None:
    """For a network that is being deleted."""
    unused = FloatingIp.objects.filter(network=network, port_id=None)
    holders = Port.objects.filter(pk__in=unused.values("holder")).select_for_update().order_by("pk")
    gone = dict(unused.filter(holder__in=list(holders)).select_for_update().values_list("pk", "holder"))
    changes.record(FloatingIp, gone)
    ports.delete_ports(list(gone.values()))


def _require_external(network: Network) -> None:
    if not network.external:
        raise BadRequest(f"Bad floatingip request: Network {network.id} is not a valid external network.")


def _association(floating: FloatingIp, target: Target) -> Mapping[str, Any]:
    """The columns that lead it to the target. The router and the port are locked, so they stay true."""
    if target.port is None:
        if target.fixed_ip:
            raise InvalidField("fixed_ip_address", "It needs a port_id.")
        return ports.UNASSOCIATED
    backend.require("A floating IP")
    if target.port.project_id != floating.project_id:
        raise BadRequest(f"Bad floatingip request: Port {target.port.id} belongs to another project.")
    router_id = _routers(floating, _address(target))[0]
    locks.for_share(Router, [router_id])
    port = locks.for_update(target.port)
    address = _address(target)
    if router_id not in _routers(floating, address):
        raise Conflict(f"Router {router_id} has just been changed. Try again.")
    if port.device_owner.startswith(SERVICE_OWNER):
        raise BadRequest(f"Bad floatingip request: Port {port.id} is part of the network itself.")
    association = {"port_id": port.id, "fixed_ip": address.ip}
    if (
        other := FloatingIp.objects.filter(network=floating.network_id, **association)
        .exclude(pk=floating.pk)
        .first()
    ):
        message = f"The address {address.ip} of port {port.id} has the floating IP {other.ip} already."
        raise Conflict(message, "FloatingIPPortAlreadyAssociated")
    return {**association, "router_id": router_id, "status": "ACTIVE"}


def _address(target: Target) -> Address:
    held = Address.objects.filter(port=target.port, subnet__ip_version=4).select_related("subnet")
    if target.fixed_ip:
        held = held.filter(ip=ranges.canonical(target.fixed_ip, "fixed_ip_address"))
    found = list(held[:2])
    if not found:
        raise BadRequest(
            f"Bad floatingip request: The port has no IPv4 address {target.fixed_ip or 'at all'}."
        )
    if len(found) > 1:
        raise BadRequest(
            "Bad floatingip request: The port has several IPv4 addresses. Give fixed_ip_address."
        )
    return found[0]


def _routers(floating: FloatingIp, address: Address) -> list[UUID]:
    """Those between the address's subnet and the external network. That subnet's own gateway comes first."""
    outward = RouterPort.objects.filter(
        is_gateway=True, port__network=floating.network_id, port__addresses__subnet__ip_version=4
    ).values("router")
    inward = RouterPort.objects.filter(
        is_gateway=False, router__in=outward, port__addresses__subnet=address.subnet
    )
    found = sorted(
        inward.values_list("port__addresses__ip", "router"),
        key=lambda each: (each[0] != address.subnet.gateway_ip, each[1]),
    )
    if not found:
        raise NotFound(
            f"External network {floating.network_id} is not reachable from subnet {address.subnet_id}. "
            "Connect the subnet to a router that has its gateway there, with an IPv4 address.",
            "ExternalGatewayForFloatingIPNotFound",
        )
    return [router for _, router in found]
