"""What the databases and hypervisors hold under each server's UUID, as plain data."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from cloudsite.audit.findings import Gap
from cloudsite.network.service import Place
from compute.drivers import Hardware
from compute.states import Power
from compute.store.holdings.protocol import Held


class ServerRow(NamedTuple):
    cell: str
    state: str
    task: str | None
    host: str | None
    project_id: str
    user_id: str
    flavor: dict[str, Any]
    deleted_at: datetime | None
    updated_at: datetime
    action_id: int | None
    image_id: str


class MappingRow(NamedTuple):
    cell: str
    project_id: str
    user_id: str
    vcpus: int
    memory_mb: int
    queued_for_delete: bool | None
    revision: int
    flavor: dict[str, Any] | None
    """Its request spec's."""


class AttachmentRow(NamedTuple):
    volume_id: UUID
    status: str
    is_root: bool
    released: bool


class Resize(NamedTuple):
    """One that awaits confirming, by its cell's account."""

    uuid: str
    source: str
    is_open: bool | None
    """By the control database's account. None if that has not heard of it."""


@dataclass
class ServerRecords(Held):
    rows: list[ServerRow] = field(default_factory=list)
    mapping: MappingRow | None = None
    work: set[tuple[str, int]] = field(default_factory=set)
    """Its open operations, by database and id."""
    guests: dict[str, Power] = field(default_factory=dict)
    hardware: dict[str, Hardware] = field(default_factory=dict)
    resize: Resize | None = None
    ports: dict[str, frozenset[Place]] = field(default_factory=dict)
    """The addresses of each of its ports."""
    copies: dict[str, frozenset[Place]] | None = None
    """The same, as its row has them. They are read only while the control database is on hold."""
    attachments: dict[UUID, AttachmentRow] = field(default_factory=dict)
    shelf_lost: bool = False
    """It is offloaded and yet has a guest, and the image that it was shelved to is gone."""

    @property
    def cells(self) -> set[str]:
        """Those that have its row, and the one that it is mapped to."""
        return {each.cell for each in (*self.rows, self.mapping) if each}


@dataclass
class Scan:
    """One reading of the whole cloud."""

    dossiers: dict[str, ServerRecords] = field(default_factory=dict)
    """By UUID, under the name that release 2 gave the field. Read it through `servers` and `of`."""
    hosts: dict[str, str] = field(default_factory=dict)
    """The cell of each host that has both its row and its mapping."""
    down_cells: dict[str, str] = field(default_factory=dict)
    silent_hosts: dict[str, str] = field(default_factory=dict)
    held: set[str] = field(default_factory=set)
    """The databases that are on hold, or behind."""
    behind: set[str] = field(default_factory=set)
    """Those that have gone back in time, and have yet to be put on hold for it."""

    @property
    def servers(self) -> Collection[ServerRecords]:
        return self.dossiers.values()

    @property
    def gaps(self) -> list[Gap]:
        kinds = (("cell", self.down_cells), ("host", self.silent_hosts))
        return [Gap(kind, name, reasons[name]) for kind, reasons in kinds for name in sorted(reasons)]

    def __contains__(self, uuid: str) -> bool:
        return uuid in self.dossiers

    def of(self, uuid: UUID | str) -> ServerRecords:
        key = str(uuid)
        return self.dossiers.get(key) or self.dossiers.setdefault(key, ServerRecords(key))
