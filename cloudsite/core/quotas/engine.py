"""The quota engine. A service registers its resources and how to count them, and checks here before it grows.

    QUOTAS = Quotas("image", {"image_count_total": Resource(OPTION, count_images)}, refusal=refuse)

    with transaction(CONTROL):
        QUOTAS.make_room(project_id, "image_count_total")
        Image.objects.create(...)

Use is counted from the rows, so it cannot drift. A check holds the project's lock until the transaction
ends, so the next check sees what this one let in. Only growth is refused: a project that is over a limit
keeps what it has. Nothing here authorises.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
class Usage:
    project: dict[str, int]
    user: dict[str, int]
    """One user's share of the project's."""


class Excess(NamedTuple):
    resource: str
    wanted: int
    in_use: int
    limit: int


@dataclass(frozen=True, slots=True)
class Limits:
    project: dict[str, int]
    """For every resource."""
    user: dict[str, int]
    """For those where the user has a limit of their own. The project's applies as well."""

    def restrict(self, wanted: Mapping[str, int]) -> bool:
        """Whether any limit applies to this growth. If none does, nothing need be counted."""
        return any(
            amount > 0 and limits.get(name, UNLIMITED) > UNLIMITED
            for limits in (self.project, self.user)
            for name, amount in wanted.items()
        )

    def standings(self, name: str, held: Usage) -> Iterator[Standing]:
        """Against the project's limit and then the user's, leaving out one that is unlimited."""
        for limits, used in ((self.project, held.project), (self.user, held.user)):
            if limits.get(name, UNLIMITED) > UNLIMITED:
                yield Standing(limits[name], used[name])

    def excess(self, wanted: Mapping[str, int], held: Usage) -> list[Excess]:
        """The project's limits that this growth would pass or, if there are none, the user's."""
        for limits, used in ((self.project, held.project), (self.user, held.user)):
            if passed := [
                Excess(name, amount, used[name], limits[name])
                for name, amount in wanted.items()
                if amount > 0 and name in limits and exceeds(used[name] + amount, limits[name])
            ]:
                return passed
        return []


@dataclass(frozen=True, slots=True)
class CountByUser:
    """A `count` for resources on which users may have limits. One query may count several."""

    names: Sequence[str]
    rows: Callable[[str], Iterable[Sequence[Any]]]
    """For a project, a row for each user: their ID, and an amount for each of the `names`."""

    def usage(self, project_id: str, user_id: str | None) -> Usage:
        held = Usage(dict.fromkeys(self.names, 0), dict.fromkeys(self.names, 0))
        for owner, *amounts in self.rows(project_id):
            for name, amount in zip(self.names, map(int, amounts), strict=True):
                held.project[name] += amount
                if owner == user_id:
                    held.user[name] = amount
        return held


@dataclass(frozen=True, slots=True)
class Resource:
    default: Option[int] | int
    count: Callable[[str], int] | CountByUser | None = None
    """How much of it a project holds. A limit on the size of one request has none."""
    unit: int = 1
    """How many of what is counted make one of the limit, as with bytes and a limit in MiB."""
    lock: str = ""
    """The name of a lock of its own, in place of the service's."""


def rows_of(rows: QuerySet[Any], owner: str = "project_id") -> Callable[[str], int]:
    """A `count` for a resource that is one of these rows."""
    return lambda project_id: rows.filter(**{owner: project_id}).count()


