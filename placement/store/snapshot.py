"""Each process's cache of all the providers, brought up to date by one query on every use.

A public generation cannot validate a cache, since it stands still when allocations are deleted or
a provider is re-parented. A shared counter could, but every claim in the cloud would queue on it.
So each write stamps the providers that it changes with a private *revision*: its transaction id
on PostgreSQL, and the next number on SQLite, which has one writer at a time.

A snapshot remembers which revisions it could not yet see: those from some number up, and those
that were still running. The next refresh reads exactly the providers that bear one of them, so its
cost follows the number of changes and not the size of the cloud. It is a single statement and so
sees a single moment. Claims never trust a snapshot; they check again under locks.
"""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from django.db import connection

from cloudsite.core.db import CONTROL, DatabaseUnavailable
from cloudsite.core.db.deadlines import CONTROL_TIMEOUT
from cloudsite.core.db.statements import Reused
from placement.solver.cloud import Cloud, Provider, Stock
from placement.store import sql

# A snapshot left unused for longer is dropped, well within the day for which deletions are remembered.
MAX_IDLE_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class _Snapshot:
    cloud: Cloud
    read_at: float
    unseen_from: int
    running: tuple[int, ...]
    # The oldest provider, and when the server started. If either changes, history may have been
    # rewritten: by a restore, or a failover that lost commits.
    landmark: str | None


_latest: _Snapshot | None = None
_reading_all = threading.Lock()


def current() -> Cloud:
    """Every provider as the database has it now, this transaction's own writes included."""
    base = _latest
    if base and time.time() - base.read_at <= MAX_IDLE_SECONDS and (snapshot := _read(base)):
        return _keep(snapshot, changed=snapshot.cloud is not base.cloud)
    if connection.in_atomic_block:  # It must not wait with its locks, and could share nothing until it ends.
        return _keep(_read_all(), changed=True)
    # Reading all of a large cloud takes seconds and much memory, so one thread does it for the others.
    if not _reading_all.acquire(timeout=CONTROL_TIMEOUT.value):
        raise DatabaseUnavailable(CONTROL, timed_out=True)
    try:
        if _latest is base:
            return _keep(_read_all(), changed=True)
    finally:
        _reading_all.release()
    return current()


def _keep(snapshot: _Snapshot, *, changed: bool) -> Cloud:
    if connection.in_atomic_block and changed:
        # It may hold writes that will be rolled back.
        connection.on_commit(partial(_publish, snapshot))
    else:
        _publish(snapshot)
    return snapshot.cloud


def uncached() -> Cloud:
    return _read_all().cloud


def _publish(snapshot: _Snapshot) -> None:
    """Threads may overwrite a newer snapshot with an older one, which costs only a re-read."""
    global _latest
    _latest = snapshot


def _read_all() -> _Snapshot:
    snapshot = _read(None)
    assert snapshot
    return snapshot


def _read(base: _Snapshot | None) -> _Snapshot | None:
    """None if `base` may be of another history, and cannot be built on."""
    rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for row in sql.run(*_statement(base)):
        rows[row[0]].append(row[1:])
    _, visible, landmark, *_ = rows["moment"][0]
    _, unseen_from, running = visible.split(":")
    if base and (landmark != base.landmark or int(unseen_from) < base.unseen_from):
        return None
    deleted = {row[1] for row in rows["deleted"]}
    return _Snapshot(
        (base.cloud if base else Cloud()).updated(_providers(rows), deleted),
        time.time(),
        int(unseen_from),
        tuple(int(revision) for revision in running.split(",") if revision),
        landmark,
    )


def _providers(rows: dict[str, list[tuple[Any, ...]]]) -> list[Provider]:
    stock: dict[int, dict[str, Stock]] = defaultdict(dict)
    for number, name, _, _, ratio, used, total, reserved, low, high, step in rows["inventory"]:
        stock[number][name] = Stock(total, reserved, low, high, step, ratio, used)
    as_set = cache(lambda text: frozenset(text.split() if text else ()))  # Like hosts share theirs.
    labels = {row[0]: (as_set(row[1]), as_set(row[2])) for row in rows["labels"]}
    return [
        Provider(
            id=number,
            uuid=uuid,
            name=name,
            parent=parent,
            generation=generation,
            stock=stock[number],
            traits=labels[number][0],
            aggregates=labels[number][1],
            changed_at=changed_at,
        )
        for number, uuid, name, parent, changed_at, generation, *_ in rows["provider"]
    ]


def _statement(base: _Snapshot | None) -> sql.Statement:
    if sql.on_postgres():
        changed_at = "date_part('epoch', c.updated_at)"
        started = "CAST(pg_postmaster_start_time() AS text)"
        # The upper bound keeps out revisions that a dump brought from another cluster.
        newest = "greatest(txid_snapshot_xmax(txid_current_snapshot()), txid_current_if_assigned())"
    else:
        changed_at = "CAST(strftime('%%s', c.updated_at) AS real)"
        started = "''"
        newest = str(2**63 - 1)
    unseen, revisions = "TRUE", list[object]()
    if base:
        unseen, revisions = f"revision BETWEEN %s AND {newest}", [base.unseen_from]
        if base.running:  # Never on SQLite.
            unseen, revisions = f"{unseen} OR revision = ANY(%s)", [*revisions, list(base.running)]
    joined = "string_agg" if sql.on_postgres() else "group_concat"
    nothing = "NULL, NULL, NULL, NULL, NULL"
    text = f"""
        WITH c AS (SELECT * FROM placement_resourceprovider WHERE {unseen})
        SELECT 'inventory', c.id, resource_class, NULL, NULL, allocation_ratio, used,
            total, reserved, min_unit, max_unit, step_size
            FROM c JOIN placement_inventory ON provider_id = c.id
        UNION ALL SELECT 'provider', c.id, c.uuid, c.name,
            (SELECT uuid FROM placement_resourceprovider WHERE id = c.parent_id),
            {changed_at}, c.generation, {nothing} FROM c
        UNION ALL SELECT 'labels', c.id,
            (SELECT {joined}(name, ' ') FROM placement_providertrait WHERE provider_id = c.id),
            (SELECT {joined}(uuid, ' ') FROM placement_provideraggregate WHERE provider_id = c.id),
            NULL, NULL, NULL, {nothing} FROM c
        UNION ALL SELECT 'deleted', 0, uuid, NULL, NULL, NULL, NULL, {nothing}
            FROM placement_deletedprovider WHERE {unseen if base else "FALSE"}
        UNION ALL SELECT 'moment', 0, {sql.visible_revisions()},
            (SELECT uuid || CAST(created_at AS text) || {started} FROM placement_resourceprovider
                ORDER BY id LIMIT 1),
            NULL, NULL, NULL, {nothing}
    """
    return Reused(text), 2 * revisions
