"""Adding real hosts, and keeping up with what happens to them."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import libvirt
import pytest
from django.core.management import call_command

from cloudsite.core import secrets
from cloudsite.core.errors import BadRequest, Conflict
from compute.drivers import DriverError, HostUnreachable, NotBegun
from compute.drivers.libvirt import storage
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.options import CALL_TIMEOUT, CONNECT_TIMEOUT
from compute.drivers.libvirt.ports import Ports
from compute.models import Host, HostMapping
from compute.states import Power
from compute.store.drivers import LibvirtBackend, driver_for, spec_of
from compute.store.host_networks import LACKS_SECURITY_GROUPS
from compute.workflows.guest_sync import RESTART_GUESTS, StartGuestSyncs
from compute.workflows.hosts import CheckHosts, InspectHosts
from compute.workflows.pings import CHECK_TIMEOUT
from compute.workflows.server import SHUTDOWN_SECONDS
from placement import service as placement
from tests.kit.compute import act, record, show
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations
from tests.kit.waiting import eventually
from tests.libvirt.building import give_port, guest_from
from tests.libvirt.lab import LIBVIRT_GUESTS
from tests.network.building import Neutron

pytestmark = pytest.mark.libvirt

FOREIGN = """
<domain type='qemu'>
  <name>{name}</name> <uuid>{uuid}</uuid> <memory unit='MiB'>8</memory>
  <os><type arch='x86_64'>hvm</type></os>
