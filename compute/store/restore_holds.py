"""The hold on a database that was restored beside newer ones, until the audit has mended the differences.

On hold, nothing is given away or destroyed on its word alone. The control database gives out no address
or volume, and lets no host be forgotten. A cell syncs no guest and reclaims no server. The hold on
volumes begins with that of the control database, and the audit ends it once it has seen every guest.
"""

from cloudsite.core.db import CONTROL, DatabaseUnavailable, transaction
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.models import Hold
from compute.store import restore_counters


def is_on(database: str) -> bool:
    return Hold.objects.using(database).exists()


def is_on_or_due(database: str, cell: str) -> bool:
    """`database` is `cell` or the control database. A hold is due if it is behind the other one."""
    return is_on(database) or all(database in each.behind for each in restore_counters.compare([cell]))


def was_restored(cell: str) -> bool:
    """It or the control database. A cell that does not answer is an outage, to be waited out."""
    if is_on(cell) or is_on(CONTROL):
        return True
    for each in restore_counters.compare([cell]):
        return bool(each.behind)
    raise DatabaseUnavailable(cell)


def begin(database: str) -> None:
    Hold.objects.using(database).create()
    if database == CONTROL:
        network.hold_addresses(True)
        volumes.hold_volumes(True)


def end(database: str) -> None:
    with transaction(database):
        Hold.objects.using(database).delete()
        if database == CONTROL:
            network.hold_addresses(False)
