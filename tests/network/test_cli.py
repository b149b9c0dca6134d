"""The real `openstack` client, on SQLite, which the other network tests do not use."""

import pytest


@pytest.mark.live
@pytest.mark.long
def test_the_client_builds_a_network_with_a_port_in_a_group(embedded_cloud):
    client = embedded_cloud.new_project()

    def run(line):
        return embedded_cloud.openstack_json(*line.split(), client=client)

    network = run("network create --tag blue net")
    run("subnet create --network net --subnet-range 192.168.5.0/24 sub")
    rule = run("security group rule create --protocol tcp --dst-port 22 default")
    port = run("port create --network net --fixed-ip subnet=sub,ip-address=192.168.5.15 first")
    embedded_cloud.openstack("port", "set", "--host=cell1-host1", port["id"], admin=True)

    assert network["tags"] == ["blue"]
    assert port["security_group_ids"] == [rule["security_group_id"]]
    (listed,) = run("port list --fixed-ip ip-address=192.168.5.15")
    assert (listed["Name"], listed["Status"]) == ("first", "ACTIVE")
    client.delete(f"/network/v2.0/ports/{port['id']}", expect=204)
    client.delete(f"/network/v2.0/networks/{network['id']}", expect=204)
