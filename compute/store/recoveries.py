"""The records of recoveries, of each server's restart in one, and of the pauses that operators ask for."""

from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from cloudsite.core.db import transaction
from cloudsite.core.operations import actions as operations
from compute.models import Host, Recovery, RecoveryPause, RecoveryStatus, Restart, RestartStatus, Server
from compute.store import protection

KIND = "compute.recover_host"
RESTORE_KIND = "compute.restore_host"
WHOLE_CELL = ""


def due_among(cell: str, silent: Collection[Host]) -> list[Host]:
    """Those of these hosts that need a recovery, and have none running."""
    if not (silent and protection.is_available()):
        return []
    running = set(operations.unfinished(cell, kind=KIND).values_list("subject", flat=True))
    idle = [host for host in silent if host.name not in running]
    needed = concerned(cell, idle) if idle else ()
    return [host for host in idle if host.name in needed]


def concerned(cell: str, hosts: Collection[Host]) -> set[str | None]:
    """The names of those that have a protected server, or may run the guest of one that waits to restart."""
    unfenced = [host.name for host in hosts if not host.is_fenced]
    waiting = Restart.objects.using(cell).filter(finished_at=None, awaited_host__in=unfenced)
    return {
        *(server.host for server in protection.protected_on(cell, hosts)),
        *waiting.values_list("awaited_host", flat=True),
    }


def begin(host: Host) -> None:
    """In a transaction on its cell."""
    since = {"silent_since": host.unreachable_since or timezone.now()}
    recovery, _ = Recovery.objects.get_or_create(host=host.name, finished_at=None, defaults=since)
    key, lane = f"{KIND} {host.name}", f"recovery of {host.name}"  # Its own lane is full of calls that hang.
    operations.start(KIND, host.name, database=host.cell, data={"recovery": recovery.pk}, key=key, lane=lane)


def wake(cell: str, host: str = WHOLE_CELL) -> None:
    operations.wake(cell, kind=KIND, **{"subject": host} if host else {})


def update(row: Recovery | Restart, **values: object) -> None:
    """Write those of these fields that differ."""
    if changes := {name: value for name, value in values.items() if getattr(row, name) != value}:
        type(row)._default_manager.filter(pk=row.pk).update(**changes)
        vars(row).update(changes)


def finish(recovery: Recovery, status: RecoveryStatus, detail: str = "") -> None:
    now = timezone.now()
    open_restarts(recovery).update(
        status=RestartStatus.DROPPED, detail=detail, awaited_host=None, finished_at=now
    )
    update(recovery, status=status, hold=None, detail=detail, finished_at=now)


def open_restarts(recovery: Recovery) -> QuerySet[Restart]:
    return Restart.objects.filter(recovery=recovery, finished_at=None)


def enlist(recovery: Recovery, servers: Collection[Server]) -> None:
    """Give each a restart. One that was dropped, and is protected again, gets a new one."""
    Restart.objects.filter(recovery=recovery, server__in=servers).delete()
    Restart.objects.bulk_create(Restart(recovery=recovery, server=server) for server in servers)


def pause_of(cell: str, host: str) -> RecoveryPause | None:
    """The cell's, or else the host's own."""
    return RecoveryPause.objects.using(cell).filter(host__in=(WHOLE_CELL, host)).order_by("host").first()


def pause(cell: str, host: str, reason: str | None) -> None:
    with transaction(cell):
        RecoveryPause.objects.update_or_create(host=host, defaults={"reason": reason})
        wake(cell, host)


def resume(cell: str, host: str) -> bool:
    """Returns whether there was such a pause."""
    with transaction(cell):
        was_paused = bool(RecoveryPause.objects.filter(host=host).delete()[0])
        wake(cell, host)
    return was_paused


def trim(older_than: Any, *, most: int) -> int:
    """Delete up to `most` recoveries that ended long ago. Returns how many."""
    old = list(Recovery.objects.filter(finished_at__lt=older_than).values_list("pk", flat=True)[:most])
    Recovery.objects.filter(pk__in=old).delete()
    return len(old)
