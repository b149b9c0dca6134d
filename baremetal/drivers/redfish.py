"""`redfish`: real servers, through their BMCs. This half needs no BMC; `redfish_bmc` is the other."""

import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import urlsplit

from baremetal import fields, sealing
from baremetal.drivers.protocol import BmcRefused, Machine
from baremetal.models import Node
from cloudsite.core.options import Option

TIMEOUT = Option("bmc_timeout_seconds", 15.0, "Seconds to wait for each answer from a BMC.")
LANES = Option(
    "bmc_lanes",
    3,
    "Lanes that all BMCs share. Keep this times worker_lane_width under worker_threads, "
    "so that hung BMCs never hold up allocations.",
)


@dataclass(frozen=True, slots=True)
class Access:
    address: str
    system: str | None
    username: str | None
    password: str | None = field(repr=False)
    verify: bool | str
    auth_type: str

    @classmethod
    def read(cls, info: Mapping[str, Any]) -> "Access":
        """Raises a `ValueError` that names what is wrong with `driver_info`."""
        for key in ("address", "system_id", "username", "password"):
            if not isinstance(info.get(f"redfish_{key}", ""), str):
                raise ValueError(f"driver_info.redfish_{key} must be text.")
        auth_type = info.get("redfish_auth_type", "basic")
        if auth_type not in ("basic", "session", "auto"):
            raise ValueError("driver_info.redfish_auth_type must be basic, session or auto.")
        if auth_type != "basic" and not info.get("redfish_username"):
            raise ValueError("driver_info.redfish_username is missing, and a session needs it.")
        system = info.get("redfish_system_id") or None
        if system and (not system.startswith("/") or system.startswith("//")):
            raise ValueError("driver_info.redfish_system_id must be a path, such as /redfish/v1/Systems/1.")
        return cls(
            address=_address(info.get("redfish_address", "")),
            system=system,
            username=info.get("redfish_username"),
            password=info.get("redfish_password"),
            verify=_verification(info.get("redfish_verify_ca", True)),
            auth_type=auth_type,
        )


class Redfish:
    name: ClassVar[str] = "redfish"
    simulated: ClassVar[bool] = False
    interfaces: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "boot": ("redfish-virtual-media",),
        "deploy": ("ramdisk",),
        "inspect": ("redfish", "no-inspect"),
        **dict.fromkeys(("management", "power"), ("redfish",)),
        **{name: (f"no-{name}",) for name in ("bios", "console", "raid", "rescue", "vendor")},
        **dict.fromkeys(("network", "storage"), ("noop",)),
    }
    properties: ClassVar[Mapping[str, str]] = {
        "redfish_address": "The BMC's URL; https if it names no scheme. Required.",
        "redfish_system_id": "A path such as /redfish/v1/Systems/1. Required if there are several.",
        "redfish_username": "An account on the BMC. Optional.",
        "redfish_password": "Its password. Optional.",
        "redfish_verify_ca": "True, false, or the path of a CA bundle. Optional; true by default.",
        "redfish_auth_type": "basic, session or auto. Optional; basic by default.",
    }

    def problem(self, node: Node, interface: str) -> str | None:
        if interface in ("network", "storage"):
            return None
        try:
            Access.read(node.driver_info)
        except ValueError as error:
            return str(error)
        return _image_problem(node) if interface in ("boot", "deploy") else None

    def lane(self, node: Node) -> str:
        address = str(node.driver_info.get("redfish_address"))
        return f"bmc-{zlib.crc32(address.encode()) % max(LANES.value, 1)}"

    def connect(self, node: Node) -> AbstractContextManager[Machine]:
        from baremetal.drivers import redfish_bmc  # sushy is slow to import, and many clouds have no BMC.

        try:
            return redfish_bmc.connect(Access.read(sealing.opened(node, "driver_info")))
        except ValueError as error:
            raise BmcRefused(str(error)) from None


def _address(given: str) -> str:
    if not given:
        raise ValueError("driver_info.redfish_address is missing.")
    try:
        parts = urlsplit(given if "://" in given else f"https://{given}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in given or given == sealing.MASK or " " in given:
        raise ValueError(
            "driver_info.redfish_address must be an http or https URL, with no user or password in it."
        )
    return f"{parts.scheme}://{parts.netloc}"


def _verification(given: object) -> bool | str:
    if isinstance(given, str) and given.startswith("/"):
        return given
    try:
        return fields.boolean(given)
    except ValueError:
        raise ValueError("driver_info.redfish_verify_ca must be true, false or an absolute path.") from None


def _image_problem(node: Node) -> str | None:
    iso = node.instance_info.get("boot_iso")
    if iso is None and "image_source" in node.instance_info:
        return (
            "The redfish driver does not support writing an image to disk. "
            "In place of image_source, set instance_info.boot_iso to the URL of an ISO."
        )
    if not (isinstance(iso, str) and iso.startswith(("http://", "https://"))):
        return "instance_info.boot_iso must be the http or https URL of an ISO, with no password in it."
    return None
