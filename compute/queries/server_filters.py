"""The filters of a list of servers, under Nova's names. The API says who may use each, and from when."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import reduce
from operator import and_, or_

from django.db.models import Q

from cloudsite.core import values
from cloudsite.core.db import filters
from cloudsite.core.db.filters import NOTHING, Filter, equal, flag, number
from cloudsite.core.errors import InvalidField
from cloudsite.network import service as network
from compute import states
from compute.models.servers import pack_tags
from compute.queries import patterns

Condition = Q | patterns.Scan
_ServerFilter = Callable[[str, Sequence[str]], Condition]

MOST_TAGS = 50
BAD_TIME = "It must be a time in ISO 8601, not {text!r}."
DELETED = Q(deleted_at__isnull=False)
SOFT_DELETED = Q(state="soft-delete")
STATUSES = frozenset({*states.STATUS_AT_REST.values(), *states.STATUS_DURING.values()})
COLUMNS = {
    "access_ip_v4": "access_ipv4",
    "access_ip_v6": "access_ipv6",
    "display_description": "description",
    "display_name": "name",
    "image_ref": "image_id",
    "instance_type_id": "flavor_id",
    "node": "host",
    "power_state": "power",
    "task_state": "task",
    "terminated_at": "deleted_at",
    "vm_state": "state",
}
"""Where Nova's name, in a filter or a sort key, is not the column's."""


def with_status(statuses: Iterable[str]) -> Q:
    wanted = set(statuses)
    at_rest = [state for state, status in states.STATUS_AT_REST.items() if status in wanted]
    busy = [task for task, status in states.STATUS_DURING.items() if status in wanted]
    return (Q(state__in=at_rest) & ~Q(task__in=list(states.STATUS_DURING))) | Q(task__in=busy)


def with_all_tags(tags: Iterable[str]) -> Q:
    return reduce(and_, map(_with_tag, tags))


def with_any_tag(tags: Iterable[str]) -> Q:
    return reduce(or_, map(_with_tag, tags))


def with_address(project_id: str | None, pattern: str, *, version: int, parameter: str) -> Q:
    """Servers with an address that begins with a match."""
    expression = patterns.vetted(pattern, parameter=parameter)
    addresses = network.servers_with_address(project_id, containing=":" if version == 6 else ".")
    return Q(uuid__in={server for server, address in addresses if expression.match(address)})


def changed_between(since: datetime | None, before: datetime | None) -> list[Q]:
    """Also for migrations and actions."""
    if before and not before.microsecond:  # Replies show whole seconds, and clients send those back.
        before = before.replace(microsecond=999_999)
    bounds = {"updated_at__gte": since, "updated_at__lte": before}
    return [Q((lookup, bound)) for lookup, bound in bounds.items() if bound]


def _with_tag(tag: str) -> Q:
    return patterns.containing("packed_tags", pack_tags([tag]))


def _regex(column: str) -> _ServerFilter:
    return lambda name, texts: patterns.matching(column, texts[-1], parameter=name)


def _second(column: str) -> Filter:
    return lambda name, texts: filters.in_second(column, values.time(name, texts[-1], BAD_TIME))


def _constant(value: str) -> Filter:
    """For a field that every server has the same value in."""
    return lambda name, texts: Q() if texts[-1] == value else NOTHING


def _id_or_url(column: str) -> Filter:
    return lambda name, texts: Q((column, texts[-1].rpartition("/")[2]))


def _tags(name: str, texts: Sequence[str]) -> Q:
    tags = ",".join(texts).split(",")
    if len(tags) > MOST_TAGS:
        raise InvalidField(name, f"It may name at most {MOST_TAGS} tags.")
    tagged = with_any_tag(tags) if name.endswith("-any") else with_all_tags(tags)
    return ~tagged if name.startswith("not-") else tagged


def _locked(name: str, texts: Sequence[str]) -> Q:
    if not texts[-1]:
        raise InvalidField(name, "It must be true or false.")
    return Q(locked_by__isnull=not values.flag(name, texts[-1]))


def _each(kind: Callable[[str], _ServerFilter], *names: str) -> dict[str, _ServerFilter]:
    return {name: kind(COLUMNS.get(name, name)) for name in names}


FILTERS: dict[str, _ServerFilter] = {
    **_each(_regex, "name", "display_name", "description", "display_description", "hostname", "key_name"),
    **_each(_regex, "availability_zone", "node", "access_ip_v4", "access_ip_v6"),
    **_each(equal, "reservation_id", "user_id", "host", "locked_by", "task_state", "vm_state", "image_ref"),
    **_each(number, "progress", "launch_index", "power_state"),
    **_each(flag, "config_drive", "auto_disk_config"),
    **_each(_second, "created_at", "launched_at", "terminated_at"),
    **dict.fromkeys(filters.TAG_PARAMETERS, _tags),
    "status": lambda name, texts: with_status(map(str.upper, texts)),
    "uuid": lambda name, texts: Q(uuid__in=list(filter(values.looks_like_uuid, texts))),
    "image": _id_or_url("image_id"),
    "flavor": _id_or_url("flavor_id"),
    "locked": _locked,
    "kernel_id": _constant(""),
    "ramdisk_id": _constant(""),
    "root_device_name": _constant("/dev/vda"),
}
