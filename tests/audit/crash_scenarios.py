from cloudsite.audit.queries.report import audit
from cloudsite.audit.workflows import Repair
from cloudsite.core.policy import SYSTEM
from compute.actions import lifecycle
from compute.policies import servers as policies
from placement import service as placement
from tests.kit.compute import compute, delete, record
from tests.kit.crashes import OutOfTime, closing_check, scenario


def begin_repair(server):
    placement.release(server)
    (finding,) = audit(SYSTEM).findings
    with lifecycle.changing(SYSTEM, server, policies.DELETE) as row:
        lifecycle.begin(SYSTEM, row, Repair, {"finding": finding.id, "hosts": [row.host]})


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


@closing_check
def the_audit_is_clean():
    assert audit(SYSTEM).findings == []
