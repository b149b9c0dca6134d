"""The registry of server actions. `cloudsite.core.http.actions` says how to write one."""

from collections.abc import Callable
from typing import Any

from cloudsite.core.http import ApiRequest, Response
from cloudsite.core.http.actions import Actions, ActionView
from cloudsite.core.policy import Caller, Policy
from compute.api.service import ComputeView, server_owner

ACTIONS = Actions("server", server_owner)
server_action = ACTIONS.add
registered = ACTIONS.registered


def plain_action(name: str, policy: Policy, action: Callable[[Caller, str], object]) -> None:
    """Register an action that takes no arguments and answers 202. `action` is given the server's id."""

    @server_action(name, policy=policy)
    def handle(request: ApiRequest, server_id: str, arguments: Any) -> None:
        action(request.caller, server_id)


class ServerAction(ActionView, ComputeView):
    actions = ACTIONS

    @ACTIONS.endpoint
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Act on a server."""
        return self.act(server_id)
