"""Put on hold a database that is behind the others, though `restore` did not put it there."""

import logging

from baremetal.store.restoring import hold_nodes
from cloudsite.core.db import CONTROL, cells
from compute.store import restore_counters, restoring

log = logging.getLogger(__name__)


def put_on_hold(database: str) -> bool:
    """False if it is not behind."""
    lagging = [each for each in restore_counters.compare(cells.refresh()) if database in each.behind]
    if not lagging:
        return False
    if database != CONTROL:
        restoring.prepare_cell(database)
        return True
    if not all(each.ours.awaited for each in lagging):  # Or else this restore is known already.
        hold_nodes()
    restoring.prepare_control(located=())
    return True


def watch() -> None:
    """A cell that was awaited is left to the audit, so that its return does not stop everyone's boots."""
    comparisons = restore_counters.compare(cells.refresh())
    restore_counters.exchange(comparisons)
    for database in {
        name for each in comparisons for name in each.behind if name != CONTROL or not each.ours.awaited
    }:
        if put_on_hold(database):
            log.error("Database %s has gone back in time, and is on hold. Run `audit --repair`.", database)
