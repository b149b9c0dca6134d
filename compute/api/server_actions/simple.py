"""The server actions that take no arguments: one for each workflow that names a `policy`."""

from functools import partial
from typing import Any

from cloudsite.core.http import ApiRequest
from cloudsite.core.operations.workflow import kinds
from compute.actions.lifecycle import simple_action
from compute.api.server_actions.registry import server_action
from compute.workflows.server import ServerWorkflow


def _start(workflow: type[ServerWorkflow], request: ApiRequest, server_id: str, arguments: Any) -> None:
    simple_action(workflow, request.caller, server_id)


for _workflow in kinds.values():
    if issubclass(_workflow, ServerWorkflow) and _workflow.policy:
        server_action(_workflow.transition.action, policy=_workflow.policy)(partial(_start, _workflow))
