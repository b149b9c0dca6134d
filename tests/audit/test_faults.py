"""Plant each kind of fault. The audit must name it, and be clean after its repair."""

from uuid import uuid4

import pytest
from django.db.models import F

from baremetal.models import Allocation, Node
from baremetal.store import records
from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.findings import Kind
from cloudsite.audit.queries.report import audit
from cloudsite.core.db import transaction
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import SYSTEM
from cloudsite.network import service as networking
from cloudsite.network.models import Port
from compute.models import Action, Host, HostMapping, InstanceMapping, Mark, Move, Server, SimulatedGuest
from compute.states import Power
from compute.store import restore_counters, restore_holds
from compute.store import simulated_faults as faults
from compute.store.hosts import unmap
from placement import service as placement
from placement.models import Inventory
from tests.baremetal import building as metal
from tests.kit.compute import act, check_books, delete, record, show
from tests.kit.migrations import advance, migrate, stall
from tests.kit.operations import run_operations

HOME, OTHER = "cell1-host1", "cell1-host2"
planted = {}


def plants(*kinds):
    def declare(plant):
        planted[plant] = list(kinds)
        return plant

    return declare


class Scene:
    def __init__(self, admin, boot, hosts):
        self.admin, self.hosts = admin, hosts
        self.id = boot(admin, host=HOME)
        self.row = Server.objects.using("cell1").filter(uuid=self.id)
        self.mapping = InstanceMapping.objects.filter(uuid=self.id)
        self.guests = SimulatedGuest.objects.using("cell1").filter(uuid=self.id)

    def claim(self, consumer, host, kind="INSTANCE"):
        owner = placement.Owner(self.admin.project_id, self.admin.user_id, kind)
        placement.amend(consumer, owner, add={str(self.hosts[host].uuid): {"VCPU": 1}})

    def copy_guest(self, **changes):
        values = self.guests.values().first()
        return lambda: self.guests.create(**values | {"id": None} | changes)

    def lose_row(self):
        Action.objects.using("cell1").all().delete()
        self.row.delete()

    def lose_work(self):
        operations.revoke("cell1", subject=self.id)

    def allocate(self):
        self.node = metal.make_node()
        return metal.allocate(metal.ironic(self.admin))["uuid"]


@pytest.fixture
def scene(admin, boot, hosts):
    return Scene(admin, boot, hosts)


@plants(Kind.SERVER_MISSING)
def a_mapping_outlives_its_server(scene):
    scene.lose_row()
    scene.guests.delete()


@plants(Kind.SERVER_UNRECORDED)
def a_server_is_newer_than_its_cell(scene):
    scene.lose_row()


@plants(Kind.DATABASE_BEHIND, Kind.ON_HOLD)
def a_cell_has_gone_back_in_time(scene):
    restore_counters.exchange(restore_counters.compare(["cell1"]))
    Mark.objects.using("cell1").all().delete()


@plants(Kind.REVISION_AHEAD)
def a_mapping_has_seen_later_actions(scene):
    scene.mapping.update(revision=record(scene.id).action_id + 1000)


@plants(Kind.STATE_OUTDATED)
def a_row_has_missed_its_delete(scene):
    before = scene.row.values().get()
    delete(scene.admin, scene.id)
    scene.row.update(**before)


@plants(Kind.SIZE_WRONG)
def a_guest_has_grown(scene):
    scene.guests.update(size=scene.guests.get().size | {"vcpus": 3})


@plants(Kind.MOVE_MISSING)
def a_resize_is_newer_than_the_control_database(scene):
    act(scene.admin, scene.id, "resize", {"flavorRef": "2"})
    placement.release(str(Move.objects.get().uuid))
    Move.objects.all().delete()


@plants(Kind.HOST_UNMAPPED, Kind.ON_HOLD)
def a_host_is_newer_than_the_control_database(scene):
    restore_holds.begin("default")
    with transaction("default"):
        unmap(HostMapping.objects.filter(name=OTHER))


@plants(Kind.HOST_REMOVED, Kind.ON_HOLD)
def the_control_database_has_missed_a_hosts_removal(scene):
    restore_holds.begin("default")
    Host.objects.using("cell1").filter(name=OTHER).delete()


