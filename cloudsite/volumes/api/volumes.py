"""Create, list, show, change and delete volumes."""

from functools import partial
from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import INTEGER, as_boolean, as_integer, nullable
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies, versions
from cloudsite.volumes.actions import volumes as actions
from cloudsite.volumes.actions.orders import Order
from cloudsite.volumes.api import lists
from cloudsite.volumes.api.schemas import METADATA, NAMES, OPTIONAL_BOOLEAN, OPTIONAL_TEXT, names_in
from cloudsite.volumes.api.service import VolumeView, links, pool_name, volume_owner
from cloudsite.volumes.errors import NotOffered
from cloudsite.volumes.models import Attachment, Volume
from cloudsite.volumes.queries import lists as queries
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.states import AttachStatus

_HINTS = "OS-SCH-HNT:scheduler_hints"
_NOT_OFFERED = {
    "backup_id": "backups",
    "consistencygroup_id": "consistency groups",
    "group_id": "groups of volumes",
    "source_replica": "replication",
}
_MIGRATION = ("migration_status", "os-vol-mig-status-attr:migstat", "os-vol-mig-status-attr:name_id")
_REFERENCES = ("imageRef", "image_id", "snapshot_id", "source_volid", "volume_type", "availability_zone")
_NEW = {
    **NAMES,
    **dict.fromkeys((*_REFERENCES, *_NOT_OFFERED), OPTIONAL_TEXT),
    "size": nullable(INTEGER),
    "metadata": nullable(METADATA),
    "multiattach": OPTIONAL_BOOLEAN,
    # Older clients send these with every volume.
    "status": {"enum": ["creating"]},
    "attach_status": {"enum": ["detached"]},
    "user_id": {"type": "null"},
    "project_id": {"type": "null"},
}
CREATE = Schema(object_of({"volume": object_of(_NEW), _HINTS: {"type": ["object", "null"]}}, "volume"))
UPDATE = Schema(wrapped("volume", object_of({**NAMES, "metadata": METADATA})))


def present(request: ApiRequest, volume: Volume) -> dict[str, Any]:
    attachment: Attachment | None = getattr(volume, "attachment", None)
    is_attached = attachment and attachment.status in (AttachStatus.ATTACHED, AttachStatus.DETACHING)
    shown = {
        **_brief(request, volume),
        "description": volume.description,
        "status": volume.status,
        "size": volume.size,
        "availability_zone": volume.zone,
        "volume_type": volume.type.name,
        "metadata": volume.metadata,
        "bootable": "true" if volume.bootable else "false",
        "attachments": [_attachment(attachment)] if attachment and is_attached else [],
        "snapshot_id": volume.snapshot_id,
        "source_volid": volume.source_volume_id,
        "user_id": volume.user_id,
        "created_at": precise_time(volume.created_at),
        "updated_at": precise_time(volume.updated_at),
        "encrypted": False,
        "multiattach": False,
        "replication_status": None,
        "consistencygroup_id": None,
    }
    if request.microversion >= versions.GROUP_ID:
        shown["group_id"] = None
    return shown


def _detailed(request: ApiRequest, volume: Volume) -> dict[str, Any]:
    shown, may = present(request, volume), partial(request.caller.may, project_id=volume.project_id)
    if volume.image_metadata and may(policies.SHOW_IMAGE_METADATA):
        shown["volume_image_metadata"] = volume.image_metadata
    if may(policies.SHOW_PROJECT):
        shown["os-vol-tenant-attr:tenant_id"] = volume.project_id
    if may(policies.SHOW_HOST):
        shown["os-vol-host-attr:host"] = pool_name(volume.backend) if volume.backend else None
        shown |= dict.fromkeys(_MIGRATION)
        if request.microversion >= versions.PROVIDER_ID:
            shown["provider_id"] = volume.disk
    return shown


def _brief(request: ApiRequest, volume: Volume) -> dict[str, Any]:
    return {"id": volume.id, "name": volume.name, "links": links(request, "volumes", volume.id)}


def _attachment(attachment: Attachment) -> dict[str, Any]:
    return {
        "id": attachment.volume_id,
        "attachment_id": attachment.id,
        "volume_id": attachment.volume_id,
        "server_id": attachment.server_id,
        "host_name": attachment.host_name,
        "device": attachment.device,
        "attached_at": precise_time(attachment.attached_at),
    }


class Volumes(VolumeView):
    @endpoint(policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, queries.VOLUMES, "volumes", partial(_brief, request))

    @endpoint(policy=policies.CREATE, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        volume = actions.create(request.caller, _order(request.json(CREATE)))
        return Response({"volume": present(request, volume)}, status=202)


class VolumeDetails(VolumeView):
    @endpoint(policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, queries.VOLUMES, "volumes", partial(_detailed, request))


class Summary(VolumeView):
    """How many volumes there are, and their total size in GiB."""

    @endpoint(since=versions.SUMMARY, policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        filters = lists.filters_at(request.microversion, queries.VOLUMES)
        wanted = lists.read(request, filters, queries.VOLUMES.sortable)
        count, size = queries.totals(request.caller, wanted)
        summary: dict[str, Any] = {"total_count": count, "total_size": size}
        if request.microversion >= versions.SUMMARY_METADATA:
            summary["metadata"] = queries.metadata_values(request.caller, wanted)
        return Response({"volume-summary": summary})


class OneVolume(VolumeView):
    @endpoint(policy=policies.SHOW, target=volume_owner)
    def get(self, request: ApiRequest, volume_id: str) -> Response:
        return Response({"volume": _detailed(request, lookups.get_volume(request.caller, volume_id))})

    @endpoint(policy=policies.UPDATE, target=volume_owner, body=UPDATE)
    def put(self, request: ApiRequest, volume_id: str) -> Response:
        fields = request.json(UPDATE)["volume"]
        changes = names_in(fields) | ({"metadata": fields["metadata"]} if "metadata" in fields else {})
        return Response({"volume": present(request, actions.update(request.caller, volume_id, changes))})

    @endpoint(policy=(policies.DELETE, policies.FORCE_DELETE), deferred=True, status=202)
    def delete(self, request: ApiRequest, volume_id: str) -> None:
        """`cascade` deletes its snapshots too."""
        cascade = bool(request.flag("cascade"))
        if request.microversion >= versions.FORCED_DELETE and request.flag("force"):
            actions.force_delete(request.caller, volume_id, policies.FORCE_DELETE, cascade=cascade)
        else:
            actions.delete(request.caller, volume_id, cascade=cascade)


def _order(body: dict[str, Any]) -> Order:
    fields = body["volume"]
    for name, feature in _NOT_OFFERED.items():
        if fields.get(name):
            raise NotOffered(feature, f"Leave out {name}.")
    if as_boolean(fields.get("multiattach")):
        raise NotOffered("multi-attach", "A volume has one writer.")
    if body.get(_HINTS):
        raise NotOffered("scheduler hints for volumes", "A volume type chooses the back end.")
    size = fields.get("size")
    return Order(
        size=None if size is None else as_integer("volume.size", size, 1),
        image_id=fields.get("imageRef") or fields.get("image_id") or None,
        snapshot_id=fields.get("snapshot_id") or None,
        source_volume_id=fields.get("source_volid") or None,
        volume_type=fields.get("volume_type") or None,
        zone=fields.get("availability_zone") or None,
        metadata=fields.get("metadata") or {},
        **names_in(fields),
    )


urlpatterns = [
    route("volumes", Volumes),
    route("volumes/detail", VolumeDetails),
    route("volumes/summary", Summary),
    route("volumes/{volume_id}", OneVolume),
]
