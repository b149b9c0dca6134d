"""Each server's log of actions, and of the events of each.

An action's id also tells its age to the server's mapping. A cell that is restored from a backup would use old
ids again, and so have its new writes refused: `advance_ids` prevents that.
"""

from datetime import datetime
from typing import Any, Protocol

from django.db import connections
from django.db.models import Count, Max
from django.utils import timezone

from cloudsite.core import context
from compute import states
from compute.models import Action, ActionEvent, InstanceMapping, Server

_SCHEDULING = "conductor_schedule_and_build_instances"
_TABLE = Action._meta.db_table
_SEQUENCE = f"pg_get_serial_sequence('{_TABLE}', 'id')"
_LAST = {
    "postgresql": f"SELECT pg_sequence_last_value({_SEQUENCE})",
    "sqlite": f"SELECT MAX(seq) FROM sqlite_sequence WHERE name = '{_TABLE}'",
}
_RAISE = {
    "postgresql": [f"SELECT setval({_SEQUENCE}, GREATEST(%s, nextval({_SEQUENCE})))"],
    "sqlite": [
        f"INSERT INTO sqlite_sequence SELECT '{_TABLE}', %s WHERE ({_LAST['sqlite']}) IS NULL",
        f"UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = '{_TABLE}'",
    ],
}


class Requester(Protocol):
    """Whom a record names as having asked."""

    @property
    def user_id(self) -> str: ...
    @property
    def project_id(self) -> str | None: ...


def log_action(caller: Requester, server: Server, name: str) -> Action:
    return Action.objects.create(
        server=server,
        name=name,
        request_id=context.current().request_id,
        user_id=caller.user_id,
        project_id=caller.project_id,
    )


def log_unrequested(server: Server, name: str, user_id: str) -> None:
    """Log what a guest did by itself, such as stopping."""
    Action.objects.create(server=server, name=name, request_id=context.new_request_id(), user_id=user_id)


def log_boot(server: Server, request_id: str) -> int:
    """Log a new server's first action, and return its id. It has failed already if no host took it."""
    action = Action.objects.create(
        server_id=server.uuid,
        name=states.CREATE.action,
        request_id=request_id,
        user_id=server.user_id,
        project_id=server.project_id,
        message="Error" if server.fault else None,
        started_at=server.created_at,
    )
    if server.fault:
        log_event(action.pk, _SCHEDULING, None, server.fault["message"], started_at=server.created_at)
    return action.pk


def log_event(action_id: int, name: str, host: str | None, error: str | None, started_at: datetime) -> None:
    ActionEvent.objects.create(action_id=action_id, name=name, host=host, error=error, started_at=started_at)


def finish(action_id: int, *, failed: bool) -> None:
    outcome = {"message": "Error"} if failed else {}
    Action.objects.filter(pk=action_id).update(updated_at=timezone.now(), **outcome)


def trim(older_than: Any, *, keep: int, most: int) -> int:
    """Delete up to `most` old actions, beyond each idle server's last `keep` of them. Returns how many."""
    old = Action.objects.filter(started_at__lt=older_than)
    long_logs = old.values("server_id").annotate(length=Count("pk")).filter(length__gt=keep)
    surplus: list[int] = []
    for server in long_logs.filter(server__task=None).values_list("server_id", flat=True)[:most]:
        newest_first = old.filter(server_id=server).order_by("-pk").values_list("pk", flat=True)
        surplus += newest_first[keep : keep + most - len(surplus)]
    Action.objects.filter(pk__in=surplus).delete()
    return len(surplus)


def ids_are_behind(cell: str) -> bool:
    used = _last_used(cell)  # First, since an action has its id before a mapping can name it.
    with connections[cell].cursor() as cursor:
        cursor.execute(_LAST[connections[cell].vendor])
        return (cursor.fetchone()[0] or 0) < used


def advance_ids(cell: str) -> None:
    """Go on from the last id that any mapping has seen."""
    used = _last_used(cell)
    with connections[cell].cursor() as cursor:
        for statement in _RAISE[connections[cell].vendor]:
            cursor.execute(statement, [used])


def _last_used(cell: str) -> int:
    return InstanceMapping.objects.filter(cell=cell).aggregate(last=Max("revision"))["last"] or 0
