"""The actions on a volume. `attachments` and `refusals` add theirs."""

from typing import Any
from uuid import UUID

from cloudsite.core.http import ApiRequest, Response, Version, route, schemas
from cloudsite.core.http.actions import Actions, ActionView
from cloudsite.core.http.parameters import BOOLEAN, FILLED_TEXT, INTEGER, as_boolean, as_integer
from cloudsite.core.http.schemas import Definition, object_of, wrapped
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies, versions
from cloudsite.volumes.actions import metadata, volumes
from cloudsite.volumes.api.schemas import METADATA, OPTIONAL_BOOLEAN
from cloudsite.volumes.api.service import VolumeView, volume_owner
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.states import Status

ACTIONS = Actions("volume", volume_owner)

_NUMBER = {"type": "string", "pattern": "^[0-9]{1,9}$"}
_IMAGE_METADATA = {**METADATA, "properties": {"min_ram": _NUMBER, "min_disk": _NUMBER}}
_RETYPE = object_of(
    {"new_type": FILLED_TEXT, "migration_policy": {"enum": ["never", "on-demand", None]}}, "new_type"
)
_RESET = {
    "status": {"enum": [each for each in map(str, Status) if each != Status.AWAITING_TRANSFER]},
    "attach_status": {"enum": ["attached", "detached"]},
    "migration_status": {"enum": ["none", None]},
}


@ACTIONS.add("os-extend", wrapped("new_size", INTEGER), policy=policies.EXTEND, deferred=True)
def extend(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    size = as_integer("os-extend.new_size", arguments["new_size"], 1)
    volumes.extend(
        request.caller, volume_id, size, even_in_use=request.microversion >= versions.EXTEND_IN_USE
    )


@ACTIONS.add("revert", wrapped("snapshot_id", schemas.UUID), policy=policies.REVERT, since=versions.REVERT)
def revert(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    volumes.revert(request.caller, volume_id, UUID(arguments["snapshot_id"]))


@ACTIONS.add("os-retype", _RETYPE, policy=policies.RETYPE)
def retype(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    volumes.retype(request.caller, volume_id, arguments["new_type"])


@ACTIONS.add("os-set_bootable", wrapped("bootable", BOOLEAN), policy=policies.UPDATE)
def set_bootable(request: ApiRequest, volume_id: str, arguments: Any) -> Response:
    volumes.update(request.caller, volume_id, {"bootable": as_boolean(arguments["bootable"])})
    return Response(status=200)


@ACTIONS.add("os-update_readonly_flag", wrapped("readonly", BOOLEAN), policy=policies.SET_READ_ONLY)
def set_read_only(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    volumes.set_read_only(request.caller, volume_id, as_boolean(arguments["readonly"]))


@ACTIONS.add("os-show_image_metadata", policy=policies.SHOW_IMAGE_METADATA)
def show_image_metadata(request: ApiRequest, volume_id: str, arguments: Any) -> Response:
    volume = lookups.get_volume(request.caller, volume_id, policies.SHOW_IMAGE_METADATA)
    return Response({"metadata": volume.image_metadata})


@ACTIONS.add(
    "os-set_image_metadata", wrapped("metadata", _IMAGE_METADATA), policy=policies.SET_IMAGE_METADATA
)
def set_image_metadata(request: ApiRequest, volume_id: str, arguments: Any) -> Response:
    edit = metadata.adding(arguments["metadata"])
    return Response(
        {"metadata": metadata.edit_image(request.caller, volume_id, policies.SET_IMAGE_METADATA, edit)}
    )


@ACTIONS.add("os-unset_image_metadata", wrapped("key", FILLED_TEXT), policy=policies.REMOVE_IMAGE_METADATA)
def unset_image_metadata(request: ApiRequest, volume_id: str, arguments: Any) -> Response:
    edit = metadata.removing(arguments["key"])
    metadata.edit_image(request.caller, volume_id, policies.REMOVE_IMAGE_METADATA, edit)
    return Response(status=200)


def _upload_body(version: Version) -> Definition:
    """`force` changes nothing, as in Cinder's default: a volume that is in use is refused."""
    fields: dict[str, Definition] = {
        "image_name": FILLED_TEXT,
        "disk_format": {"enum": ["raw", "qcow2", None]},
        "container_format": {"enum": ["bare", None]},
        "force": OPTIONAL_BOOLEAN,
    }
    if version >= versions.UPLOAD_VISIBILITY:
        fields["visibility"] = {"enum": ["private", "shared", "community", "public", None]}
        fields["protected"] = OPTIONAL_BOOLEAN
    return object_of(fields, "image_name")


@ACTIONS.add("os-volume_upload_image", _upload_body, policy=policies.UPLOAD)
def upload(request: ApiRequest, volume_id: str, arguments: Any) -> Response:
    name, disk_format = arguments["image_name"], arguments.get("disk_format") or "raw"
    visibility, protected = arguments.get("visibility") or "private", as_boolean(arguments.get("protected"))
    volume, image_id = volumes.upload(
        request.caller, volume_id, name, disk_format, visibility=visibility, protected=protected
    )
    shown = {
        "id": volume.id,
        "status": Status.UPLOADING,
        "size": volume.size,
        "display_description": volume.description,
        "volume_type": {"id": volume.type_id, "name": volume.type.name},
        "updated_at": precise_time(volume.updated_at),
        "image_id": image_id,
        "image_name": name,
        "disk_format": disk_format,
        "container_format": "bare",
    }
    if request.microversion >= versions.UPLOAD_VISIBILITY:
        shown |= {"visibility": visibility, "protected": protected}
    return Response({"os-volume_upload_image": shown}, status=202)


@ACTIONS.add("os-reset_status", {**object_of(_RESET), "minProperties": 1}, policy=policies.RESET)
def reset(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    status = Status(arguments["status"]) if "status" in arguments else None
    attached = arguments["attach_status"] == "attached" if "attach_status" in arguments else None
    volumes.reset(request.caller, volume_id, status, attached=attached)


@ACTIONS.add("os-force_delete", policy=policies.FORCE_DELETE_ACTION)
def force_delete(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    volumes.force_delete(request.caller, volume_id, policies.FORCE_DELETE_ACTION)


class VolumeAction(ActionView, VolumeView):
    actions = ACTIONS

    @ACTIONS.endpoint
    def post(self, request: ApiRequest, volume_id: str) -> Response:
        """Act on a volume."""
        return self.act(volume_id)


urlpatterns = [route("volumes/{volume_id}/action", VolumeAction)]
