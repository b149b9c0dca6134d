"""Set and enforce the limits of projects.

    QUOTAS = Quotas("image", {"image_count_total": Resource(OPTION, count_images)}, refusal=refuse)

    with transaction(CONTROL):
        QUOTAS.make_room(project_id, "image_count_total")
        Image.objects.create(...)

Use is counted from the rows, so it cannot drift. A check holds the project's lock until the transaction
ends, so the next check sees what this one let in. Only growth is refused: a project that is over a limit
keeps what it has. Nothing here authorises.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import CloudError, InvalidField
from cloudsite.core.options import Option
from cloudsite.core.quotas.models import ProjectLimit

UNLIMITED = -1
LARGEST_LIMIT = 2**31 - 1

services: dict[str, "Quotas"] = {}
"""By service, the quotas that its own API cannot set. Cloudsite's API sets them."""


def exceeds(amount: int, limit: int) -> bool:
    return UNLIMITED < limit < amount


@dataclass(frozen=True, slots=True)
class Standing:
    limit: int
    in_use: int


def present_usage(standings: Mapping[str, Standing]) -> dict[str, Any]:
    """As a body, in Glance's shape."""
    return {"usage": {name: {"limit": each.limit, "usage": each.in_use} for name, each in standings.items()}}


@dataclass(frozen=True, slots=True)
class Resource:
    default: Option[int]
    count: Callable[[str], int]
    """How much of it a project holds."""
    unit: int = 1
    """How many of what is counted make one of the limit, as with bytes and a limit in MiB."""


def rows_of(rows: QuerySet[Any], owner: str = "project_id") -> Callable[[str], int]:
    """A `count` for a resource that is one of these rows."""
    return lambda project_id: rows.filter(**{owner: project_id}).count()


class Quotas:
    def __init__(
        self,
        service: str,
        resources: Mapping[str, Resource],
        *,
        refusal: Callable[[str, int], CloudError],
        not_offered: Sequence[str] = (),
        own_limits: QuerySet[Any] | None = None,
    ) -> None:
        """`refusal` is given a resource and its limit. Clients expect to see those `not_offered`, at 0.

        A service whose API sets quotas gives its `own_limits`, which have the columns of `ProjectLimit`.
        """
        self.service = service
        self.resources = resources
        self.refusal = refusal
        self.not_offered = not_offered
        self._stored: QuerySet[Any]
        if own_limits is None:
            self._stored = ProjectLimit.objects.filter(resource__in=list(resources))
            services[service] = self
        else:
            self._stored = own_limits

    def defaults(self) -> dict[str, int]:
        offered = {name: resource.default.value for name, resource in self.resources.items()}
        return offered | dict.fromkeys(self.not_offered, 0)

    def limits(self, project_id: str) -> dict[str, int]:
        own = self._stored.filter(project_id=project_id).values_list("resource", "limit")
        return self.defaults() | dict(own)

    def used(self, project_id: str, name: str) -> int:
        """In the limit's unit, rounded up."""
        resource = self.resources.get(name)
        return -(-resource.count(project_id) // resource.unit) if resource else 0

    def standings(self, project_id: str) -> dict[str, Standing]:
        limits = self.limits(project_id)
        return {name: Standing(limit, self.used(project_id, name)) for name, limit in limits.items()}

    def hold(self, project_id: str) -> None:
        """The project's other checks in this service wait until this transaction ends."""
        lock(f"{self.service}-quota:{project_id}")

    def make_room(self, project_id: str, name: str, amount: int = 1, *, spare: int = 0) -> int:
        """Refuse to pass the limit, and `hold` the room. Returns `amount`, plus as much `spare` as fits."""
        self.hold(project_id)
        limit, resource = self.limits(project_id)[name], self.resources[name]
        if limit <= UNLIMITED:
            return amount + spare
        room = limit * resource.unit - resource.count(project_id)
        if amount > room:
            raise self.refusal(name, limit)
        return min(amount + spare, room)

    def update(self, project_id: str, limits: Mapping[str, int], *, force: bool = False) -> dict[str, int]:
        """Without `force`, no limit may fall below what is in use."""
        if len(project_id) > 255:
            raise InvalidField("project_id", "It is longer than 255 characters.")
        with transaction(CONTROL):
            self.hold(project_id)
            for name, limit in limits.items():
                if name in self.not_offered:
                    if limit:
                        raise InvalidField(name, "Cloudsite does not offer these, so the limit stays 0.")
                    continue
                if name not in self.resources:
                    raise InvalidField(name[:64], f"The quotas are {', '.join(self.resources)}.")
                if not force and exceeds(used := self.used(project_id, name), limit):
                    raise InvalidField(name, f"{used} are in use. Use force to set a lower limit.")
                self._stored.update_or_create(project_id=project_id, resource=name, defaults={"limit": limit})
            return self.limits(project_id)

    def reset(self, project_id: str) -> None:
        self._stored.filter(project_id=project_id).delete()
