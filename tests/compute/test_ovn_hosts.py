"""Hosts that join OVN, where servers may then go, and the wait for their ports. No packet is sent here."""

import json

import pytest
from django.core.management import call_command

from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from cloudsite.network import service as networking
from cloudsite.network.models import Change, Chassis, OvnHost
from compute.drivers.simulator import Simulator
from compute.states import Power
from compute.store import simulated_faults as faults
from compute.store.host_networks import LACKS_OVN, lacks_mapping
from compute.workflows.hosts import Inspect, WatchChassis
from compute.workflows.security import EnforceRules, WatchRules
from compute.workflows.spawning import PLUG_SECONDS
from placement import service as placement
from tests.compute.actions.looking import change_host, guests, host_of
from tests.crashes.playing import killed_before_it_records
from tests.kit.chassis import add_ovn_host, add_real_host, register, set_ports
from tests.kit.compute import act, check_books, compute, delete, record, show
from tests.kit.hosts import add_host
from tests.kit.migrations import abort, latest, migrate, statuses
from tests.kit.operations import reconcile, run_operations, run_step, run_until, unfinished
from tests.network.building import Neutron

pytestmark = pytest.mark.usefixtures("absent_ovn")


@pytest.fixture
def flat(admin):
    """A `networks` argument for a provider network on physnet1."""
    neutron = Neutron(admin)
    network = neutron.create("network", shared=True, **{"provider:network_type": "flat"})
    neutron.subnet(network=network)
    return [{"uuid": network["id"]}]


@pytest.fixture
def boot(admin, boot_anywhere):
    """By default it is on `private`, which is tunnelled."""

    def boot(**fields):
        return finish(boot_anywhere(admin, run=False, **fields))

    return boot


def finish(server):
    """Run the server's work, with OVN doing its part at once."""

    def bring_up():
        if any(guest == Power.PAUSED for guest in guests(server).values()):
            set_ports(server, "ACTIVE")

    run_operations(until=bring_up)
    return server


def watch(host):
    reconcile(WatchChassis, host.cell)
    run_operations()
    host.refresh_from_db()
    return " ".join(host.warnings)


def fault(server):
    return record(server).fault["message"]


# Joining.


def test_a_host_joins_when_its_chassis_registers_and_is_told_what_is_missing(admin, flat):
    Neutron(admin).external(**{"provider:network_type": "flat", "provider:physical_network": "public"})
    host = add_real_host("node1")
    assert "No chassis named node1 has registered" in watch(host) and host.chassis is None

    register("4f2a", hostname="node1.example.com", gateway=False)
    said = watch(host)
    assert "no bridge mapping for physnet1" in said and "No chassis of the cloud is a gateway" in said
    register("4f2a", "physnet1", hostname="node1.example.com")
    assert "No gateway chassis has a bridge mapping for public" in watch(host)
    register("edge", "public")
    assert watch(host) == ""

    (listed,) = json.loads(call_command("host", "list", "--json"))
    (served,) = admin.get("/cloudsite/v1/hosts").json()["hosts"]
    assert {(each["network"], each["chassis"]) for each in (listed, served)} == {("ovn", "4f2a")}
    reconcile(WatchChassis, host.cell)
    assert unfinished(kind=Inspect.kind) == []
    call_command("host", "remove", "node1")
    assert not OvnHost.objects.exists()


def test_a_chassis_that_is_unclear_or_taken_is_not_joined():
    register("old", hostname="node1"), register("new", hostname="node1")
    assert "The chassis new and old have its name" in watch(add_real_host("node1"))
    register("node2", hostname="other")
    assert add_real_host("node2").chassis == "node2"
    assert "is the host node2 already" in watch(add_real_host("other"))
    register("node3.a.example")
    assert "No chassis named" in watch(add_real_host("node3.b.example"))


def test_a_host_whose_hypervisor_lacks_open_vswitch_stays_on_bridges_and_is_not_asked_again_and_again():
    host = add_real_host("node1")
    faults.inject(host, "check_open_vswitch")
    register("node1")
    assert "failed to check open vswitch" in watch(host) and host.chassis is None
    reconcile(WatchChassis, host.cell)
    assert unfinished(kind=Inspect.kind) == []
    faults.clear(host)
    assert add_real_host("node1").chassis == "node1"


def test_a_host_with_servers_keeps_its_bridges_until_it_is_empty(admin, boot, flat):
    host = add_real_host("node1")
    server = boot(networks=flat)
    register("node1", "physnet1")
    assert "Drain it" in watch(host) and host.chassis is None
    assert [port["binding:vif_type"] for port in Neutron(admin).list("port")] == ["bridge"]

    act(admin, server, "shelve")
    assert watch(host) == "" and host.chassis == "node1"
    act(admin, server, "unshelve", run=False)
    assert record(finish(server)).status == "ACTIVE"
    assert [port["binding:vif_type"] for port in Neutron(admin).list("port")] == ["ovs"]


