"""The BMCs, shared storage and outages of a local cloud's simulated hosts, in one process."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from baremetal.models import Node
from baremetal.queries import nodes
from baremetal.states import Power, Provision
from baremetal.store.restoring import hold_nodes
from cloudsite.core.errors import CloudError
from cloudsite.core.policy import SYSTEM
from compute import seed
from compute.actions.hosts import add_again
from compute.models import Host, HostMapping
from compute.queries.hosts import named
from compute.store import simulated_faults as faults
from compute.store.drivers import LIBVIRT
from compute.store.simulated_bmcs import SIMULATE
from tests.baremetal.building import make_node
from tests.kit.failures import bmc_of, running_on
from tests.kit.hosts import add_host
from tests.kit.operations import run_operations


def manage(line):
    return call_command(*line.split(), stdout=StringIO())


@pytest.fixture
def host(cloud, set_option):
    set_option(SIMULATE, True)
    return add_host("a")


def test_a_new_host_has_a_bmc_that_is_on_and_is_no_allocated_node(host):
    node = Node.objects.get(name="a-bmc")
    assert (named("a").node_uuid, node.instance_uuid) == (node.uuid, host.uuid)
    assert (node.provision_state, node.power_state) == (Provision.MANAGEABLE, Power.ON)
    assert bmc_of(host).power_state() is Power.ON
    (tally,) = nodes.tally(SYSTEM)
    assert (tally.hypervisors, tally.allocated, tally.free) == (1, 0, 0)


def test_a_restore_does_not_hold_a_hypervisors_node(host):
    make_node("other")
    hold_nodes()
    assert [node.name for node in Node.objects.filter(maintenance=True)] == ["other"]


def test_only_a_local_cloud_fits_bmcs_and_then_to_its_older_hosts_too(cloud, set_option):
    assert add_host("old").node_uuid is None
    set_option(SIMULATE, True)
    seed.seed_bmcs("cell1")
    assert named("old").node_name == "old-bmc"


def test_a_host_that_was_unlinked_stays_so(host):
    manage("host set a --no-node")
    seed.seed_bmcs("cell1")
    add_host("a")
    assert (named("a").node_uuid, Node.objects.get().host) == (None, None)


def test_a_fitting_that_was_cut_short_is_finished(host):
    HostMapping.objects.update(has_node=None)
    Host.objects.using("cell1").update(node_uuid=None)
    seed.seed_bmcs("cell1")
    assert named("a").node_uuid == Node.objects.get().uuid


@pytest.mark.parametrize("is_unlinked_first", [True, False])
def test_a_host_takes_over_the_node_of_a_removed_one_and_is_on(host, is_unlinked_first):
    manage("stage_host_outage stop a")
    manage("host remove a")
    if is_unlinked_first:
        run_operations()
    manage("host add a --cell cell1")
    run_operations()
    node, new = Node.objects.get(), named("a")
    assert (node.uuid, node.instance_uuid, new.node_uuid) == (host.node_uuid, new.uuid, node.uuid)
    assert (bmc_of(new).power_state(), faults.is_off(new)) == (Power.ON, False)


def test_a_node_of_that_name_that_is_in_use_is_left_alone(host):
    Node.objects.filter(pk=make_node("b-bmc").pk).update(owner="somebody")
    assert "Warning: b has no BMC" in manage("host add b c --cell cell1")
    assert (Node.objects.get(name="b-bmc").host, named("c").node_name) == (None, "c-bmc")


def test_shared_storage_outlasts_the_loss_of_a_hosts_row(cloud):
    manage("host add a --cell cell1 --shared-storage nfs")
    Host.objects.using("cell1").delete()
    add_again(SYSTEM, HostMapping.objects.get())
    assert named("a").storage_id == "nfs"


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("b --shared-storage=", "up to 64"),
        ("b --shared-storage=a/b", "up to 64"),
        (f"b --shared-storage={'x' * 65}", "up to 64"),
        ("b --shared-storage=nfs --libvirt test:///default", "Leave out --shared-storage"),
        ("a --shared-storage=nfs", "A different host named a"),
    ],
)
def test_bad_shared_storage_is_refused(host, rest, complaint):
    with pytest.raises(CloudError, match=complaint):
        manage(f"host add --cell cell1 {rest}")
    assert [(each.name, each.storage_id) for each in Host.objects.using("cell1")] == [("a", None)]


@pytest.mark.parametrize("has_bmc", [True, False])
def test_guests_outlive_a_freeze_and_die_with_the_power(host, admin, boot_anywhere, has_bmc):
    server = boot_anywhere(admin)
    if not has_bmc:
        manage("host set a --no-node")
    assert manage("stage_host_outage freeze a") == "a is frozen."
    assert running_on(server) == ["a"]
    assert manage("stage_host_outage stop a") == "a is off."
    assert running_on(server) == []
    with pytest.raises(CloudError, match="Start it first"):
        manage("stage_host_outage freeze a")
    assert manage("stage_host_outage start a") == "a is running."
    assert faults.troubled_hosts("cell1") == set()


def test_only_a_simulated_host_can_be_stopped(host):
    Host.objects.using("cell1").update(driver=LIBVIRT)
    with pytest.raises(CloudError, match="a is a real host"):
        manage("stage_host_outage stop a")
    with pytest.raises(CommandError, match="could not be found"):
        manage("stage_host_outage stop b")
    assert bmc_of(host).power_state() is Power.ON
