"""The records of servers' moves, in their cells. `moves` has the control database's side of them."""

from dataclasses import asdict

from django.db.models import QuerySet
from django.utils import timezone

from compute import hardware
from compute.models import EmbeddedFlavor, Migration, MigrationStatus, MigrationType, Server
from compute.store.action_log import Requester

WAITING = (MigrationStatus.ACCEPTED, MigrationStatus.QUEUED)
UNDER_WAY = (MigrationStatus.PREPARING, MigrationStatus.RUNNING)
"""These take up their source's places."""
IN_PROGRESS = WAITING + UNDER_WAY


def create_migration(
    caller: Requester,
    server: Server,
    type: MigrationType,
    flavor: EmbeddedFlavor | None = None,
    machine: hardware.Stored = None,
) -> Migration:
    """A resize gives the `flavor` and the `machine` that the server is to have."""
    return Migration.objects.create(
        server=server,
        type=type,
        source=str(server.host),
        old_flavor=server.flavor,
        new_flavor=asdict(flavor) if flavor else server.flavor,
        old_machine=server.machine,
        new_machine=server.machine if machine is None else machine,
        user_id=caller.user_id,
        project_id=caller.project_id,
    )


def update_migration(
    migration: Migration, *, only_from: tuple[str, ...] | None = None, **values: object
) -> bool:
    """Write these fields, on the instance and in the database, unless its status has left `only_from`."""
    values["updated_at"] = timezone.now()
    row = Migration.objects.using(migration.cell).filter(pk=migration.pk)
    if not (row if only_from is None else row.filter(status__in=only_from)).update(**values):
        return False
    vars(migration).update(values)
    return True


def live_in(cell: str) -> QuerySet[Migration]:
    """The cell's live migrations in progress, in the order that they were asked for."""
    rows = Migration.objects.using(cell).filter(type=MigrationType.LIVE, status__in=IN_PROGRESS)
    return rows.order_by("pk")


def percent(migration: Migration) -> int:
    """By what remains: a guest that keeps writing to its memory is sent more than its size."""
    total = (migration.memory_total or 0) + (migration.disk_total or 0)
    remaining = (migration.memory_remaining or 0) + (migration.disk_remaining or 0)
    return max(100 * (total - remaining) // total, 0) if total else 0
