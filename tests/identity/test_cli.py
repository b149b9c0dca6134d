import json

import pytest

from tests.kit.live import run, tool


@pytest.mark.live
@pytest.mark.long
def test_the_cli_uses_groups_tags_and_access_rules(embedded_cloud):
    cloud = embedded_cloud

    def admin(command):
        return cloud.openstack(*command.split(), admin=True).stdout

    admin("project create research --tag physics")
    admin("project set research --tag optics")
    assert admin("project list --tags physics,optics -f value -c Name").split() == ["research"]

    admin("group create staff")
    admin("group add user staff demo")
    assert "demo in group staff" in admin("group contains user staff demo")
    admin("role add --group staff --project research reader")
    assert "staff@Default" in admin("role assignment list --group staff --names")
    assert "research@Default" in admin("role assignment list --user demo --effective --names")
    cloud.openstack("--os-project-name=research", "token", "issue")
    admin("group delete staff")
    admin("project delete research")

    rules = json.dumps([{"service": "compute", "method": "GET", "path": "/v2.1/os-keypairs"}])
    made = cloud.openstack_json("application", "credential", "create", "keys", "--access-rules", rules)
    made = {name.lower(): value for name, value in made.items()}
    program = [
        tool("openstack"),
        "--os-auth-type=v3applicationcredential",
        f"--os-auth-url={cloud.url}/identity",
        f"--os-application-credential-id={made['id']}",
        f"--os-application-credential-secret={made['secret']}",
    ]
    env = {name: value for name, value in cloud.env.items() if not name.startswith("OS_")}
    run([*program, "keypair", "list"], env=env)
    assert "No access rule" in run([*program, "server", "list"], env=env, check=False).stderr
    cloud.openstack("application", "credential", "delete", "keys")
    [rule] = cloud.openstack_json("access", "rule", "list")
    cloud.openstack("access", "rule", "delete", rule["ID"])
