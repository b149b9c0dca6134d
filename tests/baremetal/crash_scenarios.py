import uuid
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

from baremetal.models import AgentBoot, Allocation, Batch, Node, SimulatedMachine
from baremetal.states import WORK, Power
from baremetal.store import erasure, providers
from baremetal.store.drivers import DRIVERS
from baremetal.store.locks import PATIENCE
from baremetal.workflows.upkeep import SYNC_FAILURES, FreeLocks, SyncPower, SyncProviders
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import CloudError
from cloudsite.core.operations import actions as operations
from tests.baremetal.building import (
    BATCHES,
    allocate,
    ask,
    begin,
    change,
    check_claims_and_allocations_agree,
    check_nodes_and_allocations_agree,
    ironic,
    make_node,
    move,
    show,
)
from tests.baremetal.simulated_agent import ERASING_IN_FULL
from tests.kit.agents import WRITTEN, upload
from tests.kit.crashes import OutOfTime, invariant, scenario
from tests.kit.operations import run_operations, start_round

invariant(check_nodes_and_allocations_agree)
invariant(check_claims_and_allocations_agree)


@invariant
def no_node_stays_locked_or_between_states():
    assert not Node.objects.exclude(locked_by=None).exists()
    assert not Node.objects.filter(provision_state__in=WORK).exists()
    assert not AgentBoot.objects.exists()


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
    begin(api, verified := make_node(state="enroll"), "manage")
    begin(api, inspected := make_node(state="manageable"), "inspect")
    begin(api, provided := make_node(state="manageable"), "provide")
    begin(api, deployed := make_node(instance_info={"boot_iso": "http://images.example/a.iso"}), "active")
    yield
    assert [show(api, node)["provision_state"] for node in (verified, inspected, provided, deployed)] == [
        "manageable",
        "manageable",
        "available",
        "active",
    ]
    assert inspected.ports.count() == 1


@scenario("baremetal.tear_down")
def tear_a_node_down(admin):
    api, node = ironic(admin), make_node()
    allocate(api)
    move(api, node, "active")
    begin(api, node, "deleted")
    yield
    assert show(api, node)["provision_state"] == "available"
    assert not Allocation.objects.exists()


@scenario("baremetal.inspect_with_agent")
def inspect_a_node_with_the_agent(admin, racked):
    machine, node = racked("manageable", has_port=False)
    begin(api := ironic(admin), node, "inspect")
    with _switched_off_if_late(machine):
        yield
    assert (show(api, node)["properties"]["cpus"], node.ports.get().address) == (48, machine.mac)


@scenario("baremetal.write_image")
def write_an_image(admin, racked):
    api, kind = ironic(admin), uuid.uuid4().hex
    machine, node = racked(node={"resource_class": kind, "instance_info": {"image_source": upload(admin)}})
    allocate(api, resource_class=kind)
    begin(api, node, "active", configdrive={"user_data": "hello"})
    with _switched_off_if_late(machine):
        yield
    assert (show(api, node)["provision_state"], machine.with_serial("A")["data"]) == ("active", WRITTEN)
    assert machine.ran == ["write_image", "install_bootloader", "sync"]
    assert (machine.commands, machine.boots[-1][0]) == (["On", "ForceOff", "On"], "disk")


@scenario("baremetal.erase")
def erase_a_node_after_its_tenant(admin, racked, set_option):
    set_option(erasure.AUTOMATIC, "everything")
    api, (machine, node) = ironic(admin), racked("active")
    begin(api, node, "deleted")
    run_operations(kind="baremetal.tear_down")
    try:
        with _switched_off_if_late(machine):
            yield
    except OutOfTime:
        assert show(api, node)["provision_state"] == "clean failed"
        raise
    assert show(api, node)["provision_state"] == "available"
    assert [each["data"] for each in machine.disks] == [None, None]
    assert machine.ran == ERASING_IN_FULL


@contextmanager
def _switched_off_if_late(machine):
    try:
        yield
    except OutOfTime:
        assert (machine.power, machine.slots) == ("Off", [None])
        raise


@scenario("baremetal.allocate", "baremetal.allocate_batch")
def allocate_through_placement(admin, set_option):
    set_option(providers.BACK_END, "placement")
    api, kind = ironic(admin), uuid.uuid4().hex
    for _ in range(3):
        make_node(resource_class=kind)
    ask(api, resource_class=kind)
    admin.post(BATCHES, {"resource_class": kind, "count": 2}, status=201)
    yield
    assert Allocation.objects.filter(resource_class=kind, state="active").count() == 3


@scenario("baremetal.sync_providers")
def switch_to_placement(admin, set_option):
    """Meanwhile an allocation is deleted, and a node changes its class."""
    set_option(providers.BACK_END, "database")
    api, kind = ironic(admin), uuid.uuid4().hex
    nodes = [make_node(resource_class=kind) for _ in range(2)]
    kept, deleted = (allocate(api, resource_class=kind) for _ in nodes)
    set_option(providers.BACK_END, "placement")
    start_round(SyncProviders)
    yield lambda: (
        api.delete(f"/allocations/{deleted['uuid']}", status=204),
        change(api, f"/nodes/{kept['node_uuid']}", resource_class="other"),
    )
    assert providers.out_of_step() == []


@scenario("baremetal.free_locks")
def free_stranded_nodes(admin, set_option):
    """Meanwhile one is deployed again, if it has been freed."""
    set_option(PATIENCE, 0)
    api, stranded, retried = ironic(admin), make_node(), make_node()
    for node in (retried, stranded):
        begin(api, node, "active")
        operations.revoke(CONTROL, subject=str(node.uuid))
    start_round(FreeLocks)
    answers = []
    yield lambda: answers.append(begin(api, retried, "active", status=None).status_code)
    ending = {202: "active", 400: "deploy failed", 409: "deploy failed"}[answers[0]]
    assert [show(api, node)["provision_state"] for node in (stranded, retried)] == ["deploy failed", ending]
    assert "revoked" in show(api, stranded)["last_error"]


@scenario("baremetal.sync_power")
def sync_power(admin, monkeypatch, set_option):
    """One machine was switched on by hand, one BMC is gone, and one machine goes on and then off again."""
    set_option(SYNC_FAILURES, 1)
    api = ironic(admin)
    switched, gone, flickering = nodes = [make_node() for _ in range(3)]
    powers = {switched.uuid: Power.ON, flickering.uuid: Power.ON}

    def connect(node):
        if node.uuid not in powers:
            raise CloudError("The BMC does not answer.")
        return nullcontext(SimpleNamespace(power_state=lambda: powers[node.uuid]))

    monkeypatch.setitem(DRIVERS, "stand-in", SimpleNamespace(needs_power_sync=True, connect=connect))
    watched = Node.objects.filter(pk__in=[node.pk for node in nodes])
    watched.update(driver="stand-in")
    start_round(SyncPower)
    yield lambda: (powers.update({flickering.uuid: Power.OFF}), start_round(SyncPower))
    watched.update(driver="fake-hardware")
    assert [(shown["power_state"], shown["fault"]) for shown in (show(api, node) for node in nodes)] == [
        ("power on", None),
        (None, "power failure"),
        ("power off", None),
    ]
    assert show(api, gone)["maintenance"]
