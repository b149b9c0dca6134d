"""What the audit must not call a fault, and must not touch."""

import io
import json
from uuid import uuid4

import pytest
from django.core.management import call_command

from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from cloudsite.network.models import Port
from compute.drivers.simulator import MIGRATION_SECONDS
from compute.models import SimulatedGuest
from compute.store import simulated_faults as faults
from compute.store.holdings.claim import Claim
from placement import service as placement
from tests.baremetal import building as metal
from tests.kit.compute import act, check_books, delete, record
from tests.kit.migrations import migrate
from tests.kit.operations import run_operations, run_step, unfinished


def manage(*arguments):
    output, status = io.StringIO(), 0
    try:
        call_command("audit", *arguments, stdout=output)
    except SystemExit as exit:
        status = exit.code
    return status, output.getvalue()


def test_work_in_flight_is_no_fault_after_any_step(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 0)
    moved, deleted = boot(admin), boot(admin)
    migrate(admin, moved)
    delete(admin, deleted, run=False)
    boot(admin, run=False)
    metal.make_node()
    metal.ask(metal.ironic(admin))
    assert audit(SYSTEM).in_flight == 3
    while work := unfinished():
        run_step(work[0])
        assert audit(SYSTEM).findings == []
    assert (audit(SYSTEM).servers, audit(SYSTEM).in_flight) == (3, 0)


def test_work_that_begins_and_ends_within_one_look_is_no_fault(admin, boot, set_option, monkeypatch):
    set_option(MIGRATION_SECONDS, 0)
    moved, deleted = boot(admin), boot(admin)
    read_claims, pending = Claim.read, [True]

    def read_claims_and_fall_behind(*arguments):
        read_claims(*arguments)
        if pending and pending.pop():
            migrate(admin, moved)
            delete(admin, deleted)
            boot(admin)

    monkeypatch.setattr(Claim, "read", read_claims_and_fall_behind)
    report = audit(SYSTEM)
    assert (report.findings, report.in_flight) == ([], 3)


def test_a_down_cell_is_named_and_nothing_in_it_is_judged(fragile_cloud, admin, boot):
    boot(admin, host="cell2-host1")
    placement.release(visible := boot(admin, host="cell1-host1"))
    with fragile_cloud.outage("cell2", "stopped"):
        report = audit(SYSTEM)
    assert [(gap.kind, gap.name) for gap in report.unchecked] == [("cell", "cell2")]
    assert [each.subject for each in report.findings] == [visible]


def test_a_silent_host_is_named_and_what_may_be_the_only_guest_is_kept(admin, boot, hosts):
    boot(admin, host="cell1-host1")
    SimulatedGuest.objects.using("cell1").update(host="cell1-host2")
    faults.inject(hosts["cell1-host1"], faults.EVERY_CALL, faults.Effect.UNREACHABLE)
    status, said = manage()
    assert (status, "Not checked: host cell1-host1" in said, "Faults: none" in said) == (4, True, True)


def test_other_services_consumers_and_ports_are_left_alone(admin, boot, hosts, network):
    server, host, pool = boot(admin, host="cell1-host1"), str(hosts["cell1-host1"].uuid), str(uuid4())
    placement.ensure_provider(pool, "pool", {"DISK_GB": placement.Stock(100), "VGPU": placement.Stock(1)})
    for kind, provider in (("VOLUME", host), (None, host), ("INSTANCE", pool)):
        owner = placement.Owner("theirs", "theirs", kind)
        placement.claim(placement.Claim(str(uuid4()), {provider: {"DISK_GB": 1}}, owner))
    owner = placement.holding(server).owner
    placement.amend(server, owner, add={pool: {"VGPU": 1}})
    port = {"network_id": network, "device_id": str(uuid4()), "device_owner": "compute:nova"}
    admin.post("/network/v2.0/ports", {"port": port}, status=201)
    assert audit(SYSTEM).findings == []

    placement.amend(server, owner, remove={host: {"VCPU": 1}})
    assert manage("--repair", "--yes")[0] == 0
    assert (placement.holding(server).allocations[pool], Port.objects.count()) == ({"VGPU": 1}, 2)


@pytest.mark.parametrize("run", [False, True], ids=["under way", "done"])
def test_a_delete_after_the_preview_is_not_undone(member, boot, run):
    placement.release(server := boot(member))
    (finding,) = audit(SYSTEM).findings
    delete(member, server, run=run)
    assert [each.result for each in repair(SYSTEM, [finding.id])] == ["gone"]
    run_operations()
    check_books()


def test_the_command_previews_and_asks_first(member, boot, monkeypatch):
    placement.release(server := boot(member))
    act(member, boot(member), "os-stop")
    for answer, status, ending in (("n\n", 3, "Nothing was changed"), ("y\n", 0, "Faults: none")):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        ended, said = manage("--repair")
        assert (ended, ending in said.splitlines()[-1]) == (status, True)
        assert f"Repair: Claim its flavor on {record(server).host} alone." in said
    assert json.loads(manage("--json")[1]) == {
        "findings": [],
        "unchecked": [],
        "servers": 2,
        "in_flight": 0,
        "ovn": None,
    }


def test_the_api_repairs_only_the_findings_that_it_is_given(admin, boot):
    for _ in range(2):
        placement.release(boot(admin))
    first, second = admin.get("/cloudsite/v1/audit", status=200).json()["audit"]["findings"]
    repairs = admin.post("/cloudsite/v1/audit/repairs", {"findings": [first["id"]]}, status=200).json()
    assert repairs == {"repairs": [{"id": first["id"], "result": "repaired", "reason": ""}]}
    assert admin.get("/cloudsite/v1/audit", status=200).json()["audit"]["findings"] == [second]
