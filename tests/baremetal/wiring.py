"""Networks, and nodes that can join them."""

from baremetal.actions import parts
from cloudsite.core.policy import SYSTEM
from tests.baremetal.building import make_node

MAC, OTHER_MAC = "52:54:00:00:00:01", "52:54:00:00:00:02"


def create(person, kind, **fields):
    return person.post(f"/network/v2.0/{kind}s", {kind: fields}, status=201).json()[kind]["id"]


def network_of(admin, kind="flat", **more):
    provider = {"provider:network_type": kind, "provider:physical_network": "racks", **more}
    network = create(admin, "network", shared=True, **provider)
    create(admin, "subnet", network_id=network, ip_version=4, cidr="192.0.2.0/24")
    return network


def wired(mac=MAC, physical_network=None, **given):
    node = make_node(**{"network_interface": "flat", **given})
    port = {"node_uuid": node.uuid, "address": mac, "physical_network": physical_network}
    return node, parts.create_port(SYSTEM, port)
