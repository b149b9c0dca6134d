from typing import Any

from cloudsite.core.http import ApiRequest
from compute.actions import deletion
from compute.api.server_actions.registry import server_action
from compute.policies import servers as policies


@server_action("restore", policy=policies.RESTORE)
def restore(request: ApiRequest, server_id: str, arguments: Any) -> None:
    deletion.restore(request.caller, server_id)


@server_action("forceDelete", policy=policies.FORCE_DELETE)
def force_delete(request: ApiRequest, server_id: str, arguments: Any) -> None:
    deletion.force_delete(request.caller, server_id)
