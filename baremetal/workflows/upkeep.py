"""Reconcilers that keep nodes true to their hardware, to their operations and to Placement."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.db.models import Q

from baremetal.models import Node
from baremetal.states import Fault, Power, Provision
from baremetal.store import drivers, providers, provisioning, records
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import CloudError, Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Reconciler
from cloudsite.core.options import Option

log = logging.getLogger(__name__)

SYNC_INTERVAL = Option(
    "power_sync_seconds", 60.0, "Seconds between readings of nodes' power. 0 turns them off."
)
SYNC_FAILURES = Option("power_sync_failures", 3, "Failed readings in a row that put a node in maintenance.")
SYNC_THREADS = 16


class SyncPower(Reconciler):
    """Record what the BMCs say. It takes no lock, so it never keeps a node from being used."""

    kind = "baremetal.sync_power"

    def interval(self) -> float:
        return SYNC_INTERVAL.value if SYNC_INTERVAL.value > 0 else 60.0

    def reconcile(self) -> None:
        if SYNC_INTERVAL.value <= 0:
            return
        synced = [name for name, driver in drivers.DRIVERS.items() if driver.needs_power_sync]
        watched = Node.objects.filter(
            Q(maintenance=False) | Q(fault__in=(Fault.POWER, Fault.RESTORED)),
            driver__in=synced,
            locked_by=None,
        )
        nodes = list(watched.exclude(provision_state=Provision.ENROLL))
        with ThreadPoolExecutor(SYNC_THREADS, "power-sync") as threads:
            for node, reading in zip(nodes, threads.map(_read_power, nodes), strict=True):
                if changes := _changes(node, reading):
                    self._record(node, changes)

    def _record(self, node: Node, changes: dict[str, object]) -> None:
        with self.transaction():
            # Whatever has happened to the node since is newer than this reading.
            untouched = Node.objects.filter(pk=node.pk, updated_at=node.updated_at)
            for current in untouched.select_for_update(no_key=True):
                records.write(current, **changes)


class FreeLocks(Reconciler):
    """An operation frees its node as it ends, unless an operator revoked it."""

    kind = "baremetal.free_locks"
    run_every = 30.0

    def reconcile(self) -> None:
        open_operations = operations.unfinished(CONTROL).values("pk")
        stranded = Node.objects.exclude(locked_by=None).exclude(locked_by__in=open_operations)
        for pk, operation_id in stranded.values_list("pk", "locked_by"):
            with self.transaction():
                for node in Node.objects.select_for_update(no_key=True).filter(pk=pk, locked_by=operation_id):
                    provisioning.give_up(node, "Its operation was revoked.")


class SyncProviders(Reconciler):
    """Switch nodes to the chosen back end, one by one, and mend providers that were changed by hand."""

    kind = "baremetal.sync_providers"

    def reconcile(self) -> None:
        for pk in providers.out_of_step():
            try:
                with self.transaction():
                    for node in Node.objects.select_for_update(no_key=True).filter(pk=pk):
                        providers.settle(node)
            except Conflict as error:
                log.warning("A node's provider cannot be brought up to date. %s", error.message)


def _read_power(node: Node) -> Power | CloudError | None:
    try:
        with drivers.connect(node) as machine:
            return machine.power_state()
    except CloudError as error:
        return error


def _changes(node: Node, reading: Power | CloudError | None) -> dict[str, object]:
    if reading is None:
        return {}
    if isinstance(reading, CloudError):
        return {} if node.fault else _after_failure(node, reading.message)
    changes: dict[str, object] = {"power_state": reading.value, "power_failures": 0}
    if node.fault == Fault.POWER:
        changes |= {"maintenance": False, "maintenance_reason": None, "fault": None, "last_error": None}
    return {column: value for column, value in changes.items() if value != getattr(node, column)}


def _after_failure(node: Node, error: str) -> dict[str, object]:
    failures = node.power_failures + 1
    if failures < SYNC_FAILURES.value:
        return {"power_failures": failures}
    reason = f"Its power state could not be read {failures} times in a row. {error}"
    return {
        "power_failures": failures,
        "power_state": None,
        "maintenance": True,
        "maintenance_reason": reason,
        "last_error": reason,
        "fault": Fault.POWER.value,
    }
