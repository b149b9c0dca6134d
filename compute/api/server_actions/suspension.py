from typing import Any

from cloudsite.core.http import ApiRequest
from compute.actions import suspension
from compute.api.server_actions.registry import server_action


@server_action("suspend")
def suspend(request: ApiRequest, server_id: str, arguments: Any) -> None:
    suspension.suspend(request.caller, server_id)


@server_action("resume")
def resume(request: ApiRequest, server_id: str, arguments: Any) -> None:
    suspension.resume(request.caller, server_id)
