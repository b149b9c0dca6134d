"""A project's limits, and how much of them it uses."""

from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Quota
from cloudsite.network.store.quotas import QUOTAS


def defaults() -> dict[str, int]:
    return QUOTAS.defaults()


def used(project_id: str, resource: str) -> int:
    return QUOTAS.used(project_id, resource)


def limits(caller: Caller, project_id: str) -> dict[str, int]:
    caller.require(policies.GET_QUOTA, project_id=project_id)
    return QUOTAS.limits(project_id)


def customised(caller: Caller) -> dict[str, dict[str, int]]:
    """The limits of every project that has some of its own."""
    caller.require(policies.GET_QUOTA, project_id=None)
    found: dict[str, dict[str, int]] = {}
    for quota in Quota.objects.order_by("project_id"):
        found.setdefault(quota.project_id, defaults())[quota.resource] = quota.limit
    return found