class Quotas:
    """One service's quotas. A service that stores limits for users overrides `scoped_limits` and `_key`."""

    def __init__(
        self,
        service: str,
        resources: Mapping[str, Resource],
        *,
        refusal: Callable[[str, int], CloudError],
        not_offered: Sequence[str] = (),
        own_limits: QuerySet[Any] | None = None,
        lock: str = "",
    ) -> None:
        """`refusal` is given a resource and its limit. Clients expect to see those `not_offered`, at 0.

        A service whose API sets quotas gives its `own_limits`, which have the columns of `ProjectLimit`.
        A lock's name never changes, since two releases run side by side in an upgrade.
        """
        self.resources = resources
        self.refusal = refusal
        self.not_offered = not_offered
        self._lock = lock or f"{service}-quota"
        self._stored: QuerySet[Any]
        if own_limits is None:
            self._stored = ProjectLimit.objects.filter(resource__in=list(resources))
            services[service] = self
        else:
            self._stored = own_limits

    def defaults(self) -> dict[str, int]:
        offered = {
            name: each.default if isinstance(each.default, int) else each.default.value
            for name, each in self.resources.items()
        }
        return offered | dict.fromkeys(self.not_offered, 0)

    def scoped_limits(self, project_id: str, user_id: str | None = None) -> Limits:
        own = self._stored.filter(project_id=project_id).values_list("resource", "limit")
        return Limits(self.defaults() | dict(own), {})

    def limits(self, project_id: str, user_id: str | None = None) -> dict[str, int]:
        scoped = self.scoped_limits(project_id, user_id)
        return scoped.project | scoped.user

    def usage(self, project_id: str, user_id: str | None, names: Iterable[str]) -> Usage:
        """As counted, and not in the limits' units."""
        held = Usage({}, {})
        for name in names:
            count = self.resources[name].count if name in self.resources else None
            if count is None or name in held.project:
                continue
            if isinstance(count, CountByUser):
                more = count.usage(project_id, user_id)
                held = Usage(held.project | more.project, held.user | more.user)
            else:
                held.project[name] = count(project_id)
        return held

    def in_use(self, project_id: str, user_id: str | None, names: Iterable[str]) -> dict[str, int]:
        """By the project, or by one user in it. In the limits' units, rounded up."""
        held = self.usage(project_id, user_id, names)
        counted = held.user if user_id else held.project
        return {name: -(-amount // self.resources[name].unit) for name, amount in counted.items()}

    def used(self, project_id: str, name: str) -> int:
        return self.in_use(project_id, None, [name]).get(name, 0)

    def standings(self, project_id: str, user_id: str | None = None) -> dict[str, Standing]:
        limits = self.limits(project_id, user_id)
        used = self.in_use(project_id, user_id, limits)
        return {name: Standing(limit, used.get(name, 0)) for name, limit in limits.items()}

    def hold(self, project_id: str) -> None:
        """The project's other checks in this service wait until this transaction ends."""
        lock(f"{self._lock}:{project_id}")

    def make_room(
        self, project_id: str, name: str, amount: int = 1, *, spare: int = 0, user_id: str | None = None
    ) -> int:
        """Refuse to pass the limit, and `hold` the room. Returns `amount`, plus as much `spare` as fits."""
        resource = self.resources[name]
        lock(f"{resource.lock or self._lock}:{project_id}")
        allowed = self.scoped_limits(project_id, user_id)
        if allowed.restrict({name: 1}):
            for each in allowed.standings(name, self.usage(project_id, user_id, [name])):
                room = each.limit * resource.unit - each.in_use
                if amount > room:
                    raise self.refusal(name, each.limit)
                spare = min(spare, room - amount)
        return amount + spare

    def how_many_fit(self, project_id: str, user_id: str, each: Mapping[str, int], *, at_most: int) -> int:
        """How many things that `each` take this much there is room for. It will `hold` a limited project."""
        allowed = self.scoped_limits(project_id, user_id)
        if not allowed.restrict(each):
            return at_most
        self.hold(project_id)
        held = self.usage(project_id, user_id, each)
        room = (
            (standing.limit * self.resources[name].unit - standing.in_use) // amount
            for name, amount in each.items()
            if amount
            for standing in allowed.standings(name, held)
        )
        return max(min(at_most, *room), 0)

    def update(
        self, project_id: str, limits: Mapping[str, int], *, user_id: str | None = None, force: bool = False
    ) -> dict[str, int]:
        """Without `force`, no limit may fall below what is in use."""
        if len(project_id) > 255:
            raise InvalidField("project_id", "It is longer than 255 characters.")
        key, model = self._key(project_id, user_id), self._stored.model
        rows = [model(**key, resource=name, limit=limits[name]) for name in limits if name in self.resources]
        with transaction(CONTROL):
            self.hold(project_id)
            self._validate(project_id, user_id, limits, force=force)
            self._stored.bulk_create(
                rows, update_conflicts=True, unique_fields=[*key, "resource"], update_fields=["limit"]
            )
            return self.limits(project_id, user_id)

    def reset(self, project_id: str, user_id: str | None = None) -> None:
        """Resetting a project resets its users too."""
        key = self._key(project_id, user_id) if user_id else {"project_id": project_id}
        self._stored.filter(**key).delete()

    def _key(self, project_id: str, user_id: str | None) -> dict[str, str]:
        """The columns that say whose a stored limit is."""
        return {"project_id": project_id}

    def _validate(
        self, project_id: str, user_id: str | None, limits: Mapping[str, int], *, force: bool
    ) -> None:
        for name, limit in limits.items():
            if name in self.not_offered:
                if limit:
                    raise InvalidField(name, "Cloudsite does not offer these, so the limit stays 0.")
            elif name not in self.resources:
                raise InvalidField(name[:64], f"The quotas are {', '.join(self.resources)}.")
            elif not force and exceeds(used := self.used(project_id, name), limit):
                raise InvalidField(name, f"{used} are in use. Use force to set a lower limit.")
