from cloudsite.core.policy import SYSTEM
from cloudsite.identity.actions import credentials, grants, groups, projects, roles, users
from cloudsite.identity.catalog import SERVICES
from cloudsite.identity.models import Role
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, PUBLIC, READERS, scene

OVERSEERS = "admin system_admin"
OTHER_USERS = "reader stranger"
RULE = {"service": "compute", "method": "GET", "path": "/v2.1/servers"}


@scene("/identity")
def directory(member):
    ann = users.create(SYSTEM, "ann", password="old")
    custom, reader = roles.create(SYSTEM, "auditor"), Role.objects.get(name="reader")
    roles.imply(SYSTEM, custom.id, reader.id)
    for project_id in (member.project_id, None):
        grants.grant(SYSTEM, ann.id, project_id, custom.id)
    staff = groups.create(SYSTEM, "staff")
    groups.add_member(SYSTEM, staff.id, ann.id)
    for project_id in (member.project_id, None):
        groups.grant(SYSTEM, staff.id, project_id, custom.id)
    projects.add_tag(SYSTEM, member.project_id, "blue")
    spent, _ = credentials.create(member.caller, member.user_id, "spent", access_rules=[RULE])
    credentials.delete(member.caller, member.user_id, spent.id)
    return {
        "group_id": staff.id,
        "tag": "blue",
        "rule_id": spent.access_rules[0]["id"],
        "project_id": member.project_id,
        "user_id": member.user_id,
        "ann": ann.id,
        "role_id": custom.id,
        "implied_id": reader.id,
        "credential_id": credentials.create(member.caller, member.user_id, "ci")[0].id,
        "token": member.token,
        "service": SERVICES[0].id,
        "endpoint": SERVICES[0].endpoint_id("public"),
    }


case = directory.case

case("GET ", PUBLIC)
case("GET /v3", PUBLIC)

BY_PASSWORD = {
    "methods": ["password"],
    "password": {"user": {"name": "ann", "domain": {"id": "default"}, "password": "old"}},
}
BY_TOKEN = {"methods": ["token"], "token": {"id": "{token}"}}
DEMO = {"project": {"name": "demo", "domain": {"name": "Default"}}}
case("POST /v3/auth/tokens", PUBLIC, {"auth": {"identity": BY_PASSWORD}})
case("POST /v3/auth/tokens?nocatalog", PUBLIC, {"auth": {"identity": BY_TOKEN, "scope": DEMO}})
case("GET /v3/auth/tokens", "admin member service", headers={"X-Subject-Token": "{token}"})
case("DELETE /v3/auth/tokens", MEMBERS, headers={"X-Subject-Token": "{token}"}, forbidden="service")
for own in ("catalog", "projects", "domains", "system"):
    case(f"GET /v3/auth/{own}", EVERYONE)

case("GET /v3/domains?name=Default", EVERYONE)
case("GET /v3/domains/{id}", EVERYONE, id="default")
case("GET /v3/regions", EVERYONE)
case("GET /v3/regions/{id}", EVERYONE, id="RegionOne")
case("GET /v3/services?type=compute", OVERSEERS)
case("GET /v3/services/{id}", OVERSEERS, id="{service}")
case("GET /v3/endpoints?interface=public", OVERSEERS)
case("GET /v3/endpoints/{id}", OVERSEERS, id="{endpoint}")

PROJECT = {
    "name": "new",
    "description": "d",
    "enabled": True,
    "tags": ["a"],
    "domain_id": "default",
    "team": "x",
}
case("GET /v3/projects?enabled=true&tags=a", OVERSEERS)
case("GET /v3/projects?name=demo", READERS)
case("POST /v3/projects", OVERSEERS, {"project": PROJECT})
case("GET /v3/projects/{project_id}", READERS, hidden="stranger")
case("PATCH /v3/projects/{project_id}", ADMINS, {"project": PROJECT}, hidden="stranger")
case("DELETE /v3/projects/{project_id}", ADMINS, hidden="stranger")

TAGS = "/v3/projects/{project_id}/tags"
case(f"GET {TAGS}", READERS, hidden="stranger")
case(f"PUT {TAGS}", ADMINS, {"tags": ["red"]}, hidden="stranger")
case(f"DELETE {TAGS}", ADMINS, hidden="stranger")
case(f"GET {TAGS}/{{tag}}", READERS, hidden="stranger")
case(f"PUT {TAGS}/{{tag}}", ADMINS, hidden="stranger", tag="red")
case(f"DELETE {TAGS}/{{tag}}", ADMINS, hidden="stranger")

