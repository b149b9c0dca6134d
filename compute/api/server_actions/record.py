from typing import Any

from cloudsite.core.http import ApiRequest, Version
from cloudsite.core.http.schemas import Definition, object_of
from compute import versions
from compute.actions import editing
from compute.api.server_actions.registry import ANYTHING, optional, server_action
from compute.policies import server_actions as policies

_REASON = {"type": "string", "minLength": 1, "maxLength": 255}


def _lock(version: Version) -> Definition:
    return optional({"locked_reason": _REASON}) if version >= versions.LOCKED_REASON else ANYTHING


@server_action("lock", _lock, policy=policies.LOCK)
def lock(request: ApiRequest, server_id: str, arguments: Any) -> None:
    takes_reason = arguments and request.microversion >= versions.LOCKED_REASON
    editing.lock(request.caller, server_id, arguments["locked_reason"] if takes_reason else None)


@server_action("unlock", policy=policies.UNLOCK)
def unlock(request: ApiRequest, server_id: str, arguments: Any) -> None:
    editing.unlock(request.caller, server_id)


@server_action(
    "os-resetState",
    object_of({"state": {"type": "string", "enum": ["active", "error"]}}, "state"),
    policy=policies.RESET_STATE,
)
def reset_state(request: ApiRequest, server_id: str, arguments: Any) -> None:
    editing.reset_state(request.caller, server_id, to_error=arguments["state"] == "error")
