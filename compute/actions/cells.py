"""Add, close, open and remove cells. Running processes see each change within a second."""

from cloudsite.core.db import CELL0, cells, new_cells
from cloudsite.core.db.models import Cell
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.policy import Caller
from compute.models import HostMapping
from compute.policies import cells as policies
from compute.store import cell_records
from compute.store import cells as store
from compute.store.cell_tables import hosts_in, require_table


def add(caller: Caller, name: str, url: str) -> Cell:
    """The database must exist. Its tables are created, and its URL is stored encrypted."""
    caller.require(policies.CHANGE)
    if name not in cells.names() and hosts_in(url):
        raise Conflict("That database holds a cell's hosts already. Each cell needs a database of its own.")
    cell = new_cells.register(name, url)
    cell_records.spread()
    return cell


def move(caller: Caller, name: str, url: str) -> None:
    """Point a cell at its database's new address. The old one need not answer."""
    caller.require(policies.CHANGE)
    cells.find(name)
    ours = set(HostMapping.objects.filter(cell=name).values_list("uuid", flat=True))
    found = hosts_in(url)
    if found is None or not (found & ours if ours else not found):
        raise Conflict(f"That is not the database of cell {name}: it does not hold the cell's hosts.")
    cells.move(name, url)
    cell_records.note(name)
    cell_records.spread()


def set_disabled(caller: Caller, name: str, disabled: bool) -> None:
    """A disabled cell takes no new servers, and serves those that it has. It need not be up for this."""
    caller.require(policies.CHANGE)
    _require_ordinary(name, "disabled or enabled")
    store.set_disabled(name, disabled)


def remove(caller: Caller, name: str) -> None:
    """Forget a cell and its hosts. Its database need not answer."""
    caller.require(policies.CHANGE)
    _require_ordinary(name, "removed")
    store.remove(name)


def require_lost(name: str) -> None:
    """Refuse a cell that `remove_lost` would."""
    if name == CELL0:
        raise BadRequest(f"{CELL0} cannot be removed. Restore it from any backup, with `--only {CELL0}`.")
    if scatter([name], require_table, unexpanded_too=True).answers:
        raise Conflict(f"Cell {name} answers, so it is not lost. Delete its servers, and then remove it.")


def remove_lost(caller: Caller, name: str) -> None:
    """Give up a cell that will not come back. The caller vouches that its hosts are switched off."""
    caller.require(policies.CHANGE)
    require_lost(name)
    store.give_up(name)
    cell_records.spread()


def _require_ordinary(name: str, change: str) -> None:
    cells.find(name)
    if name == CELL0:
        raise BadRequest(f"{CELL0} holds the servers that no host took, and cannot be {change}.")
