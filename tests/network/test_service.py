"""What Compute asks of the network."""

import json

import pytest

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, CloudError, Conflict, NotFound
from cloudsite.network import service
from cloudsite.network.models import Address, Port
from cloudsite.network.seed import seed
from cloudsite.network.service import FirewallRule, NetworkRequest, Plan
from tests.network.building import Neutron


def addresses(server_id):
    found = service.of_servers([server_id])[server_id].addresses
    return {name: [each.ip for each in listed] for name, listed in found.items()}


def test_auto_prefers_the_projects_own_network_and_never_guesses(neutron):
    assert service.plan(neutron.caller, None).ports == ()
    with pytest.raises(BadRequest, match="no network"):
        service.plan(neutron.caller, "auto")
    assert service.plan(neutron.caller, "none").ports == ()
    shared = seed()
    assert service.plan(neutron.caller, "auto").ports[0].network_id == str(shared.id)
    own = neutron.subnet()
    assert service.plan(neutron.caller, "auto").ports[0].network_id == own["network_id"]
    neutron.subnet()
    with pytest.raises(Conflict, match="Multiple possible networks"):
        service.plan(neutron.caller, "auto")


def test_a_boot_that_names_what_it_cannot_have_is_refused(neutron, stranger):
    other, own = Neutron(stranger), neutron.subnet()
    theirs = other.subnet()
    taken = neutron.port(own, device_id="something")
    for _ in range(2):
        neutron.create("security_group", name="twin")
    for request, groups, status, cause in [
        (NetworkRequest(theirs["network_id"]), [], 400, "could not be found"),
        (NetworkRequest("junk"), [], 400, "could not be found"),
        (NetworkRequest(neutron.create("network")["id"]), [], 400, "requires a subnet"),
        (NetworkRequest(own["network_id"], "192.168.0.2"), [], 400, "already in use"),
        (NetworkRequest(own["network_id"], "10.9.9.9"), [], 400, "not a valid IP"),
        (NetworkRequest(port_id=other.port(theirs)["id"]), [], 400, "could not be found"),
        (NetworkRequest(port_id=taken["id"]), [], 409, "still in use"),
        (NetworkRequest(own["network_id"]), [other.create("security_group")["id"]], 400, "not found"),
        (NetworkRequest(own["network_id"]), ["twin"], 409, "Multiple security groups"),
    ]:
        with pytest.raises(CloudError, match=cause) as refusal:
            service.plan(neutron.caller, [request], groups)
        assert refusal.value.status == status


def test_release_deletes_the_ports_made_for_a_server_and_returns_the_others(neutron):
    own = neutron.port(neutron.subnet())
    requests = [NetworkRequest(str(seed().id), "10.0.3.3"), NetworkRequest(port_id=own["id"])]
    plan = Plan.from_json(json.loads(json.dumps(service.plan(neutron.caller, requests).as_json())))
    for _ in range(2):
        service.attach("server", plan, host="host1")
    assert list(addresses("server").items()) == [("private", ["10.0.3.3"]), ("net", ["192.168.0.2"])]
    neutron.delete("port", own, 409)
    neutron.update("port", own, 409, fixed_ips=[])
    assert neutron.update("port", own, name="renamed")["status"] == "ACTIVE"
    for _ in range(2):
        service.release("server")
    assert [(port["id"], port["device_id"], port["status"]) for port in neutron.list("port")] == [
        (own["id"], "", "DOWN")
    ]
    assert list(service.servers_with_ports()) == []


def test_a_port_that_only_claims_to_be_a_servers_is_not(neutron):
    port = neutron.port(neutron.subnet(), device_id="server", device_owner="compute:nova")
    assert (addresses("server"), service.interfaces("server")) == ({}, [])
    service.release("server")
    assert neutron.show("port", port) == port


def test_a_boot_that_rolls_back_keeps_no_address(member):
    seed()
    plan = service.plan(member.caller, "auto")

    def boot():
        with transaction(CONTROL):
            service.attach("server", plan)
            raise Conflict("No host.")

    with pytest.raises(Conflict):
        boot()
    assert not Port.objects.exists() and not Address.objects.exclude(port=None).exists()


def test_interfaces_come_and_go_one_at_a_time(neutron):
    seed()
    plan = service.plan(neutron.caller, "auto")
    (first,), (second,) = (service.attach_interface("server", plan) for _ in range(2))
    assert [service.detach_interface("server", first) for _ in range(2)] == [True, False]
    (third,) = service.attach_interface("server", plan)
    assert [each.port_id for each in service.interfaces("server")] == [second, third]
    assert sorted(service.servers_with_address(neutron.project_id)) == [
        ("server", "10.0.0.2"),
        ("server", "10.0.0.3"),
    ]


def test_a_driver_learns_the_segment_the_addresses_and_the_rules(neutron):
    neutron.subnet(dns_nameservers=["192.168.0.53"])
    web = neutron.create("security_group", name="web")
    rule = {"direction": "ingress", "protocol": "tcp", "port_range_min": 80, "port_range_max": 80}
    neutron.create("security_group_rule", security_group_id=web["id"], **rule)
    for server in ("one", "two"):
        service.attach(server, service.plan(neutron.caller, "auto"))
    service.add_security_group("one", neutron.project_id, "web")
    service.bind("one", "host2")

    (interface,) = service.interfaces("one", with_rules=True)
    (address,) = interface.addresses
    assert (interface.host, interface.physical_network, interface.vlan) == ("host2", "physnet1", 100)
    assert (address.cidr, address.gateway, address.dns) == (
        "192.168.0.0/24",
        "192.168.0.1",
        ("192.168.0.53",),
    )
    assert {each for each in interface.rules if each.direction == "ingress"} == {
        FirewallRule("ingress", 4, 6, 80, 80, None),
        FirewallRule("ingress", 4, None, None, None, "192.168.0.2/32"),
        FirewallRule("ingress", 4, None, None, None, "192.168.0.3/32"),
    }
    service.remove_security_group("one", neutron.project_id, "default")
    assert [group.name for group in service.security_groups_of("one")] == ["web"]
    with pytest.raises(NotFound):
        service.remove_security_group("one", neutron.project_id, "default")


def test_a_boot_and_a_server_list_take_few_queries(cloud, member):
    seed()
    service.attach("first", service.plan(member.caller, "auto"))
    with cloud.queries() as sent:
        service.attach("second", service.plan(member.caller, "auto"), host="host1")
    assert len(sent) <= 10
    with cloud.queries() as sent:
        found = service.of_servers(["first", "second", *map(str, range(998))])
    assert (len(sent), len(found), found["second"].security_groups) == (1, 1000, ["default"])
