"""Seeing, retrying and cancelling work, in the console and in the API."""

from cloudsite.core.db import CONTROL
from cloudsite.core.operations import actions
from cloudsite.core.operations.execution import after
from cloudsite.core.operations.models import Operation
from compute.store import simulated_faults as faults
from tests.console.visiting import Visitor
from tests.kit.compute import act, check_books, record, show
from tests.kit.operations import run_operations, run_step, unfinished


def listed(admin, query):
    return admin.get(f"/cloudsite/v1/operations?{query}", status=200).json()["operations"]


def test_work_is_found_by_its_request_and_its_data_is_never_shown(admin, member, boot):
    server = boot(member, name="web")
    request = act(member, server, "os-stop", run=False)["X-OpenStack-Request-Id"]
    Operation.objects.using(record(server).cell).filter(request_id=request).update(data={"x": "hunter2"})
    (work,) = listed(admin, f"about={request}")
    assert (work["kind"], work["condition"], work["user_id"]) == ("compute.stop", "waiting", member.user_id)
    shown = Visitor(admin).whole("/operations", q=request)
    assert "compute.stop" in shown and "by demo" in shown
    assert "hunter2" not in shown + str(work)


def test_work_that_nobody_takes_up_is_overdue_and_needs_attention(admin, boot):
    server = boot(admin, run=False)
    actions.unfinished(record(server).cell).update(run_at=after(-60))
    assert [each["kind"] for each in listed(admin, "condition=overdue")] == ["compute.spawn"]
    assert "1 operation overdue" in Visitor(admin).panel("attention")


def test_retry_cuts_a_back_off_short_and_cancel_undoes_the_work(admin, boot, hosts):
    server = boot(admin, name="db", host="cell1-host1")
    faults.inject(hosts["cell1-host1"], "shut_down", times=1)
    act(admin, server, "os-stop", run=False)
    run_step(*unfinished())
    actions.unfinished("cell1").update(run_at=after(600))
    (work,) = listed(admin, "condition=retrying")
    Visitor(admin).do("retry-operation", work["id"])
    assert unfinished(run_at__lte=after(0))
    assert "Cancel compute.stop of db?" in Visitor(admin).get("/do/cancel-operation", id=work["id"]).text
    Visitor(admin).do("cancel-operation", work["id"])
    run_operations()
    assert show(admin, server)["status"] == "ACTIVE"
    check_books()
    for verb, reason in (("retry", "Ask for the action again"), ("cancel", "It has ended")):
        assert reason in admin.post(f"/cloudsite/v1/operations/{work['id']}/{verb}", status=409).text
    assert not unfinished()


def test_repeatable_work_that_failed_starts_afresh_once(admin):
    failed = actions.start("upgrade.backfill", "create_incomplete_consumers", database=CONTROL, data={"a": 1})
    Operation.objects.using(CONTROL).update(state="failed", finished_at=after(0))
    for _ in range(2):
        admin.post(f"/cloudsite/v1/operations/control:{failed.pk}/retry", status=202)
    assert [(each.subject, each.data) for each in unfinished()] == [(failed.subject, {})]


def test_routine_upkeep_is_not_listed_and_cannot_be_cancelled(admin):
    upkeep = actions.start("identity.purge", "identity.purge", database=CONTROL)
    assert listed(admin, "") == []
    admin.post(f"/cloudsite/v1/operations/control:{upkeep.pk}/cancel", status=409)
