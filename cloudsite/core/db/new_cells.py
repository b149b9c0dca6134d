"""Add a cell to the list in `cells`, with a database of its own."""

import re

from django.core.exceptions import ImproperlyConfigured

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, DatabaseUnavailable, aliases, cells, schema
from cloudsite.core.db.models import Cell
from cloudsite.core.db.transactions import locked
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.fleet.release import RELEASE

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")


def register(name: str, url: str) -> Cell:
    """Add a cell, creating its tables. Running processes take it up within a second."""
    if not _NAME.fullmatch(name) or name in (CONTROL, "control"):
        raise BadRequest(
            f"{name!r} cannot name a cell. Use up to 63 letters, digits, hyphens and underscores."
        )
    try:
        _refuse_duplicate(name, url)
        aliases.point(name, url)
    except ImproperlyConfigured as error:
        raise BadRequest(str(error)) from None
    try:
        schema.create(name)
    except DatabaseUnavailable as error:
        aliases.drop(name)
        raise BadRequest(f"The database for cell {name} {error.reason}: {error.__cause__}".strip()) from None
    except OSError as error:
        aliases.drop(name)
        raise BadRequest(f"The file for cell {name} cannot be created: {error.strerror}.") from None
    with locked(CONTROL, "cells"):
        _refuse_duplicate(name, url)
        Cell.objects.create(name=name, sealed_url=secrets.encrypt(url), expanded_to=RELEASE)
    return cells.refresh()[name]


def _refuse_duplicate(name: str, url: str) -> None:
    known = cells.refresh()
    if name in known:
        raise Conflict(f"A cell named {name} exists already.")
    for alias in (CONTROL, *known):
        if aliases.same_database(alias, url):
            holder = "the control database" if alias == CONTROL else f"the database of cell {alias}"
            raise Conflict(f"That URL is {holder}. Each cell needs a database of its own.")
