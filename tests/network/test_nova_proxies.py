"""Compute's proxies for security groups and floating IPs: the network's rows, in Nova's bodies and errors."""

import pytest

from cloudsite.network.seed import seed_public
from tests.kit.compute import compute, show


@pytest.fixture
def nova(member):
    return compute(member, "2.35")


def limit(operator, neutron, **limits):
    operator.api.put(f"/quotas/{neutron.project_id}", {"quota": limits}, status=200)


def test_a_rule_made_through_compute_is_the_networks_own(nova, neutron, operator):
    naming = {"security_group": {"name": "web", "description": "Web"}}
    group = nova.post("/os-security-groups", naming, status=200).json()["security_group"]

    def allow(status, protocol, low, high, **source):
        rule = {"parent_group_id": group["id"], "ip_protocol": protocol, "from_port": low, "to_port": high}
        return nova.post("/os-security-group-rules", {"security_group_rule": rule | source}, status=status)

    allow(200, "TCP", "22", 22, cidr="fd00::/8")
    allow(200, "icmp", 8, -1)
    allow(200, "udp", None, None, group_id=group["id"])
    assert "already exists" in allow(400, "icmp", 8, -1).text
    for wrong in (("tcp", None, None), ("tcp", -1, -1), ("tcp", 23, 22), ("icmp", -1, 3), ("nonsense", 1, 1)):
        allow(400, *wrong)

    columns = ("ethertype", "protocol", "port_range_min", "port_range_max")
    stored = neutron.show("security_group", group)["security_group_rules"]
    assert [tuple(map(rule.get, columns)) for rule in stored if rule["direction"] == "ingress"] == [
        ("IPv6", "tcp", 22, 22),
        ("IPv4", "icmp", 8, None),
        ("IPv4", "udp", None, None),
    ]
    default, web = nova.get("/os-security-groups", status=200).json()["security_groups"]
    ranges = sorted((rule["from_port"], rule["to_port"]) for rule in web["rules"])
    assert ranges == [(1, 65535), (8, -1), (22, 22)]
    nova.delete(f"/os-security-groups/{default['id']}", status=400)

    limit(operator, neutron, security_group=2)
    nova.post("/os-security-groups", naming, status=403)
    absolute = nova.get("/limits", status=200).json()["limits"]["absolute"]
    assert (absolute["maxSecurityGroups"], absolute["totalSecurityGroupsUsed"]) == (2, 2)


def test_a_floating_ip_moves_between_servers(nova, member, boot, routing, neutron, operator):
    seed_public()
    first, second = boot(member), boot(member)
    floating, spare = (nova.post("/os-floating-ips", status=200).json()["floating_ip"] for _ in range(2))
    assert (floating["pool"], floating["instance_id"]) == ("public", None)

    def act(server, action, status, version="2.43", **arguments):
        body = {action: {"address": floating["ip"], **arguments}}
        compute(member, version).post(f"/servers/{server}/action", body, status=status)

    act(first, "addFloatingIp", 404, "2.44")
    act(first, "addFloatingIp", 400, fixed_address="10.0.9.9")
    act(first, "addFloatingIp", 202)
    act(first, "addFloatingIp", 400, address=spare["ip"])
    act(second, "addFloatingIp", 202)
    act(first, "removeFloatingIp", 409)
    fixed, shown = (each["addr"] for each in show(member, second)["addresses"]["private"])
    assert shown == floating["ip"]
    listed = nova.get("/os-floating-ips", status=200).json()["floating_ips"]
    assert listed == [floating | {"instance_id": second, "fixed_ip": fixed}, spare]
    act(second, "removeFloatingIp", 202)
    assert neutron.show("floatingip", floating)["port_id"] is None

    nova.post("/os-floating-ips", {"pool": "private"}, status=404)
    limit(operator, neutron, floatingip=2)
    nova.post("/os-floating-ips", {"pool": "public"}, status=403)
    compute(member, "2.36").get("/os-floating-ips", status=404)


def test_a_cloud_with_only_bridges_says_what_a_floating_ip_needs(nova):
    assert "needs OVN" in nova.post("/os-floating-ips", {}, status=400).text
