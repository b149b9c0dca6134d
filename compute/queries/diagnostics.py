"""A running guest's counters. They are read from its host each time."""

from cloudsite.core.errors import Conflict
from cloudsite.core.policy import Caller
from compute.drivers import Diagnostics, HostUnreachable
from compute.models import Host, Server
from compute.policies import server_actions as policies
from compute.queries import servers
from compute.states import State
from compute.store.drivers import for_request


def read(caller: Caller, server_id: str) -> tuple[Server, Diagnostics]:
    server = servers.get(caller, server_id, policies.DIAGNOSTICS)
    host = Host.objects.using(server.cell).filter(name=server.host or "").first()
    if host is None or server.state == State.BUILDING:
        raise Conflict(f"Instance {server.uuid} is not ready: it has no guest, so no diagnostics.")
    if host.is_down:
        raise HostUnreachable
    with for_request(host) as driver:
        return server, driver.diagnostics(server.uuid)
