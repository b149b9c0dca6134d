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
