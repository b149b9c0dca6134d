"""The record of what OVN has yet to be told. It commits with the change, so no request waits for OVN.

A row names a resource and nothing more: the workers read what it is by then, or that it has gone, and work
out what else depends on it. They delete the row once OVN agrees.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from uuid import UUID

from django.db.models import DateTimeField, Q
from django.utils import timezone

from cloudsite.core.db import CONTROL, DatabaseUnavailable, on_commit
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.operations import actions as operations
from cloudsite.network import backend
from cloudsite.network.drivers.ovn.resources import Kind, Owner
from cloudsite.network.models import Change, Resource

SYNC = "network.sync_ovn"
RETRY_AFTER = timedelta(seconds=15)
HELD = "Nothing is deleted from OVN until `audit --repair` has followed the restore."
REFUSED = ~Q(error__in=["", HELD])


def record(model: type[Resource], ids: Iterable[UUID]) -> None:
    """Call in the transaction that changes them. Without OVN, `ids` is not read, so a query costs nothing."""
    kind = model.__name__.lower()
    if (
        backend.uses_ovn()
        and kind in list(Kind)
        and (rows := [Change(kind=kind, resource_id=id) for id in ids])
    ):
        Change.objects.bulk_create(rows)
        on_commit(CONTROL, wake_sync)


def record_row(row: Resource) -> None:
    record(type(row), [row.pk])


def is_applied(port_ids: Collection[UUID | str]) -> bool:
    """Whether OVN's northbound database has every change to these ports, their bindings included."""
    return not Change.objects.filter(kind=Kind.PORT, resource_id__in=port_ids).exists()


def wake_sync() -> None:
    with suppress(DatabaseUnavailable):  # Its next round is at most a few seconds away.
        operations.wake(CONTROL, subject=SYNC)


def due(limit: int) -> dict[int, Owner]:
    """The oldest, by key, without those that wait to be tried again."""
    return {pk: Owner(Kind(kind), id) for pk, kind, id in _due(limit).all(now=timezone.now())}


@cache
def _due(limit: int) -> Prepared[tuple[int, str, UUID]]:
    rows = Change.objects.filter(Q(retry_at=None) | Q(retry_at__lte=Param("now", DateTimeField())))
    return Prepared(lambda: rows.order_by("pk").values_list("pk", "kind", "resource_id")[:limit])


def pending(limit: int) -> list[Owner]:
    return [Owner(Kind(kind), id) for kind, id in Change.objects.values_list("kind", "resource_id")[:limit]]


def settle(taken: Mapping[int, Owner], failed: Mapping[Owner, str], later: Iterable[Owner] = ()) -> None:
    """Call in a transaction, once OVN has committed. Each resource that failed is left with one row."""
    Change.objects.filter(pk__in=[pk for pk, owner in taken.items() if owner not in failed]).delete()
    Change.objects.bulk_create(Change(kind=kind, resource_id=id) for kind, id in later)
    for owner, error in failed.items():
        # A row that came after those taken is left alone: its change has not been tried.
        tried = Q(pk__in=[pk for pk, each in taken.items() if each == owner]) | Q(retry_at__isnull=False)
        rows = Change.objects.filter(tried, kind=owner.kind, resource_id=owner.id).order_by("pk")
        oldest = rows.first() or Change(kind=owner.kind, resource_id=owner.id)
        oldest.error, oldest.retry_at = error, timezone.now() + RETRY_AFTER
        oldest.save()
        rows.exclude(pk=oldest.pk).delete()
