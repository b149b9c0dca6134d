"""What a user can ask of a snapshot."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.models import Snapshot
from cloudsite.volumes.queries.lookups import get_snapshot, get_volume
from cloudsite.volumes.states import Status
from cloudsite.volumes.store import edits, resets, snapshots


def create(caller: Caller, volume_id: str, about: Mapping[str, Any], *, force: bool) -> Snapshot:
    """`about` may hold a name, a description and metadata."""
    volume = get_volume(caller, volume_id, policies.CREATE_SNAPSHOT)
    return snapshots.create(volume, caller.user_id, force=force, **about)


def update(caller: Caller, snapshot_id: str, changes: Mapping[str, Any]) -> Snapshot:
    edits.change(snapshot := get_snapshot(caller, snapshot_id, policies.UPDATE_SNAPSHOT), changes)
    return snapshot


def delete(caller: Caller, snapshot_id: str, *, force: bool = False) -> None:
    policy = policies.FORCE_DELETE_SNAPSHOT if force else policies.DELETE_SNAPSHOT
    snapshots.delete(get_snapshot(caller, snapshot_id, policy), force=force)


def reset(caller: Caller, snapshot_id: str, status: Status) -> None:
    resets.reset_snapshot(get_snapshot(caller, snapshot_id, policies.RESET_SNAPSHOT), status)
