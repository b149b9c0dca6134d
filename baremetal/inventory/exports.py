"""The files of TripleO, Bifrost and NetBox: how each is recognised, and what its own words mean."""

import ipaddress
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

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
    """Headings that tell this tool's file, without punctuation."""
    marks_needed: int
    meanings: Mapping[str, str | None] = field(default_factory=dict)
    """Our heading for each of its own. None is for one of ours that means something else there."""
    rewrite: Callable[[str, object], Cell] = lambda heading, value: (heading, value)

    def meaning(self, heading: str) -> str | None:
        """Our own heading for it, or None if it is left out."""
        ours = self.meanings.get(columns.bare(heading), heading)
        if ours is None or columns.place_of(ours):
            return ours
        # These go to the driver, which refuses what it does not support.
        return f"driver_info.{ours}" if ours.startswith(("ipmi_", "redfish_")) else None


def recognise(headings: Iterable[str], *, is_table: bool) -> Export | None:
    found = set(map(columns.bare, set(headings)))
    for export in (TRIPLEO, NETBOX) if is_table else (TRIPLEO, BIFROST):
        if len(found.intersection(export.marks.split())) >= export.marks_needed:
            return export
    return NETBOX if is_table and "oobip" in found else None


def driver_for(power_type: str) -> str:
    """Vendors' BMCs all speak Redfish, so their own drivers' nodes are given ours."""
    return _POWER_TYPES.get(power_type, power_type)


def keys_of(field: str, given: Mapping[str, object]) -> Iterator[Cell]:
    """Bifrost has names of its own for two sizes, and its older files group `driver_info` by interface."""
    for key, value in given.items():
        if field == "driver_info" and key in _INTERFACE_GROUPS and isinstance(value, dict):
            yield from value.items()
            continue
        yield key, value
        ours = _BIFROST_SIZES.get(key) if field == "properties" else None
        if ours and ours not in given and str(value).isdecimal():
            yield ours, value


def bmc_key(key: str) -> str | None:
    """The part of the BMC's login that a vendor's key, such as `drac_address`, gives."""
    part = key.partition("_")[2]
    return part if key.startswith(_VENDOR_PREFIXES) and part in ("address", "username", "password") else None


def _from_tripleo(heading: str, value: object) -> Cell:
    if heading == "capabilities" and isinstance(value, dict):
        return heading, ",".join(f"{key}:{values.text(item)}" for key, item in value.items())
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
    1,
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
)
BIFROST = Export(
    "Bifrost",
    "ipv4address provisioningipv4address ansiblesshhost ansiblehost hostgroups addressingmode instanceinfo",
    1,
    {"ipv4address": "extra.ipv4_address"},
)
NETBOX = Export(
    "NetBox",
    "status tenant location role devicerole manufacturer type devicetype ipaddress platform assettag",
    4,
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
)
