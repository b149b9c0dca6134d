"""The interface that every driver implements, and the dataclasses that it takes and returns."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol
from uuid import UUID

from baremetal.states import Power
from cloudsite.core.errors import CloudError
from cloudsite.core.options import Option

TIMEOUT = Option("bmc_timeout_seconds", 15.0, "Seconds to wait for each answer from a BMC.")
LANES = Option(
    "bmc_lanes",
    3,
    "Lanes that all BMCs share. Keep this times worker_lane_width under worker_threads, "
    "so that hung BMCs never hold up allocations.",
)

INTERFACES = (
    *("bios", "boot", "console", "deploy", "inspect", "management"),
    *("network", "power", "raid", "rescue", "storage", "vendor"),
)
FEATURES = {
    "bios": "BIOS settings",
    "boot": "booting an image",
    "console": "a console",
    "deploy": "deploying",
    "inspect": "inspection",
    "raid": "RAID configuration",
    "rescue": "rescue",
    "vendor": "vendor passthru",
}
"""What each optional interface is for, as error messages say it."""
WITH_AGENT = {"deploy": "direct", "inspect": "agent", "network": "flat"}
"""The defaults of a driver that can boot the agent, in a cloud that has one."""
BOOT_DEVICES = ("pxe", "disk", "cdrom", "bios")


class BmcError(CloudError):
    """The BMC is absent, slow or at fault. Trying again may help."""

    status = 502


class BmcBusy(BmcError):
    """It asks to be called again later, as many do for some seconds after a power change."""


class BmcRefused(BmcError):
    """Trying again cannot help, and with a wrong password it may lock the account."""


@dataclass(frozen=True, slots=True)
class NodeInfo:
    """What a driver is told about a node. Secrets are masked: see `sealing`."""

    uuid: UUID
    driver_info: Mapping[str, Any]
    sealed_driver_info: str
    instance_info: Mapping[str, Any]
    host: str | None = None
    """The name of the hypervisor that it is."""
    capabilities: str = ""
    """As in `boot_mode:uefi,profile:compute`."""

    @property
    def boot_persistence(self) -> str:
        """`never` if a deploy's ISO is to be booted only once. The instance's word comes first."""
        key = "force_persistent_boot_device"
        return str(self.instance_info.get(key, self.driver_info.get(key, "default"))).lower()


@dataclass(frozen=True, slots=True)
class BootDevice:
    device: str | None
    persistent: bool


@dataclass(frozen=True, slots=True)
class Inventory:
    properties: Mapping[str, int | str]
    """Those of `cpus`, `cpu_arch`, `memory_mb` and `local_gb` that the machine reports."""
    mac_addresses: tuple[str, ...]


class Machine(Protocol):
    """One node's hardware. Every call is bounded in time and safe to repeat."""

    def power_state(self) -> Power | None:
        """None while it is changing."""

    def request_power(self, state: Power, *, soft: bool = False) -> None:
        """Ask for a change. It may take effect later."""

    def can_force_off(self) -> bool:
        """Whether the BMC offers to cut the power."""

    def identity(self) -> UUID | None:
        """The UUID in the machine's firmware, if the BMC tells."""

    def boot_device(self) -> BootDevice: ...

    def supported_boot_devices(self) -> list[str]: ...

    def set_boot_device(self, device: str, *, persistent: bool) -> bool:
        """False if it was to persist, and the BMC took it for the next boot only."""

    def inject_nmi(self) -> None: ...

    def inventory(self) -> Inventory: ...

    def image(self) -> str | None:
        """The URL in the virtual CD drive."""

    def insert_image(self, url: str) -> None: ...

    def eject_image(self) -> None: ...


class Driver(Protocol):
    name: ClassVar[str]
    since_release: ClassVar[int] = 1
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]]
    """The choices for each interface, the default first. `no-NAME` turns one off."""
    properties: ClassVar[Mapping[str, str]]
    """The keys of `driver_info`, described."""
    needs_bmc_address: ClassVar[bool]
    needs_power_sync: ClassVar[bool]
    """Whether a machine's power can change without our asking."""
    supports_config_drive: ClassVar[bool]
    supports_disk_erasing: ClassVar[bool]
    """Both without the agent."""
    can_boot_agent: ClassVar[bool] = False

    def problem(self, node: NodeInfo, interface: str) -> str | None:
        """What the node's settings lack for this interface to work."""

    def lane(self, node: NodeInfo) -> str:
        """The engine's lane for work that may hang on this node's BMC."""

    def connect(self, node: NodeInfo) -> AbstractContextManager[Machine]: ...


def bmc_lane(address: object) -> str:
    return f"bmc-{zlib.crc32(str(address).encode()) % max(LANES.value, 1)}"


def access_problem(read: Callable[[Mapping[str, Any]], object], node: NodeInfo, interface: str) -> str | None:
    """Why `read` refuses the node's `driver_info`, if this interface uses the BMC."""
    if interface in ("network", "storage"):
        return None
    try:
        read(node.driver_info)
    except ValueError as error:
        return str(error)
    return None
