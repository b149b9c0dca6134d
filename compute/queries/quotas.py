"""Quotas as their owners and admins read them. They need no cell, so they are exact in an outage."""

from collections.abc import Sequence

from django.db.models import Count, Sum

from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import Standing
from compute.models import InstanceMapping
from compute.policies import quotas as policies
from compute.queries.projects import require_project
from compute.store import quotas


def limits(caller: Caller, project_id: str, user_id: str | None = None) -> dict[str, int]:
    caller.require(policies.SHOW, project_id=project_id)
    require_project(project_id)
    return quotas.QUOTAS.limits(project_id, user_id)


def defaults(caller: Caller, project_id: str) -> dict[str, int]:
    caller.require(policies.DEFAULTS, project_id=project_id)
    return quotas.class_limits(quotas.DEFAULT_CLASS)


def of_class(caller: Caller, name: str) -> dict[str, int]:
    caller.require(policies.SHOW_CLASS)
    return quotas.class_limits(name)


def details(caller: Caller, project_id: str, user_id: str | None = None) -> dict[str, Standing]:
    caller.require(policies.DETAIL, project_id=project_id)
    require_project(project_id)
    return quotas.standings(project_id, user_id)


def absolute_limits(caller: Caller, project_id: str | None = None) -> dict[str, Standing]:
    """Those of the caller's own project, unless another is named."""
    caller.require(policies.LIMITS)
    if project_id not in (None, caller.project_id):
        caller.require(policies.OTHER_LIMITS, project_id=project_id)
    return quotas.standings(project_id or caller.project)


def held_by(caller: Caller, project_ids: Sequence[str]) -> dict[str, dict[str, int]]:
    """The `instances`, `cores` and `ram` in use by each of many projects, in one query."""
    for project_id in project_ids:
        caller.require(policies.DETAIL, project_id=project_id)
    found = {project_id: {"instances": 0, "cores": 0, "ram": 0} for project_id in project_ids}
    theirs = InstanceMapping.objects.alive().filter(project_id__in=project_ids).values_list("project_id")
    for project_id, count, cores, ram in theirs.annotate(Count("pk"), Sum("vcpus"), Sum("memory_mb")):
        found[project_id] = {"instances": count, "cores": cores, "ram": ram}
    return found
