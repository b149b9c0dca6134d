"""The files of TripleO, Bifrost and NetBox: how each is recognised, and what its own words mean."""

import ipaddress
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from baremetal.inventory import columns, values
from baremetal.inventory.records import tidy

Cell = tuple[str, object]

_POWER_TYPES = {
    **dict.fromkeys(("ipmitool", "pxe_ipmitool", "agent_ipmitool", "intel-ipmi"), "ipmi"),
    **dict.fromkeys(("idrac", "pxe_drac", "ilo", "ilo5", "pxe_ilo", "irmc", "pxe_irmc"), "redfish"),
}
_VENDOR_PREFIXES = ("drac_", "ilo_", "irmc_")
_INTERFACE_GROUPS = ("power", "management", "deploy", "boot", "console", "inspect")
_BIFROST_SIZES = {"ram": "memory_mb", "disk_size": "local_gb"}


@dataclass(frozen=True, slots=True)
class Export:
    """Such a file has much that is of no use here. That is left out and named, where a typo is refused."""

    tool: str
    marks: str
    """Headings that tell this tool's file, without punctuation. Any one does, or all that + joins."""
    meanings: Mapping[str, str | None]
    """Our heading for each of its own. None is for one of ours that means something else there."""
    rewrite: Callable[[str, object], Cell]
    needs_names: bool = True
    """If not, a node may be known by a port or by its BMC."""
    lists_other_devices: bool = False
    """Such as switches, which have no BMC."""

    def meaning(self, heading: str) -> str | None:
        """Our own heading for it, or None if it is left out."""
        ours = self.meanings.get(columns.bare(heading), heading)
        if ours is None or columns.place_of(ours):
            return ours
        # These go to the driver, which refuses what it does not support.
        return f"driver_info.{ours}" if ours.startswith(("ipmi_", "redfish_")) else None


def recognise(headings: Iterable[str], *, is_table: bool) -> Export | None:
    found = set(map(columns.bare, headings))
    for export in (TRIPLEO, NETBOX) if is_table else (TRIPLEO, BIFROST):
        if any(found.issuperset(mark.split("+")) for mark in export.marks.split()):
            return export
    return None


def driver_for(power_type: str) -> str:
    """Vendors' BMCs all speak Redfish, so their own drivers' nodes are given ours."""
    return _POWER_TYPES.get(power_type, power_type)


def flat_driver_info(given: Mapping[str, object]) -> Iterator[Cell]:
    """Bifrost's older files group the drivers' keys by interface."""
    for key, value in given.items():
        inner = value if key in _INTERFACE_GROUPS and isinstance(value, dict) else {}
        if any(name.startswith(("ipmi_", "redfish_", *_VENDOR_PREFIXES)) for name in inner):
            yield from inner.items()
        else:
            yield key, value


def vendor_login(driver_info: Mapping[str, Any]) -> dict[str, Any]:
    """What keys such as `drac_address` say, and no key of Redfish's or IPMI's does."""
    return {
        part: driver_info[prefix + part]
        for prefix in _VENDOR_PREFIXES
        for part in ("address", "username", "password")
        if prefix + part in driver_info and not driver_info.keys() & {f"redfish_{part}", f"ipmi_{part}"}
    }


def _from_bifrost(heading: str, value: object) -> Cell:
    if heading == "properties" and isinstance(value, dict):
        sizes = {ours: value[key] for key, ours in _BIFROST_SIZES.items() if str(value.get(key)).isdecimal()}
        return heading, sizes | value
    return heading, value


def _from_tripleo(heading: str, value: object) -> Cell:
    if heading == "capabilities" and isinstance(value, dict):
        return heading, ",".join(f"{key}:{values.text(item)}" for key, item in sorted(value.items()))
    return ("properties", {"root_device": value}) if heading == "properties.root_device" else (heading, value)


def _from_netbox(heading: str, value: object) -> Cell:
    if heading == "bmc_address":
        with suppress(ValueError):
            address = ipaddress.ip_interface(tidy(str(value))).ip
            value = f"[{address}]" if address.version == 6 else str(address)
    return heading, value


TRIPLEO = Export(
    "TripleO",
    "pmtype pmaddr",
    {
        "pmtype": "driver",
        "pmaddr": "bmc_address",
        "pmport": "bmc_port",
        "pmsystemid": "system_id",
        "pmuser": "bmc_username",
        "pmpassword": "bmc_password",
        "rootdevice": "properties.root_device",
        "cpu": "cpus",
        "memory": "memory_mb",
        "disk": "local_gb",
        "platform": "extra.tripleo_platform",
    },
    _from_tripleo,
    needs_names=False,
)
BIFROST = Export(
    "Bifrost",
    "ipv4address provisioningipv4address ansiblesshhost ansiblehost hostgroups addressingmode instanceinfo",
    {"ipv4address": "extra.ipv4_address"},
    _from_bifrost,
)
NETBOX = Export(
    "NetBox",
    "oobip tenant+manufacturer manufacturer+devicerole",
    {
        "oobip": "bmc_address",
        "manufacturer": "vendor",
        "type": "model",
        "devicetype": "model",
        "location": "properties.location",
        "rackname": "rack",
        "assettag": "extra.asset_tag",
        "comments": "extra.comments",
        "owner": None,
    },
    _from_netbox,
    lists_other_devices=True,
)
