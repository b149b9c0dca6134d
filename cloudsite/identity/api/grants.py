from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.identity import policies
from cloudsite.identity.actions import grants as actions
from cloudsite.identity.api import roles
from cloudsite.identity.api.service import DOMAIN, FixedView, IdentityView, Json, collection, url
from cloudsite.identity.queries import grants

_NEVER_MATCHED = ("group.id", "scope.domain.id", "scope.OS-INHERIT:inherited_to")


class GrantedRoles(IdentityView):
    """The roles granted to a user on a project, or on the system."""

    @endpoint(policy=(policies.LIST_GRANTS, policies.LIST_SYSTEM_GRANTS), deferred=True)
    def get(self, request: ApiRequest, user_id: str, project_id: str | None = None) -> Response:
        found = grants.roles_of(request.caller, user_id, project_id)
        return collection(request, "roles", [roles.present(request, role) for role in found])


class OneGrant(IdentityView):
    """One role of a user on a project, or on the system."""

    @endpoint(policy=(policies.CHECK_GRANT, policies.CHECK_SYSTEM_GRANT), deferred=True)
    def get(self, request: ApiRequest, user_id: str, role_id: str, project_id: str | None = None) -> None:
        grants.check(request.caller, user_id, project_id, role_id)

    @endpoint(policy=(policies.CREATE_GRANT, policies.CREATE_SYSTEM_GRANT), deferred=True)
    def put(self, request: ApiRequest, user_id: str, role_id: str, project_id: str | None = None) -> None:
        actions.grant(request.caller, user_id, project_id, role_id)

    @endpoint(policy=(policies.REVOKE_GRANT, policies.REVOKE_SYSTEM_GRANT), deferred=True)
    def delete(self, request: ApiRequest, user_id: str, role_id: str, project_id: str | None = None) -> None:
        actions.revoke(request.caller, user_id, project_id, role_id)


class AbsentGrants(FixedView):
    """A 404 would tell a client that the user or the role is missing, or that there is nothing to revoke."""

    why_fixed = (
        "Cloudsite has no roles on a domain, for a group or by inheritance. "
        "Grant the role to a user, on a project or on the system."
    )


class Assignments(IdentityView):
    """Who holds which role where."""

    @endpoint(policy=policies.LIST_ASSIGNMENTS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        query = request.query
        if "scope.system" in query and "scope.project.id" in query:
            raise InvalidField("scope.system", "It cannot be given with scope.project.id.")
        found = grants.assignments(
            request.caller,
            user_id=query.get("user.id"),
            project_id=query.get("scope.project.id"),
            role_id=query.get("role.id"),
            system_only="scope.system" in query,
            effective=bool(request.flag("effective")),
        )
        if any(name in query for name in _NEVER_MATCHED):
            found = []
        with_names = bool(request.flag("include_names"))
        return collection(
            request, "role_assignments", [_present(request, each, with_names) for each in found]
        )


def _present(request: ApiRequest, assignment: grants.Assignment, with_names: bool) -> Json:
    user, project, role = assignment.user, assignment.project, assignment.role

    def owned(id: str, name: str) -> Json:
        return {"id": id, "name": name, "domain": DOMAIN} if with_names else {"id": id}

    where = f"projects/{project.id}" if project else "system"
    links = {"assignment": url(request, f"{where}/users/{user.id}/roles/{assignment.granted.id}")}
    if role != assignment.granted:
        links["prior_role"] = url(request, f"roles/{assignment.granted.id}")
    return {
        "user": owned(user.id, user.name),
        "role": {"id": role.id, "name": role.name} if with_names else {"id": role.id},
        "scope": {"project": owned(project.id, project.name)} if project else {"system": {"all": True}},
        "links": links,
    }
