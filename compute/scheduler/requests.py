"""Turn what a server needs into a question for placement."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from compute.models import RequestSpec
from compute.store import eligibility, zones
from compute.store.flavor_requests import UNNAMED, request_of
from placement.service import Filter, Request


def request_for(
    spec: RequestSpec, *, cell: str | None = None, host: UUID | None = None, avoid: Iterable[UUID | str] = ()
) -> Request:
    """A request for any usable host: in one `cell` or just one `host`, if given, and none to `avoid`."""
    request = replace(
        request_of(spec.size, spec.image_traits),
        root_traits=Filter.of(forbidden=eligibility.UNUSABLE),
        only=frozenset([str(host)]) if host else None,
        exclude=frozenset(map(str, avoid)),
    )
    if spec.availability_zone:
        request = within(request, zones.zone_filter(spec.availability_zone))
    if cell:
        request = within(request, Filter.of(required=[eligibility.aggregate_of(cell)]))
    return request


def within(request: Request, aggregates: Filter) -> Request:
    """The request, with one more condition on the aggregates of its host."""
    group = request.groups[UNNAMED]
    before = group.member_of
    both = Filter(before.any_of_each + aggregates.any_of_each, before.forbidden | aggregates.forbidden)
    return replace(request, groups={**request.groups, UNNAMED: replace(group, member_of=both)})


def without(request: Request, traits: Iterable[str]) -> Request:
    """The request, for a host that has none of these."""
    before = request.root_traits
    return replace(request, root_traits=Filter(before.any_of_each, before.forbidden.union(traits)))


def only_on(request: Request, providers: Iterable[str]) -> Request:
    allowed = frozenset(providers)
    return replace(request, only=allowed if request.only is None else request.only & allowed)


def not_on(request: Request, providers: Iterable[str]) -> Request:
    return replace(request, exclude=request.exclude.union(providers))
