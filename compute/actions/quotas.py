"""Set the limits of projects, of users within them, and of classes."""

from collections.abc import Mapping

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import BadRequest, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import exceeds
from compute import headroom, quota
from compute.models import Quota, QuotaClass
from compute.policies import quotas as policies
from compute.queries import quotas
from compute.queries.projects import require_project
from compute.quota import UNLIMITED, WHOLE_PROJECT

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
    _check_length("user_id", user_id or WHOLE_PROJECT)
    with transaction(CONTROL):
        lock(f"quota:{project_id}")
        if not force:
            _check(project_id, user_id, limits)
        rows = (
            Quota(project_id=project_id, user_id=user_id or WHOLE_PROJECT, resource=resource, limit=limit)
            for resource, limit in limits.items()
        )
        key = ["project_id", "user_id", "resource"]
        Quota.objects.bulk_create(rows, update_conflicts=True, unique_fields=key, update_fields=["limit"])
        headroom.forget(project_id)
        return quota.limits(project_id, user_id).effective


def reset(caller: Caller, project_id: str, user_id: str | None = None) -> None:
    """Resetting a project resets its users too."""
    caller.require(policies.DELETE, project_id=project_id)
    rows = Quota.objects.filter(project_id=project_id)
    with transaction(CONTROL):
        lock(f"quota:{project_id}")
        (rows.filter(user_id=user_id) if user_id else rows).delete()
        headroom.forget(project_id)


def update_class(caller: Caller, name: str, limits: Mapping[str, int]) -> dict[str, int]:
    caller.require(policies.UPDATE_CLASS)
    _check_length("class_name", name)
    rows = (
        QuotaClass(name=name, resource=resource, limit=limit) for resource, limit in sorted(limits.items())
    )
    key = ["name", "resource"]
    QuotaClass.objects.bulk_create(rows, update_conflicts=True, unique_fields=key, update_fields=["limit"])
    headroom.forget()
    return quota.class_limits(name)


def _check(project_id: str, user_id: str | None, limits: Mapping[str, int]) -> None:
    standings = quotas.standings(project_id, user_id)
    ceilings = quota.limits(project_id).project if user_id else {}
    for resource, limit in limits.items():
        if exceeds(used := standings[resource].in_use, limit):
            raise BadRequest(
                f"Quota limit {limit} for {resource} must be greater than or equal to the {used} in use. "
                "Pass force to set it anyway."
            )
        ceiling = ceilings.get(resource, UNLIMITED)
        if ceiling != UNLIMITED and not 0 <= limit <= ceiling:
            raise BadRequest(
                f"Quota limit {limit} for {resource} must be less than or equal to the project's {ceiling}."
            )


def _check_length(field: str, value: str) -> None:
    if len(value) > _LONGEST_NAME:
        raise InvalidField(field, f"It can have at most {_LONGEST_NAME} characters.")
