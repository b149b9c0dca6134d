"""The `Machine` that a flavor and an image ask for together."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import TypeVar

from compute.drivers.machine import (
    Bus,
    Chipset,
    Firmware,
    Machine,
    NicModel,
    SecureBoot,
    VideoModel,
    Watchdog,
)
from compute.hardware import aggregate_specs, keys, limits
from compute.hardware.keys import Key, Source
from compute.hardware.settings import Setting, Settings
from compute.hardware.topology import topology_for

DEFAULT = Machine()

_Part = TypeVar("_Part", bound=StrEnum)
_VERSIONED = re.compile("pc-(i440fx|q35)-[a-z0-9][a-z0-9.-]{0,31}")
_OWN_CDROM_BUS = {Chipset.PC: Bus.IDE, Chipset.Q35: Bus.SATA}


def machine_for(vcpus: int, extra_specs: Mapping[str, str], image_properties: Mapping[str, str]) -> Machine:
    """Raises a `BadRequest` that names the first key which cannot be honoured, and who has it."""
    settings = Settings(extra_specs, image_properties)
    if not [each for each in settings.all.values() if _is_carried_out(each)]:
        return DEFAULT
    firmware = settings.choice(keys.FIRMWARE, _named(Firmware), DEFAULT.firmware)
    chipset, version = _machine_type(settings, firmware)
    cdrom_bus = _bus(settings, keys.CDROM_BUS, chipset, set(Bus) - {Bus.VIRTIO})
    nic_model = settings.choice(keys.NIC_MODEL, _named(NicModel), DEFAULT.nic_model)
    return Machine(
        firmware=firmware,
        secure_boot=_secure_boot(settings, firmware, chipset),
        chipset=chipset,
        version=version,
        disk_bus=_bus(settings, keys.DISK_BUS, chipset, Bus) or DEFAULT.disk_bus,
        cdrom_bus=None if cdrom_bus is _OWN_CDROM_BUS[chipset] else cdrom_bus,
        nic_model=nic_model,
        multiqueue=_multiqueue(settings, nic_model),
        video_model=settings.choice(keys.VIDEO_MODEL, _named(VideoModel), DEFAULT.video_model),
        topology=topology_for(settings, vcpus),
        random_device=limits.random_device(settings),
        guest_agent=settings.boolean(keys.GUEST_AGENT),
        watchdog=settings.choice(keys.WATCHDOG, _named(Watchdog), DEFAULT.watchdog),
        disk_limits=limits.disk_limits(settings),
        cpu_limits=limits.cpu_limits(settings),
        inbound=limits.bandwidth(settings, keys.INBOUND),
        outbound=limits.bandwidth(settings, keys.OUTBOUND),
    )


def plainest_machine_for(vcpus: int, extra_specs: Mapping[str, str]) -> Machine:
    """With an image that asks for no more than the flavor needs it to."""
    secure_boot = Settings(extra_specs, {}).get(keys.SECURE_BOOT)
    needs_uefi = secure_boot and secure_boot.word == SecureBoot.REQUIRED
    return machine_for(vcpus, extra_specs, {keys.FIRMWARE.image: Firmware.UEFI} if needs_uefi else {})


def _is_carried_out(setting: Setting) -> bool:
    """False if it leaves the machine as it is. Raises if it asks for what no guest can have."""
    key = keys.find(setting.source, setting.name)
    if isinstance(key, keys.Fixed):
        if not re.fullmatch(key.passes, setting.word):
            raise setting.refusal(key.fact)
        return False
    if key:
        return True
    if setting.source is Source.FLAVOR and setting.name.startswith(keys.AGGREGATE_PREFIX):
        aggregate_specs.check(setting)
    elif setting.source is Source.IMAGE and setting.name.startswith("trait:") and setting.word != "required":
        raise setting.refusal("An image can only say that a trait is required.")
    elif keys.is_about_hardware(setting.name):
        other = Source.IMAGE if setting.source is Source.FLAVOR else Source.FLAVOR
        if keys.find(other, setting.name):
            raise setting.refusal(f"That key has a meaning only in the {other}.")
        raise setting.refusal("Cloudsite knows no such key. Correct it, or remove it.")
    return False


def _named(choices: Iterable[_Part]) -> dict[str, _Part]:
    return {each.value: each for each in sorted(choices)}


def _require_agreement(settings: Settings, key: Key, meaning: Callable[[Setting], object]) -> None:
    flavors, images = settings.of(Source.FLAVOR, key), settings.of(Source.IMAGE, key)
    if flavors and images and meaning(flavors) != meaning(images):
        raise images.conflict(flavors, "If both have it, they must agree.")


def _machine_type(settings: Settings, firmware: Firmware) -> tuple[Chipset, str]:
    if (asked := settings.get(keys.MACHINE_TYPE)) is None:
        return Chipset.Q35 if firmware is Firmware.UEFI else DEFAULT.chipset, ""
    if asked.word in _named(Chipset):
        return Chipset(asked.word), ""
    if versioned := _VERSIONED.fullmatch(asked.word):
        return Chipset.Q35 if versioned[1] == "q35" else Chipset.PC, asked.word
    raise asked.refusal("It must be pc or q35, or a version of one, such as pc-i440fx-7.2 or pc-q35-7.2.")


def _secure_boot(settings: Settings, firmware: Firmware, chipset: Chipset) -> SecureBoot:
    choices = _named(SecureBoot)
    _require_agreement(settings, keys.SECURE_BOOT, lambda setting: setting.one_of(choices))
    wanted = settings.choice(keys.SECURE_BOOT, choices, DEFAULT.secure_boot)
    if firmware is Firmware.UEFI and chipset is Chipset.Q35:
        return wanted
    if wanted is not SecureBoot.REQUIRED:
        return SecureBoot.DISABLED
    if firmware is Firmware.UEFI:
        raise settings[keys.SECURE_BOOT].conflict(settings[keys.MACHINE_TYPE], "Secure boot needs q35.")
    raise settings[keys.SECURE_BOOT].refusal(f"Secure boot needs an image with {keys.FIRMWARE.image}=uefi.")


def _bus(settings: Settings, key: Key, chipset: Chipset, choices: Iterable[Bus]) -> Bus | None:
    if (asked := settings.get(key)) is None:
        return None
    bus = asked.one_of(_named(choices))
    if bus is Bus.IDE and chipset is Chipset.Q35:
        cause = settings.get(keys.MACHINE_TYPE) or settings[keys.FIRMWARE]
        raise asked.conflict(cause, f"A q35 machine has no IDE. Use sata, or {keys.MACHINE_TYPE.image}=pc.")
    return bus


def _multiqueue(settings: Settings, nic_model: NicModel) -> bool:
    _require_agreement(settings, keys.MULTIQUEUE, Setting.boolean)
    wanted = settings.boolean(keys.MULTIQUEUE)
    if wanted and nic_model is not NicModel.VIRTIO:
        raise settings[keys.MULTIQUEUE].conflict(settings[keys.NIC_MODEL], "Only virtio has several queues.")
    return wanted
