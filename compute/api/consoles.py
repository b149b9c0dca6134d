"""Remote consoles: a URL for a server's screen or serial port, and the server of a URL's token."""

from functools import partial
from typing import Any

from cloudsite.core.errors import BadRequest, InvalidField
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import object_of, wrapped
from compute import console_urls, versions
from compute.actions import consoles
from compute.api.server_actions.registry import server_action
from compute.api.service import ComputeView, server_owner
from compute.models import ConsoleKind
from compute.policies import consoles as policies
from compute.queries import console_access

_TYPES = {
    "vnc": ["novnc", "xvpvnc"],
    "serial": ["serial"],
    "spice": ["spice-html5"],
    "rdp": ["rdp-html5"],
    "mks": ["webmks"],
}
"""Nova's, by protocol."""
_SERVED = {
    "novnc": (ConsoleKind.SCREEN, console_urls.screen_page),
    "serial": (ConsoleKind.SERIAL, console_urls.websocket),
}
_FIELDS = {
    "protocol": {"type": "string", "enum": list(_TYPES)},
    "type": {"type": "string", "enum": [name for names in _TYPES.values() for name in names]},
}
_CREATE = Schema(wrapped("remote_console", object_of(_FIELDS, "protocol", "type")))


def _present(request: ApiRequest, server_id: str, protocol: str, name: str) -> dict[str, str]:
    if name not in _TYPES[protocol]:
        raise InvalidField("type", f"For {protocol} it is {_TYPES[protocol][0]}.")
    if name not in _SERVED:
        raise BadRequest(f"Unavailable console type {name} ({protocol}). Cloudsite serves novnc and serial.")
    kind, url_with = _SERVED[name]
    return {"type": name, "url": url_with(consoles.issue_token(request.caller, server_id, kind))}


class RemoteConsoles(ComputeView):
    @endpoint(policy=policies.OPEN, target=server_owner, since=versions.REMOTE_CONSOLES, body=_CREATE)
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Get a URL for a server's screen or serial port."""
        asked = request.json(_CREATE)["remote_console"]
        console = _present(request, server_id, asked["protocol"], asked["type"])
        return Response({"remote_console": {"protocol": asked["protocol"], **console}})


class Token(ComputeView):
    @endpoint(policy=policies.LOOK_UP)
    def get(self, request: ApiRequest, token: str) -> Response:
        """Show the server that a console's token is for, and the proxy that takes it."""
        access, proxy = console_access.look_up(request.caller, token), console_urls.proxy()
        if request.microversion < versions.CONSOLE_TOKENS_FOR_ALL:
            raise BadRequest(f"Before {versions.CONSOLE_TOKENS_FOR_ALL}, only RDP's tokens can be looked up.")
        console = {
            "instance_uuid": str(access.server),
            "host": proxy.hostname,
            "port": console_urls.port_of(proxy),
            "internal_access_path": None,
        }
        return Response({"console": console})


def _get_console(protocol: str, request: ApiRequest, server_id: str, arguments: Any) -> Response:
    return Response({"console": _present(request, server_id, protocol, arguments["type"])})


for _action, _protocol in (("os-getVNCConsole", "vnc"), ("os-getSerialConsole", "serial")):
    _arguments = wrapped("type", {"type": "string", "enum": _TYPES[_protocol]})
    _register = server_action(_action, _arguments, policy=policies.OPEN, until=versions.REMOTE_CONSOLES)
    _register(partial(_get_console, _protocol))

urlpatterns = [
    route("servers/{server_id}/remote-consoles", RemoteConsoles),
    route("os-console-auth-tokens/{token}", Token),
]
