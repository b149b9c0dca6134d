from typing import Any

from cloudsite.core.http import ApiRequest
from cloudsite.core.http.schemas import object_of
from compute.actions import networking
from compute.api.server_actions.registry import server_action
from compute.policies import server_actions as policies

_GROUP = object_of({"name": {"type": "string", "minLength": 1, "maxLength": 255}}, "name")


@server_action("addSecurityGroup", _GROUP, policy=policies.ADD_SECURITY_GROUP)
def add_security_group(request: ApiRequest, server_id: str, arguments: Any) -> None:
    networking.add_security_group(request.caller, server_id, arguments["name"])


@server_action("removeSecurityGroup", _GROUP, policy=policies.REMOVE_SECURITY_GROUP)
def remove_security_group(request: ApiRequest, server_id: str, arguments: Any) -> None:
    networking.remove_security_group(request.caller, server_id, arguments["name"])
