"""Servers whose boot was accepted, and which their cell does not have yet. Almost always there are none."""

from datetime import datetime
from uuid import UUID

from django.db.models import CharField
from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, writes
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation, State
from compute.models import Server

KIND = "compute.deliver"

_EVERY = Prepared(lambda: operations.unfinished(CONTROL, kind=KIND))
_OF_SERVER = Prepared(
    lambda: operations.unfinished(CONTROL, kind=KIND, subject=Param("subject", CharField()))
)


def delivery_of(uuid: UUID) -> Operation | None:
    return _OF_SERVER.first(CONTROL, subject=str(uuid))


def deliveries(project_id: str | None) -> list[Operation]:
    """One project's, or with None every project's."""
    return [each for each in _EVERY.all(CONTROL) if project_id in (None, each.data["server"]["project_id"])]


def server_of(delivery: Operation) -> Server:
    """The row that the delivery is to insert."""
    created_at = datetime.fromisoformat(delivery.data["created_at"])
    return Server(
        uuid=UUID(delivery.subject), created_at=created_at, updated_at=created_at, **delivery.data["server"]
    )


def mark_delivered(delivery: Operation) -> None:
    """End the operation, even if a worker has taken it."""
    still_open = {"id": delivery.pk, "finished_at": None}
    ending = {"state": State.DONE, "finished_at": Now(), "data": {}, "epoch": delivery.epoch + 1}
    writes.update(Operation, still_open, CONTROL, **ending)
