"""A group's roles count wherever a user's own do."""

import pytest

from cloudsite.core.policy import SYSTEM
from cloudsite.identity import service
from cloudsite.identity.actions import grants, groups
from cloudsite.identity.models import Grant, GroupGrant, Membership
from cloudsite.identity.queries.callers import holder_of
from tests.console.visiting import Visitor
from tests.identity.logging_in import by_password, project, roles_of, use, works


@pytest.fixture
def group(role_ids):
    """`group("staff", "manager", project_id, ann)` gives that role there to a new group of those people."""

    def make(name, role, project_id, *people):
        made = groups.create(SYSTEM, name)
        groups.grant(SYSTEM, made.id, project_id, role_ids[role])
        for person in people:
            groups.add_member(SYSTEM, made.id, person.user_id)
        return made.id

    return make


def test_a_group_is_made_changed_filled_and_deleted(keystone, demo):
    body = {"group": {"name": "staff", "description": "All of us", "floor": "2"}}
    path = "/groups/" + keystone.post("/groups", body, status=201).json()["group"]["id"]
    changed = keystone.patch(path, {"group": {"name": "crew"}}, status=200).json()["group"]
    assert (changed["name"], changed["description"], changed["floor"]) == ("crew", "All of us", "2")

    membership = f"{path}/users/{demo.user_id}"
    keystone.request("HEAD", membership, status=404)
    for method in ("PUT", "PUT", "HEAD"):
        keystone.request(method, membership, status=204)
    keystone.put(f"{path}/users/nobody", status=404)
    assert [user["name"] for user in keystone.get(f"{path}/users").json()["users"]] == ["demo"]
    assert demo.get(f"/users/{demo.user_id}/groups").json()["groups"] == [changed]

    keystone.delete(membership, status=204)
    keystone.delete(membership, status=404)
    keystone.delete(path, status=204)
    keystone.get(path, status=404)


def test_its_roles_reach_live_tokens_in_one_query(cloud, demo, group):
    group("bosses", "manager", demo.project_id, demo)
    with cloud.queries() as statements:
        assert holder_of(demo.token).roles == {"manager", "member", "reader"}
    assert len(statements) == 1
    assert "manager" in service.roles_in_force([demo.user_id])[demo.user_id, demo.project_id]


def test_it_opens_a_project_and_the_system(demo, stranger, group):
    group("visitors", "reader", stranger.project_id, demo)
    group("overseers", "reader", None, demo)
    assert [each["name"] for each in demo.get("/auth/projects").json()["projects"]] == ["demo", "elsewhere"]
    assert demo.get("/auth/system").json()["system"] == [{"all": True}]
    for scope in (project("elsewhere"), {"system": {"all": True}}):
        assert roles_of(by_password(scope=scope)) == {"reader"}


@pytest.mark.parametrize(
    "path",
    ["/groups/{group}", "/groups/{group}/users/{user}", "/projects/{project}/groups/{group}/roles/{role}"],
)
def test_losing_its_role_ends_the_tokens_and_credentials_that_rest_on_it(
    demo, keystone, stranger, group, role_ids, create, path
):
    visitors = group("visitors", "member", stranger.project_id, demo)
    there = by_password(scope=project("elsewhere"))
    lost, kept = create(there, name="there"), create()
    path = path.format(
        group=visitors, user=demo.user_id, project=stranger.project_id, role=role_ids["member"]
    )
    keystone.delete(path, status=204)
    assert not works(there) and works(use(kept))
    demo.get(f"/users/{demo.user_id}/application_credentials/{lost['id']}", status=404)


def test_a_role_held_in_several_ways_lasts_until_the_last_goes(demo, keystone, group, role_ids, create):
    first, second = (group(name, "member", demo.project_id, demo) for name in "ab")
    credential, own = create(), f"/projects/{demo.project_id}/users/{demo.user_id}/roles"
    grant = f"{own}/{role_ids['member']}"
    keystone.delete(grant, status=204)
    keystone.delete(grant, status=404)
    assert keystone.get(own).json()["roles"] == []
    keystone.delete(f"/groups/{first}", status=204)
    assert works(use(credential))

    keystone.put(grant, status=204)
    keystone.delete(f"/groups/{second}", status=204)
    assert works(use(credential))
    keystone.delete(grant, status=204)
    use(credential, status=401)


