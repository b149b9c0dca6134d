"""Nobody gains a role that they were not given, whatever the policy file lets them do."""

import pytest

from cloudsite.identity.models import Grant, Role
from tests.identity.logging_in import log_in
from tests.kit.compute import compute

OPENED = (
    *("create_grant", "revoke_grant", "create_system_grant_for_user", "get_user", "update_user"),
    *("delete_user", "update_role", "delete_role", "create_implied_role", "delete_implied_role"),
)


@pytest.fixture
def manager(person, set_policy):
    set_policy({f"identity:{name}": "role:admin or role:manager" for name in OPENED})
    return person("boss", "manager", "demo").under("/identity/v3")


@pytest.fixture
def lend(demo):
    def lend(role, **fields):
        body = {"application_credential": {"name": role, "roles": [{"name": role}], **fields}}
        made = demo.post(f"/users/{demo.user_id}/application_credentials", body, status=201).json()
        return {key: made["application_credential"][key] for key in ("id", "secret")}

    return lend


def test_nobody_grants_or_takes_a_role_above_their_own(manager, admin, role_ids):
    role_ids["helpdesk"] = Role.objects.create(name="helpdesk", confers=["helpdesk"]).id
    own = f"/projects/{manager.project_id}/users/{manager.user_id}/roles"
    for role in ("service", "helpdesk", "admin"):
        manager.put(f"{own}/{role_ids[role]}", status=403)
    manager.put(f"/system/users/{manager.user_id}/roles/{role_ids['member']}", status=403)
    manager.put(f"{own}/{role_ids['member']}", status=204)
    manager.delete(f"{own}/{role_ids['member']}", status=204)

    theirs = f"/projects/{manager.project_id}/users/{admin.user_id}/roles/{role_ids['service']}"
    admin.under("/identity/v3").put(theirs, status=204)
    manager.delete(theirs, status=403)


def test_nobody_gains_a_role_by_implying_or_renaming_one(manager, role_ids):
    own, other = (Role.objects.create(name=name, confers=[name]) for name in ("team", "helpdesk"))
    Grant.objects.create(user_id=manager.user_id, project_id=manager.project_id, role=own)
    manager.put(f"/roles/{own.id}/implies/{role_ids['service']}", status=403)
    manager.patch(f"/roles/{own.id}", {"role": {"name": "night_shift"}}, status=403)
    manager.delete(f"/roles/{other.id}", status=403)
    manager.delete(f"/roles/{role_ids['admin']}/implies/{role_ids['manager']}", status=403)
    manager.put(f"/roles/{own.id}/implies/{role_ids['reader']}", status=201)


def test_nobody_sets_the_password_of_a_user_above_them(manager, admin, service, member, person):
    change = {"user": {"password": "mine now"}}
    for above in (admin, service, person("overseer", "reader")):
        manager.patch(f"/users/{above.user_id}", change, status=403)
        manager.delete(f"/users/{above.user_id}", status=403)
    manager.patch(f"/users/{member.user_id}", change, status=200)


def test_a_credential_limited_to_reader_changes_nothing_of_its_users(demo, member, lend, set_policy):
    set_policy({"identity:update_user": "user_id:%(user_id)s"})
    compute(member, "2.2").post("/os-keypairs", {"keypair": {"name": "laptop"}}, status=201)
    program = log_in("application_credential", lend("reader", unrestricted=True))
    nova = compute(program, "2.2")

    nova.get("/os-keypairs/laptop", status=200)
    nova.delete("/os-keypairs/laptop", status=403)
    nova.post("/os-keypairs", {"keypair": {"name": "other"}}, status=403)
    program.delete(f"/users/{demo.user_id}/application_credentials/{lend('member')['id']}", status=403)
    program.patch(f"/users/{demo.user_id}", {"user": {"password": "mine now"}}, status=403)
    demo.patch(f"/users/{demo.user_id}", {"user": {"password": "new"}}, status=200)


@pytest.mark.parametrize(
    "path",
    [
        "/domains/default/users/{user}/roles/{role}",
        "/domains/default/groups/staff/roles/{role}",
        "/OS-INHERIT/projects/{project}/users/{user}/roles/{role}/inherited_to_projects",
    ],
)
def test_a_grant_of_a_kind_that_cloudsite_lacks_is_refused_by_name(admin, role_ids, path):
    path = path.format(user=admin.user_id, project=admin.project_id, role=role_ids["member"])
    assert "no roles on a domain" in admin.under("/identity/v3").put(path, status=405).text
