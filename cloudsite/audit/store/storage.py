"""Compare the rows of volumes and snapshots with their back ends, and repair the differences.

A back end is listed between two readings of the rows. A row counts only if both are equal and no work has it,
and a disk is unknown only if neither reading, nor a tombstone, names it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from cloudsite.audit.findings import Finding, Gap, Kind
from cloudsite.core import turns
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations import actions as operations
from cloudsite.core.threads import Pool
from cloudsite.volumes.drivers.errors import StorageError
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.models import Backend, Snapshot, Tombstone, Volume
from cloudsite.volumes.states import WORKING, Status
from cloudsite.volumes.store import backends, recovery

_OURS = re.compile(r"(?:volume|snapshot)-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:-[0-9a-f]{8})?")
_pool = Pool("audit-storage", 4)


class Row(NamedTuple):
    model: type[Volume] | type[Snapshot]
    disk: str
    size: int
    status: str
    updated_at: datetime | None
    is_busy: bool


class Fault(NamedTuple):
    finding: Finding
    backend: Backend
    row: Row | None
    disk: str
    size: int
    """Those of the disk that was found, in GiB."""


def examine() -> tuple[dict[str, Fault], list[Gap]]:
    """By their findings' ids, the faults on each back end that answers; and the back ends that do not."""
    asked = {backend: _pool.submit(_compare, backend) for backend in Backend.objects.order_by("name")}
    if asked:
        with turns.given_up():
            wait(asked.values())
    faults: dict[str, Fault] = {}
    gaps = []
    for backend, answer in asked.items():
        try:
            faults |= {each.finding.id: each for each in answer.result()}
        except StorageError as error:
            gaps.append(Gap("back end", backend.name, error.detail))
    return faults, gaps


def repair(fault: Fault) -> bool:
    """False, with nothing changed, if its row has changed since."""
    kind, subject, seen = fault.finding.kind, UUID(fault.finding.subject), fault.row
    if seen is None:
        with transaction(CONTROL):
            recovery.adopt(fault.backend, fault.disk, subject, fault.size)
        return True
    if kind is Kind.DISK_SIZE_WRONG and fault.size < seen.size:
        backends.driver_for(fault.backend).grow(seen.disk, seen.size * GIB)
        return True
    with transaction(CONTROL):
        row = seen.model.objects.select_for_update().filter(pk=subject).first()
        if row is None or (row.status, row.updated_at) != (seen.status, seen.updated_at):
            return False
        if kind is Kind.VOLUME_STUCK:
            recovery.end_lost_work(row)
        elif kind is Kind.DISK_MISSING:
            recovery.mark_lost(row)
        else:
            recovery.follow_disk(row, fault.disk, fault.size)
    return True


def _compare(backend: Backend) -> list[Fault]:
    before = _read(backend)
    disks = backends.driver_for(backend).disks()
    after = _read(backend)
    buried = set(Tombstone.objects.filter(backend=backend).values_list("disk", flat=True))
    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    # A buried disk counts if it is the row's own, or that is gone: the sweep spares such a one too.
    named, bereft = (
        {row.disk for row in after.values()},
        {pk for pk, row in after.items() if row.disk not in disks},
    )
    for name, size in disks.items():
        if (match := _OURS.fullmatch(name)) and (name not in buried or name in named or match[1] in bereft):
            found[match[1]][name] = -(-size // GIB)
    faults = []
    for subject in sorted(found.keys() - before.keys() - after.keys()):
        name, size = min(found[subject].items())
        problem = f"Back end {backend.name} has the disk {name}, which no volume or snapshot has."
        finding = Finding(Kind.DISK_UNKNOWN, subject, problem, "Record it as a volume that only admins see.")
        faults.append(Fault(finding, backend, None, name, size))
    for subject, row in after.items():
        if row == before.get(subject) and not row.is_busy:
            faults += _of_row(subject, row, found.get(subject, {}), backend)
    return faults


def _of_row(subject: str, row: Row, disks: Mapping[str, int], backend: Backend) -> Iterator[Fault]:
    def fault(kind: Kind, problem: str, repair: str | None, disk: str = "") -> Fault:
        finding = Finding(kind, subject, f"The {row.model.__name__.lower()} {problem}.", repair)
        return Fault(finding, backend, row, disk, disks.get(disk, 0))

    if row.status in (*WORKING, Status.DELETING):
        repair = "Delete it again." if row.status == Status.DELETING else "End that, with a message."
        yield fault(Kind.VOLUME_STUCK, f"is {row.status}, and no work is under way", repair)
    elif row.disk in disks:
        if (size := disks[row.disk]) != row.size:
            repair = "Record the disk's size." if size > row.size else "Grow the disk."
            yield fault(Kind.DISK_SIZE_WRONG, f"has {row.size} GiB, and its disk {size}", repair, row.disk)
    elif disks:
        problem = f"has lost its disk, and {backend.name} has a later one: {', '.join(sorted(disks))}"
        yield fault(Kind.DISK_REPLACED, problem, "Give it that." if len(disks) == 1 else None, min(disks))
    elif row.status not in (Status.ERROR, Status.ERROR_DELETING):
        yield fault(
            Kind.DISK_MISSING, f"is {row.status}, and {backend.name} lacks its disk", "Put it in error."
        )


def _read(backend: Backend) -> dict[str, Row]:
    """Work begins and ends in the transaction that changes its row's status, and is read on both sides."""
    busy = _with_work()
    stored = (Volume.objects.filter(backend=backend), Snapshot.objects.filter(volume__backend=backend))
    read = [
        (str(pk), Row(each.model, disk, size, status, updated_at, is_busy=False))
        for each in stored
        for pk, disk, size, status, updated_at in each.values_list(
            "pk", "disk", "size", "status", "updated_at"
        )
    ]
    busy |= _with_work()
    return {pk: row._replace(is_busy=pk in busy) for pk, row in read}


def _with_work() -> set[str]:
    return set(operations.unfinished(CONTROL, kind__startswith="volumes.").values_list("subject", flat=True))
