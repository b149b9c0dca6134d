"""The values that describe who holds what."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from cloudsite.core.options import Option
from placement.solver.cloud import Resources

_NOBODY = "00000000-0000-0000-0000-000000000000"
INCOMPLETE_PROJECT = Option(
    "incomplete_consumer_project_id", _NOBODY, "The project of a consumer that was not given one."
)
INCOMPLETE_USER = Option(
    "incomplete_consumer_user_id", _NOBODY, "The user of a consumer that was not given one."
)

Allocations = Mapping[str, Resources]  # by provider UUID


class Unchecked(enum.Enum):
    GENERATION = enum.auto()


ANY_GENERATION = Unchecked.GENERATION


@dataclass(frozen=True, slots=True)
class Owner:
    project_id: str
    user_id: str
    consumer_type: str | None = None  # such as INSTANCE; None keeps the type that it has

    @classmethod
    def incomplete(cls) -> Owner:
        return cls(INCOMPLETE_PROJECT.value, INCOMPLETE_USER.value)


@dataclass(frozen=True, slots=True)
class Claim:
    """Everything that a consumer is to hold from now on. Empty allocations delete it."""

    consumer: str
    allocations: Allocations
    owner: Owner
    generation: int | Unchecked | None = None  # None: the consumer must have no record yet


@dataclass(frozen=True, slots=True)
class Holding:
    """What a consumer holds. It has no owner or generation if it has no record."""

    allocations: dict[str, dict[str, int]] = field(default_factory=dict)
    provider_generations: dict[str, int] = field(default_factory=dict)
    owner: Owner | None = None
    generation: int | None = None


def merged(held: Allocations, add: Allocations, remove: Allocations) -> dict[str, dict[str, int]]:
    """`held` less `remove`, as far as it goes, plus `add`."""
    result: dict[str, dict[str, int]] = {}
    for provider in {**held, **add}:
        has, gains, loses = (each.get(provider, {}) for each in (held, add, remove))
        for name in {**has, **gains}:
            if amount := max(has.get(name, 0) - loses.get(name, 0), 0) + gains.get(name, 0):
                result.setdefault(provider, {})[name] = amount
    return result
