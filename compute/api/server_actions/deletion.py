from typing import Any

from cloudsite.core.http import ApiRequest
from compute.actions import deletion
from compute.api.server_actions.registry import server_action


@server_action("restore")
def restore(request: ApiRequest, server_id: str, arguments: Any) -> None:
    deletion.restore(request.caller, server_id)


@server_action("forceDelete")
def force_delete(request: ApiRequest, server_id: str, arguments: Any) -> None:
    deletion.force_delete(request.caller, server_id)
