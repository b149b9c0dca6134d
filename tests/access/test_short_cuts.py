"""What only admins may do by default is a policy's to give and to take."""

import re
from pathlib import Path

import pytest

from tests.console.visiting import Visitor
from tests.images import building as glance
from tests.kit.compute import compute
from tests.network.building import Neutron

ROOT = Path(__file__).parents[2]
FOLDERS = ("cloudsite", "compute", "placement", "baremetal", "migrations_plan", "templates")
ASKS_FOR_A_ROLE = re.compile(r"\.is_admin\b|\bin [\w.]*caller\.roles|caller\.system_scope|\.test\(.*caller")
ALLOWED = ("cloudsite/core/policy/", "cloudsite/identity/actions/escalation.py")


def test_no_code_but_a_policy_asks_for_the_callers_role():
    files = [
        path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".html")
    ]
    assert files
    assert not [
        f"{name}:{number}"
        for path in files
        if not (name := str(path.relative_to(ROOT))).startswith(ALLOWED)
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if ASKS_FOR_A_ROLE.search(line)
    ]


@pytest.fixture
def decides(set_policy):
    """`attempt` gives a status. It must be refused while the policy says no, and work once it says yes."""

    def check(name, attempt, refusal):
        set_policy({name: "!"})
        assert attempt().status_code == refusal, name
        set_policy({name: "role:admin"})
        assert attempt().status_code < 300, name

    return check


def test_policies_decide_what_an_admin_does_to_servers_and_flavors(admin, member, boot, decides):
    nova, action = compute(admin), f"/servers/{boot(member)}/action"
    nova.post(action, {"lock": None}, status=202)
    decides("cloudsite:servers:ignore_lock", lambda: nova.post(action, {"os-stop": None}), 409)
    flavor = {"id": "9", "name": "own", "ram": 64, "vcpus": 1, "disk": 1, "os-flavor-access:is_public": False}
    nova.post("/flavors", {"flavor": flavor}, status=200)
    decides("cloudsite:flavors:all_projects", lambda: nova.get("/flavors/9"), 404)


def test_policies_decide_what_an_admin_does_to_images(admin, member, decides):
    api = admin.under("/image/v2")
    path = "/images/" + glance.uploaded(member.under("/image/v2"), b"disk")["id"]
    decides("cloudsite:images:all_projects", lambda: api.get(path), 404)
    api.post(f"{path}/actions/deactivate", status=204)
    decides("cloudsite:images:download_deactivated", lambda: api.get(f"{path}/file"), 403)
    give = [{"op": "replace", "path": "/owner", "value": admin.project_id}]
    decides("cloudsite:images:change_owner", lambda: api.patch(path, give, headers=glance.PATCH), 403)


def test_policies_decide_what_an_admin_does_to_networks(admin, member, order, hosts, decides):
    operator, neutron = Neutron(admin), Neutron(member)
    api, private = operator.api, neutron.subnet()["network_id"]
    decides("cloudsite:networks:all_projects", lambda: api.get(f"/networks/{private}"), 404)

    def plug():
        return api.post("/ports", {"port": {"network_id": private}})

    def boot(**more):
        return compute(admin).post("/servers", order(networks=[{"uuid": private, **more}]))

    decides("cloudsite:networks:attach_unshared", plug, 403)
    decides("cloudsite:networks:attach_unshared", boot, 400)
    operator.update("network", {"id": private}, **{"router:external": True})
    decides("network:attach_external_network", plug, 403)
    pool = [{"start": "10.9.0.10", "end": "10.9.0.20"}]
    neutron.subnet("10.9.0.0/24", {"id": private}, allocation_pools=pool)
    decides("create_port:fixed_ips:ip_address", lambda: boot(fixed_ip="10.9.0.99"), 400)
    (group,) = neutron.list("security_group")
    decides(
        "cloudsite:security_groups:delete_default", lambda: api.delete(f"/security-groups/{group['id']}"), 409
    )


def test_the_console_offers_what_the_policy_allows(member, flavors, set_policy):
    assert "/do/create-flavor" not in Visitor(member).whole("/flavors")
    set_policy({"os_compute_api:os-flavor-manage:create": "role:member"})
    assert "/do/create-flavor" in Visitor(member).whole("/flavors")
