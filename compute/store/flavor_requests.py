"""What a flavor, with its extra specs, asks of Placement."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from cloudsite.core.errors import BadRequest
from compute.models import EmbeddedFlavor
from placement.service import Filter, Group, Request

UNNAMED = ""
_EXTRA_SPEC = re.compile(r"(resources|trait)([a-zA-Z0-9_-]{0,64}):(.+)")


def request_of(flavor: EmbeddedFlavor, image_traits: Iterable[str] = ()) -> Request:
    return Request(_groups(flavor, image_traits), isolate=flavor.extra_specs.get("group_policy") == "isolate")


def amounts_for(flavor: EmbeddedFlavor) -> Counter[str]:
    """How much of each resource class a server of this flavor claims in all."""
    return sum((Counter(group.resources) for group in _groups(flavor, ()).values()), Counter())


def _groups(flavor: EmbeddedFlavor, image_traits: Iterable[str]) -> dict[str, Group]:
    amounts: dict[str, dict[str, int]] = defaultdict(dict)
    traits: dict[tuple[str, str], list[str]] = defaultdict(list)
    traits[UNNAMED, "required"] += image_traits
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
    amounts[UNNAMED] |= {name: amount for name, amount in _own_amounts(flavor) if name not in overridden}
    groups = {
        group: Group(
            {name: amount for name, amount in amounts[group].items() if amount},
            Filter.of(traits[group, "required"], traits[group, "forbidden"]),
        )
        for group in sorted({*amounts, *(group for group, _ in traits)})
    }
    if not any(group.resources for group in groups.values()):
        raise BadRequest(f"The extra specs of flavor {flavor.name} leave it no resources to claim.")
    return {name: group for name, group in groups.items() if name == UNNAMED or group != Group()}


def _own_amounts(flavor: EmbeddedFlavor) -> list[tuple[str, int]]:
    disk = flavor.root_gb + flavor.ephemeral_gb + math.ceil(flavor.swap / 1024)
    return [("VCPU", flavor.vcpus), ("MEMORY_MB", flavor.memory_mb), ("DISK_GB", disk)]
