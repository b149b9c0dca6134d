"""A project's limits on volumes, and its use of them."""

from cloudsite.core.policy import Caller, Policy
from cloudsite.core.quotas.engine import Standing
from cloudsite.volumes import policies
from cloudsite.volumes.store.quotas import QUOTAS


def standings(caller: Caller, project_id: str, policy: Policy) -> dict[str, Standing]:
    _require(caller, project_id, policy)
    return QUOTAS.standings(project_id)


def limits(caller: Caller, project_id: str) -> dict[str, int]:
    _require(caller, project_id, policies.SHOW_QUOTAS)
    return QUOTAS.limits(project_id)


def defaults(caller: Caller, project_id: str) -> dict[str, int]:
    caller.require(policies.SHOW_QUOTAS, project_id=project_id)
    return QUOTAS.defaults()


def default_class(caller: Caller) -> dict[str, int]:
    caller.require(policies.SHOW_QUOTA_CLASS)
    return QUOTAS.defaults()


def _require(caller: Caller, project_id: str, policy: Policy) -> None:
    """Older Cinder files open these to anyone, and count on Cinder to keep each to their own project."""
    caller.require(policy, project_id=project_id)
    if project_id != caller.project_id:
        caller.require(policies.ALL_PROJECTS)
