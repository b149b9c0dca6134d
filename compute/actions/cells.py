"""Add, close, open and remove cells. Running processes see each change within a second."""

from cloudsite.core.db import CELL0, CONTROL, cells, lock, transaction
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.policy import Caller
from compute.actions import hosts
from compute.models import HostMapping, InstanceMapping
from compute.policies import cells as policies


def add(caller: Caller, name: str, url: str) -> Cell:
    """The database must exist. Its tables are created, and its URL is stored encrypted."""
    caller.require(policies.CHANGE)
    return cells.register(name, url)


def set_disabled(caller: Caller, name: str, disabled: bool) -> None:
    """A disabled cell takes no new servers, and serves those that it has. It need not be up for this."""
    caller.require(policies.CHANGE)
    _require_ordinary(name, "disabled or enabled")
    Cell.objects.filter(name=name).update(disabled=disabled)
    cells.refresh()


def remove(caller: Caller, name: str) -> None:
    """Forget a cell and its hosts. Its database is not touched, so a cell that is lost for good can go."""
    caller.require(policies.CHANGE)
    _require_ordinary(name, "removed")
    with transaction(CONTROL):
        lock(hosts.INVENTORY_LOCK)
        mappings = InstanceMapping.objects.filter(cell=name)
        if count := mappings.alive().count():
            raise Conflict(f"Cell {name} holds {count} servers. Delete them first.")
        # A boot that is racing with this has claimed a host, which is then refused; or it finds none.
        hosts.unmap(HostMapping.objects.filter(cell=name).order_by("pk"))
        mappings.delete()
        Cell.objects.filter(name=name).delete()
    cells.refresh()


def _require_ordinary(name: str, change: str) -> None:
    cells.find(name)
    if name == CELL0:
        raise BadRequest(f"{CELL0} holds the servers that no host took, and cannot be {change}.")
