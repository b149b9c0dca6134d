import json

import pytest


@pytest.mark.live
def test_the_command_repairs_a_running_cloud(embedded_cloud):
    owner = embedded_cloud.new_project()
    server = owner.boot()
    embedded_cloud.admin.delete(f"/placement/allocations/{server}", expect=204)
    report = json.loads(embedded_cloud.manage("audit", "--json", "--repair", "--yes", check=False).stdout)
    ours = [(each["kind"], each["result"]) for each in report["repairs"] if each["subject"] == server]
    assert ours == [("claim_wrong", "repaired")]
    assert server not in [each["subject"] for each in report["findings"]]
    owner.delete_server(server)


@pytest.mark.live
def test_a_cell_numbers_its_actions_on_from_its_mappings(embedded_cloud):
    owner = embedded_cloud.new_project()
    server = owner.boot()
    ahead = "UPDATE compute_instancemapping SET revision = 1000000 WHERE uuid = ?"
    embedded_cloud.sql("control", ahead, [server.replace("-", "")])
    assert "revision_ahead" in embedded_cloud.manage("audit", "--repair", "--yes", check=False).stdout
    owner.delete_server(server)
    limits = owner.get("/compute/v2.1/limits", expect=200).json()["limits"]["absolute"]
    assert limits["totalInstancesUsed"] == 0
