"""Conditions on servers that take more than a column and a value."""

from collections.abc import Iterable
from functools import reduce
from operator import and_, or_

from django.db.models import Q

from cloudsite.network import service as network
from compute import states
from compute.models.servers import pack_tags
from compute.queries import patterns

NOTHING = Q(pk__in=[])
STATUSES = frozenset({*states.STATUS_AT_REST.values(), *states.STATUS_DURING.values()})


def with_status(statuses: Iterable[str]) -> Q:
    wanted = set(statuses)
    resting = [state for state, status in states.STATUS_AT_REST.items() if status in wanted]
    busy = [task for task, status in states.STATUS_DURING.items() if status in wanted]
    return (Q(state__in=resting) & ~Q(task__in=list(states.STATUS_DURING))) | Q(task__in=busy)


def with_all_tags(tags: Iterable[str]) -> Q:
    return reduce(and_, map(_with_tag, tags))


def with_any_tag(tags: Iterable[str]) -> Q:
    return reduce(or_, map(_with_tag, tags))


def with_address(project_id: str | None, pattern: str, *, version: int, parameter: str) -> Q:
    """Servers with an address that begins with a match."""
    expression = patterns.vetted(pattern, parameter=parameter)
    addresses = network.servers_with_address(project_id, containing=":" if version == 6 else ".")
    return Q(uuid__in={server for server, address in addresses if expression.match(address)})


def _with_tag(tag: str) -> Q:
    return patterns.containing("packed_tags", pack_tags([tag]))
