"""Projects, users, roles and grants."""

import io

import pytest
from django.core.management import CommandError, call_command

from cloudsite.identity.actions import users
from cloudsite.identity.models import Grant, Role, User
from tests.identity.logging_in import by_password, project, roles_of, works
from tests.kit.waiting import race


def names(api, path):
    key = path.partition("?")[0].rpartition("/")[2]
    return [row["name"] for row in api.get(path, status=200).json()[key]]


def test_an_admin_makes_and_removes_a_tenant_as_tempest_does(keystone):
    [domain] = keystone.get("/domains?name=Default").json()["domains"]
    body = {"project": {"name": "t-1", "description": "t-1-desc", "domain_id": domain["id"]}}
    project_id = keystone.post("/projects", body, status=201).json()["project"]["id"]
    body = {"user": {"name": "t-1", "password": "p", "project_id": project_id, "email": None}}
    user_id = keystone.post("/users", body, status=201).json()["user"]["id"]
    [role] = keystone.get("/roles?name=member").json()["roles"]
    for _ in range(2):
        keystone.put(f"/projects/{project_id}/users/{user_id}/roles/{role['id']}", status=204)
    tenant = by_password("t-1", "p", project("t-1"))
    assert names(tenant, f"/users/{user_id}/projects") == ["t-1"]

    keystone.delete(f"/users/{user_id}", status=204)
    keystone.delete(f"/projects/{project_id}", status=204)
    assert not works(tenant) and Grant.objects.count() == 1


@pytest.mark.parametrize("kind", ["project", "user", "role", "group"])
def test_racing_creates_of_one_name_give_one_winner_whatever_its_case(keystone, kind):
    def create(name):
        return lambda: keystone.under("/identity/v3").post(f"/{kind}s", {kind: {"name": name}}).status_code

    assert sorted(race(*map(create, ["new", "NEW", "New", " new "]))) == [201, 409, 409, 409]
    keystone.get(f"/{kind}s/new", status=404)
    assert len(names(keystone, f"/{kind}s?name=nEw")) == 1


@pytest.mark.parametrize("kind", ["project", "user"])
def test_disabling_revokes_tokens_for_good(demo, keystone, kind):
    path = f"/{kind}s/{getattr(demo, kind + '_id')}"
    keystone.patch(path, {kind: {"enabled": False}}, status=200)
    by_password(scope=project("demo"), status=401)
    assert names(keystone, f"/{kind}s?enabled=false") == ["demo"]
    keystone.patch(path, {kind: {"enabled": True}}, status=200)
    assert not works(demo) and works(by_password(scope=project("demo")))


def test_deleting_a_project_keeps_its_users(demo, keystone):
    keystone.delete(f"/projects/{demo.project_id}", status=204)
    assert not works(demo)
    assert "project" not in by_password().said


def test_a_change_touches_only_the_fields_sent(demo, keystone):
    path = f"/users/{demo.user_id}"
    keystone.patch(path, {"user": {"email": "a@example.org", "description": "Ann"}}, status=200)
    user = keystone.patch(path, {"user": {"description": None}}, status=200).json()["user"]
    assert user["email"] == "a@example.org" and "description" not in user and "password" not in user
    assert works(demo) and works(by_password())


def test_a_short_password_is_refused(keystone, set_option):
    set_option(users.MIN_PASSWORD_LENGTH, 12)
    assert (
        "at least 12"
        in keystone.post("/users", {"user": {"name": "a", "password": "short"}}, status=400).text
    )


def test_projects_are_filtered_by_tag_and_paged(keystone):
    for name, tags in {"b": ["x"], "c": ["x", "y"], "d": []}.items():
        keystone.post("/projects", {"project": {"name": name, "tags": tags}}, status=201)
    assert names(keystone, "/projects?tags=x,y") == ["c"]
    assert names(keystone, "/projects?not-tags-any=x,y") == ["admin", "d"]
    assert names(keystone, "/projects?domain_id=other") == []
    following = keystone.get("/projects?limit=3").json()["links"]["next"]
    assert names(keystone, following.partition("/v3")[2]) == ["d"]


def test_tags_are_added_checked_replaced_and_removed(keystone):
    tags = f"/projects/{keystone.project_id}/tags"
    for _ in range(2):
        assert keystone.put(f"{tags}/a%20b", status=201)["Location"].endswith(f"{tags}/a%20b")
    keystone.request("HEAD", f"{tags}/a%20b", status=204)
    assert keystone.get(tags).json() == {"tags": ["a b"]}
    assert names(keystone, "/projects?tags-any=a%20b,c") == ["admin"]
    assert names(keystone, "/projects?not-tags=a%20b") == []
    keystone.put(f"{tags}/a,b", status=400)

    full = {"tags": [str(number) for number in range(80)]}
    assert keystone.put(tags, full, status=200).json() == full
    assert "at most 80" in keystone.put(f"{tags}/more", status=400).text
    keystone.delete(f"{tags}/0", status=204)
    keystone.delete(f"{tags}/0", status=404)
    keystone.get(f"{tags}/0", status=404)
    keystone.delete(tags, status=204)
    assert keystone.get(f"/projects/{keystone.project_id}").json()["project"]["tags"] == []


