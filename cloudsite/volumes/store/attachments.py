"""The volumes that servers hold. This is where a volume gets its one writer, and loses it.

An attachment is reserved before any host hears of the volume, and removed last: when the host has confirmed
that the guest let go. If it could not be asked, a quarantine keeps the attachment, and so the volume, until
the host is seen without the disk or an operator vouches that it is off. Every change locks the volume's row.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product
from string import ascii_lowercase
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict, Forbidden
from cloudsite.core.options import Option
from cloudsite.volumes.errors import InvalidVolume
from cloudsite.volumes.models import Attachment, Quarantine, Volume
from cloudsite.volumes.states import AT_REST, FOLLOWS_ATTACHMENT, AttachStatus, Status
from cloudsite.volumes.store import backends, messages, restores, rows, volumes

MOST = Option("max_volumes_per_server", 20, "The most volumes that one server may have.")
ROOT_DEVICE = "/dev/vda"
HELD = Attachment.objects.filter(by_compute=True, released=False)
"""Those that servers have, and have not let go of."""


@dataclass(frozen=True, slots=True)
class Use:
    """How a server wants a volume."""

    is_root: bool = False
    delete_on_termination: bool = False
    tag: str | None = None


def of_server(server: str) -> QuerySet[Attachment]:
    return HELD.filter(server_id=server)


def reserve(
    server: str, seen: Volume, use: Use, local_devices: Collection[str], *, new: bool = False
) -> Attachment:
    """A `new` volume is one that this transaction has made for the server."""
    with transaction(CONTROL):
        volume = seen if new else rows.lock_for(seen, "attach")
        if not new:
            restores.require_none("attach a volume")
        rows.backend_of(seen)
        if rows.attachment_of(volume):
            raise InvalidVolume(f"Volume {volume.id} is already attached.")
        lock(f"volumes-of:{server}")
        # A device that a quarantine keeps may still be in the guest.
        held = Attachment.objects.filter(server_id=server, by_compute=True)
        taken = set(held.values_list("device", flat=True))
        if len(taken) >= MOST.value:
            raise Forbidden(
                f"The maximum allowed number of disk devices ({MOST.value}) to attach is reached."
            )
        attachment = Attachment.objects.create(
            volume=volume,
            server_id=UUID(server),
            by_compute=True,
            device=ROOT_DEVICE if use.is_root else _free_device({*taken, *local_devices, ROOT_DEVICE}),
            read_only=volume.read_only,
            is_root=use.is_root,
            tag=use.tag,
            delete_on_termination=use.delete_on_termination,
            made_for_server=new,
        )
        _show(volume, attachment.status)
    return attachment


def begin_use(server: str, volume_id: str | None = None) -> bool:
    """Call it before a guest is given the server's volumes, or this one. False if it must ask again later.

    From then on a copy goes through the guest. Raises `InvalidVolume`, with the cause, for one that failed.
    """
    with transaction(CONTROL):
        held = list(_locked(server, volume_id))
        for volume, _ in held:
            if volume.status == Status.ERROR:
                cause = messages.latest(volume) or "Its status is error."
                raise InvalidVolume(f"Volume {volume.id} cannot be used. {cause}")
        if any(_must_wait(volume, attachment) for volume, attachment in held):
            return False
        for volume, attachment in held:
            if attachment.status == AttachStatus.RESERVED:
                _change(volume, attachment, status=AttachStatus.ATTACHING)
    return True


def mark_attached(server: str, volume_id: str | None = None) -> None:
    """The guest has the disk, or will whenever it runs. This also takes back a `begin_detach` of that one."""
    with transaction(CONTROL):
        for volume, attachment in _locked(server, volume_id):
            if attachment.status == AttachStatus.ATTACHING:
                _change(volume, attachment, status=AttachStatus.ATTACHED, attached_at=timezone.now())
            elif attachment.status == AttachStatus.DETACHING and volume_id:
                _change(volume, attachment, status=AttachStatus.ATTACHED)


def begin_detach(server: str, volume_id: str) -> None:
    with transaction(CONTROL):
        for volume, attachment in _locked(server, volume_id):
            if attachment.status == AttachStatus.ATTACHED:
                _change(volume, attachment, status=AttachStatus.DETACHING)


def detach(server: str, volume_id: str) -> None:
    """The host has confirmed that the guest let go, or the attachment is in quarantine."""
    with transaction(CONTROL):
        for volume, attachment in _locked(server, volume_id):
            _let_go(volume, attachment, delete=False)


def release(server: str) -> None:
    """The same for all of a server that is deleted, or failed to boot.

    A volume that was there before the server, and that its guest never had, is not deleted with it.
    """
    with transaction(CONTROL):
        for volume, attachment in _locked(server):
            was_its_own = attachment.made_for_server or attachment.attached_at is not None
            _let_go(volume, attachment, delete=attachment.delete_on_termination and was_its_own)


def set_delete_on_termination(server: str, volume_id: str, delete: bool) -> None:
    of_server(server).filter(volume_id=volume_id).update(delete_on_termination=delete)


def spare(server: str) -> None:
    """Before the release of a server that nobody asked to delete: none of its volumes goes with it."""
    of_server(server).update(delete_on_termination=False)


def report(volume_id: str, action: str, cause: str) -> None:
    """Leave the cause of a failure in Compute where the volume's owner can read it."""
    if volume := Volume.objects.filter(pk=volume_id).first():
        messages.tell(volume, action, cause)


