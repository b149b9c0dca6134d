"""`fake-hardware`: machines that are rows in a table."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar

from baremetal.drivers.protocol import BOOT_DEVICES, BootDevice, Inventory, Machine
from baremetal.models import Node, SimulatedMachine
from baremetal.states import Power

_AS_DELIVERED = {"power_state": Power.OFF.value, "boot_device": "pxe", "persistent": False}
_FITTED: dict[str, int | str] = {"cpus": 16, "cpu_arch": "x86_64", "memory_mb": 65536, "local_gb": 960}


class Simulator:
    name: ClassVar[str] = "fake-hardware"
    simulated: ClassVar[bool] = True
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **dict.fromkeys(("boot", "deploy", "management", "power"), ("fake",)),
        **{name: ("fake", f"no-{name}") for name in ("console", "inspect", "raid", "vendor")},
        **{name: (f"no-{name}",) for name in ("bios", "rescue")},
        **dict.fromkeys(("network", "storage"), ("noop",)),
    }
    properties: ClassVar[Mapping[str, str]] = {
        "fake_cpus": "The CPUs that inspection finds. Optional; 16 by default.",
        "fake_memory_mb": "The memory that inspection finds. Optional; 65536 by default.",
    }

    def problem(self, node: Node, interface: str) -> str | None:
        return None

    def lane(self, node: Node) -> str:
        return ""

    def connect(self, node: Node) -> AbstractContextManager[Machine]:
        return nullcontext(_Machine(node))


class _Machine:
    def __init__(self, node: Node) -> None:
        self._node = node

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
        asked = {name: str(self._node.driver_info.get(f"fake_{name}")) for name in ("cpus", "memory_mb")}
        fitted = {name: int(text) for name, text in asked.items() if text.isdecimal() and len(text) < 10}
        locally_administered = b"\x02" + self._node.uuid.bytes[-5:]
        return Inventory(_FITTED | fitted, (locally_administered.hex(":"),))

    def image(self) -> str | None:
        return self._read().image

    def insert_image(self, url: str) -> None:
        self._write(image=url)

    def eject_image(self) -> None:
        self._write(image=None)

    def _read(self) -> SimulatedMachine:
        return SimulatedMachine.objects.filter(pk=self._node.uuid).first() or SimulatedMachine(
            **_AS_DELIVERED
        )

    def _write(self, **changes: object) -> None:
        SimulatedMachine.objects.bulk_create(
            [SimulatedMachine(pk=self._node.uuid, **{**_AS_DELIVERED, **changes})],
            update_conflicts=True,
            unique_fields=["node_uuid"],
            update_fields=list(changes),
        )
