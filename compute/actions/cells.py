"""Add, close, open and remove cells. Running processes see each change within a second."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from cloudsite.core.db import (
    CELL0,
    CONTROL,
    DatabaseUnavailable,
    aliases,
    cells,
    lock,
    new_cells,
    transaction,
)
from cloudsite.core.db.models import Cell
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from compute import cell_records
from compute.actions import hosts
from compute.models import Host, HostMapping, InstanceMapping, Move
from compute.policies import cells as policies
from compute.queries.cells import require_table
from compute.store import stale_guests, undelivered
from placement import service as placement

_CANDIDATE = "?candidate"  # An alias that no cell can have.


def add(caller: Caller, name: str, url: str) -> Cell:
    """The database must exist. Its tables are created, and its URL is stored encrypted."""
    caller.require(policies.CHANGE)
    if name not in cells.names() and _hosts_in(url):
        raise Conflict("That database holds a cell's hosts already. Each cell needs a database of its own.")
    cell = new_cells.register(name, url)
    cell_records.spread()
    return cell


def move(caller: Caller, name: str, url: str) -> None:
    """Point a cell at its database's new address. The old one need not answer."""
    caller.require(policies.CHANGE)
    cells.find(name)
    ours = set(HostMapping.objects.filter(cell=name).values_list("uuid", flat=True))
    found = _hosts_in(url)
    if found is None or not (found & ours if ours else not found):
        raise Conflict(f"That is not the database of cell {name}: it does not hold the cell's hosts.")
    cells.move(name, url)
    cell_records.note(name)
    cell_records.spread()


def set_disabled(caller: Caller, name: str, disabled: bool) -> None:
    """A disabled cell takes no new servers, and serves those that it has. It need not be up for this."""
    caller.require(policies.CHANGE)
    _require_ordinary(name, "disabled or enabled")
    Cell.objects.filter(name=name).update(disabled=disabled)
    cells.refresh()


def remove(caller: Caller, name: str) -> None:
    """Forget a cell and its hosts. Its database need not answer."""
    caller.require(policies.CHANGE)
    _require_ordinary(name, "removed")
    with transaction(CONTROL):
        lock(hosts.INVENTORY_LOCK)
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
    give_up(name)
    cell_records.spread()


def give_up(name: str) -> None:
    """Forget a cell with its hosts and servers, and free all that they hold. Safe to repeat."""
    Cell.objects.filter(name=name).update(disabled=True)
    mappings = InstanceMapping.objects.filter(cell=name)
    while True:
        for uuid in list(mappings.values_list("uuid", flat=True)):
            forget_server(str(uuid))
        with transaction(CONTROL):
            lock(hosts.INVENTORY_LOCK)
            hosts.evict(HostMapping.objects.filter(cell=name).order_by("pk"))
            if not mappings.exists():  # Or else a boot came between, and was the last that could.
                _forget(name)
                return


def forget_server(uuid: str) -> None:
    """Free the quota, claims and ports of a server that no cell has any more."""
    for move in list(Move.objects.filter(mapping=UUID(uuid)).values_list("uuid", flat=True)):
        placement.release(str(move))  # Each on its own, or hosts would be locked out of order.
    with transaction(CONTROL):
        operations.revoke(CONTROL, kind=undelivered.KIND, subject=uuid)
        InstanceMapping.objects.filter(uuid=uuid).delete()
        network.release(uuid)
        placement.release(uuid)


def _forget(name: str) -> None:
    InstanceMapping.objects.filter(cell=name).delete()
    cell_records.note(name, removed=True)
    Cell.objects.filter(name=name).delete()


def _hosts_in(url: str) -> set[UUID] | None:
    """None if the database has no cell's tables. One database has many URLs, so only its content tells."""
    try:
        aliases.point(_CANDIDATE, url)
        connection = connections[_CANDIDATE]
        if (file := connection.settings_dict.get("FILE")) and not Path(file).exists():
            return None
        tables = connection.introspection.table_names()
        if Cell._meta.db_table in tables:
            raise Conflict("That URL is a control database. Each cell needs a database of its own.")
        has_hosts = Host._meta.db_table in tables
        return set(Host.objects.using(_CANDIDATE).values_list("uuid", flat=True)) if has_hosts else None
    except ImproperlyConfigured as error:
        raise BadRequest(str(error)) from None
    except DatabaseUnavailable as error:
        raise BadRequest(f"That database {error.reason}: {error.__cause__}".strip()) from None
    finally:
        aliases.drop(_CANDIDATE)


def _require_ordinary(name: str, change: str) -> None:
    cells.find(name)
    if name == CELL0:
        raise BadRequest(f"{CELL0} holds the servers that no host took, and cannot be {change}.")
