"""Whose rows a caller sees, and how to read one of them or a page."""

from collections.abc import Iterable
from typing import Any

import orjson
from django.db import models
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Cast

from baremetal import fields
from baremetal.store import records
from baremetal.store.records import R
from cloudsite.core.db.pages import Marker, Page, Paging, window
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy

Rows = QuerySet[Any]
_MARKER = Marker("uuid", lambda uuid: NotFound(f"The marker {uuid} could not be found."))


def narrowed(rows: QuerySet[R], caller: Caller, everything: Policy, owner: str = "owner") -> QuerySet[R]:
    if caller.may(everything):
        return rows
    return rows.filter(Q((owner, caller.project_id))) if caller.project_id else rows.none()


def sees(caller: Caller, everything: Policy, owner: str | None) -> bool:
    """The same rule, for one row."""
    return (owner is not None and owner == caller.project_id) or caller.may(everything)


def named(ident: object) -> dict[str, Any]:
    """The filter for a UUID or a name. No name looks like a UUID."""
    uuid = fields.as_uuid(ident)
    return {"uuid": uuid} if uuid else {"name": ident}


def one(rows: QuerySet[R], ident: object) -> R:
    for row in rows.filter(**named(ident)):
        return row
    raise records.missing(rows.model, ident)


def page(rows: Rows, paging: Paging, columns: Iterable[str], *, markers: Rows) -> Page[list[Any]]:
    """Each row has its `columns` and then its UUID. JSON stays as text, since there may be a thousand."""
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
