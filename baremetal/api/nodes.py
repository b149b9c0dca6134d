"""Nodes, their traits and their maintenance."""

import re
from typing import Any

from baremetal import fields, policies, versions
from baremetal.actions import nodes as actions
from baremetal.api.resources import PATCH, RECORD_FIELDS, Resource, described
from baremetal.api.service import ONE_OF, BaremetalView, accept_parameters, later_write, needs
from baremetal.drivers.protocol import INTERFACES
from baremetal.models import Node
from baremetal.queries import conductors, nodes, parts
from baremetal.states import Fault, Provision
from baremetal.versions import BASE
from cloudsite.core.errors import InvalidField, MethodNotAllowed, NotAcceptable, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.endpoints import PathParameters
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.policy.checks import Target

INTERFACE_VERSIONS = dict.fromkeys(INTERFACES, versions.INTERFACES) | {
    "network": versions.NETWORK_INTERFACE,
    "storage": versions.STORAGE_INTERFACE,
    "rescue": versions.RESCUE,
    "bios": versions.BIOS,
}

_HOST_NAME = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)(\.(?!-)[a-z0-9-]{1,63}(?<!-))*", re.IGNORECASE)
_STATES_OF_IRONIC_ONLY = (
    *("wait call-back", "clean wait", "inspect wait", "deploy complete", "deleted", "rebuild"),
    *("rescue", "rescuing", "rescue wait", "rescue failed", "unrescuing", "unrescue failed"),
)
_STATES = (*Provision, *_STATES_OF_IRONIC_ONLY)
_FILTERS = {
    **dict.fromkeys(("chassis_uuid", "instance_uuid", "associated", "maintenance"), BASE),
    "provision_state": versions.STATE_FILTER,
    "driver": versions.DRIVER_FILTER,
    "resource_class": versions.RESOURCE_CLASS,
    "fault": versions.FAULT,
    "conductor_group": versions.CONDUCTOR_GROUP,
    "conductor": versions.CONDUCTORS,
    "owner": versions.NODE_OWNER,
    "description_contains": versions.DESCRIPTION,
    "retired": versions.RETIRED,
}

_UPDATE = (policies.NODE_UPDATE, policies.NODE_UPDATE_INSTANCE, policies.NODE_MAINTENANCE)
_TRAITS = Schema(wrapped("traits", {"type": "array", "items": {"type": "string"}}))
_MAINTENANCE = Schema(object_of({"reason": {"type": ["string", "null"]}}))


class NodeResource(Resource):
    collection = "nodes"
    model = Node
    fields = {
        **RECORD_FIELDS,
        **dict.fromkeys(("driver", "driver_info", "properties", "chassis_uuid"), BASE),
        **dict.fromkeys(("instance_uuid", "instance_info", "maintenance", "maintenance_reason"), BASE),
        **dict.fromkeys(("provision_state", "target_provision_state", "provision_updated_at"), BASE),
        **dict.fromkeys(("power_state", "target_power_state", "last_error"), BASE),
        **dict.fromkeys(("reservation", "console_enabled"), BASE),
        **{f"{interface}_interface": since for interface, since in INTERFACE_VERSIONS.items()},
        "driver_internal_info": versions.DRIVER_INTERNAL_INFO,
        "name": versions.NODE_NAMES,
        "inspection_started_at": versions.INSPECTION,
        "inspection_finished_at": versions.INSPECTION,
        "clean_step": versions.CLEAN_STEP,
        "raid_config": versions.RAID,
        "target_raid_config": versions.RAID,
        "resource_class": versions.RESOURCE_CLASS,
        "traits": versions.TRAITS,
        "fault": versions.FAULT,
        "deploy_step": versions.DEPLOY_STEP,
        "conductor_group": versions.CONDUCTOR_GROUP,
        "automated_clean": versions.AUTOMATED_CLEAN,
        "protected": versions.PROTECTED,
        "protected_reason": versions.PROTECTED,
        "conductor": versions.CONDUCTORS,
        "owner": versions.NODE_OWNER,
        "description": versions.DESCRIPTION,
        "allocation_uuid": versions.ALLOCATIONS,
        "retired": versions.RETIRED,
        "retired_reason": versions.RETIRED,
    }
    brief = ("uuid", "name", "instance_uuid", "power_state", "provision_state", "maintenance")
    columns = {
        "chassis_uuid": "chassis_id",
        "reservation": "locked_by",
        "conductor": "id",
        "driver_internal_info": "id",
    }
    constants = {"clean_step": {}, "deploy_step": {}, "conductor_group": ""}
    children = {
        "ports": BASE,
        "states": versions.STATE_LINKS,
        "portgroups": versions.PORTGROUP_MEMBERS,
        "volume": versions.VOLUMES,
    }
    visible = nodes.visible

    def complete(self, request: ApiRequest, shown: list[dict[str, Any]]) -> None:
        if "conductor" in shown[0]:
            ring = conductors.Ring()
            for node in shown:
                node["conductor"] = ring.conductor_of(node["conductor"])
        if "driver_internal_info" in shown[0]:
            about = nodes.disks_of([node["driver_internal_info"] for node in shown])
            for node in shown:
                node["driver_internal_info"] = about.get(node["driver_internal_info"], {})
        if locked := [node for node in shown if node.get("reservation")]:
            holders = nodes.lock_holders(node["reservation"] for node in locked)
            for node in locked:
                node["reservation"] = holders.get(node["reservation"]) or f"operation-{node['reservation']}"
        if request.microversion < versions.AVAILABLE_STATE:
            for node in shown:
                if node.get("provision_state") == Provision.AVAILABLE:
                    node["provision_state"] = None


