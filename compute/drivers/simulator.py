"""A hypervisor that runs nothing.

Its guests are rows in the host's cell, written in autocommit and never by a workflow's transaction. So
they outlive a worker and cannot be rolled back, as real ones do and cannot, and an idle host costs nothing.
"""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.running import confirm_lease
from cloudsite.core.options import Option
from compute.drivers import simulated_faults as faults
from compute.drivers.errors import DriverError, NoSuchGuest
from compute.drivers.simulated_faults import Effect
from compute.drivers.types import Guest, Hardware, HostFacts, MigrationProgress, Observed, Phase, Snapshot
from compute.models import Host, Server, SimulatedGuest
from compute.states import Power, State

MIGRATION_SECONDS = Option(
    "simulated_migration_seconds", 2.0, "Seconds that a simulated live migration runs."
)

_NOT_MIGRATING = {"migration_started_at": None, "migration_forced": False}


def hosts_out_of_step(cell: str) -> set[str]:
    """The simulated hosts on which a survey could find something, so that 10,000 idle ones need none."""
    guests, servers = SimulatedGuest.objects.using(cell), Server.objects.using(cell)
    same_guest = guests.filter(uuid=OuterRef("uuid"), host=OuterRef("host"), power=OuterRef("power"))
    present = servers.exclude(state=State.DELETED)
    changed = present.filter(~Exists(same_guest), task=None).exclude(state=State.ERROR, power=Power.UNKNOWN)
    strays = guests.filter(~Exists(present.filter(uuid=OuterRef("uuid"), host=OuterRef("host"))))
    return {host for rows in (changed, strays) for host in rows.values_list("host", flat=True) if host}


def guests_by_host(cell: str) -> dict[str, list[Observed]]:
    """What `guests` would say on each host of the cell that has no fault, for one query."""
    found: dict[str, list[Observed]] = {}
    for host, uuid, power in SimulatedGuest.objects.using(cell).values_list("host", "uuid", "power"):
        found.setdefault(host, []).append(Observed(uuid, Power(power)))
    return found


def hardware_by_host(guests: QuerySet[SimulatedGuest]) -> dict[str, dict[UUID, Hardware]]:
    found: dict[str, dict[UUID, Hardware]] = {}
    for host, uuid, size, ports, name in guests.values_list("host", "uuid", "size", "port_ids", "hostname"):
        given = Hardware(size["vcpus"], size["memory_mb"], frozenset(ports), name, size["root_gb"])
        found.setdefault(host, {})[uuid] = given
    return found