@plants(Kind.HOST_UNRECORDED, Kind.ON_HOLD)
def a_host_is_newer_than_its_cell(scene):
    restore_holds.begin("cell1")
    Host.objects.using("cell1").filter(name=OTHER).delete()


@plants(Kind.PORTS_UNUSED)
def a_guest_has_let_go_of_its_port(scene):
    scene.guests.update(port_ids=[])


@plants(Kind.PORTS_MISSING)
def a_port_is_gone(scene):
    networking.release(scene.id)


@plants(Kind.PORTS_MISSING)
def a_port_is_gone_and_has_no_copy(scene):
    networking.release(scene.id)
    scene.row.update(port_copies=None)


@plants(Kind.MAPPING_MISSING)
def a_server_has_no_mapping(scene):
    scene.mapping.delete()


@plants(Kind.MAPPING_WRONG)
def a_mapping_names_another_cell(scene):
    scene.mapping.update(cell="cell2")


@plants(Kind.QUOTA_WRONG)
def a_living_server_is_not_counted(scene):
    scene.mapping.update(queued_for_delete=True, vcpus=7)


@plants(Kind.QUOTA_WRONG)
def a_deleted_server_is_counted(scene):
    delete(scene.admin, scene.id)
    scene.mapping.update(queued_for_delete=False)


@plants(Kind.TASK_STUCK)
def a_stop_loses_its_work(scene):
    act(scene.admin, scene.id, "os-stop", run=False)
    scene.lose_work()


@plants(Kind.TASK_STUCK)
def a_delete_loses_its_work(scene):
    delete(scene.admin, scene.id, run=False)
    scene.lose_work()


@plants(Kind.MOVE_ABANDONED)
def a_migration_loses_its_work(scene):
    stall(scene.hosts[HOME])
    migrate(scene.admin, scene.id)
    advance()
    scene.lose_work()
    scene.row.update(task=None)
    scene.guests.update(migration_started_at=None)
    faults.clear(scene.hosts[HOME])


@plants(Kind.GUEST_ELSEWHERE)
def a_guest_has_moved_since_the_backup(scene):
    scene.guests.update(host=OTHER)


@plants(Kind.GUEST_STRAY)
def a_guest_has_a_twin(scene):
    scene.copy_guest(host=OTHER)()


@plants(Kind.GUEST_STRAY)
def a_guest_outlives_its_server(scene):
    bring_back = scene.copy_guest()
    delete(scene.admin, scene.id)
    bring_back()


@plants(Kind.POWER_WRONG)
def a_guest_has_stopped(scene):
    scene.guests.update(power=Power.SHUTDOWN)


@plants(Kind.CLAIM_LEAKED)
def a_claim_belongs_to_nobody(scene):
    scene.claim(str(uuid4()), HOME, "MIGRATION")


@plants(Kind.CLAIM_LEAKED)
def a_claim_outlives_its_server(scene):
    delete(scene.admin, scene.id)
    scene.claim(scene.id, HOME)


@plants(Kind.CLAIM_WRONG)
def a_server_on_a_disabled_host_has_no_claim(scene):
    placement.release(scene.id)
    placement.change_traits(str(scene.hosts[HOME].uuid), add=["COMPUTE_STATUS_DISABLED"])


@plants(Kind.CLAIM_WRONG)
def a_server_is_booked_on_two_hosts(scene):
    scene.claim(scene.id, OTHER)


@plants(Kind.CLAIM_WRONG)
def a_claim_is_too_large(scene):
    scene.claim(scene.id, HOME)


@plants(Kind.PORTS_LEAKED, Kind.CLAIM_WRONG, Kind.PORTS_MISSING)
def ports_belong_to_nobody_and_a_claim_is_gone(scene):
    Port.objects.filter(device_id=scene.id).update(device_id="00000000-0000-0000-0000-000000000001")
    placement.release(scene.id)


@plants(Kind.BINDING_WRONG)
def a_port_is_bound_elsewhere(scene):
    networking.bind(scene.id, OTHER)


@plants(Kind.BINDING_WRONG)
def an_inactive_binding_is_left(scene):
    networking.prepare_binding(scene.id, OTHER)


