"""Quota sets, quota classes and limits."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint, owner_in_path, route
from cloudsite.core.http.parameters import BOOLEAN, INTEGER, as_boolean, as_integer
from cloudsite.core.http.schemas import Definition, object_of, wrapped
from cloudsite.core.quotas.engine import UNLIMITED
from compute import versions
from compute.actions import quotas as actions
from compute.api.service import ComputeView, refuse_unknown_parameters
from compute.policies import quotas as policies
from compute.queries import quotas
from compute.store.quotas import DEFAULTS

_NETWORK = {"fixed_ips", "floating_ips", "security_groups", "security_group_rules"}
_FILES = {"injected_files", "injected_file_content_bytes", "injected_file_path_bytes"}
_GROUPS = {"server_groups", "server_group_members"}

# Each resource's names in /limits: for its limit, and for its use.
_LIMIT_NAMES = {
    "instances": ("maxTotalInstances", "totalInstancesUsed"),
    "cores": ("maxTotalCores", "totalCoresUsed"),
    "ram": ("maxTotalRAMSize", "totalRAMUsed"),
    "key_pairs": ("maxTotalKeypairs", None),
    "metadata_items": ("maxServerMeta", None),
    "server_groups": ("maxServerGroups", "totalServerGroupsUsed"),
    "server_group_members": ("maxServerGroupMembers", None),
    "injected_files": ("maxPersonality", None),
    "injected_file_content_bytes": ("maxPersonalitySize", None),
    "floating_ips": ("maxTotalFloatingIps", "totalFloatingIpsUsed"),
    "security_groups": ("maxSecurityGroups", "totalSecurityGroupsUsed"),
    "security_group_rules": ("maxSecurityGroupRules", None),
}


def _resources(version: Version, networks_until: Version = versions.NO_PROXY_APIS) -> list[str]:
    until = dict.fromkeys(_NETWORK, networks_until) | dict.fromkeys(_FILES, versions.NO_PERSONALITY)
    return [resource for resource in DEFAULTS if resource not in until or version < until[resource]]


def _class_resources(version: Version) -> list[str]:
    return _resources(version, networks_until=versions.SERVER_GROUP_QUOTA_CLASSES)


def _limits_body(key: str, resources: list[str], **others: Definition) -> Definition:
    return wrapped(key, object_of({**dict.fromkeys(resources, INTEGER), **others}))


UPDATE = Schema(lambda version: _limits_body("quota_set", _resources(version), force=BOOLEAN))
UPDATE_CLASS = Schema(lambda version: _limits_body("quota_class_set", _class_resources(version)))


class QuotaSet(ComputeView):
    """A project's limits, or with `user_id` one user's within it. -1 is no limit."""

    @endpoint(policy=policies.SHOW, deferred=True)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        limits = quotas.limits(request.caller, project_id, _user(request))
        return Response({"quota_set": {"id": project_id, **_present(request, limits)}})

    @endpoint(policy=policies.UPDATE, deferred=True, body=UPDATE)
    def put(self, request: ApiRequest, project_id: str) -> Response:
        fields = dict(request.json(UPDATE)["quota_set"])
        force = as_boolean(fields.pop("force", False))
        wanted = _parse_limits("quota_set", fields)
        limits = actions.update(request.caller, project_id, wanted, user_id=_user(request), force=force)
        return Response({"quota_set": _present(request, limits)})

    @endpoint(policy=policies.DELETE, deferred=True, status=202)
    def delete(self, request: ApiRequest, project_id: str) -> None:
        actions.reset(request.caller, project_id, _user(request))


class QuotaDetails(ComputeView):
    """A project's limits, with how much of each is in use."""

    @endpoint(policy=policies.DETAIL, deferred=True)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        details = {
            resource: {"limit": standing.limit, "in_use": standing.in_use, "reserved": 0}
            for resource, standing in quotas.details(request.caller, project_id, _user(request)).items()
        }
        return Response({"quota_set": {"id": project_id, **_present(request, details)}})


class QuotaDefaults(ComputeView):
    """The limits of a project that has none of its own."""

    @endpoint(policy=policies.DEFAULTS, target=owner_in_path)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        limits = quotas.defaults(request.caller, project_id)
        return Response({"quota_set": {"id": project_id, **_present(request, limits)}})


class QuotaClassSet(ComputeView):
    """A named set of limits. The class `default` holds the defaults, and no other has any effect."""

    @endpoint(policy=policies.SHOW_CLASS)
    def get(self, request: ApiRequest, class_name: str) -> Response:
        limits = quotas.of_class(request.caller, class_name)
        return Response({"quota_class_set": {"id": class_name, **_present_class(request, limits)}})

    @endpoint(policy=policies.UPDATE_CLASS, deferred=True, body=UPDATE_CLASS)
    def put(self, request: ApiRequest, class_name: str) -> Response:
        wanted = _parse_limits("quota_class_set", request.json(UPDATE_CLASS)["quota_class_set"])
        limits = actions.update_class(request.caller, class_name, wanted)
        return Response({"quota_class_set": _present_class(request, limits)})


class Limits(ComputeView):
    """A project's limits and its use of them."""

    link_without_project = None

    @endpoint(policy=(policies.LIMITS, policies.OTHER_LIMITS), deferred=True)
    def get(self, request: ApiRequest) -> Response:
        refuse_unknown_parameters(request, "tenant_id", "reserved")
        standings = quotas.absolute_limits(
            request.caller,
            request.query.get("tenant_id") or None,
            with_network=request.microversion < versions.NO_PROXY_APIS,
        )
        absolute = {}
        for resource in _LIMIT_NAMES.keys() & _resources(request.microversion):
            limit, used = _LIMIT_NAMES[resource]
            absolute[limit] = standings[resource].limit
            if used:
                absolute[used] = standings[resource].in_use
        if request.microversion < versions.NO_IMAGE_METADATA_PROXY:
            absolute["maxImageMeta"] = absolute["maxServerMeta"]
        return Response({"limits": {"rate": [], "absolute": dict(sorted(absolute.items()))}})


def _user(request: ApiRequest) -> str | None:
    refuse_unknown_parameters(request, "user_id")
    return request.query.get("user_id") or None


def _parse_limits(within: str, fields: Mapping[str, Any]) -> dict[str, int]:
    return {name: as_integer(f"{within}.{name}", value, UNLIMITED) for name, value in fields.items()}


def _present(request: ApiRequest, values: Mapping[str, Any]) -> dict[str, Any]:
    return {resource: values[resource] for resource in _resources(request.microversion)}


def _present_class(request: ApiRequest, limits: Mapping[str, int]) -> dict[str, int]:
    version = request.microversion
    hidden = _GROUPS if version < versions.SERVER_GROUP_QUOTA_CLASSES else set()
    return {resource: limits[resource] for resource in _class_resources(version) if resource not in hidden}


urlpatterns = [
    route("limits", Limits),
    route("os-quota-sets/{project_id}", QuotaSet),
    route("os-quota-sets/{project_id}/detail", QuotaDetails),
    route("os-quota-sets/{project_id}/defaults", QuotaDefaults),
    route("os-quota-class-sets/{class_name}", QuotaClassSet),
]
