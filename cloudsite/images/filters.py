"""The conditions that a list of images can be asked for, which make `queries.Search.columns`."""

import csv
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q

from cloudsite.core import values
from cloudsite.core.db import filters
from cloudsite.core.errors import InvalidField
from cloudsite.core.values import looks_like_uuid

_COMPARISONS = ("gt", "gte", "lt", "lte", "eq", "neq")


def _one_of(name: str, texts: Sequence[str]) -> Q:
    wanted = [texts[-1].removeprefix("eq:")]
    if texts[-1].startswith("in:"):
        try:
            wanted = next(csv.reader([texts[-1][3:]], strict=True), [])
        except csv.Error:
            raise InvalidField(
                name, "After in: come values with commas between, quoted if need be."
            ) from None
    return Q((f"{name}__in", list(filter(looks_like_uuid, wanted)) if name == "id" else wanted))


def _times(name: str, texts: Sequence[str]) -> Q:
    return Q(*(_compare(name, text) for text in texts[:10]))


def _compare(name: str, text: str) -> Q:
    operator, _, rest = text.partition(":")
    if operator not in _COMPARISONS:
        operator, rest = "eq", text
    moment = values.time(name, rest, "It must be an ISO 8601 time, perhaps after gt:, lt: or the like.")
    if operator in ("eq", "neq"):
        within = filters.in_second(name, moment)
        return within if operator == "eq" else ~within
    return Q((f"{name}__{operator}", moment.replace(microsecond=999_999 if operator in ("gt", "lte") else 0)))


FILTERS: dict[str, filters.Filter] = {
    **dict.fromkeys(("id", "name", "status", "disk_format", "container_format"), _one_of),
    **dict.fromkeys(("created_at", "updated_at"), _times),
    **{name: filters.equal(name) for name in ("owner", "checksum", "os_hash_value")},
    **{name: filters.number(name, values.INT64) for name in ("size", "virtual_size", "min_ram", "min_disk")},
    "size_min": filters.number("size__gte", values.INT64),
    "size_max": filters.number("size__lte", values.INT64),
    "protected": filters.flag("protected"),
}


def matching(asked: filters.Parameters, *, hidden: bool) -> Q:
    """By Glance's parameters."""
    return Q(os_hidden=hidden) & filters.matching(FILTERS, asked)


def needing(
    min_ram: int, min_disk: int, *, name: str | None, statuses: Sequence[str] | None, since: datetime | None
) -> Q:
    """By the parameters of Nova's proxy. None is any."""
    optional = {"name": name, "status__in": statuses, "updated_at__gte": since}
    given = {lookup: value for lookup, value in optional.items() if value is not None}
    return Q(min_ram__gte=min_ram, min_disk__gte=min_disk, **given)
