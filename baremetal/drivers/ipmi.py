"""The `ipmi` driver, for a server's power and boot device. `ipmi_bmc` makes its calls to the BMC."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import ClassVar

from baremetal import sealing
from baremetal.drivers import ipmi_bmc
from baremetal.drivers.ipmi_access import Access
from baremetal.drivers.protocol import BmcRefused, Driver, Machine, NodeInfo, access_problem, bmc_lane

_LEGACY_BOOT = re.compile(r"""boot_mode['"]?\s*:\s*['"]?bios""", re.IGNORECASE)


class Ipmi(Driver):
    name = "ipmi"
    since_release = 3
    needs_bmc_address = needs_power_sync = True
    supports_config_drive = supports_disk_erasing = False
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **dict.fromkeys(("management", "power"), ("ipmitool",)),  # The name that Ironic's clients know.
        **{
            name: (f"no-{name}",)
            for name in ("bios", "boot", "console", "deploy", "inspect", "raid", "rescue", "vendor")
        },
        "network": ("noop", "flat"),
        "storage": ("noop",),
    }
    properties: ClassVar[Mapping[str, str]] = {
        "ipmi_address": "The BMC's host name or IP address. Required.",
        "ipmi_port": "Its UDP port. Optional; 623 by default.",
        "ipmi_username": "An account on the BMC. Optional.",
        "ipmi_password": "Its password. Optional.",
        "ipmi_priv_level": "ADMINISTRATOR, OPERATOR or USER. Optional; by default the highest allowed.",
    }

    def problem(self, node: NodeInfo, interface: str) -> str | None:
        return access_problem(Access.read, node, interface)

    def lane(self, node: NodeInfo) -> str:
        return bmc_lane(node.driver_info.get("ipmi_address"))

    def connect(self, node: NodeInfo) -> AbstractContextManager[Machine]:
        try:
            access = Access.read(sealing.opened(node, "driver_info"))
        except ValueError as error:
            raise BmcRefused(str(error)) from None
        # An override names the boot mode as well, and IPMI has no way to ask which the machine uses.
        return ipmi_bmc.connect(access, uefi=not _LEGACY_BOOT.search(node.capabilities))
