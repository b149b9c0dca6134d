"""What must hold of the whole cloud once the faults have stopped."""

import json
import re
import time
from collections import Counter

import requests

from tests.chaos.audits import AUDIT

CELLS = ("cell0", "cell1", "cell2")
SETTLE_SECONDS = 120
_RECORD_START = re.compile(r"^\[?\d{4}-\d\d-\d\d \S+ ", re.MULTILINE)
_FROM_CELERY = re.compile(r"[A-Z]+ (celery(?!\.app\.trace)|kombu)\b")
_OPEN_WORK = """SELECT kind, step, subject, error FROM core_operation
    WHERE finished_at IS NULL AND subject != kind
    AND kind NOT IN ('compute.survey', 'volumes.check_backend')"""
OVERBOOKED = """SELECT p.name, resource_class FROM placement_inventory i
    JOIN placement_resourceprovider p ON p.id = provider_id JOIN placement_allocation a ON inventory_id = i.id
    GROUP BY p.name, i.id HAVING SUM(amount) > (total - reserved) * allocation_ratio"""
_OUTCOMES = """SELECT DISTINCT ON (a.id) request_id, a.name, error FROM compute_action a
    JOIN compute_actionevent e ON e.action_id = a.id ORDER BY a.id, e.id DESC"""


def settle(cloud):
    """Wait for the cloud to finish its work by itself. Returns what is still open if it does not."""
    gives_up_at = time.monotonic() + SETTLE_SECONDS
    while True:
        stuck = [row for database in ("control", *CELLS) for row in cloud.sql(database, _OPEN_WORK)]
        if (not stuck and _looks_clean(cloud)) or time.monotonic() > gives_up_at:
            return [f"Work is stuck: {row}" for row in stuck]
        time.sleep(1)


def _looks_clean(cloud):
    """Several times, since each API process finds out for itself that a cell is back."""
    try:
        reports = [cloud.admin.get(AUDIT).json().get("audit") for _ in range(4)]
    except requests.RequestException:
        return False
    return all(each and not (each["findings"] or each["unchecked"] or _is_busy(each)) for each in reports)


def _is_busy(report):
    return report["in_flight"] or (report["ovn"] and report["ovn"]["backlog"])


def audit(cloud):
    result = cloud.manage("audit", "--json", check=False)
    if result.returncode or _is_busy(json.loads(result.stdout)):
        yield f"The audit is not clean: {result.stdout}{result.stderr}"


def overbooking(cloud):
    for provider, resources in cloud.sql("control", OVERBOOKED):
        yield f"Provider {provider} has given out more {resources} than it has."


def outcomes(cloud):
    """The name and the error, or None, of each action that has ended, by its request's id."""
    return {request: (name, error) for cell in CELLS for request, name, error in cloud.sql(cell, _OUTCOMES)}


def surprises(cloud):
    """An outage is an expected error. Any other is a bug, even one that a retry got past."""
    seen = Counter()
    for name in ("api", "worker1", "worker2"):
        log = (cloud.folder.logs / f"{name}.log").read_text(errors="replace")
        for record in _RECORD_START.split(log):
            # Celery prints one whenever Redis goes away. Those of `celery.app.trace` are our tasks' own.
            if "Traceback (most recent call last)" in record and not _FROM_CELERY.match(record):
                seen[name, record.strip().rpartition("\n")[2][:200]] += 1
    for (name, error), times in seen.items():
        yield f"{name}.log has a traceback, {times} times: {error}"
