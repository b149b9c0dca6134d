"""Groups of users, their members and their roles."""

from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.identity import policies
from cloudsite.identity.actions import groups as actions
from cloudsite.identity.api import roles, users
from cloudsite.identity.api.schemas import DESCRIPTION, IN_THE_DOMAIN, NAME, body_of, changes
from cloudsite.identity.api.service import IdentityView, Json, collection, links, listing, page
from cloudsite.identity.models import DOMAIN_ID, Group
from cloudsite.identity.queries import groups

_COLUMNS = {"name": {**NAME, "maxLength": 64}, "description": DESCRIPTION}
_FIXED = {"domain_id": IN_THE_DOMAIN}
CREATE = body_of("group", _COLUMNS | _FIXED, "name", others=True)
UPDATE = body_of("group", _COLUMNS | _FIXED, others=True)


def present(request: ApiRequest, group: Group) -> Json:
    return {
        **group.extra,
        "id": group.id,
        "name": group.name,
        "description": group.description,
        "domain_id": DOMAIN_ID,
        "links": links(request, f"groups/{group.id}"),
    }


def _page(request: ApiRequest, found: list[Group]) -> Response:
    return page(request, "groups", found, [present(request, group) for group in found], "domain_id")


class Groups(IdentityView):
    """Every group."""

    @endpoint(policy=policies.LIST_GROUPS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, groups.search(request.caller, listing(request)))

    @endpoint(policy=policies.CREATE_GROUP, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        fields = changes(request.json(CREATE)["group"], "group", _COLUMNS, _FIXED)
        return Response({"group": present(request, actions.create(request.caller, **fields))}, status=201)


class OneGroup(IdentityView):
    """A group. Deleting it takes its roles from its members."""

    @endpoint(policy=policies.GET_GROUP)
    def get(self, request: ApiRequest, group_id: str) -> Response:
        return Response({"group": present(request, groups.get(request.caller, group_id))})

    @endpoint(policy=policies.UPDATE_GROUP, deferred=True, body=UPDATE)
    def patch(self, request: ApiRequest, group_id: str) -> Response:
        fields = changes(request.json(UPDATE)["group"], "group", _COLUMNS, _FIXED)
        return Response({"group": present(request, actions.update(request.caller, group_id, **fields))})

    @endpoint(policy=policies.DELETE_GROUP)
    def delete(self, request: ApiRequest, group_id: str) -> None:
        actions.delete(request.caller, group_id)


class UserGroups(IdentityView):
    """The groups that a user is in."""

    @endpoint(policy=policies.LIST_USER_GROUPS, deferred=True)
    def get(self, request: ApiRequest, user_id: str) -> Response:
        return _page(request, groups.of_user(request.caller, user_id, listing(request)))


class GroupUsers(IdentityView):
    """The users in a group."""

    @endpoint(policy=policies.LIST_MEMBERS, deferred=True)
    def get(self, request: ApiRequest, group_id: str) -> Response:
        found = groups.members(request.caller, group_id, listing(request), enabled=request.flag("enabled"))
        return page(request, "users", found, [users.present(request, user) for user in found], "domain_id")


class OneGroupUser(IdentityView):
    """A user's membership of a group."""

    @endpoint(policy=policies.CHECK_MEMBER)
    def get(self, request: ApiRequest, group_id: str, user_id: str) -> None:
        groups.check_member(request.caller, group_id, user_id)

    @endpoint(policy=policies.ADD_MEMBER)
    def put(self, request: ApiRequest, group_id: str, user_id: str) -> None:
        actions.add_member(request.caller, group_id, user_id)

    @endpoint(policy=policies.REMOVE_MEMBER)
    def delete(self, request: ApiRequest, group_id: str, user_id: str) -> None:
        actions.remove_member(request.caller, group_id, user_id)


class GroupRoles(IdentityView):
    """The roles granted to a group on a project, or on the system."""

    @endpoint(policy=(policies.LIST_GRANTS, policies.LIST_GROUP_SYSTEM_GRANTS), deferred=True)
    def get(self, request: ApiRequest, group_id: str, project_id: str | None = None) -> Response:
        found = groups.roles_of(request.caller, group_id, project_id)
        return collection(request, "roles", [roles.present(request, role) for role in found])


class OneGroupRole(IdentityView):
    """One role of a group on a project, or on the system."""

    @endpoint(policy=(policies.CHECK_GRANT, policies.CHECK_GROUP_SYSTEM_GRANT), deferred=True)
    def get(self, request: ApiRequest, group_id: str, role_id: str, project_id: str | None = None) -> None:
        groups.check_grant(request.caller, group_id, project_id, role_id)

    @endpoint(policy=(policies.CREATE_GRANT, policies.CREATE_GROUP_SYSTEM_GRANT), deferred=True)
    def put(self, request: ApiRequest, group_id: str, role_id: str, project_id: str | None = None) -> None:
        actions.grant(request.caller, group_id, project_id, role_id)

    @endpoint(policy=(policies.REVOKE_GRANT, policies.REVOKE_GROUP_SYSTEM_GRANT), deferred=True)
    def delete(self, request: ApiRequest, group_id: str, role_id: str, project_id: str | None = None) -> None:
        actions.revoke(request.caller, group_id, project_id, role_id)
