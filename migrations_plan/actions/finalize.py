"""End an upgrade: from here on the release before cannot start."""

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.fleet.membership import ADMISSION_LOCK
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.actions import backfills
from migrations_plan.errors import Blocked
from migrations_plan.store import cloud_state


def finalize(caller: Caller) -> list[str]:
    """Returns the data migrations that the workers have been set to finish."""
    caller.require(policies.ADVANCE)
    step = f"finalise release {RELEASE}"
    cloud = cloud_state.progress()
    if cloud is None:
        raise Blocked(step, ["The control database has no tables. Run `upgrade expand`."])
    databases = cloud_state.databases(cloud)
    with transaction(CONTROL):
        lock(ADMISSION_LOCK)  # No old process can slip in between the check and the change.
        if blockers := gates.finalizing(cloud, cloud_state.processes(), databases):
            raise Blocked(step, blockers)
        cloud_state.record("finalized", RELEASE)
    unfinished = [
        name for name, counts in cloud_state.remaining(databases).items() if set(counts.values()) - {0}
    ]
    for name in unfinished:
        backfills.start(caller, name)
    cloud_state.record_if_converted()
    return unfinished
