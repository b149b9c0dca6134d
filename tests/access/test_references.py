"""Naming another project's thing is the same as naming nothing."""

from uuid import uuid4

from baremetal.actions import parts
from cloudsite.core.policy import SYSTEM
from tests.baremetal.building import BATCHES, ask, ironic, make_node
from tests.kit.compute import record, show
from tests.network.building import Neutron


def test_a_hint_takes_another_projects_server_for_an_unknown_one(member, stranger, admin, boot):
    theirs = boot(stranger)
    assert show(member, boot(member, hints={"same_host": [theirs]}))["status"] == "ERROR"
    mine = boot(member)
    beside = boot(admin, hints={"same_host": [mine]})
    assert record(beside).host == record(mine).host
    unmoved = boot(member, hints={"same_host": [mine], "different_host": [beside]})
    assert record(unmoved).host == record(mine).host


def test_a_bare_metal_marker_that_is_hidden_is_as_one_that_is_unknown(admin, member):
    node = make_node()
    on_node = {"node_uuid": str(node.uuid), "address": "52:54:00:00:00:01"}
    hidden = {
        "/baremetal/v1/nodes": node.uuid,
        "/baremetal/v1/ports": parts.create_port(SYSTEM, on_node).uuid,
        "/baremetal/v1/portgroups": parts.create_portgroup(SYSTEM, on_node).uuid,
        "/baremetal/v1/allocations": ask(ironic(admin))["uuid"],
        BATCHES: admin.post(BATCHES, {"resource_class": "gold", "count": 1}).json()["uuid"],
    }
    for path, marker in hidden.items():
        admin.at("baremetal 1.60").get(f"{path}?marker={marker}", status=200)
        for each in (marker, uuid4()):
            answer = member.at("baremetal 1.60").get(f"{path}?marker={each}", status=404)
            assert f"The marker {each} could not be found." in answer.text


def test_a_port_takes_another_projects_group_for_an_unknown_one(member, stranger):
    neutron = Neutron(member)
    subnet, theirs = neutron.subnet(), Neutron(stranger).create("security_group", name="web")["id"]
    refusal = neutron.port(subnet, status=404, security_groups=[theirs, str(uuid4())])
    assert theirs in refusal["message"]
