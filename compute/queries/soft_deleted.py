"""Which of a project's soft-deleted servers its quota still has room for."""

from django.db.models import Q, QuerySet

from cloudsite.core.db.scatter import scatter
from cloudsite.core.quotas.engine import Limits
from compute.models import Server
from compute.queries import servers
from compute.states import State, Task
from compute.store import quotas


def yielding() -> QuerySet[Server]:
    """In the selected cell. One that is being restored is left alone."""
    soft = Q(state=State.SOFT_DELETED, task=None) | Q(task=Task.SOFT_DELETING)
    return Server.objects.filter(soft, yields_quota=True)


def over_quota(project_id: str, user_id: str) -> list[Server]:
    """Those that the live servers and the more recently deleted leave no room for, in the cells that answer.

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
