"""Compute's resources in the quota engine, and the checks that a project does not take more than it may.

Servers are summed from their mappings in the control database, which keeps the count exact with any cell
down. Nova adds two things to the engine's limits for projects: limits for users, and quota classes.
"""

from base64 import b64decode
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Count, QuerySet, Sum, Value

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import BadRequest, Forbidden
from cloudsite.core.quotas.engine import (
    UNLIMITED,
    CountByUser,
    Excess,
    Limits,
    Quotas,
    Resource,
    Usage,
    exceeds,
)
from compute.models import InstanceMapping, Keypair, Quota, QuotaClass, ServerGroup
from compute.store import headroom

DEFAULT_CLASS = "default"
WHOLE_PROJECT = ""
QUICKLY_SUMMED = 1000
"""Servers. A project that may hold more is checked against its `headroom` first."""
LEAVING_ALLOWED = 20
"""Unfinished deletes that any project may have and still boot. A larger quota allows twice itself."""
_BOUNDLESS = 2**62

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
_LEAVING = Prepared(
    lambda: (
        InstanceMapping.objects.filter(project_id=_PROJECT, leaving=True)
        .values_list("project_id")
        .annotate(Count("pk"))
        .order_by()
    )
)


class OverQuota(Forbidden):
    def __init__(self, message: str, code: str | None = None, *, excess: Sequence[Excess] = ()) -> None:
        super().__init__(message, code)
        self.excess = excess


def _too_many(resource: str, limit: int) -> OverQuota:
    what = "servers in group" if resource == "server_group_members" else resource.replace("_", " ")
    return OverQuota(f"Quota exceeded, too many {what}. The limit is {limit}.")


def _held_by_each_user(project_id: str, without: Collection[UUID] = ()) -> QuerySet[Any, Any]:
    theirs = InstanceMapping.objects.alive().filter(project_id=project_id).exclude(pk__in=without)
    return theirs.values_list("user_id").annotate(Count("pk"), Sum("vcpus"), Sum("memory_mb")).order_by()


def _groups_of_each_user(project_id: str) -> QuerySet[Any, Any]:
    return ServerGroup.objects.filter(project_id=project_id).values_list("user_id").annotate(Count("pk"))


class _ComputeQuotas(Quotas):
    def scoped_limits(self, project_id: str, user_id: str | None = None) -> Limits:
        layers: dict[str | None, dict[str, int]] = {None: {}, WHOLE_PROJECT: {}}
        for resource, value, owner in _STORED.all(project_id=project_id, user_id=user_id or WHOLE_PROJECT):
            layers.setdefault(owner, {})[resource] = value
        own = layers.get(user_id, {}) if user_id else {}
        return Limits(DEFAULTS | layers[None] | layers[WHOLE_PROJECT], own)

    def in_use(self, project_id: str, user_id: str | None, names: Iterable[str]) -> dict[str, int]:
        """Keypairs belong to a user, and to no project."""
        keypairs = {"key_pairs": Keypair.objects.filter(user_id=user_id).count()} if user_id else {}
        return super().in_use(project_id, user_id, names) | keypairs

    def _key(self, project_id: str, user_id: str | None) -> dict[str, str]:
        return {"project_id": project_id, "user_id": user_id or WHOLE_PROJECT}

    def _validate(
        self, project_id: str, user_id: str | None, limits: Mapping[str, int], *, force: bool
    ) -> None:
        if force:
            return
        in_use = self.in_use(project_id, user_id, limits)
        ceilings = self.limits(project_id) if user_id else {}
        for resource, limit in limits.items():
            must = f"Quota limit {limit} for {resource} must be"
            if exceeds(used := in_use.get(resource, 0), limit):
                raise BadRequest(
                    f"{must} greater than or equal to the {used} in use. Pass force to set it anyway."
                )
            ceiling = ceilings.get(resource, UNLIMITED)
            if ceiling != UNLIMITED and not 0 <= limit <= ceiling:
                raise BadRequest(f"{must} less than or equal to the project's {ceiling}.")


_SERVERS = CountByUser(("instances", "cores", "ram"), _held_by_each_user)
QUOTAS = _ComputeQuotas(
    "compute",
    {
        "instances": Resource(10, _SERVERS),
        "cores": Resource(20, _SERVERS),
        "ram": Resource(50 * 1024, _SERVERS),
        "key_pairs": Resource(100),
        "metadata_items": Resource(128),
        "server_groups": Resource(
            10, CountByUser(("server_groups",), _groups_of_each_user), lock="server groups"
        ),
        "server_group_members": Resource(10),
        "injected_files": Resource(5),
        "injected_file_content_bytes": Resource(10240),
        "injected_file_path_bytes": Resource(255),
        # The rest limit nothing here. Older versions of the API store and show them.
        "fixed_ips": Resource(UNLIMITED),
        "floating_ips": Resource(UNLIMITED),
        "security_groups": Resource(UNLIMITED),
        "security_group_rules": Resource(UNLIMITED),
    },
    refusal=_too_many,
    own_limits=Quota.objects.all(),
    lock="quota",
)
DEFAULTS = QUOTAS.defaults()
limits, standings = QUOTAS.scoped_limits, QUOTAS.standings


