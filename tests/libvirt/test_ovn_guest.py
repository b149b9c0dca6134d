"""A Linux guest on OVN, from its lease to a live migration. `ovn_faults.py` has the slower cases."""

import pytest

from compute.drivers.libvirt.connection import connect
from tests.libvirt.on_ovn import echoes

pytestmark = [pytest.mark.libvirt, pytest.mark.timeout(600)]


def test_a_guest_gets_its_addresses_is_reached_from_outside_and_keeps_a_connection_as_it_moves(
    server_on_ovn, cloud_on_ovn
):
    server, source = server_on_ovn, server_on_ovn.machine
    assert "OVN" not in cloud_on_ovn.output  # `up` had no warning about it.
    hosts = server.admin.get("/cloudsite/v1/hosts", expect=200).json()["hosts"]
    assert [host["chassis"] for host in hosts] == ["real1", "real2"]
    assert (server.port["status"], server.port["binding:vif_type"]) == ("ACTIVE", "ovs")
    assert not any(server.id in name for name in connect(source.uri).listNWFilters())

    server.says(f"lease: eth0 {server.address} mtu 1442")
    connection = server.connect()
    assert echoes(connection)

    network = server.create("network", name="second")
    server.create("subnet", network_id=network["id"], cidr="192.168.7.0/24", ip_version=4)
    body = {"interfaceAttachment": {"net_id": network["id"]}}
    attached = server.admin.post(f"{server.path}/os-interface", json=body, expect=200).json()
    server.says(f"lease: eth1 {attached['interfaceAttachment']['fixed_ips'][0]['ip_address']} mtu 1442")

    server.migrate()
    server.wait_for("ACTIVE")
    assert server.machine is not source, server.migrations()
    assert echoes(connection)
    server.assert_only_on(server.machine)
    server.assert_bound_only_to(server.machine)
    assert echoes(connection)
