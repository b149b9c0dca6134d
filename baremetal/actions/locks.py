"""A node's two locks.

The row lock lasts for one transaction. Every writer takes rows in one order, so none can deadlock: batch,
then nodes by id, then allocation, then operation.

The node lock, `locked_by`, lasts for as long as hardware is being worked on. It names an operation, not a
conductor. Whoever takes that operation over has the lock with it, and the transaction that ends the
operation frees it, so a conductor's death leaves nothing to clean up.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import IntegrityError

from baremetal import drivers
from baremetal.models import Node, Record
from baremetal.queries import scope
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.options import Option

PATIENCE = Option(
    "node_lock_wait_seconds", 2.0, "Seconds that a request waits for a locked node before a 409."
)

R = TypeVar("R", bound=Record)


def for_update(record: R) -> R:
    """The record as it is now, locked until the open transaction ends."""
    model = type(record)
    for current in model._default_manager.select_for_update(no_key=True).filter(pk=record.pk):
        return current
    raise scope.missing(model, record)


@contextmanager
def idle(node: Node) -> Iterator[Node]:
    """A transaction that holds the node's row, at a moment when no operation has the node."""
    gives_up_at = time.monotonic() + PATIENCE.value
    while True:
        with transaction(CONTROL):
            node = for_update(node)
            if node.locked_by is None:
                yield node
                return
        if time.monotonic() >= gives_up_at:
            work = f"going to {node.target_power_state}" if node.target_power_state else node.provision_state
            raise Conflict(f"Node {node} is locked while it is {work}. Try again when that has finished.")
        time.sleep(0.02)


def hand_over(node: Node, kind: str, data: Mapping[str, Any], time_limit: float, **changes: object) -> None:
    """Start work on an idle node, which then holds its lock."""
    lane = drivers.of(node).lane(node)
    operation = operations.start(
        kind, node.uuid, database=CONTROL, data=data, lane=lane, time_limit=time_limit
    )
    node.write(locked_by=operation.pk, last_error=None, **changes)


@contextmanager
def claiming(record: Record, values: Mapping[str, Any]) -> Iterator[None]:
    """A transaction that writes `values` to `record`, with a 409 that names any of them that is taken."""
    try:
        with transaction(CONTROL, savepoint=True):
            yield
    except IntegrityError:
        model = type(record)
        for column in model._meta.fields:
            value = values.get(column.name)
            if value is None or not column.unique:
                continue
            if model._default_manager.filter(**{column.name: value}).exclude(pk=record.pk).exists():
                kind = model.__name__.lower()
                raise Conflict(f"Another {kind} already has the {column.name} {value}.") from None
        raise Conflict("Another request got in the way of this one. Try again.") from None


def insert(record: R) -> R:
    with claiming(record, vars(record)):
        record.save(force_insert=True)
    return record


def update(record: R, changes: Mapping[str, Any]) -> R:
    if changes:
        with claiming(record, changes):
            record.write(**changes)
    return record
