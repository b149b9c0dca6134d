"""Reboot a server, and read its console. Starting and stopping are in `simple`."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response
from cloudsite.core.http.parameters import INTEGER, as_integer, nullable
from cloudsite.core.http.schemas import object_of, wrapped
from compute.actions import power
from compute.api.server_actions.registry import server_action
from compute.policies import servers as policies
from compute.queries import consoles

_REBOOT_TYPE = {"type": "string", "enum": ["HARD", "Hard", "hard", "SOFT", "Soft", "soft"]}
_CONSOLE = object_of({"length": nullable(INTEGER)})
_ALL = -1


@server_action("reboot", wrapped("type", _REBOOT_TYPE), policy=policies.REBOOT)
def reboot(request: ApiRequest, server_id: str, arguments: Any) -> None:
    power.reboot(request.caller, server_id, hard=arguments["type"].upper() == "HARD")


@server_action("os-getConsoleOutput", _CONSOLE, policy=policies.CONSOLE_OUTPUT, deferred=True)
def console_output(request: ApiRequest, server_id: str, arguments: Any) -> Response:
    length = _ALL if arguments.get("length") is None else as_integer("length", arguments["length"], _ALL)
    return Response({"output": consoles.log(request.caller, server_id, None if length == _ALL else length)})
