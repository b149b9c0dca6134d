import pytest

from baremetal import sealing
from baremetal.models import Node
from tests.console.visiting import Visitor
from tests.kit.agents import upload
from tests.kit.migrations import advance
from tests.kit.operations import run_operations


@pytest.fixture
def visitor(admin):
    return Visitor(admin)


def do(visitor, dialog, id=(), **fields):
    visitor.ask(dialog, id, **fields)
    run_operations()


def state(name):
    return Node.objects.get(name=name).provision_state


def test_a_node_is_edited_deployed_undeployed_and_deleted(visitor):
    do(
        visitor,
        "enrol-node",
        name="n",
        driver="fake-hardware",
        resource_class="a",
        address="52:54:00:00:00:01",
    )
    do(visitor, "edit-node", "n", name="one", traits="CUSTOM_GPU", resource_class="")
    do(visitor, "add-port", "one", address="52:54:00:00:00:02")
    node = Node.objects.get()
    do(visitor, "delete-port", node.ports.get(address="52:54:00:00:00:01").uuid)
    assert (node.traits, node.resource_class, node.ports.count()) == (["CUSTOM_GPU"], None, 1)
    for dialog, ends_in in (
        ("deploy", "active"),
        ("undeploy", "available"),
        ("manage", "manageable"),
        ("inspect", "manageable"),
    ):
        assert f'/do/{dialog}-node?id=one">' in visitor.panel("node", id="one")
        do(visitor, f"{dialog}-node", "one")
        assert state("one") == ends_in
    do(visitor, "delete-node", "one")
    assert not Node.objects.exists()


def test_an_edit_keeps_the_bmcs_password_and_never_shows_it(visitor):
    bmc = {"redfish_address": "127.0.0.1:9", "redfish_username": "u", "redfish_password": "hunter2"}
    visitor.ask("enrol-node", name="n", driver="redfish", resource_class="a", provide=False, **bmc)
    assert "hunter2" not in visitor.whole("/nodes/n") + visitor.get("/do/edit-node", id="n").text
    visitor.ask("edit-node", "n", username="root")
    assert sealing.opened(Node.objects.get(), "driver_info") == bmc | {"redfish_username": "root"}


@pytest.mark.parametrize(
    ("failed", "fault", "ends_in"),
    [
        ("enroll", None, "manageable"),
        ("inspect failed", None, "manageable"),
        ("clean failed", "clean failure", "available"),
        ("deploy failed", None, "active"),
        ("error", None, "available"),
        ("available", "power failure", "available"),
    ],
)
def test_a_nodes_fault_is_shown_and_can_be_retried(visitor, failed, fault, ends_in):
    visitor.ask("enrol-node", name="n", driver="fake-hardware", resource_class="a", provide=False)
    trouble = {"fault": fault, "maintenance": bool(fault), "maintenance_reason": fault and "See the error."}
    Node.objects.update(provision_state=failed, last_error="The BMC said no.", **trouble)
    for page in (visitor.whole("/nodes", state="trouble"), visitor.whole("/nodes/n")):
        assert "The BMC said no." in page and "/do/retry-node" in page
    do(visitor, "retry-node", "n")
    assert Node.objects.values_list("provision_state", "fault", "last_error").get() == (ends_in, None, None)


def test_a_batch_says_what_it_waits_for(visitor):
    do(visitor, "enrol-node", name="one", driver="fake-hardware", resource_class="gpu")
    visitor.ask("allocate-batch", name="pair", wait_seconds=3600)
    advance()
    said = visitor.read("/allocations")
    assert "Waiting gives up in" in said and "It needs 2." in said
    visitor.ask("release-batch", "pair")
    do(visitor, "allocate-batch", name="single", count=1)
    assert "Its 1 node can then be given to someone else. one" in visitor.open("release-batch", "single").text


@pytest.mark.long
def test_a_machine_is_erased_and_given_an_image_by_its_agent(visitor, admin, racked):
    _, node = racked("manageable")
    upload(admin)
    assert "Its data is lost" in visitor.open("clean-node", node.uuid).text
    for dialog, ends_in in (("clean", "manageable"), ("provide", "available"), ("deploy", "active")):
        do(visitor, f"{dialog}-node", node.uuid)
        node.refresh_from_db()
        assert (node.provision_state, node.last_error) == (ends_in, None)


def test_a_deploy_that_was_opened_on_a_free_node_does_not_overwrite_its_tenant(visitor):
    do(visitor, "enrol-node", name="n", driver="fake-hardware", resource_class="a")
    form = visitor.open("deploy-node", "n")
    do(visitor, "allocate-node")
    do(visitor, "deploy-node", "n")
    Node.objects.update(power_state="power off")
    assert "It is in use" in form.send(409) and state("n") == "active"
