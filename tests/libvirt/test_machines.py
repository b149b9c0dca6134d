"""The hardware of real guests, apart from their firmware."""

import io
import struct
import subprocess
from dataclasses import replace
from functools import partial
from uuid import UUID, uuid4
from xml.etree.ElementTree import fromstring

import pycdlib
import pytest

from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as image_service
from cloudsite.images.models import Image
from cloudsite.volumes.drivers.protocol import GIB
from compute.drivers import DriverError, ImpossibleMachine, Rescue, Size, UnusableImage, machine
from compute.drivers.libvirt import host_hardware
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.devices import SPARE_PORTS
from compute.drivers.libvirt.markup import attribute
from compute.drivers.machine import (
    Bandwidth,
    Bus,
    Chipset,
    CpuLimits,
    DiskLimits,
    Firmware,
    Machine,
    NicModel,
    RandomDevice,
    SecureBoot,
    Topology,
    VideoModel,
)
from compute.workflows.attaching import DETACH_SECONDS
from compute.workflows.server import SHUTDOWN_SECONDS
from compute.workflows.storage import WatchStorage
from tests.compute.volumes.looking import told
from tests.images.building import uploaded
from tests.kit.compute import act, detach, record
from tests.kit.hosts import enter_worker
from tests.kit.operations import reconcile, run_operations
from tests.kit.volumes import make_volume
from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left, give_port, guest_from, migrate
from tests.libvirt.test_storage import greeted
from tests.libvirt.traffic_control import kernel_can_limit
from tests.libvirt.with_volumes import SHELL, Shell, Storage

pytestmark = pytest.mark.libvirt

PC, Q35 = Chipset.PC, Chipset.Q35


@pytest.fixture
def storage(real_hosts, member, share):
    return Storage(member, share)


@pytest.fixture
def upload(member):
    return lambda data, disk_format: uploaded(member.under("/image/v2"), data, disk_format=disk_format)["id"]


def built_as(image, size=None, **hardware):
    guest = guest_from(image)
    return replace(guest, size=size or guest.size, machine=Machine(**hardware))


def running(host, guest):
    return fromstring(connect(host.uri).lookupByUUIDString(str(guest.uuid)).XMLDesc())


def buses_of(host, guest):
    disks = running(host, guest).iterfind("devices/disk")
    return {attribute(each, "target", "dev"): attribute(each, "target", "bus") for each in disks}


def test_a_host_reports_the_hardware_that_it_has(here):
    # The lab's libvirt has no control groups.
    assert machine.TRAITS - here.describe().traits == {machine.CPU_LIMITS}


@pytest.mark.extended
def test_a_users_session_offers_no_limits(lab):
    connection = connect(lab.machines[0].session())
    assert machine.TRAITS - set(host_hardware.traits(connection, "qemu")) == {machine.CPU_LIMITS}


@pytest.mark.parametrize(
    ("chipset", "bus"),
    [(Q35, Bus.SCSI), *(pytest.param(PC, bus, marks=pytest.mark.extended) for bus in (Bus.SCSI, Bus.VIRTIO))],
)
def test_what_is_attached_later_matches_the_machine_and_moves_with_it(
    real_hosts, here, there, storage, member, network, image, chipset, bus
):
    guest = built_as(image, Size(1, 16, 1, 1, 8), chipset=chipset, disk_bus=bus, nic_model=NicModel.E1000)
    here.spawn(guest)
    greeted(here, guest)
    volumes = storage.disk_for(guest), replace(storage.disk_for(guest), read_only=True)
    guest = give_port(member, replace(guest, volumes=volumes), network)
    here.attach_port(guest.uuid, guest.port_ids[0])
    for disk in guest.volumes * 2:
        here.attach_volume(guest.uuid, disk)
    disk = guest.volumes[0]
    eventually(partial(here.copy_volume, guest.uuid, disk, storage.blank()), "the copy")
    storage.driver.grow(disk.name, 2 * GIB)
    here.grow_volume(guest.uuid, replace(disk, size=2 * GIB))

    migrate(guest, *real_hosts)
    assert list(buses_of(real_hosts[1], guest).values()) == [bus] * 6
    assert attribute(running(real_hosts[1], guest), "devices/interface/model", "type") == "e1000"
    told = {(each.device, each.read_only) for each in there.hardware()[guest.uuid].volumes}
    assert told == {(each.device, each.read_only) for each in guest.volumes}
    if bus is Bus.SCSI:  # Which needs no help from the guest.
        eventually(partial(there.detach_volume, guest.uuid, disk), "the detach")
        assert there.hardware()[guest.uuid].volume_ids == {guest.volumes[1].volume_id}


