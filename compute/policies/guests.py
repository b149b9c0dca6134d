from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, Policy

_MEMBERS = ADMIN | PROJECT_MEMBER

CONSOLE_OUTPUT = Policy("os_compute_api:os-console-output", _MEMBERS, "Read a server's console log.")
