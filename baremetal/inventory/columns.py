"""What a column's heading, or a key, means."""

import difflib
import re
from collections.abc import Collection
from functools import lru_cache

from baremetal.drivers.protocol import INTERFACES
from baremetal.inventory.records import tidy

Place = tuple[str, str | None]
"""A field of a node, and the key inside it if it is an object."""

OBJECTS = ("properties", "extra", "driver_info")
PORTS = "ports"
BMC = "bmc"
"""For what goes to `driver_info`, under a key that depends on the driver."""

_PLAIN_PROPERTIES = ("rack", "row", "room", "site", "vendor", "model", "capabilities")
_IPMI_KEYS = ("password", "port", "priv_level")
_SPELLINGS: dict[Place, str] = {
    ("name", None): "name node node_name hostname host host_name",
    ("uuid", None): "uuid node_uuid",
    ("driver", None): "driver hardware_type",
    ("resource_class", None): "resource_class class",
    ("traits", None): "traits trait",
    ("owner", None): "owner",
    ("description", None): "description notes note comment comments",
    (PORTS, None): "mac macs mac_address mac_addresses ports nics",
    (BMC, "address"): "bmc_address bmc bmc_url bmc_ip bmc_host",
    (BMC, "port"): "bmc_port",
    (BMC, "username"): "bmc_username bmc_user username user",
    (BMC, "password"): "bmc_password password",
    **{("driver_info", f"redfish_{key}"): f"redfish_{key}" for key in ("address", "username", "password")},
    **{("driver_info", f"ipmi_{key}"): f"ipmi_{key}" for key in _IPMI_KEYS},
    ("driver_info", "ipmi_address"): "ipmi_address ipmi_ip ipmi_host",
    ("driver_info", "ipmi_username"): "ipmi_username ipmi_user",
    ("driver_info", "redfish_system_id"): "system_id redfish_system_id bmc_system_id",
    ("driver_info", "redfish_verify_ca"): "verify_ca redfish_verify_ca bmc_verify_ca",
    ("driver_info", "redfish_auth_type"): "auth_type redfish_auth_type",
    ("properties", "cpus"): "cpus cpu_count",
    ("properties", "cpu_arch"): "cpu_arch arch architecture",
    ("properties", "memory_mb"): "memory_mb ram_mb",
    ("properties", "local_gb"): "local_gb disk_gb",
    ("properties", "serial_number"): "serial_number serial",
    **{("properties", key): key for key in _PLAIN_PROPERTIES},
    **{(field, None): field for field in (*OBJECTS, *(f"{name}_interface" for name in INTERFACES))},
}
_PLACES = {word.replace("_", ""): place for place, words in _SPELLINGS.items() for word in words.split()}
_NUMBERED_MAC = re.compile(r"mac(address)?\d+")
_INSIDE = re.compile(r"(properties|extra|driver[ _-]?info)\s*[./:]\s*(.+)", re.IGNORECASE)


@lru_cache(maxsize=1024)
def place_of(heading: str) -> Place | None:
    if inside := _INSIDE.fullmatch(tidy(heading)):
        field = next(field for field in OBJECTS if bare(field) == bare(inside[1]))
        return field, re.sub(r"\s+", "_", inside[2].lower())
    return (PORTS, None) if _NUMBERED_MAC.fullmatch(bare(heading)) else _PLACES.get(bare(heading))


def is_ignored(heading: str, ignore: Collection[str]) -> bool:
    return bare(heading) in map(bare, ignore)


def unknown(heading: str) -> str:
    shown = tidy(heading)[:60]
    close = difflib.get_close_matches(shown.lower(), " ".join(_SPELLINGS.values()).split(), n=1)
    guess = f" Did you mean {close[0]}?" if close else ""
    return f"{shown!r} is not a known column.{guess} To keep it, call it properties.NAME; or use --ignore."


def bare(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())
