"""A hypervisor that runs nothing. Its guests and its injected faults are kept in a `Storage`."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from socket import socket
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from django.utils import timezone

from cloudsite.core.db import outside_transaction
from cloudsite.core.operations.workflow import confirm_lease
from cloudsite.core.options import Option
from cloudsite.volumes.service import Access, Disk, SimulatedAccess
from compute.drivers import machine, simulated_consoles
from compute.drivers.errors import (
    DisksMissing,
    DriverError,
    HostUnreachable,
    InRescue,
    NoCounters,
    NoSuchGuest,
    NotRunning,
)
from compute.drivers.protocol import (
    CardCounters,
    Diagnostics,
    DiskCounters,
    Guest,
    GuestVolume,
    Hardware,
    HostFacts,
    HostSpec,
    MigrationProgress,
    Observed,
    Phase,
    Rescue,
    Snapshot,
)
from compute.states import Power

MIGRATION_SECONDS = Option(
    "simulated_migration_seconds", 2.0, "Seconds that a simulated live migration runs."
)
HANG_SECONDS = 10.0
"""How long a call to a hung host takes to time out."""

_NOT_MIGRATING = {"migration_started_at": None, "migration_forced": False, "post_copy": None}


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
    volumes: Mapping[str, Mapping[str, Any] | None] | None = None
    """The `id` and `size` of each, by its attachment's id. One that was detached leaves a None."""
    post_copy: bool | None = None
    """On both of its hosts, while each has half of it."""
    rescue_image_id: str | None = None
    lost_power: bool | None = None
    """Its host went down under it, and it has not been switched since."""

    @property
    def volume_sizes(self) -> dict[UUID, int]:
        return {UUID(each["id"]): each["size"] for each in (self.volumes or {}).values() if each}

    @property
    def observed(self) -> Observed:
        lost_power = bool(self.lost_power) and self.power == Power.SHUTDOWN
        return Observed(self.uuid, Power(self.power), lost_power, rescued=bool(self.rescue_image_id))

    @property
    def hardware(self) -> Hardware:
        size, ports = self.size, frozenset(self.port_ids)
        volumes = frozenset(
            GuestVolume(UUID(each["id"]), UUID(attachment), each["device"], each["read_only"])
            for attachment, each in (self.volumes or {}).items()
            if each
        )
        root_gb = size["root_gb"] if self.image_id else None
        return Hardware(
            size["vcpus"],
            size["memory_mb"],
            ports,
            self.hostname,
            root_gb,
            volumes,
            bool(self.rescue_image_id),
        )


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
            traits=machine.TRAITS,
            storage_id=self._host.storage_id,
        )

    def check_open_vswitch(self) -> None:
        self._call("check_open_vswitch")

    def ping(self) -> None:
        self._call("ping")

    def guests(self) -> list[Observed]:
        self._call("guests")
        return [each.observed for each in self._find()]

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
        arriving |= power == Power.RUNNING and bool(found[0].post_copy)
        return replace(found[0].observed, arriving=arriving)

    def stopped_for_shutdown(self, guest: UUID) -> bool:
        return False  # A simulated host never shuts down.

    def spawn(self, guest: Guest, *, paused: bool = False) -> None:
        self._call("spawn")
        if former := guest.disks_from:
            kept = self._storage.find(former.cell, host=former.name, uuid=guest.uuid)
            if not (kept and self._host.storage_id and former.storage_id == self._host.storage_id):
                raise DisksMissing
            guest = replace(guest, image_id=kept[0].image_id)
        self._define(guest, Power.PAUSED if paused else Power.RUNNING)

    def destroy(self, guest: UUID) -> None:
        self._call("destroy")
        self._storage.remove(self._host.cell, host=self._host.name, uuid=guest)
        # If another host is migrating it, it has nowhere to arrive.
        leaving = {"migration_started_at__isnull": False, "post_copy": None}
        self._storage.change(self._host.cell, _NOT_MIGRATING, uuid=guest, **leaving)

    def start(self, guest: UUID) -> None:
        self._switch("start", guest, Power.RUNNING)

    def shut_down(self, guest: UUID) -> None:
        self._switch("shut_down", guest, Power.SHUTDOWN, only_from=[Power.RUNNING])

    def power_off(self, guest: UUID) -> None:
        self._switch("power_off", guest, Power.SHUTDOWN)
        self._change(guest, _NOT_MIGRATING, post_copy=True)

    def reboot(self, guest: Guest) -> None:
        self._switch("reboot", guest.uuid, Power.RUNNING)
        self._change(guest.uuid, {"rescue_image_id": None})
        if (had := self._get(guest.uuid).volumes) or guest.volumes:
            self._change(guest.uuid, {"volumes": dict.fromkeys(had or ()) | _volumes(*guest.volumes)})

    def rescue(self, guest: Guest, rescue: Rescue) -> None:
        self._call("rescue")
        if (state := self._get(guest.uuid)).rescue_image_id and state.power == Power.RUNNING:
            return
        self._require_stopped(guest.uuid)
        self._change(guest.uuid, {"rescue_image_id": rescue.image_id, "power": Power.RUNNING})

    def unrescue(self, guest: Guest, *, run: bool = True) -> None:
        self._call("unrescue")
        if self._get(guest.uuid).rescue_image_id or run:
            self._change(
                guest.uuid, {"rescue_image_id": None, "power": Power.RUNNING if run else Power.SHUTDOWN}
            )

    def diagnostics(self, guest: UUID) -> Diagnostics:
        """It has its devices, and nothing to count."""
        self._call("diagnostics")
        if (state := self._get(guest)).power != Power.RUNNING:
            raise NoCounters
        local = {
            "vda": state.image_id,
            "vdb": state.size.get("ephemeral_gb"),
            "vdc": state.size.get("swap_mb"),
        }
        names = [*(name for name in local if local[name]), *map(str, state.volume_sizes)]
        return Diagnostics(
            hypervisor="simulator",
            memory_kb=state.size["memory_mb"] * 1024,
            resident_kb=None,
            cpu_times=[None] * state.size["vcpus"],
            disks=[DiskCounters(name) for name in names],
            cards=[CardCounters(port) for port in state.port_ids],
        )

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
            *([f"Rescue image: {state.rescue_image_id}"] if state.rescue_image_id else []),
            *(f"{name}: {amount}" for name, amount in sorted(state.size.items())),
            *(f"Port: {port}" for port in state.port_ids),
            *(f"Volume: {volume}" for volume in state.volume_sizes),
            f"Power: {Power(state.power).name.lower()}",
        ]
        return "".join(f"{line}\n" for line in lines)

    def check_screen(self, guest: UUID) -> None:
        self._running("check_screen", guest)

    def open_screen(self, guest: UUID) -> socket:
        return simulated_consoles.screen(self._running("open_screen", guest).hostname)

    def open_serial(self, guest: UUID) -> socket:
        return simulated_consoles.serial(self._running("open_serial", guest).hostname)

    def attach_port(self, guest: UUID, port_id: str) -> None:
        self._call("attach_port")
        self._change(guest, {"port_ids": list(dict.fromkeys([*self._get(guest).port_ids, port_id]))})

    def detach_port(self, guest: UUID, port_id: str) -> None:
        self._call("detach_port")
        self._change(guest, {"port_ids": [id for id in self._get(guest).port_ids if id != port_id]})

    def check_storage(self, access: Access, probe: str) -> None:
        self._call("check_storage")
        if not isinstance(access, SimulatedAccess):
            raise DriverError("A simulated host takes only simulated volumes.")

    def attach_volume(self, guest: UUID, disk: Disk) -> None:
        self._call("attach_volume")
        had = self._get(guest).volumes or {}
        if had.get(str(disk.attachment_id), True) is None:
            raise DriverError(f"Volume {disk.volume_id} has been detached since.")
        self._change(guest, {"volumes": {**had, **_volumes(disk)}})

    def detach_volume(self, guest: UUID, disk: Disk) -> bool:
        obeys, key = self._call("detach_volume"), str(disk.attachment_id)
        for state in self._find(uuid=guest):
            had = state.volumes or {}
            if had.get(key) and not obeys:
                return False
            self._change(guest, {"volumes": {**had, key: None}})
        return True

    def grow_volume(self, guest: UUID, disk: Disk) -> None:
        self._call("grow_volume")
        self._change(guest, {"volumes": {**self._volumes_with(guest, disk), **_volumes(disk)}})

    def copy_volume(self, guest: UUID, disk: Disk, target: str) -> bool:
        """A simulated volume has no data, so the blank target is its copy."""
        is_whole = self._call("copy_volume")
        self._volumes_with(guest, disk)
        if self._get(guest).power not in (Power.RUNNING, Power.PAUSED):
            raise DriverError("The guest stopped while its volume was being copied.")
        return is_whole

    def abort_volume_copy(self, guest: UUID) -> None:
        self._call("abort_volume_copy")

    def apply_security_rules(self, guest: Guest) -> None:
        """No packet reaches a simulated guest, so every rule holds."""
        self._call("apply_security_rules")
        self._get(guest.uuid)

    def snapshot(self, guest: UUID, directory: Path) -> Snapshot:
        self._call("snapshot")
        path = directory / f"{guest}.raw"
        path.write_text(f"The simulated disk of {guest}, from image {self._get(guest).image_id}.\n")
        return Snapshot(path, "raw")

    def uefi_variables(self, guest: UUID) -> bytes:
        self._call("uefi_variables")
        self._get(guest)
        return b""  # No firmware runs here to write any.

    def resize(self, guest: Guest) -> None:
        self._call("resize")
        self._require_stopped(guest.uuid)
        self._change(guest.uuid, {"size": asdict(guest.size)})

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        self._call("copy_to")
        self._require_stopped(guest.uuid)
        self._receiver(destination)._define(guest, Power.SHUTDOWN)

    def start_migration(self, guest: Guest, destination: HostSpec, *, post_copy: bool = False) -> None:
        self._call("start_migration")
        if self._receiver(destination)._find(uuid=guest.uuid):
            return
        if self._get(guest.uuid).power not in (Power.RUNNING, Power.PAUSED):
            raise DriverError("Only a running or paused guest can be migrated live.")
        if self._get(guest.uuid).rescue_image_id:
            raise InRescue
        self._change(guest.uuid, {"migration_started_at": timezone.now()}, migration_started_at=None)

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        """A migration advances with the clock, and ends when it is next polled."""
        self._call("poll_migration")
        if not (found := self._find(uuid=guest)):
            return _progress(Phase.COMPLETED, Simulator(destination, self._storage)._get(guest), 1)
        [state] = found
        if state.post_copy:
            return self._poll_post_copy(state, Simulator(destination, self._storage))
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
        if not state.migration_forced and self._storage.next_fault(self._host, "converge"):
            progress = _progress(Phase.RUNNING, state, 0.99)
            return replace(progress, memory_processed=progress.memory_processed + int(elapsed * 2**20))
        if self._change(guest, {"host": destination.name, **_NOT_MIGRATING}, migration_started_at=begun):
            return _progress(Phase.COMPLETED, state, 1)
        return self.poll_migration(guest, destination)  # An abort, or another poll, got there first.

    def abort_migration(self, guest: UUID) -> None:
        self._call("abort_migration")
        self._change(guest, _NOT_MIGRATING, post_copy=None)

    def force_migration(self, guest: UUID) -> None:
        self._call("force_migration")
        self._change(guest, {"migration_forced": True}, migration_started_at__isnull=False)

    def start_post_copy(self, guest: UUID, destination: HostSpec) -> None:
        self._call("start_post_copy")
        halved = {"post_copy": True, "power": Power.PAUSED}
        if self._change(guest, halved, migration_started_at__isnull=False, post_copy=None):
            arrival = self._get(guest)._replace(host=destination.name, power=Power.RUNNING)
            self._storage.add(self._host.cell, arrival._replace(migration_started_at=None))

    def _poll_post_copy(self, state: GuestState, there: "Simulator") -> MigrationProgress:
        if not (arrival := there.observe(state.uuid)):
            self._change(state.uuid, {"power": Power.SHUTDOWN, **_NOT_MIGRATING})
            return MigrationProgress(Phase.FAILED, error="The destination lost the guest.")
        if arrival.power == Power.RUNNING and self._storage.next_fault(self._host, "post_copy"):
            return replace(_progress(Phase.RUNNING, state, 0.99), post_copy=True)
        there._change(state.uuid, _NOT_MIGRATING)
        self._storage.remove(self._host.cell, host=self._host.name, uuid=state.uuid)
        return _progress(Phase.COMPLETED, state, 1)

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

    def _volumes_with(self, guest: UUID, disk: Disk) -> Mapping[str, Mapping[str, Any] | None]:
        if not (had := self._get(guest).volumes or {}).get(str(disk.attachment_id)):
            raise DriverError(f"The guest does not have volume {disk.volume_id}.")
        return had

    def _running(self, call: str, guest: UUID) -> GuestState:
        self._call(call)
        if (state := self._get(guest)).power not in (Power.RUNNING, Power.PAUSED):
            raise NotRunning
        return state

    def _require_stopped(self, guest: UUID) -> None:
        if self._get(guest).power != Power.SHUTDOWN:
            raise DriverError("The guest must be stopped first.")

    def _switch(self, call: str, guest: UUID, to: Power, only_from: Collection[Power] = tuple(Power)) -> None:
        changes = {"power": to, "lost_power": None}
        if not (self._call(call) and self._change(guest, changes, power__in=only_from)):
            self._get(guest)

    def _define(self, guest: Guest, power: Power) -> None:
        size, ports = asdict(guest.size), list(guest.port_ids)
        state = GuestState(self._host.name, guest.uuid, power, guest.hostname, guest.image_id, size, ports)
        self._storage.add(self._host.cell, state._replace(volumes=_volumes(*guest.volumes) or None))


def _volumes(*disks: Disk) -> dict[str, Any]:
    return {
        str(each.attachment_id): {
            "id": str(each.volume_id),
            "size": each.size,
            "device": each.device,
            "read_only": each.read_only,
        }
        for each in disks
    }


def _progress(phase: Phase, guest: GuestState, share: float) -> MigrationProgress:
    memory, disk = guest.size["memory_mb"] << 20, guest.size["root_gb"] << 30
    memory_sent, disk_sent = int(memory * share), int(disk * share)
    return MigrationProgress(
        phase, memory, memory_sent, memory - memory_sent, disk, disk_sent, disk - disk_sent
    )
