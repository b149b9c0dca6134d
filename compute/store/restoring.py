"""Make a database that has just been restored safe to run beside newer ones. The audit mends the rest."""

from collections.abc import Collection

from cloudsite.core.db import CONTROL, cells
from cloudsite.core.db.models import Cell
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.operations import actions as operations
from cloudsite.volumes import service as volumes
from compute.models import Server
from compute.store import action_log, cell_records, drains, restore_counters, restore_holds
from compute.store.cells import give_up


def prepare_cell(name: str) -> None:
    """The work that was in flight at the backup has ended since, so it is not done again.

    A rebuild would erase the disk a second time.
    """
    restore_holds.begin(name)
    action_log.advance_ids(name)
    busy = Server.objects.using(name).exclude(task=None).values_list("uuid", flat=True)
    operations.revoke(name, subject__in=[str(uuid) for uuid in busy])
    drains.mark_cancelling(name)
    operations.request_cancel(name, kind=drains.KIND)
    restore_counters.level_cell(name)


def prepare_control(*, located: Collection[str]) -> None:
    """Learn from the cells which were added, moved or removed since. Those `located` keep their URLs."""
    restore_holds.begin(CONTROL)
    volumes.drop_replacements()
    while news := cell_records.unheard_of():  # A cell that is found may know of more.
        for record in news:
            known = Cell.objects.filter(uuid=record.uuid)
            if record.removed:
                if known.exists():
                    give_up(record.name)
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
    restore_counters.level_control()
