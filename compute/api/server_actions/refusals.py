"""Actions that need something that Cloudsite lacks. Each answers 400 and names it."""

from functools import partial
from typing import Any

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest
from compute.api.refusals import REFUSED_ACTIONS
from compute.api.server_actions.registry import server_action
from compute.policies import servers as policies
from compute.queries import servers


def _refuse(reason: str, request: ApiRequest, server_id: str, arguments: Any) -> None:
    servers.locate(request.caller, server_id)
    raise BadRequest(reason)


for _name, _why in REFUSED_ACTIONS.items():
    server_action(_name, policy=policies.SHOW)(partial(_refuse, f"{_name} {_why}."))
