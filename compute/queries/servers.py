"""Find one server. Another project's gives 404; one in a down cell never does."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connections, models
from django.db.models import OuterRef, QuerySet, Subquery

from cloudsite.core import context
from cloudsite.core.db import DatabaseUnavailable, breaker, using_cell
from cloudsite.core.db.deadlines import CELL_TIMEOUT
from cloudsite.core.db.models import Cell
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from cloudsite.core.values import looks_like_uuid
from cloudsite.volumes import service as volumes
from compute.data_migrations import PopulateQueuedForDelete
from compute.models import EmbeddedFlavor, InstanceMapping, RequestSpec, Server
from compute.policies import servers as policies
from compute.queries.server_rows import ServerRow, as_watched, columns
from compute.states import State
from compute.store import undelivered
from compute.store.servers import BY_UUID

ALWAYS_ASKED = 3
BELIEVED_FOR = 1.0
_answered_at: dict[str, float] = {}
_asking_many = threading.Lock()


class NoSuchServer(NotFound):
    def __init__(self, server_id: object) -> None:
        super().__init__(f"Instance {str(server_id)[:255]} could not be found.")


class Place(NamedTuple):
    """Where a server is and whose, from the control database."""

    uuid: UUID
    cell: str
    project_id: str
    user_id: str
    queued_for_delete: bool | None
    created_at: datetime
    server_group: UUID | None
    has_volumes: bool

    @property
    def owner(self) -> dict[str, str]:
        """The server as a policy's target."""
        return {"project_id": self.project_id, "user_id": self.user_id}


@dataclass(frozen=True, slots=True)
class Shown:
    place: Place
    row: ServerRow


@dataclass(frozen=True, slots=True)
class Unreachable:
    """What is known of a server while its cell is down."""

    place: Place
    flavor: EmbeddedFlavor
    image_id: str
    pinned_zone: str | None


_UUID = Param("uuid", models.UUIDField())
_PROJECT = Param("project", models.CharField())
_PLACE = Prepared(
    lambda: InstanceMapping.objects.filter(uuid=_UUID).values_list(
        *Place._fields[:-2], "spec__server_group", volumes.holds_volumes("uuid")
    )
)
_ROW = Prepared(lambda: columns(Server.objects.filter(uuid=_UUID), for_operator=False))
_OPERATORS_ROW = Prepared(lambda: columns(Server.objects.filter(uuid=_UUID), for_operator=True))


def visible(caller: Caller, server_id: str) -> Place:
    """Find a server that the caller may know of, deleted or not."""
    values = _PLACE.first(uuid=UUID(server_id)) if looks_like_uuid(server_id) else None
    if values is None:
        raise NoSuchServer(server_id)
    place = Place(*values)
    if not _may_know(caller, **place.owner):
        raise NoSuchServer(server_id)
    return place


def locate(caller: Caller, server_id: str, policy: Policy = policies.SHOW) -> Place:
    """Find a server that the caller may see, deleted or not, and enforce the policy on it."""
    place = visible(caller, server_id)
    caller.require(policy, **place.owner)
    if place.queued_for_delete is None:
        PopulateQueuedForDelete.on_access([place.uuid])
    return place


def get(
    caller: Caller, server_id: str, policy: Policy = policies.SHOW, *, deleted_too: bool = False
) -> Server:
    """The whole server, to read. Raises its cell's 500 if that is down."""
    place = locate(caller, server_id, policy)
    with using_cell(place.cell):
        server = BY_UUID.first(uuid=place.uuid) or _on_its_way(place)
    if server.state == State.DELETED and not deleted_too:
        raise NoSuchServer(server_id)
    return server


def show(
    caller: Caller, server_id: str, policy: Policy = policies.SHOW, *, partial_if_down: bool = False
) -> Shown | Unreachable:
    place = locate(caller, server_id, policy)
    try:
        with using_cell(place.cell):
            values = (_OPERATORS_ROW if is_operator(caller) else _ROW).first(uuid=place.uuid)
            row = ServerRow(*values) if values else ServerRow.of(_on_its_way(place))
    except DatabaseUnavailable as outage:
        if outage.alias != place.cell or not partial_if_down:
            raise
        return _unreachable(place)
    if row.state == State.DELETED:
        raise NoSuchServer(server_id)
    return Shown(place, *as_watched(place.cell, [row]))


