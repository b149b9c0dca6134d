"""Snapshots, backups and shelving."""

from cloudsite.core.operations.execution import Execution
from cloudsite.images import service as image_service
from compute.actions.shelving import OFFLOAD_AT_ONCE
from compute.models import RequestSpec
from compute.store import simulated_faults as faults
from tests.compute.actions.looking import (
    change_host,
    claimed_ram,
    guest,
    host_of,
    images_of,
    neighbour_of,
    used_ram,
)
from tests.kit.compute import act, check_books, delete, record, show
from tests.kit.operations import run_operations, unfinished


def test_a_snapshot_is_an_image_that_boots(member, boot):
    server = boot(member)
    image = act(member, server, "createImage", {"name": "copy", "metadata": {"a": "1"}}).json()["image_id"]
    shown = member.get(f"/image/v2/images/{image}", status=200).json()
    assert (shown["status"], shown["a"], shown["image_type"]) == ("active", "1", "snapshot")
    assert record(boot(member, imageRef=image)).status == "ACTIVE"
    assert (
        "/images/" in act(member, server, "createImage", {"name": "old"}, version="2.44").headers["Location"]
    )


def test_a_failed_or_refused_snapshot_leaves_no_image(member, boot):
    server = boot(member)
    faults.inject(host_of(server), "snapshot")
    act(member, server, "createImage", {"name": "failed"}, run=False)
    act(member, server, "createImage", {"name": "refused"}, status=409)
    assert (record(server).status, images_of(server)) == ("ACTIVE", [])


def test_backups_rotate_within_their_own_series(member, boot):
    server, other = boot(member), boot(member)
    act(member, other, "createBackup", {"name": "other", "backup_type": "daily", "rotation": 2})
    for name, series in (("week", "weekly"), ("mon", "daily"), ("tue", "daily"), ("wed", "daily")):
        act(member, server, "createBackup", {"name": name, "backup_type": series, "rotation": 2})
    assert [name for name, _ in images_of(server)] == ["week", "tue", "wed"]
    assert images_of(other) == [("other", "active")]


def test_a_shelved_server_keeps_its_quota_and_addresses_and_returns_from_its_image(member, boot, image):
    server = boot(member)
    before, ram = show(member, server), used_ram(member)
    act(member, server, "shelve")
    assert (record(server).status, claimed_ram(server), used_ram(member)) == ("SHELVED_OFFLOADED", 0, ram)
    assert images_of(server) == [("web-shelved", "active")]
    check_books()
    shelf = record(server).shelf_image_id

    act(member, server, "unshelve")
    after = show(member, server)
    assert all(after[key] == before[key] for key in ("status", "addresses", "image"))
    assert (guest(server).image_id, images_of(server)) == (shelf, [])
    check_books()


def test_a_server_can_be_left_on_its_host_until_an_admin_offloads_it(member, admin, boot, set_option):
    set_option(OFFLOAD_AT_ONCE, False)
    server = boot(member)
    act(member, server, "shelve")
    assert record(server).status == "SHELVED"
    act(member, server, "unshelve", {"availability_zone": "nova"}, status=409)
    act(member, server, "unshelve")
    assert (record(server).status, images_of(server)) == ("ACTIVE", [])
    act(member, server, "shelve")
    act(admin, server, "shelveOffload")
    delete(member, server)
    assert images_of(server) == []
    check_books()


def test_a_server_whose_image_was_deleted_is_not_offloaded(member, boot):
    server = boot(member)
    act(member, server, "shelve", run=False)
    run_operations(until=lambda: record(server).shelf_image_id)
    image_service.discard(record(server).shelf_image_id)
    run_operations()
    assert record(server).status == "ACTIVE"
    check_books()


def test_unshelving_can_unpin_the_zone_and_name_a_host(member, admin, boot):
    server = boot(member, availability_zone="nova")
    other = neighbour_of(server)
    act(member, server, "shelve")
    act(member, server, "unshelve", {"availability_zone": "nowhere"}, status=400)
    act(member, server, "unshelve", {"host": other.name}, status=403)
    act(admin, server, "unshelve", {"host": other.name, "availability_zone": None})
    assert (host_of(server), show(member, server)["pinned_availability_zone"]) == (other, None)
    assert RequestSpec.objects.get(pk=server).availability_zone is None


def test_a_failed_unshelve_keeps_the_image_and_takes_no_claim(member, admin, boot):
    server = boot(member)
    first, second = host_of(server), neighbour_of(server)
    act(member, server, "shelve")
    change_host(admin, first, status="disabled")
    faults.inject(second, "spawn")
    act(member, server, "unshelve")
    change_host(admin, second, status="disabled")
    act(member, server, "unshelve")
    assert (record(server).status, len(images_of(server))) == ("SHELVED_OFFLOADED", 1)
    assert "No valid host" in record(server).fault["message"]
    check_books()


def test_a_worker_that_wakes_in_an_old_unshelve_spares_the_next_image(member, boot):
    server = boot(member)
    act(member, server, "shelve")
    act(member, server, "unshelve", run=False)
    run_operations(until=lambda: unfinished(step="finish"))
    frozen = Execution(unfinished(step="finish")[0], "frozen")
    run_operations()
    act(member, server, "shelve")
    frozen.advance()
    assert images_of(server) == [("web-shelved", "active")]


def test_a_snapshot_takes_the_type_that_its_metadata_gives(member, boot):
    wanted = {"name": "copy", "metadata": {"image_type": "golden"}}
    image = act(member, boot(member), "createImage", wanted).json()["image_id"]
    assert member.get(f"/image/v2/images/{image}", status=200).json()["image_type"] == "golden"
