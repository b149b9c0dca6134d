"""Ports, portgroups and chassis."""

from collections.abc import Iterable
from typing import Any

from baremetal import fields, policies, versions
from baremetal.actions import parts as actions
from baremetal.api import nodes
from baremetal.api.resources import PATCH, RECORD_FIELDS, Resource, described
from baremetal.api.service import BaremetalView
from baremetal.models import Chassis, Port, Portgroup
from baremetal.queries import parts
from baremetal.queries.scope import Rows
from baremetal.versions import BASE, PORTGROUP_MEMBERS, PORTGROUPS
from cloudsite.core.http import ApiRequest, Response, endpoint, owner_of

_ADDRESS = fields.Field("string", fields.mac_address)
_FILTERS = dict.fromkeys(("node", "address"), BASE)
_PORT_FILTERS = {**_FILTERS, "node_uuid": BASE, "portgroup": PORTGROUP_MEMBERS}


class PartResource(Resource):
    def complete(self, request: ApiRequest, shown: list[dict[str, Any]]) -> None:
        for part in shown if "internal_info" in shown[0] else ():
            part["internal_info"] = {"tenant_vif_port_id": vif} if (vif := part["internal_info"]) else {}


class PortResource(PartResource):
    collection = "ports"
    model = Port
    fields = {
        **RECORD_FIELDS,
        "address": BASE,
        "node_uuid": BASE,
        "internal_info": versions.PORT_INTERNAL_INFO,
        "pxe_enabled": versions.PORT_LINKS,
        "local_link_connection": versions.PORT_LINKS,
        "portgroup_uuid": PORTGROUP_MEMBERS,
        "physical_network": versions.PHYSICAL_NETWORK,
        "is_smartnic": versions.SMART_NIC,
    }
    brief = ("uuid", "address")
    columns = {"node_uuid": "node_id", "portgroup_uuid": "portgroup_id", "internal_info": "vif"}
    visible = parts.ports


class PortgroupResource(PartResource):
    collection = "portgroups"
    model = Portgroup
    fields = {
        **RECORD_FIELDS,
        **dict.fromkeys(("name", "address", "node_uuid", "internal_info"), BASE),
        "standalone_ports_supported": BASE,
        "mode": versions.PORTGROUP_MODE,
        "properties": versions.PORTGROUP_MODE,
    }
    brief = ("uuid", "name", "address")
    columns = {"node_uuid": "node_id", "internal_info": "vif"}
    children = {"ports": PORTGROUP_MEMBERS}
    visible = parts.portgroups


class ChassisResource(Resource):
    collection = "chassis"
    model = Chassis
    fields = {**RECORD_FIELDS, "description": BASE}
    brief = ("uuid", "description")
    children = {"nodes": BASE}
    visible = parts.chassis


PORT, PORTGROUP, CHASSIS = PortResource(), PortgroupResource(), ChassisResource()


def _filtered(
    request: ApiRequest, rows: Rows, node: str | None, portgroups: Iterable[str | None] = ()
) -> Rows:
    named = (node, request.query.get("node"), request.query.get("node_uuid"))
    on_nodes = [nodes.find(request, each) for each in named if each is not None]
    address = _ADDRESS.clean("address", request.query.get("address"))
    groups = [parts.find_portgroup(request.caller, each) for each in portgroups if each is not None]
    return parts.matching(rows, on_nodes, address, groups)


_port_owner = owner_of(parts.find_port, "port", lambda found: {"project_id": found.node.owner})
_portgroup_owner = owner_of(parts.find_portgroup, "portgroup", lambda found: {"project_id": found.node.owner})


class PortList(BaremetalView):
    @endpoint(policy=policies.PORT_LIST)
    def get(self, request: ApiRequest, detail: bool = False, **path: str) -> Response:
        groups = (path.get("portgroup"), request.query.get("portgroup"))
        found = _filtered(request, parts.ports(request.caller), path.get("node"), groups)
        return PORT.page(request, found, detail=detail, filters=_PORT_FILTERS)


class Ports(PortList):
    @endpoint(policy=policies.PORT_CREATE, deferred=True, body=described(actions.PORT_FORM))
    def post(self, request: ApiRequest) -> Response:
        return PORT.created(request, actions.create_port(request.caller, PORT.given(request)))


