"""The query string of a list: filters, tags, sorting and paging."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Paging
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest
from cloudsite.network.api.kinds import Editable, Kind
from cloudsite.network.queries.resources import Search, TagFilter

_TAGS = ("tags", "tags-any", "not-tags", "not-tags-any")
_NOT_FILTERS = {"fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "verbose"}
_NOTHING = Q(pk__in=[])


def search(request: ApiRequest, kind: Kind[Any]) -> Search:
    columns, wanted = kind.columns_for(request.caller), Q()
    for name, values in request.query.lists():
        if name in _NOT_FILTERS or (name in _TAGS and isinstance(kind, Editable)):
            continue
        if name in columns:
            wanted &= one_of(kind.model, columns[name], name, values)
        elif name in kind.constants:
            wanted &= Q() if str(kind.constants[name]).lower() in map(str.lower, values) else _NOTHING
        elif name == "changed_since":
            wanted &= Q(updated_at__gte=_time(name, values[-1]))
        elif (special := kind.filter(request.caller, name, values)) is not None:
            wanted &= special
        else:
            raise InvalidField(name[:64], f"You cannot filter {kind.plural} by it.")
    tags = (frozenset(",".join(request.query.getlist(name)).split(",")) - {""} for name in _TAGS)
    return Search(wanted, TagFilter(*tags))


def paging(request: ApiRequest, kind: Kind[Any]) -> Paging:
    columns = kind.columns_for(request.caller)
    names = request.query.getlist("sort_key")
    directions = request.query.getlist("sort_dir") or ["asc"] * len(names)
    if len(directions) != len(names) or set(directions) - {"asc", "desc"}:
        raise InvalidField("sort_dir", "Give asc or desc for each sort_key.")
    if set(names) - set(columns):
        raise InvalidField("sort_key", f"It must be one of {', '.join(columns)}.")
    backwards = bool(request.flag("page_reverse"))
    pairs = zip(names or ["id"], directions or ["asc"], strict=True)
    keys = [SortKey(columns[name], (direction == "desc") != backwards) for name, direction in pairs]
    return Paging(request.page_size(), request.query.get("marker"), keys)


def one_of(model: type[models.Model], column: str, name: str, texts: list[str]) -> Q:
    field: Any = model._meta.get_field(column)
    if isinstance(field, models.BooleanField):
        return Q((f"{column}__in", booleans(name, texts)))
    if isinstance(field, models.DateTimeField):
        seconds = (_time(name, text).replace(microsecond=0) for text in texts[:100])
        return Q(
            *((f"{column}__range", (at, at.replace(microsecond=999_999))) for at in seconds), _connector=Q.OR
        )
    values = []
    for text in texts:
        with suppress(ValidationError):  # What a column cannot hold, no row has.
            value = field.to_python(text)
            field.run_validators(value)
            values.append(value)
    return Q((f"{column}__in", values))


def booleans(name: str, texts: list[str]) -> list[bool]:
    if {text.lower() for text in texts} - {"true", "false", "1", "0"}:
        raise InvalidField(name, "It must be true or false.")
    return [text.lower() in ("true", "1") for text in texts]


def _time(name: str, text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidField(name, "It must be an ISO 8601 time.") from None
