"""Who may do what, with `rules`, under OpenStack's policy names.

An app declares its policies in `policies.py`, and its actions and queries enforce them:

    DELETE = Policy("os_compute_api:servers:delete", ADMIN | PROJECT_MEMBER, "Delete a server.")

    caller.require(DELETE, project_id=server.project_id)

Its API handlers name them too, with `@endpoint(policy=DELETE)`, for DRF's permission step.
Another project's things are hidden by the query that looks them up, so they give 404, not 403.
No code asks for a role by name: what only admins may do by default has a policy too.
"""

from cloudsite.core.policy.caller import SYSTEM, Caller
from cloudsite.core.policy.checks import (
    ADMIN,
    ANYONE,
    NOBODY,
    PROJECT_MANAGER,
    PROJECT_MEMBER,
    PROJECT_READER,
    SAME_PROJECT,
    SAME_USER,
    SERVICE,
    SYSTEM_SCOPE,
    has_role,
)
from cloudsite.core.policy.registry import Policy, check_file, declared, load_overrides
