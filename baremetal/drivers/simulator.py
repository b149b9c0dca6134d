"""The `fake-hardware` driver, whose machines are simulated. `store.simulator` keeps them in rows."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar

from baremetal.drivers.protocol import Driver, Machine, NodeInfo


class Simulator(Driver):
    name = "fake-hardware"
    needs_bmc_address = needs_power_sync = False
    supports_config_drive = supports_disk_erasing = True
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **dict.fromkeys(("boot", "deploy", "management", "power"), ("fake",)),
        **{name: ("fake", f"no-{name}") for name in ("console", "inspect", "raid", "vendor")},
        **{name: (f"no-{name}",) for name in ("bios", "rescue")},
        "network": ("noop", "flat"),
        "storage": ("noop",),
    }
    properties: ClassVar[Mapping[str, str]] = {
        "fake_cpus": "The CPUs that inspection finds. Optional; 16 by default.",
        "fake_memory_mb": "The memory that inspection finds. Optional; 65536 by default.",
    }

    def __init__(self, machine_of: Callable[[NodeInfo], Machine]) -> None:
        self._machine_of = machine_of

    def problem(self, node: NodeInfo, interface: str) -> str | None:
        return None

    def lane(self, node: NodeInfo) -> str:
        return ""

    def connect(self, node: NodeInfo) -> AbstractContextManager[Machine]:
        return nullcontext(self._machine_of(node))
