"""What a project may hold, and the check that it does not take more.

Usage is never stored, so it cannot drift. Servers are summed from their mappings in the control
database, which keeps the count exact with any cell down. A check holds its project's lock until the
transaction ends, so the mapping that the caller then writes is seen by the next check.
That is how `cloudsite.core.quotas` works too. Nova adds what is here: limits for users, and classes.
"""

from base64 import b64decode
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Count, QuerySet, Sum, Value

from cloudsite.core.db import lock
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import Forbidden
from cloudsite.core.quotas import engine
from cloudsite.core.quotas.engine import exceeds
from compute import headroom
from compute.models import InstanceMapping, Keypair, Quota, QuotaClass

UNLIMITED = engine.UNLIMITED
DEFAULT_CLASS = "default"
WHOLE_PROJECT = ""
QUICKLY_SUMMED = 1000
"""Servers. A project that may hold more is checked against its `headroom` first."""
LEAVING_ALLOWED = 20
"""Unfinished deletes that any project may have and still boot. A larger quota allows twice itself."""
_BOUNDLESS = 2**62

DEFAULTS = {
    "instances": 10,
    "cores": 20,
    "ram": 50 * 1024,
    "key_pairs": 100,
    "metadata_items": 128,
    "server_groups": 10,
    "server_group_members": 10,
    "injected_files": 5,
    "injected_file_content_bytes": 10240,
    "injected_file_path_bytes": 255,
    # The rest limit nothing here. Older versions of the API store and show them.
    "fixed_ips": UNLIMITED,
    "floating_ips": UNLIMITED,
    "security_groups": UNLIMITED,
    "security_group_rules": UNLIMITED,
}

_PROJECT = Param("project_id", models.CharField())
_USER = Param("user_id", models.CharField())

# One round trip for the default class, whose rows have no user, the project and the user.
_STORED = Prepared(
    lambda: (
        Quota.objects.filter(project_id=_PROJECT, user_id__in=[Value(WHOLE_PROJECT), _USER])
        .values_list("resource", "limit", "user_id")
        .union(
            QuotaClass.objects.filter(name=DEFAULT_CLASS).values_list(
                "resource", "limit", Value(None, models.CharField())
            ),
            all=True,
        )
    )
)
_HELD_BY_EACH_USER = Prepared(lambda: _held_by_each_user(_PROJECT))
_LEAVING = Prepared(
    lambda: (
        InstanceMapping.objects.filter(project_id=_PROJECT, leaving=True)
        .values_list("project_id")
        .annotate(Count("pk"))
        .order_by()
    )
)


class OverQuota(Forbidden):
    pass


@dataclass(frozen=True)
class Limits:
    project: dict[str, int]
    """For every resource."""
    user: dict[str, int]
    """For those where the user has a limit of their own. The project's applies as well."""

    @property
    def effective(self) -> dict[str, int]:
        return self.project | self.user


@dataclass(frozen=True)
class Usage:
    project: dict[str, int]
    user: dict[str, int]


def limits(project_id: str, user_id: str | None = None) -> Limits:
    layers: dict[str | None, dict[str, int]] = {None: {}, WHOLE_PROJECT: {}}
    for resource, value, owner in _STORED.all(project_id=project_id, user_id=user_id or WHOLE_PROJECT):
        layers.setdefault(owner, {})[resource] = value
    own = layers.get(user_id, {}) if user_id else {}
    return Limits(DEFAULTS | layers[None] | layers[WHOLE_PROJECT], own)


def limit(project_id: str, user_id: str | None, resource: str) -> int:
    """A limit on one request's size, such as `metadata_items`. It may be UNLIMITED."""
    return limits(project_id, user_id).effective[resource]


def class_limits(name: str) -> dict[str, int]:
    return DEFAULTS | dict(QuotaClass.objects.filter(name=name).values_list("resource", "limit"))


def usage(project_id: str, user_id: str | None = None, *, without: Collection[UUID] = ()) -> Usage:
    """The servers, cores and RAM that the project holds, `without` some servers, and the user's share."""
    held = Usage(*({"instances": 0, "cores": 0, "ram": 0} for _ in range(2)))
    rows = (
        _held_by_each_user(project_id, without) if without else _HELD_BY_EACH_USER.all(project_id=project_id)
    )
    for owner, *amounts in rows:
        share = dict(zip(held.project, map(int, amounts), strict=True))
        for resource, amount in share.items():
            held.project[resource] += amount
        if owner == user_id:
            held.user.update(share)
    return held