NODE = NodeResource()


def find(request: ApiRequest, ident: str) -> Node:
    if request.microversion < versions.NODE_NAMES and fields.as_uuid(ident) is None:
        raise NotFound(f"Node {ident[:255]} could not be found. Names need version {versions.NODE_NAMES}.")
    return nodes.find(request.caller, ident)


def node_owner(request: ApiRequest, path: PathParameters) -> Target:
    return {"project_id": find(request, path["node"]).owner}


class NodeList(BaremetalView):
    @endpoint(policy=policies.NODE_LIST, deferred=True)
    def get(self, request: ApiRequest, chassis: str | None = None, detail: bool = False) -> Response:
        query = request.query
        in_chassis = chassis or query.get("chassis_uuid")
        filters = nodes.Filters(
            provision_state=request.choice("provision_state", _STATES, ONE_OF),
            resource_class=query.get("resource_class"),
            driver=query.get("driver"),
            maintenance=request.flag("maintenance"),
            fault=request.choice("fault", list(Fault), ONE_OF),
            owner=query.get("owner"),
            chassis_id=None if in_chassis is None else parts.find_chassis(request.caller, in_chassis).uuid,
            instance_uuid=fields.IDENTIFIER.clean("instance_uuid", query.get("instance_uuid")),
            associated=request.flag("associated"),
            description_contains=query.get("description_contains"),
            conductor=query.get("conductor"),
            retired=request.flag("retired"),
        )
        found = nodes.search(request.caller, filters)
        found = found.none() if query.get("conductor_group") else found
        return NODE.page(request, found, detail=detail, filters=_FILTERS)


class Nodes(NodeList):
    @endpoint(policy=policies.NODE_CREATE, deferred=True, body=described(actions.FORM))
    def post(self, request: ApiRequest) -> Response:
        given = NODE.given(request)
        _check_name(request, given.get("name"))
        state = Provision.ENROLL if request.microversion >= versions.ENROLL_STATE else Provision.AVAILABLE
        return NODE.created(request, actions.enrol(request.caller, given, state=state))


class OneNode(BaremetalView):
    @endpoint(policy=policies.NODE_GET, target=node_owner)
    def get(self, request: ApiRequest, node: str) -> Response:
        return NODE.show(request, find(request, node))

    @endpoint(policy=_UPDATE, deferred=True, body=PATCH)
    def patch(self, request: ApiRequest, node: str) -> Response:
        accept_parameters(request, {"reset_interfaces": versions.RESET_INTERFACES})
        changes = NODE.changes(request)
        for change in changes:
            if change.field == "name":
                _check_name(request, change.value)
            if change.field == "chassis_uuid" and change.value is None:
                needs(request, versions.UNSET_CHASSIS, "Taking a node out of its chassis")
        reset = bool(request.flag("reset_interfaces"))
        updated = actions.update(request.caller, find(request, node), changes, reset_interfaces=reset)
        return Response(NODE.one(request, updated))

    @endpoint(policy=policies.NODE_DELETE, target=node_owner)
    def delete(self, request: ApiRequest, node: str) -> None:
        actions.delete(request.caller, find(request, node))


class Maintenance(BaremetalView):
    @endpoint(policy=policies.NODE_MAINTENANCE, deferred=True, body=_MAINTENANCE, status=202)
    def put(self, request: ApiRequest, node: str) -> None:
        reason = request.json(_MAINTENANCE).get("reason") if request.raw_body else None
        actions.begin_maintenance(request.caller, find(request, node), reason)

    @endpoint(policy=policies.NODE_MAINTENANCE, target=node_owner, status=202)
    def delete(self, request: ApiRequest, node: str) -> None:
        actions.end_maintenance(request.caller, find(request, node))


class Traits(BaremetalView):
    @endpoint(policy=policies.NODE_GET, target=node_owner, since=versions.TRAITS, otherwise=NotAcceptable)
    def get(self, request: ApiRequest, node: str) -> Response:
        return Response({"traits": find(request, node).traits})

    @later_write(policy=policies.NODE_TRAITS, since=versions.TRAITS, body=_TRAITS)
    def put(self, request: ApiRequest, node: str) -> None:
        actions.set_traits(request.caller, find(request, node), request.json(_TRAITS)["traits"])

    @endpoint(policy=policies.NODE_TRAITS, target=node_owner, since=versions.TRAITS)
    def delete(self, request: ApiRequest, node: str) -> None:
        actions.set_traits(request.caller, find(request, node), [])


class OneTrait(BaremetalView):
    @endpoint(policy=policies.NODE_TRAITS, deferred=True, since=versions.TRAITS, otherwise=MethodNotAllowed)
    def put(self, request: ApiRequest, node: str, trait: str) -> None:
        actions.add_trait(request.caller, find(request, node), trait)

    @endpoint(policy=policies.NODE_TRAITS, target=node_owner, since=versions.TRAITS)
    def delete(self, request: ApiRequest, node: str, trait: str) -> None:
        actions.remove_trait(request.caller, find(request, node), trait)


def _check_name(request: ApiRequest, name: object) -> None:
    is_free_form = isinstance(name, str) and not _HOST_NAME.fullmatch(name[:300])
    if is_free_form and request.microversion < versions.FREE_NAMES:
        raise InvalidField("name", f"Before version {versions.FREE_NAMES} it must be a host name.")
