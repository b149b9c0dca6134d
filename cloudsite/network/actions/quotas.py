"""Set a project's limits."""

from collections.abc import Mapping

from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.store.quotas import QUOTAS


def update(
    caller: Caller, project_id: str, limits: Mapping[str, int], *, force: bool = False
) -> dict[str, int]:
    caller.require(policies.UPDATE_QUOTA, project_id=project_id)
    return QUOTAS.update(project_id, limits, force=force)


def reset(caller: Caller, project_id: str) -> None:
    caller.require(policies.DELETE_QUOTA, project_id=project_id)
    QUOTAS.reset(project_id)
