"""A Redfish system's virtual CD drives."""

import re
from contextlib import suppress
from typing import Any

import sushy
from sushy import exceptions

from baremetal.drivers.protocol import BmcRefused
from baremetal.drivers.redfish_errors import ABSENT, is_rejection

_DISC_DRIVES = {sushy.VirtualMediaType.CD, sushy.VirtualMediaType.DVD}
_FIRST_STANDARD_IDRAC_FIRMWARE = 6
_RENUMBERED_IDRAC_GENERATION = 17
"""iDRAC10, whose firmware counts from 1 again."""


def image(system: Any) -> str | None:
    return next((str(drive.image) for drive in _drives(system) if drive.inserted), None)


def insert(system: Any, url: str) -> None:
    """Into the first drive that takes it. Some BMCs list one that is only for their own web console."""
    _refuse_old_idrac(system)
    if not (drives := _drives(system)):
        raise BmcRefused("The BMC has no virtual CD drive, so the node cannot boot an ISO.")
    eject(system, None)
    errors = []
    for drive in drives:
        try:
            drive.insert_media(url, inserted=True, write_protected=True)
        except exceptions.SushyError as error:
            if not is_rejection(error):
                raise
            errors.append(error)
        else:
            return
    raise errors[0]


def eject(system: Any, url: str | None) -> None:
    """From every drive that lets go. It is an error only if the one that holds `url` does not."""
    for drive in _drives(system):
        try:
            if drive.inserted:
                drive.eject_media()
        except exceptions.SushyError as error:
            if not is_rejection(error) or (url and drive.image == url):
                raise


def _drives(system: Any) -> list[Any]:
    """Newer BMCs keep virtual media under the system, and older ones under its managers."""
    return _drives_of(system) or [drive for manager in _managers(system) for drive in _drives_of(manager)]


def _managers(system: Any) -> list[Any]:
    with suppress(*ABSENT):
        return list(system.managers)
    return []


def _drives_of(holder: Any) -> list[Any]:
    with suppress(*ABSENT):
        members = holder.virtual_media.get_members()
        drives = [drive for drive in members if _DISC_DRIVES.intersection(drive.media_types or ())]
        for drive in drives:
            drive.refresh(force=False)
        return drives
    return []


def _refuse_old_idrac(system: Any) -> None:
    """It would take every call, and then boot from its physical drive or its disk."""
    if "dell" not in (system.manufacturer or "").lower():
        return
    for manager in _managers(system):
        firmware = re.match(r"\d{1,3}", manager.firmware_version or "")
        generation = re.match(r"(\d\d)G", manager.model or "")
        if manager.manager_type is not sushy.ManagerType.BMC or not firmware:
            continue
        if generation and int(generation[1]) >= _RENUMBERED_IDRAC_GENERATION:
            continue
        if int(firmware[0]) < _FIRST_STANDARD_IDRAC_FIRMWARE:
            raise BmcRefused(
                f"This Dell iDRAC, with firmware {manager.firmware_version[:40]}, boots virtual media only "
                "through a call of Dell's own, which is not supported. Upgrade it to 6.00 or later."
            )
