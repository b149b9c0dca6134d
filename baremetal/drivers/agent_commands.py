"""What the agent is told. The command itself names the disks to write and to spare."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from baremetal.disks import ON_SAN, Disk, Hints
from baremetal.drivers.agent import Command
from baremetal.image_source import Source
from baremetal.states import Erasure

WRITE_STEP = "write_image"
ERASE_STEPS = {Erasure.METADATA: "erase_devices_metadata", Erasure.EVERYTHING: "erase_devices"}


def write_image(
    node: UUID, root: Disk, found: Sequence[Disk], image: Source, config_drive: str | None
) -> Command:
    """The `image` has its `url`."""
    image_info = {
        "id": str(node),
        "node_uuid": str(node),
        "urls": [image.url],
        "checksum": image.checksum,
        "image_type": "whole-disk",
        "disk_format": image.disk_format,
        "stream_raw_images": True,
    }
    step = {"step": WRITE_STEP, "args": {"image_info": image_info, "configdrive": config_drive}}
    told = _node(node, {"root_device": _hint_for(root, found)})
    return Command("deploy.execute_deploy_step", {"step": step, "node": told, "ports": []})


def add_uefi_entry() -> Command:
    """For the disk that `write_image` wrote. With a BIOS, the image's own boot sector is enough."""
    return Command("image.install_bootloader", {"root_uuid": None, "target_boot_mode": "uefi"})


def flush() -> Command:
    return Command("standby.sync", {})


def collect_logs() -> Command:
    return Command("log.collect_system_logs", {})


def delete_software_raid(node: UUID) -> Command:
    """On every disk: it has no list of disks to skip."""
    return _clean_step("delete_configuration", _node(node, {}))


def erase(
    node: UUID, how: Erasure, skip_list: Sequence[Hints], spared: Sequence[Disk], found: Sequence[Disk]
) -> Command:
    """The hints cover a disk that has appeared since the inventory, as one on a SAN may."""
    named = [hint for disk in spared for hint in (_hint_for(disk, found), *_partitions_of(disk))]
    # The agent would apply a size to partitions too, and does not round it.
    asked = [{name: str(hint) for name, hint in hints.items()} for hints in skip_list if "size" not in hints]
    told = _node(node, {"skip_block_devices": [*ON_SAN, *asked, *named]})
    told["driver_internal_info"] = {
        # The disk's own secure erase if it has one that works, and otherwise one pass of zeros.
        "agent_continue_if_secure_erase_failed": True,
        # Some controllers format all of their namespaces at once.
        "agent_enable_nvme_secure_erase": not any("nvme" in disk.name for disk in spared),
        "agent_erase_devices_iterations": 0,
        "agent_erase_devices_zeroize": True,
        "disk_erasure_concurrency": len(found),
    }
    return _clean_step(ERASE_STEPS[how], told)


def _clean_step(name: str, node: dict[str, Any]) -> Command:
    return Command("clean.execute_clean_step", {"step": {"step": name}, "node": node, "ports": []})


def _node(uuid: UUID, properties: dict[str, Any]) -> dict[str, Any]:
    return {"uuid": str(uuid), "properties": properties, "instance_info": {}, "driver_internal_info": {}}


def _hint_for(disk: Disk, found: Sequence[Disk]) -> dict[str, str]:
    """One that matches no other. The name is the last resort, since a reboot may change it."""
    for key in ("wwn_with_extension", "wwn", "serial"):
        if (value := getattr(disk, key)) and [getattr(each, key) for each in found].count(value) == 1:
            return {key: value}
    return {"name": disk.name}


def _partitions_of(disk: Disk) -> list[dict[str, str]]:
    """The agent erases each partition by itself, and one need not have its disk's serial."""
    endings = "p" if disk.name[-1].isdigit() else "123456789"
    return [{"name": f"<in> {disk.name}{ending}"} for ending in endings]