def known_among(caller: Caller, server_ids: Iterable[str]) -> set[str]:
    """Those that `visible` would find, in one query."""
    found = InstanceMapping.objects.filter(uuid__in=list(filter(looks_like_uuid, server_ids)))
    return {
        str(uuid)
        for uuid, project_id, user_id in found.values_list("uuid", "project_id", "user_id")
        if _may_know(caller, project_id, user_id)
    }


def _may_know(caller: Caller, project_id: str, user_id: str) -> bool:
    return project_id == caller.project_id or caller.may(
        policies.SHOW, project_id=project_id, user_id=user_id
    )


def may_ignore_lock(caller: Caller, server: Server | ServerRow) -> bool:
    return caller.may(policies.IGNORE_LOCK, project_id=server.project_id, user_id=server.user_id)


def is_operator(caller: Caller) -> bool:
    """Whether the caller sees more of a server than its owner does."""
    return caller.may(policies.EXTENDED_ATTRIBUTES) or caller.may(policies.HOST_STATUS)


def _cells_holding(project_id: str | Param = _PROJECT, *, alive: bool) -> QuerySet[Cell, str]:
    """One probe of an index for each cell, however many servers the project has."""
    mappings = InstanceMapping.objects.alive() if alive else InstanceMapping.objects.all()
    theirs = mappings.filter(project_id=project_id, cell=OuterRef("name"))
    first = Subquery(theirs.order_by("user_id" if alive else "created_at").values("cell")[:1])
    return Cell.objects.filter(name=first).values_list("name", flat=True)


def _cells_listing() -> QuerySet[Cell, str]:
    """A server that is being deleted takes no quota, and is listed until it has gone."""
    leaving = InstanceMapping.objects.filter(project_id=_PROJECT, leaving=True)
    return _cells_holding(alive=True).union(leaving.values_list("cell"))


_CELLS_WITH_LIVE = Prepared(partial(_cells_holding, alive=True))
_CELLS_WITH_LISTED = Prepared(_cells_listing)


def cells_of(project_id: str, *, deleted_too: bool = False) -> list[str]:
    """Those that a list of the project's servers must ask."""
    if deleted_too:
        return list(_cells_holding(project_id, alive=False))
    return _CELLS_WITH_LISTED.all(project=project_id)


def down_cells_of(project_id: str) -> list[str]:
    """The cells that hold live servers of the project, and do not answer now.

    Beyond the first few, a cell that answered within the last second is believed without asking again.
    """
    holding = _CELLS_WITH_LIVE.all(project=project_id)
    # One request asks them all for the rest, or a burst of boots would swamp a cloud of many cells.
    if len(_silent(holding)) > ALWAYS_ASKED and _asking_many.acquire(timeout=CELL_TIMEOUT.value):
        try:
            if len(_silent(holding)) > ALWAYS_ASKED:
                return _down_among(holding)
        finally:
            _asking_many.release()
    return _down_among(holding)


def _silent(holding: list[str]) -> list[str]:
    """Those that are not known to be down, and have not answered lately."""
    recently = time.monotonic() - BELIEVED_FOR
    return [cell for cell in holding if _answered_at.get(cell, 0) < recently and not breaker.down_since(cell)]


def _down_among(holding: list[str]) -> list[str]:
    longest_silent = sorted(holding, key=lambda cell: _answered_at.get(cell, 0))
    doubtful = {*longest_silent[:ALWAYS_ASKED], *_silent(holding), *filter(breaker.down_since, holding)}
    return sorted(scatter(doubtful, _ping).failures)


def _ping(cell: str) -> None:
    with connections[cell].cursor() as cursor:
        cursor.execute("SELECT 1")
    _answered_at[cell] = time.monotonic()


def _on_its_way(place: Place) -> Server:
    if delivery := undelivered.delivery_of(place.uuid):
        return undelivered.server_of(delivery)
    if server := BY_UUID.first(uuid=place.uuid):  # It arrived between the two reads.
        return server
    raise NoSuchServer(place.uuid)


def _unreachable(place: Place) -> Unreachable:
    if place.queued_for_delete:
        raise NoSuchServer(place.uuid)
    context.current().missing_cells.add(place.cell)
    spec = RequestSpec.objects.get(pk=place.uuid)
    return Unreachable(place, spec.size, spec.image_id, spec.availability_zone)


def why_unscheduled(caller: Caller, server_id: str) -> dict[str, Any] | None:
    """Placement's explanation, as the scheduler stored it when no host took the server. It names hosts."""
    place = locate(caller, server_id, policies.EXTENDED_ATTRIBUTES)
    return RequestSpec.objects.filter(pk=place.uuid).values_list("explanation", flat=True).first()
