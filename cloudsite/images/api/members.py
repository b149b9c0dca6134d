"""The projects that an image is shared with."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.schemas import object_of
from cloudsite.images import actions, policies, queries
from cloudsite.images.api import schemas
from cloudsite.images.api.service import ImageView
from cloudsite.images.models import Member, MemberStatus

_PROJECT = {"type": "string", "minLength": 1, "maxLength": 255, "pattern": "^[^/]+$"}
_NEW = Schema(object_of({"member": _PROJECT}, "member"))
_ANSWER = Schema(object_of({"status": schemas.MEMBER_STATUS, "member": _PROJECT}, "status"))


def present(member: Member) -> dict[str, Any]:
    return {
        "image_id": member.image_id,
        "member_id": member.project_id,
        "status": member.status,
        "created_at": member.created_at,
        "updated_at": member.updated_at,
        "schema": "/v2/schemas/member",
    }


class Members(ImageView):
    @endpoint(policy=policies.LIST_MEMBERS, deferred=True)
    def get(self, request: ApiRequest, image_id: str) -> Response:
        found = queries.members(request.caller, image_id)
        return Response({"members": list(map(present, found)), "schema": "/v2/schemas/members"})

    @endpoint(policy=policies.ADD_MEMBER, deferred=True, body=_NEW)
    def post(self, request: ApiRequest, image_id: str) -> Response:
        return Response(present(actions.add_member(request.caller, image_id, request.json(_NEW)["member"])))


class OneMember(ImageView):
    @endpoint(policy=policies.SHOW_MEMBER, deferred=True)
    def get(self, request: ApiRequest, image_id: str, member_id: str) -> Response:
        return Response(present(queries.member(request.caller, image_id, member_id)))

    @endpoint(policy=policies.ANSWER, deferred=True, body=_ANSWER)
    def put(self, request: ApiRequest, image_id: str, member_id: str) -> Response:
        status = MemberStatus(request.json(_ANSWER)["status"])
        return Response(present(actions.answer(request.caller, image_id, member_id, status)))

    @endpoint(policy=policies.DELETE_MEMBER, deferred=True)
    def delete(self, request: ApiRequest, image_id: str, member_id: str) -> None:
        actions.remove_member(request.caller, image_id, member_id)
