"""What a console's token gives at this moment, and where its guest is."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import DurationField, ExpressionWrapper, F, QuerySet
from django.db.models.functions import Now

from cloudsite.core.db import using_cell
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.policy import Caller
from cloudsite.identity import service as identity
from compute.drivers import HostUnreachable
from compute.models import ConsoleKind, ConsoleToken, Host, Server
from compute.policies import consoles as policies
from compute.queries.server_rows import ServerRow
from compute.states import Power, State, Task
from compute.store.console_tokens import digest

_ENDED = (State.DELETED, State.SOFT_DELETED)
_ENDING = (Task.DELETING, Task.SOFT_DELETING)


@dataclass(frozen=True, slots=True)
class Access:
    digest: str
    kind: ConsoleKind
    server: UUID
    cell: str
    project_id: str
    """The server's."""
    user_id: str
    """The token's."""
    seconds_left: float


def by_token(token: str) -> Access | None:
    return next(iter(in_force([digest(token)])), None)


def look_up(caller: Caller, token: str) -> Access:
    caller.require(policies.LOOK_UP)
    if access := by_token(token):
        return access
    raise NotFound("The console's token is unknown, or has ended.")


def in_force(digests: Collection[str]) -> list[Access]:
    """Those that have not expired, whose server exists, and whose user could still ask for them.

    It reads only the control database.
    """
    left = ExpressionWrapper(F("expires_at") - Now(), DurationField())
    unexpired = ConsoleToken.objects.filter(pk__in=digests, expires_at__gt=Now())
    alive = unexpired.exclude(mapping__queued_for_delete=True)
    tokens = list(alive.select_related("mapping").annotate(left=left))
    held = identity.roles_in_force({token.user_id for token in tokens})
    found = []
    for token in tokens:
        server = token.mapping
        roles = frozenset(held.get((token.user_id, token.scope_id), ())).intersection(token.roles)
        holder = Caller(token.user_id, token.scope_id, roles, system_scope=token.scope_id is None)
        if roles and holder.may(policies.OPEN, project_id=server.project_id, user_id=server.user_id):
            kind, seconds = ConsoleKind(token.kind), token.left.total_seconds()
            found.append(
                Access(
                    token.digest, kind, server.uuid, server.cell, server.project_id, token.user_id, seconds
                )
            )
    return found


def is_running(server: Server | ServerRow) -> bool:
    has_guest = bool(server.host) and server.power in (Power.RUNNING, Power.PAUSED)
    return has_guest and server.state not in _ENDED and server.task not in _ENDING


def host_of(server: Server) -> Host:
    """Refuses a server that has no console now."""
    host = Host.objects.using(server.cell).filter(name=server.host or "").first()
    if host is None or not is_running(server):
        raise Conflict(f"Instance {server.uuid} is not ready: only a running or paused server has a console.")
    if host.is_down:
        raise HostUnreachable
    return host


def host_for(access: Access) -> Host:
    with using_cell(access.cell):
        if server := _servers([access.server]).first():
            return host_of(server)
    raise Conflict(f"Instance {access.server} is not ready: it has no guest yet.")


def running_on(cell: str, servers: Collection[UUID]) -> dict[UUID, str | None]:
    """The name of the host of each of these that is running."""
    with using_cell(cell):
        return {server.uuid: server.host for server in _servers(servers) if is_running(server)}


def _servers(ids: Collection[UUID]) -> QuerySet[Server]:
    return Server.objects.filter(uuid__in=ids).only("host", "power", "state", "task")
