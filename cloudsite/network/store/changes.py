"""The record of what OVN has yet to be told. It commits with the change, so no request waits for OVN.

A row names a resource and nothing more: the workers read what it is by then, or that it has gone, and work
out what else depends on it. They delete the row once OVN agrees.
"""

from collections.abc import Iterable
from uuid import UUID

from cloudsite.core.db import CONTROL, on_commit
from cloudsite.core.operations import actions as operations
from cloudsite.network import backend
from cloudsite.network.models import Change, Resource

SYNC = "network.sync_ovn"


def record(model: type[Resource], ids: Iterable[UUID]) -> None:
    """Call in the transaction that changes them. Without OVN, `ids` is not read, so a query costs nothing."""
    if backend.uses_ovn() and (rows := [Change(kind=model.__name__.lower(), resource_id=id) for id in ids]):
        Change.objects.bulk_create(rows)
        on_commit(CONTROL, _wake_sync)


def record_row(row: Resource) -> None:
    record(type(row), [row.pk])


def _wake_sync() -> None:
    operations.wake(CONTROL, subject=SYNC)
