"""Everything that any database or hypervisor holds under a server's UUID.

No snapshot spans those, so one look may catch a server between two writes. But if two looks in a row are
equal, then all of it held at once, at a moment between them. Rows' versions are part of a dossier for that.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from cloudsite.audit.findings import Gap
from cloudsite.audit.queries import guests
from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, using_cell
from cloudsite.core.db.deadlines import patience
from cloudsite.core.db.scatter import scatter
from cloudsite.core.operations import actions as operations
from cloudsite.network.models import Port
from cloudsite.network.service import Place, places_in
from cloudsite.network.store import bindings
from compute import holds, marks
from compute.drivers import Hardware
from compute.models import Host, HostMapping, InstanceMapping, Mark, Migration, MigrationStatus, Move, Server
from compute.queries.cells import require_table
from compute.states import Power, State
from compute.store import undelivered
from compute.workflows import disks
from placement import service as placement
from placement.models import Allocation, Consumer
from placement.solver.cloud import Cloud

READ_SECONDS = 30.0
"""A whole table takes longer to read than a request's rows do."""
AT_REST = (
    MigrationStatus.COMPLETED,
    MigrationStatus.CANCELLED,
    MigrationStatus.ERROR,
    MigrationStatus.CONFIRMED,
    MigrationStatus.REVERTED,
    MigrationStatus.DONE,
)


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


class Resize(NamedTuple):
    """One that awaits confirming, by its cell's account."""

    uuid: str
    source: str
    is_open: bool | None
    """By the control database's account. None if that has not heard of it."""


class Share(NamedTuple):
    """One amount of a consumer's claim."""

    provider: str
    resource_class: str
    amount: int
    host: str | None
    """None if the provider is no part of a Cloudsite host."""


@dataclass
class Dossier:
    uuid: str
    rows: list[ServerRow] = field(default_factory=list)
    mapping: MappingRow | None = None
    work: set[tuple[str, int]] = field(default_factory=set)
    """Its open operations, by database and id."""
    moves: set[str] = field(default_factory=set)
    """Its migrations that have not ended, in its cell or in the control database, or that hold a claim."""
    move_sources: set[str] = field(default_factory=set)
    claim: set[Share] = field(default_factory=set)
    consumer_type: str | None = None
    generation: int | None = None
    bindings: set[tuple[str, bool]] = field(default_factory=set)
    """Each host that a port of it is bound to, and whether actively. Empty if it has no ports."""
    guests: dict[str, Power] = field(default_factory=dict)
    hardware: dict[str, Hardware] = field(default_factory=dict)
    resize: Resize | None = None
    ports: dict[str, frozenset[Place]] = field(default_factory=dict)
    """The addresses of each of its ports."""
    copies: dict[str, frozenset[Place]] | None = None
    """The same, as its row has them. They are read only while the control database is on hold."""
    shelf_lost: bool = False
    """It is offloaded and yet has a guest, and the image that it was shelved to is gone."""


@dataclass
class Look:
    dossiers: dict[str, Dossier] = field(default_factory=dict)
    hosts: dict[str, str] = field(default_factory=dict)
    """The cell of each host that has both its row and its mapping."""
    down_cells: dict[str, str] = field(default_factory=dict)
    silent_hosts: dict[str, str] = field(default_factory=dict)
    held: set[str] = field(default_factory=set)
    """The databases that are on hold, or behind."""
    behind: set[str] = field(default_factory=set)
    """Those that have gone back in time, and have yet to be put on hold for it."""

    @property
    def gaps(self) -> list[Gap]:
        kinds = (("cell", self.down_cells), ("host", self.silent_hosts))
        return [Gap(kind, name, reasons[name]) for kind, reasons in kinds for name in sorted(reasons)]

    def of(self, uuid: UUID | str) -> Dossier:
        key = str(uuid)
        return self.dossiers.get(key) or self.dossiers.setdefault(key, Dossier(key))


def look(only: Collection[str] | None = None, *, on_hosts: Collection[str] | None = None) -> Look:
    """Read about every server, or `only` these. Guests are sought on every host, or just `on_hosts`."""
    return _Reader(only).read(on_hosts)


