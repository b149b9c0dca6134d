"""The hold on volumes while the control database, restored from a backup, may not know who has each one."""

from cloudsite.core.errors import Unavailable
from cloudsite.volumes.models import VolumeHold


def hold(on: bool) -> None:
    if on:
        VolumeHold.objects.create()
    else:
        VolumeHold.objects.all().delete()


def is_on() -> bool:
    return VolumeHold.objects.exists()


def require_none(action: str) -> None:
    if is_on():
        raise Unavailable(
            f"The cloud was restored from a backup, and cannot {action} until an operator has run its audit."
        )
