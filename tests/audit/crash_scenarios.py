from cloudsite.audit.queries.report import audit
from cloudsite.audit.workflows import Repair, WatchForRestores
from cloudsite.core.policy import SYSTEM
from compute.actions import lifecycle
from compute.models import Mark
from compute.policies import servers as policies
from compute.store import restore_counters, restore_holds
from compute.workflows.server import begin
from placement import service as placement
from tests.kit.compute import compute, delete, record
from tests.kit.crashes import OutOfTime, closing_check, scenario
from tests.kit.operations import start_round


def begin_repair(server):
    placement.release(server)
    (finding,) = audit(SYSTEM).findings
    with lifecycle.changing(SYSTEM, server, policies.DELETE) as row:
        begin(SYSTEM, row, Repair, {"finding": finding.id, "hosts": [row.host]})


@scenario("audit.repair")
def repair_a_claim(member, boot):
    server = boot(member)
    begin_repair(server)
    try:
        yield
    except OutOfTime:
        delete(member, server)  # With the fault that the scene gave it.
        raise
    assert (record(server).status, bool(placement.holding(server).allocations)) == ("ACTIVE", True)


@scenario("audit.repair", "compute.delete")
def delete_in_mid_repair(member, boot):
    server = boot(member)
    begin_repair(server)
    yield lambda: compute(member).delete(f"/servers/{server}", status=204)
    assert not placement.holding(server).allocations


@scenario("audit.watch_for_restores")
def notice_a_cell_that_has_gone_back_in_time():
    restore_counters.exchange(restore_counters.compare(["cell1"]))
    Mark.objects.using("cell1").update(own=0)
    start_round(WatchForRestores)
    yield
    assert [name for name in ("default", "cell0", "cell1", "cell2") if restore_holds.is_on(name)] == ["cell1"]
    restore_holds.end("cell1")


@closing_check
def the_audit_is_clean():
    assert audit(SYSTEM).findings == []