class Simulator:
    def __init__(self, host: Host) -> None:
        self._host = host

    def describe(self) -> HostFacts:
        self._call("describe")
        return HostFacts(
            vcpus=self._host.vcpus,
            memory_mb=self._host.memory_mb,
            disk_gb=self._host.disk_gb,
            hypervisor_type="simulator",
            hypervisor_version=1,
        )

    def ping(self) -> None:
        self._call("ping")

    def guests(self) -> list[Observed]:
        self._call("guests")
        return [Observed(uuid, Power(power)) for uuid, power in self._rows().values_list("uuid", "power")]

    def hardware(self) -> dict[UUID, Hardware]:
        self._call("hardware")
        return hardware_by_host(self._rows()).get(self._host.name, {})

    def observe(self, guest: UUID) -> Observed | None:
        self._call("observe")
        power = self._rows(uuid=guest).values_list("power", flat=True).first()
        if power is None:
            return None
        senders = (
            SimulatedGuest.objects.using(self._host.cell).filter(uuid=guest).exclude(host=self._host.name)
        )
        arriving = power == Power.PAUSED and senders.exclude(migration_started_at=None).exists()
        return Observed(guest, Power(power), arriving=arriving)

    def spawn(self, guest: Guest) -> None:
        self._call("spawn")
        self._define(guest, self._host, Power.RUNNING)

    def destroy(self, guest: UUID) -> None:
        self._call("destroy")
        self._rows(uuid=guest).delete()
        on_its_way = SimulatedGuest.objects.using(self._host.cell).filter(uuid=guest)
        on_its_way.exclude(migration_started_at=None).update(**_NOT_MIGRATING)  # It has nowhere to arrive.

    def start(self, guest: UUID) -> None:
        self._switch("start", guest, Power.RUNNING)

    def shut_down(self, guest: UUID) -> None:
        self._switch("shut_down", guest, Power.SHUTDOWN, only_from=[Power.RUNNING])

    def power_off(self, guest: UUID) -> None:
        self._switch("power_off", guest, Power.SHUTDOWN)

    def reboot(self, guest: Guest) -> None:
        self._switch("reboot", guest.uuid, Power.RUNNING)

    def pause(self, guest: UUID) -> None:
        self._switch("pause", guest, Power.PAUSED, only_from=[Power.RUNNING])

    def unpause(self, guest: UUID) -> None:
        self._switch("unpause", guest, Power.RUNNING, only_from=[Power.PAUSED])

    def suspend(self, guest: UUID) -> None:
        self._switch("suspend", guest, Power.SUSPENDED, only_from=[Power.RUNNING, Power.PAUSED])

    def resume(self, guest: UUID) -> None:
        self._switch("resume", guest, Power.RUNNING, only_from=[Power.SUSPENDED])

    def console_log(self, guest: UUID) -> str:
        self._call("console_log")
        row = self._get(guest)
        lines = [
            "This server is simulated. Nothing runs in it.",
            f"Server: {row.uuid}",
            f"Hostname: {row.hostname}",
            f"Image: {row.image_id}",
            *(f"{name}: {amount}" for name, amount in sorted(row.size.items())),
            *(f"Port: {port}" for port in row.port_ids),
            f"Power: {Power(row.power).name.lower()}",
        ]
        return "".join(f"{line}\n" for line in lines)

    def attach_port(self, guest: UUID, port_id: str) -> None:
        self._call("attach_port")
        self._rows(uuid=guest).update(port_ids=list(dict.fromkeys([*self._get(guest).port_ids, port_id])))

    def detach_port(self, guest: UUID, port_id: str) -> None:
        self._call("detach_port")
        self._rows(uuid=guest).update(port_ids=[id for id in self._get(guest).port_ids if id != port_id])

    def apply_security_rules(self, guest: Guest) -> None:
        """No packet reaches a simulated guest, so every rule holds."""
        self._call("apply_security_rules")
        self._get(guest.uuid)

    def snapshot(self, guest: UUID, directory: Path) -> Snapshot:
        self._call("snapshot")
        path = directory / f"{guest}.raw"
        path.write_text(f"The simulated disk of {guest}, from image {self._get(guest).image_id}.\n")
        return Snapshot(path, "raw")

    def resize(self, guest: Guest) -> None:
        self._call("resize")
        self._require_stopped(guest.uuid)
        self._rows(uuid=guest.uuid).update(size=asdict(guest.size))

    def copy_to(self, guest: Guest, destination: Host) -> None:
        self._call("copy_to")
        self._require_stopped(guest.uuid)
        self._peer(destination)._call("receive")
        self._define(guest, destination, Power.SHUTDOWN)

    def start_migration(self, guest: Guest, destination: Host) -> None:
        self._call("start_migration")
        self._peer(destination)._call("receive")
        if self._rows(uuid=guest.uuid, host=destination.name).exists():
            return
        if self._get(guest.uuid).power not in (Power.RUNNING, Power.PAUSED):
            raise DriverError("Only a running or paused guest can be migrated live.")
        self._rows(uuid=guest.uuid, migration_started_at=None).update(migration_started_at=timezone.now())

    def poll_migration(self, guest: UUID, destination: Host) -> MigrationProgress:
        """A migration advances with the clock, and ends when it is next polled."""
        self._call("poll_migration")
        row = self._rows(uuid=guest).first()
        if row is None:
            arrived = Simulator(destination)._get(guest)
            return _progress(Phase.COMPLETED, arrived, 1)
        if row.migration_started_at is None:
            return MigrationProgress(Phase.IDLE)
        migrating = self._rows(uuid=guest, migration_started_at=row.migration_started_at)
        effect = faults.effect_on(self._host, "migration")
        if effect is Effect.FAIL or faults.effect_on(destination, "receive") is not None:
            migrating.update(**_NOT_MIGRATING)
            return MigrationProgress(Phase.FAILED, error="The simulated migration failed.")
        elapsed = (timezone.now() - row.migration_started_at).total_seconds()
        share = min(elapsed / MIGRATION_SECONDS.value, 1) if MIGRATION_SECONDS.value else 1
        if not row.migration_forced and (share < 1 or effect is Effect.IGNORE):
            return _progress(Phase.RUNNING, row, min(share, 0.99))
        if migrating.update(host=destination.name, **_NOT_MIGRATING):
            return _progress(Phase.COMPLETED, row, 1)
        return self.poll_migration(guest, destination)  # An abort, or another poll, got there first.

    def abort_migration(self, guest: UUID) -> None:
        self._call("abort_migration")
        self._rows(uuid=guest).update(**_NOT_MIGRATING)

    def force_migration(self, guest: UUID) -> None:
        self._call("force_migration")
        self._rows(uuid=guest, migration_started_at__isnull=False).update(migration_forced=True)

    def _call(self, call: str) -> bool:
        """Suffer any fault that is set for this call. Returns whether the call is to take effect."""
        outside_transaction("A call to a hypervisor")
        obeyed = faults.suffer(self._host, call)
        confirm_lease()
        return obeyed

    def _peer(self, other: Host) -> "Simulator":
        if other.driver != self._host.driver:
            raise DriverError("A simulated guest cannot move to a real host.")
        return Simulator(other)

    def _rows(self, **which: Any) -> QuerySet[SimulatedGuest]:
        return SimulatedGuest.objects.using(self._host.cell).filter(**{"host": self._host.name, **which})

    def _get(self, guest: UUID) -> SimulatedGuest:
        if row := self._rows(uuid=guest).first():
            return row
        raise NoSuchGuest(guest)

    def _require_stopped(self, guest: UUID) -> None:
        if self._get(guest).power != Power.SHUTDOWN:
            raise DriverError("The guest must be stopped first.")

    def _switch(self, call: str, guest: UUID, to: Power, only_from: Collection[Power] = tuple(Power)) -> None:
        obeyed = self._call(call)
        if not (obeyed and self._rows(uuid=guest, power__in=only_from).update(power=to)):
            self._get(guest)

    def _define(self, guest: Guest, host: Host, power: Power) -> None:
        row = SimulatedGuest(
            host=host.name,
            uuid=guest.uuid,
            power=power,
            hostname=guest.hostname,
            image_id=guest.image_id,
            size=asdict(guest.size),
            port_ids=list(guest.port_ids),
        )
        SimulatedGuest.objects.using(host.cell).bulk_create([row], ignore_conflicts=True)


def _progress(phase: Phase, guest: SimulatedGuest, share: float) -> MigrationProgress:
    memory, disk = guest.size["memory_mb"] << 20, guest.size["root_gb"] << 30
    memory_sent, disk_sent = int(memory * share), int(disk * share)
    return MigrationProgress(
        phase, memory, memory_sent, memory - memory_sent, disk, disk_sent, disk - disk_sent
    )
