"""Give a volume, with its snapshots, to whichever project brings the offer's key."""

import hashlib
import hmac
import secrets

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest
from cloudsite.core.values import looks_like_uuid
from cloudsite.volumes.errors import InvalidSnapshot, InvalidVolume, Missing
from cloudsite.volumes.models import Transfer, Volume
from cloudsite.volumes.states import Status
from cloudsite.volumes.store import quotas, rows, volumes


def offer(seen: Volume, name: str | None) -> tuple[Transfer, str]:
    """With its key, of which only a digest is kept."""
    key = secrets.token_hex(16)
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "transfer")
        if unready := volume.snapshots.exclude(status=Status.AVAILABLE).first():
            raise InvalidSnapshot(f"Snapshot {unready.id} must be available, but is: {unready.status}.")
        rows.update(volume, status=Status.AWAITING_TRANSFER)
        return Transfer.objects.create(volume=volume, name=name, key_digest=_digest(key)), key


def opened_by(transfer_id: str, key: str) -> Transfer:
    offers = Transfer.objects.select_related("volume")
    if (found := offers.filter(pk=transfer_id).first() if looks_like_uuid(transfer_id) else None) is None:
        raise Missing("Transfer", transfer_id)
    if not hmac.compare_digest(found.key_digest, _digest(key)):
        raise BadRequest("Invalid auth key: it is not the key of this transfer.")
    return found


def accept(seen: Transfer, project_id: str, user_id: str) -> None:
    with transaction(CONTROL):
        quotas.QUOTAS.hold(project_id)
        volume = _end(seen)
        if volume.status != Status.AWAITING_TRANSFER:
            raise InvalidVolume(f"Volume {volume.id} is no longer on offer: it is {volume.status}.")
        sizes = list(volume.snapshots.select_for_update().order_by("pk").values_list("size", flat=True))
        if project_id != volume.project_id:
            gigabytes = volume.size + sum(sizes)
            quotas.make_room(
                project_id, volumes=1, snapshots=len(sizes), gigabytes=gigabytes, largest=volume.size
            )
        volume.snapshots.update(project_id=project_id, user_id=user_id)
        volumes.settle(volume, project_id=project_id, user_id=user_id)


def withdraw(seen: Transfer) -> None:
    with transaction(CONTROL):
        if (volume := _end(seen)).status == Status.AWAITING_TRANSFER:
            volumes.settle(volume)


def _end(seen: Transfer) -> Volume:
    """Of those who race to end an offer, one gets its volume, locked."""
    volume = rows.lock(Volume, seen.volume_id)
    deleted, _ = Transfer.objects.filter(pk=seen.pk).delete()
    if not deleted:
        raise Missing("Transfer", seen.pk)
    return volume


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