class _Reader:
    def __init__(self, only: Collection[str] | None) -> None:
        self.only = only
        self.seen = Look()

    def read(self, on_hosts: Collection[str] | None) -> Look:
        seen = self.seen
        mapped = {str(uuid): name for uuid, name in HostMapping.objects.values_list("uuid", "name")}
        self._mappings()
        self._ports()
        self._claims(mapped)
        reached = scatter(cells.refresh(), _is_on_hold)
        seen.behind = {name for each in marks.compare(reached.answers) for name in each.behind}
        seen.held = seen.behind | {
            name for name, held in (reached.answers | {CONTROL: holds.is_on(CONTROL)}).items() if held
        }
        seen.down_cells = {cell: f"Its database {error.reason}." for cell, error in reached.failures.items()}
        for cell in reached.answers:
            try:
                with using_cell(cell), patience(READ_SECONDS):
                    self._servers(cell)
                    hosts = [host for host in Host.objects.all() if str(host.uuid) in mapped]
                    seen.hosts |= {host.name: cell for host in hosts}
                    self._guests(cell, [host for host in hosts if on_hosts is None or host.name in on_hosts])
            except DatabaseUnavailable as error:
                if error.alias != cell:
                    raise
                seen.down_cells[cell] = f"Its database {error.reason}."
        return seen

    def _among(self, column: str) -> Q:
        return Q() if self.only is None else Q(**{f"{column}__in": self.only})

    def _mappings(self) -> None:
        columns = ("uuid", *MappingRow._fields[:-1], "spec__flavor")
        rows = InstanceMapping.objects.filter(self._among("uuid")).values_list(*columns)
        for uuid, *values in rows:
            self.seen.of(uuid).mapping = MappingRow(*values)
        deliveries = operations.unfinished(CONTROL, kind=undelivered.KIND).filter(self._among("subject"))
        for subject, pk in deliveries.values_list("subject", "pk"):
            self.seen.of(subject).work.add((CONTROL, pk))

    def _ports(self) -> None:
        ports = Port.objects.filter(self._among("device_id")).exclude(position=None)
        for server, host, active in bindings.by_device(ports):
            self.seen.of(server).bindings.add((host, active))
        for server, port, subnet, ip in ports.values_list(
            "device_id", "id", "addresses__subnet", "addresses__ip"
        ):
            held = self.seen.of(server).ports
            held[str(port)] = held.get(str(port), frozenset()) | ({(str(subnet), ip)} if ip else set())

    def _claims(self, mapped: dict[str, str]) -> None:
        shares: dict[str, set[Share]] = defaultdict(set)
        columns = ("consumer_uuid", "inventory__provider__uuid", "inventory__resource_class", "amount")
        claims = list(Allocation.objects.values_list(*columns))
        cloud = placement.cloud()
        hosts = {uuid: mapped.get(_root(cloud, uuid)) for uuid in {row[1] for row in claims}}
        for consumer, provider, name, amount in claims:
            shares[consumer].add(Share(provider, name, amount, hosts[provider]))

        migrating = Consumer.objects.filter(type=placement.MIGRATION).values_list("uuid", flat=True)
        moves = Move.objects.filter(Q(is_open=True) | Q(pk__in=list(migrating)))
        for uuid, server, source in moves.values_list("uuid", "mapping", "source"):
            shares.pop(str(uuid), None)
            if self.only is None or str(server) in self.only:
                self.seen.of(server).moves.add(str(uuid))
                self.seen.of(server).move_sources.add(source)

        for consumer, claim in shares.items():
            relevant = consumer in self.seen.dossiers or any(share.host for share in claim)
            if relevant and (self.only is None or consumer in self.only):
                self.seen.of(consumer).claim = claim
        records = Consumer.objects.filter(self._among("uuid")).values_list("uuid", "type", "generation")
        for consumer, consumer_type, generation in records:
            if dossier := self.seen.dossiers.get(consumer):
                dossier.consumer_type, dossier.generation = consumer_type, generation

    def _servers(self, cell: str) -> None:
        rows = Server.objects.filter(self._among("uuid")).values_list("uuid", *ServerRow._fields[1:])
        for uuid, *values in rows:
            self.seen.of(uuid).rows.append(ServerRow(cell, *values))
        unended = Migration.objects.filter(self._among("server")).exclude(status__in=AT_REST)
        for server, uuid in unended.values_list("server", "uuid"):
            self.seen.of(server).moves.add(str(uuid))
        resizes = list(
            unended.filter(status=MigrationStatus.FINISHED).values_list("server", "uuid", "source")
        )
        moves = dict(
            Move.objects.filter(pk__in=[uuid for _, uuid, _ in resizes]).values_list("pk", "is_open")
        )
        for server, uuid, source in resizes:
            self.seen.of(server).resize = Resize(str(uuid), source, moves.get(uuid))
        if CONTROL in self.seen.held:
            copied = Server.objects.filter(self._among("uuid"), port_copies__isnull=False)
            for uuid, copies in copied.values_list("uuid", "port_copies"):
                self.seen.of(uuid).copies = places_in(copies or ())
        for subject, pk in operations.unfinished(cell).values_list("subject", "pk"):
            if subject in self.seen.dossiers:
                self.seen.of(subject).work.add((cell, pk))

    def _guests(self, cell: str, hosts: list[Host]) -> None:
        running, silent = guests.on_hosts(cell, hosts, self.only)
        self.seen.silent_hosts |= silent
        for host, (observed, hardware) in running.items():
            for guest in observed:
                if self.only is None or str(guest.uuid) in self.only:
                    self.seen.of(guest.uuid).guests[host] = guest.power
                    if guest.uuid in hardware:
                        self.seen.of(guest.uuid).hardware[host] = hardware[guest.uuid]
        offloaded = Server.objects.filter(self._among("uuid"), state=State.SHELVED_OFFLOADED)
        for uuid, image_id in offloaded.values_list("uuid", "shelf_image_id"):
            dossier = self.seen.of(uuid)
            dossier.shelf_lost = bool(dossier.guests) and not disks.are_in(image_id)


def _is_on_hold(cell: str) -> bool:
    require_table(cell, Mark)
    return holds.is_on(cell)


def _root(cloud: Cloud, provider: str) -> str:
    tree = cloud.tree_of.get(provider)
    return tree.root.uuid if tree else provider