def test_a_boot_that_comes_while_a_host_is_joining_keeps_it_on_bridges(boot, flat, monkeypatch):
    host = add_real_host("node1")
    monkeypatch.setattr(Simulator, "check_open_vswitch", lambda _: boot(networks=flat))
    register("node1", "physnet1")
    assert add_real_host("node1").chassis is None
    assert "Drain it" in watch(host)


def test_no_host_joins_while_an_older_release_may_run():
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    assert "until the cloud's upgrade is finalised" in watch(add_ovn_host("node1"))
    assert not OvnHost.objects.exists()


def test_a_host_stays_on_ovn_while_its_chassis_is_away_replaced_or_lost_in_a_restore(boot):
    host = add_ovn_host("node1")
    (port,) = networking.port_ids(boot())
    Chassis.objects.all().delete()
    assert "Its chassis node1 is away" in watch(host) and host.chassis == "node1"
    assert "No valid host" in fault(boot())
    OvnHost.objects.all().delete()
    watch(host)
    assert networking.ovn_hosts() == {"node1": "node1"}

    Change.objects.all().delete()
    register("reinstalled", hostname="node1")
    assert watch(host) == "" and host.chassis == "reinstalled"
    assert not networking.is_applied([port])
    assert record(boot()).status == "ACTIVE"


def test_a_real_host_of_a_cloud_that_simulates_routers_is_warned_about(routing, set_option):
    set_option(networking.OVN_NB, "")
    assert "floating IPs and DHCP will not reach" in watch(add_real_host("node1"))
    assert add_host("simulated").warnings == []


def test_no_rules_are_sent_to_a_host_on_ovn(boot, flat):
    add_ovn_host("ovn", "physnet1"), add_real_host("bridges")
    boot(networks=flat, host="ovn"), boot(networks=flat, host="bridges")
    reconcile(WatchRules, "cell1")
    assert [each.subject for each in unfinished(kind=EnforceRules.kind)] == ["bridges"]


# Scheduling.


def test_a_boot_goes_only_to_a_host_that_carries_its_networks(admin, boot, flat, network):
    add_real_host("bridges"), add_ovn_host("unmapped")
    assert record(boot()).host == "unmapped"
    assert record(boot(networks=flat)).host == "bridges"
    port = Neutron(admin).create("port", network_id=network)
    both = [*flat, {"port": port["id"]}]
    said = fault(boot(networks=both))
    assert "needs a host on OVN" in said and "a bridge to each of its provider networks" in said
    add_host("simulated")
    assert record(boot(networks=both)).host == "simulated"


def test_a_real_host_that_release_2_added_is_given_the_trait(boot):
    host = add_real_host("bridges")
    placement.change_traits(str(host.uuid), remove=[LACKS_OVN])
    watch(host)
    assert "needs a host on OVN" in fault(boot())


def test_physical_networks_never_share_a_trait():
    names = ["a-b", "a.b", "a_b", "A_B", "ab", "AB", "é" * 64]
    assert len(set(map(lacks_mapping, names))) == len(names)


@pytest.mark.parametrize("tunnelled", [True, False])
def test_a_server_on_ovn_never_moves_to_bridges(admin, boot, flat, tunnelled):
    source = add_ovn_host("source", "physnet1")
    server = boot() if tunnelled else boot(networks=flat)
    add_real_host("bridges")
    assert "needs a host on OVN" in act(admin, server, "migrate", status=400).text
    migrate(admin, server)
    run_operations()
    assert "needs a host on OVN" in latest(server).error

    change_host(admin, source, forced_down=True)
    act(admin, server, "evacuate", {}, status=200)
    assert "needs a host on OVN" in latest(server).error
    change_host(admin, source, forced_down=False, status="disabled")
    act(admin, server, "shelve")
    act(admin, server, "unshelve")
    assert "needs a host on OVN" in fault(server)

    add_ovn_host("other", "physnet1")
    act(admin, server, "unshelve", run=False)
    assert record(finish(server)).host == "other"
    check_books()


def test_a_server_with_ports_leaves_bridges_for_ovn_only_by_a_cold_migration(admin, boot, flat):
    add_real_host("bridges")
    server, portless = boot(networks=flat), boot(networks="none")
    add_ovn_host("ovn", "physnet1")
    assert "Use a cold migration" in call_command("host", "drain", "bridges", "--dry-run")
    assert "Use a cold migration" in migrate(admin, server, version="2.33", status=400).text
    act(admin, server, "migrate")
    migrate(admin, portless)
    run_operations()
    assert record(server).host == record(portless).host == "ovn"


