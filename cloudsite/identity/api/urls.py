from django.urls import URLPattern, URLResolver, include, path

from cloudsite.core.http import fallback, route
from cloudsite.core.http.routes import absent
from cloudsite.identity import policies
from cloudsite.identity.api import catalog, credentials, grants, groups, projects, roles, tokens, users
from cloudsite.identity.api.service import IDENTITY

_ABSENT = ("domains/{domain_id}/users/{user_id}", "domains/{domain_id}/groups/{group_id}")
_INHERITED = "OS-INHERIT/{scope}/{scope_id}/{kind}/{grantee_id}"
_ROLES = ("roles", "roles/{role_id}")
_NOT_OFFERED = {
    "credentials": "stored credentials. Use application credentials",
    "users/{user_id}/credentials/OS-EC2": "EC2 credentials. Use application credentials",
    "OS-TRUST": "trusts. Use application credentials",
    "OS-OAUTH1": "OAuth 1. Use application credentials",
    "OS-FEDERATION": "federation",
    "OS-EP-FILTER": "endpoint groups",
    "policies": "stored policies. The operator sets policy in a file",
    **dict.fromkeys(("limits", "registered_limits"), "unified limits. Each service has its own quotas"),
    **dict.fromkeys(("domains/config", "domains/{domain_id}/config"), "configuration of domains"),
}

_V3 = [
    route("auth/tokens", tokens.Tokens),
    route("auth/system", tokens.SystemScope),
    route("auth/domains", tokens.DomainScopes),
    route("projects", projects.Projects),
    route("projects/{project_id}", projects.OneProject),
    route("projects/{project_id}/tags", projects.Tags),
    route("projects/{project_id}/tags/{tag}", projects.OneTag),
    route("users/{user_id}/projects", projects.UserProjects),
    route("auth/projects", projects.OwnProjects),
    route("users", users.Users),
    route("users/{user_id}", users.OneUser),
    route("users/{user_id}/password", users.Password),
    route("users/{user_id}/application_credentials", credentials.Credentials),
    route("users/{user_id}/application_credentials/{credential_id}", credentials.OneCredential),
    route("users/{user_id}/access_rules", credentials.AccessRules),
    route("users/{user_id}/access_rules/{rule_id}", credentials.OneAccessRule),
    route("groups", groups.Groups),
    route("groups/{group_id}", groups.OneGroup),
    route("groups/{group_id}/users", groups.GroupUsers),
    route("groups/{group_id}/users/{user_id}", groups.OneGroupUser),
    route("users/{user_id}/groups", groups.UserGroups),
    route("roles", roles.Roles),
    route("roles/{role_id}", roles.OneRole),
    route("roles/{role_id}/implies", roles.ImpliedRoles),
    route("roles/{role_id}/implies/{implied_id}", roles.ImpliedRole),
    route("role_inferences", roles.Inferences),
    route("projects/{project_id}/users/{user_id}/roles", grants.GrantedRoles),
    route("projects/{project_id}/users/{user_id}/roles/{role_id}", grants.OneGrant),
    route("system/users/{user_id}/roles", grants.GrantedRoles),
    route("system/users/{user_id}/roles/{role_id}", grants.OneGrant),
    route("projects/{project_id}/groups/{group_id}/roles", groups.GroupRoles),
    route("projects/{project_id}/groups/{group_id}/roles/{role_id}", groups.OneGroupRole),
    route("system/groups/{group_id}/roles", groups.GroupRoles),
    route("system/groups/{group_id}/roles/{role_id}", groups.OneGroupRole),
    route("role_assignments", grants.Assignments),
    *(route(f"{grantee}/{role}", grants.AbsentGrants) for grantee in _ABSENT for role in _ROLES),
    *(route(f"{_INHERITED}/{role}/inherited_to_projects", grants.AbsentGrants) for role in _ROLES),
    route("auth/catalog", catalog.Catalog),
    route("services", catalog.Services),
    route("services/{id}", catalog.one_of(catalog.Services, policies.GET_SERVICE)),
    route("endpoints", catalog.Endpoints),
    route("endpoints/{id}", catalog.one_of(catalog.Endpoints, policies.GET_ENDPOINT)),
    route("regions", catalog.Regions),
    route("regions/{id}", catalog.one_of(catalog.Regions, policies.GET_REGION)),
    *absent(IDENTITY, _NOT_OFFERED),
    route("domains", catalog.Domains),
    route("domains/{id}", catalog.one_of(catalog.Domains, policies.GET_DOMAIN)),
]

urlpatterns: list[URLPattern | URLResolver] = [
    route("identity", catalog.Versions),
    route("identity/v3", catalog.Version3),
    path("identity/v3/", include(_V3)),
    fallback("identity", IDENTITY),
]
