"""Edit the metadata of a volume or a snapshot. Each kind of edit has a policy, which the caller names."""

from collections.abc import Mapping

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes.queries.lookups import get_snapshot, get_volume
from cloudsite.volumes.store import edits
from cloudsite.volumes.store.edits import Edit


def edit_volume(caller: Caller, volume_id: str, policy: Policy, edit: Edit) -> dict[str, str]:
    return edits.edit_metadata(get_volume(caller, volume_id, policy), edit)


def edit_snapshot(caller: Caller, snapshot_id: str, policy: Policy, edit: Edit) -> dict[str, str]:
    return edits.edit_metadata(get_snapshot(caller, snapshot_id, policy), edit)


def edit_image(caller: Caller, volume_id: str, policy: Policy, edit: Edit) -> dict[str, str]:
    """What a volume has of its image, which a server that boots from it goes by."""
    return edits.edit_image_metadata(get_volume(caller, volume_id, policy), edit)


def adding(more: Mapping[str, str]) -> Edit:
    return lambda before: {**before, **more}


def removing(key: str) -> Edit:
    def remove(before: Mapping[str, str]) -> dict[str, str]:
        value_of(before, key)
        return {name: value for name, value in before.items() if name != key}

    return remove


def value_of(metadata: Mapping[str, str], key: str) -> str:
    if key not in metadata:
        raise NotFound(f"There is no key {key[:255]}.")
    return metadata[key]
