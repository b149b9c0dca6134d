"""Set a project's limits on volumes."""

from collections.abc import Mapping

from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.store.quotas import QUOTAS


def update(caller: Caller, project_id: str, limits: Mapping[str, int], *, force: bool) -> dict[str, int]:
    caller.require(policies.UPDATE_QUOTAS, project_id=project_id)
    return QUOTAS.update(project_id, limits, force=force)


def reset(caller: Caller, project_id: str) -> None:
    caller.require(policies.RESET_QUOTAS, project_id=project_id)
    QUOTAS.reset(project_id)