class OnePort(BaremetalView):
    @endpoint(policy=policies.PORT_LIST)
    def get(self, request: ApiRequest, port: str) -> Response:
        return PORT.show(request, parts.find_port(request.caller, port))

    @endpoint(policy=policies.PORT_UPDATE, deferred=True, body=PATCH)
    def patch(self, request: ApiRequest, port: str) -> Response:
        changes = PORT.changes(request)
        updated = actions.update_port(request.caller, parts.find_port(request.caller, port), changes)
        return Response(PORT.one(request, updated))

    @endpoint(policy=policies.PORT_DELETE, target=_port_owner)
    def delete(self, request: ApiRequest, port: str) -> None:
        actions.delete_port(request.caller, parts.find_port(request.caller, port))


class PortgroupPorts(PortList):
    endpoints = {"get": endpoint(policy=policies.PORT_LIST, since=PORTGROUP_MEMBERS)}


class PortgroupList(BaremetalView):
    @endpoint(policy=policies.PORTGROUP_LIST, since=PORTGROUPS)
    def get(self, request: ApiRequest, node: str | None = None, detail: bool = False) -> Response:
        found = _filtered(request, parts.portgroups(request.caller), node)
        return PORTGROUP.page(request, found, detail=detail, filters=_FILTERS)


class NodePortgroups(PortgroupList):
    endpoints = {"get": endpoint(policy=policies.PORTGROUP_LIST, since=PORTGROUP_MEMBERS)}


class Portgroups(PortgroupList):
    @endpoint(
        policy=policies.PORTGROUP_CREATE,
        deferred=True,
        since=PORTGROUPS,
        body=described(actions.PORTGROUP_FORM),
    )
    def post(self, request: ApiRequest) -> Response:
        return PORTGROUP.created(request, actions.create_portgroup(request.caller, PORTGROUP.given(request)))


class OnePortgroup(BaremetalView):
    @endpoint(policy=policies.PORTGROUP_LIST, since=PORTGROUPS)
    def get(self, request: ApiRequest, portgroup: str) -> Response:
        return PORTGROUP.show(request, parts.find_portgroup(request.caller, portgroup))

    @endpoint(policy=policies.PORTGROUP_UPDATE, deferred=True, since=PORTGROUPS, body=PATCH)
    def patch(self, request: ApiRequest, portgroup: str) -> Response:
        found = parts.find_portgroup(request.caller, portgroup)
        updated = actions.update_portgroup(request.caller, found, PORTGROUP.changes(request))
        return Response(PORTGROUP.one(request, updated))

    @endpoint(policy=policies.PORTGROUP_DELETE, target=_portgroup_owner, since=PORTGROUPS)
    def delete(self, request: ApiRequest, portgroup: str) -> None:
        actions.delete_portgroup(request.caller, parts.find_portgroup(request.caller, portgroup))


class ChassisList(BaremetalView):
    @endpoint(policy=policies.CHASSIS_GET)
    def get(self, request: ApiRequest, detail: bool = False) -> Response:
        return CHASSIS.page(request, parts.chassis(request.caller), detail=detail)


class AllChassis(ChassisList):
    @endpoint(policy=policies.CHASSIS_CREATE, deferred=True, body=described(actions.CHASSIS_FORM))
    def post(self, request: ApiRequest) -> Response:
        return CHASSIS.created(request, actions.create_chassis(request.caller, CHASSIS.given(request)))


class OneChassis(BaremetalView):
    @endpoint(policy=policies.CHASSIS_GET)
    def get(self, request: ApiRequest, chassis: str) -> Response:
        return CHASSIS.show(request, parts.find_chassis(request.caller, chassis))

    @endpoint(policy=policies.CHASSIS_UPDATE, deferred=True, body=PATCH)
    def patch(self, request: ApiRequest, chassis: str) -> Response:
        found = parts.find_chassis(request.caller, chassis)
        updated = actions.update_chassis(request.caller, found, CHASSIS.changes(request))
        return Response(CHASSIS.one(request, updated))

    @endpoint(policy=policies.CHASSIS_DELETE, deferred=True)
    def delete(self, request: ApiRequest, chassis: str) -> None:
        actions.delete_chassis(request.caller, parts.find_chassis(request.caller, chassis))
