"""The server actions that take no arguments. A workflow that names a `policy` gets one by itself."""

from functools import partial

from cloudsite.core.operations.workflow import kinds
from compute.actions import deletion, editing, power, resizing, shelving
from compute.actions.lifecycle import simple_action
from compute.api.server_actions.registry import plain_action
from compute.policies import server_actions, servers
from compute.workflows.server import ServerWorkflow

plain_action("os-start", servers.START, power.start)
plain_action("os-stop", servers.STOP, power.stop)
plain_action("restore", servers.RESTORE, deletion.restore)
plain_action("forceDelete", servers.FORCE_DELETE, deletion.force_delete)
plain_action("unlock", server_actions.UNLOCK, editing.unlock)
plain_action("revertResize", server_actions.REVERT_RESIZE, resizing.revert)
plain_action("shelve", server_actions.SHELVE, shelving.shelve)
plain_action("shelveOffload", server_actions.OFFLOAD, shelving.offload)

for _workflow in kinds.values():
    if issubclass(_workflow, ServerWorkflow) and _workflow.policy:
        plain_action(_workflow.transition.action, _workflow.policy, partial(simple_action, _workflow))
