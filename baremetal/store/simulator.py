"""The `fake-hardware` driver's machines: one row for each that has been touched."""

from dataclasses import dataclass
from uuid import UUID

from baremetal.drivers.protocol import BOOT_DEVICES, BootDevice, Inventory, NodeInfo
from baremetal.models import SimulatedMachine
from baremetal.states import Power

_AS_DELIVERED = {"power_state": Power.OFF.value, "boot_device": "pxe", "persistent": False}
_DEFAULT_SIZE: dict[str, int | str] = {"cpus": 16, "cpu_arch": "x86_64", "memory_mb": 65536, "local_gb": 960}


@dataclass(frozen=True, slots=True)
class FakeMachine:
    node: NodeInfo

    def power_state(self) -> Power | None:
        return Power(self._read().power_state)

    def request_power(self, state: Power, *, soft: bool = False) -> None:
        self._write(power_state=state.value)

    def boot_device(self) -> BootDevice:
        machine = self._read()
        return BootDevice(machine.boot_device, machine.persistent)

    def supported_boot_devices(self) -> list[str]:
        return list(BOOT_DEVICES)

    def set_boot_device(self, device: str, *, persistent: bool) -> None:
        self._write(boot_device=device, persistent=persistent)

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

    def _read(self) -> SimulatedMachine:
        return SimulatedMachine.objects.filter(pk=self.node.uuid).first() or SimulatedMachine(**_AS_DELIVERED)

    def _write(self, **changes: object) -> None:
        row = SimulatedMachine(pk=self.node.uuid, **(_AS_DELIVERED | changes))
        SimulatedMachine.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["node_uuid"], update_fields=list(changes)
        )


def forget(node_uuid: UUID) -> None:
    SimulatedMachine.objects.filter(pk=node_uuid).delete()
