"""Quotas as their owners and admins read them, and the soft-deleted servers that they have no room for.

Limits and usage need no cell, so they are exact in an outage.
"""

from collections.abc import Sequence

from django.db.models import Count, Q, QuerySet, Sum

from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import Limits, Standing
from cloudsite.identity.service import project_exists
from cloudsite.network import service as network
from compute.models import InstanceMapping, Server
from compute.policies import quotas as policies
from compute.queries import servers
from compute.states import State, Task
from compute.store import quotas

_OF_THE_NETWORK = {
    "floating_ips": "floatingip",
    "security_groups": "security_group",
    "security_group_rules": "security_group_rule",
}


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


def absolute_limits(
    caller: Caller, project_id: str | None = None, *, with_network: bool = False
) -> dict[str, Standing]:
    """Those of the caller's own project, unless another is named.

    `with_network` gives the network service's figures for what it limits, since those are the ones that hold.
    """
    caller.require(policies.LIMITS)
    if project_id not in (None, caller.project_id):
        caller.require(policies.OTHER_LIMITS, project_id=project_id)
    project_id = project_id or caller.project
    found = quotas.standings(project_id)
    if with_network:
        theirs = network.quota_standings(project_id, *_OF_THE_NETWORK.values())
        found |= {ours: theirs[name] for ours, name in _OF_THE_NETWORK.items()}
    return found


def held_by(caller: Caller, project_ids: Sequence[str]) -> dict[str, dict[str, int]]:
    """The `instances`, `cores` and `ram` in use by each of many projects, in one query."""
    for project_id in project_ids:
        caller.require(policies.DETAIL, project_id=project_id)
    found = {project_id: {"instances": 0, "cores": 0, "ram": 0} for project_id in project_ids}
    theirs = InstanceMapping.objects.alive().filter(project_id__in=project_ids).values_list("project_id")
    for project_id, count, cores, ram in theirs.annotate(Count("pk"), Sum("vcpus"), Sum("memory_mb")):
        found[project_id] = {"instances": count, "cores": cores, "ram": ram}
    return found


def yielding() -> QuerySet[Server]:
    """The soft-deleted servers that give way to live ones, in the selected cell, unless being restored."""
    soft = Q(state=State.SOFT_DELETED, task=None) | Q(task=Task.SOFT_DELETING)
    return Server.objects.filter(soft, yields_quota=True)


def over_quota(project_id: str, user_id: str) -> list[Server]:
    """Soft-deleted servers that live and more recently deleted ones leave no room for, in cells that answer.

    It goes by the project's limits, and for this user's servers by the user's as well.
    """
    allowed = quotas.limits(project_id, user_id)
    if not allowed.restrict(dict.fromkeys(("instances", "cores", "ram"), 1)):
        return []
    theirs = yielding().filter(project_id=project_id).defer("user_data", "files", "metadata")
    gathered = scatter(servers.cells_of(project_id, deleted_too=True), lambda _: list(theirs.all()))
    found = [server for answer in gathered.answers.values() for server in answer]
    if not found:
        return []
    # One whose delete or restore is under way may be counted as alive too.
    held = quotas.usage(project_id, user_id, without=[server.uuid for server in found])
    excess = []
    for server in sorted(found, key=lambda each: each.deleted_at or each.updated_at, reverse=True):
        size = {"instances": 1, "cores": server.size.vcpus, "ram": server.size.memory_mb}
        is_theirs = server.user_id == user_id
        if (allowed if is_theirs else Limits(allowed.project, {})).excess(size, held):
            excess.append(server)
            continue
        for name, amount in size.items():
            held.project[name] += amount
            held.user[name] += amount if is_theirs else 0
    return excess


def require_project(project_id: str) -> None:
    """A grant or a quota for a mistyped project would look as if it had worked."""
    if not project_exists(project_id):
        raise BadRequest(f"Project ID {project_id[:255]} is not a valid project.")
