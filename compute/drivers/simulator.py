"""A hypervisor that runs nothing. Its guests and its injected faults are kept in a `Storage`."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.workflow import confirm_lease
from cloudsite.core.options import Option
from compute.drivers.errors import DriverError, HostUnreachable, NoSuchGuest
from compute.drivers.protocol import (
    Guest,
    Hardware,
    HostFacts,
    HostSpec,
    MigrationProgress,
    Observed,
    Phase,
    Snapshot,
)
from compute.states import Power

MIGRATION_SECONDS = Option(
    "simulated_migration_seconds", 2.0, "Seconds that a simulated live migration runs."
)
HANG_SECONDS = 10.0
"""How long a call to a hung host takes to time out."""

_NOT_MIGRATING = {"migration_started_at": None, "migration_forced": False}


class Effect(StrEnum):
    """What an injected fault does to a call."""

    FAIL = "fail"
    UNREACHABLE = "unreachable"
    HANG = "hang"
    """The call waits until the fault is cleared, or else times out."""
    IGNORE = "ignore"


class GuestState(NamedTuple):
    host: str
    uuid: UUID
    power: int
    hostname: str
    image_id: str
    size: Mapping[str, int]
    port_ids: list[str]
    migration_started_at: datetime | None = None
    migration_forced: bool = False

    @property
    def hardware(self) -> Hardware:
        size, ports = self.size, frozenset(self.port_ids)
        return Hardware(size["vcpus"], size["memory_mb"], ports, self.hostname, size["root_gb"])


class Storage(Protocol):
    """What every process shares. Each call is atomic, and `where` holds Django lookups on `GuestState`."""

    def find(self, cell: str, **where: object) -> list[GuestState]: ...

    def add(self, cell: str, guest: GuestState) -> None:
        """Unless its host has it already."""

    def change(self, cell: str, changes: Mapping[str, object], **where: object) -> bool: ...

    def remove(self, cell: str, **where: object) -> None: ...

    def next_fault(self, host: HostSpec, call: str) -> Effect | None: ...


class Simulator:
    def __init__(self, host: HostSpec, storage: Storage) -> None:
        self._host = host
        self._storage = storage

    def describe(self) -> HostFacts:
        self._call("describe")
        return HostFacts(
            vcpus=self._host.vcpus,
            memory_mb=self._host.memory_mb,
            disk_gb=self._host.disk_gb,
            hypervisor_type="simulator",
            hypervisor_version=1,
        )

    def check_open_vswitch(self) -> None:
        self._call("check_open_vswitch")

    def ping(self) -> None:
        self._call("ping")

    def guests(self) -> list[Observed]:
        self._call("guests")
        return [Observed(each.uuid, Power(each.power)) for each in self._find()]

    def hardware(self) -> dict[UUID, Hardware]:
        self._call("hardware")
        return {each.uuid: each.hardware for each in self._find()}

    def observe(self, guest: UUID) -> Observed | None:
        self._call("observe")
        if not (found := self._find(uuid=guest)):
            return None
        power = Power(found[0].power)
        arriving = power == Power.PAUSED and any(
            each.migration_started_at and each.host != self._host.name
            for each in self._storage.find(self._host.cell, uuid=guest)
        )
        return Observed(guest, power, arriving=arriving)

    def spawn(self, guest: Guest, *, paused: bool = False) -> None:
        self._call("spawn")
        self._define(guest, Power.PAUSED if paused else Power.RUNNING)

    def destroy(self, guest: UUID) -> None:
        self._call("destroy")
        self._storage.remove(self._host.cell, host=self._host.name, uuid=guest)
        # If another host is migrating it, it has nowhere to arrive.
        self._storage.change(self._host.cell, _NOT_MIGRATING, uuid=guest, migration_started_at__isnull=False)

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
        state = self._get(guest)
        lines = [
            "This server is simulated. Nothing runs in it.",
            f"Server: {guest}",
            f"Hostname: {state.hostname}",
            f"Image: {state.image_id}",
            *(f"{name}: {amount}" for name, amount in sorted(state.size.items())),
            *(f"Port: {port}" for port in state.port_ids),
            f"Power: {Power(state.power).name.lower()}",
        ]
        return "".join(f"{line}\n" for line in lines)

    def attach_port(self, guest: UUID, port_id: str) -> None:
        self._call("attach_port")
        self._change(guest, {"port_ids": list(dict.fromkeys([*self._get(guest).port_ids, port_id]))})

    def detach_port(self, guest: UUID, port_id: str) -> None:
        self._call("detach_port")
        self._change(guest, {"port_ids": [id for id in self._get(guest).port_ids if id != port_id]})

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
        self._change(guest.uuid, {"size": asdict(guest.size)})

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        self._call("copy_to")
        self._require_stopped(guest.uuid)
        self._receiver(destination)._define(guest, Power.SHUTDOWN)

    def start_migration(self, guest: Guest, destination: HostSpec) -> None:
        self._call("start_migration")
        if self._receiver(destination)._find(uuid=guest.uuid):
            return
        if self._get(guest.uuid).power not in (Power.RUNNING, Power.PAUSED):
            raise DriverError("Only a running or paused guest can be migrated live.")
        self._change(guest.uuid, {"migration_started_at": timezone.now()}, migration_started_at=None)

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        """A migration advances with the clock, and ends when it is next polled."""
        self._call("poll_migration")
        if not (found := self._find(uuid=guest)):
            return _progress(Phase.COMPLETED, Simulator(destination, self._storage)._get(guest), 1)
        [state] = found
        if (begun := state.migration_started_at) is None:
            return MigrationProgress(Phase.IDLE)
        effect = self._storage.next_fault(self._host, "migration")
        if effect is Effect.FAIL or self._storage.next_fault(destination, "receive") is not None:
            self._change(guest, _NOT_MIGRATING, migration_started_at=begun)
            return MigrationProgress(Phase.FAILED, error="The simulated migration failed.")
        elapsed = (timezone.now() - begun).total_seconds()
        share = min(elapsed / MIGRATION_SECONDS.value, 1) if MIGRATION_SECONDS.value else 1
        if not state.migration_forced and (share < 1 or effect is Effect.IGNORE):
            return _progress(Phase.RUNNING, state, min(share, 0.99))
        if self._change(guest, {"host": destination.name, **_NOT_MIGRATING}, migration_started_at=begun):
            return _progress(Phase.COMPLETED, state, 1)
        return self.poll_migration(guest, destination)  # An abort, or another poll, got there first.

    def abort_migration(self, guest: UUID) -> None:
        self._call("abort_migration")
        self._change(guest, _NOT_MIGRATING)

    def force_migration(self, guest: UUID) -> None:
        self._call("force_migration")
        self._change(guest, {"migration_forced": True}, migration_started_at__isnull=False)

    def _call(self, call: str) -> bool:
        """Raise or wait as this call's faults say. Returns whether the call is to take effect."""
        outside_transaction("A call to a hypervisor")
        deadline, host = time.monotonic() + HANG_SECONDS, self._host
        while (effect := self._storage.next_fault(host, call)) is Effect.HANG and time.monotonic() < deadline:
            time.sleep(0.05)
        if effect is Effect.FAIL:
            raise DriverError(f"The host failed to {call.replace('_', ' ')} (a simulated fault).")
        if effect in (Effect.UNREACHABLE, Effect.HANG):
            raise HostUnreachable
        confirm_lease()
        return effect is None

    def _receiver(self, destination: HostSpec) -> "Simulator":
        if destination.driver != self._host.driver:
            raise DriverError("A simulated guest cannot move to a real host.")
        receiver = Simulator(destination, self._storage)
        receiver._call("receive")
        return receiver

    def _find(self, **where: object) -> list[GuestState]:
        return self._storage.find(self._host.cell, host=self._host.name, **where)

    def _change(self, guest: UUID, changes: Mapping[str, object], **where: object) -> bool:
        return self._storage.change(self._host.cell, changes, host=self._host.name, uuid=guest, **where)

    def _get(self, guest: UUID) -> GuestState:
        if found := self._find(uuid=guest):
            return found[0]
        raise NoSuchGuest(guest)

    def _require_stopped(self, guest: UUID) -> None:
        if self._get(guest).power != Power.SHUTDOWN:
            raise DriverError("The guest must be stopped first.")

    def _switch(self, call: str, guest: UUID, to: Power, only_from: Collection[Power] = tuple(Power)) -> None:
        if not (self._call(call) and self._change(guest, {"power": to}, power__in=only_from)):
            self._get(guest)

    def _define(self, guest: Guest, power: Power) -> None:
        size, ports = asdict(guest.size), list(guest.port_ids)
        state = GuestState(self._host.name, guest.uuid, power, guest.hostname, guest.image_id, size, ports)
        self._storage.add(self._host.cell, state)


def _progress(phase: Phase, guest: GuestState, share: float) -> MigrationProgress:
    memory, disk = guest.size["memory_mb"] << 20, guest.size["root_gb"] << 30
    memory_sent, disk_sent = int(memory * share), int(disk * share)
    return MigrationProgress(
        phase, memory, memory_sent, memory - memory_sent, disk, disk_sent, disk - disk_sent
    )
