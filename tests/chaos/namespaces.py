"""Move the run into network and mount namespaces of its own, where it may drop packets and mount disks."""

import ctypes
import os

from tests.kit.netns import CLONE_NEWNET
from tests.ovn.central import run

CLONE_NEWNS = 0x00020000


def enter():
    """Call it before any thread starts. Returns whether it was allowed; if not, nothing has changed."""
    if os.geteuid() != 0 or ctypes.CDLL(None).unshare(CLONE_NEWNET | CLONE_NEWNS):
        return False
    run("mount", "--make-rprivate", "/")  # Or our mounts would show on the machine too.
    run("ip", "link", "set", "lo", "up")
    return True
