"""Tell Compute that some server's security rules may have changed."""

from cloudsite.core.db import CONTROL, on_commit
from cloudsite.core.operations import actions as operations

RULES_LISTENER = "compute.announce_rules"


def announce() -> None:
    """After the commit, so that changes do not queue for the listener's one row. Compute also polls."""
    on_commit(CONTROL, lambda: operations.wake(CONTROL, subject=RULES_LISTENER))
