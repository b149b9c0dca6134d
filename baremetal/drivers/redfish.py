"""The `redfish` driver, for real servers. `redfish_bmc` makes its calls to the BMC."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import ClassVar

from baremetal import sealing
from baremetal.drivers.protocol import BmcRefused, Driver, Machine, NodeInfo, access_problem, bmc_lane
from baremetal.drivers.redfish_access import Access


class Redfish(Driver):
    name = "redfish"
    needs_bmc_address = needs_power_sync = can_boot_agent = True
    supports_config_drive = supports_disk_erasing = False
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "boot": ("redfish-virtual-media",),
        "deploy": ("ramdisk",),
        "inspect": ("redfish", "no-inspect"),
        **dict.fromkeys(("management", "power"), ("redfish",)),
        **{name: (f"no-{name}",) for name in ("bios", "console", "raid", "rescue", "vendor")},
        "network": ("noop", "flat"),
        "storage": ("noop",),
    }
    properties: ClassVar[Mapping[str, str]] = {
        "redfish_address": "The BMC's URL; https if it names no scheme. Required.",
        "redfish_system_id": "A path such as /redfish/v1/Systems/1. Required if there are several.",
        "redfish_username": "An account on the BMC. Optional.",
        "redfish_password": "Its password. Optional.",
        "redfish_verify_ca": "True, false, or the path of a CA bundle. Optional; true by default.",
        "redfish_auth_type": "basic, session or auto. Optional; basic by default.",
        "force_persistent_boot_device": "Never boots a deploy's ISO once, as an installer needs. Optional.",
    }

    def problem(self, node: NodeInfo, interface: str) -> str | None:
        if reason := access_problem(Access.read, node, interface):
            return reason
        if interface not in ("boot", "deploy"):
            return None
        if node.boot_persistence not in ("always", "default", "never", "true", "false"):
            return "force_persistent_boot_device must be Always, Default or Never."
        return _image_problem(node)

    def lane(self, node: NodeInfo) -> str:
        return bmc_lane(node.driver_info.get("redfish_address"))

    def connect(self, node: NodeInfo) -> AbstractContextManager[Machine]:
        from baremetal.drivers import redfish_bmc  # sushy is slow to import, and many clouds have no BMC.

        try:
            access = Access.read(sealing.opened(node, "driver_info"))
            return redfish_bmc.connect(access, node.instance_info.get("boot_iso"))
        except ValueError as error:
            raise BmcRefused(str(error)) from None


def _image_problem(node: NodeInfo) -> str | None:
    iso = node.instance_info.get("boot_iso")
    if iso is None and "image_source" in node.instance_info:
        return (
            "The deploy_interface ramdisk does not support writing an image to disk, which needs direct and "
            "a cloud with an agent image. Or set instance_info.boot_iso to the URL of an ISO."
        )
    if not (isinstance(iso, str) and iso.startswith(("http://", "https://"))):
        return "instance_info.boot_iso must be the http or https URL of an ISO, with no password in it."
    return None
