from cloudsite.core.policy import ADMIN, ANYONE, PROJECT_READER, Policy

_API = "os_compute_api"
_READERS = ADMIN | PROJECT_READER

SHOW = Policy(f"{_API}:os-quota-sets:show", _READERS, "Show a project's quotas.")
DETAIL = Policy(f"{_API}:os-quota-sets:detail", _READERS, "Show a project's quotas and their use.")
DEFAULTS = Policy(f"{_API}:os-quota-sets:defaults", ANYONE, "Show the default quotas.")
UPDATE = Policy(f"{_API}:os-quota-sets:update", ADMIN, "Change a project's quotas.", owned=True)
DELETE = Policy(f"{_API}:os-quota-sets:delete", ADMIN, "Return a project's quotas to the defaults.")

SHOW_CLASS = Policy(f"{_API}:os-quota-class-sets:show", ADMIN, "Show a quota class.")
UPDATE_CLASS = Policy(f"{_API}:os-quota-class-sets:update", ADMIN, "Change a quota class.")

LIMITS = Policy(f"{_API}:limits", ANYONE, "Show one's own project's limits.")
OTHER_LIMITS = Policy(f"{_API}:limits:other_project", ADMIN, "Show another project's limits.")

LIST_USAGE = Policy(f"{_API}:os-simple-tenant-usage:list", ADMIN, "Report every project's usage.")
SHOW_USAGE = Policy(f"{_API}:os-simple-tenant-usage:show", _READERS, "Report a project's usage.")
