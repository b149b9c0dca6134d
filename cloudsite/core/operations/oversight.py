"""The engine as an operator sees and steers it. An operation's `data` may hold secrets, and stays here."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models import Case, CharField, Count, Q, QuerySet, Value, When
from django.db.models.functions import Now

from cloudsite.core import policies
from cloudsite.core.db import CONTROL, cells, transaction
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import Conflict, NotFound
from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import Process
from cloudsite.core.operations import actions
from cloudsite.core.operations.models import Operation, State, after
from cloudsite.core.operations.workflow import Reconciler, class_of, kinds
from cloudsite.core.policy import Caller
from cloudsite.core.values import is_short_id

LATE_AFTER = timedelta(seconds=30)
"""How long work may be due, or a lease or a deadline past, before it counts as overdue."""
RECENT = timedelta(hours=1)
CONTROL_NAME = "control"


class Condition(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    RETRYING = "retrying"
    OVERDUE = "overdue"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DONE = "done"


@dataclass(frozen=True, slots=True)
class Work:
    id: str
    """Its database and its number there, as in `cell1:42`."""
    kind: str
    step: str
    subject: str
    condition: str
    worker: str | None
    attempts: int
    error: str
    request_id: str
    user_id: str | None
    project_id: str | None
    created_at: datetime
    finished_at: datetime | None
    cannot_retry: str | None
    cannot_cancel: str | None
    """Each is the reason, or None if it can be done."""
    task_id: UUID | None = None
    """Its Celery task, for `inspect query_task` and `control revoke`."""
    work_class: str | None = None
    deadline: datetime | None = None
    parent: str | None = None
    """The id of the operation that started it and waits for it."""


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    role: str
    host: str
    release: int
    databases: list[str] | None
    alive: bool
    started_at: datetime
    heartbeat_at: datetime


def processes(caller: Caller) -> list[Member]:
    """Workers, then API processes. One that crashed is listed until it is purged or starts again."""
    caller.require(policies.LIST_OPERATIONS)
    alive = set(members.live().values_list("pk", flat=True))
    return [
        Member(p.name, p.role, p.host, p.release, p.databases, p.pk in alive, p.started_at, p.heartbeat_at)
        for p in Process.objects.order_by("-role", "name")
    ]


def search(caller: Caller, *, condition: str = "", about: str = "", limit: int = 100) -> list[Work]:
    """Newest first, from every database that answers. `about` is part of a kind, or begins an id."""
    caller.require(policies.LIST_OPERATIONS)

    def ask(database: str) -> list[Work]:
        return [_describe(row) for row in _matching(database, condition, about).order_by("-pk")[:limit]]

    answers = [ask(CONTROL), *scatter(cells.names(), ask).available().values()]
    found = (work for answer in answers for work in answer)
    return sorted(found, key=lambda work: work.created_at, reverse=True)[:limit]


def count(caller: Caller, *, condition: str = "", about: str = "") -> int:
    """Of all that `search` would find."""
    caller.require(policies.LIST_OPERATIONS)

    def ask(database: str) -> int:
        return _matching(database, condition, about).count()

    return ask(CONTROL) + sum(scatter(cells.names(), ask).available().values())


def tally(caller: Caller) -> dict[str, int]:
    """Open work by its condition, and the failures of the last hour, in the databases that answer."""
    caller.require(policies.LIST_OPERATIONS)

    def ask(database: str) -> dict[str, int]:
        lately = Q(finished_at=None) | Q(state=State.FAILED, finished_at__gt=Now() - RECENT)
        rows = _without_routine(_rows(database).filter(lately))
        return dict(rows.values_list("condition").annotate(Count("pk")).order_by())

    answers = [ask(CONTROL), *scatter(cells.names(), ask).available(stand_ins=True).values()]
    counted = [each for each in Condition if each not in (Condition.DONE, Condition.CANCELLED)]
    return {each.value: sum(answer.get(each, 0) for answer in answers) for each in counted}


def backlog(caller: Caller, overdue_after: float) -> dict[str, dict[str, int]]:
    """For each database that answers, how much work is queued, running, overdue, retrying and failed."""
    caller.require(policies.LIST_OPERATIONS)

    def count(database: str) -> dict[str, int]:
        operations = Operation.objects.using(database)
        unheld = Q(owner=None) | Q(lease_until__lt=Now())
        counts = operations.filter(finished_at=None).aggregate(
            queued=Count("pk", filter=unheld & Q(run_at__lte=Now())),
            running=Count("pk", filter=~unheld),
            overdue=Count("pk", filter=unheld & Q(run_at__lt=after(-overdue_after)) | Q(deadline__lt=Now())),
            retrying=Count("pk", filter=Q(attempts__gt=0)),
        )
        recent = operations.order_by("-pk").values("pk")[:1000]
        failed = operations.filter(pk__in=recent, state=State.FAILED, finished_at__gt=after(-3600))
        return {**counts, "failed": failed.count()}

    return {CONTROL_NAME: count(CONTROL), **scatter(cells.names(), count).answers}


def find(caller: Caller, id: str) -> Work:
    caller.require(policies.LIST_OPERATIONS)
    database, number = _locate(id)
    return _describe(_one(_rows(database), number, id))


def retry(caller: Caller, id: str) -> None:
    """Have open work try now in place of waiting. Work that ended starts afresh, if it is `repeatable`."""
    caller.require(policies.RETRY_OPERATION)
    database, number = _locate(id)
    members.current()  # Starting work asks what the fleet knows, which a cell's transaction cannot read.
    with transaction(database):
        operation = _one(_rows(database).select_for_update(), number, id)
        if reason := _cannot_retry(operation):
            raise Conflict(reason)
        if operation.finished_at is None:
            actions.wake(database, pk=number)
        else:
            key = operation.key or f"retry of {number}"
            actions.start(operation.kind, operation.subject, database=database, key=key, lane=operation.lane)


def cancel(caller: Caller, id: str) -> None:
    """Have it undone after its current step."""
    caller.require(policies.CANCEL_OPERATION)
    database, number = _locate(id)
    actions.cancel(caller, _one(Operation.objects.using(database), number, id))


_ENDINGS = (Condition.FAILED, Condition.CANCELLED, Condition.DONE)
# What an index or a plain column can check before the condition is worked out.
_STORED = {each.value: Q(state=each) if each in _ENDINGS else Q(finished_at=None) for each in Condition}


def _rows(database: str) -> QuerySet[Any]:
    late = Now() - LATE_AFTER
    condition = Case(
        When(finished_at__isnull=False, then="state"),
        When(Q(owner=None, run_at__lt=late) | Q(lease_until__lt=late), then=Value(Condition.OVERDUE.value)),
        When(deadline__lt=late, undoing=None, then=Value(Condition.OVERDUE.value)),
        When(Q(attempts__gt=0) | (~Q(error="") & Q(undoing=None)), then=Value(Condition.RETRYING.value)),
        When(owner=None, then=Value(Condition.WAITING.value)),
        default=Value(Condition.RUNNING.value),
        output_field=CharField(),
    )
    return Operation.objects.using(database).defer("data").annotate(condition=condition)


def _matching(database: str, condition: str, about: str) -> QuerySet[Any]:
    rows = _rows(database)
    if not about:
        rows = _without_routine(rows)
    elif is_short_id((begun := about.lower()).removeprefix("req-")):
        rows = rows.filter(Q(request_id__startswith=begun) | Q(subject__startswith=begun))
    else:
        rows = rows.filter(Q(request_id=about) | Q(subject=about) | Q(kind__icontains=about))
    return rows.filter(_STORED[condition], condition=condition) if condition else rows


def _without_routine(rows: QuerySet[Any]) -> QuerySet[Any]:
    """A reconciler never ends, so it is news only when it is in trouble."""
    periodic = [kind for kind, workflow in kinds.items() if issubclass(workflow, Reconciler)]
    return rows.exclude(kind__in=periodic, condition__in=[Condition.RUNNING, Condition.WAITING])


def _locate(id: str) -> tuple[str, int]:
    name, _, number = id.partition(":")
    known = name == CONTROL_NAME or name in cells.names()
    if not (known and number.isascii() and number.isdigit() and len(number) < 19):
        raise NotFound(f"There is no operation {id[:100]}. An id reads like cell1:42.")
    return CONTROL if name == CONTROL_NAME else cells.get(name).name, int(number)


def _one(rows: QuerySet[Any], number: int, id: str) -> Any:
    if operation := rows.filter(pk=number).first():
        return operation
    raise NotFound(f"There is no operation {id}.")


def _describe(operation: Any) -> Work:
    database = CONTROL_NAME if operation.database == CONTROL else operation.database
    return Work(
        id=f"{database}:{operation.pk}",
        kind=operation.kind,
        step="undo" if operation.undoing else operation.step,
        subject=operation.subject,
        condition=operation.condition,
        worker=operation.owner,
        attempts=operation.attempts,
        error=operation.error,
        request_id=operation.request_id,
        user_id=operation.user_id,
        project_id=operation.project_id,
        created_at=operation.created_at,
        finished_at=operation.finished_at,
        cannot_retry=_cannot_retry(operation),
        cannot_cancel=actions.why_not_cancel(operation),
        task_id=operation.task_id,
        work_class=class_of(operation),
        deadline=operation.deadline,
        parent=operation.parent_id and f"{database}:{operation.parent_id}",
    )


def _cannot_retry(operation: Any) -> str | None:
    if operation.finished_at is None:
        return "A worker is running it now." if operation.condition == Condition.RUNNING else None
    if operation.state == State.DONE:
        return "It succeeded."
    if operation.kind not in kinds or not kinds[operation.kind].repeatable:
        return "It was undone, and its subject may have changed since. Ask for the action again."
    return None
