"""The records of drains, and where each server stands in one. A drain acts on what its operator sees."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from cloudsite.core.db import transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from compute.models import Drain, DrainStatus, Host, Migration, MigrationStatus, MigrationType, Server
from compute.states import Power, State
from compute.store import migration_queue
from compute.store.action_log import Requester
from compute.store.hosts import publish_status
from compute.store.migrations import IN_PROGRESS, percent

KIND = "compute.drain"
ATTEMPTS = 3
"""The most migrations that one drain asks for one server."""
UNFINISHED = (DrainStatus.RUNNING, DrainStatus.CANCELLING)
COPYING = (MigrationStatus.ACCEPTED, MigrationStatus.MIGRATING, MigrationStatus.CONFIRMING)
"""The statuses of a stopped server's migration while a worker has it in hand."""


class Outcome(StrEnum):
    DUE = "due"
    """The drain has yet to ask for its migration."""
    BUSY = "busy"
    MOVING = "moving"
    MOVED = "moved"
    STAYS = "stays"


@dataclass(frozen=True, slots=True)
class Standing:
    server_id: UUID
    name: str
    outcome: Outcome
    destination: str | None = None
    percent: int = 0
    detail: str = ""
    """What it is doing, or why it stays."""


def begin(found: Host, requester: Requester, reason: str | None) -> Drain:
    """Disable the host and start its drain, or return the one that is under way."""
    name = found.name
    with transaction(found.cell):
        host = Host.objects.select_for_update().get(pk=found.pk)
        begun = Drain.objects.filter(host=name, status__in=UNFINISHED).first()
        if begun and begun.status == DrainStatus.CANCELLING:
            raise Conflict(
                f"The last drain of host {name} is still being cancelled. Try again when it has been."
            )
        if begun is None:
            if host.is_down:
                raise Conflict(
                    f"Host {name} is down, so nothing can be migrated from it. Evacuate its servers."
                )
            begun = Drain.objects.create(
                host=name, user_id=requester.user_id, project_id=requester.project_id
            )
            operations.start(KIND, name, database=host.cell, data={"drain": begun.pk})
        Host.objects.filter(pk=host.pk).update(
            disabled=True,
            disabled_reason=reason or host.disabled_reason or "Disabled for a drain.",
            updated_at=timezone.now(),
        )
    publish_status(host.cell, str(host.uuid))
    return begun


def cancel(cell: str, host: str) -> bool:
    """Returns whether the host had a drain to cancel."""
    with transaction(cell):
        if found := mark_cancelling(cell, host=host):
            operations.request_cancel(cell, kind=KIND, subject=host)
        return found


def mark_cancelling(cell: str, **which: object) -> bool:
    unfinished = Drain.objects.using(cell).filter(status__in=UNFINISHED, **which)
    return bool(unfinished.update(status=DrainStatus.CANCELLING))


def finish(drain: Drain, status: DrainStatus) -> None:
    Drain.objects.filter(pk=drain.pk).update(status=status, finished_at=timezone.now())


def trim(older_than: Any, *, most: int) -> int:
    """Delete up to `most` drains that ended long ago. Returns how many."""
    ended = Drain.objects.filter(finished_at__lt=older_than).order_by("pk").values_list("pk", flat=True)
    return Drain.objects.filter(pk__in=list(ended[:most])).delete()[0]


def standings(drain: Drain) -> list[Standing]:
    """In the order in which they leave."""
    own = Migration.objects.using(drain.cell).filter(drain_id=drain.pk)
    on_host = occupants(drain.cell, drain.host)
    if drain.finished_at:  # The host may have been restored since, and filled again.
        on_host = on_host.filter(created_at__lte=drain.finished_at)
        on_host = on_host.none() if drain.status == DrainStatus.DRAINED else on_host
    # Servers are read first, so that one which is seen at rest has a migration that is seen to have ended.
    concerned = Q(uuid__in=on_host.values("uuid")) | Q(uuid__in=own.values("server_id"))
    servers = largest_first(Server.objects.using(drain.cell).filter(concerned).exclude(state=State.DELETED))
    attempts = defaultdict(list)
    for migration in own.order_by("pk"):
        attempts[migration.server_id].append(migration)
    return [_standing(drain, server, attempts[server.uuid]) for server in servers]


def occupants(cell: str, host: str) -> QuerySet[Server]:
    """With those that have left a copy there, to go back to if their resize is reverted."""
    unconfirmed = Migration.objects.using(cell).filter(source=host, status=MigrationStatus.FINISHED)
    here = Q(host=host) | Q(uuid__in=unconfirmed.values("server_id"))
    return Server.objects.using(cell).filter(here).exclude(state=State.DELETED)


def largest_first(servers: QuerySet[Server]) -> list[Server]:
    """The small ones then fill the gaps. Stopped ones come last, since nobody is waiting on them."""
    rows = servers.defer("user_data", "files")
    return sorted(
        rows, key=lambda each: (each.power == Power.SHUTDOWN, -each.size.memory_mb, each.created_at)
    )


def obstacle(server: Server) -> str | None:
    """Why a drain cannot move a server that is at rest in this state."""
    if server.state in (State.ACTIVE, State.PAUSED, State.STOPPED, State.BUILDING):
        return None
    if server.state == State.RESCUED:
        return "It is in rescue mode. Unrescue it."
    if server.state == State.RESIZED:
        return "Its resize awaits confirming. Confirm or revert it."
    return f"It is {server.status}, and only a running, paused or stopped server can be migrated."


def _standing(drain: Drain, server: Server, attempts: Sequence[Migration]) -> Standing:
    standing = partial(Standing, server.uuid, server.name)
    last = attempts[-1] if attempts else None
    unconfirmed = last and last.status == MigrationStatus.FINISHED and not (last.error or drain.finished_at)
    if last and (last.status in (*IN_PROGRESS, *COPYING) or unconfirmed):
        return standing(Outcome.MOVING, last.destination, percent(last), last.status)
    if last and last.status in (MigrationStatus.COMPLETED, MigrationStatus.CONFIRMED):
        return standing(Outcome.MOVED, last.destination, 100)
    if server.host != drain.host and server.state != State.RESIZED:
        return standing(Outcome.MOVED, server.host, 100)
    if server.task and not drain.finished_at:
        return standing(Outcome.BUSY, detail=server.task)
    if reason := obstacle(server):
        return standing(Outcome.STAYS, detail=reason)
    if drain.status == DrainStatus.RUNNING and len(attempts) < ATTEMPTS and (not last or _was_unlucky(last)):
        return standing(Outcome.DUE)
    if last is None:
        return standing(Outcome.STAYS, detail="The drain ended before its turn.")
    return standing(Outcome.STAYS, detail=last.error or f"Its migration was {last.status}.")


def _was_unlucky(migration: Migration) -> bool:
    """It lost its worker or its destination while it waited, so another try may well succeed."""
    if migration.type != MigrationType.LIVE:
        return False
    lost_destination = migration.status == MigrationStatus.ERROR and migration.destination is not None
    return migration.error == migration_queue.NO_WORKER or (lost_destination and not migration.started_at)
