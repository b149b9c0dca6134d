from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.identity import policies
from cloudsite.identity.actions import roles as actions
from cloudsite.identity.api.schemas import DESCRIPTION, NAME, NO_OPTIONS, body_of
from cloudsite.identity.api.service import IdentityView, Json, collection, links, listing, page
from cloudsite.identity.models import STANDARD_ROLES, Role
from cloudsite.identity.queries import roles

_COLUMNS = {"name": NAME, "description": DESCRIPTION}
_FIELDS = {**_COLUMNS, "domain_id": {"type": "null"}, "options": NO_OPTIONS}
CREATE = body_of("role", _FIELDS, "name")
UPDATE = body_of("role", _FIELDS)


def present(request: ApiRequest, role: Role) -> Json:
    options = {"immutable": True} if role.name in STANDARD_ROLES else {}
    return {**_brief(request, role), "description": role.description, "domain_id": None, "options": options}


def _brief(request: ApiRequest, role: Role) -> Json:
    return {"id": role.id, "name": role.name, "links": links(request, f"roles/{role.id}")}


def _inferences(request: ApiRequest, prior: Role, implied: list[Role]) -> Json:
    return {"prior_role": _brief(request, prior), "implies": [_brief(request, role) for role in implied]}


def _inference(request: ApiRequest, prior: Role, implied: Role) -> Json:
    return {
        "role_inference": {"prior_role": _brief(request, prior), "implies": _brief(request, implied)},
        "links": links(request, f"roles/{prior.id}/implies/{implied.id}"),
    }


def _changes(sent: Json) -> Json:
    return {name: sent[name] for name in _COLUMNS if name in sent}


class Roles(IdentityView):
    """Every role."""

    @endpoint(policy=policies.LIST_ROLES, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        found = roles.search(request.caller, listing(request))
        return page(request, "roles", found, [present(request, role) for role in found], "domain_id")

    @endpoint(policy=policies.CREATE_ROLE, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        role = actions.create(request.caller, **_changes(request.json(CREATE)["role"]))
        return Response({"role": present(request, role)}, status=201)


class OneRole(IdentityView):
    """A role. The five standard ones cannot be renamed or deleted."""

    @endpoint(policy=policies.GET_ROLE)
    def get(self, request: ApiRequest, role_id: str) -> Response:
        return Response({"role": present(request, roles.get(request.caller, role_id))})

    @endpoint(policy=policies.UPDATE_ROLE, deferred=True, body=UPDATE)
    def patch(self, request: ApiRequest, role_id: str) -> Response:
        role = actions.update(request.caller, role_id, **_changes(request.json(UPDATE)["role"]))
        return Response({"role": present(request, role)})

    @endpoint(policy=policies.DELETE_ROLE)
    def delete(self, request: ApiRequest, role_id: str) -> None:
        actions.delete(request.caller, role_id)


class Inferences(IdentityView):
    """Which roles imply which."""

    @endpoint(policy=policies.LIST_INFERENCES)
    def get(self, request: ApiRequest) -> Response:
        rules = [_inferences(request, *rule) for rule in roles.implications(request.caller)]
        return collection(request, "role_inferences", rules)


class ImpliedRoles(IdentityView):
    """The roles that one role implies directly."""

    @endpoint(policy=policies.LIST_IMPLIED_ROLES)
    def get(self, request: ApiRequest, role_id: str) -> Response:
        rule = _inferences(request, *roles.implied_by(request.caller, role_id))
        return Response({"role_inference": rule, "links": links(request, f"roles/{role_id}/implies")})


class ImpliedRole(IdentityView):
    """The rule that whoever holds one role holds another."""

    @endpoint(policy=policies.GET_IMPLIED_ROLE)
    def get(self, request: ApiRequest, role_id: str, implied_id: str) -> Response:
        rule = _inference(request, *roles.implication(request.caller, role_id, implied_id))
        return Response(status=204) if request.method == "HEAD" else Response(rule)

    @endpoint(policy=policies.CREATE_IMPLIED_ROLE)
    def put(self, request: ApiRequest, role_id: str, implied_id: str) -> Response:
        return Response(_inference(request, *actions.imply(request.caller, role_id, implied_id)), status=201)

    @endpoint(policy=policies.DELETE_IMPLIED_ROLE)
    def delete(self, request: ApiRequest, role_id: str, implied_id: str) -> None:
        actions.stop_implying(request.caller, role_id, implied_id)
