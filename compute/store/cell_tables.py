"""Tell from a database's tables whether it is a cell's, and whose."""

from pathlib import Path
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.db.models import Model

from cloudsite.core.db import DatabaseUnavailable, aliases
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import BadRequest, Conflict
from compute.models import Host

_CANDIDATE = "?candidate"  # An alias that no cell can have.


def require_table(cell: str, model: type[Model] = Host) -> None:
    """A database that was made anew for a restore answers, and is no more the cell than a dead one."""
    if model._meta.db_table not in connections[cell].introspection.table_names():
        raise DatabaseUnavailable(cell, reason="lacks the cell's tables")


def hosts_in(url: str) -> set[UUID] | None:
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
