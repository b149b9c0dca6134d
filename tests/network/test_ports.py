"""Ports and security groups, through the API."""

from cloudsite.network.seed import seed
from tests.network.building import Neutron, ips


def test_a_port_gets_an_address_of_each_version_and_the_default_group(neutron):
    subnet = neutron.subnet()
    neutron.subnet("FD00:0::/64", network={"id": subnet["network_id"]})
    port = neutron.port(subnet)
    (default,) = neutron.list("security_group")
    assert (ips(port), port["security_groups"]) == (["192.168.0.2", "fd00::2"], [default["id"]])
    assert len(default["security_group_rules"]) == 4


def test_a_full_subnet_overflows_into_the_next_and_freed_addresses_return(neutron):
    subnet = neutron.subnet("192.168.0.0/30")
    neutron.subnet("192.168.1.0/30", network={"id": subnet["network_id"]})
    first, second = neutron.port(subnet), neutron.port(subnet)
    assert ips(first) + ips(second) == ["192.168.0.2", "192.168.1.2"]
    neutron.port(subnet, status=409)
    neutron.delete("port", first)
    assert ips(neutron.port(subnet)) == ["192.168.0.2"]


def test_a_named_address_is_given_once_however_it_is_spelled(neutron):
    subnet = neutron.subnet("fd00::/64")
    neutron.port(subnet, fixed_ips=[{"ip_address": "fd00::2"}])
    for ip, status in {"FD00:0::0002": 409, "fd00::1": 409, "fd00::": 400, "10.0.0.1": 400, "x": 400}.items():
        neutron.port(subnet, status=status, fixed_ips=[{"ip_address": ip}])
    assert ips(neutron.port(subnet)) == ["fd00::3"]
    assert len(neutron.list("port")) == 2


def test_addresses_outside_the_pools_are_for_the_networks_owner(neutron, operator):
    pools = [{"start": "192.168.0.10", "end": "192.168.0.20"}]
    subnet = operator.subnet(network=operator.create("network", shared=True), allocation_pools=pools)
    neutron.port(subnet, status=403, fixed_ips=[{"ip_address": "192.168.0.5"}])
    operator.delete("port", operator.port(subnet, fixed_ips=[{"ip_address": "192.168.0.5"}]))
    assert ips(neutron.port(subnet)) == ["192.168.0.10"]


def test_an_update_keeps_the_addresses_that_still_fit(neutron):
    subnet = neutron.subnet()
    port = neutron.port(subnet)
    port = neutron.update(
        "port", port, fixed_ips=[{"subnet_id": subnet["id"]}, {"ip_address": "192.168.0.9"}]
    )
    assert ips(port) == ["192.168.0.2", "192.168.0.9"]
    assert ips(neutron.update("port", port, fixed_ips=[{"ip_address": "192.168.0.9"}])) == ["192.168.0.9"]
    assert ips(neutron.port(subnet)) == ["192.168.0.2"]


def test_a_mac_address_is_unique_on_its_network(neutron):
    subnet = neutron.subnet()
    neutron.port(subnet, mac_address="02:00:00:00:00:AA")
    assert neutron.port(subnet, status=409, mac_address="02:00:00:00:00:aa")["type"] == "MacAddressInUse"
    neutron.port(subnet, status=400, mac_address="01:00:5e:00:00:01")


def test_ports_are_found_by_address_group_and_host(neutron, operator):
    subnet, group = neutron.subnet(), neutron.create("security_group", name="web")
    neutron.port(subnet, name="other")
    port = neutron.port(subnet, name="it", security_groups=[group["id"]])
    assert operator.update("port", port, **{"binding:host_id": "host1"})["status"] == "ACTIVE"
    assert "binding:host_id" not in neutron.show("port", port)
    for query in (
        "fixed_ips=ip_address=192.168.0.3",
        f"fixed_ips=ip_address_substr=0.3&fixed_ips=subnet_id={subnet['id']}",
        f"security_groups={group['id']}",
        "binding:host_id=host1",
    ):
        assert operator.list("port", f"{query}&fields=name") == [{"name": "it"}], query


def test_a_list_takes_the_same_queries_for_any_number_of_rows(cloud, neutron):
    for _ in range(3):
        neutron.port(neutron.subnet(), security_groups=[neutron.create("security_group")["id"]])
    for kind, expected in {"network": 2, "subnet": 2, "port": 3, "security_group": 3}.items():
        with cloud.queries() as sent:
            assert len(neutron.list(kind)) >= 3
        assert sum("network_" in sql for sql in sent) == expected, kind


def test_groups_need_port_security_and_the_ports_own_project(neutron, stranger):
    subnet = neutron.subnet()
    port = neutron.port(subnet)
    neutron.update("port", port, 409, port_security_enabled=False)
    neutron.update("port", port, 404, security_groups=[Neutron(stranger).create("security_group")["id"]])
    neutron.update("port", port, port_security_enabled=False, security_groups=[])
    neutron.update("port", port, 400, security_groups=port["security_groups"])


def test_the_default_group_and_groups_in_use_stay(neutron):
    (default,) = neutron.list("security_group")
    neutron.create("security_group", 409, name="default")
    neutron.update("security_group", default, 409, name="other")
    neutron.delete("security_group", default, 409)
    group = neutron.create("security_group", name="web")
    neutron.create(
        "security_group_rule",
        security_group_id=default["id"],
        direction="egress",
        remote_group_id=group["id"],
    )
    port = neutron.create("port", network_id=str(seed().id), security_groups=[group["id"]])
    neutron.delete("security_group", group, 409)
    neutron.delete("port", port)
    neutron.delete("security_group", group)
    assert len(neutron.list("security_group_rule")) == 4


def test_a_rule_that_means_nothing_or_nothing_new_is_refused(neutron):
    group = neutron.create("security_group", name="web")
    ssh = {"security_group_id": group["id"], "direction": "ingress", "protocol": "TCP"}
    ssh |= {"port_range_min": 22, "port_range_max": "22"}
    assert neutron.create("security_group_rule", **ssh)["protocol"] == "tcp"
    for status, changes in [
        (409, {"protocol": 6, "remote_ip_prefix": "0.0.0.0/0"}),
        (400, {"protocol": None}),
        (400, {"protocol": "smoke"}),
        (400, {"port_range_min": 23}),
        (400, {"protocol": "icmp", "port_range_max": 256}),
        (400, {"remote_ip_prefix": "::/0"}),
        (400, {"remote_ip_prefix": "10.0.0.0/8", "remote_group_id": group["id"]}),
    ]:
        neutron.create("security_group_rule", status, **ssh | changes)
    assert len(neutron.show("security_group", group)["security_group_rules"]) == 3


def test_a_profile_with_a_huge_float_never_breaks_the_port(operator):
    port = operator.port(operator.subnet(), **{"binding:profile": {"a": {"b": 2e197}}})
    assert operator.show("port", port)["binding:profile"] == {"a": {"b": 2e197}}
