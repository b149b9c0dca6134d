"""A hypervisor that runs nothing. Its guests and its injected faults are kept by a `Machine`."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Protocol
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
    require_same_driver,
)
from compute.states import Power

MIGRATION_SECONDS = Option(
    "simulated_migration_seconds", 2.0, "Seconds that a simulated live migration runs."
)
HANG_SECONDS = 10.0
"""How long a call to a hung host takes to time out."""


class Effect(StrEnum):
    """What an injected fault does to a call."""

    FAIL = "fail"
    UNREACHABLE = "unreachable"
    HANG = "hang"
    """The call waits until the fault is cleared, or else times out."""
    IGNORE = "ignore"


@dataclass(frozen=True, slots=True)
class GuestState:
    power: int
    hostname: str
    image_id: str
    size: Mapping[str, int]
    port_ids: list[str]
    migration_started_at: datetime | None = None
    migration_forced: bool = False


class Machine(Protocol):
    """The state of one simulated host, which every process shares. Each call is atomic."""

    def guests(self) -> list[Observed]: ...

    def hardware(self) -> dict[UUID, Hardware]: ...

    def find(self, guest: UUID) -> GuestState | None: ...

    def add(self, guest: UUID, state: GuestState) -> None:
        """Unless it is there already."""

    def remove(self, guest: UUID) -> None:
        """Any migration of the guest ends too, having nowhere to arrive."""

    def change(self, guest: UUID, **fields: object) -> None: ...

    def switch(self, guest: UUID, to: Power, only_from: Collection[Power]) -> bool: ...

    def is_arriving(self, guest: UUID) -> bool:
        """Whether another host is migrating it."""

    def begin_migration(self, guest: UUID) -> None: ...

    def force_migration(self, guest: UUID) -> None: ...

    def end_migration(self, guest: UUID, begun: datetime | None = None, *, on: str | None = None) -> bool:
        """Leave the guest here, or `on` another host. With `begun`, only if that migration still runs."""

    def next_fault(self, call: str) -> Effect | None: ...


class Simulator:
    def __init__(self, host: HostSpec, machine_of: Callable[[HostSpec], Machine]) -> None:
        self._host = host
        self._machine_of = machine_of
        self._machine = machine_of(host)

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
        return self._machine.guests()

    def hardware(self) -> dict[UUID, Hardware]:
        self._call("hardware")
        return self._machine.hardware()

    def observe(self, guest: UUID) -> Observed | None:
        self._call("observe")
        if (state := self._machine.find(guest)) is None:
            return None
        arriving = state.power == Power.PAUSED and self._machine.is_arriving(guest)
        return Observed(guest, Power(state.power), arriving=arriving)

    def spawn(self, guest: Guest) -> None:
        self._call("spawn")
        self._define(guest, Power.RUNNING)

    def destroy(self, guest: UUID) -> None:
        self._call("destroy")
        self._machine.remove(guest)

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
        self._machine.change(guest, port_ids=list(dict.fromkeys([*self._get(guest).port_ids, port_id])))

    def detach_port(self, guest: UUID, port_id: str) -> None:
        self._call("detach_port")
        self._machine.change(guest, port_ids=[id for id in self._get(guest).port_ids if id != port_id])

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
        self._machine.change(guest.uuid, size=asdict(guest.size))

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        self._call("copy_to")
        self._require_stopped(guest.uuid)
        self._receiver(destination)._define(guest, Power.SHUTDOWN)

    def start_migration(self, guest: Guest, destination: HostSpec) -> None:
        self._call("start_migration")
        if self._receiver(destination)._machine.find(guest.uuid):
            return
        if self._get(guest.uuid).power not in (Power.RUNNING, Power.PAUSED):
            raise DriverError("Only a running or paused guest can be migrated live.")
        self._machine.begin_migration(guest.uuid)

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        """A migration advances with the clock, and ends when it is next polled."""
        self._call("poll_migration")
        state, there = self._machine.find(guest), Simulator(destination, self._machine_of)
        if state is None:
            return _progress(Phase.COMPLETED, there._get(guest), 1)
        if (begun := state.migration_started_at) is None:
            return MigrationProgress(Phase.IDLE)
        effect = self._machine.next_fault("migration")
        if effect is Effect.FAIL or there._machine.next_fault("receive") is not None:
            self._machine.end_migration(guest, begun)
            return MigrationProgress(Phase.FAILED, error="The simulated migration failed.")
        elapsed = (timezone.now() - begun).total_seconds()
        share = min(elapsed / MIGRATION_SECONDS.value, 1) if MIGRATION_SECONDS.value else 1
        if not state.migration_forced and (share < 1 or effect is Effect.IGNORE):
            return _progress(Phase.RUNNING, state, min(share, 0.99))
        if self._machine.end_migration(guest, begun, on=destination.name):
            return _progress(Phase.COMPLETED, state, 1)
        return self.poll_migration(guest, destination)  # An abort, or another poll, got there first.

    def abort_migration(self, guest: UUID) -> None:
        self._call("abort_migration")
        self._machine.end_migration(guest)

    def force_migration(self, guest: UUID) -> None:
        self._call("force_migration")
        self._machine.force_migration(guest)

    def _call(self, call: str) -> bool:
        """Raise or wait as this call's faults say. Returns whether the call is to take effect."""
        outside_transaction("A call to a hypervisor")
        times_out_at = time.monotonic() + HANG_SECONDS
        while (effect := self._machine.next_fault(call)) is Effect.HANG and time.monotonic() < times_out_at:
            time.sleep(0.05)
        if effect is Effect.FAIL:
            raise DriverError(f"The host failed to {call.replace('_', ' ')} (a simulated fault).")
        if effect in (Effect.UNREACHABLE, Effect.HANG):
            raise HostUnreachable
        confirm_lease()
        return effect is None

    def _receiver(self, destination: HostSpec) -> "Simulator":
        require_same_driver(self._host, destination)
        receiver = Simulator(destination, self._machine_of)
        receiver._call("receive")
        return receiver

    def _get(self, guest: UUID) -> GuestState:
        if state := self._machine.find(guest):
            return state
        raise NoSuchGuest(guest)

    def _require_stopped(self, guest: UUID) -> None:
        if self._get(guest).power != Power.SHUTDOWN:
            raise DriverError("The guest must be stopped first.")

    def _switch(self, call: str, guest: UUID, to: Power, only_from: Collection[Power] = tuple(Power)) -> None:
        if not (self._call(call) and self._machine.switch(guest, to, only_from)):
            self._get(guest)

    def _define(self, guest: Guest, power: Power) -> None:
        state = GuestState(power, guest.hostname, guest.image_id, asdict(guest.size), list(guest.port_ids))
        self._machine.add(guest.uuid, state)


def _progress(phase: Phase, guest: GuestState, share: float) -> MigrationProgress:
    memory, disk = guest.size["memory_mb"] << 20, guest.size["root_gb"] << 30
    memory_sent, disk_sent = int(memory * share), int(disk * share)
    return MigrationProgress(
        phase, memory, memory_sent, memory - memory_sent, disk, disk_sent, disk - disk_sent
    )
