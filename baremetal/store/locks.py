"""A node's two locks: its row's, and the one that an operation holds.

The row lock lasts for one transaction. Every writer takes rows in one order, so none can deadlock: batch,
then nodes by id, then allocation, then operation.

The node lock, `locked_by`, lasts for as long as hardware is being worked on. It names an operation, not a
conductor. Whoever takes that operation over has the lock with it, and the transaction that ends the
operation frees it, so a conductor's death leaves nothing to clean up.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from baremetal.models import Node
from baremetal.store import drivers, records
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.options import Option

PATIENCE = Option(
    "node_lock_wait_seconds", 2.0, "Seconds that a request waits for a locked node before a 409."
)


@contextmanager
def idle(node: Node, *, or_if: Callable[[Node], bool] = lambda node: False) -> Iterator[Node]:
    """A transaction that holds the node's row, at a moment when no operation has the node."""
    gives_up_at = time.monotonic() + PATIENCE.value
    while True:
        with transaction(CONTROL):
            node = records.for_update(node)
            if node.locked_by is None or or_if(node):
                yield node
                return
        if time.monotonic() >= gives_up_at:
            work = f"going to {node.target_power_state}" if node.target_power_state else node.provision_state
            raise Conflict(f"Node {node} is locked while it is {work}. Try again when that has finished.")
        time.sleep(0.02)


def hand_over(node: Node, kind: str, data: Mapping[str, Any], time_limit: float, **changes: object) -> None:
    """Start work on an idle node, which then holds its lock."""
    lane = drivers.of(node).lane(drivers.describe(node))
    operation = operations.start(
        kind, node.uuid, database=CONTROL, data=data, lane=lane, time_limit=time_limit
    )
    records.write(node, locked_by=operation.pk, last_error=None, **changes)
