"""Quotas and limits. -1 is no limit."""

from typing import NoReturn

from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, owner_in_path, route
from cloudsite.core.http.parameters import INTEGER, TEXT, as_integer
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.quotas.engine import UNLIMITED
from cloudsite.volumes import policies, versions
from cloudsite.volumes.actions import quotas as actions
from cloudsite.volumes.api.service import VolumeView
from cloudsite.volumes.errors import NotOffered
from cloudsite.volumes.queries import quotas

_PROJECT = ("id", "tenant_id", "project_id")
"""Clients repeat the path's project under one of these."""
UPDATE = Schema(wrapped("quota_set", object_of(dict.fromkeys(_PROJECT, TEXT), others=INTEGER)))

_LIMIT_NAMES = {
    "volumes": ("maxTotalVolumes", "totalVolumesUsed"),
    "snapshots": ("maxTotalSnapshots", "totalSnapshotsUsed"),
    "gigabytes": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
    "backups": ("maxTotalBackups", "totalBackupsUsed"),
    "backup_gigabytes": ("maxTotalBackupGigabytes", "totalBackupGigabytesUsed"),
}


class QuotaSet(VolumeView):
    """A project's limits, and with `usage` how much of each is in use."""

    @endpoint(policy=policies.SHOW_QUOTAS, deferred=True)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        if not request.flag("usage"):
            return Response({"quota_set": {"id": project_id, **quotas.limits(request.caller, project_id)}})
        details = {
            name: {"limit": each.limit, "in_use": each.in_use, "reserved": 0}
            for name, each in quotas.standings(request.caller, project_id, policies.SHOW_QUOTAS).items()
        }
        return Response({"quota_set": {"id": project_id, **details}})

    @endpoint(policy=policies.UPDATE_QUOTAS, deferred=True, body=UPDATE)
    def put(self, request: ApiRequest, project_id: str) -> Response:
        """With `skip_validation=false`, no limit may fall below what is in use."""
        fields = dict(request.json(UPDATE)["quota_set"])
        for name in _PROJECT:
            if fields.pop(name, project_id) != project_id:
                raise InvalidField(f"quota_set.{name}", "It must be the project in the path.")
        wanted = {
            name: as_integer(f"quota_set.{name[:64]}", each, UNLIMITED) for name, each in fields.items()
        }
        force = request.flag("skip_validation") is not False
        return Response({"quota_set": actions.update(request.caller, project_id, wanted, force=force)})

    @endpoint(policy=policies.RESET_QUOTAS, target=owner_in_path, status=200)
    def delete(self, request: ApiRequest, project_id: str) -> None:
        actions.reset(request.caller, project_id)


class QuotaDefaults(VolumeView):
    """The limits of a project that has none of its own."""

    @endpoint(policy=policies.SHOW_QUOTAS, target=owner_in_path)
    def get(self, request: ApiRequest, project_id: str) -> Response:
        return Response({"quota_set": {"id": project_id, **quotas.defaults(request.caller, project_id)}})


class QuotaClassSet(VolumeView):
    """The defaults again. Every class has them, and the cloud's options set them."""

    @endpoint(policy=policies.SHOW_QUOTA_CLASS)
    def get(self, request: ApiRequest, class_name: str) -> Response:
        return Response({"quota_class_set": {"id": class_name, **quotas.default_class(request.caller)}})

    @endpoint(any_token=True)
    def put(self, request: ApiRequest, class_name: str) -> NoReturn:
        """Not served."""
        raise NotOffered("quota classes for volumes", "Set the option quota_volumes, or the like.")


class Limits(VolumeView):
    """A project's limits and its use of them."""

    link_without_project = None

    @endpoint(policy=policies.LIMITS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        named = request.query.get("project_id") if request.microversion >= versions.OTHERS_LIMITS else None
        standings = quotas.standings(request.caller, named or request.caller.project, policies.LIMITS)
        absolute: dict[str, int] = {}
        for resource, (limit, used) in _LIMIT_NAMES.items():
            absolute |= {limit: standings[resource].limit, used: standings[resource].in_use}
        return Response({"limits": {"rate": [], "absolute": absolute}})


urlpatterns = [
    route("limits", Limits),
    route("os-quota-sets/{project_id}", QuotaSet),
    route("os-quota-sets/{project_id}/defaults", QuotaDefaults),
    route("os-quota-class-sets/{class_name}", QuotaClassSet),
]
