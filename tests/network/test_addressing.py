"""IPv6 modes, subnet pools, allowed address pairs and DHCP options."""

import pytest

from cloudsite.audit.queries.report import examine
from cloudsite.core.fleet import members
from cloudsite.core.models import CloudRelease
from tests.kit.compute import show
from tests.network.building import ips

pytestmark = pytest.mark.usefixtures("routing")

SLAAC = {"ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
MAC, DERIVED = "02:00:00:00:00:01", "fd00::ff:fe00:1"


def network_of(subnet):
    return {"id": subnet["network_id"]}


@pytest.mark.parametrize("mode", ["slaac", "dhcpv6-stateless"])
def test_an_autoconfigured_address_follows_the_mac_address(neutron, mode):
    subnet = neutron.subnet("fd00::/64", ipv6_ra_mode=mode, ipv6_address_mode=mode)
    port = neutron.port(subnet, mac_address=MAC)
    assert ips(port) == [DERIVED]
    assert ips(neutron.update("port", port, mac_address="02:00:00:00:00:02")) == ["fd00::ff:fe00:2"]
    neutron.port(subnet, status=400, fixed_ips=[{"ip_address": "fd00::99"}])
    assert len(ips(neutron.port(subnet, fixed_ips=[{"subnet_id": subnet["id"]}]))) == 1


def test_ports_gain_and_lose_an_address_with_a_slaac_subnet(member, neutron, boot):
    subnet = neutron.subnet()
    server = boot(member, networks=[{"uuid": subnet["network_id"]}])
    router = neutron.router(None, subnet)
    six = neutron.subnet("fd00::/64", network_of(subnet), **SLAAC)
    assert [each["version"] for each in show(member, server)["addresses"]["net"]] == [4, 6]
    assert ips(*neutron.list("port", f"device_id={router['id']}")) == ["192.168.0.1"]
    assert examine().report.findings == []
    neutron.act(router, "add_router_interface", subnet_id=six["id"])
    neutron.delete("subnet", six, 409)
    neutron.act(router, "remove_router_interface", subnet_id=six["id"])
    neutron.delete("subnet", six)
    assert [each["version"] for each in show(member, server)["addresses"]["net"]] == [4]


def test_stateful_addresses_come_from_the_pool(neutron):
    subnet = neutron.subnet("fd00::/120", ipv6_ra_mode="dhcpv6-stateful", ipv6_address_mode="dhcpv6-stateful")
    assert ips(neutron.port(subnet)) == ["fd00::2"]
    neutron.update("subnet", subnet, 400, enable_dhcp=False)


def test_modes_that_cannot_work_are_refused(neutron):
    neutron.subnet("fd00::/80", status=400, **SLAAC)
    neutron.subnet("fd00::/64", status=400, enable_dhcp=False, **SLAAC)
    neutron.subnet("fd00::/64", status=400, ipv6_ra_mode="slaac", ipv6_address_mode="dhcpv6-stateful")
    assert neutron.list("subnet") == []


def test_a_pool_gives_the_first_range_that_fits(neutron):
    pool = neutron.create("subnetpool", prefixes=["10.0.1.0/24", "10.0.0.0/24"], default_prefixlen=26)
    assert pool["prefixes"] == ["10.0.0.0/23"]
    network = neutron.create("network")

    def cut(status=201, **fields):
        return neutron.create(
            "subnet", status, network_id=network["id"], ip_version=4, subnetpool_id=pool["id"], **fields
        )

    made = [cut(cidr="10.0.0.64/26"), cut(prefixlen="25"), cut(), cut(prefixlen=24)]
    assert [each["cidr"] for each in made] == ["10.0.0.64/26", "10.0.0.128/25", "10.0.0.0/26", "10.0.1.0/24"]
    for fields in ({}, {"cidr": "10.0.0.0/28"}, {"cidr": "10.9.0.0/24"}):
        assert cut(409, **fields)["type"] == "SubnetAllocationError"
    assert neutron.subnet("10.9.0.0/24", network, status=400)["type"] == "NetworkSubnetPoolAffinityError"
    neutron.delete("subnetpool", pool, 400)
    neutron.update("subnetpool", pool, 400, prefixes=["10.0.0.0/24"])
    neutron.update("subnetpool", pool, prefixes=["10.0.0.0/22"])
    assert cut()["cidr"] == "10.0.2.0/26"


def test_a_shared_default_pool_keeps_each_project_to_its_quota(neutron, operator):
    fields = {"network_id": neutron.create("network")["id"], "ip_version": 4, "use_default_subnetpool": True}
    neutron.create("subnet", 400, **fields)
    default = {"prefixes": ["10.0.0.0/16"], "min_prefixlen": 24, "shared": True, "is_default": True}
    operator.create("subnetpool", default_quota=256, **default)
    operator.create("subnetpool", 400, **default)
    neutron.create("subnet", 400, prefixlen=20, **fields)
    assert neutron.create("subnet", **fields)["cidr"] == "10.0.0.0/24"
    assert neutron.create("subnet", 409, **fields)["type"] == "SubnetPoolQuotaExceeded"


def test_address_pairs_default_to_the_ports_mac_and_need_port_security(neutron):
    subnet = neutron.subnet()
    pairs = [{"ip_address": "10.1.0.0/16"}, {"ip_address": "fd00::9", "mac_address": MAC}]
    port = neutron.port(subnet, allowed_address_pairs=pairs)
    assert port["allowed_address_pairs"] == [{**pairs[0], "mac_address": port["mac_address"]}, pairs[1]]
    neutron.update("port", port, 409, port_security_enabled=False, security_groups=[])
    neutron.update("port", port, 400, allowed_address_pairs=pairs * 2)
    neutron.update("port", port, 400, allowed_address_pairs=[{"ip_address": "10.0.0.1 10.0.0.2"}])
    assert neutron.update("port", port, allowed_address_pairs=None)["allowed_address_pairs"] == []


def test_dhcp_options_are_merged_and_only_safe_ones_are_taken(neutron):
    def options(**values):
        return [{"opt_name": name, "opt_value": value, "ip_version": 4} for name, value in values.items()]

    port = neutron.port(neutron.subnet(), extra_dhcp_opts=options(mtu="1400", wpad="http://proxy/a"))
    changed = neutron.update("port", port, extra_dhcp_opts=options(mtu=None, ntp_server="10.0.0.1,10.0.0.2"))
    assert changed["extra_dhcp_opts"] == options(wpad="http://proxy/a", ntp_server="10.0.0.1,10.0.0.2")
    for bad in (
        {"wpad": "a\nb"},
        {"wpad": 'a", mtu=1'},
        {"wpad": "a\\"},
        {"mtu": "1); drop"},
        {"colour": "red"},
    ):
        assert (
            "extra_dhcp_opts" in neutron.update("port", port, 400, extra_dhcp_opts=options(**bad))["message"]
        )
    assert neutron.show("port", port) == changed


def test_rules_for_one_range_written_in_two_ways_are_both_kept(neutron):
    group = neutron.create("security_group")
    for prefix in ("10.0.0.5/24", "10.0.0.0/24"):
        fields = {"security_group_id": group["id"], "direction": "ingress", "remote_ip_prefix": prefix}
        rule = neutron.create("security_group_rule", **fields)
        assert (rule["remote_ip_prefix"], rule["normalized_cidr"]) == (prefix, "10.0.0.0/24")
        neutron.create("security_group_rule", 409, **fields)
    neutron.create("security_group_rule", 400, **fields, protocol="vrrp", port_range_min=1, port_range_max=2)


def test_a_protocol_name_that_release_2_cannot_read_waits_until_the_upgrade_is_final(neutron):
    fields = {"security_group_id": neutron.create("security_group")["id"], "direction": "ingress"}
    neutron.create("security_group_rule", **fields, protocol="pgm")
    CloudRelease.objects.update(finalized=2)
    members.refresh()
    assert "upgrade" in neutron.create("security_group_rule", 409, **fields, protocol="rsvp")["message"]
    for protocol in ("46", "vrrp"):
        neutron.create("security_group_rule", **fields, protocol=protocol)
