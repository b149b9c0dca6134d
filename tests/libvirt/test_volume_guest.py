"""Linux guests write to volumes on `up --libvirt`, driven over HTTP. Each back end's tests share a guest."""

from contextlib import contextmanager

import pytest

from cloudsite.volumes.drivers.protocol import GIB
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left
from tests.libvirt.servers import HOST, upload
from tests.libvirt.volume_cloud import cloud_with_storage
from tests.libvirt.volume_servers import Cinder, VolumeServer
from tests.libvirt.with_volumes import secrets_on

pytestmark = [pytest.mark.libvirt, pytest.mark.extended, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def real_cloud(lab, ceph):
    settings = {"CLOUDSITE_SURVEY_INTERVAL": "1", "CLOUDSITE_VOLUME_DETACH_SECONDS": "6"}
    with cloud_with_storage(lab, ceph, "--postgres", settings=settings) as cloud:
        yield cloud


@pytest.fixture(scope="module")
def linux_image(real_cloud, linux):
    return upload(real_cloud.admin, linux)


@pytest.fixture(scope="module", params=["local", "ceph"], ids=["directory", "ceph"])
def cinder(request, real_cloud):
    return Cinder(real_cloud.admin, request.param)


@pytest.fixture(scope="module")
def server(real_cloud, lab, cinder, linux_image):
    """On Ceph it boots from a volume, and beside the directory it has a local root disk."""
    if cinder.type == "ceph":
        root = {"source_type": "image", "uuid": linux_image, "destination_type": "volume", "volume_size": 1}
        mapping = [{**root, "boot_index": 0, "volume_type": cinder.type}]
        server = VolumeServer(real_cloud, lab, cinder, "", block_device_mapping_v2=mapping)
    else:
        server = VolumeServer(real_cloud, lab, cinder, linux_image)
    yield server
    server.admin.delete_server(server.id)
    for machine in lab.machines:
        assert_nothing_left(machine, server.id)


@pytest.fixture
def written(server, cinder):
    """An attached volume, on which the guest has written "first"."""
    volume = server.attach(cinder.create())
    assert server.shell.write(volume, "first")
    return volume


@contextmanager
def powered_off(server, ceph):
    """The server's host, which is forced down meanwhile."""
    machine, admin, services = server.machine, server.admin, "/compute/v2.1/os-services"
    found = admin.get(services, params={"host": server.get()["server"][HOST]}, version="2.96", expect=200)
    path = f"{services}/{found.json()['services'][0]['id']}"
    machine.power_off()
    try:
        admin.put(path, json={"forced_down": True}, version="2.96", expect=200)
        yield
    finally:
        machine.reboot()
        ceph.serve(machine)
        admin.put(path, json={"forced_down": False}, version="2.96", expect=200)


def test_the_bytes_outlast_a_detach_and_are_in_a_larger_clone(server, cinder, written):
    keys = secrets_on(server.machine)
    server.detach(written)
    assert not server.shell.sees(written)
    assert len(keys - secrets_on(server.machine)) == (1 if cinder.type == "ceph" else 0)

    clone = server.attach(cinder.create(2, source_volid=written))
    assert (server.shell.read(clone), server.shell.size(clone)) == ("first", 2 * GIB)

    cinder.act(written, "os-update_readonly_flag", readonly=True)
    server.attach(written)
    assert not server.shell.write(written, "second")
    assert server.shell.read(written) == "first"


def test_a_guest_has_its_latest_bytes_after_a_snapshot_and_a_hard_reboot(server, cinder, written):
    snapshot = cinder.snapshot(written)
    assert server.shell.write(written, "second")
    server.wait_for("ACTIVE")
    server.reboot()
    clone = server.attach(cinder.create(snapshot_id=snapshot))
    assert (server.shell.read(written), server.shell.read(clone)) == ("second", "first")


def test_a_guest_sees_its_volume_grow(server, cinder, written):
    cinder.act(written, "os-extend", new_size=3)
    cinder.wait(written, "in-use")
    eventually(lambda: server.shell.size(written) == 3 * GIB, "the guest to see the new size")
    assert (server.shell.read(written), cinder.messages(written)) == ("first", "")


def test_a_guest_that_ignores_a_detach_keeps_the_volume_until_it_is_asked_again(server, cinder, written):
    interrupt = "/sys/firmware/acpi/interrupts/gpe01"  # By which it hears of a change in a PCI slot.
    assert server.shell.run(f"echo disable >{interrupt}; echo $?") == "0"
    server.detach(written, until="in-use")
    assert "did not let go" in cinder.messages(written)
    assert server.shell.write(written, "second")

    server.shell.run(f"echo enable >{interrupt}")
    server.detach(written)
    assert not server.shell.sees(written)


def test_the_bytes_outlast_a_live_migration_and_an_evacuation(ceph, server, written):
    boots, has_local_root = server.boots, bool(server.get()["server"]["image"])
    server.move()
    assert server.shell.read(written) == "first"
    assert server.shell.write(written, "second")
    assert server.boots == boots
    failed = server.machine
    assert any(failed.storage.glob(f"{server.id}.*/root.qcow2")) == has_local_root

    with powered_off(server, ceph):
        server.admin.post(f"{server.path}/action", json={"evacuate": {}}, version="2.94", expect=200)
        server.wait_for("ACTIVE")
        assert server.shell.read(written) == "second"
        assert server.shell.write(written, "third")  # On Ceph, this takes the dead guest's lock.
    assert server.boots == (1 if has_local_root else boots + 1)  # It counts them on its root disk.

    eventually(lambda: not any(failed.storage.glob(f"{server.id}.*")), "the old guest to go")
    assert server.shell.read(written) == "third"
