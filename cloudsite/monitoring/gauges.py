"""The cloud's state, read from the databases at each scrape, and so the same from every API node.

What a down cell cannot tell is left out, and never reported as zero.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

from django.db.models import Count, F, Q, Sum
from django.db.models.functions import Now
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from baremetal.models import Node
from cloudsite.core.db import CELL0, CONTROL, cells
from cloudsite.core.db.scatter import scatter
from cloudsite.core.fleet import members
from cloudsite.core.operations.models import Operation, State, after
from cloudsite.core.policy import SYSTEM
from compute.models import Host
from compute.queries import capacity
from compute.queries import cells as cell_reports
from migrations_plan.queries.status import Status, Verdict, status
from placement.models import Inventory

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
    def collect(self) -> Iterable[GaugeMetricFamily]:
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
    down = scatter(set(cells.names()) - {CELL0}, lambda _: sum(host.is_down for host in Host.objects.all()))
    samples = {(cell,): count for cell, count in down.answers.items()}
    yield gauge("cell_hosts_down", "Hosts that are unreachable or forced down.", "cell", samples)


def _work() -> Iterator[GaugeMetricFamily]:
    def count(database: str) -> dict[str, int]:
        operations = Operation.objects.using(database)
        unheld = Q(owner=None) | Q(lease_until__lt=Now())
        counts = operations.filter(finished_at=None).aggregate(
            queued=Count("pk", filter=unheld & Q(run_at__lte=Now())),
            running=Count("pk", filter=~unheld),
            overdue=Count("pk", filter=unheld & Q(run_at__lt=after(-OVERDUE_AFTER)) | Q(deadline__lt=Now())),
            retrying=Count("pk", filter=Q(attempts__gt=0)),
        )
        recent = operations.order_by("-pk").values("pk")[:1000]
        failed = operations.filter(pk__in=recent, state=State.FAILED, finished_at__gt=after(-3600))
        return {**counts, "failed": failed.count()}

    found = {"control": count(CONTROL), **scatter(cells.names(), count).answers}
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
    served = {(name,): len(fleet.workers(name)) for name in cells.names()}
    yield gauge(
        "workers",
        "Live workers that serve it.",
        "database",
        {("control",): len(fleet.workers(CONTROL)), **served},
    )


def _capacity() -> Iterator[GaugeMetricFamily]:
    room = Sum((F("total") - F("reserved")) * F("allocation_ratio"))
    rows = list(
        Inventory.objects.values_list("resource_class").annotate(room=room, taken=Sum("used")).order_by()
    )
    yield gauge("capacity", "With overcommit.", "resource_class", {(name,): total for name, total, _ in rows})
    yield gauge("capacity_used", "Claimed.", "resource_class", {(name,): used for name, _, used in rows})
    fits = {(each.name,): each.fits for each in capacity.by_flavor(SYSTEM)}
    yield gauge("flavor_room", "How many more servers of this flavor would fit.", "flavor", fits)
    nodes = Node.objects.values_list("provision_state").annotate(Count("pk")).order_by()
    yield gauge("baremetal_nodes", "Nodes.", "state", {(state,): count for state, count in nodes})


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


PARTS = {"cells": _cells, "work": _work, "fleet": _fleet, "capacity": _capacity, "upgrade": _upgrade}
