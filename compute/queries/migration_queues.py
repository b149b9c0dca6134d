"""Each host's queue of live migrations, as an operator reads it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import F

from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from compute.models import Migration, MigrationStatus
from compute.policies import migrations as policies
from compute.queries import hosts
from compute.store.migration_queue import KIND, MAX_CONCURRENT
from compute.store.migrations import WAITING, live_in, percent


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    uuid: UUID
    server_id: UUID
    server_name: str
    destination: str | None
    status: str
    position: int | None
    """Among those that wait, from 1. None once it is under way."""
    waits_for: str | None
    percent: int
    user_id: str
    created_at: datetime
    started_at: datetime | None
    task_id: UUID | None = None
    """Its Celery task, for `inspect query_task` and `control revoke`."""


@dataclass(frozen=True, slots=True)
class Queue:
    host: str
    cell: str
    max_concurrent: int
    migrations: list[Entry]


def every(caller: Caller) -> list[Queue]:
    """The hosts that have any, in the cells that answer."""
    caller.require(policies.SHOW_QUEUES)
    by_host: dict[tuple[str, str], list[Migration]] = defaultdict(list)
    for cell, found in scatter(hosts.cells_with_hosts(), _in_progress).available().items():
        for migration in found:
            by_host[cell, migration.source].append(migration)
    return [_queue(cell, host, found) for (cell, host), found in sorted(by_host.items())]


def of_host(caller: Caller, host: str) -> Queue:
    caller.require(policies.SHOW_QUEUES)
    cell = hosts.mapping_named(host).cell
    return _queue(cell, host, scatter([cell], lambda cell: _in_progress(cell, source=host)).complete()[cell])


def _in_progress(cell: str, **which: str) -> list[Migration]:
    rows = live_in(cell).filter(**which).annotate(server_name=F("server__name"))
    found: list[Migration] = list(rows)
    work = operations.unfinished(cell, kind=KIND).values_list("data", "task_id") if found else ()
    task_ids = {data["migration"]: task_id for data, task_id in work}
    for migration in found:
        vars(migration)["task_id"] = task_ids.get(migration.pk)
    return found


def _queue(cell: str, host: str, found: Sequence[Migration]) -> Queue:
    served = any(members.current().workers(cell))
    entries, position = [], 0
    for ahead, migration in enumerate(sorted(found, key=lambda each: each.status in WAITING)):
        waiting = migration.status in WAITING
        position += waiting
        entries.append(
            Entry(
                id=migration.pk,
                uuid=migration.uuid,
                server_id=migration.server_id,
                server_name=vars(migration)["server_name"],
                destination=migration.destination,
                status=migration.status,
                position=position if waiting else None,
                waits_for=_waits_for(migration, ahead) if served else f"a worker for cell {cell}",
                percent=percent(migration),
                user_id=migration.user_id,
                created_at=migration.created_at,
                started_at=migration.started_at,
                task_id=vars(migration)["task_id"],
            )
        )
    return Queue(host, cell, MAX_CONCURRENT.value, entries)


def _waits_for(migration: Migration, ahead: int) -> str | None:
    if migration.status == MigrationStatus.ACCEPTED:
        return "a destination"
    if migration.status == MigrationStatus.PREPARING:
        return "its destination to answer"
    if migration.status == MigrationStatus.RUNNING:
        return "its host to abort it" if migration.error else None
    to_end = ahead - MAX_CONCURRENT.value + 1 if MAX_CONCURRENT.value > 0 else 0
    if to_end <= 0:
        return "a worker to start it"
    return "1 migration to end" if to_end == 1 else f"{to_end} migrations to end"
