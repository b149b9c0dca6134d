"""Set and enforce a project's limits."""

from collections.abc import Mapping

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Quota
from cloudsite.network.queries import quotas


def make_room(project_id: str, resource: str, count: int = 1) -> None:
    """Refuse to pass the limit, and `hold` the room."""
    hold(project_id)
    limit = quotas.limits_of(project_id)[resource]
    if limit != quotas.UNLIMITED and quotas.used(project_id, resource) + count > limit:
        raise Conflict(f"Quota exceeded for resources: ['{resource}']. The limit is {limit}.", "OverQuota")


def update(
    caller: Caller, project_id: str, limits: Mapping[str, int], *, force: bool = False
) -> dict[str, int]:
    caller.require(policies.UPDATE_QUOTA, project_id=project_id)
    if len(project_id) > 255:
        raise InvalidField("project_id", "It is longer than 255 characters.")
    with transaction(CONTROL):
        hold(project_id)
        for resource, limit in limits.items():
            if resource in quotas.NOT_OFFERED:
                if limit:
                    raise InvalidField(resource, "Cloudsite does not offer these, so the limit stays 0.")
                continue
            if not force and quotas.UNLIMITED < limit < (used := quotas.used(project_id, resource)):
                raise InvalidField(resource, f"{used} are in use. Use force to set a lower limit.")
            Quota.objects.update_or_create(
                project_id=project_id, resource=resource, defaults={"limit": limit}
            )
        return quotas.limits_of(project_id)


def reset(caller: Caller, project_id: str) -> None:
    caller.require(policies.DELETE_QUOTA, project_id=project_id)
    Quota.objects.filter(project_id=project_id).delete()


def hold(project_id: str) -> None:
    """The project's other creates wait until this transaction ends."""
    lock(f"network-quota:{project_id}")