def test_an_interface_is_attached_only_where_it_can_be_carried_and_then_limits_moves(
    admin, boot, flat, network
):
    def attach(server, network, status):
        body = {"interfaceAttachment": {"net_id": network}}
        return compute(admin).post(f"/servers/{server}/os-interface", body, status=status).text

    add_real_host("bridges"), add_ovn_host("ovn")
    on_bridges, on_ovn = (boot(networks="none", host=host) for host in ("bridges", "ovn"))
    assert "is not connected to OVN" in attach(on_bridges, network, 409)
    assert "has no bridge to it" in attach(on_ovn, flat[0]["uuid"], 409)
    assert Neutron(admin).list("port") == []
    attach(on_ovn, network, 200)
    act(admin, on_ovn, "migrate", status=400)


# Waiting.


def test_a_new_guest_is_paused_until_its_ports_are_up_whichever_worker_dies(admin, boot_anywhere):
    add_ovn_host("node1")
    server = boot_anywhere(admin, run=False)
    operation = run_until("spawn", server)
    for _ in range(2):
        killed_before_it_records(operation)
        run_step(operation)
        assert (guests(server), record(server).status) == ({"node1": Power.PAUSED}, "BUILD")
        assert operation.owner is None  # It holds no thread.
    set_ports(server, "ACTIVE")
    killed_before_it_records(operation)
    run_operations()
    assert (guests(server), record(server).status) == ({"node1": Power.RUNNING}, "ACTIVE")


def test_a_port_that_is_administratively_down_is_not_waited_for(admin, boot_anywhere, network):
    add_ovn_host("node1")
    port = Neutron(admin).create("port", network_id=network, admin_state_up=False)
    assert record(boot_anywhere(admin, networks=[{"port": port["id"]}])).status == "ACTIVE"


def test_a_boot_whose_port_never_comes_up_tries_each_fit_host_and_leaves_nothing(
    admin, boot_anywhere, set_option
):
    add_ovn_host("node1"), add_ovn_host("node2"), add_real_host("bridges")
    set_option(PLUG_SECONDS, 0.05)
    server = boot_anywhere(admin)
    assert "did not come up within 0.05 s" in fault(server) and "No other host" in fault(server)
    assert (guests(server), show(admin, server)["status"]) == ({}, "ERROR")
    check_books()


def test_a_server_can_be_deleted_while_it_waits(admin, boot_anywhere):
    add_ovn_host("node1")
    server = boot_anywhere(admin, run=False)
    run_step(run_until("spawn", server))
    delete(admin, server)
    assert guests(server) == {}
    check_books()


def test_no_other_work_leaves_a_guest_paused_when_its_port_stays_down(admin, boot, image, set_option):
    add_ovn_host("node1"), add_ovn_host("node2")
    rebuilt, unshelved, evacuated = servers = [boot() for _ in range(3)]
    act(admin, unshelved, "shelve")
    set_option(PLUG_SECONDS, 0.05)
    for server in servers:
        set_ports(server, "DOWN")
    act(admin, rebuilt, "rebuild", {"imageRef": image})
    act(admin, unshelved, "unshelve")
    change_host(admin, host_of(evacuated), forced_down=True)
    act(admin, evacuated, "evacuate", {}, version="2.94", status=200)
    assert all("did not come up" in fault(server) for server in servers)
    assert [list(guests(server).values()) for server in servers] == [[Power.SHUTDOWN], [], [Power.RUNNING]]


def test_migrations_that_wait_for_ovn_or_behind_one_that_does_are_aborted_at_once(admin, boot, set_option):
    add_ovn_host("source")
    servers = [boot() for _ in range(3)]
    add_ovn_host("destination")
    migrations = waiting, queued, last = [migrate(admin, server) for server in servers]
    run_operations(until=lambda: statuses(*migrations) == ["preparing", "queued", "queued"])
    (operation,) = unfinished(subject=servers[0])
    run_step(operation), run_step(operation)
    assert (operation.step, operation.owner) == ("prepare", None)

    for migration in (queued, waiting):
        abort(admin, migration)
        assert statuses(migration) == ["cancelled"]
    set_option(PLUG_SECONDS, 0.05)
    run_operations()
    assert statuses(last) == ["error"] and "OVN did not prepare the destination" in last.error
    assert {record(server).host for server in servers} == {"source"}
    check_books()
