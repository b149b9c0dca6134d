"""Attachments, and the older actions on a volume that came before them.

Here a client only notes where a volume is. Nobody is told how to reach its disk: only Compute attaches one.
"""

from typing import Any, NoReturn

from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, owner_of, route, schemas
from cloudsite.core.http.actions import optional
from cloudsite.core.http.parameters import TEXT
from cloudsite.core.http.schemas import object_of, wrapped
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies
from cloudsite.volumes.actions import attachments
from cloudsite.volumes.api import lists
from cloudsite.volumes.api.schemas import OPTIONAL_TEXT, OPTIONAL_UUID, as_uuid
from cloudsite.volumes.api.service import VolumeView
from cloudsite.volumes.api.volume_actions import ACTIONS
from cloudsite.volumes.errors import NotOffered
from cloudsite.volumes.models import Attachment
from cloudsite.volumes.queries import lists as queries
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.versions import ATTACHMENTS, COMPLETE_ATTACHMENT

NO_CONNECTORS = "connectors or connection details", "Attach the volume to a server through the Compute API."

_CONNECTOR = {"type": ["object", "null"]}
_NEW = {"volume_uuid": schemas.UUID, "instance_uuid": OPTIONAL_UUID, "connector": _CONNECTOR}
CREATE = Schema(wrapped("attachment", object_of(_NEW, "volume_uuid")))
COMPLETE = Schema(wrapped("os-complete", {}))
_ATTACH = {
    "instance_uuid": OPTIONAL_UUID,
    "host_name": OPTIONAL_TEXT,
    "mountpoint": TEXT,
    "mode": {"enum": ["rw", "ro", None]},
}
_FORCE_DETACH = optional({"attachment_id": OPTIONAL_UUID, "connector": _CONNECTOR})

attachment_owner = owner_of(lookups.get_attachment, "attachment_id", lookups.owner)


def _brief(attachment: Attachment) -> dict[str, Any]:
    return {
        "id": attachment.id,
        "status": attachment.status,
        "instance": attachment.server_id,
        "volume_id": attachment.volume_id,
    }


def present(attachment: Attachment) -> dict[str, Any]:
    return {
        **_brief(attachment),
        "attach_mode": "ro" if attachment.read_only else "rw",
        "attached_at": precise_time(attachment.attached_at),
        "detached_at": None,
        "connection_info": {},
    }


class Attachments(VolumeView):
    @endpoint(since=ATTACHMENTS, policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, queries.ATTACHMENTS, "attachments", _brief)

    @endpoint(since=ATTACHMENTS, policy=policies.ATTACH, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        """Reserve a volume. No guest is given it."""
        fields = request.json(CREATE)["attachment"]
        if fields.get("connector"):
            raise NotOffered(*NO_CONNECTORS)
        made = attachments.create(request.caller, fields["volume_uuid"], as_uuid(fields.get("instance_uuid")))
        return Response({"attachment": present(made)})


class AttachmentDetails(VolumeView):
    @endpoint(since=ATTACHMENTS, policy=policies.LIST, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, queries.ATTACHMENTS, "attachments", present)


class OneAttachment(VolumeView):
    @endpoint(since=ATTACHMENTS, policy=policies.SHOW, target=attachment_owner)
    def get(self, request: ApiRequest, attachment_id: str) -> Response:
        return Response({"attachment": present(lookups.get_attachment(request.caller, attachment_id))})

    @endpoint(since=ATTACHMENTS, policy=policies.UPDATE_ATTACHMENT, target=attachment_owner)
    def put(self, request: ApiRequest, attachment_id: str) -> NoReturn:
        """Not served: it takes a connector."""
        lookups.get_attachment(request.caller, attachment_id, policies.UPDATE_ATTACHMENT)
        raise NotOffered(*NO_CONNECTORS)

    @endpoint(since=ATTACHMENTS, policy=policies.DELETE_ATTACHMENT, target=attachment_owner)
    def delete(self, request: ApiRequest, attachment_id: str) -> Response:
        """One that Compute holds is refused. The answer lists the volume's others, and it has none."""
        attachments.delete(request.caller, attachment_id)
        return Response({"attachments": []})


class AttachmentAction(VolumeView):
    @endpoint(
        since=COMPLETE_ATTACHMENT, policy=policies.COMPLETE_ATTACHMENT, target=attachment_owner, body=COMPLETE
    )
    def post(self, request: ApiRequest, attachment_id: str) -> None:
        request.json(COMPLETE)
        attachments.complete(request.caller, attachment_id)


@ACTIONS.add("os-reserve", policy=policies.RESERVE)
def reserve(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    attachments.reserve(request.caller, volume_id)


@ACTIONS.add("os-unreserve", policy=policies.UNRESERVE)
def unreserve(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    attachments.unreserve(request.caller, volume_id)


@ACTIONS.add("os-attach", object_of(_ATTACH, "mountpoint"), policy=policies.MARK_ATTACHED, deferred=True)
def attach(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    server_id, host_name, mode = map(arguments.get, ("instance_uuid", "host_name", "mode"))
    if not (server_id or host_name):
        raise InvalidField("os-attach", "It needs an instance_uuid or a host_name.")
    attachments.attach(
        request.caller,
        volume_id,
        server_id=as_uuid(server_id),
        host_name=host_name,
        device=arguments["mountpoint"],
        read_only=mode and mode == "ro",
    )


@ACTIONS.add("os-begin_detaching", policy=policies.BEGIN_DETACHING)
def begin_detaching(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    attachments.set_detaching(request.caller, volume_id, True)


@ACTIONS.add("os-roll_detaching", policy=policies.ROLL_DETACHING)
def roll_detaching(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    attachments.set_detaching(request.caller, volume_id, False)


@ACTIONS.add("os-detach", optional({"attachment_id": OPTIONAL_UUID}), policy=policies.MARK_DETACHED)
def detach(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    attachments.detach(request.caller, volume_id, as_uuid((arguments or {}).get("attachment_id")))


@ACTIONS.add("os-force_detach", _FORCE_DETACH, policy=policies.FORCE_DETACH, deferred=True)
def force_detach(request: ApiRequest, volume_id: str, arguments: Any) -> None:
    given = arguments or {}
    if given.get("connector"):
        raise NotOffered(*NO_CONNECTORS)
    attachments.detach(request.caller, volume_id, as_uuid(given.get("attachment_id")), force=True)


urlpatterns = [
    route("attachments", Attachments),
    route("attachments/detail", AttachmentDetails),
    route("attachments/{attachment_id}", OneAttachment),
    route("attachments/{attachment_id}/action", AttachmentAction),
]
