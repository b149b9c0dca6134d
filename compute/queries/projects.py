from cloudsite.core.errors import BadRequest
from cloudsite.identity.models import Project


def require_project(project_id: str) -> None:
    """A grant or a quota for a mistyped project would look as if it had worked."""
    if not Project.objects.filter(pk=project_id).exists():
        raise BadRequest(f"Project ID {project_id[:255]} is not a valid project.")
