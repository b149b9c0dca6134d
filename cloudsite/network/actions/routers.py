"""Create, change and delete routers, and connect subnets to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypedDict
from uuid import UUID

from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.network import policies, ranges
from cloudsite.network.models import Network, Port, Router, Subnet
from cloudsite.network.queries import resources
from cloudsite.network.store import routers
from cloudsite.network.store.routers import Gateway


class Columns(TypedDict, total=False):
    name: str
    description: str
    admin_state_up: bool
    routes: list[list[str]]


@dataclass(frozen=True)
class Fields:
    columns: Columns = field(default_factory=Columns)
    gateway: Gateway | None = None
    """None leaves it as it is."""


@dataclass(frozen=True)
class Interface:
    router: Router
    port: Port
    subnet_ids: list[UUID]


def create(caller: Caller, project_id: str, fields: Fields) -> Router:
    policies.ROUTER.create.require(caller, project_id, _guarded(fields.gateway, snat=True))
    _require_visible(caller, fields.gateway)
    return routers.create(project_id, fields.columns, fields.gateway)


def update(caller: Caller, router: Router, fields: Fields) -> Router:
    gateway = fields.gateway
    if gateway and gateway.network_id:
        gateway = _without_repeats(router, gateway)
    policies.ROUTER.update.require(caller, router.project_id, _guarded(gateway, snat=router.enable_snat))
    _require_visible(caller, gateway)
    return routers.update(router, fields.columns, gateway)


def delete(caller: Caller, router: Router) -> None:
    policies.ROUTER.delete.require(caller, router.project_id)
    routers.delete(router)


def add_subnet(caller: Caller, router: Router, subnet_id: str) -> Interface:
    policies.require_in(caller, policies.ADD_INTERFACE, router.project_id)
    subnet = resources.get(caller, Subnet, subnet_id)
    if not caller.may(policies.ALL_PROJECTS) and subnet.project_id != caller.project_id:
        raise Forbidden(f"Only the owner of subnet {subnet.id} can connect it to a router.")
    return Interface(router, routers.add_subnet(router, subnet), [subnet.id])


def add_port(caller: Caller, router: Router, port_id: str) -> Interface:
    policies.require_in(caller, policies.ADD_INTERFACE, router.project_id)
    port = resources.get(caller, Port, port_id)
    if port.network.project_id != caller.project_id:
        # A router may send from any address, which is for the network's owner to allow.
        policies.PORT.update.require(caller, port.project_id, ["port_security_enabled"], network=port.network)
    port = routers.add_port(router, port)
    return Interface(router, port, [subnet for _, subnet, _ in resources.fixed_ips([port.id])])


def remove_interface(
    caller: Caller, router: Router, *, port_id: UUID | None, subnet_id: UUID | None
) -> Interface:
    policies.require_in(caller, policies.REMOVE_INTERFACE, router.project_id)
    return Interface(router, *routers.remove_interface(router, port_id=port_id, subnet_id=subnet_id))


def add_routes(caller: Caller, router: Router, routes: ranges.Pairs) -> Router:
    policies.require_in(caller, policies.ADD_ROUTES, router.project_id)
    return routers.change_routes(router, add=routes)


def remove_routes(caller: Caller, router: Router, routes: ranges.Pairs) -> Router:
    policies.require_in(caller, policies.REMOVE_ROUTES, router.project_id)
    return routers.change_routes(router, remove=routes)


def _require_visible(caller: Caller, gateway: Gateway | None) -> None:
    if gateway and gateway.network_id:
        resources.get(caller, Network, gateway.network_id)


def _without_repeats(router: Router, gateway: Gateway) -> Gateway:
    """Clients send back the gateway that they read, which must need no more right than leaving it out."""
    ports = [port for _, port, network in resources.gateways([router.id]) if network == gateway.network_id]
    held = [(subnet, ip) for _, subnet, ip in resources.fixed_ips(ports)]
    repeated = len(held) == len(gateway.fixed_ips) and all(
        any(wanted.subnet_id in (None, subnet) and wanted.ip in (None, ip) for wanted in gateway.fixed_ips)
        for subnet, ip in held
    )
    return replace(gateway, fixed_ips=()) if repeated else gateway


def _guarded(gateway: Gateway | None, *, snat: bool) -> Iterator[str]:
    if gateway is not None:
        yield "external_gateway_info"
        if gateway.network_id:
            yield "external_gateway_info:network_id"
        if gateway.enable_snat not in (None, snat):
            yield "external_gateway_info:enable_snat"
        if gateway.fixed_ips:
            yield "external_gateway_info:external_fixed_ips"
