"""The hardware that servers are given, keep and are refused, and the hosts that it leads them to."""

from dataclasses import replace

import pytest

from cloudsite.core.fleet import members
from cloudsite.core.fleet.models import CloudRelease
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as image_service
from cloudsite.images.models import Image
from compute import hardware
from compute.actions import machines
from compute.drivers import machine, simulator
from compute.drivers.machine import Bus, Chipset, CpuLimits, Firmware, Machine, Topology
from compute.models import EmbeddedFlavor, Flavor, Host, InstanceMapping, RequestSpec, Server
from compute.queries import capacity
from compute.workflows.hosts import Inspect, SyncHostRecords
from compute.workflows.server import guest_of
from placement import service as placement
from tests.compute.actions.looking import bring_back, change_host, host_of, neighbour_of
from tests.kit.compute import act, check_books, compute, record, root_on_volume, show
from tests.kit.hosts import add_host
from tests.kit.migrations import migrate, statuses
from tests.kit.operations import reconcile, run_operations

UEFI = Machine(firmware=Firmware.UEFI, chipset=Chipset.Q35)
HAS_UEFI = machine.trait_of(Firmware.UEFI)
IN_AGGREGATE = "aggregate_instance_extra_specs:"


@pytest.fixture
def given(monkeypatch):
    """The machines that hosts were asked for, in order. The simulator does its work as usual."""
    seen = []

    def watching(call):
        def watched(self, guest, *arguments, **options):
            seen.append(guest.machine)
            return call(self, guest, *arguments, **options)

        return watched

    for name in ("spawn", "reboot", "resize", "copy_to", "start_migration"):
        monkeypatch.setattr(simulator.Simulator, name, watching(getattr(simulator.Simulator, name)))
    return seen


def set_specs(flavor, specs):
    Flavor.objects.filter(flavorid=flavor).update(extra_specs=specs)


def set_properties(image, **properties):
    Image.objects.filter(pk=image).update(properties=properties)


def set_final(release):
    CloudRelease.objects.update(finalized=release)
    members.refresh()


def take_away(trait, *hosts):
    for host in hosts:
        placement.change_traits(str(host.uuid), remove=[trait])


def traits_of(host):
    return placement.cloud().provider(str(host.uuid)).traits


def machine_of(server):
    """Both databases must agree."""
    assert RequestSpec.objects.get(pk=server).machine == record(server).machine
    return guest_of(record(server)).machine


def snapshot_of(person, server):
    return Image.objects.get(pk=act(person, server, "createImage", {"name": "s"}).json()["image_id"])


def aggregate(admin, name, hosts, **metadata):
    api = compute(admin)
    made = api.post("/os-aggregates", {"aggregate": {"name": name}}, status=200).json()["aggregate"]
    for change in ({"set_metadata": {"metadata": metadata}}, *({"add_host": {"host": h}} for h in hosts)):
        api.post(f"/os-aggregates/{made['id']}/action", change, status=200)


def test_what_cannot_be_honoured_is_refused_by_name_before_anything_changes(member, boot, order, images):
    server = boot(member)
    before = show(member, server)
    set_specs("2", {"pci_passthrough:alias": "gpu:1"})
    set_properties(images[1], architecture="aarch64")
    for refusal in (
        compute(member).post("/servers", order(flavorRef="2"), status=400),
        act(member, server, "resize", {"flavorRef": "2"}, status=400),
    ):
        assert "flavor's extra spec pci_passthrough:alias" in refusal.text
    for refusal in (
        compute(member).post("/servers", order(imageRef=images[1]), status=400),
        act(member, server, "rebuild", {"imageRef": images[1]}, status=400),
    ):
        assert "image's property architecture" in refusal.text
    assert (show(member, server), InstanceMapping.objects.count()) == (before, 1)
    rooms = {each.problem is None: each for each in capacity.by_flavor(SYSTEM)}
    assert "pci_passthrough:alias" in rooms[False].problem
    check_books()


def test_a_server_and_its_snapshots_keep_the_hardware_of_an_image_that_has_gone(member, boot, image, given):
    set_properties(image, hw_firmware_type="uefi", os_distro="debian", notes="n" * 300)
    server = boot(member)
    set_properties(image, hw_disk_bus="sata", notes="m" * 300)
    changed = snapshot_of(member, server).properties
    assert (changed["notes"], "hw_disk_bus" in changed) == ("m" * 300, False)
    image_service.discard(image)
    act(member, server, "reboot", {"type": "HARD"})
    act(member, server, "shelve")
    act(member, server, "unshelve")
    snapshot = snapshot_of(member, server)
    assert snapshot.properties["os_distro"] == "debian"
    boot(member, imageRef=str(snapshot.pk))
    assert given == [UEFI] * 4


