"""Changes to a volume or a snapshot that touch only its row."""

from collections.abc import Callable, Mapping
from typing import Any

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import InvalidField, TooLarge
from cloudsite.volumes.errors import InvalidVolume, NotOffered
from cloudsite.volumes.models import Volume, VolumeType
from cloudsite.volumes.store import backends, rows, types
from cloudsite.volumes.store.rows import Row

MOST_KEYS = 128
READ_ONLY_KEY = "readonly"
"""Cinder shows the read-only flag in a volume's metadata, once it has been set."""

Edit = Callable[[Mapping[str, str]], Mapping[str, str]]
"""From the metadata as it is under the lock to what it should be."""


def change(seen: Row, changes: Mapping[str, Any]) -> None:
    """Of its name, description, bootable flag or whole metadata. `seen` is changed too."""
    with transaction(CONTROL):
        row = rows.lock_again(seen)
        if "metadata" in changes:
            changes = {**changes, "metadata": _checked(row, changes["metadata"])}
        rows.update(seen, **changes)


def edit_metadata(seen: Row, edit: Edit) -> dict[str, str]:
    with transaction(CONTROL):
        row = rows.lock_again(seen)
        rows.update(row, metadata=(metadata := _checked(row, edit(row.metadata))))
    return metadata


def edit_image_metadata(seen: Volume, edit: Edit) -> dict[str, str]:
    with transaction(CONTROL):
        volume = rows.lock_again(seen)
        metadata = dict(edit(volume.image_metadata))
        require_few(metadata, volume.image_metadata)
        rows.update(volume, image_metadata=metadata)
    return metadata


def set_read_only(seen: Volume, read_only: bool) -> None:
    """Only while it is available, since a guest keeps the mode that it was given."""
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "change the read-only flag")
        rows.update(volume, read_only=read_only, metadata={**volume.metadata, READ_ONLY_KEY: str(read_only)})


def retype(seen: Volume, wanted: VolumeType) -> None:
    with transaction(CONTROL):
        volume = rows.lock_for(seen, "retype")
        wanted = types.lock(wanted)
        if wanted.pk == volume.type_id:
            raise InvalidVolume(f"Volume {volume.id} already has the type {wanted.name}.")
        if not wanted.extra_specs.items() <= backends.capabilities(rows.backend_of(volume)).items():
            raise NotOffered(
                "retyping between back ends", "Upload the volume to an image, and make a new one from that."
            )
        rows.update(volume, type=wanted)


def require_few(after: Mapping[str, str], before: Mapping[str, str]) -> None:
    if len(after) > max(MOST_KEYS, len(before)):
        raise TooLarge(f"Metadata can have at most {MOST_KEYS} keys.")


def require_true_flag(metadata: Mapping[str, str], *, read_only: bool) -> None:
    """Or a user would believe that a writable volume is protected."""
    if metadata.get(READ_ONLY_KEY, str(read_only)).title() != str(read_only):
        raise InvalidField(
            f"metadata.{READ_ONLY_KEY}", "It shows the read-only flag. Use os-update_readonly_flag."
        )


def _checked(row: Row, metadata: Mapping[str, str]) -> dict[str, str]:
    require_few(metadata, row.metadata)
    if isinstance(row, Volume):
        require_true_flag(metadata, read_only=row.read_only)
        if row.read_only:
            return {**metadata, READ_ONLY_KEY: "True"}
    return dict(metadata)
