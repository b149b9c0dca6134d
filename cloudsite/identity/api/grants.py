from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.identity import policies
from cloudsite.identity.actions import grants as actions
from cloudsite.identity.api import roles
from cloudsite.identity.api.service import DOMAIN, FixedView, IdentityView, Json, collection, url
from cloudsite.identity.models import Group, GroupGrant, Project, Role, User
from cloudsite.identity.queries import grants

_NEVER_MATCHED = ("scope.domain.id", "scope.OS-INHERIT:inherited_to")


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
        "Cloudsite has no roles on a domain or by inheritance. "
        "Grant the role to a user or a group, on a project or on the system."
    )


class Assignments(IdentityView):
    """Who holds which role where."""

    @endpoint(policy=policies.LIST_ASSIGNMENTS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        query = request.query
        if "scope.system" in query and "scope.project.id" in query:
            raise InvalidField("scope.system", "It cannot be given with scope.project.id.")
        effective, group_id, user_id = (
            bool(request.flag("effective")),
            query.get("group.id"),
            query.get("user.id"),
        )
        if group_id is not None and (effective or user_id is not None):
            raise InvalidField(
                "group.id", "It cannot be given with user.id or effective, which list only users."
            )
        asked: Json = {
            "project_id": query.get("scope.project.id"),
            "role_id": query.get("role.id"),
            "system_only": "scope.system" in query,
        }
        show = _Presenter(request)
        shown: list[Json] = []
        if group_id is None:
            shown += map(
                show.of_user,
                grants.assignments(request.caller, user_id=user_id, effective=effective, **asked),
            )
        if user_id is None and not effective:
            shown += map(show.of_group, grants.to_groups(request.caller, group_id=group_id, **asked))
        return collection(
            request, "role_assignments", [] if any(name in query for name in _NEVER_MATCHED) else shown
        )


class _Presenter:
    def __init__(self, request: ApiRequest) -> None:
        self._request = request
        self._with_names = bool(request.flag("include_names"))

    def of_user(self, assignment: grants.Assignment) -> Json:
        user, group, granted = assignment.user, assignment.group, assignment.granted
        grantee = f"groups/{group.id}" if group else f"users/{user.id}"
        shown = self._role(assignment.role, assignment.project, f"{grantee}/roles/{granted.id}")
        if group:
            shown["links"]["membership"] = url(self._request, f"{grantee}/users/{user.id}")
        if assignment.role != granted:
            shown["links"]["prior_role"] = url(self._request, f"roles/{granted.id}")
        return {"user": self._owned(user), **shown}

    def of_group(self, grant: GroupGrant) -> Json:
        path = f"groups/{grant.group_id}/roles/{grant.role_id}"
        return {"group": self._owned(grant.group), **self._role(grant.role, grant.project, path)}

    def _role(self, role: Role, project: Project | None, path: str) -> Json:
        where = f"projects/{project.id}" if project else "system"
        return {
            "role": {"id": role.id, "name": role.name} if self._with_names else {"id": role.id},
            "scope": {"project": self._owned(project)} if project else {"system": {"all": True}},
            "links": {"assignment": url(self._request, f"{where}/{path}")},
        }

    def _owned(self, row: Group | Project | User) -> Json:
        return {"id": row.id, "name": row.name, "domain": DOMAIN} if self._with_names else {"id": row.id}
