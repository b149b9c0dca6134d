"""Short ways to set a bare-metal scene."""

from pathlib import Path

from baremetal.actions import nodes
from baremetal.models import Allocation, Node
from baremetal.store import drivers, providers, records
from cloudsite.core.policy import SYSTEM
from placement import service as placement
from tests.kit.operations import run_operations

SAMPLES = Path(__file__).with_name("samples")
BATCHES = "/cloudsite/v1/baremetal/batches"


def ironic(person, version="1.60"):
    return person.under("/baremetal/v1").at(f"baremetal {version}")


def make_node(name=None, *, state="available", traits=(), power_state="power off", **given):
    """A simulated node of class `gold` that is ready to allocate, unless told otherwise."""
    given = {"name": name, "driver": "fake-hardware", "resource_class": "gold", **given}
    node = nodes.enrol(SYSTEM, given)
    records.write(node, provision_state=state, traits=list(traits), power_state=power_state)
    return node


def ask(api, **body):
    """Ask for a node, and run nothing."""
    return api.post("/allocations", {"resource_class": "gold", **body}, status=201).json()


def allocate(api, **body):
    uuid = ask(api, **body)["uuid"]
    run_operations(within=0, subject=uuid)
    return api.get(f"/allocations/{uuid}", status=200).json()


def ask_machine(node, question, *arguments, **options):
    with drivers.connect(node) as machine:
        return getattr(machine, question)(*arguments, **options)


def power(api, node, target):
    api.put(f"/nodes/{node}/states/power", {"target": target}, status=202)
    run_operations()
    return show(api, node)


def begin(api, node, verb, status=202, **body):
    return api.put(f"/nodes/{node}/states/provision", {"target": verb, **body}, status=status)


def move(api, node, *verbs, **body):
    for verb in verbs:
        begin(api, node, verb, **body)
        run_operations()
    return show(api, node)


def show(api, node):
    return api.get(f"/nodes/{node}", status=200).json()


def change(api, path, status=200, **values):
    """Set each field, or remove it if it is None."""
    patch = [
        {"op": "remove", "path": f"/{name}"}
        if value is None
        else {"op": "add", "path": f"/{name}", "value": value}
        for name, value in values.items()
    ]
    return api.patch(path, patch, status=status)


def fault(response):
    return response.json()["error_message"]


def check_nodes_and_allocations_agree():
    held = Node.objects.exclude(allocation_uuid=None).values_list("uuid", "allocation_uuid")
    assert set(held) == set(Allocation.objects.filter(state="active").values_list("node", "uuid"))
    assert not Allocation.objects.exclude(state="active").exclude(node=None).exists()


def check_claims_and_allocations_agree():
    mirrored = Allocation.objects.filter(node__has_provider=True).exclude(node__resource_class=None)
    ours = {consumer for consumer, *_ in placement.consumers(type=providers.CONSUMER_TYPE)}
    claims = {(consumer, node) for consumer, node, *_ in placement.every_allocation() if consumer in ours}
    assert claims == {(str(uuid), str(node)) for uuid, node in mirrored.values_list("uuid", "node")}
    assert not (providers.is_wanted() and Allocation.objects.filter(node__has_provider=False))
