"""Running PostgreSQL from a root process, which PostgreSQL itself refuses to be."""

import os
import pwd
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from cloudsite.local.errors import LocalError


def hand_over(directory: Path) -> list[str]:
    """Give `directory` to an ordinary user. Return the prefix that runs a command as that user."""
    if os.geteuid() != 0:
        return []
    for owner, prefix in _ways():
        if shutil.which(prefix[0]) and _can_reach(prefix, directory) and _chown(directory, owner):
            return prefix
    raise LocalError(
        f"PostgreSQL does not run as root, and no other user can reach {directory}. "
        "Run as an ordinary user, or install util-linux and choose a folder under /tmp."
    )


def _ways() -> Iterator[tuple[int, list[str]]]:
    """The owner and prefix to try, least privileged first."""
    users = {user.pw_name: user for user in pwd.getpwall()}
    if user := users.get("postgres") or users.get("nobody"):
        become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        yield user.pw_uid, become
        # Below a folder such as /root, the user needs leave to pass through it.
        # Containers usually have only the second capability.
        for capability in ("dac_read_search", "dac_override"):
            grant = [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"]
            yield user.pw_uid, [*become, *grant]
    yield 0, ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def _chown(directory: Path, owner: int) -> bool:
    if directory.stat().st_uid == owner:
        return True
    try:
        for path in [*directory.rglob("*"), directory]:
            os.lchown(path, owner, -1)
    except OSError:
        return False
    return True


def _can_reach(prefix: list[str], directory: Path) -> bool:
    probe = subprocess.run([*prefix, "ls", "-d", directory], capture_output=True, check=False, cwd="/")
    return probe.returncode == 0
