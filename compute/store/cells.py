"""Close, open, remove and give up cells."""

from contextlib import suppress
from uuid import UUID

from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, transaction
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.volumes import service as volumes
from compute.models import Host, HostMapping, InstanceMapping, Move
from compute.store import cell_records, holdings, hosts, stale_guests, undelivered
from compute.store.cell_tables import require_table
from compute.store.inventory_lock import changing_inventory
from placement import service as placement


def set_disabled(name: str, disabled: bool) -> None:
    Cell.objects.filter(name=name).update(disabled=disabled)
    cells.refresh()


def remove(name: str) -> None:
    """Forget a cell that holds no servers, and its hosts."""
    with changing_inventory():
        mappings = InstanceMapping.objects.filter(cell=name)
        if count := mappings.alive().count():
            raise Conflict(
                f"Cell {name} still holds servers ({count}). Delete them first. "
                "If its database is gone for good, use --lost."
            )
        stale_guests.require_nothing_held([host.name for host in HostMapping.objects.filter(cell=name)])
        # A boot that is racing with this has claimed a host, which is then refused; or it finds none.
        hosts.unmap(HostMapping.objects.filter(cell=name).order_by("pk"))
        _forget(name)
    with suppress(DatabaseUnavailable):  # So that the database can be added again.
        require_table(name)
        Host.objects.using(name).all().delete()
    cell_records.spread()


def give_up(name: str) -> None:
    """Forget a cell with its hosts and servers, and free all that they hold. Safe to repeat."""
    Cell.objects.filter(name=name).update(disabled=True)
    mappings = InstanceMapping.objects.filter(cell=name)
    while True:
        for uuid in list(mappings.values_list("uuid", flat=True)):
            forget_server(str(uuid))
        with changing_inventory():
            hosts.evict(HostMapping.objects.filter(cell=name).order_by("pk"))
            if not mappings.exists():  # Or else a boot came between, and was the last that could.
                _forget(name)
                return


def forget_server(uuid: str) -> None:
    """Free the quota, claims, ports and volumes of a server that no cell has any more. The volumes stay."""
    for move in list(Move.objects.filter(mapping=UUID(uuid)).values_list("uuid", flat=True)):
        placement.release(str(move))  # Each on its own, or hosts would be locked out of order.
    with transaction(CONTROL):
        operations.revoke(CONTROL, kind=undelivered.KIND, subject=uuid)
        InstanceMapping.objects.filter(uuid=uuid).delete()
        volumes.spare(uuid)
        holdings.release(uuid)


def _forget(name: str) -> None:
    InstanceMapping.objects.filter(cell=name).delete()
    cell_records.note(name, removed=True)
    Cell.objects.filter(name=name).delete()
