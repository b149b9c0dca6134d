"""Find the disks that a back end should no longer have. A disk that no row has ever named is left alone."""

import re
from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from cloudsite.images import service as images
from cloudsite.volumes.drivers.protocol import IMAGE_PREFIX
from cloudsite.volumes.models import Backend, Tombstone, Volume

TOMBSTONES_KEPT = timedelta(days=2)
_OF_VOLUME = re.compile(r"volume-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def unwanted(backend: Backend, disks: Collection[str], *, every_image: bool = False) -> set[str]:
    buried = set(Tombstone.objects.filter(backend=backend).values_list("disk", flat=True))
    cached = {name.removeprefix(IMAGE_PREFIX) for name in disks if name.startswith(IMAGE_PREFIX)}
    doomed = images.known_among(cached) if every_image else images.deleted_among(cached)
    return _spare_ones(buried.intersection(disks), disks) | {IMAGE_PREFIX + each for each in doomed}


def _spare_ones(buried: set[str], disks: Collection[str]) -> set[str]:
    """Leave out any that may be a volume's only disk.

    In a database that went back in time, the undo of a revert that has since ended buries the live one.
    """
    owners = {name: match[1] for name in buried if (match := _OF_VOLUME.match(name))}
    named = {
        str(pk): disk for pk, disk in Volume.objects.filter(pk__in=owners.values()).values_list("pk", "disk")
    }
    return buried - {
        name
        for name, owner in owners.items()
        if (disk := named.get(owner)) and (disk == name or disk not in disks)
    }


def expire_tombstones(backend: Backend) -> None:
    Tombstone.objects.filter(backend=backend, created_at__lt=timezone.now() - TOMBSTONES_KEPT).delete()
