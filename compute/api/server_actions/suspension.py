from typing import Any

from cloudsite.core.http import ApiRequest
from compute.actions import suspension
from compute.api.server_actions.registry import server_action
from compute.policies import guests as policies


@server_action("suspend", policy=policies.SUSPEND)
def suspend(request: ApiRequest, server_id: str, arguments: Any) -> None:
    suspension.suspend(request.caller, server_id)


@server_action("resume", policy=policies.RESUME)
def resume(request: ApiRequest, server_id: str, arguments: Any) -> None:
    suspension.resume(request.caller, server_id)