def test_assignments_name_the_group_or_else_its_members(demo, reader, keystone, group):
    bosses = group("bosses", "manager", demo.project_id, demo)

    def rows(query):
        return keystone.get(f"/role_assignments?include_names&{query}", status=200).json()["role_assignments"]

    def listed(query):
        return [((row.get("user") or row["group"])["name"], row["role"]["name"]) for row in rows(query)]

    assert listed(f"scope.project.id={demo.project_id}") == [
        ("demo", "member"),
        ("auditor", "reader"),
        ("bosses", "manager"),
    ]
    assert listed(f"group.id={bosses}") == [("bosses", "manager")]
    assert listed(f"user.id={demo.user_id}") == [("demo", "member")]
    assert listed(f"user.id={reader.user_id}&effective") == [("auditor", "reader")]
    [managing] = [
        row for row in rows("effective") if (row["user"]["name"], row["role"]["name"]) == ("demo", "manager")
    ]
    for link in ("assignment", "membership"):
        assert bosses in managing["links"][link]
        keystone.get(managing["links"][link].partition("/v3")[2], status=204)
    keystone.get(f"/role_assignments?effective&group.id={bosses}", status=400)


def test_nobody_rises_through_a_group(person, demo, stranger, group, role_ids, set_policy):
    opened = (
        "add_user_to_group",
        "remove_user_from_group",
        "delete_group",
        "create_grant",
        "get_user",
        "update_user",
    )
    set_policy({f"identity:{name}": "role:manager" for name in opened})
    boss = person("boss", "manager", "demo").under("/identity/v3")
    team = group("team", "member", boss.project_id)
    boss.put(f"/groups/{team}/users/{boss.user_id}", status=204)
    boss.put(f"/projects/{boss.project_id}/groups/{team}/roles/{role_ids['admin']}", status=403)

    for role, where in (("admin", boss.project_id), ("reader", None), ("member", stranger.project_id)):
        above = group(role, role, where, demo)
        boss.put(f"/groups/{above}/users/{boss.user_id}", status=403)
        boss.delete(f"/groups/{above}/users/{demo.user_id}", status=403)
        boss.delete(f"/groups/{above}", status=403)
    boss.patch(f"/users/{demo.user_id}", {"user": {"password": "mine now"}}, status=403)


def test_deleting_a_user_project_or_role_takes_the_groups_rows_too(keystone, demo, stranger, group, role_ids):
    role_ids["spare"] = keystone.post("/roles", {"role": {"name": "spare"}}).json()["role"]["id"]
    group("a", "spare", None, demo)
    group("b", "member", stranger.project_id, demo)
    for path in (f"/roles/{role_ids['spare']}", f"/projects/{stranger.project_id}"):
        keystone.delete(path, status=204)
    assert not GroupGrant.objects.exists() and not Grant.objects.filter(only_by_group=True).exists()
    keystone.delete(f"/users/{demo.user_id}", status=204)
    assert not Membership.objects.exists()


def test_the_console_shows_roles_held_through_a_group_and_counts_them(admin, group, role_ids):
    group("operators", "admin", admin.project_id, admin)
    visitor = Visitor(admin)
    assert "through the group operators" in visitor.panel("users")
    members = visitor.panel("members", id=admin.project_id)
    assert "through the group operators" in members and members.count("/do/revoke-role") == 1

    form = visitor.open("revoke-role", f"{admin.project_id}/{admin.user_id}/{role_ids['admin']}")
    assert "They lose nothing, since their group operators has it" in form.text
    form.send()
    assert "no admin" in visitor.ask("edit-project", admin.project_id, status=400, enabled=False)


def test_the_console_says_that_an_implied_role_is_not_lost(admin, role_ids):
    grants.grant(SYSTEM, admin.user_id, admin.project_id, role_ids["reader"])
    form = Visitor(admin).open("revoke-role", f"{admin.project_id}/{admin.user_id}/{role_ids['reader']}")
    assert "They lose nothing, since admin implies it" in form.text