def quarantine(server: str, host: str, volume_id: str | None = None) -> None:
    """A guest on this silent host may have the server's volumes, or this one. Call it before letting go."""
    with transaction(CONTROL):
        given = [each for _, each in _locked(server, volume_id) if each.status != AttachStatus.RESERVED]
        Quarantine.objects.bulk_create(
            [Quarantine(attachment=each, host=host) for each in given], ignore_conflicts=True
        )


def end_quarantines(ids: Collection[int]) -> None:
    """The caller has seen that no guest there has those disks, or vouches that the host is off."""
    ending = Quarantine.objects.filter(pk__in=ids)
    with transaction(CONTROL):
        affected = Volume.objects.filter(pk__in=ending.values("attachment__volume_id"))
        locked = list(affected.select_for_update().order_by("pk"))
        ending.delete()
        for volume in locked:
            if (attachment := rows.attachment_of(volume)) and attachment.released:
                _let_go(volume, attachment, delete=attachment.delete_on_termination)


def require_no_quarantine(server: str, *, but_on: str | None) -> None:
    """Before a guest of the server is run on a host."""
    if Quarantine.objects.filter(attachment__in=of_server(server)).exclude(host=but_on).exists():
        raise Conflict(
            f"An earlier guest of instance {server} may still be writing its volumes, on a host that did not "
            "answer. Try again when that host is back, or an operator has forced it down."
        )


def _locked(server: str, volume_id: str | None = None) -> Iterator[tuple[Volume, Attachment]]:
    held = of_server(server).filter(volume_id=volume_id) if volume_id else of_server(server)
    if not (ids := [UUID(volume_id)] if volume_id else list(held.values_list("volume_id", flat=True))):
        return
    locked = {each.pk: each for each in Volume.objects.filter(pk__in=ids).select_for_update().order_by("pk")}
    for attachment in held.filter(volume_id__in=ids):  # Again, now that they cannot change.
        yield locked[attachment.volume_id], attachment


def _must_wait(volume: Volume, attachment: Attachment) -> bool:
    if volume.status in (Status.CREATING, Status.DOWNLOADING):
        return True
    if attachment.status != AttachStatus.RESERVED or not rows.is_being_copied(volume):
        return False
    return not backends.driver_for(rows.backend_of(volume)).shares_blocks


def _change(volume: Volume, attachment: Attachment, **changes: Any) -> None:
    Attachment.objects.filter(pk=attachment.pk).update(**changes)
    _show(volume, changes["status"])


def _show(volume: Volume, attachment_status: str) -> None:
    """Work that has the volume keeps its status."""
    if volume.status in AT_REST:
        rows.update(volume, status=FOLLOWS_ATTACHMENT[attachment_status])


def _let_go(volume: Volume, attachment: Attachment, *, delete: bool) -> None:
    if not attachment.quarantines.exists():
        attachment.delete()
        volumes.follow_attachment(volume)
        if delete:
            volumes.delete_with_server(volume)
    elif not attachment.released:
        _change(volume, attachment, released=True, delete_on_termination=delete, status=AttachStatus.ATTACHED)
        messages.tell(
            volume,
            "detach",
            "A guest on a host that does not answer may still have the volume. It stays in use until that "
            "host answers, or an operator forces it down.",
        )


def _free_device(taken: Collection[str | None]) -> str:
    names = ("".join(letters) for length in (1, 2) for letters in product(ascii_lowercase, repeat=length))
    return next(device for name in names if (device := f"/dev/vd{name}") not in taken)
