from cloudsite.core.policy import ADMIN, ANYONE, PROJECT_READER, Policy

_API = "os_compute_api"

CREATE = Policy(f"{_API}:os-flavor-manage:create", ADMIN, "Create a flavor.")
UPDATE = Policy(f"{_API}:os-flavor-manage:update", ADMIN, "Change a flavor's description.")
DELETE = Policy(f"{_API}:os-flavor-manage:delete", ADMIN, "Delete a flavor.")

LIST_ACCESS = Policy(f"{_API}:os-flavor-access", ADMIN, "List the projects that may use a private flavor.")
GRANT = Policy(f"{_API}:os-flavor-access:add_tenant_access", ADMIN, "Let a project use a flavor.")
REVOKE = Policy(f"{_API}:os-flavor-access:remove_tenant_access", ADMIN, "Take a flavor from a project.")
SEE_ALL = Policy("cloudsite:flavors:all_projects", ADMIN, "See and use every private flavor.")

LIST_SPECS = Policy(f"{_API}:os-flavor-extra-specs:index", ADMIN | PROJECT_READER, "List extra specs.")
SHOW_SPEC = Policy(f"{_API}:os-flavor-extra-specs:show", ADMIN | PROJECT_READER, "Show an extra spec.")
CREATE_SPECS = Policy(f"{_API}:os-flavor-extra-specs:create", ADMIN, "Set extra specs.")
UPDATE_SPEC = Policy(f"{_API}:os-flavor-extra-specs:update", ADMIN, "Change an extra spec.")
DELETE_SPEC = Policy(f"{_API}:os-flavor-extra-specs:delete", ADMIN, "Delete an extra spec.")

CAPACITY = Policy("cloudsite:capacity", ADMIN, "See how many servers of each flavor still fit.")
EXTENSIONS = Policy(f"{_API}:extensions", ANYONE, "List the API's extensions.")
