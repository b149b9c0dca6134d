"""Traffic while parts of OVN are lost."""

import pytest

from tests.kit.waiting import eventually
from tests.ovn.lab import OUTSIDE
from tests.ovn.packets.site import allow, gateway_ip
from tests.ovn.packets.traffic import Conversation, blocked, passes, tcp
from tests.ovn.syncing import one_round

pytestmark = pytest.mark.packets


def test_traffic_flows_and_groups_hold_while_the_central_databases_are_down(neutron, public, site):
    subnet = neutron.subnet()
    neutron.router(public, subnet)
    allow(neutron, protocol="tcp", port_range_min=22, port_range_max=22)
    web = allow(neutron, protocol="tcp", port_range_min=80, port_range_max=80)
    one, other = site.boot(neutron.port(subnet), neutron.port(subnet))
    address = neutron.floating_ip(public, one.port)["floating_ip_address"]
    site.apply()
    conversations = Conversation(one, other, other.ip, 22), Conversation(site.outside, one, address, 22)
    to_web = tcp(site.outside, one, address, 80)
    assert passes(to_web)
    neutron.delete("security_group_rule", web)
    site.apply()

    central = site.lab.central
    with central.north.outage("stopped"), central.south.outage("stopped"):
        assert blocked(to_web)
        allow(neutron, protocol="tcp", port_range_min=80, port_range_max=80)
        assert all(map(passes, conversations))
        assert passes(tcp(site.outside, one, address, 22))
        assert other.dhcp()["ip"] == other.ip

    site.apply()
    assert passes(to_web) and all(map(passes, conversations))


@pytest.mark.long
def test_another_chassis_takes_over_from_a_lost_gateway(neutron, public, site):
    subnet = neutron.subnet()
    router = neutron.router(public, subnet)
    allow(neutron)
    # A chassis that hears from no other assumes that it is the one cut off, so taking over needs a third.
    with site.lab.one_more_chassis():
        lost = watched_gateway(site, router)
        (guest,) = site.boot(neutron.port(subnet), on=[each for each in site.lab.chassis if each is not lost])
        address = neutron.floating_ip(public, guest.port)["floating_ip_address"]
        site.apply()
        inward = tcp(site.outside, guest, address, 22)
        assert passes(inward) and site.gateway_chassis(router) is lost

        lost.power_off()

        assert passes(inward) and passes(tcp(guest, site.outside, OUTSIDE, 80)) == address
        assert site.gateway_chassis(router) not in (lost, None)


def test_of_two_chassis_the_survivor_takes_over_once_the_lost_one_is_deleted(neutron, public, site):
    subnet = neutron.subnet()
    router = neutron.router(public, subnet)
    guests = site.boot(neutron.port(subnet), neutron.port(subnet))
    lost = watched_gateway(site, router)
    (guest,) = (guest for guest in guests if guest.chassis is not lost)

    lost.power_off()
    site.lab.central.sbctl("chassis-del", lost.name)

    eventually(lambda: one_round() or site.gateway_chassis(router) is guest.chassis, "the gateway to move")
    assert passes(tcp(guest, site.outside, OUTSIDE, 80)) == gateway_ip(router)


def watched_gateway(site, router):
    """The chassis of the only router's gateway, once all the others stand by for it."""
    lab = site.lab
    eventually(lambda: one_round() or len(lab.central.north.rows("Gateway_Chassis")) == len(lab.chassis))
    eventually(lambda: all(chassis.sees_its_peers() for chassis in lab.chassis), "BFD to come up")
    lab.settle()
    return eventually(lambda: site.gateway_chassis(router), "a gateway")
