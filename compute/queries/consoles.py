"""What a guest has written to its serial console. It is read from the host each time."""

import re

from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller
from compute.drivers import HostUnreachable
from compute.models import Host
from compute.policies import servers as policies
from compute.queries import servers
from compute.states import State
from compute.store.drivers import for_request

# A guest must not be able to drive the terminal of whoever reads its log.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def log(caller: Caller, server_id: str, last_lines: int | None = None) -> str:
    server = servers.get(caller, server_id, policies.CONSOLE_OUTPUT)
    host = Host.objects.using(server.cell).filter(name=server.host or "").first()
    if host is None or server.state == State.BUILDING:
        raise Conflict(f"Instance {server.uuid} is not ready: it has no guest, so no console.")
    if host.is_down:
        raise HostUnreachable
    with for_request(host) as driver:
        text = _CONTROL_CHARACTERS.sub("", driver.console_log(server.uuid))
    if last_lines is None:
        return text
    # Clients count lines by splitting at newlines, so a last one would read as one line more.
    return "\n".join(text.removesuffix("\n").split("\n")[-last_lines:]) if last_lines else ""
