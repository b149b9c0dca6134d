"""The real `openstack baremetal` and metalsmith, against `up`."""

import json
import uuid

import pytest

from tests.kit.live import run, tool
from tests.kit.waiting import eventually

pytestmark = pytest.mark.live

RESERVE = """
import json, sys, metalsmith, openstack
provisioner = metalsmith.Provisioner(cloud_region=openstack.config.get_cloud_region(cloud="cloudsite-admin"))
node = provisioner.reserve_node("demo", hostname=sys.argv[1], traits=json.loads(sys.argv[2]))
print(json.dumps({"traits": node.traits, "allocation": node.allocation_id}))
"""


def test_the_cli_enrols_allocates_and_frees_a_node(embedded_cloud):
    cloud, name = embedded_cloud, f"cli-{uuid.uuid4().hex[:8]}"
    # One process for all of them: each start of the CLI costs seconds.
    commands = [
        f"node create --driver fake-hardware --name {name} --resource-class {name} --property rack=a",
        f"node add trait {name} CUSTOM_GPU",
        f"node manage {name}",
        f"node provide {name}",
        f"node set {name} --extra team=db",
        f"allocation create --resource-class {name} --trait CUSTOM_GPU --name {name} --wait",
        f"node list --resource-class {name} --associated --long -f json",
        f"allocation list --node {name} -f value -c State",
        f"allocation delete {name}",
        f"node delete {name}",
    ]
    script = (
        "import shlex, sys\nfrom openstackclient.shell import main\n"
        "for line in sys.argv[1:]:\n"
        "    assert main(['--os-cloud=cloudsite-admin', 'baremetal', *shlex.split(line)]) == 0, line"
    )
    output = run([tool("python"), "-c", script, *commands], env=cloud.env).stdout
    assert '"team": "db"' in output and "\nactive\n" in output
    cloud.admin.get(f"/baremetal/v1/nodes/{name}", version="1.60", expect=404)


def test_metalsmith_reserves_a_demo_node(embedded_cloud):
    cloud, name = embedded_cloud, f"smith-{uuid.uuid4().hex[:8]}"
    reserved = json.loads(run([tool("python"), "-c", RESERVE, name, '["CUSTOM_GPU"]'], env=cloud.env).stdout)
    path = f"/baremetal/v1/allocations/{name}"
    allocation = cloud.admin.get(path, version="1.60", expect=200).json()
    assert reserved == {"traits": ["CUSTOM_GPU"], "allocation": allocation["uuid"]}
    cloud.admin.delete(path, version="1.60", expect=204)


def test_an_imported_inventory_is_granted_to_a_waiting_batch(embedded_cloud, tmp_path):
    cloud, name = embedded_cloud, f"rack-{uuid.uuid4().hex[:8]}"
    asked = {"name": name, "resource_class": name, "count": 2, "spread_by": "rack", "wait_seconds": 120}
    path = "/cloudsite/v1/baremetal/batches"
    cloud.admin.post(path, json=asked, expect=201)
    rows = "".join(f"{name}-{rack};fake-hardware;{name};{rack}\n" for rack in "ab")
    (file := tmp_path / "nodes.csv").write_text(f"Name;Driver;Class;Rack\n{rows}")
    assert "2 created" in cloud.manage("baremetal", "import", file, "--provide").stdout
    granted = eventually(lambda: cloud.admin.get(f"{path}/{name}", expect=200).json()["allocations"])
    assert {each["node_name"] for each in granted} == {f"{name}-a", f"{name}-b"}
