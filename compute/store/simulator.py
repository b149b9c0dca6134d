"""The simulator's guests, as rows in their host's cell.

They are written in autocommit and never by a workflow's transaction. So they outlive a worker and cannot be
rolled back, as real ones do and cannot, and an idle host costs nothing.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, fields
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from compute.drivers import Backend, Capability, Hardware, HostSpec, Inventory, Observed
from compute.drivers.simulator import Effect, GuestState, Simulator
from compute.models import Server, SimulatedGuest
from compute.states import Power, State
from compute.store import simulated_faults

_STATE = [field.name for field in fields(GuestState)]
_NOT_MIGRATING = {"migration_started_at": None, "migration_forced": False}


class SimulatorBackend(Backend):
    """It answers for a whole cell in a query or two, so 10,000 idle hosts need no visit."""

    capabilities: frozenset[Capability] = frozenset()

    def driver(self, host: HostSpec) -> Simulator:
        return Simulator(host, StoredMachine)

    def hosts_to_ping(self, cell: str) -> set[str]:
        return simulated_faults.troubled_hosts(cell)

    def hosts_to_sync(self, cell: str) -> set[str]:
        guests, servers = SimulatedGuest.objects.using(cell), Server.objects.using(cell)
        same_guest = guests.filter(uuid=OuterRef("uuid"), host=OuterRef("host"), power=OuterRef("power"))
        present = servers.exclude(state=State.DELETED)
        changed = present.filter(~Exists(same_guest), task=None).exclude(
            state=State.ERROR, power=Power.UNKNOWN
        )
        strays = guests.filter(~Exists(present.filter(uuid=OuterRef("uuid"), host=OuterRef("host"))))
        return {host for rows in (changed, strays) for host in rows.values_list("host", flat=True) if host}

    def inventories(
        self, cell: str, hosts: Collection[str], only: Collection[str] | None
    ) -> dict[str, Inventory]:
        troubled, rows = simulated_faults.troubled_hosts(cell), SimulatedGuest.objects.using(cell)
        guests, hardware = _guests(rows), _hardware(rows if only is None else rows.filter(uuid__in=only))
        return {host: Inventory(guests[host], hardware[host]) for host in hosts if host not in troubled}


class StoredMachine:
    """The simulator's `Machine`."""

    def __init__(self, host: HostSpec) -> None:
        self._host = host
        self._cell = SimulatedGuest.objects.using(host.cell)

    def guests(self) -> list[Observed]:
        return _guests(self._rows())[self._host.name]

    def hardware(self) -> dict[UUID, Hardware]:
        return _hardware(self._rows())[self._host.name]

    def find(self, guest: UUID) -> GuestState | None:
        row = self._rows(uuid=guest).values_list(*_STATE).first()
        return GuestState(*row) if row else None

    def add(self, guest: UUID, state: GuestState) -> None:
        row = SimulatedGuest(host=self._host.name, uuid=guest, **asdict(state))
        self._cell.bulk_create([row], ignore_conflicts=True)

    def remove(self, guest: UUID) -> None:
        self._rows(uuid=guest).delete()
        self._migrating(guest).update(**_NOT_MIGRATING)

    def change(self, guest: UUID, **fields: object) -> None:
        self._rows(uuid=guest).update(**fields)

    def switch(self, guest: UUID, to: Power, only_from: Collection[Power]) -> bool:
        return bool(self._rows(uuid=guest, power__in=only_from).update(power=to))

    def is_arriving(self, guest: UUID) -> bool:
        return self._migrating(guest).exclude(host=self._host.name).exists()

    def begin_migration(self, guest: UUID) -> None:
        self._rows(uuid=guest, migration_started_at=None).update(migration_started_at=timezone.now())

    def force_migration(self, guest: UUID) -> None:
        self._migrating(guest).filter(host=self._host.name).update(migration_forced=True)

    def end_migration(self, guest: UUID, begun: datetime | None = None, *, on: str | None = None) -> bool:
        rows = self._rows(uuid=guest, migration_started_at=begun) if begun else self._rows(uuid=guest)
        return bool(rows.update(host=on or self._host.name, **_NOT_MIGRATING))

    def next_fault(self, call: str) -> Effect | None:
        return simulated_faults.effect_on(self._host, call)

    def _rows(self, **which: object) -> QuerySet[SimulatedGuest]:
        return self._cell.filter(host=self._host.name, **which)

    def _migrating(self, guest: UUID) -> QuerySet[SimulatedGuest]:
        return self._cell.filter(uuid=guest).exclude(migration_started_at=None)


def _guests(rows: QuerySet[SimulatedGuest]) -> defaultdict[str, list[Observed]]:
    found = defaultdict(list)
    for host, uuid, power in rows.values_list("host", "uuid", "power"):
        found[host].append(Observed(uuid, Power(power)))
    return found


def _hardware(rows: QuerySet[SimulatedGuest]) -> defaultdict[str, dict[UUID, Hardware]]:
    found: defaultdict[str, dict[UUID, Hardware]] = defaultdict(dict)
    for host, uuid, size, ports, name in rows.values_list("host", "uuid", "size", "port_ids", "hostname"):
        found[host][uuid] = Hardware(
            size["vcpus"], size["memory_mb"], frozenset(ports), name, size["root_gb"]
        )
    return found
