"""Servers' rows, in their cells."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone

from cloudsite.core.db import writes
from cloudsite.core.db.prepared import Param, Prepared
from compute.models import Server

_UUID = Param("uuid", models.UUIDField())
BY_UUID = Prepared(lambda: Server.objects.filter(uuid=_UUID))
LOCKED_BY_UUID = Prepared(lambda: Server.objects.filter(uuid=_UUID).select_for_update())


def fault(message: str) -> dict[str, Any]:
    """A value for `Server.fault`. The owner reads the message."""
    created = timezone.now().strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"code": 500, "message": message, "created": created, "details": ""}


def insert_server(server: Server) -> None:
    """In a transaction on its cell."""
    server.save(force_insert=True)


def update_server(server: Server, **values: object) -> None:
    """Write these fields, on the instance and in the database."""
    values["updated_at"] = timezone.now()
    Server.objects.using(server.cell).filter(pk=server.pk).update(**values)
    vars(server).update(values)


def update_for_action(server_id: str, action_id: int, /, **values: object) -> None:
    """Write these fields, unless a later action has taken the server."""
    writes.update(Server, {"uuid": server_id, "action_id": action_id}, updated_at=timezone.now(), **values)


def update_if_unchanged(server: Server, **values: object) -> bool:
    """Write these fields, unless the row has a task or has changed since. Returns whether it wrote."""
    unchanged = Server.objects.filter(uuid=server.uuid, task=None, updated_at=server.updated_at)
    return bool(unchanged.update(updated_at=timezone.now(), **values))


def record_enforced_rules(server_id: UUID, digest: str) -> None:
    """The API does not show this, so `updated_at` stays."""
    Server.objects.filter(uuid=server_id).update(enforced_rules=digest)


def delete_servers(server_ids: Collection[UUID]) -> None:
    """With their actions and migrations, in the selected cell."""
    Server.objects.filter(pk__in=server_ids).delete()
