from cloudsite.core.policy import SYSTEM
from compute.actions import recoveries
from compute.workflows.recovery import CONFIRM_SECONDS
from tests.kit.authorisation import ADMINS, scene
from tests.kit.failures import PROTECTED, add_host_with_bmc, kill, recover


@scene("/cloudsite/v1")
def host_failures(admin, boot, set_option):
    set_option(CONFIRM_SECONDS, 0)
    host = add_host_with_bmc("doomed")
    for metadata in (PROTECTED, {}):
        boot(admin, host=host.name, metadata=metadata)
    kill(host)
    recover()
    recoveries.pause(SYSTEM, host=host.name)
    recoveries.pause(SYSTEM, cell=host.cell)
    return {"name": host.name}


PAUSE = {"pause": {"reason": "New switches"}}

host_failures.case("GET /recoveries?cell=cell1&host={name}&limit=5", ADMINS)
host_failures.case("GET /recovery-capacity?cell=cell1", ADMINS)
host_failures.case("GET /hosts/{name}/recovery", ADMINS)
host_failures.case("POST /hosts/{name}/recovery/pause", ADMINS, PAUSE)
host_failures.case("DELETE /hosts/{name}/recovery/pause", ADMINS)
host_failures.case("POST /cells/{name}/recovery/pause", ADMINS, PAUSE, name="cell1")
host_failures.case("DELETE /cells/{name}/recovery/pause", ADMINS, name="cell1")
