"""Nova's block device mappings: read those of a boot and of its image, and write those of a snapshot."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cloudsite.core.errors import BadRequest
from cloudsite.core.values import INT32
from cloudsite.images.service import BootImage
from cloudsite.volumes import service as volumes
from compute.models import EmbeddedFlavor

PROPERTY = "block_device_mapping"
PROPERTIES = (PROPERTY, "bdm_v2", "root_device_name")
"""Those that make an image stand for snapshots of volumes."""

_SOURCES = ("volume", "image", "snapshot", "blank")
_FIRST_DEVICES = ("vda", "sda", "xvda", "hda")
_TRUE = ("true", "1", "on", "yes")


@dataclass(frozen=True, slots=True)
class BlockDevice:
    source_type: str
    is_local: bool = False
    source_id: str | None = None
    size: int | None = None
    """GiB, but MiB for swap."""
    is_root: bool = False
    name: str | None = None
    """Such as vdb. It only matches a boot's entry to an image's, since a guest names its own disks."""
    delete_on_termination: bool = False
    volume_type: str | None = None
    tag: str | None = None
    guest_format: str | None = None
    bus: str | None = None
    is_left_out: bool = False
    """It only takes away the image's entry of the same name."""
    volume_name: str = ""
    """Of a new volume. The API cannot give one."""


def parse(entry: Mapping[str, Any]) -> BlockDevice:
    """An entry of `block_device_mapping_v2`, or of an image's property. An empty field is left out."""
    given = {key: value for key, value in entry.items() if value not in (None, "")}
    name = _text(given, "device_name").removeprefix("/dev/") or None
    if _is_true(given.get("no_device")):
        return BlockDevice("blank", name=name, is_left_out=True)
    if (source := given.get("source_type")) not in _SOURCES:
        raise _invalid(f"source_type must be one of {', '.join(_SOURCES)}.")
    destination = given.get("destination_type", "volume" if source in ("volume", "snapshot") else "local")
    if destination not in ("volume", "local"):
        raise _invalid("destination_type must be volume or local.")
    if given.get("device_type", "disk") != "disk":
        raise _invalid("Cloudsite attaches only disks, so device_type must be disk.")
    device = BlockDevice(
        source_type=source,
        is_local=destination == "local",
        source_id=_text(given, "uuid") or _text(given, f"{source}_id") or None,
        size=_number(given, "volume_size", default=0, least=0) or None,
        is_root=_number(given, "boot_index", default=-1, least=-INT32) == 0,
        name=name,
        delete_on_termination=_is_true(given.get("delete_on_termination")),
        volume_type=_text(given, "volume_type") or None,
        tag=_text(given, "tag", longest=60) or None,
        guest_format=_text(given, "guest_format") or None,
        bus=_text(given, "disk_bus") or None,
    )
    _check(device)
    return device


def parse_legacy(entry: Mapping[str, Any], *, has_image: bool) -> BlockDevice:
    """An entry of `block_device_mapping`. Without an image, the first device is the root."""
    virtual = str(entry.get("virtual_name") or "")
    if virtual == "swap" or virtual.startswith("ephemeral"):
        return parse({**entry, "source_type": "blank", "guest_format": "swap" if virtual == "swap" else None})
    source = "snapshot" if entry.get("snapshot_id") else "volume"
    is_first = str(entry.get("device_name")).removeprefix("/dev/") in _FIRST_DEVICES
    return parse({**entry, "source_type": source, "boot_index": 0 if is_first and not has_image else -1})


def of_image(image: BootImage) -> list[BlockDevice]:
    if PROPERTY not in image.properties:
        return []
    try:
        entries = json.loads(image.properties[PROPERTY])
    except (ValueError, RecursionError):
        entries = None
    if not (isinstance(entries, list) and all(isinstance(each, dict) for each in entries)):
        raise _invalid(f"the property {PROPERTY} of image {image.id} must be a list of objects, in JSON.")
    if _is_true(image.properties.get("bdm_v2")):
        devices = list(map(parse, entries))
    else:
        devices = [parse_legacy(each, has_image=image.size > 0) for each in entries]
    # The image may be another project's, and its guest would be given a volume of the caller's.
    if any(each.source_type == "volume" for each in devices):
        raise _invalid(f"image {image.id} names a volume, which only the request itself may do.")
    return devices


