"""The form of a target RAID configuration."""

from typing import Any

from baremetal import fields
from baremetal.fields import Field, Form
from cloudsite.core.errors import InvalidField

CREATE, DELETE = "raid.create_configuration", "raid.delete_configuration"
_COUNT = fields.whole_number(1, 2**31 - 1)
_LEVELS = ("JBOD", "0", "1", "2", "5", "6", "1+0", "5+0", "6+0")


def _size(value: object) -> object:
    return value if value == "MAX" else _COUNT(value)


def _disks(value: object) -> object:
    if not (isinstance(value, list) and all(isinstance(disk, (str, dict)) for disk in value)):
        raise ValueError("It must be a list of names or of device hints.")
    return value


_PROPERTIES = {
    "raid_level": (Field("string", fields.one_of(*_LEVELS), required=True), f"One of {', '.join(_LEVELS)}."),
    "size_gb": (Field("integer", _size, required=True), "Its size in GiB, or MAX."),
    "volume_name": (fields.LABEL, "Its name."),
    "is_root_volume": (fields.FALSE, "Whether the system is installed on it. At most one disk is."),
    "share_physical_disks": (fields.FALSE, "Whether other logical disks may use its physical disks."),
    "disk_type": (Field("string", fields.one_of("hdd", "ssd")), "hdd or ssd."),
    "interface_type": (Field("string", fields.one_of("sata", "scsi", "sas")), "sata, scsi or sas."),
    "number_of_physical_disks": (Field("integer", _COUNT), "How many physical disks it uses."),
    "controller": (fields.LABEL, "The controller that it is on."),
    "physical_disks": (Field("array", _disks), "The physical disks that it uses."),
}
_DISK = Form({name: field for name, (field, _) in _PROPERTIES.items()})

DESCRIPTIONS = {
    name: f"{text} {'Required' if field.required else 'Optional'}."
    for name, (field, text) in _PROPERTIES.items()
}


def checked(config: object) -> dict[str, Any]:
    """An empty object clears the target."""
    if config == {}:
        return {}
    disks = config.get("logical_disks") if isinstance(config, dict) and len(config) == 1 else None
    if not (isinstance(disks, list) and disks and all(isinstance(disk, dict) for disk in disks)):
        raise InvalidField(
            "logical_disks", "A RAID configuration is an object with only this list of objects."
        )
    if sum(_DISK.clean(disk)["is_root_volume"] for disk in disks) > 1:
        raise InvalidField("is_root_volume", "At most one logical disk can be the root volume.")
    return {"logical_disks": disks}
