from functools import partial

import pytest

from cloudsite.network.models import Address
from tests.compute.actions.looking import heal, host_of, silence
from tests.kit.compute import compute, delete, lift_quota
from tests.kit.waiting import race
from tests.network.building import Neutron, ips


@pytest.fixture
def share(admin):
    """`share(cidr)` gives a subnet of a new shared network."""
    operator = Neutron(admin)
    return lambda cidr: operator.subnet(cidr, operator.create("network", shared=True))


def any_of(subnet, count):
    return [{"subnet_id": subnet["id"]}] * count


def held_by(person):
    return Address.objects.filter(port__project_id=person.project_id).count()


def test_sixteen_racing_ports_of_sixteen_addresses_leave_half_of_a_shared_subnet(share, member, stranger):
    subnet = share("192.168.0.0/24")
    race(
        *(partial(Neutron(member).port, subnet, fixed_ips=any_of(subnet, 16), status=None) for _ in range(16))
    )
    assert held_by(member) == 112
    Neutron(stranger).port(subnet, fixed_ips=any_of(subnet, 16))
    details = Neutron(member).api.get(f"/quotas/{member.project_id}/details").json()["quota"]
    assert details["subnet_share"] == {"limit": 50, "used": 45, "reserved": 0}


def test_updates_and_named_addresses_count_and_a_project_over_its_share_keeps_it(share, member, admin):
    neutron, subnet = Neutron(member), share("192.168.0.0/28")
    port = neutron.port(subnet, fixed_ips=any_of(subnet, 6))
    assert neutron.update("port", port, 409, fixed_ips=any_of(subnet, 7))["type"] == "OverQuota"
    neutron.port(subnet, fixed_ips=[{"ip_address": "192.168.0.14"}], status=409)
    neutron.port(subnet, status=409)

    path = f"/network/v2.0/quotas/{member.project_id}"
    admin.put(path, {"quota": {"subnet_share": 10, "force": True}}, status=200)
    swapped = neutron.update("port", port, fixed_ips=[{"ip_address": "192.168.0.14"}, *any_of(subnet, 5)])
    assert len(ips(swapped)) == 6
    admin.put(path, {"quota": {"subnet_share": 100}}, status=200)
    neutron.port(subnet, fixed_ips=any_of(subnet, 7))


def test_the_next_subnet_is_used_and_an_owner_has_no_limit(share, member, admin):
    subnet = share("192.168.0.0/29")
    Neutron(admin).subnet("192.168.1.0/29", {"id": subnet["network_id"]})
    taken = [ips(Neutron(member).port(subnet))[0] for _ in range(3)]
    assert taken == ["192.168.0.2", "192.168.0.3", "192.168.1.2"]
    Neutron(admin).port(subnet, fixed_ips=any_of(subnet, 3))


def test_boots_and_attached_interfaces_count(share, member, hosts, order, boot):
    nic = {"uuid": share("192.168.0.0/28")["network_id"]}
    lift_quota(member)
    api = compute(member)
    assert "subnet_share" in api.post("/servers", order(networks=[nic] * 7), status=403).text
    server = boot(member, networks=[nic] * 2)
    api.post("/servers", order(networks=[nic], min_count=2, max_count=9), status=202)
    assert held_by(member) == 6
    api.post("/servers", order(networks=[nic]), status=403)
    attachment = {"interfaceAttachment": {"net_id": nic["uuid"]}}
    assert "subnet_share" in api.post(f"/servers/{server}/os-interface", attachment, status=409).text
    assert held_by(member) == 6


@pytest.mark.parametrize("block", ["1", "2"], ids=["in the pool", "outside it"])
def test_naming_ever_new_addresses_leaves_no_pile_of_rows_and_loses_none_of_the_pool(member, block):
    neutron = Neutron(member)
    pools = [{"start": "10.9.1.1", "end": "10.9.1.140"}]
    subnet = neutron.subnet("10.9.0.0/16", allocation_pools=pools)
    port = neutron.port(subnet)
    rows = Address.objects.filter(subnet=subnet["id"])
    stocked = set(rows.values_list("ip", flat=True))
    for last in range(129, 141):
        neutron.update("port", port, fixed_ips=[{"ip_address": f"10.9.{block}.{last}"}])
    assert set(rows.values_list("ip", flat=True)) - stocked == {f"10.9.{block}.139", f"10.9.{block}.140"}

    neutron.update("port", port, fixed_ips=[])
    for _ in range(10):
        neutron.port(subnet, fixed_ips=any_of(subnet, 14))
    assert held_by(member) == 140


def test_the_quarantined_address_of_a_deleted_server_counts_until_its_guest_is_gone(share, member, boot):
    neutron, subnet = Neutron(member), share("192.168.0.0/29")
    server = boot(member, networks=[{"uuid": subnet["network_id"]}])
    neutron.port(subnet)
    silence(host := host_of(server))
    delete(member, server)
    assert neutron.port(subnet, status=409)["type"] == "OverQuota"
    heal(host)
    neutron.port(subnet)
