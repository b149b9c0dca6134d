"""The `fake-hardware` driver's machines: one row for each that has been touched."""

import time
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from baremetal.drivers.protocol import BOOT_DEVICES, BmcError, BootDevice, Inventory, NodeInfo
from baremetal.models import SimulatedMachine
from baremetal.states import Power
from cloudsite.core import simulated_power

_AS_DELIVERED = {"power_state": Power.OFF.value, "boot_device": "pxe", "persistent": False}
_DEFAULT_SIZE: dict[str, int | str] = {"cpus": 16, "cpu_arch": "x86_64", "memory_mb": 65536, "local_gb": 960}
HANG_SECONDS = 5.0


class BmcFault(StrEnum):
    DEAD = "dead"
    HANG = "hang"
    """A call for its power waits until the fault is cleared, or else times out."""
    STUCK = "stuck"
    """It takes a command, and the power stays as it is."""


@dataclass(frozen=True, slots=True)
class FakeMachine:
    node: NodeInfo

    def power_state(self) -> Power | None:
        return Power(self._reach().power_state)

    def request_power(self, state: Power, *, soft: bool = False) -> None:
        if self._reach().fault != BmcFault.STUCK:
            self.switch(state)

    def switch(self, state: Power) -> None:
        """As the machine's own button would, whatever is wrong with its BMC."""
        if self.node.host:
            simulated_power.switched.send(None, host=self.node.host, on=state is Power.ON)
        self._write(power_state=state.value)

    def inject(self, fault: BmcFault | None) -> None:
        self._write(fault=fault)

    def can_force_off(self) -> bool:
        return True

    def identity(self) -> UUID | None:
        return None

    def boot_device(self) -> BootDevice:
        machine = self._read()
        return BootDevice(machine.boot_device, machine.persistent)

    def supported_boot_devices(self) -> list[str]:
        return list(BOOT_DEVICES)

    def set_boot_device(self, device: str, *, persistent: bool) -> bool:
        self._write(boot_device=device, persistent=persistent)
        return True

    def inject_nmi(self) -> None:
        """A simulated machine has no operating system to interrupt."""

    def inventory(self) -> Inventory:
        asked = {name: str(self.node.driver_info.get(f"fake_{name}")) for name in ("cpus", "memory_mb")}
        size = {name: int(text) for name, text in asked.items() if text.isdecimal() and len(text) < 10}
        locally_administered = b"\x02" + self.node.uuid.bytes[-5:]
        return Inventory(_DEFAULT_SIZE | size, (locally_administered.hex(":"),))

    def image(self) -> str | None:
        return self._read().image

    def insert_image(self, url: str) -> None:
        self._write(image=url)

    def eject_image(self) -> None:
        self._write(image=None)

    def _reach(self) -> SimulatedMachine:
        gives_up_at = time.monotonic() + HANG_SECONDS
        while (machine := self._read()).fault == BmcFault.HANG and time.monotonic() < gives_up_at:
            time.sleep(0.05)
        if machine.fault in (BmcFault.DEAD, BmcFault.HANG):
            raise BmcError("The BMC does not answer (a simulated fault).")
        return machine

    def _read(self) -> SimulatedMachine:
        return SimulatedMachine.objects.filter(pk=self.node.uuid).first() or SimulatedMachine(**_AS_DELIVERED)

    def _write(self, **changes: object) -> None:
        row = SimulatedMachine(pk=self.node.uuid, **(_AS_DELIVERED | changes))
        SimulatedMachine.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["node_uuid"], update_fields=list(changes)
        )


def deliver_running(nodes: list[UUID]) -> None:
    """Give these nodes new machines, which are switched on."""
    SimulatedMachine.objects.filter(pk__in=nodes).delete()
    running = _AS_DELIVERED | {"power_state": Power.ON.value}
    SimulatedMachine.objects.bulk_create(SimulatedMachine(pk=node, **running) for node in nodes)


def forget(node_uuid: UUID) -> None:
    SimulatedMachine.objects.filter(pk=node_uuid).delete()
