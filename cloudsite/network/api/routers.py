"""Routers, as Neutron shows and takes them, and the actions on one."""

import uuid
from collections.abc import Sequence
from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, owner_of
from cloudsite.core.http.schemas import BOOLEAN, ONE_KEY, UUID, object_of, wrapped
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.actions import routers
from cloudsite.network.api.kinds import FIXED_IP, NAMING, Body, Kind, address_request, array, pair, same
from cloudsite.network.api.service import NetworkView
from cloudsite.network.models import Router
from cloudsite.network.queries import resources
from cloudsite.network.store.routers import MAX_ROUTES, Gateway

_GATEWAY = object_of(
    {
        "network_id": UUID,
        "enable_snat": BOOLEAN,
        "external_fixed_ips": array(FIXED_IP, 16),
        "qos_policy_id": {"type": "null"},
    }
)
_ROUTES = {**array(pair("destination", "nexthop"), MAX_ROUTES), "type": ["array", "null"]}
_INTERFACE = {**object_of({"subnet_id": UUID, "port_id": UUID}), "minProperties": 1}
_ADD_INTERFACE = Schema({**_INTERFACE, **ONE_KEY})
_REMOVE_INTERFACE = Schema(_INTERFACE)
_CHANGE_ROUTES = Schema(wrapped("router", object_of({"routes": _ROUTES}, "routes")))


class Routers(Kind[Router]):
    model = Router
    actions = routers
    name = "router"
    columns = same("admin_state_up")
    constants = {
        "status": "ACTIVE",
        "distributed": False,
        "ha": False,
        "flavor_id": None,
        "availability_zones": [],
        "availability_zone_hints": [],
    }
    creatable = {
        **NAMING,
        "admin_state_up": BOOLEAN,
        "external_gateway_info": {
            **_GATEWAY,
            "type": ["object", "null"],
            "dependencies": {name: ["network_id"] for name in ("enable_snat", "external_fixed_ips")},
        },
    }
    updatable = {**creatable, "routes": _ROUTES}

    def present(self, caller: Caller, rows: Sequence[Router]) -> list[Body]:
        bodies = {router.id: body for router, body in zip(rows, super().present(caller, rows), strict=True)}
        gateways = {router: (port, network) for router, port, network in resources.gateways(bodies)}
        held: dict[Any, list[Body]] = {port: [] for port, _ in gateways.values()}
        for port_id, subnet_id, ip in resources.fixed_ips(held):
            held[port_id].append({"subnet_id": subnet_id, "ip_address": ip})
        for router in rows:
            info = None
            if router.id in gateways:
                port, network = gateways[router.id]
                info = {
                    "network_id": network,
                    "enable_snat": router.enable_snat,
                    "external_fixed_ips": held[port],
                }
            routes = [{"destination": destination, "nexthop": hop} for destination, hop in router.routes]
            bodies[router.id] |= {"external_gateway_info": info, "routes": routes}
        return list(bodies.values())

    def to_columns(self, body: Body) -> routers.Fields:
        gateway = None
        if "external_gateway_info" in body:
            info = body.pop("external_gateway_info") or {}
            gateway = Gateway(
                _uuid(info.get("network_id")),
                info.get("enable_snat"),
                [address_request(each, "external_fixed_ips") for each in info.get("external_fixed_ips", ())],
            )
        if "routes" in body:
            body["routes"] = _routes(body)
        return routers.Fields(super().to_columns(body), gateway)


def _find(caller: Caller, router_id: str) -> Router:
    return resources.get(caller, Router, router_id)


_OWNER = owner_of(_find, "router_id", policies.target_of)


class AddInterface(NetworkView):
    @endpoint(policy=policies.ADD_INTERFACE, target=_OWNER, body=_ADD_INTERFACE)
    def put(self, request: ApiRequest, router_id: str) -> Response:
        router, body = _find(request.caller, router_id), request.json(_ADD_INTERFACE)
        if "port_id" in body:
            return _interface(routers.add_port(request.caller, router, body["port_id"]))
        return _interface(routers.add_subnet(request.caller, router, body["subnet_id"]))


class RemoveInterface(NetworkView):
    @endpoint(policy=policies.REMOVE_INTERFACE, target=_OWNER, body=_REMOVE_INTERFACE)
    def put(self, request: ApiRequest, router_id: str) -> Response:
        router, body = _find(request.caller, router_id), request.json(_REMOVE_INTERFACE)
        which = {name: _uuid(body.get(name)) for name in ("port_id", "subnet_id")}
        return _interface(routers.remove_interface(request.caller, router, **which))


class AddRoutes(NetworkView):
    @endpoint(policy=policies.ADD_ROUTES, target=_OWNER, body=_CHANGE_ROUTES)
    def put(self, request: ApiRequest, router_id: str) -> Response:
        router, routes = _find(request.caller, router_id), _routes(request.json(_CHANGE_ROUTES)["router"])
        return _router(request.caller, routers.add_routes(request.caller, router, routes))


class RemoveRoutes(NetworkView):
    @endpoint(policy=policies.REMOVE_ROUTES, target=_OWNER, body=_CHANGE_ROUTES)
    def put(self, request: ApiRequest, router_id: str) -> Response:
        router, routes = _find(request.caller, router_id), _routes(request.json(_CHANGE_ROUTES)["router"])
        return _router(request.caller, routers.remove_routes(request.caller, router, routes))


def _uuid(text: str | None) -> uuid.UUID | None:
    return uuid.UUID(text) if text else None


def _routes(body: Body) -> list[list[str]]:
    return [[route["destination"], route["nexthop"]] for route in body["routes"] or ()]


def _router(caller: Caller, router: Router) -> Response:
    return Response({"router": Routers().present(caller, [router])[0]})


def _interface(interface: routers.Interface) -> Response:
    router, port = interface.router, interface.port
    return Response(
        {
            "id": router.id,
            "project_id": router.project_id,
            "tenant_id": router.project_id,
            "port_id": port.id,
            "network_id": port.network_id,
            "subnet_id": interface.subnet_ids[0],
            "subnet_ids": interface.subnet_ids,
        }
    )
