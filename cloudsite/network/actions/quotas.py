"""Set and enforce a project's limits."""

from collections.abc import Mapping

from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.queries.quotas import QUOTAS


def make_room(project_id: str, resource: str, count: int = 1) -> None:
    """Refuse to pass the limit, and `hold` the room."""
    QUOTAS.make_room(project_id, resource, count)


def update(
    caller: Caller, project_id: str, limits: Mapping[str, int], *, force: bool = False
) -> dict[str, int]:
    caller.require(policies.UPDATE_QUOTA, project_id=project_id)
    return QUOTAS.update(project_id, limits, force=force)


def reset(caller: Caller, project_id: str) -> None:
    caller.require(policies.DELETE_QUOTA, project_id=project_id)
    QUOTAS.reset(project_id)


def hold(project_id: str) -> None:
    """The project's other creates wait until this transaction ends."""
    QUOTAS.hold(project_id)