</domain>
"""


def host_command(*arguments):
    return call_command("host", *arguments)


def run_round(reconciler):
    reconcile(reconciler, "cell1")
    run_operations()


def test_a_host_is_measured_and_offered_to_placement(cloud, lab):
    said = host_command("add", "real1", "--cell=cell1", f"--libvirt={lab.machines[0].uri}")
    assert "Warning: real1: It has no KVM" in said and "Security groups" not in said

    host = Host.objects.using("cell1").get()
    _, memory_mb, cpus, *_ = connect(host.uri).getInfo()
    provider = placement.cloud().provider(str(host.uuid))
    assert (provider.stock["VCPU"].total, provider.stock["MEMORY_MB"].total) == (cpus, memory_mb - 512)
    assert provider.stock["DISK_GB"].total > 0
    assert {"HW_CPU_X86_SSE2", "HW_CPU_X86_SSE42", "HW_CPU_X86_AESNI"} <= provider.traits

    with pytest.raises(Conflict, match="real1 has that URI"):
        host_command("add", "again", "--cell=cell1", f"--libvirt={host.uri}")


def test_a_host_that_cannot_be_used_is_refused_with_the_cause(cloud, lab):
    absent = f"qemu+unix:///system?socket={lab.folder}/absent"
    with pytest.raises(HostUnreachable, match=r"absent.*No such file"):
        host_command("add", "real1", "--cell=cell1", f"--libvirt={absent}")
    with pytest.raises(BadRequest, match="measured"):
        host_command("add", "real1", "--cell=cell1", f"--libvirt={lab.machines[0].uri}", "--vcpus=2")
    assert not HostMapping.objects.exists()


def test_a_host_that_stops_enforcing_security_groups_says_so(real_hosts, lab, admin):
    def filter_bridges(value):
        lab.machines[0].run("sh", "-c", f"echo {value} >/proc/sys/net/bridge/bridge-nf-call-iptables")

    filter_bridges(0)
    try:
        run_round(InspectHosts)
    finally:
        filter_bridges(1)
    assert "Warning: real1: Security groups are NOT enforced" in host_command("list")
    assert LACKS_SECURITY_GROUPS in placement.cloud().provider(str(real_hosts[0].uuid)).traits
    for listed in (
        json.loads(host_command("list", "--json")),
        admin.get("/cloudsite/v1/hosts").json()["hosts"],
    ):
        assert [host["enforces_security_groups"] for host in listed] == [False, True]
        assert "br_netfilter" in listed[0]["warnings"][0]


def test_a_domain_that_cloudsite_did_not_create_is_never_touched(real_hosts, image):
    driver, guest = driver_for(real_hosts[0]), guest_from(image)
    domain = connect(real_hosts[0].uri).defineXML(FOREIGN.format(name="theirs", uuid=guest.uuid))
    try:
        description = domain.XMLDesc()
        assert (driver.guests(), driver.observe(guest.uuid)) == ([], None)
        with pytest.raises(DriverError, match="already defined"):
            driver.spawn(guest)
        driver.destroy(guest.uuid)
        assert domain.XMLDesc() == description
    finally:
        domain.undefine()


def test_a_real_guest_and_a_simulated_host_do_not_mix(real_hosts, image):
    guest, simulated = guest_from(image), add_host("simulated")
    for source, destination in [(real_hosts[0], simulated), (simulated, real_hosts[0])]:
        with pytest.raises(DriverError, match="cannot move"):
            driver_for(source).start_migration(guest, spec_of(destination))


def test_a_hung_host_goes_down_holds_no_caller_and_delays_no_other(
    real_hosts, lab, member, boot_anywhere, image, set_option
):
    hung, healthy = real_hosts
    with lab.machine(hung.name).hung():
        set_option(CALL_TIMEOUT, 0.2)
        set_option(CONNECT_TIMEOUT, 0.2)
        unopened = Host(driver=hung.driver, sealed_uri=secrets.encrypt(f"{hung.uri}&mode=direct"))
        for call in (driver_for(hung).guests, driver_for(unopened).ping):
            with pytest.raises(HostUnreachable):
                call()
        with pytest.raises(NotBegun):
            driver_for(hung).spawn(guest_from(image))
        set_option(CALL_TIMEOUT, 60)
        set_option(CONNECT_TIMEOUT, 1.5)
        set_option(CHECK_TIMEOUT, 1.5)

        run_round(CheckHosts)
        assert [each.name for each in Host.objects.using("cell1") if each.is_down] == [hung.name]
        set_option(CONNECT_TIMEOUT, 10)
        assert record(boot_anywhere(member, networks="none")).host == healthy.name

    def is_back():
        run_round(CheckHosts)
        return not Host.objects.using("cell1").get(name=hung.name).is_down

    eventually(is_back)


@pytest.mark.parametrize(("restart", "status"), [(False, "SHUTOFF"), (True, "ACTIVE")])
@pytest.mark.long
def test_after_a_host_reboots_its_guests_are_not_called_running_unless_restarted(
    real_hosts, lab, admin, boot_anywhere, set_option, restart, status
):
    set_option(RESTART_GUESTS, restart)
    set_option(SHUTDOWN_SECONDS, 0)
    active, stopped = boot_anywhere(admin, host="real1"), boot_anywhere(admin, host="real1", networks="none")
    act(admin, stopped, "os-stop")

    lab.machine("real1").reboot()
    run_round(StartGuestSyncs)
    assert [show(admin, server)["status"] for server in (active, stopped)] == [status, "SHUTOFF"]
    powers = {str(guest.uuid): guest.power for guest in driver_for(real_hosts[0]).guests()}
    assert powers == {server: record(server).power for server in (active, stopped)}


def test_guests_that_a_hosts_shutdown_has_stopped_are_started_when_it_is_back(
    real_hosts, lab, admin, boot_anywhere, set_option
):
    set_option(RESTART_GUESTS, True)
    machine, driver = lab.machine("real1"), driver_for(real_hosts[0])
    server, quitter = (boot_anywhere(admin, host="real1", networks="none") for _ in range(2))
    driver.power_off(quitter)
    machine.stop_guests(seconds=1)
    driver.power_off(server)  # It has no operating system to hear the power button.
    run_round(StartGuestSyncs)
    assert [(record(each).status, record(each).power) for each in (server, quitter)] == [
        ("ACTIVE", Power.SHUTDOWN),
        ("SHUTOFF", Power.SHUTDOWN),
    ]

    os.utime(machine.folder / "var/lib/libvirt/libvirt-guests", (0, 0))
    assert not driver.stopped_for_shutdown(server)

    machine.reboot()
    machine.inside(LIBVIRT_GUESTS, "start")
    run_round(StartGuestSyncs)
    assert [record(each).status for each in (server, quitter)] == ["ACTIVE", "SHUTOFF"]
    assert [driver.observe(each).power for each in (server, quitter)] == [Power.RUNNING, Power.SHUTDOWN]


def test_where_virtlogd_may_not_write_among_images_the_pool_goes_elsewhere(
    lab, member, boot_anywhere, monkeypatch
):
    """No SELinux runs here. The host is said to have it, and a read-only mount stands for its policy."""
    monkeypatch.setattr(storage, "uses_selinux", lambda _: True)
    with lab.spare_machine() as machine:
        machine.keep_virtlogd_out_of("/var/lib/libvirt/images")
        add = ("add", machine.name, "--cell=cell1", f"--libvirt={machine.uri}")
        theirs = storage.Directory.new(connect(machine.uri), storage.ROOT_POOL, "/var/lib/libvirt/images/own")
        with pytest.raises(DriverError, match=r"console log.*virt_var_lib_t '/var/lib/libvirt/images/own\("):
            host_command(*add)
        theirs.forget(delete=True)

        host_command(*add)
        pool = machine.folder / "var/lib/libvirt/cloudsite"
        assert list(pool.iterdir()) == list(pool.glob("storage-id-*"))
        server = boot_anywhere(member, networks="none")
        (log,) = pool.glob(f"{server}.*/console.0.log")
        eventually(lambda: "booted" in log.read_text(), "a line on its console")


@pytest.mark.parametrize(("model", "expected"), [("selinux", True), ("apparmor", False), ("none", False)])
def test_selinux_is_known_by_the_hosts_security_model(lab, model, expected):
    described = connect(lab.machines[0].uri).getCapabilities()
    assert "<model>none</model>" in described
    host = SimpleNamespace(getCapabilities=lambda: described.replace("<model>none<", f"<model>{model}<"))
    assert storage.uses_selinux(host) is expected


def test_a_host_accepts_every_kind_of_rule_and_can_change_them(real_hosts, lab, member, image):
    neutron = Neutron(member)
    subnet = neutron.subnet()
    neutron.subnet("fd00::/64", network={"id": subnet["network_id"]})
    guest = give_port(member, guest_from(image), subnet["network_id"])
    driver, machine = driver_for(real_hosts[0]), lab.machines[0]
    driver.spawn(guest)

    (group,) = neutron.list("security_group", "name=default")
    for ethertype, remote in [("IPv4", "10.7.0.0/16"), ("IPv6", "fd07::/64")]:
        rule = {"security_group_id": group["id"], "ethertype": ethertype, "remote_ip_prefix": remote}
        ports = {"port_range_min": 53, "port_range_max": 54}
        neutron.create("security_group_rule", direction="ingress", protocol="udp", **ports, **rule)
        neutron.create("security_group_rule", direction="egress", protocol="esp", **rule)
    driver.apply_security_rules(guest)
    for program, remote in [("iptables-save", "10.7.0.0/16"), ("ip6tables-save", "fd07::/64")]:
        rules = machine.run(program)
        assert f"-s {remote} -p udp -m udp --dport 53:54" in rules and f"-d {remote} -p esp" in rules

    neutron.update("port", {"id": guest.port_ids[0]}, port_security_enabled=False, security_groups=[])
    driver.apply_security_rules(guest)
    assert "10.7.0.0" not in machine.run("iptables-save")
    assert "DROP" not in machine.run("ebtables", "-t", "nat", "-L")


def test_a_card_whose_port_was_given_back_loses_its_link(real_hosts, member, image, network):
    guest = give_port(member, guest_from(image), network)
    driver = driver_for(real_hosts[0])
    driver.spawn(guest)
    driver.apply_security_rules(replace(guest, port_ids=()))
    domain = connect(real_hosts[0].uri).lookupByUUIDString(str(guest.uuid))
    assert "<link state='down'/>" in domain.XMLDesc()
    driver.apply_security_rules(guest)
    assert "<link state='down'/>" not in domain.XMLDesc()


def test_a_refresh_of_rules_in_the_midst_of_a_detach_does_not_fail_it(
    real_hosts, member, image, network, monkeypatch
):
    guest = give_port(member, guest_from(image), network)
    driver = driver_for(real_hosts[0])
    driver.spawn(guest)  # It has no operating system, and so never gives up its card.
    stale = LibvirtBackend().interfaces(guest.uuid)

    def refresh_first(ports, prefix, drop=Ports._drop_filters):
        (card,) = ports.prepare(guest.uuid, stale)
        domain.updateDeviceFlags(render(card), libvirt.VIR_DOMAIN_AFFECT_LIVE)
        drop(ports, prefix)

    domain = connect(real_hosts[0].uri).lookupByUUIDString(str(guest.uuid))
    with monkeypatch.context() as patch:
        patch.setattr(Ports, "_drop_filters", refresh_first)
        driver.detach_port(guest.uuid, guest.port_ids[0])
    assert "filterref" in domain.XMLDesc()
    driver.apply_security_rules(replace(guest, port_ids=()))
    assert "<link state='down'/>" in domain.XMLDesc()
