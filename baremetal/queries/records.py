"""Pages of any kind of record, read as plain values, since a list may have a thousand rows."""

from collections.abc import Iterable
from typing import Any

import orjson
from django.db import models
from django.db.models import F, QuerySet
from django.db.models.functions import Cast

from cloudsite.core.db.pages import Marker, Page, Paging, window
from cloudsite.core.errors import NotFound

Rows = QuerySet[Any]

_MARKER = Marker("uuid", lambda uuid: NotFound(f"The marker {uuid} could not be found."))


def page(rows: Rows, paging: Paging, columns: Iterable[str], *, markers: Rows) -> Page[list[Any]]:
    """Each row has its `columns` and then its UUID. JSON stays as text, ready to be written out."""
    selected: list[Any] = [F(column) for column in columns]
    field = rows.model._meta.get_field
    raw = [n for n, column in enumerate(selected) if isinstance(field(column.name), models.JSONField)]
    for position in raw:
        selected[position] = Cast(selected[position], models.TextField())
    wanted = window(rows, paging, markers=markers, marker=_MARKER)
    found = [list(row) for row in wanted.values_list(*selected, F("uuid"))]
    for row in found:
        for position in raw:
            row[position] = orjson.Fragment(row[position])
    return Page.cut_at(paging.limit, found)


def can_sort(model: type[models.Model], name: str) -> bool:
    plain = (f for f in model._meta.fields if not (f.is_relation or isinstance(f, models.JSONField)))
    return any(field.name == name for field in plain)
