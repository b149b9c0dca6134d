"""A server's volume attachments. Each is known by its volume's id."""

from typing import Any

from cloudsite.core.errors import BadRequest, InvalidField
from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint, route
from cloudsite.core.http.parameters import BOOLEAN, as_boolean, nullable
from cloudsite.core.http.schemas import UUID, object_of, wrapped
from cloudsite.volumes.service import Attachment, Use
from compute import versions
from compute.actions import attaching
from compute.api.server_bodies import Body
from compute.api.server_orders import TAG
from compute.api.service import ComputeView, refuse_unknown_parameters, server_owner
from compute.policies import servers as policies
from compute.queries import attachments

_DEVICE = {"type": ["string", "null"], "pattern": "^/dev/x?[a-z]?d?[a-z]+[0-9]*$", "maxLength": 255}
_NO_SWAP = "Cloudsite does not swap one volume for another. Detach this one, and attach the other."


def _attach(version: Version) -> dict[str, Any]:
    properties: dict[str, Any] = {"volumeId": UUID, "device": _DEVICE}
    if version >= versions.TAGGED_ATTACHMENTS:
        properties["tag"] = TAG
    if version >= versions.DELETE_ON_TERMINATION:
        properties["delete_on_termination"] = BOOLEAN
    return wrapped("volumeAttachment", object_of(properties, "volumeId"))


def _update(version: Version) -> dict[str, Any]:
    properties: dict[str, Any] = {"volumeId": UUID}
    if version >= versions.UPDATE_VOLUME_ATTACHMENT:
        properties |= {"id": UUID, "serverId": UUID, "device": _DEVICE, "tag": nullable(TAG)}
        properties["delete_on_termination"] = BOOLEAN
    return wrapped("volumeAttachment", object_of(properties, "volumeId"))


_ATTACH, _UPDATE = Schema(_attach), Schema(_update)


class VolumeAttachments(ComputeView):
    @endpoint(policy=policies.VOLUMES, deferred=True)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's volumes."""
        refuse_unknown_parameters(request, "limit", "offset")
        first, limit = request.integer("offset") or 0, request.page_size()
        found = attachments.of_server(request.caller, server_id)[first : first + limit]
        return Response({"volumeAttachments": [_shown(request, each) for each in found]})

    @endpoint(policy=policies.ATTACH_VOLUME, deferred=True, body=_ATTACH)
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Attach a volume. As with Nova on libvirt, the `device` is chosen here, whatever was asked for."""
        given = request.json(_ATTACH)["volumeAttachment"]
        use = Use(delete_on_termination=as_boolean(given.get("delete_on_termination")), tag=given.get("tag"))
        shelved_too = request.microversion >= versions.VOLUMES_WHILE_SHELVED
        made = attaching.attach(request.caller, server_id, given["volumeId"], use, shelved_too=shelved_too)
        return Response({"volumeAttachment": _attachment(request, made)})


class OneVolumeAttachment(ComputeView):
    @endpoint(policy=policies.SHOW_VOLUME, target=server_owner)
    def get(self, request: ApiRequest, server_id: str, volume_id: str) -> Response:
        """Show one of a server's volumes."""
        return Response(
            {"volumeAttachment": _shown(request, attachments.get(request.caller, server_id, volume_id))}
        )

    @endpoint(policy=policies.UPDATE_VOLUME, deferred=True, body=_UPDATE, status=202)
    def put(self, request: ApiRequest, server_id: str, volume_id: str) -> None:
        """Change whether a volume is deleted with its server."""
        given = request.json(_UPDATE)["volumeAttachment"]
        found = attachments.get(request.caller, server_id, volume_id, policies.UPDATE_VOLUME)
        now = _attachment(request, found)
        if request.microversion < versions.UPDATE_VOLUME_ATTACHMENT or given["volumeId"].lower() != now["id"]:
            raise BadRequest(_NO_SWAP)
        for name in ("id", "serverId", "device", "tag"):
            if given.get(name, now[name]) != now[name]:
                raise InvalidField(name, "It cannot be changed.")
        delete = as_boolean(given.get("delete_on_termination", found.delete_on_termination))
        attaching.set_delete_on_termination(request.caller, server_id, volume_id, delete)

    @endpoint(policy=policies.DETACH_VOLUME, target=server_owner, status=202)
    def delete(self, request: ApiRequest, server_id: str, volume_id: str) -> None:
        """Detach a volume."""
        shelved_too = request.microversion >= versions.VOLUMES_WHILE_SHELVED
        attaching.detach(request.caller, server_id, volume_id, shelved_too=shelved_too)


def _attachment(request: ApiRequest, attachment: Attachment) -> Body:
    volume, version = str(attachment.volume_id), request.microversion
    body: Body = {
        "id": volume,
        "volumeId": volume,
        "serverId": str(attachment.server_id),
        "device": attachment.device,
    }
    if version >= versions.DEVICE_TAGS_SHOWN:
        body["tag"] = attachment.tag
    if version >= versions.DELETE_ON_TERMINATION:
        body["delete_on_termination"] = attachment.delete_on_termination
    return body


def _shown(request: ApiRequest, attachment: Attachment) -> Body:
    """One row here is both Cinder's attachment and Nova's block device mapping."""
    body = _attachment(request, attachment)
    if request.microversion >= versions.ATTACHMENT_IDS:
        del body["id"]
        body["attachment_id"] = body["bdm_uuid"] = str(attachment.id)
    return body


urlpatterns = [
    route("servers/{server_id}/os-volume_attachments", VolumeAttachments),
    route("servers/{server_id}/os-volume_attachments/{volume_id}", OneVolumeAttachment),
]
