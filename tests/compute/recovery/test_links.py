"""The link between a host and its BMC, and its checks."""

import uuid
from io import StringIO

import pytest
from django.core.management import call_command

from baremetal.models import Node
from baremetal.states import Power
from baremetal.store.simulator import BmcFault
from cloudsite.core.errors import CloudError
from compute.models import Host
from compute.store import simulated_faults as faults
from compute.store.drivers import BACKENDS
from compute.workflows.bmc_checks import CHECK_INTERVAL, CheckBmcs
from tests.baremetal.building import make_node
from tests.baremetal.ipmi_bmc import IpmiBmc
from tests.baremetal.quirky_bmc import MANAGER, QuirkyBmc
from tests.kit.chassis import StandIn
from tests.kit.compute import record
from tests.kit.failures import bmc_of, cut_off, kill, recover, recovery_of, running_on, state_of
from tests.kit.hosts import add_host
from tests.kit.operations import reconcile, run_operations

MACHINE = uuid.UUID("01020304-0506-0708-090a-0b0c0d0e0f10")


def set_host(*arguments):
    return call_command("host", "set", *arguments, stdout=StringIO())


@pytest.fixture
def checked(set_option):
    """`checked(host)` is its problem after the next regular check."""
    set_option(CHECK_INTERVAL, 0)

    def check(host):
        reconcile(CheckBmcs, host.cell)
        run_operations()
        reconcile(CheckBmcs, host.cell)
        host.refresh_from_db()
        return host.bmc_problem

    return check


def test_a_linked_node_can_never_be_allocated_or_deployed(admin):
    host, node = add_host("kvm1"), make_node(name="rack1-u4", resource_class="metal")
    api, path = admin.under("/baremetal/v1").at("baremetal 1.58"), "/nodes/rack1-u4"
    set_host("kvm1", "--node", "rack1-u4")
    shown = api.get(path, status=200).json()
    assert (shown["provision_state"], shown["instance_uuid"]) == ("manageable", str(host.uuid))

    allocation = api.post("/allocations", {"resource_class": "metal"}, status=201).json()
    run_operations()
    assert api.get(f"/allocations/{allocation['uuid']}").json()["state"] == "error"
    api.put(f"{path}/maintenance", {}, status=202)
    refused = [
        *(api.put(f"{path}/states/provision", {"target": verb}) for verb in ("provide", "adopt", "active")),
        api.patch(path, [{"op": "remove", "path": "/instance_uuid"}]),
        api.patch(path, [{"op": "add", "path": "/owner", "value": "someone"}]),
        api.delete(path),
    ]
    assert [(each.status_code, b"hypervisor kvm1" in each.content) for each in refused] == [(409, True)] * 6

    set_host("kvm1", "--no-node")
    node.refresh_from_db()
    assert (node.provision_state, node.instance_uuid, node.host) == ("manageable", None, None)


def test_a_new_link_frees_the_old_node_and_a_repeat_changes_nothing(cell):
    other = make_node(name="other")
    for _ in range(2):
        set_host("host1", "--node", str(other.uuid))
    assert list(Node.objects.filter(host="host1").values_list("name", flat=True)) == ["other"]
    assert Node.objects.get(name="host1-bmc").instance_uuid is None


@pytest.mark.parametrize(
    ("node", "fields", "refusal"),
    [
        ("missing", {}, "could not be found"),
        ("", {}, "name or the UUID"),
        ("a\0b", {}, "name or the UUID"),
        ("host2-bmc", {}, "is the hypervisor host2"),
        ("spare", {"instance_uuid": MACHINE}, "has instance"),
        ("spare", {"owner": "someone"}, "has an owner"),
        ("spare", {"driver": "redfish"}, "needs a simulated BMC"),
    ],
)
def test_a_link_that_is_refused_leaves_the_old_one(cell, node, fields, refusal):
    make_node(name="spare", **fields)
    with pytest.raises(CloudError, match=refusal):
        set_host("host1", "--node", node)
    cell[0].refresh_from_db()
    assert (cell[0].node_name, Node.objects.get(host="host1").name) == ("host1-bmc", "host1-bmc")


def test_a_bmc_that_stops_answering_is_a_warning_until_it_is_mended(cell, checked):
    assert checked(cell[0]) is None
    bmc_of(cell[0]).inject(BmcFault.DEAD)
    assert "does not answer" in checked(cell[0])
    bmc_of(cell[0]).inject(None)
    assert checked(cell[0]) is None


