"""A network namespace that has only loopback, for suites that name addresses beyond this machine."""

import os


def isolated(*command):
    """The command line that runs `command` in one. The user stays the same, as PostgreSQL needs."""
    as_user = () if os.geteuid() == 0 else ("--map-current-user", "--keep-caps")
    return ["unshare", *as_user, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "isolated", *command]
