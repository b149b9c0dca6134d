from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, Policy

OPEN = Policy(
    "os_compute_api:os-remote-consoles", ADMIN | PROJECT_MEMBER, "Use a server's screen or serial port."
)
LOOK_UP = Policy("os_compute_api:os-console-auth-tokens", ADMIN, "Find the server of a console's token.")