def limit(project_id: str, user_id: str | None, resource: str) -> int:
    """A limit on one request's size, such as `metadata_items`. It may be UNLIMITED."""
    return QUOTAS.limits(project_id, user_id)[resource]


def class_limits(name: str) -> dict[str, int]:
    return DEFAULTS | dict(QuotaClass.objects.filter(name=name).values_list("resource", "limit"))


def update(project_id: str, user_id: str | None, new: Mapping[str, int], *, force: bool) -> dict[str, int]:
    with transaction(CONTROL):
        updated = QUOTAS.update(project_id, new, user_id=user_id, force=force)
        headroom.forget(project_id)
        return updated


def reset(project_id: str, user_id: str | None) -> None:
    with transaction(CONTROL):
        QUOTAS.hold(project_id)
        QUOTAS.reset(project_id, user_id)
        headroom.forget(project_id)


def update_class(name: str, new: Mapping[str, int]) -> dict[str, int]:
    rows = (QuotaClass(name=name, resource=resource, limit=new[resource]) for resource in sorted(new))
    key = ["name", "resource"]
    QuotaClass.objects.bulk_create(rows, update_conflicts=True, unique_fields=key, update_fields=["limit"])
    headroom.forget()
    return class_limits(name)


def usage(project_id: str, user_id: str | None = None, *, without: Collection[UUID] = ()) -> Usage:
    """The servers, cores and RAM that the project holds, `without` some servers, and the user's share."""
    count = CountByUser(_SERVERS.names, lambda pk: _held_by_each_user(pk, without)) if without else _SERVERS
    return count.usage(project_id, user_id)


def check(project_id: str, user_id: str, *, instances: int = 0, cores: int = 0, ram: int = 0) -> None:
    """Refuse to let the project or the user grow by this much. Call it in the transaction that grows them."""
    wanted = {"cores": cores, "instances": instances, "ram": ram}
    allowed = limits(project_id, user_id)
    if not allowed.restrict(wanted):
        return
    QUOTAS.hold(project_id)
    large = not 0 <= allowed.project["instances"] <= QUICKLY_SUMMED and headroom.is_kept()
    if large and allowed.user.keys().isdisjoint(wanted) and headroom.spend(project_id, wanted):
        return
    if large:  # A limit may have fallen while this waited for the lock, and the note outlasts this check.
        allowed = limits(project_id, user_id)
    held = usage(project_id, user_id)
    if excess := allowed.excess(wanted, held):
        names, asked, used, most = (", ".join(map(str, column)) for column in zip(*excess, strict=True))
        raise OverQuota(
            f"Quota exceeded for {names}: Requested {asked}, but already used {used} of {most} {names}",
            excess=excess,
        )
    if large:
        headroom.note(project_id, _room_after(wanted, held.project, allowed.project))


def how_many_fit(project_id: str, user_id: str, *, cores: int, ram: int, at_most: int) -> int:
    """How many servers of this size the quota has room for. It locks the project, as `check` does."""
    each = {"cores": cores, "instances": 1, "ram": ram}
    return QUOTAS.how_many_fit(project_id, user_id, each, at_most=at_most)


def check_deletes_keep_up(project_id: str) -> None:
    """Bound the claims of deleted servers, whose quota is free before their guests are gone."""
    leaving = sum(count for _, count in _LEAVING.all(project_id=project_id))
    if leaving > LEAVING_ALLOWED and exceeds((leaving + 1) // 2, limit(project_id, None, "instances")):
        raise OverQuota(
            f"Quota exceeded for instances: {leaving} servers are still being deleted. Wait for them to go."
        )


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
    allowed = QUOTAS.limits(project_id, user_id)
    for resource, amount in (
        ("injected_files", len(files)),
        ("injected_file_path_bytes", max(len(path.encode()) for path in files)),
        ("injected_file_content_bytes", max(len(b64decode(contents)) for contents in files.values())),
    ):
        if exceeds(amount, allowed[resource]):
            raise OverQuota(f"Quota exceeded for {resource}: Requested {amount} of {allowed[resource]}")


def _room_after(
    wanted: Mapping[str, int], held: Mapping[str, int], allowed: Mapping[str, int]
) -> dict[str, int]:
    room = {name: allowed[name] - held[name] - max(amount, 0) for name, amount in wanted.items()}
    return room | {name: _BOUNDLESS for name in wanted if allowed[name] == UNLIMITED}
