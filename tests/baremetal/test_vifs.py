"""Ports of flat networks, attached to nodes."""

import pytest

from baremetal.actions import parts
from cloudsite.core.policy import SYSTEM
from tests.baremetal.building import change, fault, ironic, move
from tests.baremetal.wiring import MAC, OTHER_MAC, create, network_of, wired
from tests.kit.waiting import race


def attach(api, node, vif, status=204):
    return api.post(f"/nodes/{node}/vifs", {"id": vif}, status=status)


def network_port(person, vif):
    return person.get(f"/network/v2.0/ports/{vif}", status=200).json()["port"]


@pytest.fixture
def flat(admin):
    return network_of(admin)


@pytest.mark.parametrize("ending", ["detach", "tear down", "delete the node"])
def test_a_port_has_the_machines_mac_address_until_it_is_given_back(api, admin, flat, ending):
    (node, port), vif = wired(), create(admin, "port", network_id=flat)
    attach(api, node, vif)
    plugged = {"mac_address": MAC, "device_id": str(node.uuid), "binding:host_id": str(node.uuid)}
    assert network_port(admin, vif).items() >= {**plugged, "status": "ACTIVE"}.items()
    assert api.get(f"/nodes/{node}/vifs").json() == {"vifs": [{"id": vif}]}
    assert api.get(f"/ports/{port}").json()["internal_info"] == {"tenant_vif_port_id": vif}

    if ending == "detach":
        api.delete(f"/nodes/{node}/vifs/{vif}", status=204)
    elif ending == "tear down":
        move(api, node, "active", "deleted")
    else:
        api.delete(f"/nodes/{node}", status=204)
        node, _ = wired()
    assert (
        network_port(admin, vif).items() >= {"device_id": "", "binding:host_id": "", "status": "DOWN"}.items()
    )
    attach(api, node, create(admin, "port", network_id=flat))


def test_what_a_vif_relies_on_cannot_change_under_it(api, admin, flat):
    (node, port), vif = wired(), create(admin, "port", network_id=flat)
    attach(api, node, vif)
    change(api, f"/ports/{port}", 409, address=OTHER_MAC)
    change(api, f"/nodes/{node}", 409, network_interface="noop")
    api.delete(f"/ports/{port}", status=409)
    for field in ("device_id", "device_owner"):
        admin.put(f"/network/v2.0/ports/{vif}", {"port": {field: ""}}, status=409)
    admin.delete(f"/network/v2.0/ports/{vif}", status=204)
    api.delete(f"/nodes/{node}/vifs/{vif}", status=204)
    api.delete(f"/ports/{port}", status=204)


def test_a_vif_goes_to_a_port_on_its_physical_network(api, admin, flat):
    node, _ = wired(physical_network="storage")
    vif = create(admin, "port", network_id=flat)
    assert "no free port" in fault(attach(api, node, vif, 400))
    parts.create_port(SYSTEM, {"node_uuid": node.uuid, "address": "52:54:00:00:00:03"})
    parts.create_port(SYSTEM, {"node_uuid": node.uuid, "address": OTHER_MAC, "physical_network": "racks"})
    attach(api, node, vif)
    assert network_port(admin, vif)["mac_address"] == OTHER_MAC


def test_only_a_flat_network_and_a_flat_node_take_a_vif(api, admin, flat):
    vlan = network_of(admin, "vlan", **{"provider:segmentation_id": 100})
    assert "only a flat network" in fault(
        attach(api, wired()[0], create(admin, "port", network_id=vlan), 400)
    )
    unwired, _ = wired(OTHER_MAC, network_interface="noop")
    assert "network_interface" in fault(attach(api, unwired, create(admin, "port", network_id=flat), 400))


def test_an_owner_attaches_only_its_own_ports(member, stranger, flat):
    api, (node, _) = ironic(member), wired(owner=member.project_id)
    theirs = create(stranger, "port", network_id=flat)
    attach(api, node, theirs, 400)
    assert network_port(stranger, theirs)["device_id"] == ""
    attach(api, node, create(member, "port", network_id=flat))


def test_of_two_nodes_that_ask_for_one_port_at_once_one_gets_it(admin, flat):
    vif, nodes = create(admin, "port", network_id=flat), [wired(mac)[0] for mac in (MAC, OTHER_MAC)]
    answers = race(*(lambda node=node: attach(ironic(admin), node, vif, None).status_code for node in nodes))
    assert sorted(answers) == [204, 409]
    assert network_port(admin, vif)["device_id"] == str(nodes[answers.index(204)].uuid)
