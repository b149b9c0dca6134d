"""A server's volumes as a whole: reserving those of a boot, and what Compute asks about them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db import connections, models
from django.db.models import Exists, OuterRef

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.statements import among
from cloudsite.volumes.errors import InvalidVolume
from cloudsite.volumes.models import Attachment, Backend, Quarantine, Snapshot, Volume
from cloudsite.volumes.states import AttachStatus, Status
from cloudsite.volumes.store import attachments, messages, quotas, rows, types, volumes
from cloudsite.volumes.store.attachments import HELD, Use
from cloudsite.volumes.store.volumes import NewVolume


@dataclass(frozen=True, slots=True)
class BootPlan:
    """The volumes of each server of one boot, looked up and authorised, in the order of their devices."""

    volumes: Sequence[tuple[Volume | NewVolume, Use]] = ()
    local_devices: Collection[str] = ()

    @property
    def backends(self) -> list[Backend]:
        return [volume.backend for volume, _ in self.volumes if volume.backend]

    @property
    def fits_one_server_only(self) -> bool:
        return any(isinstance(volume, Volume) for volume, _ in self.volumes)


class Attached(NamedTuple):
    volume_id: str
    delete_on_termination: bool


_ANY = Prepared(lambda: HELD.filter(server_id=Param("server", models.UUIDField())).values_list("pk")[:1])
# The ORM takes several times longer to convert a page's thousand ids than the database does to look them up.
_OF_SERVERS = (
    f"SELECT server_id, volume_id, delete_on_termination FROM {Attachment._meta.db_table} "
    "WHERE by_compute AND NOT released AND server_id {} ORDER BY created_at"
)


def reserve_for_boot(server: str, plan: BootPlan) -> None:
    if not plan.volumes:
        return
    new = [each for each, _ in plan.volumes if isinstance(each, NewVolume)]
    with transaction(CONTROL):
        # The quota first, and then rows in one order, as all others lock them.
        for project_id in {each.project_id for each in new}:
            quotas.QUOTAS.hold(project_id)
        for volume_id in sorted(each.pk for each, _ in plan.volumes if isinstance(each, Volume)):
            rows.lock(Volume, volume_id)
        for snapshot_id in sorted({each.source.pk for each in new if isinstance(each.source, Snapshot)}):
            rows.lock(Snapshot, snapshot_id)
        for volume_type in sorted({each.type for each in new}, key=lambda each: each.pk):
            types.lock(volume_type)
        for wanted, use in plan.volumes:
            volume = volumes.create(wanted) if isinstance(wanted, NewVolume) else wanted
            attachments.reserve(server, volume, use, plan.local_devices, new=volume is not wanted)


def lock_attachment(volume_id: str, attachment_id: str) -> str | None:
    """Its status, which holds until the commit. None if it is gone, even if the volume has another."""
    list(Volume.objects.filter(pk=volume_id).select_for_update().values_list("pk"))
    return HELD.filter(pk=attachment_id).values_list("status", flat=True).first()


def unreserve(server: str, volume_id: str, attachment_id: str) -> None:
    """Take back a reservation, unless a guest may have been given the disk by now."""
    with transaction(CONTROL):
        if lock_attachment(volume_id, attachment_id) == AttachStatus.RESERVED:
            attachments.detach(server, volume_id)


def has_volumes(server: str) -> bool:
    return bool(_ANY.first(server=UUID(server)))


def holds_volumes(server_column: str) -> Exists:
    """The same, as a column of another query of the control database."""
    return Exists(HELD.filter(server_id=OuterRef(server_column)))


def attached_to(servers: Collection[str] | None) -> dict[str, list[Attached]]:
    """One query, for these servers or for all. A server that has none is left out."""
    if servers is not None and not servers:
        return {}
    found = defaultdict(list)
    with connections[CONTROL].cursor() as cursor:
        if servers is None:
            cursor.execute(_OF_SERVERS.format("IS NOT NULL"))
        else:
            condition, ids = among(cursor.db.vendor, (each.replace("-", "") for each in servers))
            cursor.execute(_OF_SERVERS.format(condition), [ids])
        for server, volume, delete in cursor.fetchall():
            found[str(UUID(str(server)))].append(Attached(str(UUID(str(volume))), bool(delete)))
    return dict(found)


def attachment_of(server: str, volume_id: str) -> Attachment | None:
    """With its volume and back end."""
    return attachments.of_server(server).filter(volume_id=volume_id).select_related("volume__backend").first()


def root_volume(server: str) -> Volume:
    root = attachments.of_server(server).filter(is_root=True).select_related("volume").first()
    if root is None:
        raise InvalidVolume(f"Instance {server} has lost its root volume. Delete it, and create another.")
    return root.volume


def is_being_reimaged(server: str) -> bool:
    return attachments.of_server(server).filter(volume__status=Status.DOWNLOADING).exists()


def can_reimage(volume: Volume) -> bool:
    """Other work on it would wait for its server, while the rebuild waited for that work."""
    return volume.status == Status.IN_USE and not rows.is_being_copied(volume)


def last_failure(volume: Volume) -> str:
    return messages.latest(volume) or "Its cause is no longer known."


def has_stray_volume(server: str, host: str) -> bool:
    """Whether its guest there may have a disk that the server has let go of."""
    return Quarantine.objects.filter(
        host=host, attachment__server_id=server, attachment__released=True
    ).exists()
