"""A server gets back an address that a restored control database has given to something else."""

from uuid import uuid4

from cloudsite.network import service
from tests.network.building import ips


def booted_since_the_backup(neutron, network_id, ip):
    """Returns a function that puts back a server's port with this address. Until then, it is free."""
    server = str(uuid4())
    service.attach(server, service.plan(neutron.caller, [service.NetworkRequest(network_id, ip)]))
    copies = service.copy_ports(server)
    service.release(server)
    return lambda: service.put_back(server, copies, zone="nova", host="")


def test_a_floating_ip_does_not_follow_its_fixed_address_to_another_port(neutron, outside):
    subnet = neutron.subnet()
    neutron.router(outside, subnet)
    put_back = booted_since_the_backup(neutron, subnet["network_id"], "192.168.0.7")
    stale = neutron.floating_ip(outside, neutron.port(subnet, fixed_ips=[{"ip_address": "192.168.0.7"}]))
    kept = neutron.floating_ip(outside, neutron.port(subnet))
    put_back()
    assert neutron.show("floatingip", stale)["port_id"] is None
    assert neutron.show("floatingip", kept) == kept


def test_a_floating_ip_or_a_gateway_that_had_the_address_goes(operator, outside):
    repairs = [booted_since_the_backup(operator, outside["id"], f"203.0.113.{each}") for each in (7, 8)]
    released = operator.floating_ip(outside, floating_ip_address="203.0.113.7")
    gateway = {"network_id": outside["id"], "external_fixed_ips": [{"ip_address": "203.0.113.8"}]}
    subnet = operator.subnet()
    router = operator.router(None, subnet, external_gateway_info=gateway)
    operator.update("router", router, routes=[{"destination": "10.9.0.0/16", "nexthop": "203.0.113.9"}])
    behind = operator.floating_ip(outside, operator.port(subnet), floating_ip_address="203.0.113.20")
    for put_back in repairs:
        put_back()

    operator.show("floatingip", released, status=404)
    assert operator.show("floatingip", behind)["router_id"] is None
    router = operator.show("router", router)
    assert (router["external_gateway_info"], router["routes"]) == (None, [])
    servers = operator.list("port", "device_owner=compute:nova")
    assert sorted(map(ips, servers)) == [["203.0.113.7"], ["203.0.113.8"]]
