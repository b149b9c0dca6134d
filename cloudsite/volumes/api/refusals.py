"""Routes and actions of Cinder that Cloudsite does not offer. Each answers 400 and names what is missing."""

from collections.abc import Callable
from typing import Any, NoReturn

from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.core.http.actions import Actions
from cloudsite.core.http.routes import subtree
from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes import policies
from cloudsite.volumes.api import snapshots, volume_actions
from cloudsite.volumes.api.attachments import NO_CONNECTORS
from cloudsite.volumes.api.service import VolumeView
from cloudsite.volumes.errors import NotOffered
from cloudsite.volumes.queries import lookups

_BACKUPS = "backups", "Take a snapshot, or upload the volume to an image."
_GROUPS = "groups of volumes", "To snapshot a server's volumes together, make an image of the server."
_MANAGING = "managing or unmanaging a back end's own disks", "Upload the data as an image instead."
_MIGRATION = "migration of volumes between back ends", "Upload the volume to an image instead."
_ENCRYPTION = "encryption of volumes", "Encrypt in the guest, or on the back end."

_ROUTES = {
    "backups/{backup_id}": _BACKUPS,
    "consistencygroups": _GROUPS,
    "cgsnapshots": _GROUPS,
    "groups": _GROUPS,
    "group_snapshots": _GROUPS,
    "group_types": _GROUPS,
    "manageable_volumes": _MANAGING,
    "manageable_snapshots": _MANAGING,
    "os-volume-manage": _MANAGING,
    "os-snapshot-manage": _MANAGING,
    "qos-specs": ("QoS specs", ""),
    "clusters": ("clusters of volume services", "Any worker serves any back end."),
    "workers/cleanup": (
        "cleaning up after workers",
        "Another worker takes over a dead one's work by itself.",
    ),
    "os-services/{change}": (
        "replication, failover, freezing, log levels or any other change to a volume service",
        "The `storage` command changes a back end.",
    ),
    "types/{type_id}/encryption": _ENCRYPTION,
    "volumes/{volume_id}/encryption": _ENCRYPTION,
}
_VOLUME_ACTIONS = {
    "os-initialize_connection": NO_CONNECTORS,
    "os-terminate_connection": NO_CONNECTORS,
    "os-migrate_volume": _MIGRATION,
    "os-migrate_volume_completion": _MIGRATION,
    "os-unmanage": _MANAGING,
}
_SNAPSHOT_ACTIONS = {
    "os-unmanage": _MANAGING,
    "os-update_snapshot_status": (
        "snapshots that a client finishes",
        "Cloudsite's own work sets the status.",
    ),
}


class Refused(VolumeView):
    """Not served. The answer says what is missing."""

    listed = False

    @endpoint(any_token=True)
    def get(self, request: ApiRequest, missing: tuple[str, str], **path: str) -> NoReturn:
        raise NotOffered(*missing)

    post = put = delete = get


class Backups(Refused):
    """Always empty. Tools that clean up a project list these first, and go no further if they cannot."""

    listed = True

    @endpoint(any_token=True)
    def get(self, request: ApiRequest, missing: tuple[str, str]) -> Response:  # type: ignore[override]
        return Response({"backups": []})


def _refuse(
    actions: Actions,
    find: Callable[[Caller, str], object],
    policy: Policy,
    name: str,
    missing: tuple[str, str],
) -> None:
    @actions.add(name, policy=policy)
    def refuse(request: ApiRequest, subject: str, arguments: Any) -> None:
        find(request.caller, subject)
        raise NotOffered(*missing)


for _each in _VOLUME_ACTIONS.items():
    _refuse(volume_actions.ACTIONS, lookups.get_volume, policies.SHOW, *_each)
for _each in _SNAPSHOT_ACTIONS.items():
    _refuse(snapshots.ACTIONS, lookups.get_snapshot, policies.SHOW_SNAPSHOT, *_each)

urlpatterns = [
    *(route(template, Backups, missing=_BACKUPS) for template in ("backups", "backups/detail")),
    *(subtree(template, Refused, missing=missing) for template, missing in _ROUTES.items()),
]
