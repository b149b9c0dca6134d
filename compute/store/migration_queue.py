"""Each source host's queue of live migrations.

The queue is the migrations' own rows in the order of their ids, so it outlives every worker and the broker.
Leaving it is a change of status that names the status it leaves. A worker that starts a migration and an
operator who aborts it therefore cannot both win.
"""

from functools import partial

from django.utils import timezone

from cloudsite.core.db import lock, on_commit, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.options import Option
from compute.models import Migration, MigrationStatus
from compute.store.migrations import UNDER_WAY, WAITING, live_in, update_migration

KIND = "compute.live_migrate"
NOT_BEGUN = (*WAITING, MigrationStatus.PREPARING)
"""The hypervisor knows nothing of it yet."""
ABORTED = "It was aborted."
ABORT_ACTION = "live_migration_cancel"
NO_WORKER = "The last worker of its cell shut down while it was queued."

MAX_CONCURRENT = Option(
    "max_concurrent_live_migrations", 1, "Live migrations that leave one host at once. 0 is no limit."
)


def admit(migration: Migration) -> bool:
    """Give a queued migration a place, if its turn has come. Call it in a transaction on its cell."""
    if (places := MAX_CONCURRENT.value) > 0:
        lock(f"migration queue:{migration.source}")
        others = live_in(migration.cell).filter(source=migration.source).exclude(pk=migration.pk)
        if (others.filter(pk__lt=migration.pk) | others.filter(status__in=UNDER_WAY)).count() >= places:
            return False
    return update_migration(migration, only_from=(MigrationStatus.QUEUED,), status=MigrationStatus.PREPARING)


def mark_aborted(migration: Migration) -> None:
    """One that has not begun is cancelled there and then. One that runs is, if its host stops it in time."""
    if not update_migration(migration, only_from=NOT_BEGUN, status=MigrationStatus.CANCELLED, error=ABORTED):
        running = Migration.objects.using(migration.cell).filter(
            pk=migration.pk, status=MigrationStatus.RUNNING
        )
        if running.filter(post_copy=None).update(error=ABORTED, updated_at=timezone.now()):
            migration.error = ABORTED
        elif running.exists():
            raise Conflict(
                f"Migration {migration.pk} has switched to post-copy, so it cannot be aborted. "
                "Its guest is on the destination already."
            )


def mark_switched(migration: Migration) -> None:
    """Before the host is told. This and an abort cannot both win."""
    unaborted = Migration.objects.using(migration.cell).filter(pk=migration.pk, error="")
    unaborted.update(post_copy=True, updated_at=timezone.now())
    migration.refresh_from_db()


def cancel_all(cell: str) -> list[str]:
    """Cancel those that have not begun, since no worker is left to run them. Returns their servers."""
    with transaction(cell):
        waiting = live_in(cell).filter(status__in=NOT_BEGUN)
        servers = [str(each.server_id) for each in waiting.select_for_update()]
        waiting.filter(server_id__in=servers).update(
            status=MigrationStatus.CANCELLED, error=NO_WORKER, updated_at=timezone.now()
        )
        operations.request_cancel(cell, kind=KIND, subject__in=servers)
    return servers


def call_next(cell: str, source: str) -> None:
    """Wake those whose turn may have come. After the commit, or two that end at once could deadlock."""
    on_commit(cell, partial(_wake_head, cell, source))


def _wake_head(cell: str, source: str) -> None:
    head = live_in(cell).filter(source=source)[: max(MAX_CONCURRENT.value, 0)]
    for server, status in head.values_list("server_id", "status"):
        if status == MigrationStatus.QUEUED:
            operations.wake(cell, kind=KIND, subject=str(server))
