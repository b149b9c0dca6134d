"""What Compute reads of attached volumes: for its drivers, its scheduler and its API."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import UUID

from cloudsite.volumes.drivers.protocol import GIB, Access
from cloudsite.volumes.models import Attachment, Backend, Quarantine, Volume
from cloudsite.volumes.states import AttachStatus
from cloudsite.volumes.store import attachments, backends, rows


@dataclass(frozen=True, slots=True)
class Disk:
    """An attached volume, as a host needs it. It is always raw."""

    volume_id: UUID
    """Also the serial that the guest sees."""
    attachment_id: UUID
    access: Access
    name: str
    """On its back end."""
    size: int
    """Bytes"""
    device: str
    read_only: bool = False
    is_root: bool = False
    tag: str | None = None


@dataclass(frozen=True, slots=True)
class Quarantined:
    quarantine_id: int
    server_id: str
    host: str
    disk: Disk
    attached: bool
    """Whether the server still has a right to the volume."""


def disks_of(server: str, volume_id: str | None = None) -> list[Disk]:
    """In the order of their devices. It includes those that are only reserved, so `begin_use` comes first."""
    held = attachments.of_server(server).select_related("volume__backend")
    return _in_order(held.filter(volume_id=volume_id) if volume_id else held)


def given_disks(server: str) -> list[Disk]:
    """Those of them that its guest is to have: an attach that has not had its turn is left out."""
    given = attachments.of_server(server).exclude(status=AttachStatus.RESERVED)
    return _in_order(given.select_related("volume__backend"))


def attachments_of(server: str) -> list[Attachment]:
    return list(attachments.of_server(server).order_by("created_at"))


def backends_of(server: str) -> list[Backend]:
    held = attachments.of_server(server).values("volume__backend_id")
    return list(Backend.objects.filter(pk__in=held))


def backends_by_server() -> dict[UUID, frozenset[Backend]]:
    """`backends_of` each server that has a volume."""
    held = list(attachments.HELD.values_list("server_id", "volume__backend_id").distinct())
    known, found = Backend.objects.in_bulk(), defaultdict[UUID, frozenset[Backend]](frozenset)
    for server, backend in held:
        if server and backend in known:
            found[server] |= {known[backend]}
    return dict(found)


def quarantined(hosts: Collection[str]) -> list[Quarantined]:
    found = Quarantine.objects.filter(host__in=hosts).select_related("attachment__volume__backend")
    return [
        Quarantined(each.pk, str(held.server_id), each.host, _disk(held), not held.released)
        for each in found
        for held in [each.attachment]
    ]


def hosts_with_quarantines(server: str | None = None) -> set[str]:
    held = Quarantine.objects.filter(attachment__server_id=server) if server else Quarantine.objects
    return set(held.values_list("host", flat=True))


def has_clients(server_ids: Collection[str]) -> bool:
    """Whether a back end still hears from a guest of these servers. `StorageError` if one cannot be asked.

    A guest has all its volumes open, so each back end is asked about one of each server's. That takes a
    call for each server until one is heard, so leave out those that are stopped.
    """
    held = attachments.HELD.filter(server_id__in=server_ids)
    surest_first = held.exclude(status=AttachStatus.RESERVED).order_by("read_only", "-is_root", "created_at")
    chosen: dict[Backend, dict[UUID | None, str]] = defaultdict(dict)
    for each in surest_first.select_related("volume__backend"):
        chosen[rows.backend_of(each.volume)].setdefault(each.server_id, each.volume.disk)
    return any(
        backends.driver_for(backend).has_clients(list(names.values())) for backend, names in chosen.items()
    )


def lane_of(volume_id: str) -> str:
    """That of work which calls the volume's back end."""
    return rows.backend_of(Volume.objects.get(pk=volume_id)).lane


def make_blank(volume_id: str, name: str) -> None:
    """A disk of the volume's size beside it, for its guest's host to copy it into."""
    volume = Volume.objects.get(pk=volume_id)
    backends.driver_for(rows.backend_of(volume)).create(name, volume.size * GIB)


def copy_at_rest(volume_id: str, name: str) -> None:
    """Copy a volume that the caller keeps every guest from writing meanwhile."""
    volume = Volume.objects.get(pk=volume_id)
    backends.driver_for(rows.backend_of(volume)).clone(volume.disk, name, volume.size * GIB)


def _in_order(held: Iterable[Attachment]) -> list[Disk]:
    return sorted(map(_disk, held), key=lambda disk: (len(disk.device), disk.device))


def _disk(attachment: Attachment) -> Disk:
    volume = attachment.volume
    return Disk(
        volume_id=volume.id,
        attachment_id=attachment.id,
        access=backends.access_of(rows.backend_of(volume)),
        name=volume.disk,
        size=volume.size * GIB,
        device=str(attachment.device),
        read_only=attachment.read_only,
        is_root=attachment.is_root,
        tag=attachment.tag,
    )
