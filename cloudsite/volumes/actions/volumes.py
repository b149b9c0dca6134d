"""What a user can ask of a volume, apart from attaching it and giving it away."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.policy import Caller, Policy
from cloudsite.images import service as images
from cloudsite.volumes import policies
from cloudsite.volumes.actions.orders import Order, resolve
from cloudsite.volumes.drivers.protocol import GIB
from cloudsite.volumes.errors import InvalidVolume
from cloudsite.volumes.models import Volume
from cloudsite.volumes.queries.lookups import get_type, get_volume
from cloudsite.volumes.states import Status
from cloudsite.volumes.store import edits, notes, resets, rows, volumes


def create(caller: Caller, order: Order) -> Volume:
    new = resolve(caller, order)
    edits.require_true_flag(new.metadata, read_only=False)
    return volumes.create(new)


def update(caller: Caller, volume_id: str, changes: Mapping[str, Any]) -> Volume:
    volume = get_volume(caller, volume_id, policies.UPDATE)
    if "metadata" in changes:
        caller.require(policies.UPDATE_METADATA, project_id=volume.project_id)
    edits.change(volume, changes)
    return volume


def delete(caller: Caller, volume_id: str, *, cascade: bool) -> None:
    volumes.delete(get_volume(caller, volume_id, policies.DELETE), cascade=cascade)


def force_delete(caller: Caller, volume_id: str, policy: Policy, *, cascade: bool = False) -> None:
    """Cinder has one `policy` for the parameter, and another for the action."""
    volume = get_volume(caller, volume_id, policy)
    with transaction(CONTROL):
        notes.note_of(rows.lock_again(volume))
        volumes.delete(volume, cascade=cascade, force=True)


def extend(caller: Caller, volume_id: str, size: int, *, even_in_use: bool) -> None:
    volume = get_volume(caller, volume_id, policies.EXTEND)
    if volume.status == Status.IN_USE:
        if not even_in_use:
            raise InvalidVolume(
                f"Volume {volume.id} status must be available to extend. In use, it needs version 3.42."
            )
        caller.require(policies.EXTEND_ATTACHED, project_id=volume.project_id)
    volumes.extend(volume, size)


def revert(caller: Caller, volume_id: str, snapshot_id: UUID) -> None:
    volumes.revert(get_volume(caller, volume_id, policies.REVERT), snapshot_id)


def retype(caller: Caller, volume_id: str, volume_type: str) -> None:
    edits.retype(get_volume(caller, volume_id, policies.RETYPE), get_type(caller, volume_type))


def set_read_only(caller: Caller, volume_id: str, read_only: bool) -> None:
    edits.set_read_only(get_volume(caller, volume_id, policies.SET_READ_ONLY), read_only)


def upload(
    caller: Caller, volume_id: str, name: str, disk_format: str, *, visibility: str, protected: bool
) -> tuple[Volume, str]:
    """Returns the id of the image too, which belongs to the caller's project."""
    volume = get_volume(caller, volume_id, policies.UPLOAD)
    if visibility == "public":
        caller.require(policies.UPLOAD_PUBLIC, project_id=volume.project_id)
    if disk_format == "raw":
        images.check_size(volume.size * GIB)
    inherited = volume.image_metadata
    properties = volumes.image_properties(volume)

    def finish(image: images.Attributes) -> None:
        image.visibility, image.protected = visibility, protected

    with transaction(CONTROL):
        rows.lock_for(volume, "upload")  # Before the image quota, as the image of a server does.
        image_id = images.create_snapshot(caller, name, properties, min_ram=int(inherited.get("min_ram", 0)))
        if protected or visibility != "private":
            images.update(caller, image_id, finish)
        volumes.upload(volume, image_id, disk_format)
    return volume, image_id


def reset(caller: Caller, volume_id: str, status: Status | None, *, attached: bool | None) -> None:
    resets.reset_volume(get_volume(caller, volume_id, policies.RESET), status, attached=attached)
