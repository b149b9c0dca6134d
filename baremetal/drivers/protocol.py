"""The interface that every driver implements, and the dataclasses that it takes and returns."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol
from uuid import UUID

from baremetal.states import Power
from cloudsite.core.errors import CloudError

INTERFACES = (
    *("bios", "boot", "console", "deploy", "inspect", "management"),
    *("network", "power", "raid", "rescue", "storage", "vendor"),
)
FEATURES = {
    "bios": "BIOS settings",
    "console": "a console",
    "inspect": "inspection",
    "raid": "RAID configuration",
    "rescue": "rescue",
    "vendor": "vendor passthru",
}
"""What each optional interface is for, as error messages say it."""
BOOT_DEVICES = ("pxe", "disk", "cdrom", "bios")


class BmcError(CloudError):
    """The BMC is absent, slow or at fault. Trying again may help."""

    status = 502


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

    def set_boot_device(self, device: str, *, persistent: bool) -> None: ...

    def inject_nmi(self) -> None: ...

    def inventory(self) -> Inventory: ...

    def image(self) -> str | None:
        """The URL in the virtual CD drive."""

    def insert_image(self, url: str) -> None: ...

    def eject_image(self) -> None: ...


class Driver(Protocol):
    name: ClassVar[str]
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]]
    """The choices for each interface, the default first. `no-NAME` turns one off."""
    properties: ClassVar[Mapping[str, str]]
    """The keys of `driver_info`, described."""
    needs_bmc_address: ClassVar[bool]
    needs_power_sync: ClassVar[bool]
    """Whether a machine's power can change without our asking."""
    supports_config_drive: ClassVar[bool]
    supports_disk_erasing: ClassVar[bool]

    def problem(self, node: NodeInfo, interface: str) -> str | None:
        """What the node's settings lack for this interface to work."""

    def lane(self, node: NodeInfo) -> str:
        """The engine's lane for work that may hang on this node's BMC."""

    def connect(self, node: NodeInfo) -> AbstractContextManager[Machine]: ...
