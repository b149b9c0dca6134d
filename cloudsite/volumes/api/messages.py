"""The causes of failures, for the owners of what failed."""

from functools import partial
from typing import Any

from cloudsite.core.http import ApiRequest, Response, endpoint, owner_of, route
from cloudsite.core.values import precise_time
from cloudsite.volumes import policies
from cloudsite.volumes.actions import messages
from cloudsite.volumes.api import lists
from cloudsite.volumes.api.service import VolumeView, links
from cloudsite.volumes.models import Message
from cloudsite.volumes.queries import lists as queries
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.store.messages import KEPT_FOR
from cloudsite.volumes.versions import MESSAGES

message_owner = owner_of(lookups.get_message, "message_id", lookups.owner)


def present(request: ApiRequest, message: Message) -> dict[str, Any]:
    return {
        "id": message.id,
        "event_id": f"VOLUME_{message.resource_type}_{message.action.upper()}",
        "user_message": message.text,
        "message_level": "ERROR",
        "resource_type": message.resource_type,
        "resource_uuid": message.resource_id,
        "request_id": message.request_id,
        "created_at": precise_time(message.created_at),
        "guaranteed_until": precise_time(message.created_at + KEPT_FOR),
        "links": links(request, "messages", message.id),
    }


class Messages(VolumeView):
    @endpoint(since=MESSAGES, policy=policies.LIST_MESSAGES, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return lists.reply(request, queries.MESSAGES, "messages", partial(present, request))


class OneMessage(VolumeView):
    @endpoint(since=MESSAGES, policy=policies.SHOW_MESSAGE, target=message_owner)
    def get(self, request: ApiRequest, message_id: str) -> Response:
        return Response({"message": present(request, lookups.get_message(request.caller, message_id))})

    @endpoint(since=MESSAGES, policy=policies.DELETE_MESSAGE, target=message_owner)
    def delete(self, request: ApiRequest, message_id: str) -> None:
        messages.delete(request.caller, message_id)


urlpatterns = [route("messages", Messages), route("messages/{message_id}", OneMessage)]
