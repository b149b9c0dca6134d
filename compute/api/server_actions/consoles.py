from typing import Any

from cloudsite.core.http import ApiRequest, Response
from cloudsite.core.http.schemas import object_of
from compute.api.parameters import INTEGER, as_integer
from compute.api.server_actions.registry import server_action
from compute.policies import guests as policies
from compute.queries import consoles

_ALL = -1


@server_action(
    "os-getConsoleOutput",
    object_of({"length": {**INTEGER, "type": ["integer", "string", "null"]}}),
    policy=policies.CONSOLE_OUTPUT,
    deferred=True,
)
def console_output(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    length = _ALL if arguments.get("length") is None else as_integer("length", arguments["length"], _ALL)
    return Response({"output": consoles.log(request.caller, server_id, None if length == _ALL else length)})
