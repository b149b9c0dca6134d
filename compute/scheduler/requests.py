"""Turn what a server needs into a question for placement."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from cloudsite.core.errors import BadRequest
from compute.models import EmbeddedFlavor, RequestSpec
from compute.store import eligibility, zones
from placement.service import Filter, Group, Request

_UNNAMED = ""
_EXTRA_SPEC = re.compile(r"(resources|trait)([a-zA-Z0-9_-]{0,64}):(.+)")


def request_for(
    spec: RequestSpec, *, cell: str | None = None, host: UUID | None = None, avoid: Iterable[UUID | str] = ()
) -> Request:
    """A request for any usable host: in one `cell` or just one `host`, if given, and none to `avoid`."""
    flavor = spec.size
    request = Request(
        _groups(flavor, spec.image_traits),
        isolate=flavor.extra_specs.get("group_policy") == "isolate",
        root_traits=Filter.of(forbidden=eligibility.UNUSABLE),
        only=frozenset([str(host)]) if host else None,
        exclude=frozenset(map(str, avoid)),
    )
    if spec.availability_zone:
        request = within(request, zones.zone_filter(spec.availability_zone))
    if cell:
        request = within(request, Filter.of(required=[eligibility.aggregate_of(cell)]))
    return request


def amounts_for(flavor: EmbeddedFlavor) -> Counter[str]:
    """How much of each resource class a server of this flavor claims in all."""
    return sum((Counter(group.resources) for group in _groups(flavor, ()).values()), Counter())


def within(request: Request, aggregates: Filter) -> Request:
    """The request, with one more condition on the aggregates of its host."""
    group = request.groups[_UNNAMED]
    before = group.member_of
    both = Filter(before.any_of_each + aggregates.any_of_each, before.forbidden | aggregates.forbidden)
    return replace(request, groups={**request.groups, _UNNAMED: replace(group, member_of=both)})


def only_on(request: Request, providers: Iterable[str]) -> Request:
    allowed = frozenset(providers)
    return replace(request, only=allowed if request.only is None else request.only & allowed)


def not_on(request: Request, providers: Iterable[str]) -> Request:
    return replace(request, exclude=request.exclude.union(providers))


def _groups(flavor: EmbeddedFlavor, image_traits: Iterable[str]) -> dict[str, Group]:
    amounts: dict[str, dict[str, int]] = defaultdict(dict)
    traits: dict[tuple[str, str], list[str]] = defaultdict(list)
    traits[_UNNAMED, "required"] += image_traits
    for key, value in flavor.extra_specs.items():
        if not (match := _EXTRA_SPEC.fullmatch(key)):
            continue
        kind, group, name = match.groups()
        if kind == "resources" and re.fullmatch("[0-9]{1,9}", value):
            amounts[group][name] = int(value)
        elif kind == "trait" and value in ("required", "forbidden"):
            traits[group, value].append(name)
        else:
            expected = "a whole number" if kind == "resources" else "required or forbidden"
            raise BadRequest(f"The extra spec {key} of flavor {flavor.name} must be {expected}.")

    overridden = {name for asked in amounts.values() for name in asked}
    amounts[_UNNAMED] |= {name: amount for name, amount in _own_amounts(flavor) if name not in overridden}
    groups = {
        group: Group(
            {name: amount for name, amount in amounts[group].items() if amount},
            Filter.of(traits[group, "required"], traits[group, "forbidden"]),
        )
        for group in sorted({*amounts, *(group for group, _ in traits)})
    }
    if not any(group.resources for group in groups.values()):
        raise BadRequest(f"The extra specs of flavor {flavor.name} leave it no resources to claim.")
    return {name: group for name, group in groups.items() if name == _UNNAMED or group != Group()}


def _own_amounts(flavor: EmbeddedFlavor) -> list[tuple[str, int]]:
    disk = flavor.root_gb + flavor.ephemeral_gb + math.ceil(flavor.swap / 1024)
    return [("VCPU", flavor.vcpus), ("MEMORY_MB", flavor.memory_mb), ("DISK_GB", disk)]