@pytest.mark.extended
@pytest.mark.parametrize(("chipset", "bus"), [(PC, Bus.IDE), (PC, Bus.SATA), (Q35, Bus.SATA)])
def test_a_bus_that_cannot_hot_plug_says_so_and_takes_volumes_while_the_guest_is_stopped(
    real_hosts, here, there, storage, image, tmp_path, chipset, bus
):
    guest = storage.give(built_as(image, chipset=chipset, disk_bus=bus))
    here.spawn(guest)
    greeted(here, guest)
    assert running(real_hosts[0], guest).find("devices/disk[@device='cdrom']") is not None
    first, second = guest.volumes[0], storage.disk_for(guest)
    for change, disk in [(here.attach_volume, second), (here.detach_volume, first)]:
        with pytest.raises(ImpossibleMachine, match=f"{bus.name} bus.*Stop the server"):
            change(guest.uuid, disk)
    assert here.detach_volume(guest.uuid, second)
    eventually(partial(here.copy_volume, guest.uuid, first, storage.blank()), "the copy")
    storage.driver.grow(first.name, 2 * GIB)
    here.grow_volume(guest.uuid, replace(first, size=2 * GIB))
    assert here.snapshot(guest.uuid, tmp_path).path.exists()

    here.power_off(guest.uuid)
    with pytest.raises(ImpossibleMachine, match="read-only volume"):
        here.attach_volume(guest.uuid, replace(second, read_only=True))
    here.attach_volume(guest.uuid, second)
    here.start(guest.uuid)
    greeted(here, guest, times=2)
    migrate(replace(guest, volumes=(first, second)), *real_hosts)
    assert list(buses_of(real_hosts[1], guest).values()) == [bus] * 4
    there.power_off(guest.uuid)
    assert there.detach_volume(guest.uuid, first)
    assert there.hardware()[guest.uuid].volume_ids == {second.volume_id}


@pytest.mark.parametrize("bus", ["sata", pytest.param("ide", marks=pytest.mark.extended)])
def test_a_running_server_on_a_fixed_bus_refuses_a_detach_at_once_and_keeps_the_volume(
    admin, here, storage, boot_anywhere, image, set_option, bus
):
    set_option(SHUTDOWN_SECONDS, 0)  # A boot sector takes no notice of its power button.
    set_option(DETACH_SECONDS, 3600)
    Image.objects.filter(pk=image).update(properties={"hw_disk_bus": bus})
    enter_worker()
    reconcile(WatchStorage, "cell1")
    volume = make_volume(admin)
    entry = {"source_type": "volume", "destination_type": "volume", "uuid": str(volume.id)}
    server = boot_anywhere(admin, host="real1", networks="none", block_device_mapping_v2=[entry])

    def detached():
        detach(admin, server, volume)
        run_operations()
        volume.refresh_from_db()
        return volume.status, here.hardware()[UUID(server)].volume_ids

    assert detached() == ("in-use", {volume.id})
    assert f"{bus.upper()} bus, which cannot be changed while it runs. Stop the server" in told(volume)
    assert (record(server).status, record(server).task) == ("ACTIVE", None)
    act(admin, server, "os-stop")
    assert detached() == ("available", set())


@pytest.mark.extended
@pytest.mark.parametrize("bus", [Bus.SCSI, Bus.SATA, Bus.IDE])
def test_a_guest_boots_from_a_volume_on_any_bus(here, storage, image, bus):
    guest = storage.boot(built_as(image, Size(1, 16, 1, ephemeral_gb=1), disk_bus=bus))
    here.spawn(guest)
    greeted(here, guest)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("chipset", "disk_bus", "cdrom_bus", "expected"),
    [(Q35, Bus.VIRTIO, None, "sata"), (PC, Bus.SATA, None, "ide"), (Q35, Bus.SATA, Bus.SCSI, "scsi")],
)
def test_an_iso_boots_from_its_own_bus(
    real_hosts, here, upload, image, chipset, disk_bus, cdrom_bus, expected
):
    iso, written = pycdlib.PyCdlib(), io.BytesIO()
    sector = image_service.bootable(SYSTEM, image).path.read_bytes()[:512].ljust(2048, b"\0")
    iso.new()
    iso.add_fp(io.BytesIO(sector), len(sector), "/BOOT.;1")
    iso.add_eltorito("/BOOT.;1")
    iso.write_fp(written)
    guest = built_as(
        upload(written.getvalue(), "iso"), chipset=chipset, disk_bus=disk_bus, cdrom_bus=cdrom_bus
    )
    here.spawn(guest)
    greeted(here, guest)
    assert buses_of(real_hosts[0], guest)["hda"] == expected


