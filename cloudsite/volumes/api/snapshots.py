"""Snapshots of volumes."""

from functools import partial
from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.actions import Actions, ActionView
from cloudsite.core.http.parameters import as_boolean, nullable
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies, versions
from cloudsite.volumes.actions import snapshots
from cloudsite.volumes.api import lists
from cloudsite.volumes.api.schemas import METADATA, NAMES, OPTIONAL_BOOLEAN, OPTIONAL_TEXT, names_in
from cloudsite.volumes.api.service import VolumeView, snapshot_owner
from cloudsite.volumes.models import Snapshot
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.queries.lists import SNAPSHOTS
from cloudsite.volumes.states import Status

_NEW = {**NAMES, "volume_id": OPTIONAL_TEXT, "force": OPTIONAL_BOOLEAN, "metadata": nullable(METADATA)}
CREATE = Schema(wrapped("snapshot", object_of(_NEW, "volume_id")))
UPDATE = Schema(wrapped("snapshot", object_of(NAMES)))
ACTIONS = Actions("snapshot", snapshot_owner)

_STATUSES = Status.CREATING, Status.AVAILABLE, Status.DELETING, Status.ERROR, Status.ERROR_DELETING


def present(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "id": snapshot.id,
        "name": snapshot.name,
        "description": snapshot.description,
        "status": snapshot.status,
        "size": snapshot.size,
        "volume_id": snapshot.volume_id,
        "metadata": snapshot.metadata,
        "created_at": precise_time(snapshot.created_at),
        "updated_at": precise_time(snapshot.updated_at),
    }


def _detailed(request: ApiRequest, snapshot: Snapshot) -> dict[str, Any]:
    shown = {
        **present(snapshot),
        "os-extended-snapshot-attributes:project_id": snapshot.project_id,
        "os-extended-snapshot-attributes:progress": "100%" if snapshot.status == Status.AVAILABLE else "0%",
    }
    if request.microversion >= versions.GROUP_SNAPSHOT_ID:
        shown["group_snapshot_id"] = None
    if request.microversion >= versions.SNAPSHOT_USER:
        shown["user_id"] = snapshot.user_id
    return shown


class Snapshots(VolumeView):
    @endpoint(policy=policies.LIST_SNAPSHOTS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, SNAPSHOTS, "snapshots", present)

    @endpoint(policy=policies.CREATE_SNAPSHOT, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        """A volume that is in use needs `force`."""
        fields = request.json(CREATE)["snapshot"]
        about = names_in(fields) | {"metadata": fields.get("metadata")}
        force = as_boolean(fields.get("force"))
        snapshot = snapshots.create(request.caller, str(fields["volume_id"]), about, force=force)
        return Response({"snapshot": present(snapshot)}, status=202)


class SnapshotDetails(VolumeView):
    @endpoint(policy=policies.LIST_SNAPSHOTS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, SNAPSHOTS, "snapshots", partial(_detailed, request))


class OneSnapshot(VolumeView):
    @endpoint(policy=policies.SHOW_SNAPSHOT, target=snapshot_owner)
    def get(self, request: ApiRequest, snapshot_id: str) -> Response:
        return Response({"snapshot": _detailed(request, lookups.get_snapshot(request.caller, snapshot_id))})

    @endpoint(policy=policies.UPDATE_SNAPSHOT, target=snapshot_owner, body=UPDATE)
    def put(self, request: ApiRequest, snapshot_id: str) -> Response:
        changes = names_in(request.json(UPDATE)["snapshot"])
        return Response({"snapshot": present(snapshots.update(request.caller, snapshot_id, changes))})

    @endpoint(policy=policies.DELETE_SNAPSHOT, target=snapshot_owner, status=202)
    def delete(self, request: ApiRequest, snapshot_id: str) -> None:
        snapshots.delete(request.caller, snapshot_id)


@ACTIONS.add(
    "os-reset_status", wrapped("status", {"enum": [*map(str, _STATUSES)]}), policy=policies.RESET_SNAPSHOT
)
def reset(request: ApiRequest, snapshot_id: str, arguments: Any) -> None:
    snapshots.reset(request.caller, snapshot_id, Status(arguments["status"]))


@ACTIONS.add("os-force_delete", policy=policies.FORCE_DELETE_SNAPSHOT)
def force_delete(request: ApiRequest, snapshot_id: str, arguments: Any) -> None:
    snapshots.delete(request.caller, snapshot_id, force=True)


class SnapshotAction(ActionView, VolumeView):
    actions = ACTIONS

    @ACTIONS.endpoint
    def post(self, request: ApiRequest, snapshot_id: str) -> Response:
        """Act on a snapshot."""
        return self.act(snapshot_id)


urlpatterns = [
    route("snapshots", Snapshots),
    route("snapshots/detail", SnapshotDetails),
    route("snapshots/{snapshot_id}", OneSnapshot),
    route("snapshots/{snapshot_id}/action", SnapshotAction),
]