def check(project_id: str, user_id: str, *, instances: int = 0, cores: int = 0, ram: int = 0) -> None:
    """Refuse to let the project or the user grow by this much. Call it in the transaction that grows them."""
    wanted = {"cores": cores, "instances": instances, "ram": ram}
    allowed = limits(project_id, user_id)
    if not is_bounded(allowed, wanted):
        return
    lock(f"quota:{project_id}")
    large = not 0 <= allowed.project["instances"] <= QUICKLY_SUMMED and headroom.is_kept()
    if large and allowed.user.keys().isdisjoint(wanted) and headroom.spend(project_id, wanted):
        return
    if large:  # A limit may have fallen while this waited for the lock, and the note outlasts this check.
        allowed = limits(project_id, user_id)
    held = usage(project_id, user_id)
    _refuse_excess(wanted, held.project, allowed.project)
    _refuse_excess(wanted, held.user, allowed.user)
    if large:
        headroom.note(project_id, _room_after(wanted, held.project, allowed.project))


def how_many_fit(project_id: str, user_id: str, *, cores: int, ram: int, at_most: int) -> int:
    """How many servers of this size the quota has room for. It locks the project, as `check` does."""
    each = {"cores": cores, "instances": 1, "ram": ram}
    allowed = limits(project_id, user_id)
    if not is_bounded(allowed, each):
        return at_most
    lock(f"quota:{project_id}")
    held = usage(project_id, user_id)
    room = (
        (bounds[resource] - used[resource]) // amount
        for used, bounds in ((held.project, allowed.project), (held.user, allowed.user))
        for resource, amount in each.items()
        if amount and bounds.get(resource, UNLIMITED) != UNLIMITED
    )
    return max(min(at_most, *room), 0)


def check_deletes_keep_up(project_id: str) -> None:
    """Bound the claims of deleted servers, whose quota is free before their guests are gone."""
    leaving = sum(count for _, count in _LEAVING.all(project_id=project_id))
    if leaving > LEAVING_ALLOWED and exceeds((leaving + 1) // 2, limit(project_id, None, "instances")):
        raise OverQuota(
            f"Quota exceeded for instances: {leaving} servers are still being deleted. Wait for them to go."
        )


def check_keypair(project_id: str | None, user_id: str) -> None:
    """Refuse one more keypair. They are counted by user, against the limit of the project in use."""
    allowed = limit(project_id or "", user_id, "key_pairs")
    lock(f"keypairs:{user_id}")
    if exceeds(Keypair.objects.filter(user_id=user_id).count() + 1, allowed):
        raise OverQuota(f"Quota exceeded, too many key pairs. The limit is {allowed}.")


def check_metadata(project_id: str, user_id: str, metadata: Mapping[str, str]) -> None:
    if metadata:
        check_metadata_within(limit(project_id, user_id, "metadata_items"), metadata)


def check_metadata_within(most: int, metadata: Mapping[str, str]) -> None:
    if exceeds(len(metadata), most):
        raise OverQuota(f"Quota exceeded for metadata_items: Maximum number of metadata items exceeds {most}")


def check_files(project_id: str, user_id: str, files: Mapping[str, str]) -> None:
    """`files` are those to inject into a server: base64 by path."""
    if not files:
        return
    allowed = limits(project_id, user_id).effective
    for resource, amount in (
        ("injected_files", len(files)),
        ("injected_file_path_bytes", max(len(path.encode()) for path in files)),
        ("injected_file_content_bytes", max(len(b64decode(contents)) for contents in files.values())),
    ):
        if exceeds(amount, allowed[resource]):
            raise OverQuota(f"Quota exceeded for {resource}: Requested {amount} of {allowed[resource]}")


def _held_by_each_user(project_id: str | Param, without: Collection[UUID] = ()) -> QuerySet[Any, Any]:
    theirs = InstanceMapping.objects.alive().filter(project_id=project_id).exclude(pk__in=without)
    return theirs.values_list("user_id").annotate(Count("pk"), Sum("vcpus"), Sum("memory_mb")).order_by()


def is_bounded(allowed: Limits, wanted: Mapping[str, int]) -> bool:
    return any(
        amount > 0 and bounds.get(resource, UNLIMITED) != UNLIMITED
        for bounds in (allowed.project, allowed.user)
        for resource, amount in wanted.items()
    )


def _room_after(
    wanted: Mapping[str, int], held: Mapping[str, int], allowed: Mapping[str, int]
) -> dict[str, int]:
    return {
        resource: _BOUNDLESS
        if allowed[resource] == UNLIMITED
        else allowed[resource] - held[resource] - max(amount, 0)
        for resource, amount in wanted.items()
    }


def _refuse_excess(wanted: Mapping[str, int], held: Mapping[str, int], allowed: Mapping[str, int]) -> None:
    over = [
        resource
        for resource, amount in wanted.items()
        if amount > 0 and exceeds(held[resource] + amount, allowed.get(resource, UNLIMITED))
    ]
    if over:
        names = ", ".join(over)
        asked, used, most = (", ".join(str(each[name]) for name in over) for each in (wanted, held, allowed))
        raise OverQuota(
            f"Quota exceeded for {names}: Requested {asked}, but already used {used} of {most} {names}"
        )
