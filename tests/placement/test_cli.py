"""The real `openstack` client, with its Placement plugin."""

import json
import subprocess

import pytest

from tests.kit.live import PATIENCE, tool
from tests.placement.building import new_uuid

# One process runs every command, since the client takes seconds to start.
RUN_EACH = """
import contextlib, io, json, sys
from openstackclient.shell import main
printed = []
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert not main(["--os-cloud=cloudsite-admin", *line.split()]), line
    printed.append(json.loads(output.getvalue() or "null"))
print(json.dumps(printed))
"""


@pytest.mark.live
def test_the_client_manages_a_provider_and_finds_it_as_a_candidate(postgres_cloud):
    uuid, server, aggregate = new_uuid(), new_uuid(), new_uuid()
    commands = {
        "class": "resource class create CUSTOM_CLI",
        "trait": "trait create CUSTOM_CLI",
        "created": f"resource provider create {uuid} --uuid {uuid} -f json",
        "inventory": f"resource provider inventory set {uuid} --resource CUSTOM_CLI=8 -f json",
        "traits": f"resource provider trait set {uuid} --trait CUSTOM_CLI -f json",
        "joined": f"resource provider aggregate set {uuid} --aggregate {aggregate} --generation 2 -f json",
        "claimed": f"resource provider allocation set {server} --allocation rp={uuid},CUSTOM_CLI=3"
        " --project-id p --user-id u --consumer-type INSTANCE --os-placement-api-version 1.39 -f json",
        "listed": f"resource provider list --member-of {aggregate} -f json",
        "candidates": "allocation candidate list --resource CUSTOM_CLI=5 --required CUSTOM_CLI -f json",
        "usage": f"resource provider usage show {uuid} -f json",
        "released": f"resource provider allocation delete {server}",
        "deleted": f"resource provider delete {uuid}",
    }
    run = subprocess.run(
        [tool("python"), "-I", "-c", RUN_EACH],
        input="\n".join(commands.values()),
        env=postgres_cloud.env,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert run.returncode == 0, run.stderr
    printed = dict(zip(commands, json.loads(run.stdout), strict=True))
    assert [row["uuid"] for row in printed["listed"]] == [uuid]
    assert [(row["resource provider"], row["inventory used/capacity"]) for row in printed["candidates"]] == [
        (uuid, "CUSTOM_CLI=3/8")
    ]
    assert printed["usage"] == [{"resource_class": "CUSTOM_CLI", "usage": 3}]
    postgres_cloud.admin.get(f"/placement/resource_providers/{uuid}", expect=404)
