from cloudsite.core.db import CONTROL
from cloudsite.core.models import Operation, Process
from cloudsite.core.operations.models import after
from cloudsite.core.operations.purging import DAY
from cloudsite.core.workflows import PurgeOperations
from tests.kit.crashes import scenario
from tests.kit.hosts import enter_worker
from tests.kit.operations import start_round


@scenario("core.purge")
def purge_old_work_and_dead_processes():
    work = Operation.objects.using(CONTROL).filter(kind="some.work")
    for subject, days in (("old", 365), ("recent", 1)):
        work.create(kind="some.work", subject=subject, run_at=after(0), finished_at=after(-days * DAY))
    enter_worker("live"), enter_worker("dead")
    Process.objects.filter(name="dead").update(heartbeat_at=after(-365 * DAY))
    start_round(PurgeOperations)
    yield
    assert [operation.subject for operation in work] == ["recent"]
    assert [process.name for process in Process.objects.all()] == ["live"]
    work.delete(), Process.objects.all().delete()