def volumes_for(
    asked: Sequence[BlockDevice], image: BootImage | None, flavor: EmbeddedFlavor
) -> list[volumes.Wanted]:
    """Those of a boot and its image together, the root first. Local entries must agree with the flavor."""
    # Clients name the image a second time, as a local root disk, even one that stands for snapshots.
    for each in asked:
        if each.is_local and each.source_type == "image" and each.source_id != (image and image.id):
            raise _invalid("the boot disk's image must be that of imageRef.")
    if sum(each.is_root for each in asked) > 1:
        raise _invalid("only one device can have boot_index 0.")
    asked = [each for each in asked if not (each.is_local and each.source_type == "image")]
    names, has_root = {each.name for each in asked} - {None}, any(each.is_root for each in asked)
    inherited = (each for each in (of_image(image) if image else ()) if each.name not in names)
    devices = [*asked, *(each for each in inherited if not (each.is_root and has_root))]
    devices = [each for each in devices if not each.is_left_out]
    _check_local([each for each in devices if each.is_local and each.source_type == "blank"], flavor)
    wanted = [_wanted(each) for each in devices if not each.is_local]
    if (roots := sum(each.use.is_root for each in wanted)) > 1:
        raise _invalid("only one device can have boot_index 0.")
    if not (roots or image):
        raise _invalid("a server needs an imageRef, or a volume with boot_index 0.")
    if not roots and image:
        image.require_data()
    return sorted(wanted, key=lambda each: not each.use.is_root)


def require_bus(asked: Sequence[BlockDevice], image: BootImage | None, bus: str) -> None:
    """All of a guest's disks are on one bus, so an entry can only repeat which."""
    for each in (*asked, *(of_image(image) if image else ())):
        if each.bus not in (None, bus):
            raise _invalid(f"disk_bus must be {bus}. The image's hw_disk_bus sets one bus for every disk.")


def min_ram(image_metadata: Mapping[str, str]) -> int:
    """The MiB that a root volume's image asks for. The volume's owner can set that to any text."""
    text = image_metadata.get("min_ram", "")
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0


def properties_for(taken: Sequence[tuple[volumes.Attachment, volumes.Snapshot]]) -> dict[str, str]:
    """Those of an image that stands for these snapshots of a server's volumes."""
    entries = [
        {
            "source_type": "snapshot",
            "destination_type": "volume",
            "snapshot_id": str(snapshot.id),
            "volume_size": snapshot.size,
            "boot_index": 0 if attachment.is_root else None,
            "device_name": attachment.device,
            "delete_on_termination": attachment.delete_on_termination,
            "tag": attachment.tag,
        }
        for attachment, snapshot in taken
    ]
    return {PROPERTY: json.dumps(entries), "bdm_v2": "True", "root_device_name": "/dev/vda"}


def _check(device: BlockDevice) -> None:
    if (device.source_type == "blank") != (device.source_id is None):
        raise _invalid("a blank device has no uuid, and every other needs one.")
    if not device.is_local:
        if device.guest_format:
            raise _invalid("Cloudsite does not format volumes, so leave out guest_format.")
        if device.volume_type and device.source_type == "volume":
            raise _invalid("a volume that exists keeps its volume_type.")
        if device.source_type in ("image", "blank") and not device.size:
            raise _invalid("a new volume needs a volume_size, unless it is from a snapshot.")
    elif device.tag or device.volume_type:
        raise _invalid("only a volume can have a tag or a volume_type.")
    elif device.source_type not in ("image", "blank") or device.is_root != (device.source_type == "image"):
        raise _invalid("a local disk is either an image with boot_index 0, or blank with another.")
    elif device.is_root and device.size:
        raise _invalid("a local root disk has its flavor's size, so leave out volume_size.")
    elif device.guest_format not in (None, "swap"):
        raise _invalid("Cloudsite does not format ephemeral disks, so leave out guest_format.")


def _check_local(devices: Sequence[BlockDevice], flavor: EmbeddedFlavor) -> None:
    for what, has, is_swap in (("swap", flavor.swap, True), ("ephemeral", flavor.ephemeral_gb, False)):
        sizes = [each.size or has for each in devices if (each.guest_format == "swap") == is_swap]
        if sizes and (sizes != [has] or not has):
            raise _invalid(
                f"a server has at most one {what} disk, of its flavor's size, which is "
                f"{has} {'MiB' if is_swap else 'GiB'}."
            )


def _wanted(device: BlockDevice) -> volumes.Wanted:
    use = volumes.Use(device.is_root, device.delete_on_termination, device.tag)
    if device.source_type == "volume":
        return volumes.Wanted(str(device.source_id), use, least_size=device.size or 0)
    order = volumes.Order(
        size=device.size,
        image_id=device.source_id if device.source_type == "image" else None,
        snapshot_id=device.source_id if device.source_type == "snapshot" else None,
        volume_type=device.volume_type,
        name=device.volume_name,
    )
    return volumes.Wanted(order, use)


def _text(given: Mapping[str, Any], key: str, longest: int = 255) -> str:
    value = given.get(key, "")
    if not (isinstance(value, str) and len(value) <= longest and value.isprintable()):
        raise _invalid(f"{key} must be text of at most {longest} characters.")
    return value


def _number(given: Mapping[str, Any], key: str, *, default: int, least: int) -> int:
    try:
        number = int(str(given.get(key, default)))
    except ValueError:
        raise _invalid(f"{key} must be a whole number.") from None
    if not least <= number <= INT32:
        raise _invalid(f"{key} must be from {least} to {INT32}.")
    return number


def _is_true(value: object) -> bool:
    return str(value).lower() in _TRUE


def _invalid(reason: str) -> BadRequest:
    return BadRequest(f"Block Device Mapping is Invalid: {reason}")
