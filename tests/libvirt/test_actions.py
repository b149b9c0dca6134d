"""One pass through each action that replaces or moves a guest, on real hosts. The guest is a boot sector."""

import pytest

from compute.drivers.libvirt.connection import connect
from compute.workflows.guest_sync import StartGuestSyncs
from compute.workflows.server import SHUTDOWN_SECONDS
from tests.kit.compute import act, compute, record, show
from tests.kit.hosts import enter_worker
from tests.kit.operations import reconcile, run_operations
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left

pytestmark = pytest.mark.libvirt


@pytest.fixture
def server(real_hosts, admin, boot_anywhere, set_option):
    set_option(SHUTDOWN_SECONDS, 0)  # A boot sector takes no notice of its power button.
    enter_worker()
    return boot_anywhere(admin, host="real1", networks="none")  # The Linux guest's moves have ports.


@pytest.fixture
def runs_only_on(admin, lab):
    def check(server, host, image="hello"):
        shown = show(admin, server)
        assert (shown["status"], shown["OS-EXT-SRV-ATTR:host"]) == ("ACTIVE", host), shown.get("fault")

        def greeted():
            said = act(admin, server, "os-getConsoleOutput", {}, status=200, run=False).json()["output"]
            return said.endswith(f"Cloudsite booted {image}.\n")

        eventually(greeted, "the guest's greeting")
        (other,) = set(lab.machines) - {lab.machine(host)}
        assert_nothing_left(other, server)

    return check


def test_a_rebuild_boots_another_image(admin, server, images, runs_only_on):
    act(admin, server, "rebuild", {"imageRef": images[1]})
    runs_only_on(server, "real1", "hello-alt")


def test_a_reverted_resize_and_a_confirmed_migration_each_leave_one_guest(admin, server, lab, runs_only_on):
    def memory_mb():
        return connect(lab.machine(record(server).host).uri).lookupByUUIDString(server).maxMemory() // 1024

    act(admin, server, "resize", {"flavorRef": "2"})
    assert (show(admin, server)["status"], memory_mb()) == ("VERIFY_RESIZE", 2048)
    act(admin, server, "revertResize")
    runs_only_on(server, "real1")
    assert memory_mb() == 512

    act(admin, server, "migrate")
    act(admin, server, "confirmResize", status=204)
    runs_only_on(server, "real2")


def test_an_evacuated_server_runs_elsewhere_and_its_old_guest_goes_when_the_host_returns(
    admin, server, real_hosts, lab, runs_only_on
):
    def force_down(down):
        compute(admin).put(f"/os-services/{real_hosts[0].service_uuid}", {"forced_down": down}, status=200)

    lab.machine("real1").reboot()
    force_down(True)
    act(admin, server, "evacuate", {}, version="2.94", status=200)
    force_down(False)
    reconcile(StartGuestSyncs, "cell1")
    run_operations()
    runs_only_on(server, "real2")


def test_a_shelved_server_leaves_its_host_and_comes_back(admin, server, lab, runs_only_on):
    act(admin, server, "shelve")
    assert show(admin, server)["status"] == "SHELVED_OFFLOADED"
    assert_nothing_left(lab.machine("real1"), server)
    act(admin, server, "unshelve")
    runs_only_on(server, record(server).host)


def test_a_snapshot_of_a_running_server_boots(admin, server, boot_anywhere, runs_only_on):
    image = act(admin, server, "createImage", {"name": "copy"}).json()["image_id"]
    runs_only_on(server, "real1")
    runs_only_on(boot_anywhere(admin, imageRef=image, host="real2", networks="none"), "real2")
