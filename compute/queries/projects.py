from cloudsite.core.errors import BadRequest
from cloudsite.identity.service import project_exists


def require_project(project_id: str) -> None:
    """A grant or a quota for a mistyped project would look as if it had worked."""
    if not project_exists(project_id):
        raise BadRequest(f"Project ID {project_id[:255]} is not a valid project.")
