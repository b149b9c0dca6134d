from typing import Any

from cloudsite.core.http import ApiRequest
from cloudsite.core.http.schemas import object_of
from compute.actions import power
from compute.api.server_actions.registry import server_action
from compute.policies import servers as policies

_REBOOT_TYPE = {"type": "string", "enum": ["HARD", "Hard", "hard", "SOFT", "Soft", "soft"]}


@server_action("os-start", policy=policies.START)
def start(request: ApiRequest, server_id: str, arguments: Any) -> None:
    power.start(request.caller, server_id)


@server_action("os-stop", policy=policies.STOP)
def stop(request: ApiRequest, server_id: str, arguments: Any) -> None:
    power.stop(request.caller, server_id)


@server_action("reboot", object_of({"type": _REBOOT_TYPE}, "type"), policy=policies.REBOOT)
def reboot(request: ApiRequest, server_id: str, arguments: Any) -> None:
    power.reboot(request.caller, server_id, hard=arguments["type"].upper() == "HARD")