def test_a_resize_reads_the_new_flavor_and_a_revert_gives_back_the_old_machine(member, boot, image, given):
    set_properties(image, hw_firmware_type="uefi")
    set_specs("3", {"hw:cpu_sockets": "1"})
    set_specs("2", {"os:secure_boot": "required"})
    server, larger = boot(member), replace(UEFI, topology=Topology(1, 2, 1))
    set_properties(image)
    assert "os:secure_boot" in act(member, server, "resize", {"flavorRef": "2"}, status=400).text
    for ending, result in (("revertResize", UEFI), ("confirmResize", larger)):
        given.clear()
        act(member, server, "resize", {"flavorRef": "3"})
        assert given == [UEFI, larger]
        act(member, server, ending, status=202 if result is UEFI else 204)
        assert machine_of(server) == result
    guessed = EmbeddedFlavor("guess", "guess", 3, 512, 1, extra_specs={"hw:cpu_sockets": "2"})
    assert hardware.load(machines.refit(record(server), guessed)) == UEFI


def test_a_rebuild_reads_the_new_image_and_needs_its_hardware_on_the_host(member, boot, images, given):
    server = boot(member)
    set_properties(images[1], hw_firmware_type="uefi")
    act(member, server, "rebuild", {"imageRef": images[1]})
    assert machine_of(server) == UEFI
    act(member, server, "rebuild", {"imageRef": images[0]})
    take_away(HAS_UEFI, host_of(server))
    assert HAS_UEFI in act(member, server, "rebuild", {"imageRef": images[1]}, status=400).text
    assert given == [Machine(), UEFI, Machine()]


def test_a_root_volume_has_the_hardware_of_its_image(member, storage, boot, order, images, given):
    set_properties(images[0], hw_disk_bus="scsi")
    set_properties(images[1], hw_firmware_type="uefi")
    other_bus = order(**root_on_volume(images[0], disk_bus="virtio"))
    assert "disk_bus must be scsi" in compute(member).post("/servers", other_bus, status=400).text
    server = boot(member, **root_on_volume(images[0], disk_bus="scsi"))
    set_properties(images[0])
    act(member, server, "rebuild", {"imageRef": images[0]}, version="2.92")  # It keeps the volume's data.
    assert snapshot_of(member, server).properties["hw_disk_bus"] == "scsi"
    act(member, server, "rebuild", {"imageRef": images[1]})
    assert given == [Machine(disk_bus=Bus.SCSI), Machine(disk_bus=Bus.SCSI), UEFI]
    assert machine_of(server) == UEFI


@pytest.mark.parametrize("by", ["trait", "aggregate"])
def test_a_server_boots_and_moves_only_where_it_fits(admin, hosts, boot, by):
    home, other = hosts["cell1-host2"], hosts["cell1-host1"]
    if by == "trait":
        cause = machine.CPU_LIMITS
        set_specs("1", {"quota:cpu_shares": "512"})
        take_away(cause, *(each for each in hosts.values() if each.name != home.name))
    else:
        cause = "disk=<or> ssd <or> nvme"
        set_specs("1", {f"{IN_AGGREGATE}disk": "<or> ssd <or> nvme", f"{IN_AGGREGATE}gen": ">= 3"})
        aggregate(admin, "fast", [home.name, other.name], disk="hdd, nvme", gen="2")
        aggregate(admin, "new", [home.name, "cell2-host1"], gen="4")
    server = boot(admin)
    assert record(server).host == home.name
    assert cause in show(admin, boot(admin, host=other.name))["fault"]["message"]
    assert cause in act(admin, server, "migrate", status=400).text
    live = migrate(admin, server)
    run_operations()
    assert (statuses(live), cause in live.error) == (["error"], True)
    act(admin, server, "shelve")
    act(admin, server, "unshelve", {"host": other.name})
    assert cause in record(server).fault["message"]
    act(admin, server, "unshelve")
    change_host(admin, home, forced_down=True)
    act(admin, server, "evacuate", {}, status=200)
    assert (record(server).host, cause in record(server).fault["message"]) == (home.name, True)