@pytest.mark.extended
@pytest.mark.parametrize(
    ("nic_model", "video_model"), list(zip([*NicModel, NicModel.VIRTIO], VideoModel, strict=True))
)
def test_each_card_and_screen_runs_on_a_chosen_version_and_migrates(
    real_hosts, here, member, network, image, nic_model, video_model
):
    hardware = {"chipset": Q35, "version": "pc-q35-6.2", "nic_model": nic_model, "video_model": video_model}
    guest = give_port(member, built_as(image, **hardware), network)
    here.spawn(guest)
    greeted(here, guest)
    migrate(guest, *real_hosts)
    domain = running(real_hosts[1], guest)
    assert attribute(domain, "os/type", "machine") == "pc-q35-6.2"
    assert attribute(domain, "devices/interface/model", "type") == nic_model
    assert attribute(domain, "devices/video/model", "type") == video_model


@pytest.mark.extended
def test_a_q35_guest_that_is_full_says_so_and_a_hard_reboot_makes_room(here, storage, image):
    guest = built_as(image, chipset=Q35)
    here.spawn(guest)
    given, real = [], storage.disk_for(guest)

    def another():  # More than a project's quota allows.
        names = {"name": storage.blank(), "device": f"/dev/vd{chr(ord('b') + len(given))}"}
        given.append(replace(real, volume_id=uuid4(), attachment_id=uuid4(), **names))
        return given[-1]

    def fill():
        for _ in range(2 * SPARE_PORTS):
            here.attach_volume(guest.uuid, another())

    with pytest.raises(DriverError, match="no free slot"):
        fill()
    assert len(here.hardware()[guest.uuid].volumes) >= SPARE_PORTS
    greeted(here, guest)
    here.reboot(replace(guest, volumes=tuple(given)))
    here.attach_volume(guest.uuid, another())
    greeted(here, guest, times=2)


@pytest.mark.extended
@pytest.mark.timeout(600)
def test_linux_sees_its_machine_and_is_held_to_its_limits_also_after_a_migration(
    real_hosts, lab, here, there, storage, member, network, upload, linux
):
    guest = built_as(
        upload(linux.read_bytes(), "qcow2"),
        Size(2, 160, 1),
        chipset=Q35,
        topology=Topology(sockets=1, cores=2, threads=1),
        multiqueue=True,
        guest_agent=True,
        random_device=RandomDevice(rate_bytes=64, rate_period=2000),
        disk_limits=DiskLimits(write_iops_sec=5),
    )
    guest = replace(guest, user_data=SHELL.encode())
    here.spawn(guest)
    shell = Shell(guest.uuid, partial(here.console_log, guest.uuid), lambda: real_hosts[0].uri)
    assert shell.run("cat /sys/devices/system/cpu/cpu1/topology/core_siblings_list") == "0-1"

    guest = give_port(member, storage.give(guest), network)
    here.attach_port(guest.uuid, guest.port_ids[0])
    here.attach_volume(guest.uuid, disk := guest.volumes[0])
    assert shell.write(disk.volume_id, "hello")
    eventually(lambda: shell.run("ls /sys/class/net/eth0/queues") == "rx-0 rx-1 tx-0 tx-1", "two queues")

    migrate(guest, *real_hosts)
    shell = Shell(guest.uuid, partial(there.console_log, guest.uuid), lambda: real_hosts[1].uri)
    assert shell.read(disk.volume_id) == "hello"
    writes = "dd if=/dev/zero of=/dev/vda bs=4k seek=60000 count=30 oflag=direct 2>&-"
    assert int(shell.run(f"began=$(date +%s); {writes}; echo $(($(date +%s) - began))")) >= 4
    domain = running(real_hosts[1], guest)
    assert domain.find("devices/rng/rate").attrib == {"bytes": "64", "period": "2000"}
    assert (lab.machines[1].folder / attribute(domain, "devices/channel/source", "path")[1:]).is_socket()
    eventually(partial(there.detach_volume, guest.uuid, disk), "the guest to let go")


