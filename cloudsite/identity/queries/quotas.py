"""A project's quotas in the services whose own APIs cannot set them."""

from cloudsite.core import policies
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import Quotas, Standing, services
from cloudsite.identity.models import Project


def standings(caller: Caller, service: str, project_id: str) -> dict[str, Standing]:
    caller.require(policies.SHOW_QUOTAS, project_id=project_id)
    require_project(project_id)
    return of_service(service).standings(project_id)


def of_service(service: str) -> Quotas:
    if service not in services:
        raise NotFound(f"The quotas here are those of {' and '.join(sorted(services))}.")
    return services[service]


def require_project(project_id: str) -> None:
    """A quota for a mistyped project would look as if it had worked."""
    if not Project.objects.filter(pk=project_id).exists():
        raise NotFound(f"Could not find project: {project_id[:64]}.")
