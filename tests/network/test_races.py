from functools import partial

from cloudsite.core.errors import CloudError
from cloudsite.network import service
from cloudsite.network.models import Address, Port, Rule
from cloudsite.network.service import NetworkRequest
from cloudsite.network.store import addresses, quotas, security_groups
from tests.kit.waiting import race
from tests.network.building import Neutron, ips


def boots(server_id, plan):
    try:
        service.attach(server_id, plan)
    except CloudError:
        return False
    return True


def statuses(person, *requests):
    jobs = (partial(Neutron(person).api.request, *request) for request in requests)
    return [response.status_code for response in race(*jobs)]


def test_racing_boots_use_every_address_once(neutron, monkeypatch):
    monkeypatch.setattr(addresses, "_BATCH", 4)
    neutron.subnet("192.168.0.0/26")
    plan = service.plan(neutron.caller, "auto")

    def many(thread):
        return sum(boots(f"{thread}-{number}", plan) for number in range(10))

    assert sum(race(*(partial(many, thread) for thread in range(8)))) == Port.objects.count() == 61
    held = Address.objects.exclude(port=None).values_list("ip", flat=True)
    assert sorted(held) == sorted(f"192.168.0.{number}" for number in range(2, 63))


def test_one_of_the_boots_that_name_an_address_or_a_port_gets_it(neutron):
    subnet = neutron.subnet()
    for request in (
        NetworkRequest(subnet["network_id"], "192.168.0.200"),
        NetworkRequest(port_id=neutron.port(subnet)["id"]),
    ):
        plan = service.plan(neutron.caller, [request])
        assert sum(race(*(partial(boots, f"{request.port_id}-{n}", plan) for n in range(6)))) == 1


def test_boots_that_name_networks_in_opposite_orders_both_succeed(neutron):
    requests = [NetworkRequest(neutron.subnet()["network_id"]) for _ in range(2)]
    plans = [service.plan(neutron.caller, order) for order in (requests, requests[::-1]) * 3]
    assert all(race(*(partial(boots, str(number), plan) for number, plan in enumerate(plans))))


def test_a_projects_first_requests_share_one_default_group(cloud):
    assert len(set(race(*[partial(security_groups.default_group, "new")] * 6))) == 1
    assert Rule.objects.count() == 4


def test_racing_creates_never_pass_a_quota(member, set_option):
    set_option(quotas.DEFAULTS["network"], 3)
    assert sorted(statuses(member, *[("POST", "/networks", {"network": {}})] * 6)) == [201] * 3 + [409] * 3


def test_of_two_overlapping_subnets_one_is_made(neutron, member):
    subnet = {"network_id": neutron.create("network")["id"], "cidr": "10.0.0.0/24", "ip_version": 4}
    assert sorted(statuses(member, *[("POST", "/subnets", {"subnet": subnet})] * 2)) == [201, 400]


def test_a_delete_and_a_new_port_never_both_succeed(neutron, member):
    for _ in range(4):
        network, group = neutron.subnet()["network_id"], neutron.create("security_group")["id"]
        made, *deleted = statuses(
            member,
            ("POST", "/ports", {"port": {"network_id": network, "security_groups": [group]}}),
            ("DELETE", f"/networks/{network}"),
            ("DELETE", f"/security-groups/{group}"),
        )
        assert (made, deleted) in [(201, [409, 409]), (404, [204, 204])]


def test_one_floating_address_has_one_holder(admin, outside):
    wanted = {"floatingip": {"floating_network_id": outside["id"], "floating_ip_address": "203.0.113.9"}}
    gateway = {"network_id": outside["id"], "external_fixed_ips": [{"ip_address": "203.0.113.9"}]}
    router = {"router": {"external_gateway_info": gateway, "project_id": "another"}}
    requests = [("POST", "/floatingips", wanted), ("POST", "/routers", router)] * 2
    assert sorted(statuses(admin, *requests)) == [201, 409, 409, 409]


def test_of_two_overlapping_subnets_one_joins_a_router(neutron, member, routing):
    path = f"/routers/{neutron.router()['id']}/add_router_interface"
    requests = [("PUT", path, {"subnet_id": neutron.subnet(f"10.0.0.0/{n}")["id"]}) for n in (16, 24)]
    assert sorted(statuses(member, *requests)) == [200, 400]
    assert Port.objects.count() == Address.objects.exclude(port=None).count() == 1


def test_a_floating_ip_never_outlives_its_way_in(neutron, member, outside):
    for _ in range(4):
        subnet = neutron.subnet()
        router, port, floating = (
            neutron.router(outside, subnet),
            neutron.port(subnet),
            neutron.floating_ip(outside),
        )
        answers = statuses(
            member,
            ("PUT", f"/floatingips/{floating['id']}", {"floatingip": {"port_id": port["id"]}}),
            ("PUT", f"/routers/{router['id']}/remove_router_interface", {"subnet_id": subnet["id"]}),
        )
        assert answers in ([200, 409], [404, 200])
        answers = statuses(
            member,
            ("PUT", f"/floatingips/{floating['id']}", {"floatingip": {"port_id": port["id"]}}),
            ("DELETE", f"/ports/{port['id']}"),
        )
        assert max(answers) < 500
        assert neutron.show("floatingip", floating)["port_id"] is None


def test_every_port_gets_one_address_from_a_slaac_subnet_made_meanwhile(neutron, member, routing):
    for _ in range(3):
        subnet = neutron.subnet()
        on_it = {"network_id": subnet["network_id"]}
        old, doomed = neutron.port(subnet), neutron.port(subnet)
        answers = statuses(
            member,
            *[("POST", "/ports", {"port": on_it})] * 3,
            (
                "POST",
                "/subnets",
                {"subnet": on_it | {"cidr": "fd00::/64", "ip_version": 6, "ipv6_ra_mode": "slaac"}},
            ),
            ("PUT", f"/ports/{old['id']}", {"port": {"name": "busy"}}),
            ("DELETE", f"/ports/{doomed['id']}"),
        )
        assert answers == [201] * 4 + [200, 204]
        ports = neutron.list("port", f"network_id={subnet['network_id']}")
        assert [sum(":" in ip for ip in ips(port)) for port in ports] == [1] * 4


def test_floating_ips_that_swap_ports_at_their_revisions_do_not_deadlock(neutron, member, outside):
    subnet = neutron.subnet()
    neutron.router(outside, subnet)
    ports = [neutron.port(subnet) for _ in range(2)]
    api, headers = Neutron(member).api, {"If-Match": "revision_number=1"}
    moves = [
        partial(
            api.put,
            f"/floatingips/{neutron.floating_ip(outside, old)['id']}",
            {"floatingip": {"port_id": new["id"]}},
            headers=headers,
        )
        for old, new in (ports, ports[::-1])
    ]
    for _ in range(5):
        assert [response.status_code for response in race(*moves)] == [409, 409]
