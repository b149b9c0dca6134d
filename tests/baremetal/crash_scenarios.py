import uuid

from baremetal.models import Allocation, Batch, Node, SimulatedMachine
from baremetal.states import WORK
from tests.baremetal.building import (
    BATCHES,
    allocate,
    ask,
    begin,
    check_nodes_and_allocations_agree,
    ironic,
    make_node,
    move,
    show,
)
from tests.kit.crashes import invariant, scenario

invariant(check_nodes_and_allocations_agree)


@invariant
def no_node_stays_locked_or_between_states():
    assert not Node.objects.exclude(locked_by=None).exists()
    assert not Node.objects.filter(provision_state__in=WORK).exists()


@scenario("baremetal.allocate")
def allocate_a_node(admin):
    nodes = [make_node(), make_node()]
    allocation = ask(ironic(admin))
    yield
    assert Allocation.objects.get(uuid=allocation["uuid"]).node in nodes
    assert Node.objects.exclude(instance_uuid=None).count() == 1


@scenario("baremetal.allocate")
def delete_an_allocation_meanwhile(admin):
    api, kind = ironic(admin), uuid.uuid4().hex
    node = make_node(resource_class=kind)
    allocation = ask(api, resource_class=kind)
    yield lambda: api.delete(f"/allocations/{allocation['uuid']}", status=204)
    assert show(api, node)["instance_uuid"] is None


@scenario("baremetal.allocate_batch")
def allocate_a_batch(admin):
    for _ in range(3):
        make_node()
    admin.post(BATCHES, {"resource_class": "gold", "count": 2}, status=201)
    yield
    assert Batch.objects.get().state == "active"
    assert Allocation.objects.count() == 2


@scenario("baremetal.power")
def reboot_a_node(admin):
    api, node = ironic(admin), make_node()
    api.put(f"/nodes/{node}/states/power", {"target": "rebooting"}, status=202)
    yield
    assert show(api, node)["power_state"] == SimulatedMachine.objects.get().power_state == "power on"


@scenario("baremetal.verify", "baremetal.inspect", "baremetal.clean", "baremetal.deploy")
def provision_nodes(admin):
    api = ironic(admin)
    begin(api, make_node("verified", state="enroll"), "manage")
    begin(api, make_node("inspected", state="manageable"), "inspect")
    begin(api, make_node("provided", state="manageable"), "provide")
    begin(api, make_node("deployed", instance_info={"boot_iso": "http://images.example/a.iso"}), "active")
    yield
    assert dict(Node.objects.values_list("name", "provision_state")) == {
        "verified": "manageable",
        "inspected": "manageable",
        "provided": "available",
        "deployed": "active",
    }
    assert Node.objects.get(name="inspected").ports.count() == 1


@scenario("baremetal.tear_down")
def tear_a_node_down(admin):
    api, node = ironic(admin), make_node()
    allocate(api)
    move(api, node, "active")
    begin(api, node, "deleted")
    yield
    assert show(api, node)["provision_state"] == "available"
    assert not Allocation.objects.exists()