def test_groups_tags_and_access_rules_wait_for_the_upgrade_to_be_final(keystone, create, upgrading):
    keystone.post("/groups", {"group": {"name": "staff"}}, status=409)
    keystone.put(f"/projects/{keystone.project_id}/tags/a", status=409)
    create(access_rules=[{"service": "compute", "method": "GET", "path": "/**"}], status=409)
    create(access_rules=[])


def test_implied_roles_reach_live_tokens_and_cannot_loop(demo, keystone, role_ids):
    first, second = (keystone.post("/roles", {"role": {"name": name}}).json()["role"]["id"] for name in "AB")
    keystone.put(f"/roles/{first}/implies/{second}", status=201)
    keystone.put(f"/roles/{role_ids['reader']}/implies/{first}", status=201)
    assert roles_of(demo) == {"member", "reader", "A", "B"}

    keystone.put(f"/roles/{second}/implies/{role_ids['member']}", status=400)
    keystone.put(f"/roles/{role_ids['service']}/implies/{role_ids['admin']}", status=403)
    keystone.delete(f"/roles/{first}", status=204)
    assert roles_of(demo) == {"member", "reader"}


def test_the_standard_roles_cannot_be_renamed_or_deleted(keystone, role_ids):
    keystone.patch(f"/roles/{role_ids['admin']}", {"role": {"name": "root"}}, status=403)
    keystone.delete(f"/roles/{role_ids['reader']}", status=403)


def test_assignments_are_filtered_and_can_include_implied_roles(demo, keystone, system_admin):
    def listed(query):
        rows = keystone.get(f"/role_assignments?include_names&{query}", status=200).json()["role_assignments"]
        return [(row["user"]["name"], row["role"]["name"]) for row in rows]

    assert listed(f"scope.project.id={demo.project_id}") == [("demo", "member")]
    assert listed(f"user.id={demo.user_id}&effective") == [("demo", "member"), ("demo", "reader")]
    assert listed("scope.system=all") == [("operator", "admin")]
    assert listed("group.id=x") == []


def test_a_manager_whom_the_policy_file_lets_grant_roles_cannot_make_admins(
    person, demo, role_ids, settings, tmp_path
):
    settings.POLICY_FILE = str(tmp_path / "policy.yaml")
    (tmp_path / "policy.yaml").write_text('"identity:create_grant": "rule:project_manager_or_admin"')
    manager = person("boss", "manager", "demo").under(f"/identity/v3/projects/{demo.project_id}")
    manager.put(f"/users/{demo.user_id}/roles/{role_ids['manager']}", status=204)
    manager.put(f"/users/{demo.user_id}/roles/{role_ids['admin']}", status=403)


def test_what_is_fixed_says_why(keystone):
    assert "one domain" in keystone.post("/domains", {"domain": {"name": "x"}}, status=405).text
    keystone.post("/projects", {"project": {"name": "child", "parent_id": keystone.project_id}}, status=400)


def test_bootstrap_makes_the_first_admin_and_restores_one_who_is_locked_out(cloud, monkeypatch):
    def bootstrap(typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        call_command("bootstrap", stdout=io.StringIO())

    with pytest.raises(CommandError, match="empty"):
        bootstrap("\n")
    bootstrap("first\n")
    User.objects.update(enabled=False)
    bootstrap("second\n")

    assert roles_of(by_password("admin", "second", {"system": {"all": True}})) == {
        "admin",
        "manager",
        "member",
        "reader",
    }
    assert (User.objects.count(), Role.objects.count(), Grant.objects.count()) == (1, 5, 2)


def test_a_user_may_be_sent_back_with_their_own_id(keystone):
    user_id = keystone.post("/users", {"user": {"name": "u"}}, status=201).json()["user"]["id"]
    changed = keystone.patch(f"/users/{user_id}", {"user": {"id": user_id, "name": "v"}}, status=200)
    assert changed.json()["user"]["name"] == "v"
    keystone.patch(f"/users/{user_id}", {"user": {"id": "another"}}, status=400)


@pytest.mark.parametrize(
    ("field", "reason"),
    [
        ({"domain_id": "other"}, "one domain"),
        ({"is_domain": True}, "one domain"),
        ({"parent_id": "p"}, "nested"),
    ],
)
def test_a_project_outside_the_one_flat_domain_is_refused_by_name(keystone, field, reason):
    refusal = keystone.post("/projects", {"project": {"name": "p", **field}}, status=400)
    assert reason in refusal.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "feature"), [("/OS-TRUST/trusts", "trusts"), ("/users/me/credentials/OS-EC2", "EC2 credentials")]
)
def test_a_feature_that_is_lacking_gets_a_404_that_names_it(keystone, path, feature):
    assert f"does not offer {feature}" in keystone.get(path, status=404).json()["error"]["message"]
