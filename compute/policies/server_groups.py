from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, PROJECT_READER, Policy

_GROUPS = "os_compute_api:os-server-groups"

LIST = Policy(f"{_GROUPS}:index", ADMIN | PROJECT_READER, "List server groups.")
LIST_ALL = Policy(f"{_GROUPS}:index:all_projects", ADMIN, "List every project's server groups.")
SHOW = Policy(f"{_GROUPS}:show", ADMIN | PROJECT_READER, "Show a server group.")
CREATE = Policy(f"{_GROUPS}:create", ADMIN | PROJECT_MEMBER, "Create a server group.")
DELETE = Policy(f"{_GROUPS}:delete", ADMIN | PROJECT_MEMBER, "Delete a server group.")
