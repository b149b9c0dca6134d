"""`os-server-groups`: servers that are kept together or apart."""

from collections.abc import Sequence

from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint, route
from cloudsite.core.http.parameters import INTEGER, NAME, as_integer
from cloudsite.core.http.schemas import Definition, object_of, wrapped
from compute import versions
from compute.actions import server_groups as actions
from compute.api.server_bodies import Body
from compute.api.service import ComputeView, refuse_unknown_parameters
from compute.models import GroupPolicy, ServerGroup
from compute.policies import server_groups as policies
from compute.queries import server_groups

_HARD = [GroupPolicy.AFFINITY, GroupPolicy.ANTI_AFFINITY]
_MOST = "max_server_per_host"


def _create(version: Version) -> Definition:
    offered = GroupPolicy if version >= versions.SOFT_AFFINITY else _HARD
    policy = {"type": "string", "enum": [str(each) for each in offered]}
    if version >= versions.SERVER_GROUP_RULES:
        fields = {"name": NAME, "policy": policy, "rules": object_of({_MOST: INTEGER})}
        return wrapped("server_group", object_of(fields, "name", "policy"))
    fields = {"name": NAME, "policies": {"type": "array", "items": policy, "minItems": 1, "maxItems": 1}}
    return wrapped("server_group", object_of(fields, "name", "policies"))


CREATE = Schema(_create)


class ServerGroups(ComputeView):
    link_without_project = "all_projects=1"

    @endpoint(policy=(policies.LIST, policies.LIST_ALL), deferred=True)
    def get(self, request: ApiRequest) -> Response:
        """List server groups."""
        refuse_unknown_parameters(request, "all_projects", "limit", "offset")
        groups = server_groups.page(
            request.caller,
            all_projects=bool(request.flag("all_projects")),
            offset=request.integer("offset") or 0,
            limit=request.page_size(),
        )
        return Response({"server_groups": _present(request, groups)})

    @endpoint(policy=policies.CREATE, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        """Create a server group."""
        asked = request.json(CREATE)["server_group"]
        policy = GroupPolicy(asked.get("policy") or asked["policies"][0])
        rules = asked.get("rules", {})
        most = as_integer(_MOST, rules[_MOST], minimum=1) if rules else None
        group = actions.create(request.caller, asked["name"], policy, most)
        return Response({"server_group": _present(request, [group])[0]})


class OneServerGroup(ComputeView):
    @endpoint(policy=policies.SHOW, deferred=True)
    def get(self, request: ApiRequest, group_id: str) -> Response:
        """Show a server group, with its members."""
        [shown] = _present(request, [server_groups.find(request.caller, group_id)])
        return Response({"server_group": shown})

    @endpoint(policy=policies.DELETE, deferred=True)
    def delete(self, request: ApiRequest, group_id: str) -> None:
        """Delete a server group. Its members stay."""
        actions.delete(request.caller, group_id)


def _present(request: ApiRequest, groups: Sequence[ServerGroup]) -> list[Body]:
    members = server_groups.members_of(groups)
    return [{**_group(request.microversion, group), "members": members[group.uuid]} for group in groups]


def _group(version: Version, group: ServerGroup) -> Body:
    body: Body = {"id": group.uuid, "name": group.name}
    if version >= versions.SERVER_GROUP_OWNERS:
        body |= {"project_id": group.project_id, "user_id": group.user_id}
    if version < versions.SERVER_GROUP_RULES:
        return body | {"policies": [group.policy], "metadata": {}}
    rules = {_MOST: group.max_server_per_host} if group.max_server_per_host else {}
    return body | {"policy": group.policy, "rules": rules}


urlpatterns = [route("os-server-groups", ServerGroups), route("os-server-groups/{group_id}", OneServerGroup)]
