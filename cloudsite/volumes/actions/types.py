"""What an admin can ask of volume types."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes import policies
from cloudsite.volumes.models import VolumeType
from cloudsite.volumes.queries.types import get
from cloudsite.volumes.store import types
from cloudsite.volumes.store.edits import Edit


def create(caller: Caller, new: VolumeType) -> VolumeType:
    caller.require(policies.CREATE_TYPE)
    return types.create(new)


def update(caller: Caller, type_id: str, changes: Mapping[str, Any]) -> VolumeType:
    return types.update(get(caller, type_id, policies.UPDATE_TYPE), changes)


def delete(caller: Caller, type_id: str) -> None:
    types.delete(get(caller, type_id, policies.DELETE_TYPE))


def edit_specs(caller: Caller, type_id: str, policy: Policy, edit: Edit) -> None:
    types.edit_specs(get(caller, type_id, policy), edit)


def set_access(caller: Caller, type_id: str, project_id: str, allowed: bool) -> None:
    policy = policies.GRANT_TYPE if allowed else policies.REVOKE_TYPE
    types.set_access(get(caller, type_id, policy), project_id, allowed)