USER = {"name": "new", "enabled": True, "default_project_id": "{project_id}", "email": "new@example.org"}
NEW_PASSWORD = {"user": {"original_password": "old", "password": "new"}}
case("GET /v3/users", OVERSEERS)
case("GET /v3/users?name=demo", MEMBERS)
case("POST /v3/users", OVERSEERS, {"user": USER})
case("GET /v3/users/{user_id}", MEMBERS, hidden=OTHER_USERS)
case("PATCH /v3/users/{user_id}", ADMINS, {"user": USER}, hidden=OTHER_USERS)
case("PATCH /v3/users/{user_id}", ADMINS, {"user": {"password": "new"}}, hidden=OTHER_USERS)
case("DELETE /v3/users/{user_id}", ADMINS, hidden=OTHER_USERS)
case("GET /v3/users/{user_id}/projects", MEMBERS, hidden=OTHER_USERS)
case("POST /v3/users/{user_id}/password", PUBLIC, NEW_PASSWORD, user_id="{ann}")

CREDENTIALS = "/v3/users/{user_id}/application_credentials"
CREDENTIAL = {
    "name": "new",
    "roles": [{"name": "reader"}],
    "expires_at": "2999-01-01T00:00:00",
    "unrestricted": False,
    "access_rules": [{**RULE, "method": "POST"}, {"id": "{rule_id}"}],
}
case(f"GET {CREDENTIALS}", MEMBERS, hidden=OTHER_USERS)
case(f"POST {CREDENTIALS}", "member", {"application_credential": CREDENTIAL}, hidden=OTHER_USERS)
case(f"GET {CREDENTIALS}/{{credential_id}}", MEMBERS, hidden=OTHER_USERS)
case(f"DELETE {CREDENTIALS}/{{credential_id}}", MEMBERS, hidden=OTHER_USERS)
case("GET /v3/users/{user_id}/access_rules?service=compute", MEMBERS, hidden=OTHER_USERS)
for method in ("GET", "DELETE"):
    case(method + " /v3/users/{user_id}/access_rules/{rule_id}", MEMBERS, hidden=OTHER_USERS)

GROUP = {"group": {"name": "new", "description": "d", "domain_id": "default"}}
case("GET /v3/groups?name=staff", OVERSEERS)
case("POST /v3/groups", OVERSEERS, GROUP)
case("GET /v3/groups/{group_id}", OVERSEERS)
case("PATCH /v3/groups/{group_id}", OVERSEERS, GROUP)
case("DELETE /v3/groups/{group_id}", OVERSEERS)
case("GET /v3/groups/{group_id}/users?enabled=true", OVERSEERS)
case("GET /v3/users/{user_id}/groups", MEMBERS, hidden=OTHER_USERS)
for method in ("GET", "PUT", "DELETE"):
    case(method + " /v3/groups/{group_id}/users/{user_id}", OVERSEERS, user_id="{ann}")

case("GET /v3/roles", OVERSEERS)
case("POST /v3/roles", OVERSEERS, {"role": {"name": "new", "description": "d"}})
case("GET /v3/roles/{role_id}", OVERSEERS)
case("PATCH /v3/roles/{role_id}", OVERSEERS, {"role": {"name": "new"}})
case("DELETE /v3/roles/{role_id}", OVERSEERS)
case("GET /v3/role_inferences", OVERSEERS)
case("GET /v3/roles/{role_id}/implies", OVERSEERS)
case("GET /v3/role_assignments?effective&include_names&user.id={ann}", OVERSEERS)
case("GET /v3/role_assignments?group.id={group_id}", OVERSEERS)
for method in ("GET", "PUT", "DELETE"):
    case(method + " /v3/roles/{role_id}/implies/{implied_id}", OVERSEERS)
for scope in ("projects/{project_id}", "system"):
    case(f"GET /v3/{scope}/users/{{user_id}}/roles", OVERSEERS)
    case(f"GET /v3/{scope}/groups/{{group_id}}/roles", OVERSEERS)
    for method in ("GET", "PUT", "DELETE"):
        case(f"{method} /v3/{scope}/groups/{{group_id}}/roles/{{role_id}}", OVERSEERS)
        case(f"{method} /v3/{scope}/users/{{user_id}}/roles/{{role_id}}", OVERSEERS, user_id="{ann}")
