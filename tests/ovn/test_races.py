"""The sync when one worker dies or freezes and another goes on, on real OVSDB servers."""

import pytest

from cloudsite.network import backend, service
from cloudsite.network.drivers.ovn.errors import Outdated
from cloudsite.network.drivers.ovn.northbound import Northbound
from cloudsite.network.models import Change, OvnHost, Port
from cloudsite.network.store import bindings
from tests.crashes.playing import Killed
from tests.network.building import Neutron
from tests.ovn.reading import dump, floating_nat, switch_ports
from tests.ovn.syncing import another_worker, one_round, settle, sync


def late_write(monkeypatch, meanwhile):
    """A worker freezes just before its write, while another does `meanwhile`. Returns what it then sent.

    It dies once OVN has answered, so that it cannot mend what it did.
    """

    def write(north, token, operations, plain=Northbound.write):
        monkeypatch.setattr(Northbound, "write", plain)
        with another_worker():
            meanwhile()
        sent.extend(operations)
        with pytest.raises(Outdated):
            plain(north, token, operations)
        raise Killed

    sent = []
    monkeypatch.setattr(Northbound, "write", write)
    with pytest.raises(Killed):
        one_round()
    return sent


def test_a_port_that_one_worker_made_and_another_fails_to_delete_is_not_left(ovn, neutron, set_option):
    port = neutron.port(neutron.subnet())
    sync()
    set_option(backend.OVN_TIMEOUT, 0.3)
    neutron.delete("port", port)
    with ovn.north.outage("stopped"), another_worker():
        one_round()
    set_option(backend.OVN_TIMEOUT, "")
    assert (port["id"] in switch_ports(ovn), service.is_applied([port["id"]])) == (True, False)
    sync()
    assert (switch_ports(ovn), service.is_applied([port["id"]])) == ({}, True)


def test_a_frozen_workers_create_does_not_follow_the_delete(ovn, neutron, monkeypatch):
    subnet = neutron.subnet()
    neutron.port(subnet)
    settle()
    before, port = dump(ovn), neutron.port(subnet)

    def delete_it():
        neutron.delete("port", port)
        sync()  # It has nothing to write.

    late = late_write(monkeypatch, delete_it)
    assert port["id"] in str(late) and dump(ovn) == before


def test_a_floating_ip_that_changes_hands_leaves_no_nat_of_its_first_holder(
    ovn, scene, admin, stranger, monkeypatch
):
    neutron, other, address = scene.neutron, Neutron(stranger), scene.floating["floating_ip_address"]
    for number in range(5):
        neutron.update("floatingip", scene.floating, description=str(number))
        sync()
    assert floating_nat(ovn) == [(address, "192.168.0.2")]
    theirs = other.subnet("10.9.0.0/24")
    other.router(scene.outside, theirs)
    their_port = other.port(theirs)
    neutron.update("floatingip", scene.floating, port_id=None)
    sync()

    def hand_it_over():
        neutron.delete("floatingip", scene.floating)
        owner = {"project_id": other.project_id, "floating_ip_address": address}
        Neutron(admin).floating_ip(scene.outside, their_port, **owner)
        sync()

    neutron.update("floatingip", scene.floating, port_id=scene.port["id"])
    assert "192.168.0.2" in str(late_write(monkeypatch, hand_it_over))
    assert floating_nat(ovn) == [(address, "10.9.0.2")]


@pytest.mark.parametrize("first", ["the switch", "the discard"])
def test_a_migration_ends_on_the_destination_alone_whichever_write_is_first(ovn, neutron, monkeypatch, first):
    OvnHost.objects.bulk_create(OvnHost(host=name, chassis=f"chassis-{name}") for name in ("a", "b"))
    port = neutron.port(neutron.subnet())
    ports = Port.objects.filter(pk=port["id"])

    def options():
        sync()
        return switch_ports(ovn)[port["id"]]["options"]

    bindings.move(ports, "a")
    assert options() == {"requested-chassis": "chassis-a"}
    bindings.prepare(ports, "b")
    assert options() == {"requested-chassis": "chassis-a,chassis-b", "activation-strategy": "rarp"}
    bindings.switch(ports, "b")
    if first == "the switch":
        assert options()["requested-chassis"] == "chassis-b,chassis-a"
        bindings.move(ports, "b")
    else:
        assert "chassis-b,chassis-a" in str(
            late_write(monkeypatch, lambda: (bindings.move(ports, "b"), sync()))
        )
        assert not Change.objects.exists()
    assert options() == {"requested-chassis": "chassis-b"}
