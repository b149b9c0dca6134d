"""Give a token for a server's screen or serial port. The console proxy takes it from there."""

from cloudsite.core.policy import Caller
from compute import console_urls
from compute.models import ConsoleKind
from compute.policies import consoles as policies
from compute.queries import console_access, servers
from compute.store import console_tokens
from compute.store.drivers import for_request


def issue_token(caller: Caller, server_id: str, kind: ConsoleKind) -> str:
    server = servers.get(caller, server_id, policies.OPEN)
    console_urls.proxy()  # Refuses if there is none.
    host = console_access.host_of(server)
    if kind is ConsoleKind.SCREEN:
        with for_request(host) as driver:
            driver.check_screen(server.uuid)
    return console_tokens.issue(server.uuid, kind, caller.user_id, caller.project_id, caller.roles)
