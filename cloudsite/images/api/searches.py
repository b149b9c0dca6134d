"""The query string of an image list."""

import csv
from datetime import UTC, datetime

from django.db.models import Q

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Paging
from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest
from cloudsite.core.http.schemas import looks_like_uuid
from cloudsite.images.models import Visibility
from cloudsite.images.queries import Search

_WITH_IN = ("id", "name", "status", "disk_format", "container_format")
_EXACT = ("owner", "checksum", "os_hash_value")
_TIMES = ("created_at", "updated_at")
_NUMBERS = {"size_min": "size__gte", "size_max": "size__lte"} | {
    name: name for name in ("size", "virtual_size", "min_ram", "min_disk")
}
_SORTABLE = (*_WITH_IN, *_TIMES, "size", "virtual_size", "min_ram", "min_disk", "owner", "visibility")
_COMPARISONS = ("gt", "gte", "lt", "lte", "eq", "neq")
_NOT_PROPERTIES = {
    *(*_WITH_IN, *_EXACT, *_TIMES, *_NUMBERS),
    *("limit", "marker", "sort", "sort_key", "sort_dir"),
    *("tag", "visibility", "member_status", "protected", "os_hidden"),
}


def search(request: ApiRequest) -> Search:
    query = request.query
    columns = Q(os_hidden=bool(request.flag("os_hidden")))
    for name, values in query.lists():
        if name in _WITH_IN:
            columns &= _one_of(name, values[-1])
        elif name in _EXACT:
            columns &= Q((name, values[-1]))
        elif name in _TIMES:
            columns &= Q(*(_compare(name, value) for value in values[:10]))
        elif name in _NUMBERS:
            columns &= Q((_NUMBERS[name], request.integer(name, maximum=2**63 - 1)))
        elif name == "protected":
            columns &= Q(protected=request.flag(name))
    # No image has members, so every status of membership selects the same images.
    _choice(request, "member_status", ["accepted", "pending", "rejected", "all"])
    return Search(
        columns,
        visibility=_choice(request, "visibility", [*Visibility.values, "all"]),
        tags=frozenset(query.getlist("tag")),
        properties={name: query.getlist(name)[-1] for name in query if name not in _NOT_PROPERTIES},
    )


def paging(request: ApiRequest) -> Paging:
    query = request.query
    names, directions = query.getlist("sort_key") or ["created_at"], query.getlist("sort_dir") or ["desc"]
    if sort := query.get("sort"):
        if "sort_key" in query or "sort_dir" in query:
            raise InvalidField("sort", "It cannot be combined with sort_key or sort_dir.")
        pairs = [part.strip().partition(":") for part in sort.split(",")]
        names, directions = [pair[0] for pair in pairs], [pair[2] or "desc" for pair in pairs]
    if len(directions) == 1:
        directions = directions * len(names)
    if len(directions) != len(names) or set(directions) - {"asc", "desc"}:
        raise InvalidField("sort_dir", "Give asc or desc, once or for each sort key.")
    if set(names) - set(_SORTABLE):
        raise InvalidField("sort_key", f"It must be one of {', '.join(_SORTABLE)}.")
    keys = [SortKey(name, direction == "desc") for name, direction in zip(names, directions, strict=True)]
    return Paging(request.page_size(), query.get("marker"), keys)


def _choice(request: ApiRequest, name: str, choices: list[str]) -> str | None:
    value = request.query.get(name)
    if value is not None and value not in choices:
        raise InvalidField(name, f"It must be one of {', '.join(choices)}.")
    return value


def _one_of(name: str, text: str) -> Q:
    values = [text.removeprefix("eq:")]
    if text.startswith("in:"):
        try:
            values = next(csv.reader([text[3:]], strict=True), [])
        except csv.Error:
            raise InvalidField(
                name, "After in: come values with commas between, quoted if need be."
            ) from None
    return Q((f"{name}__in", list(filter(looks_like_uuid, values)) if name == "id" else values))


def _compare(name: str, text: str) -> Q:
    operator, _, rest = text.partition(":")
    if operator not in _COMPARISONS:
        operator, rest = "eq", text
    try:
        moment = datetime.fromisoformat(rest)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidField(name, "It must be an ISO 8601 time, perhaps after gt:, lt: or the like.") from None
    # Times are shown in whole seconds, and so they are compared.
    start, end = moment.replace(microsecond=0), moment.replace(microsecond=999_999)
    if operator in ("eq", "neq"):
        within = Q((f"{name}__range", (start, end)))
        return within if operator == "eq" else ~within
    return Q((f"{name}__{operator}", end if operator in ("gt", "lte") else start))
