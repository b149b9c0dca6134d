"""Read all that every database and hypervisor holds about each server.

No snapshot spans those, so one scan may catch a server between two writes. But if two scans in a row are
equal, then all of it held at once, at a moment between them. Rows' versions are in the records for that.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import wait
from functools import partial

from django.db.models import Q

from cloudsite.audit.server_records import AttachmentRow, MappingRow, Resize, Scan, ServerRow
from cloudsite.core import turns
from cloudsite.core.db import CONTROL, DatabaseUnavailable, cells, using_cell
from cloudsite.core.db.deadlines import patience
from cloudsite.core.db.scatter import scatter
from cloudsite.core.operations import actions as operations
from cloudsite.core.threads import Pool
from cloudsite.network.models import AUTOCONFIGURED, Port, Subnet
from cloudsite.network.service import places_in
from cloudsite.volumes.models import Attachment
from compute.drivers import DriverError, Inventory, Observed
from compute.models import Host, HostMapping, InstanceMapping, Mark, Migration, MigrationStatus, Move, Server
from compute.states import State
from compute.store import restore_counters, restore_holds, undelivered
from compute.store.cell_tables import require_table
from compute.store.drivers import driver_for, known_inventories
from compute.store.holdings import HOLDINGS
from compute.workflows import disks
from compute.workflows.attaching import Unreserve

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
_pool = Pool("audit", 16)


def scan(only: Collection[str] | None = None, *, on_hosts: Collection[str] | None = None) -> Scan:
    """Read about every server, or `only` these. Guests are sought on every host, or just `on_hosts`."""
    return _Reader(only).read(on_hosts)


class _Reader:
    def __init__(self, only: Collection[str] | None) -> None:
        self.only = only
        self.seen = Scan()

    def read(self, on_hosts: Collection[str] | None) -> Scan:
        seen = self.seen
        mapped = set(HostMapping.objects.values_list("uuid", flat=True))
        self._mappings()
        self._addresses()
        self._attachments()
        for each in HOLDINGS:
            each.read(seen, self.only)
        reached = scatter(cells.refresh(), _is_on_hold)
        seen.behind = {name for each in restore_counters.compare(reached.answers) for name in each.behind}
        seen.held = seen.behind | {
            name for name, held in (reached.answers | {CONTROL: restore_holds.is_on(CONTROL)}).items() if held
        }
        seen.down_cells = {cell: f"Its database {error.reason}." for cell, error in reached.failures.items()}
        for cell in reached.answers:
            try:
                with using_cell(cell), patience(READ_SECONDS):
                    self._servers(cell)
                    hosts = [host for host in Host.objects.all() if host.uuid in mapped]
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

    def _addresses(self) -> None:
        ports = Port.objects.filter(self._among("device_id")).exclude(position=None)
        modes = Q(ipv6_ra_mode__in=AUTOCONFIGURED) | Q(ipv6_address_mode__in=AUTOCONFIGURED)
        left_out = {None, *Subnet.objects.filter(modes).values_list("pk", flat=True)}  # As `places_in` does.
        for server, port, subnet, ip in ports.values_list(
            "device_id", "id", "addresses__subnet", "addresses__ip"
        ):
            held = self.seen.of(server).ports
            place = set() if subnet in left_out else {(str(subnet), ip)}
            held[str(port)] = held.get(str(port), frozenset()) | place

    def _attachments(self) -> None:
        rows = Attachment.objects.filter(self._among("server_id"), by_compute=True)
        for server, pk, *values in rows.values_list("server_id", "pk", *AttachmentRow._fields):
            self.seen.of(server).attachments[pk] = AttachmentRow(*values)
        for pk, data in operations.unfinished(CONTROL, kind=Unreserve.kind).values_list("pk", "data"):
            if data["server"] in self.seen:
                self.seen.of(data["server"]).work.add((CONTROL, pk))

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
            if subject in self.seen:
                self.seen.of(subject).work.add((cell, pk))

    def _guests(self, cell: str, hosts: list[Host]) -> None:
        running, silent = _inventories(cell, hosts, self.only)
        self.seen.silent_hosts |= silent
        for host, found in running.items():
            for guest in found.guests:
                if self.only is None or str(guest.uuid) in self.only:
                    self.seen.of(guest.uuid).guests[host] = guest.power
                    if guest.uuid in found.hardware:
                        self.seen.of(guest.uuid).hardware[host] = found.hardware[guest.uuid]
        offloaded = Server.objects.filter(self._among("uuid"), state=State.SHELVED_OFFLOADED)
        for uuid, image_id in offloaded.exclude(image_id="").values_list("uuid", "shelf_image_id"):
            records = self.seen.of(uuid)
            records.shelf_lost = bool(records.guests) and not disks.are_in(image_id)


def _is_on_hold(cell: str) -> bool:
    require_table(cell, Mark)
    return restore_holds.is_on(cell)


def on_hosts(cell: str, hosts: Sequence[Host]) -> tuple[dict[str, list[Observed]], dict[str, str]]:
    """By name, the guests of each host that answers, and why each of the others did not."""
    running, silent = _inventories(cell, hosts, ())
    return {name: list(found.guests) for name, found in running.items()}, silent


def _inventories(
    cell: str, hosts: Sequence[Host], only: Collection[str] | None
) -> tuple[dict[str, Inventory], dict[str, str]]:
    """The same, with the guests' hardware. With `only`, that of other guests may be left out."""
    silent = {host.name: "It is down." for host in hosts if host.is_down}
    up = [host for host in hosts if not host.is_down]
    running = known_inventories(cell, up, only)
    asked = {host.name: _pool.submit(partial(_ask, host)) for host in up if host.name not in running}
    if asked:
        with turns.given_up():
            wait(asked.values())
    for name, answer in asked.items():
        try:
            running[name] = answer.result()
        except DriverError as error:
            silent[name] = error.message
    return running, silent


def _ask(host: Host) -> Inventory:
    with using_cell(host.cell):
        driver = driver_for(host)
        return Inventory(driver.guests(), driver.hardware())
