"""Check that each host's BMC could fence it, long before it has to."""

import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import F, Q
from django.utils import timezone

from cloudsite.core.operations.models import Operation
from cloudsite.core.options import Option
from compute.models import Host
from compute.store import bmcs, protection
from compute.workflows import pings
from compute.workflows.host_workflow import HostsReconciler

log = logging.getLogger(__name__)

CHECK_INTERVAL = Option("host_bmc_check_seconds", 300.0, "Seconds between checks of each host's BMC.")
MOST_AT_ONCE = 200
READS_OFF = 'Its BMC reads "off" while the host answers, so it controls another machine. Link the right node.'


class CheckBmcs(HostsReconciler):
    """One round asks for the readings that are due, and a later one records them. One that failed is due."""

    kind = "compute.check_bmcs"

    def interval(self) -> float:
        return min(CHECK_INTERVAL.value / 5, 2 if "reading" in self.data else 60)

    def reconcile(self) -> None:
        if "reading" in self.data:
            if reading := bmcs.outcome(bmcs.READ, self.database, self.data["reading"]):
                record(self.database, reading)
                del self.data["reading"]
        elif protection.is_available() and (due := self._due()):
            self.data["reading"] = bmcs.begin_reading(due).pk

    def _due(self) -> list[Host]:
        stale = timezone.now() - timedelta(seconds=CHECK_INTERVAL.value)
        due = Q(bmc_checked_at=None) | Q(bmc_checked_at__lt=stale) | Q(bmc_problem__isnull=False)
        linked = Host.objects.exclude(node_uuid=None).filter(due)
        return list(linked.order_by(F("bmc_checked_at").asc(nulls_first=True))[:MOST_AT_ONCE])


def check_now(host: Host) -> None:
    record(host.cell, bmcs.begin_reading([host], now=True))
    host.refresh_from_db()


def record(cell: str, reading: Operation) -> None:
    found = reading.data.get("found", {})
    linked = Host.objects.using(cell).filter(uuid__in=found).exclude(node_uuid=None)
    # One that has been given another node since is left for the next round.
    hosts = [host for host in linked if found[str(host.uuid)].get("node") in (None, str(host.node_uuid))]
    # A host that has just died reads off too, and so did one that has just come back.
    were_up = {
        host
        for host in hosts
        if not host.is_down and not (host.recovered_at and host.recovered_at > reading.created_at)
    }
    read_off = {host for host in were_up if found[str(host.uuid)].get("is_off")}
    contradicted = read_off - pings.silent_among(read_off)
    judged = {
        host: _judge(host, found[str(host.uuid)], host in contradicted, was_up=host in were_up)
        for host in hosts
    }
    for host, columns in judged.items():
        if columns["bmc_problem"] and columns["bmc_problem"] != host.bmc_problem:
            log.warning("Host %s could not be fenced. %s", host.name, columns["bmc_problem"])
    bmcs.record_checks(cell, judged)


def _judge(host: Host, found: Mapping[str, Any], contradicted: bool, *, was_up: bool) -> dict[str, object]:
    """A BMC that was seen to be the wrong one is trusted again only when it reads "on" for a live host."""
    if contradicted or found.get("is_other"):
        return {"bmc_is_wrong": True, "bmc_problem": found["problem"] or READS_OFF}
    if host.bmc_is_wrong and not (was_up and found.get("is_off") is False):
        return {"bmc_problem": host.bmc_problem}
    name = {"node_name": found["node_name"]} if "node_name" in found else {}
    return {"bmc_is_wrong": None, "bmc_problem": found["problem"], **name}
