"""Servers as flat tuples, for reading by the thousand. A model takes several times longer to build."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import orjson
from django.db import models
from django.db.models import Case, OuterRef, QuerySet, Subquery, Value, When
from django.db.models.functions import Cast

from cloudsite.core.fleet import members
from compute import states
from compute.models import Host, Server
from compute.store import host_states


class ServerRow(NamedTuple):
    """The fields of `Server` that the API shows. The JSON ones are still text."""

    uuid: UUID
    name: str
    project_id: str
    user_id: str
    description: str | None
    hostname: str
    packed_tags: str
    reservation_id: str
    launch_index: int
    flavor_id: str
    image_id: str
    key_name: str | None
    config_drive: bool
    auto_disk_config: bool
    access_ipv4: str
    access_ipv6: str
    state: str
    task: str | None
    power: int
    progress: int
    locked_by: str | None
    locked_reason: str | None
    host: str | None
    availability_zone: str | None
    pinned_zone: str | None
    created_at: datetime
    updated_at: datetime
    launched_at: datetime | None
    deleted_at: datetime | None
    metadata_json: str
    flavor_json: str
    fault_json: str | None
    user_data: str | None = None
    host_status: str | None = None
    """This and `user_data` are read only for an operator."""

    @property
    def status(self) -> str:
        return states.status(self.state, self.task)

    @classmethod
    def of(cls, server: Server) -> "ServerRow":
        as_text = (orjson.dumps(getattr(server, name)).decode() for name in _JSON)
        return cls._make((*(getattr(server, name) for name in _PLAIN), *as_text, server.user_data, None))


_JSON = ("metadata", "flavor", "fault")
_PLAIN = ServerRow._fields[: ServerRow._fields.index("metadata_json")]


def columns(servers: QuerySet[Server], *, for_operator: bool) -> QuerySet[Server, tuple[Any, ...]]:
    """The values of `ServerRow(*values)`."""
    as_text = (Cast(name, models.TextField()) for name in _JSON)
    return servers.values_list(*_PLAIN, *as_text, *(("user_data", _host_status()) if for_operator else ()))


def as_watched(cell: str, rows: list[ServerRow]) -> list[ServerRow]:
    """A host's row says UP until a check fails, and in a cell with no worker nobody is checking."""
    if all(row.host_status != "UP" for row in rows) or members.current().workers(cell):
        return rows
    return [row._replace(host_status="UNKNOWN") if row.host_status == "UP" else row for row in rows]


def _host_status() -> Subquery:
    status = Case(
        When(host_states.FENCED, then=Value("DOWN")),
        When(disabled=True, then=Value("MAINTENANCE")),
        When(~host_states.UP, then=Value("UNKNOWN")),
        default=Value("UP"),
    )
    return Subquery(Host.objects.filter(name=OuterRef("host")).values(status=status))
