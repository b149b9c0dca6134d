"""Add, close, open and remove cells. Running processes see each change within a second."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from cloudsite.core.db import CELL0, CONTROL, DatabaseUnavailable, aliases, cells, lock, transaction
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.policy import Caller
from compute import leftovers
from compute.actions import hosts
from compute.models import Host, HostMapping, InstanceMapping
from compute.policies import cells as policies

_CANDIDATE = "?candidate"  # An alias that no cell can have.


def add(caller: Caller, name: str, url: str) -> Cell:
    """The database must exist. Its tables are created, and its URL is stored encrypted."""
    caller.require(policies.CHANGE)
    if name not in cells.names() and _hosts_in(url):
        raise Conflict("That database holds a cell's hosts already. Each cell needs a database of its own.")
    return cells.register(name, url)


def move(caller: Caller, name: str, url: str) -> None:
    """Point a cell at its database's new address. The old one need not answer."""
    caller.require(policies.CHANGE)
    cells.find(name)
    ours = set(HostMapping.objects.filter(cell=name).values_list("uuid", flat=True))
    found = _hosts_in(url)
    if found is None or not (found & ours if ours else not found):
        raise Conflict(f"That is not the database of cell {name}: it does not hold the cell's hosts.")
    cells.move(name, url)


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
            raise Conflict(f"Cell {name} still holds servers ({count}). Delete them first.")
        leftovers.require_nothing_held([host.name for host in HostMapping.objects.filter(cell=name)])
        # A boot that is racing with this has claimed a host, which is then refused; or it finds none.
        hosts.unmap(HostMapping.objects.filter(cell=name).order_by("pk"))
        mappings.delete()
        Cell.objects.filter(name=name).delete()
    with suppress(DatabaseUnavailable):  # So that the database can be added again.
        Host.objects.using(name).all().delete()
    cells.refresh()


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
