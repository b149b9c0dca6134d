"""A project's quotas in the services whose own APIs cannot set them."""

from cloudsite.core import policies
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import Quotas, Standing, services
from cloudsite.identity.store import projects


def standings(caller: Caller, service: str, project_id: str) -> dict[str, Standing]:
    caller.require(policies.SHOW_QUOTAS, project_id=project_id)
    projects.require(project_id)
    return of_service(service).standings(project_id)


def of_service(service: str) -> Quotas:
    if service not in services:
        raise NotFound(f"The quotas here are those of {' and '.join(sorted(services))}.")
    return services[service]