@plants(Kind.USAGE_WRONG)
def a_sum_has_drifted(scene):
    Inventory.objects.filter(provider__name=HOME, resource_class="VCPU").update(used=F("used") + 3)


@plants(Kind.NODE_RESERVED)
def a_node_outlives_its_allocation(scene):
    Allocation.objects.filter(uuid=scene.allocate()).delete()


@plants(Kind.ALLOCATION_UNBACKED)
def a_node_forgets_its_allocation(scene):
    scene.allocate()
    Node.objects.update(allocation_uuid=None, instance_uuid=None)


@plants(Kind.ALLOCATION_UNBACKED)
def an_allocations_node_has_another_instance(scene):
    scene.allocate()
    Node.objects.update(allocation_uuid=None, instance_uuid=uuid4())


@plants(Kind.ALLOCATION_STUCK)
def an_allocation_loses_its_work(scene):
    metal.make_node()
    operations.revoke("default", subject=metal.ask(metal.ironic(scene.admin))["uuid"])


@plants(Kind.NODE_LOCKED)
def a_node_is_locked_by_ended_work(scene):
    records.write(metal.make_node(), locked_by=10**9, target_power_state="power on")


def found():
    return [each.kind for each in audit(SYSTEM).findings]


def repair_all():
    return [(each.result, each.reason) for each in repair(SYSTEM, [f.id for f in audit(SYSTEM).findings])]


@pytest.mark.parametrize("plant", planted, ids=lambda plant: plant.__name__)
def test_a_fault_is_found_and_repaired(scene, plant):
    plant(scene)
    assert found() == planted[plant]
    assert repair_all() == [("repaired", "")] * len(planted[plant])
    assert found() == []
    run_operations()
    check_books()
    metal.check_nodes_and_allocations_agree()


def test_the_repair_of_a_size_leaves_the_ports_to_their_own_finding(scene):
    a_guest_has_grown(scene)
    networking.bind(scene.id, OTHER)
    assert (found(), repair_all(), found()) == ([Kind.SIZE_WRONG], [("repaired", "")], [Kind.BINDING_WRONG])


def test_a_server_whose_guest_is_missing_goes_to_error(scene):
    scene.guests.delete()
    assert (found(), repair_all(), found()) == ([Kind.GUEST_MISSING], [("repaired", "")], [])
    assert "missing" in show(scene.admin, scene.id)["fault"]["message"]


def test_a_guest_that_no_cell_knows_keeps_all_that_it_has(scene):
    scene.lose_row()
    scene.mapping.delete()
    assert (found(), repair_all()) == ([Kind.GUEST_UNKNOWN], [("failed", "It has no automatic repair.")])
    assert scene.guests.exists()
    assert placement.holding(scene.id).allocations


def test_a_server_in_two_cells_is_left_to_a_person(scene):
    record(scene.id).save(using="cell2", force_insert=True)
    assert [(each.kind, each.repair) for each in audit(SYSTEM).findings] == [(Kind.SERVER_DUPLICATED, None)]


def test_a_server_on_an_unknown_host_is_left_to_a_person(scene):
    Host.objects.using("cell1").filter(name=HOME).delete()
    assert [(each.kind, each.repair) for each in audit(SYSTEM).findings] == [(Kind.HOST_MISSING, None)]


def test_a_claim_is_not_restored_on_a_full_host(scene):
    placement.release(scene.id)
    Inventory.objects.filter(provider__name=HOME, resource_class="MEMORY_MB").update(reserved=F("total"))
    placement.change_traits(str(scene.hosts[HOME].uuid), add=["CUSTOM_FULL"])
    ((result, reason),) = repair_all()
    assert (result, "no room" in reason, found()) == ("failed", True, [Kind.CLAIM_WRONG])
    assert (record(scene.id).task, record(scene.id).status) == (None, "ACTIVE")


def test_every_kind_is_planted():
    by_hand = {Kind.GUEST_MISSING, Kind.GUEST_UNKNOWN, Kind.SERVER_DUPLICATED, Kind.HOST_MISSING}
    by_hand.add(Kind.OVN_REFUSED)  # In tests/ovn.
    by_hand |= {kind for kind in Kind if kind.startswith(("disk_", "volume"))}  # In test_storage.py.
    assert by_hand.union(*planted.values()) == set(Kind)
