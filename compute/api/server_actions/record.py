"""Change what is recorded of a server: its lock, its state and its security groups."""

from typing import Any

from cloudsite.core.http import ApiRequest, Version
from cloudsite.core.http.actions import ANYTHING, optional
from cloudsite.core.http.parameters import FILLED_TEXT
from cloudsite.core.http.schemas import Definition, wrapped
from compute import versions
from compute.actions import editing, networking
from compute.api.server_actions.registry import server_action
from compute.policies import server_actions as policies

_STATE = wrapped("state", {"type": "string", "enum": ["active", "error"]})
_GROUP = wrapped("name", FILLED_TEXT)


def _lock(version: Version) -> Definition:
    return optional({"locked_reason": FILLED_TEXT}) if version >= versions.LOCKED_REASON else ANYTHING


@server_action("lock", _lock, policy=policies.LOCK)
def lock(request: ApiRequest, server_id: str, arguments: Any) -> None:
    takes_reason = arguments and request.microversion >= versions.LOCKED_REASON
    editing.lock(request.caller, server_id, arguments["locked_reason"] if takes_reason else None)


@server_action("os-resetState", _STATE, policy=policies.RESET_STATE)
def reset_state(request: ApiRequest, server_id: str, arguments: Any) -> None:
    editing.reset_state(request.caller, server_id, to_error=arguments["state"] == "error")


@server_action("addSecurityGroup", _GROUP, policy=policies.ADD_SECURITY_GROUP)
def add_security_group(request: ApiRequest, server_id: str, arguments: Any) -> None:
    networking.add_security_group(request.caller, server_id, arguments["name"])


@server_action("removeSecurityGroup", _GROUP, policy=policies.REMOVE_SECURITY_GROUP)
def remove_security_group(request: ApiRequest, server_id: str, arguments: Any) -> None:
    networking.remove_security_group(request.caller, server_id, arguments["name"])
