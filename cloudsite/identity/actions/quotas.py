"""Set a project's quotas in the services whose own APIs cannot."""

from collections.abc import Mapping

from cloudsite.core import policies
from cloudsite.core.policy import Caller
from cloudsite.identity.queries import quotas
from cloudsite.identity.store import projects


def update(
    caller: Caller, service: str, project_id: str, limits: Mapping[str, int], *, force: bool = False
) -> None:
    caller.require(policies.UPDATE_QUOTAS, project_id=project_id)
    projects.require(project_id)  # A quota for a mistyped project would look as if it had worked.
    quotas.of_service(service).update(project_id, limits, force=force)


def reset(caller: Caller, service: str, project_id: str) -> None:
    """It works for a deleted project too."""
    caller.require(policies.UPDATE_QUOTAS, project_id=project_id)
    quotas.of_service(service).reset(project_id)
