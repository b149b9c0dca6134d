"""Security groups."""

import pytest

from tests.ovn.packets.site import allow, at
from tests.ovn.packets.traffic import Conversation, blocked, icmp, ip_protocol, passes, ping, tcp, udp

pytestmark = pytest.mark.packets

ECHO, TIMESTAMP = 8, 13
GRE, VRRP = 47, 112
ALL_HOSTS = "224.0.0.1"


@pytest.fixture
def group(neutron):
    return neutron.create("security_group", name="servers")


@pytest.fixture
def pair(neutron, group, site):
    """A client in the default group, and a server in `group`."""
    subnet = neutron.subnet("10.0.0.0/24")
    client = neutron.port(subnet, fixed_ips=at("10.0.0.200"))
    return site.boot(client, neutron.port(subnet, security_groups=[group["id"]]))


def test_each_rule_lets_in_its_own_traffic_and_no_other(neutron, group, pair, site):
    client, server = pair
    ends = client, server, server.ip
    wanted = [tcp(*ends, 22), udp(*ends, 5000), udp(*ends, 5010), icmp(*ends, ECHO), ip_protocol(*ends, VRRP)]
    others = [tcp(*ends, 23), tcp(*ends, 5000), udp(*ends, 22), udp(*ends, 4999), udp(*ends, 5011)]
    wanted += [ip_protocol(client, server, ALL_HOSTS, VRRP)]
    others += [ip_protocol(client, server, ALL_HOSTS, GRE)]
    others += [icmp(*ends, TIMESTAMP), ip_protocol(*ends, GRE)]
    everything = allow(neutron, group)
    site.apply()
    assert all(map(passes, wanted + others))

    neutron.delete("security_group_rule", everything)
    site.apply()
    assert blocked(*wanted, *others)

    allow(neutron, group, protocol="tcp", port_range_min=22, port_range_max=22)
    allow(neutron, group, protocol="17", port_range_min=5000, port_range_max=5010)
    allow(neutron, group, protocol="icmp", port_range_min=ECHO, port_range_max=0)
    allow(neutron, group, protocol="icmp", port_range_min=0)  # Type 0 is a type, and not "any".
    allow(neutron, group, protocol="vrrp")
    allow(neutron, group, ethertype="IPv6")
    site.apply()
    assert all(map(passes, wanted))
    assert blocked(*others)


def test_egress_rules_limit_what_a_guest_starts_but_not_its_answers(neutron, group, pair, site):
    client, server = pair
    allow(neutron)
    allow(neutron, group)
    site.apply()
    web, mail = (tcp(server, client, client.ip, port) for port in (80, 25))
    assert passes(web) and passes(mail)

    for rule in group["security_group_rules"]:
        neutron.delete("security_group_rule", rule)
    only_web = {"protocol": "tcp", "port_range_min": 80, "port_range_max": 80}
    allow(neutron, group, "egress", remote_ip_prefix=f"{client.ip}/32", **only_web)
    allow(neutron, group, "egress", remote_ip_prefix=f"{server.ip}/32")
    site.apply()
    assert passes(web) and passes(tcp(client, server, server.ip, 22))
    assert blocked(mail)


def test_a_rule_about_a_remote_group_follows_its_members(neutron, group, pair, site):
    client, server = pair
    friends = neutron.create("security_group", name="friends")
    allow(neutron, group, remote_group_id=friends["id"])
    talk = ping(client, server.ip)

    neutron.update("port", client.port, security_groups=[friends["id"]])
    site.apply()
    assert passes(talk)
    neutron.update("port", client.port, security_groups=client.port["security_groups"])
    site.apply()
    assert blocked(talk)
    neutron.update("port", server.port, security_groups=[group["id"], *client.port["security_groups"]])
    site.apply()
    assert passes(talk)
    neutron.update("port", server.port, security_groups=[])
    site.apply()
    assert blocked(talk)


def test_of_two_rules_for_one_range_either_is_enough(neutron, group, pair, site):
    client, server = pair
    for order in (("10.0.0.5/24", "10.0.0.0/24"), ("10.0.0.0/24", "10.0.0.5/24")):
        first, last = (allow(neutron, group, remote_ip_prefix=prefix) for prefix in order)
        site.apply()
        conversation = Conversation(client, server, server.ip, 22)
        neutron.delete("security_group_rule", first)
        site.apply()
        assert passes(ping(client, server.ip)) and passes(conversation)
        neutron.delete("security_group_rule", last)
        site.apply()
        assert blocked(ping(client, server.ip), conversation)


def test_the_default_group_admits_its_own_project_alone_on_a_shared_network(
    neutron, neighbour, operator, site
):
    subnet = operator.subnet(network=operator.create("network", shared=True))
    ours, peer, foreign = site.boot(neutron.port(subnet), neutron.port(subnet), neighbour.port(subnet))
    intrusion = udp(foreign, ours, ours.ip, 7)
    rule = allow(neutron)
    site.apply()
    assert passes(intrusion)

    neutron.delete("security_group_rule", rule)
    allow(neighbour)
    site.apply()
    assert passes(udp(peer, ours, ours.ip, 7))
    assert blocked(intrusion)
