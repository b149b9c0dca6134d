"""End an upgrade: from here on the release before cannot start."""

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.fleet.membership import ADMISSION_LOCK
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.policy import Caller
from migrations_plan import gates, policies
from migrations_plan.actions import backfills
from migrations_plan.errors import Blocked
from migrations_plan.queries import survey


def finalize(caller: Caller) -> list[str]:
    """Returns the data migrations that the workers have been set to finish."""
    caller.require(policies.ADVANCE)
    step = f"finalise release {RELEASE}"
    cloud = survey.reached()
    if cloud is None:
        raise Blocked(step, ["The control database has no tables. Run `upgrade expand`."])
    databases = survey.databases(cloud)
    with transaction(CONTROL):
        lock(ADMISSION_LOCK)  # No old process can slip in between the check and the change.
        if blockers := gates.finalizing(cloud, survey.processes(), databases):
            raise Blocked(step, blockers)
        CloudRelease.objects.filter(finalized__lt=RELEASE).update(finalized=RELEASE)
    unfinished = [name for name, counts in survey.remaining(databases).items() if set(counts.values()) - {0}]
    for name in unfinished:
        backfills.start(caller, name)
    backfills.certify()
    return unfinished
