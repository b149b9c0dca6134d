"""Boot a server from another image to repair it, and go back."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response
from cloudsite.core.http.parameters import TEXT, nullable
from cloudsite.core.http.schemas import UUID, object_of
from compute import versions
from compute.actions import rescuing
from compute.actions.boot import new_password
from compute.api.server_actions.registry import plain_action, server_action
from compute.policies import server_actions as policies

_RESCUE = nullable(object_of({"adminPass": TEXT, "rescue_image_ref": UUID}))


@server_action("rescue", _RESCUE, policy=policies.RESCUE)
def rescue(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    given = arguments or {}
    password = given.get("adminPass") or new_password()
    volume_backed_too = request.microversion >= versions.RESCUE_VOLUME_BACKED
    image = given.get("rescue_image_ref")
    rescuing.rescue(request.caller, server_id, image, password, volume_backed_too=volume_backed_too)
    return Response({"adminPass": password})


plain_action("unrescue", policies.UNRESCUE, rescuing.unrescue)
