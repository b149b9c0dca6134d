"""Real hosts that cannot filter or separate ports: how that is found, and the driver's guard."""

from dataclasses import replace

import pytest
from django.core.management import call_command

from compute.drivers import DriverError
from compute.drivers.errors import Unprotected
from compute.drivers.libvirt import bridge_checks, host_facts, host_files
from compute.drivers.libvirt.connection import connect
from compute.drivers.libvirt.options import VLANS
from compute.models import Host
from compute.states import Power
from compute.store.drivers import driver_for, spec_of
from tests.kit.compute import act, record
from tests.kit.live import BUSY, LiveCloud
from tests.libvirt.building import assert_nothing_left, give_port, guest_from
from tests.network.building import Neutron

pytestmark = pytest.mark.libvirt


def add(uri, *options):
    return call_command("host", "add", "node", "--cell=cell1", f"--libvirt={uri}", *options)


def test_a_session_says_what_it_cannot_do(lab, member, boot_anywhere):
    said = add(lab.machines[0].session())
    assert "Security groups are NOT enforced on this host: a session has no network filters" in said
    assert "may not join the bridge br0" in said and "`host set node --allow-unprotected`" in said
    assert "needs a host that enforces security groups" in record(boot_anywhere(member)).fault["message"]


def test_a_session_that_may_join_the_bridge_boots_a_server_with_a_port(lab, member, boot_anywhere):
    with lab.spare_machine() as machine:
        machine.let_sessions_join_bridges()
        assert "bridge br0" not in add(machine.session(), "--allow-unprotected")
        assert record(boot_anywhere(member)).status == "ACTIVE"
        assert "tap0" in machine.run("ip", "link", "show", "master", "br0")


@pytest.mark.extended
def test_up_on_a_session_says_how_to_allow_its_servers_and_then_runs_them(lab, tmp_path):
    with lab.spare_machine() as machine:
        machine.let_sessions_join_bridges()
        options = (tmp_path / "cloud", "--cells=1", f"--libvirt={machine.session()}")
        with LiveCloud(*options, settings=BUSY) as cloud:
            assert "--allow-unprotected" in cloud.output
            refused = cloud.member.wait_for_status(cloud.member.boot(wait=False), "ERROR")
            assert "--allow-unprotected" in refused["fault"]["message"]
        with LiveCloud(*options, "--allow-unprotected", settings=BUSY) as cloud:
            cloud.member.boot()


def test_a_host_without_filters_runs_guests_only_while_it_is_on_record_as_such(lab, member, image, network):
    with lab.spare_machine(without="nwfilter") as machine:
        said = add(machine.uri, "--allow-unprotected")
        assert "Security groups are NOT enforced on this host: its libvirt has no network filters" in said

        host = Host.objects.using("cell1").get()
        guest = give_port(member, guest_from(image), network)
        host.enforces_security_groups = True
        with pytest.raises(DriverError):
            driver_for(host).spawn(guest)
        host.refresh_from_db()
        driver_for(host).spawn(guest)
        assert driver_for(host).observe(guest.uuid).power is Power.RUNNING


def test_tags_need_a_bridge_that_filters_vlans_and_sends_tagged_frames_to_iptables(
    cloud, lab, set_option, monkeypatch
):
    set_option(VLANS, "tags")
    monkeypatch.setattr(host_facts, "_VLAN_TAGS_SINCE", 0)  # The lab's libvirt may be too old to tag.
    with lab.spare_machine() as machine:
        said, host = add(machine.uri), Host.objects.using("cell1").get()
        assert "set net.bridge.bridge-nf-filter-vlan-tagged to 1" in said
        assert "`ip link set br0 type bridge vlan_filtering 1`" in said
        assert (host.enforces_security_groups, host.separates_vlans) == (False, False)

        # Not every kernel can filter VLANs, so a file stands for that switch. Its neighbours are real.
        real = host_files.directory(connect(machine.uri), "settings-of-br0", "/sys/class/net/br0/bridge")
        assert host_files.text(real, "stp_state") == "0"
        real.pool.destroy()
        machine.write("/var/br0/vlan_filtering", "1\n")
        monkeypatch.setattr(bridge_checks, "_BRIDGE", "/var/{}")
        machine.run("sh", "-c", "echo 1 >/proc/sys/net/bridge/bridge-nf-filter-vlan-tagged")
        assert "NOT" not in add(machine.uri)
        host.refresh_from_db()
        assert (host.enforces_security_groups, host.separates_vlans) == (True, True)


@pytest.mark.parametrize(
    "lacking", ["enforces_security_groups", pytest.param("separates_vlans", marks=pytest.mark.extended)]
)
def test_the_driver_lets_no_port_arrive_that_the_host_cannot_protect(real_hosts, lab, admin, image, lacking):
    neutron = Neutron(admin)
    vlan = neutron.create("network", **{"provider:network_type": "vlan", "provider:segmentation_id": 100})
    neutron.subnet(network=vlan)
    good, bad = real_hosts
    setattr(bad, lacking, False)
    guest = give_port(admin, guest_from(image), vlan["id"])

    with pytest.raises(Unprotected, match="--allow-unprotected"):
        driver_for(bad).spawn(guest)
    driver_for(good).spawn(guest)
    with pytest.raises(Unprotected):
        driver_for(good).start_migration(guest, spec_of(bad))
    driver_for(good).power_off(guest.uuid)
    with pytest.raises(Unprotected):
        driver_for(good).copy_to(guest, spec_of(bad))
    assert_nothing_left(lab.machine(bad.name), guest.uuid)

    driver_for(bad).spawn(replace(guest, port_ids=()))
    with pytest.raises(Unprotected):
        driver_for(bad).attach_port(guest.uuid, guest.port_ids[0])
    bad.allows_unprotected = True
    driver_for(bad).attach_port(guest.uuid, guest.port_ids[0])


def test_a_server_that_is_on_such_a_host_already_can_be_rebooted_and_rebuilt(
    real_hosts, admin, boot_anywhere, image
):
    server = boot_anywhere(admin, host="real1")
    Host.objects.using("cell1").update(enforces_security_groups=False)
    for action in [("reboot", {"type": "HARD"}), ("rebuild", {"imageRef": image})]:
        act(admin, server, *action)
        assert record(server).status == "ACTIVE"
        assert driver_for(real_hosts[0]).observe(server).power is Power.RUNNING
