"""What a guest on a silent host may still be using goes to nobody else."""

import pytest
from django.core.management import call_command

from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from cloudsite.network.models import Port
from compute.drivers.simulator import Simulator
from compute.models import Host
from compute.states import Power
from compute.store import simulated_faults as faults
from compute.store import stale_guests
from compute.workflows.guest_sync import StartGuestSyncs
from tests.compute.actions.looking import change_host, guest, guests, heal, host_of, silence
from tests.kit.compute import act, check_books, compute, delete
from tests.kit.operations import reconcile, run_operations
from tests.network.building import Neutron, ips


@pytest.fixture
def neutron(admin):
    return Neutron(admin)


@pytest.fixture
def subnet(neutron):
    """It has one address to give."""
    return neutron.subnet(allocation_pools=[{"start": "192.168.0.5", "end": "192.168.0.5"}])


@pytest.fixture
def server(admin, boot, subnet):
    return boot(admin, networks=[{"uuid": subnet["network_id"]}])


@pytest.mark.parametrize("ending", ["it returns", "it is forced down", "its cell is given up"])
def test_a_delete_on_a_silent_host_quarantines_the_address(admin, neutron, subnet, server, ending):
    host, (port,) = host_of(server), neutron.list("port")
    silence(host)
    delete(admin, server)
    compute(admin).get(f"/servers/{server}", status=404)
    assert neutron.list("port") == []
    assert neutron.port(subnet, status=409)["type"] == "IpAddressGenerationFailure"
    neutron.port(subnet, fixed_ips=port["fixed_ips"], status=409)
    neutron.port(subnet, fixed_ips=[], mac_address=port["mac_address"], status=409)
    assert "does not answer" in neutron.delete("subnet", subnet, 409).text
    assert "does not answer" in neutron.delete("network", {"id": subnet["network_id"]}, 409).text
    assert "force it down" in compute(admin).delete(f"/os-services/{host.service_uuid}", status=409).text
    assert "192.168.0.5" in call_command("host", "quarantined")
    assert audit(SYSTEM).findings == []

    if ending == "it returns":
        heal(host)
        check_books()
    elif ending == "it is forced down":
        change_host(admin, host, forced_down=True)
    else:
        assert stale_guests.release(host.name) == 1
    assert not Port.objects.exists()
    assert ips(neutron.port(subnet, mac_address=port["mac_address"])) == ips(port)


def test_nothing_is_quarantined_for_a_host_that_was_forced_down(admin, neutron, subnet, server):
    change_host(admin, host_of(server), forced_down=True)
    delete(admin, server)
    assert ips(neutron.port(subnet)) == ["192.168.0.5"]


def test_a_quarantine_begun_as_its_host_is_forced_down_ends_next_round(admin, neutron, subnet, server):
    host = host_of(server)
    silence(host)
    delete(admin, server)
    Host.objects.using(host.cell).filter(pk=host.pk).update(forced_down=True)
    reconcile(StartGuestSyncs, host.cell)
    assert ips(neutron.port(subnet)) == ["192.168.0.5"]


def test_a_quarantine_lasts_while_a_host_that_is_back_keeps_the_guest(admin, neutron, subnet, server):
    host = host_of(server)
    silence(host)
    delete(admin, server)
    faults.clear(host)
    faults.inject(host, "destroy")
    Host.objects.using(host.cell).update(unreachable_since=None)
    reconcile(StartGuestSyncs, host.cell)
    run_operations()
    assert guests(server) == {host.name: Power.RUNNING}
    neutron.port(subnet, status=409)


def test_a_port_that_was_brought_is_neither_reused_nor_freed(admin, neutron, subnet, boot, order):
    port = neutron.port(subnet)
    server = boot(admin, networks=[{"port": port["id"]}])
    host = host_of(server)
    silence(host)
    delete(admin, server)
    assert neutron.update("port", port, name="spare")["device_id"] == ""
    compute(admin).post("/servers", order(networks=[{"port": port["id"]}]), status=409)
    neutron.update("port", port, fixed_ips=[], status=409)
    neutron.update("port", port, mac_address="fa:16:3e:00:00:01", status=409)
    neutron.delete("port", port)
    neutron.port(subnet, status=409)
    heal(host)
    assert ips(neutron.port(subnet)) == ips(port)


@pytest.mark.parametrize("how", ["detached", "deleted"])
def test_an_address_given_up_after_an_evacuation_is_quarantined(admin, neutron, subnet, server, how):
    host, (port,) = host_of(server), neutron.list("port")
    silence(host)
    act(admin, server, "evacuate", {}, status=200)
    if how == "detached":
        compute(admin).delete(f"/servers/{server}/os-interface/{port['id']}", status=202)
    else:
        delete(admin, server)
    neutron.port(subnet, status=409)
    heal(host)
    assert ips(neutron.port(subnet)) == ips(port)
    check_books()


def test_a_card_whose_plugging_timed_out_is_pulled_before_its_address_is_free(
    admin, neutron, subnet, boot, monkeypatch
):
    server = boot(admin, networks="none")
    host, plug = host_of(server), Simulator.attach_port

    def plug_and_fall_silent(driver, *arguments):
        plug(driver, *arguments)
        silence(host, noticed=False)
        driver.ping()

    monkeypatch.setattr(Simulator, "attach_port", plug_and_fall_silent)
    wanted = {"interfaceAttachment": {"net_id": subnet["network_id"]}}
    compute(admin).post(f"/servers/{server}/os-interface", wanted, status=409)
    neutron.port(subnet, status=409)
    heal(host)
    assert guest(server).port_ids == []
    assert ips(neutron.port(subnet)) == ["192.168.0.5"]
