"""What an agent reports of its machine when it starts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from dataclasses import fields as dataclass_fields
from typing import Any

from baremetal import fields
from baremetal.disks import Disk

_BMC_LINKS = ("cdc_ether", "cdc_eem", "rndis_host")
"""Drivers of the USB link to the BMC, whose address may be the same on every machine of a make."""
_DISK_KEYS = [each.name for each in dataclass_fields(Disk)]


@dataclass(frozen=True, slots=True)
class Report:
    disks: list[Disk]
    mac_addresses: list[str]
    properties: dict[str, int | str]
    """Those of `cpus`, `cpu_arch` and `memory_mb` that it found."""
    is_uefi: bool

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Report":
        return cls(**{**stored, "disks": [Disk(**disk) for disk in stored["disks"]]})


def read(inventory: Mapping[str, Any]) -> Report:
    """It has passed the API's schema."""
    addresses = []
    for interface in inventory["interfaces"]:
        if interface.get("driver") in _BMC_LINKS:
            continue
        with suppress(ValueError):  # InfiniBand's are longer.
            addresses.append(fields.mac_address(interface.get("mac_address")))
    cpu, memory = inventory.get("cpu", {}), inventory.get("memory", {})
    properties = {
        "cpus": cpu.get("count"),
        "cpu_arch": cpu.get("architecture"),
        "memory_mb": memory.get("physical_mb") or (memory.get("total") or 0) // 2**20,
    }
    return Report(
        disks=[Disk(**{key: disk[key] for key in _DISK_KEYS if key in disk}) for disk in inventory["disks"]],
        mac_addresses=list(dict.fromkeys(addresses)),
        properties={name: value for name, value in properties.items() if value},
        is_uefi=inventory.get("boot", {}).get("current_boot_mode") == "uefi",
    )