@pytest.mark.extended
@pytest.mark.timeout(600)
def test_linux_on_q35_notices_a_plain_pci_card_that_is_attached_later(
    real_hosts, here, member, network, upload, linux
):
    guest = built_as(
        upload(linux.read_bytes(), "qcow2"), Size(1, 128, 1), chipset=Q35, nic_model=NicModel.RTL8139
    )
    here.spawn(replace(guest, user_data=SHELL.encode()))
    shell = Shell(guest.uuid, partial(here.console_log, guest.uuid), lambda: real_hosts[0].uri)
    cards = partial(shell.run, "cat /sys/bus/pci/devices/*/device | grep -c 0x8139")
    assert cards() == "0"
    here.attach_port(guest.uuid, give_port(member, guest, network).port_ids[0])
    eventually(lambda: cards() == "1", "Linux to see the card")


def test_a_machine_that_cannot_be_built_fails_with_the_cause_and_leaves_nothing(here, lab, image):
    uefi = {"firmware": Firmware.UEFI, "size": Size(1, 128, 1)}
    for kind, cause, hardware in [
        (ImpossibleMachine, "Secure boot needs", {**uefi, "secure_boot": SecureBoot.REQUIRED}),
        (ImpossibleMachine, "MiB of memory", {"firmware": Firmware.UEFI}),
        (ImpossibleMachine, "has no IDE", {"chipset": Q35, "disk_bus": Bus.IDE}),
        (ImpossibleMachine, "CD-ROM cannot", {"cdrom_bus": Bus.VIRTIO}),
        (ImpossibleMachine, "not of the pc chipset", {"version": "pc-q35-7.2"}),
        (ImpossibleMachine, "do not make 1 vCPUs", {"topology": Topology(2, 1, 1)}),
        (DriverError, "no machine type pc-i440fx-99.0", {"version": "pc-i440fx-99.0"}),
        (DriverError, "more vCPUs than", {"size": Size(300, 16, 1)}),
        (DriverError, "cannot limit a guest's CPU", {"cpu_limits": CpuLimits(shares=100)}),
    ]:
        guest = built_as(image, **hardware)
        with pytest.raises(DriverError, match=cause) as raised:
            here.spawn(guest)
        assert raised.type is kind
        here.destroy(guest.uuid)
        assert_nothing_left(lab.machines[0], guest.uuid)


@pytest.fixture
def damaged(upload, tmp_path):
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", file := tmp_path / "image", "1M"], check=True)
    data = bytearray(file.read_bytes())
    struct.pack_into(">Q", data, 40, 12345)  # Where its first table is.
    return upload(bytes(data), "qcow2")


def test_a_rescue_image_that_qemu_cannot_open_is_named_and_the_guest_keeps_its_own(here, lab, guest, damaged):
    here.spawn(guest, paused=True)
    here.power_off(guest.uuid)
    machine = lab.machines[0]
    before = set(machine.storage.glob("image-*"))
    with pytest.raises(UnusableImage, match=f"^Image {damaged} is damaged[^/]*$"):
        here.rescue(guest, Rescue(damaged))
    assert set(machine.storage.glob("image-*")) == before


def test_an_image_that_qemu_cannot_open_is_named_as_the_cause(here, lab, damaged):
    guest, cached = guest_from(damaged), lab.machines[0].images()
    with pytest.raises(UnusableImage, match=f"^Image {guest.image_id} is damaged[^/]*$"):
        here.spawn(guest)
    here.destroy(guest.uuid)
    assert_nothing_left(lab.machines[0], guest.uuid)
    assert lab.machines[0].images() == cached


@pytest.mark.extended
@pytest.mark.parametrize(("way", "shown"), [("inbound", "class show"), ("outbound", "filter show ingress")])
def test_a_limit_on_a_bridge_is_applied_if_the_kernel_can_and_else_refused(
    real_hosts, here, lab, member, network, image, way, shown
):
    guest = give_port(member, built_as(image, **{way: Bandwidth(average=100)}), network)
    if kernel_can_limit(way):
        here.spawn(guest)
        tap = attribute(running(real_hosts[0], guest), "devices/interface/target", "dev")
        assert "rate 800Kbit" in lab.machines[0].run("tc", *shown.split(), "dev", tap)
    else:
        with pytest.raises(DriverError, match=f"cannot limit a guest's {way} traffic"):
            here.spawn(guest)
        here.destroy(guest.uuid)
        assert_nothing_left(lab.machines[0], guest.uuid)
