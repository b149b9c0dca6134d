"""Make a database that has just been restored safe to run beside newer ones. The audit mends the rest."""

from collections.abc import Collection

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations import actions as operations
from compute import cell_records, holds, marks
from compute.actions import cells as cell_actions
from compute.models import Drain, DrainStatus, Server
from compute.queries import drains
from compute.store import action_log
from compute.workflows.drain import DrainHost


def prepare_cell(name: str) -> None:
    """The work that was in flight at the backup has ended since, so it is not done again.

    A rebuild would erase the disk a second time.
    """
    holds.begin(name)
    action_log.advance_ids(name)
    busy = Server.objects.using(name).exclude(task=None).values_list("uuid", flat=True)
    operations.revoke(name, subject__in=[str(uuid) for uuid in busy])
    Drain.objects.using(name).filter(status__in=drains.UNFINISHED).update(status=DrainStatus.CANCELLING)
    operations.request_cancel(name, kind=DrainHost.kind)
    marks.level_cell(name)


def prepare_control(*, located: Collection[str]) -> None:
    """Learn from the cells which were added, moved or removed since. Those `located` keep their URLs."""
    holds.begin(CONTROL)
    while news := cell_records.unheard_of():  # A cell that is found may know of more.
        for record in news:
            known = Cell.objects.filter(uuid=record.uuid)
            if record.removed:
                if known.exists():
                    cell_actions.give_up(record.name)
            elif not known.exists():
                Cell.objects.create(
                    name=record.name, uuid=record.uuid, sealed_url=record.sealed_url, expanded_to=RELEASE
                )
                known.update(created_at=record.added_at)
            elif record.name not in located:
                known.update(sealed_url=record.sealed_url)
            cell_records.store(record, CONTROL)
    for name in cells.refresh().keys() & set(located):
        cell_records.note(name)
    cell_records.spread()
    marks.level_control()
