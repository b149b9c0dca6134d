"""The `fake-hardware` driver, whose simulated machines keep their state in a `Storage`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol
from uuid import UUID

from baremetal.drivers.protocol import BOOT_DEVICES, BootDevice, Driver, Inventory, Machine, NodeInfo
from baremetal.states import Power

_FITTED: dict[str, int | str] = {"cpus": 16, "cpu_arch": "x86_64", "memory_mb": 65536, "local_gb": 960}


@dataclass(frozen=True, slots=True)
class MachineState:
    power_state: str = Power.OFF.value
    boot_device: str = "pxe"
    persistent: bool = False
    image: str | None = None


class Storage(Protocol):
    def read(self, node_uuid: UUID) -> MachineState: ...
    def write(self, node_uuid: UUID, **changes: Any) -> None: ...


class Simulator(Driver):
    name = "fake-hardware"
    needs_bmc_address = needs_power_sync = False
    supports_config_drive = supports_disk_erasing = True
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

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def problem(self, node: NodeInfo, interface: str) -> str | None:
        return None

    def lane(self, node: NodeInfo) -> str:
        return ""

    def connect(self, node: NodeInfo) -> AbstractContextManager[Machine]:
        return nullcontext(_Machine(node, self._storage))


class _Machine:
    def __init__(self, node: NodeInfo, storage: Storage) -> None:
        self._node = node
        self._read = partial(storage.read, node.uuid)
        self._write = partial(storage.write, node.uuid)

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
