from datetime import timedelta
from uuid import UUID

import pytest
from django.utils import timezone

from compute.models import InstanceMapping, Quota
from compute.store.mappings import mark_deleted
from compute.store.servers import update_server
from compute.workflows.deletion import RECLAIM_INTERVAL, Reclaim
from placement import service as placement
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.operations import reconcile, run_operations


@pytest.fixture
def server(member, boot, set_option):
    """A soft-deleted one."""
    set_option(RECLAIM_INTERVAL, 3600)
    server = boot(member)
    assert queued_for_delete(server) is False
    delete(member, server)
    return server


def queued_for_delete(server):
    return InstanceMapping.objects.get(uuid=server).queued_for_delete


def test_a_soft_deleted_server_is_hidden_and_keeps_its_claim_until_restored(member, server):
    addresses = show(member, server)["addresses"]
    assert show(member, server)["status"] == "SOFT_DELETED"
    assert compute(member).get("/servers").json() == {"servers": []}
    assert queued_for_delete(server) is True
    assert placement.holding(server).allocations

    act(member, server, "restore")
    [listed] = compute(member).get("/servers/detail").json()["servers"]
    assert (listed["status"], listed["addresses"]) == ("ACTIVE", addresses)
    assert queued_for_delete(server) is False
    check_books()


def test_force_delete_does_not_wait_for_the_interval(member, server):
    act(member, server, "forceDelete")
    compute(member).get(f"/servers/{server}", status=404)
    act(member, server, "restore", status=404)
    check_books()


def test_a_server_is_reclaimed_only_after_the_interval(member, server):
    cell = record(server).cell
    reconcile(Reclaim, cell)
    run_operations()
    assert show(member, server)["status"] == "SOFT_DELETED"

    update_server(record(server), deleted_at=timezone.now() - timedelta(hours=2))
    reconcile(Reclaim, cell)
    run_operations()
    compute(member).get(f"/servers/{server}", status=404)
    check_books()


def test_a_restore_needs_quota(member, server, boot):
    Quota.objects.create(project_id=member.project_id, resource="instances", limit=1)
    act(member, server, "restore", run=False)
    other = boot(member)
    assert show(member, server)["status"] == "SOFT_DELETED", "The boot took the quota first."
    assert "Quota exceeded" in act(member, server, "restore", status=403).text
    assert show(member, other)["status"] == "ACTIVE"
    check_books()


def test_a_late_write_from_the_delete_does_not_undo_a_restore(member, server):
    deletion = record(server).action_id
    act(member, server, "restore")
    mark_deleted(UUID(server), deletion)
    assert queued_for_delete(server) is False


def test_a_server_that_never_ran_is_deleted_for_good(member, server, boot):
    building = boot(member, run=False)
    delete(member, building)
    compute(member).get(f"/servers/{building}", status=404)


def test_only_a_soft_deleted_server_can_be_restored(member, boot):
    assert "vm_state active" in act(member, boot(member), "restore", status=409).text
