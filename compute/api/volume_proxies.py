"""The proxies to the Block Storage service, which 2.36 removed. That service's policies apply."""

from typing import Any

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Paging
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, fallback, route
from cloudsite.core.http.parameters import (
    BOOLEAN,
    INTEGER,
    TEXT,
    as_boolean,
    as_integer,
    nullable,
)
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.values import precise_time
from cloudsite.volumes import service as volumes
from compute import versions
from compute.api.parameters import metadata_of
from compute.api.server_bodies import Body
from compute.api.service import COMPUTE, ComputeView

_UNTIL = versions.NO_PROXY_APIS
_NAMES = dict.fromkeys(("display_name", "display_description"), nullable(TEXT))
_VOLUME = {
    **_NAMES,
    **dict.fromkeys(("snapshot_id", "volume_type", "availability_zone"), nullable(TEXT)),
    "size": INTEGER,
    "metadata": nullable(metadata_of(TEXT)),
}
_NEW_VOLUME = Schema(wrapped("volume", object_of(_VOLUME, "size")))
_NEW_SNAPSHOT = Schema(
    wrapped("snapshot", object_of({**_NAMES, "volume_id": TEXT, "force": BOOLEAN}, "volume_id"))
)


class VolumeDetails(ComputeView):
    @endpoint(policy=volumes.policies.LIST, deferred=True, until=_UNTIL)
    def get(self, request: ApiRequest) -> Response:
        """List volumes."""
        page = volumes.VOLUMES.search(request.caller, _search(request))
        return Response({"volumes": list(map(_volume, page.rows))})


class Volumes(VolumeDetails):
    @endpoint(policy=volumes.policies.CREATE, deferred=True, body=_NEW_VOLUME, until=_UNTIL)
    def post(self, request: ApiRequest) -> Response:
        """Create a volume."""
        given = request.json(_NEW_VOLUME)["volume"]
        order = volumes.Order(
            size=as_integer("size", given["size"], minimum=1),
            snapshot_id=given.get("snapshot_id") or None,
            volume_type=given.get("volume_type"),
            zone=given.get("availability_zone") or None,
            metadata=given.get("metadata") or {},
            **_names(given),
        )
        volume = volumes.create_volume(request.caller, order)
        location = f"{request.base_url}/compute/v2.1/os-volumes/{volume.id}"
        return Response({"volume": _volume(volume)}, headers={"Location": location})


class OneVolume(ComputeView):
    @endpoint(policy=volumes.policies.SHOW, deferred=True, until=_UNTIL)
    def get(self, request: ApiRequest, volume_id: str) -> Response:
        """Show a volume."""
        return Response({"volume": _volume(volumes.get_volume(request.caller, volume_id))})

    @endpoint(policy=volumes.policies.DELETE, deferred=True, status=202, until=_UNTIL)
    def delete(self, request: ApiRequest, volume_id: str) -> None:
        """Delete a volume."""
        volumes.delete_volume(request.caller, volume_id, cascade=False)


class SnapshotDetails(ComputeView):
    @endpoint(policy=volumes.policies.LIST_SNAPSHOTS, deferred=True, until=_UNTIL)
    def get(self, request: ApiRequest) -> Response:
        """List snapshots of volumes."""
        page = volumes.SNAPSHOTS.search(request.caller, _search(request))
        return Response({"snapshots": list(map(_snapshot, page.rows))})


class Snapshots(SnapshotDetails):
    @endpoint(policy=volumes.policies.CREATE_SNAPSHOT, deferred=True, body=_NEW_SNAPSHOT, until=_UNTIL)
    def post(self, request: ApiRequest) -> Response:
        """Take a snapshot of a volume."""
        given = request.json(_NEW_SNAPSHOT)["snapshot"]
        force = as_boolean(given.get("force"))
        snapshot = volumes.create_snapshot(request.caller, given["volume_id"], _names(given), force=force)
        return Response({"snapshot": _snapshot(snapshot)})


class OneSnapshot(ComputeView):
    @endpoint(policy=volumes.policies.SHOW_SNAPSHOT, deferred=True, until=_UNTIL)
    def get(self, request: ApiRequest, snapshot_id: str) -> Response:
        """Show a snapshot of a volume."""
        return Response({"snapshot": _snapshot(volumes.get_snapshot(request.caller, snapshot_id))})

    @endpoint(policy=volumes.policies.DELETE_SNAPSHOT, deferred=True, status=202, until=_UNTIL)
    def delete(self, request: ApiRequest, snapshot_id: str) -> None:
        """Delete a snapshot of a volume."""
        volumes.delete_snapshot(request.caller, snapshot_id)


def _search(request: ApiRequest) -> volumes.Search:
    paging = Paging(request.page_size(), keys=[SortKey("created_at", descending=True)])
    return volumes.Search(paging=paging, offset=request.integer("offset") or 0)


def _names(given: Body) -> dict[str, Any]:
    return {"name": given.get("display_name"), "description": given.get("display_description")}


def _stored(row: volumes.Volume | volumes.Snapshot) -> Body:
    return {
        "id": row.id,
        "status": row.status,
        "size": row.size,
        "createdAt": precise_time(row.created_at),
        "displayName": row.name,
        "displayDescription": row.description,
    }


def _volume(volume: volumes.Volume) -> Body:
    attached: Body = {}  # As in Nova, a volume with no attachment lists an empty one.
    if (held := getattr(volume, "attachment", None)) and held.server_id and held.device:
        attached = {"id": volume.id, "volumeId": volume.id, "serverId": held.server_id, "device": held.device}
    return _stored(volume) | {
        "availabilityZone": volume.zone,
        "volumeType": volume.type.name,
        "snapshotId": volume.snapshot_id,
        "metadata": volume.metadata,
        "attachments": [attached],
    }


def _snapshot(snapshot: volumes.Snapshot) -> Body:
    return _stored(snapshot) | {"volumeId": snapshot.volume_id}


urlpatterns = [
    fallback("os-volumes/", COMPUTE),  # As in Nova, this is a volume with an empty id, and not the list.
    route("os-volumes", Volumes),
    route("os-volumes/detail", VolumeDetails),
    route("os-volumes/{volume_id}", OneVolume),
    route("os-snapshots", Snapshots),
    route("os-snapshots/detail", SnapshotDetails),
    route("os-snapshots/{snapshot_id}", OneSnapshot),
]
