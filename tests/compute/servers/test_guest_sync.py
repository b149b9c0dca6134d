from uuid import UUID, uuid4

import pytest

from compute.drivers import Guest, Size
from compute.models import Host
from compute.states import Power
from compute.store.drivers import driver_for
from compute.workflows.guest_sync import StartGuestSyncs, SyncGuests
from compute.workflows.server import guest_of
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.operations import reconcile, run_operations, unfinished


@pytest.fixture
def server(admin, boot):
    return boot(admin, host="cell1-host1")


@pytest.fixture
def driver(hosts):
    return driver_for(hosts["cell1-host1"])


def sync_guests():
    reconcile(StartGuestSyncs, "cell1")
    run_operations(kind=SyncGuests.kind)


def test_a_guest_that_stops_by_itself_makes_its_server_shutoff(admin, server, driver):
    driver.power_off(UUID(server))
    sync_guests()
    shown = show(admin, server)
    assert (shown["status"], shown["OS-EXT-STS:power_state"]) == ("SHUTOFF", Power.SHUTDOWN)
    newest = compute(admin).get(f"/servers/{server}/os-instance-actions").json()["instanceActions"][0]
    assert (newest["action"], newest["user_id"]) == ("stop", "cloudsite")


def test_a_server_whose_guest_has_vanished_is_in_error(admin, server, driver):
    driver.destroy(UUID(server))
    sync_guests()
    assert "missing" in show(admin, server)["fault"]["message"]


def test_a_server_with_a_task_is_left_to_its_workflow(admin, server, driver):
    act(admin, server, "reboot", {"type": "HARD"}, run=False)
    driver.power_off(UUID(server))
    SyncGuests.start_on("cell1", "cell1-host1")
    run_operations(kind=SyncGuests.kind)
    assert record(server).state == "active"


def test_a_guest_deleted_while_its_host_was_down_goes_when_the_host_returns(admin, server, driver):
    Host.objects.using("cell1").update(forced_down=True)
    delete(admin, server)
    sync_guests()
    assert driver.observe(UUID(server))
    Host.objects.using("cell1").update(forced_down=False)
    sync_guests()
    check_books()


def test_a_second_copy_of_a_guest_is_destroyed_and_the_real_one_kept(server, hosts):
    driver_for(hosts["cell1-host2"]).spawn(guest_of(record(server)))
    sync_guests()
    check_books()


def test_a_servers_only_guest_is_kept_even_on_the_wrong_host(server, driver, hosts):
    other = driver_for(hosts["cell1-host2"])
    other.spawn(guest_of(record(server)))
    driver.destroy(UUID(server))
    sync_guests()
    assert other.observe(UUID(server)).power == Power.RUNNING


def test_a_guest_that_the_cell_never_knew_is_left_alone(driver):
    stranger = Guest(uuid4(), "theirs", "theirs", "project", Size(1, 512, 1), "image")
    driver.spawn(stranger)
    sync_guests()
    assert driver.observe(stranger.uuid).power == Power.RUNNING


def test_simulated_hosts_that_agree_with_their_cell_get_no_guest_sync(server):
    reconcile(StartGuestSyncs, "cell1")
    assert unfinished() == []
