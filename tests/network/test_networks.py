"""Networks and subnets, and what every kind of resource does alike."""

from cloudsite.network.seed import seed
from tests.network.building import ips


def pool(start, end):
    return {"start": f"192.168.0.{start}", "end": f"192.168.0.{end}"}


def test_each_network_gets_its_own_vlan_which_only_admins_see(neutron, operator):
    networks = [neutron.create("network") for _ in range(2)]
    assert "provider:segmentation_id" not in networks[0]
    assert [operator.show("network", each)["provider:segmentation_id"] for each in networks] == [100, 101]
    assert operator.create("network", 409, **{"provider:segmentation_id": "100"})["type"] == "VlanIdInUse"
    operator.create("network", **{"provider:network_type": "flat"})
    assert operator.create("network", 409, **{"provider:network_type": "flat"})["type"] == "FlatNetworkInUse"
    neutron.api.get("/networks?provider:segmentation_id=100", status=400)


def test_a_feature_that_is_not_built_is_refused_by_name(neutron):
    neutron.create("network", availability_zone_hints=[])
    for field, value in {"availability_zone_hints": ["a"], "qos_policy_id": "q", "dns_domain": "a."}.items():
        assert field in neutron.create("network", 400, **{field: value})["message"]


def test_lists_filter_sort_and_pick_fields(neutron):
    for name, tags in {"a": ["x", "y"], "b": ["x"], "c": []}.items():
        network = neutron.create("network", name=name, admin_state_up=name != "c")
        neutron.api.put(f"/networks/{network['id']}/tags", {"tags": tags}, status=200)
    for query, expected in {
        "name=a&name=c": "ac",
        "admin_state_up=False": "c",
        "status=ACTIVE&router:external=false": "abc",
        "status=DOWN": "",
        "id=junk": "",
        f"mtu={10**30}": "",
        "tags=x,y": "a",
        "tags-any=x,y": "ab",
        "not-tags=x,y": "bc",
        "not-tags-any=x,y": "c",
    }.items():
        found = neutron.list("network", f"{query}&sort_key=name&sort_dir=asc&fields=name&fields=mtu")
        assert found == [{"name": name, "mtu": 1500} for name in expected], query
    for query in ("colour=red", "shared=maybe", "sort_key=colour", "marker=junk", "limit=-1"):
        neutron.api.get(f"/networks?{query}", status=400)


def test_page_links_lead_forward_and_back(neutron):
    neutron.api.post("/networks", {"networks": [{"name": name} for name in "abcde"]}, status=201)

    def follow(path):
        body = neutron.api.get(path, status=200).json()
        links = {link["rel"]: link["href"].partition("/v2.0")[2] for link in body["networks_links"]}
        return "".join(network["name"] for network in body["networks"]), links

    first, links = follow("/networks?limit=2&sort_key=name&sort_dir=asc")
    second, links = follow(links["next"])
    last, end = follow(links["next"])
    assert (first, second, last, list(end)) == ("ab", "cd", "e", ["previous"])
    assert follow(links["previous"])[0] == "ab"


def test_a_bulk_create_makes_all_or_none(neutron):
    neutron.api.post("/networks", {"networks": [{"name": "a"}, {"shared": True}]}, status=403)
    assert neutron.list("network") == []


def test_a_write_for_an_old_revision_is_refused(neutron):
    path = f"/subnets/{neutron.subnet()['id']}"
    for status in (200, 412):
        neutron.api.put(
            path, {"subnet": {"name": "x"}}, headers={"If-Match": "revision_number=1"}, status=status
        )


def test_a_subnet_defaults_to_every_address_but_its_gateway(neutron):
    for fields, gateway, pools in [
        ({}, "192.168.0.1", [pool(2, 254)]),
        ({"gateway_ip": None}, None, [pool(1, 254)]),
        ({"gateway_ip": "192.168.0.9"}, "192.168.0.9", [pool(1, 8), pool(10, 254)]),
    ]:
        subnet = neutron.subnet(**fields)
        assert (subnet["gateway_ip"], subnet["allocation_pools"]) == (gateway, pools)


def test_an_impossible_subnet_is_refused(neutron):
    network = neutron.show("network", {"id": neutron.subnet("10.0.0.0/16")["network_id"]})
    for status, cause, fields in [
        (400, "overlaps", {"cidr": "10.0.5.0/24"}),
        (400, "cidr", {"cidr": "10.1.0.0/33"}),
        (400, "cidr", {"cidr": "224.0.0.0/24"}),
        (400, "gateway_ip", {"gateway_ip": "fd00::1"}),
        (400, "host_routes", {"host_routes": [{"destination": "10.9.0.0/16", "nexthop": "fd00::1"}]}),
        (400, "allocation_pools", {"allocation_pools": [pool(9, 2)]}),
        (400, "allocation_pools", {"allocation_pools": [pool(9, 255)]}),
        (409, "Gateway", {"allocation_pools": [pool(1, 9)]}),
        (409, "overlapping", {"allocation_pools": [pool(2, 9), pool(9, 12)]}),
        (400, "dns_nameservers", {"dns_nameservers": ["example.org"]}),
        (400, "ipv6_address_mode", {"ipv6_address_mode": "slaac"}),
    ]:
        assert cause in neutron.subnet(network=network, status=status, **fields)["message"]
    assert neutron.show("network", network) == network


def test_new_pools_govern_new_ports_and_leave_old_ones_alone(neutron):
    subnet = neutron.subnet()
    old = neutron.port(subnet)
    neutron.update("subnet", subnet, allocation_pools=[pool(200, 200)])
    assert neutron.update("subnet", subnet, 409, gateway_ip="192.168.0.2")["type"] == "GatewayIpInUse"
    assert ips(neutron.show("port", old)) == ["192.168.0.2"]
    neutron.delete("port", old)
    assert ips(neutron.port(subnet)) == ["192.168.0.200"]
    assert neutron.port(subnet, status=409)["type"] == "IpAddressGenerationFailure"


def test_what_ports_use_cannot_be_deleted(neutron):
    subnet = neutron.subnet()
    network, port = {"id": subnet["network_id"]}, neutron.port(subnet)
    neutron.delete("subnet", subnet, 409)
    neutron.delete("network", network, 409)
    neutron.delete("port", port)
    neutron.delete("network", network)
    assert neutron.show("subnet", subnet, 404)["type"] == "SubnetNotFound"


def test_a_network_stays_shared_while_others_use_it(neutron, operator):
    network = {"id": str(seed().id)}
    port = neutron.create("port", network_id=network["id"])
    operator.update("network", network, 409, shared=False)
    neutron.delete("port", port)
    operator.update("network", network, shared=False)
    neutron.show("network", network, 404)


def test_a_quota_is_enforced_shown_and_reset(neutron, operator):
    path = f"/quotas/{neutron.project_id}"
    neutron.create("network")
    operator.api.put(path, {"quota": {"network": 0}}, status=400)
    operator.api.put(path, {"quota": {"rbac_policy": 1}}, status=400)
    operator.api.put(path, {"quota": {"network": 0, "force": True}}, status=200)
    assert neutron.create("network", 409)["type"] == "OverQuota"
    assert neutron.api.get(f"{path}/details").json()["quota"]["network"] == {
        "limit": 0,
        "used": 1,
        "reserved": 0,
    }
    assert neutron.api.get(f"{path}/default").json()["quota"]["network"] == 100
    assert [each["project_id"] for each in operator.list("quota")] == [neutron.project_id]
    operator.api.delete(path, status=204)
    neutron.create("network")
