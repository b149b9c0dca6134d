"""The cloud's state, read from the databases at each scrape, and so the same from every API node.

What a down cell cannot tell is left out, and never reported as zero.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from baremetal.queries import nodes
from cloudsite.core.db import CONTROL, cells
from cloudsite.core.fleet import members
from cloudsite.core.operations import oversight
from cloudsite.core.policy import SYSTEM
from cloudsite.network.store import ovn_health
from cloudsite.volumes.queries import totals as volume_totals
from compute.queries import capacity, recovery_capacity, recovery_totals
from compute.queries import cells as cell_reports
from migrations_plan.queries.status import Status, Verdict, status
from placement.queries import providers

log = logging.getLogger(__name__)

OVERDUE_AFTER = 60
UPGRADE_STATUS_LASTS = 60
"""Counting unconverted rows may read whole tables, so that is not done at every scrape."""

Labels = TypeVar("Labels", bound=tuple[str, ...])


def gauge(name: str, meaning: str, labels: str, samples: Mapping[Labels, float | None]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"cloudsite_{name}", meaning, labels=labels.split())
    for values, number in samples.items():
        if number is not None:
            family.add_metric(values, number)
    return family


class CloudState(Collector):
    def collect(self) -> Iterable[Metric]:
        """A part that fails, as when the control database is down, does not hide the others."""
        worked: dict[tuple[str, ...], float] = {}
        for name, part in PARTS.items():
            try:
                yield from list(part())
                worked[name,] = 1
            except Exception as error:
                log.warning("The metrics of %s could not be read: %s", name, error)
                worked[name,] = 0
        yield gauge("metrics_readable", "Whether this part of the metrics could be read.", "part", worked)


def _cells() -> Iterator[GaugeMetricFamily]:
    reports = cell_reports.reports(SYSTEM)

    def by_cell(
        name: str, meaning: str, value: Callable[[cell_reports.CellReport], float | None]
    ) -> GaugeMetricFamily:
        return gauge(f"cell_{name}", meaning, "cell", {(each.name,): value(each) for each in reports})

    yield by_cell("up", "Whether its database answers.", lambda each: each.health == "up")
    yield by_cell(
        "latency_seconds", "One round trip.", lambda each: each.latency_ms and each.latency_ms / 1000
    )
    yield by_cell("servers", "Live servers.", lambda each: each.servers)
    yield by_cell("hosts", "Hosts.", lambda each: each.hosts)
    samples = {(cell,): count for cell, count in cell_reports.hosts_down(SYSTEM).items()}
    yield gauge("cell_hosts_down", "Hosts that are unreachable, fencing or fenced.", "cell", samples)


def _recovery() -> Iterator[GaugeMetricFamily]:
    found = recovery_totals.by_cell(SYSTEM)
    for name, field, label, meaning in (
        ("hosts", "hosts", "state", "Hosts."),
        ("hosts_unfenceable", "unfenceable", "cause", "Hosts whose BMC fails its check, or that need one."),
        ("recoveries_open", "open", "status", "Recoveries that have not ended."),
        ("recoveries_held", "held", "cause", "Those that are held, or try their BMC again."),
        ("recoveries_ended", "ended", "status", "Recoveries that ended in the last day."),
        ("recovery_longest_seconds", "longest_seconds", "until", "Of those done, from the host's silence."),
        ("recovery_servers", "restarts", "status", "Servers of fenced hosts that are not restarted yet."),
        ("recovery_pauses", "pauses", "scope", "Pauses of recovery."),
    ):
        split = {(cell, key): n for cell, each in found.items() for key, n in getattr(each, field).items()}
        yield gauge(name, meaning, f"cell {label}", split)
    waiting = {(cell,): each.awaiting_restore for cell, each in found.items()}
    yield gauge("hosts_awaiting_restore", "Fenced hosts that no restore is under way for.", "cell", waiting)
    ages = {(cell,): each.oldest_seconds for cell, each in found.items()}
    yield gauge(
        "recovery_oldest_seconds", "How long the oldest open one's host has been silent.", "cell", ages
    )


def _recovery_capacity() -> Iterator[GaugeMetricFamily]:
    found = recovery_capacity.by_cell(SYSTEM)
    for field, meaning in {
        "protected_servers": "Servers that are restarted if their host dies.",
        "can_lose": "How many more hosts it could lose, and have room to restart them all.",
        "can_lose_at_once": "How many of those may fall silent together, and still be fenced.",
    }.items():
        yield gauge(f"cell_{field}", meaning, "cell", {(each.cell,): getattr(each, field) for each in found})


def _work() -> Iterator[GaugeMetricFamily]:
    found = oversight.backlog(SYSTEM, OVERDUE_AFTER)
    for name, meaning in {
        "queued": "Operations that are due and wait for a worker.",
        "running": "Operations that a worker holds.",
        "overdue": f"Operations past their deadline, or due for over {OVERDUE_AFTER} s with no worker.",
        "retrying": "Operations whose current step has failed at least once.",
        "failed": "Of the last 1,000 operations, those that failed in the last hour.",
    }.items():
        samples = {(database,): counts[name] for database, counts in found.items()}
        yield gauge(f"operations_{name}", meaning, "database", samples)


def _fleet() -> Iterator[GaugeMetricFamily]:
    fleet = members.current()
    counts = Counter((process.role, str(process.release)) for process in fleet.processes)
    yield gauge("processes", "Live processes.", "role release", dict(counts.items()))
    served = {("control",): len(fleet.workers(CONTROL))}
    served |= {(name,): len(fleet.workers(name)) for name in cells.names()}
    yield gauge("workers", "Live workers that serve it.", "database", served)


def _capacity() -> Iterator[GaugeMetricFamily]:
    rows = providers.totals(SYSTEM)
    yield gauge("capacity", "With overcommit.", "resource_class", {(name,): total for name, total, _ in rows})
    yield gauge("capacity_used", "Claimed.", "resource_class", {(name,): used for name, _, used in rows})
    fits = {(each.name,): each.fits for each in capacity.by_flavor(SYSTEM)}
    yield gauge("flavor_room", "How many more servers of this flavor would fit.", "flavor", fits)
    in_state = Counter[tuple[str]]()
    for each in nodes.tally(SYSTEM):
        in_state[each.provision_state,] += each.nodes
    yield gauge("baremetal_nodes", "Nodes.", "state", in_state)


def _ovn() -> Iterator[Metric]:
    if not (ovn := ovn_health.health()):
        return
    answers = {(name,): not error for name, error in ovn.errors.items()}
    yield gauge("ovn_up", "Whether it answered a worker in the last minute.", "database", answers)
    yield gauge("ovn_backlog", "Changes that OVN does not have yet.", "", {(): ovn.backlog})
    yield gauge("ovn_backlog_seconds", "The age of the oldest.", "", {(): ovn.oldest_seconds})
    yield gauge("ovn_refused", "Resources that cannot be written to OVN.", "", {(): ovn.refused})
    found, repaired = (
        "Resources whose rows in OVN were lost or changed.",
        "Those that were put right at once.",
    )
    yield CounterMetricFamily("cloudsite_ovn_drift_found", found, ovn.drift_found)
    yield CounterMetricFamily("cloudsite_ovn_drift_repaired", repaired, ovn.drift_repaired)


def _storage() -> Iterator[GaugeMetricFamily]:
    found = volume_totals.backends()
    up = {(each.name,): not each.problem for each in found}
    yield gauge("storage_up", "Whether it passed its last check.", "backend", up)
    working = [each for each in found if not each.problem]
    yield gauge("storage_bytes", "Its size.", "backend", {(each.name,): each.total_bytes for each in working})
    free = {(each.name,): each.free_bytes for each in working}
    yield gauge("storage_free_bytes", "Its free space.", "backend", free)
    yield gauge(
        "volumes", "Volumes.", "status", {(name,): count for name, count in volume_totals.by_status()}
    )
    held = {(): volume_totals.quarantined()}
    yield gauge("volumes_quarantined", "Volumes that a guest on a silent host may still have.", "", held)


def _upgrade() -> Iterator[GaugeMetricFamily]:
    found = _upgrade_status(int(time.monotonic() // UPGRADE_STATUS_LASTS))
    verdict = {(): list(Verdict).index(found.verdict)}
    yield gauge("upgrade_check", "As `upgrade check` exits: 0 ready, 1 unfinished, 2 blocked.", "", verdict)
    remaining = {
        (backfill.name, database): rows
        for backfill in found.data_migrations
        for database, rows in backfill.remaining.items()
    }
    yield gauge("backfill_remaining", "Rows to convert.", "name database", remaining)


@lru_cache(maxsize=1)
def _upgrade_status(period: int) -> Status:
    return status(SYSTEM)


PARTS: dict[str, Callable[[], Iterator[Metric]]] = {
    "cells": _cells,
    "recovery": _recovery,
    "recovery_capacity": _recovery_capacity,
    "work": _work,
    "fleet": _fleet,
    "capacity": _capacity,
    "ovn": _ovn,
    "storage": _storage,
    "upgrade": _upgrade,
}