def test_a_bmc_that_reads_off_for_a_live_host_is_not_believed(cell, boot_on, checked):
    host, server = cell[0], boot_on(cell[0])
    make_node(name="another-machine")
    assert "controls another machine" in set_host(host.name, "--node", "another-machine")
    cut_off(host)
    recover()
    assert "controls another machine" in checked(host)
    recover()
    assert (recovery_of(host).hold, state_of(host), running_on(server)) == ("bmc", "unreachable", [host.name])

    faults.clear(host)
    recover()
    bmc_of(host).switch(Power.ON)
    assert checked(host) is None


def test_a_host_that_has_just_died_is_not_taken_for_a_wrong_link(cell, boot_on, checked):
    server = boot_on(cell[0])
    kill(cell[0])
    assert checked(cell[0]) is None
    recover()
    assert running_on(server) == [record(server).host] != [cell[0].name]


class TestOnRedfish:
    @pytest.fixture
    def server(self, cell, boot_on):
        return boot_on(cell[0])

    @pytest.fixture
    def bmc(self, cell, server, monkeypatch):
        monkeypatch.setitem(BACKENDS, "stand-in", StandIn())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Host.objects.using("cell1").filter(name="host1").update(driver="stand-in", machine_uuid=MACHINE)
        with QuirkyBmc(uuid=str(MACHINE), power="On") as bmc:
            make_node(name="real", driver="redfish", driver_info=bmc.driver_info())
            assert set_host("host1", "--node", "real") == "Host host1 is linked to node real."
            yield bmc

    def test_a_host_that_is_off_already_is_fenced_though_its_bmc_answers_409(self, cell, server, bmc):
        bmc.power = "Off"
        faults.switch_power("host1", on=False)
        recover()
        assert (bmc.commands, state_of(cell[0])) == (["ForceOff"], "fenced")
        assert running_on(server) == [record(server).host] != ["host1"]

    def test_another_machines_bmc_is_never_told_to_cut_its_power(self, cell, server, bmc, checked):
        bmc.uuid = str(uuid.UUID(bytes=MACHINE.bytes_le))
        assert checked(cell[0]) is None
        bmc.uuid = str(uuid.uuid4())  # Between two checks.
        cut_off(cell[0])
        recover()
        assert (bmc.commands, recovery_of(cell[0]).hold, running_on(server)) == ([], "bmc", ["host1"])
        assert bmc.uuid in recovery_of(cell[0]).detail
        assert bmc.uuid in checked(cell[0])

    def test_a_bmc_that_cannot_force_off_is_a_warning(self, cell, bmc, checked):
        bmc.resets = ["On", "GracefulShutdown"]
        assert "does not offer to cut the power" in checked(cell[0])

    def test_a_real_host_is_never_given_a_simulated_bmc(self, bmc):
        with pytest.raises(CloudError, match="needs a real BMC"):
            set_host("host1", "--node", "host1-bmc")

    def test_a_bmcs_own_power_is_never_taken_for_the_hosts(self, cell, server, bmc, checked):
        Node.objects.filter(name="real").update(driver_info=bmc.driver_info(system=MANAGER))
        assert "has no system at" in checked(cell[0])
        cut_off(cell[0])
        recover()
        assert (bmc.commands, recovery_of(cell[0]).hold, running_on(server)) == ([], "bmc", ["host1"])


def test_an_ipmi_bmc_fences_a_host(cell, boot_on, checked, monkeypatch, tmp_path):
    server = boot_on(cell[0])
    monkeypatch.setitem(BACKENDS, "stand-in", StandIn())
    Host.objects.using("cell1").filter(name="host1").update(driver="stand-in", machine_uuid=MACHINE)
    with IpmiBmc(tmp_path) as bmc:
        node = make_node(name="real", driver="ipmi", driver_info=bmc.driver_info())
        set_host("host1", "--node", "real")
        assert (checked(cell[0]), bmc.is_running()) == (None, True)
        faults.switch_power("host1", on=False)  # It has crashed, and its BMC still reads "on".
        recover()
        assert (state_of(cell[0]), bmc.is_running()) == ("fenced", False)
    node.refresh_from_db()
    assert (node.power_state, record(server).host != "host1") == ("power off", True)
