"""Set the limits of projects, of users within them, and of classes."""

from collections.abc import Mapping

from cloudsite.core.errors import InvalidField
from cloudsite.core.policy import Caller
from compute.policies import quotas as policies
from compute.queries.quotas import require_project
from compute.store import quotas

_LONGEST_NAME = 255


def update(
    caller: Caller,
    project_id: str,
    limits: Mapping[str, int],
    *,
    user_id: str | None = None,
    force: bool = False,
) -> dict[str, int]:
    """Without `force`, no limit may fall below what is used, nor a user's pass their project's."""
    caller.require(policies.UPDATE, project_id=project_id)
    require_project(project_id)
    _check_length("user_id", user_id or "")
    return quotas.update(project_id, user_id, limits, force=force)


def reset(caller: Caller, project_id: str, user_id: str | None = None) -> None:
    """Resetting a project resets its users too."""
    caller.require(policies.DELETE, project_id=project_id)
    quotas.reset(project_id, user_id)


def update_class(caller: Caller, name: str, limits: Mapping[str, int]) -> dict[str, int]:
    caller.require(policies.UPDATE_CLASS)
    _check_length("class_name", name)
    return quotas.update_class(name, limits)


def _check_length(field: str, value: str) -> None:
    if len(value) > _LONGEST_NAME:
        raise InvalidField(field, f"It can have at most {_LONGEST_NAME} characters.")
