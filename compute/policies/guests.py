from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, Policy

_MEMBERS = ADMIN | PROJECT_MEMBER

CONSOLE_OUTPUT = Policy("os_compute_api:os-console-output", _MEMBERS, "Read a server's console log.")
SUSPEND = Policy("os_compute_api:os-suspend-server:suspend", _MEMBERS, "Suspend a server.")
RESUME = Policy("os_compute_api:os-suspend-server:resume", _MEMBERS, "Resume a suspended server.")