def test_a_guest_that_has_optional_secure_boot_moves_only_to_a_host_that_has_it(admin, boot, image):
    set_properties(image, hw_firmware_type="uefi", os_secure_boot="optional")
    server = boot(admin)
    take_away(machine.SECURE_BOOT, neighbour_of(server))
    assert machine.SECURE_BOOT in act(admin, server, "migrate", status=400).text
    take_away(machine.SECURE_BOOT, host_of(server))
    act(admin, server, "migrate")
    assert record(server).status == "VERIFY_RESIZE"


def test_a_server_of_release_2_keeps_the_default_machine_and_still_moves(admin, boot, image, given):
    server = boot(admin)
    ignored = {"hw:cpu_policy": "dedicated", "quota:cpu_shares": "2", f"{IN_AGGREGATE}disk": "ssd"}
    old = {"flavor": record(server).flavor | {"extra_specs": ignored}, "machine": None}
    Server.objects.using(record(server).cell).update(image_properties=None, **old)
    RequestSpec.objects.update(**old)
    set_properties(image, hw_firmware_type="uefi", architecture="aarch64", os_distro="debian")
    act(admin, server, "reboot", {"type": "HARD"})
    migrate(admin, server)
    run_operations()
    act(admin, server, "migrate")
    act(admin, server, "confirmResize", status=204)
    change_host(admin, source := host_of(server), forced_down=True)
    act(admin, server, "evacuate", {}, status=200, version="2.94")
    bring_back(admin, source)
    act(admin, server, "shelve")
    act(admin, server, "unshelve")
    assert (given, record(server).status, record(server).fault) == ([Machine()] * 7, "ACTIVE", None)
    inherited = snapshot_of(admin, server).properties
    assert (inherited["os_distro"], "hw_firmware_type" in inherited) == ("debian", False)

    assert "hw:cpu_policy" in act(admin, server, "rebuild", {"imageRef": image}, status=400).text
    set_specs("2", {"quota:cpu_shares": "512"})
    act(admin, server, "resize", {"flavorRef": "2"})
    assert given[-1] == Machine(cpu_limits=CpuLimits(shares=512))
    act(admin, server, "revertResize")
    assert (machine_of(server), record(server).machine) == (Machine(), None)
    check_books()


def test_only_the_default_machine_is_built_while_release_2_may_run(member, boot, order, images):
    set_final(2)
    set_specs("1", {"hw:cpu_policy": "shared"})
    set_specs("2", {"quota:cpu_shares": "512"})
    set_specs("3", {f"{IN_AGGREGATE}disk": "ssd"})
    set_properties(images[1], hw_firmware_type="uefi")
    server = boot(member)
    assert (record(server).machine, record(server).image_properties) == (None, None)
    for fields in ({"flavorRef": "2"}, {"flavorRef": "3"}, {"imageRef": images[1]}):
        assert "finalised" in compute(member).post("/servers", order(**fields), status=409).text
        action = "resize" if "flavorRef" in fields else "rebuild"
        assert "finalised" in act(member, server, action, fields, status=409).text


def test_a_simulated_host_of_release_2_comes_to_offer_all_hardware(cloud):
    host = add_host("old")
    assert traits_of(host) == machine.TRAITS
    Host.objects.using(host.cell).update(traits=[])
    placement.change_traits(str(host.uuid), add=["CUSTOM_OURS"], remove=machine.TRAITS)
    reconcile(SyncHostRecords, host.cell)
    assert traits_of(host) == {"CUSTOM_OURS", *machine.TRAITS}


def test_an_inspection_follows_the_hosts_traits_and_keeps_the_operators(cloud, monkeypatch):
    host, describe = add_host("changing"), simulator.Simulator.describe
    placement.change_traits(str(host.uuid), add=["CUSTOM_OURS", "HW_NIC_SRIOV"])
    for reported in ({"HW_CPU_X86_AVX"}, {HAS_UEFI}):
        traits = frozenset(reported)
        monkeypatch.setattr(
            simulator.Simulator, "describe", lambda s, t=traits: replace(describe(s), traits=t)
        )
        Inspect.start_on(host.cell, host.name)
        run_operations()
        assert traits_of(host) == {"CUSTOM_OURS", "HW_NIC_SRIOV", *reported}
        assert set(Host.objects.using(host.cell).get().traits) == reported
