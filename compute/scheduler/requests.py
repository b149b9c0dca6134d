"""Turn what a server needs into a question for placement."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from compute import hardware
from compute.drivers.machine import SECURE_BOOT, SecureBoot
from compute.models import RequestSpec
from compute.scheduler import aggregates
from compute.store import eligibility, zones
from compute.store.flavor_requests import UNNAMED, request_of
from placement import service as placement
from placement.service import Filter, Request


def request_for(
    spec: RequestSpec, *, cell: str | None = None, host: UUID | None = None, avoid: Iterable[UUID | str] = ()
) -> Request:
    """A request for any usable host: in one `cell` or just one `host`, if given, and none to `avoid`."""
    request = replace(
        request_of(spec.size.on_host(spec.boots_from_volume), spec.image_traits),
        root_traits=Filter.of(sorted(hardware.traits_of(spec.machine)), eligibility.UNUSABLE),
        only=frozenset([str(host)]) if host else None,
        exclude=frozenset(map(str, avoid)),
    )
    if spec.availability_zone:
        request = within(request, zones.zone_filter(spec.availability_zone))
    if conditions := aggregates.conditions_of(spec):
        request = within(request, aggregates.meeting(conditions))
    if cell:
        request = within(request, Filter.of(required=[eligibility.aggregate_of(cell)]))
    return request


def keeping_secure_boot(request: Request, spec: RequestSpec, source: UUID) -> Request:
    """A guest for which secure boot is optional has it on a host that can, and then cannot do without."""
    if hardware.load(spec.machine).secure_boot is not SecureBoot.OPTIONAL:
        return request
    provider = placement.cloud().provider(str(source))
    if provider is None or SECURE_BOOT not in provider.traits:
        return request
    return replace(request, root_traits=request.root_traits & Filter.of(required=[SECURE_BOOT]))


def within(request: Request, more: Filter) -> Request:
    """The request, with one more condition on the aggregates of its host."""
    group = request.groups[UNNAMED]
    return replace(
        request, groups={**request.groups, UNNAMED: replace(group, member_of=group.member_of & more)}
    )


def without(request: Request, traits: Iterable[str]) -> Request:
    """The request, for a host that has none of these."""
    return replace(request, root_traits=request.root_traits & Filter.of(forbidden=traits))


def only_on(request: Request, providers: Iterable[str]) -> Request:
    allowed = frozenset(providers)
    return replace(request, only=allowed if request.only is None else request.only & allowed)


def not_on(request: Request, providers: Iterable[str]) -> Request:
    return replace(request, exclude=request.exclude.union(providers))
