"""Repair the findings that a preview showed. It needs no worker, so it can follow a restore."""

from collections.abc import Collection, Sequence

from django.utils import timezone

from cloudsite.audit import policies
from cloudsite.audit.actions import cells
from cloudsite.audit.diagnosis import diagnose
from cloudsite.audit.findings import Finding, Kind, Outcome, Result
from cloudsite.audit.queries import report
from cloudsite.audit.server_records import ServerRecords
from cloudsite.audit.store import control, lost_writes, servers, storage
from cloudsite.audit.store.server_records import scan
from cloudsite.audit.workflows import Repair, put_on_hold
from cloudsite.core.db import CONTROL, transaction, using_cell
from cloudsite.core.errors import CloudError, Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import LEASE
from cloudsite.core.policy import Caller
from compute.models import Server
from compute.states import Power, State, Task
from compute.store.servers import fault, update_server
from compute.workflows.deletion import Delete
from compute.workflows.server import begin


def repair(caller: Caller, ids: Sequence[str], *, without: Collection[str] = ()) -> list[Outcome]:
    """One outcome for each id. A finding that has changed in any way since its preview is left alone.

    The control database's hold ends even if the cells in `without` are down.
    """
    caller.require(policies.REPAIR)
    now = report.examine()
    outcomes = {id: Outcome(id, Result.GONE) for id in ids}
    # A hold comes first, and then Placement's sums, since every claim builds on them.
    order = [Kind.DATABASE_BEHIND, Kind.USAGE_WRONG, *Kind]
    for finding in sorted(now.report.findings, key=lambda each: order.index(each.kind)):
        if finding.id in outcomes:
            try:
                result = Result.REPAIRED if _repair(caller, finding, now, without) else Result.GONE
                outcomes[finding.id] = Outcome(finding.id, result)
            except CloudError as error:
                outcomes[finding.id] = Outcome(finding.id, Result.FAILED, error.message)
    return list(outcomes.values())


def end_needless_holds(caller: Caller) -> bool:
    """End the holds if an audit finds nothing else, and says whether it did."""
    findings = report.audit(caller).findings
    if any(each.kind is not Kind.ON_HOLD for each in findings):
        return False
    return all(each.result is Result.REPAIRED for each in repair(caller, [each.id for each in findings]))


def _repair(caller: Caller, finding: Finding, now: report.Examination, without: Collection[str]) -> bool:
    if finding.repair is None:
        raise Conflict("It has no automatic repair.")
    if mend := control.REPAIRS.get(finding.kind):
        with transaction(CONTROL):
            return mend(finding)
    if fault_of_disk := now.of_storage.get(finding.id):
        return storage.repair(fault_of_disk)
    if finding.kind is Kind.DATABASE_BEHIND:
        return put_on_hold(finding.subject)
    if finding.kind is Kind.ON_HOLD:
        cells.end_hold(finding.subject, report.examine(), without)
        return True
    if finding.kind is Kind.VOLUMES_ON_HOLD:
        cells.end_volume_hold(report.examine())
        return True
    if mend_cell := cells.REPAIRS.get(finding.kind):
        mend_cell(finding)
        return True
    records = now.suspects[finding.subject]
    if finding.kind is Kind.TASK_STUCK:
        return _end_task(caller, records)
    if records.rows and records.rows[0].state != State.DELETED:
        return _repair_living(caller, finding, records)
    return _repair_gone(caller, finding, records)


def _repair_gone(caller: Caller, finding: Finding, before: ServerRecords) -> bool:
    """No action begins on a server that is deleted or in no cell, so it needs no lock."""
    seen = scan([before.uuid], on_hosts=report.hosts_in([before]))
    records = seen.of(before.uuid)
    if records.work or finding not in diagnose(records, seen):
        return False
    if records.rows:
        with using_cell(records.rows[0].cell):
            servers.mend(finding.kind, Server.objects.get(uuid=records.uuid), records, seen)
    elif finding.kind is Kind.SERVER_UNRECORDED:
        lost_writes.adopt(caller, records, seen)
    else:
        servers.forget(records, finding.kind)
    return True


def _repair_living(caller: Caller, finding: Finding, records: ServerRecords) -> bool:
    with transaction(records.rows[0].cell):
        server = Server.objects.select_for_update().filter(uuid=records.uuid).first()
        if server is None or server.task or server.state == State.DELETED:
            return False
        data = {
            "finding": finding.id,
            "hosts": sorted(report.hosts_in([records])),
            "action_before": server.action_id,
        }
        operation = begin(caller, server, Repair, data, delay=LEASE.value)
    return bool(_run_here(operation).data.get("repaired"))


def _end_task(caller: Caller, records: ServerRecords) -> bool:
    (row,) = records.rows
    with transaction(row.cell):
        server = Server.objects.select_for_update().filter(uuid=records.uuid, task=row.task).first()
        if server is None or operations.unfinished(row.cell, subject=records.uuid).exists():
            return False
        if server.state == State.BUILDING and records.guests.get(str(server.host)) == Power.RUNNING:
            update_server(
                server, task=None, state=State.ACTIVE, power=Power.RUNNING, launched_at=timezone.now()
            )
            return True
        if server.task != Task.DELETING:
            state = State.ERROR if server.state == State.BUILDING else server.state
            update_server(server, task=None, state=state, fault=fault("The work on this server was lost."))
            return True
        operation = begin(caller, server, Delete, delay=LEASE.value)
    _run_here(operation)
    return True


def _run_here(operation: Operation) -> Operation:
    """It was queued with a delay, so workers take it only if this process cannot finish it."""
    operations.run_now(operation)
    if operation.finished_at is None:
        raise Conflict(f"A worker will finish it. {operation.error}".strip())
    if operation.error:
        raise Conflict(operation.error)
    return operation
