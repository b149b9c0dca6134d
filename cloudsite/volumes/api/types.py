"""Volume types, with their extra specs and access lists."""

from typing import Any

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.actions import Actions, ActionView
from cloudsite.core.http.parameters import BOOLEAN, FILLED_TEXT, NAME, as_boolean, nullable
from cloudsite.core.http.schemas import ONE_KEY, object_of, wrapped
from cloudsite.volumes import policies
from cloudsite.volumes.actions import metadata, types
from cloudsite.volumes.api import lists
from cloudsite.volumes.api.metadata import require_key
from cloudsite.volumes.api.schemas import METADATA, OPTIONAL_BOOLEAN, OPTIONAL_TEXT
from cloudsite.volumes.api.service import VolumeView
from cloudsite.volumes.models import VolumeType
from cloudsite.volumes.queries import types as queries

_PUBLIC = "os-volume-type-access:is_public"
_NEW = {
    "name": NAME,
    "description": OPTIONAL_TEXT,
    "extra_specs": nullable(METADATA),
    **dict.fromkeys((_PUBLIC, "is_public"), BOOLEAN),
}
_CHANGES = {
    "name": nullable(NAME),
    "description": OPTIONAL_TEXT,
    **dict.fromkeys((_PUBLIC, "is_public"), OPTIONAL_BOOLEAN),
}
CREATE = Schema(wrapped("volume_type", object_of(_NEW, "name")))
UPDATE = Schema(wrapped("volume_type", object_of(_CHANGES)))
SPECS = Schema(wrapped("extra_specs", METADATA))
SPEC = Schema(METADATA | ONE_KEY)
ACTIONS = Actions("volume type")


def present(request: ApiRequest, found: VolumeType) -> dict[str, Any]:
    return {
        "id": found.id,
        "name": found.name,
        "description": found.description,
        "is_public": found.is_public,
        "extra_specs": queries.specs(request.caller, found),
    }


def _with_access(request: ApiRequest, found: VolumeType) -> dict[str, Any]:
    return {**present(request, found), _PUBLIC: found.is_public}


class Types(VolumeView):
    @endpoint(policy=policies.LIST_TYPES, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        """`is_public=None` lists an admin the private types too."""
        wanted = lists.read(request, ("is_public", "name"), queries.SORTABLE)
        is_either = request.query.get("is_public", "").lower() == "none"
        page = queries.search(
            request.caller, wanted, None if is_either else request.flag("is_public") is not False
        )
        return lists.PAGER.reply(
            request, "volume_types", [_with_access(request, each) for each in page.rows], page
        )

    @endpoint(policy=policies.CREATE_TYPE, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        fields = request.json(CREATE)["volume_type"]
        new = VolumeType(extra_specs=fields.get("extra_specs") or {}, **_columns(fields))
        return Response({"volume_type": _with_access(request, types.create(request.caller, new))})


class OneType(VolumeView):
    @endpoint(policy=policies.SHOW_TYPE)
    def get(self, request: ApiRequest, type_id: str) -> Response:
        return Response({"volume_type": _with_access(request, queries.get(request.caller, type_id))})

    @endpoint(policy=policies.UPDATE_TYPE, body=UPDATE)
    def put(self, request: ApiRequest, type_id: str) -> Response:
        changes = _columns(request.json(UPDATE)["volume_type"])
        return Response({"volume_type": present(request, types.update(request.caller, type_id, changes))})

    @endpoint(policy=policies.DELETE_TYPE, status=202)
    def delete(self, request: ApiRequest, type_id: str) -> None:
        types.delete(request.caller, type_id)


class ExtraSpecs(VolumeView):
    """What a back end's capabilities must equal, for it to take a volume of the type."""

    @endpoint(policy=policies.LIST_SPECS)
    def get(self, request: ApiRequest, type_id: str) -> Response:
        found = queries.get(request.caller, type_id, policies.LIST_SPECS)
        return Response({"extra_specs": queries.specs(request.caller, found)})

    @endpoint(policy=policies.ADD_SPECS, body=SPECS)
    def post(self, request: ApiRequest, type_id: str) -> Response:
        body = request.json(SPECS)
        types.edit_specs(request.caller, type_id, policies.ADD_SPECS, metadata.adding(body["extra_specs"]))
        return Response(body)


class ExtraSpec(VolumeView):
    @endpoint(policy=policies.SHOW_SPEC)
    def get(self, request: ApiRequest, type_id: str, key: str) -> Response:
        found = queries.get(request.caller, type_id, policies.SHOW_SPEC)
        return Response({key: metadata.value_of(queries.specs(request.caller, found), key)})

    @endpoint(policy=policies.UPDATE_SPEC, deferred=True, body=SPEC)
    def put(self, request: ApiRequest, type_id: str, key: str) -> Response:
        require_key(spec := request.json(SPEC), key)
        types.edit_specs(request.caller, type_id, policies.UPDATE_SPEC, metadata.adding(spec))
        return Response(spec)

    @endpoint(policy=policies.DELETE_SPEC, status=202)
    def delete(self, request: ApiRequest, type_id: str, key: str) -> None:
        types.edit_specs(request.caller, type_id, policies.DELETE_SPEC, metadata.removing(key))


class TypeAccess(VolumeView):
    """The projects that may use a private type."""

    @endpoint(policy=policies.LIST_TYPE_ACCESS)
    def get(self, request: ApiRequest, type_id: str) -> Response:
        found, projects = queries.projects(request.caller, type_id)
        return Response(
            {"volume_type_access": [{"volume_type_id": found.id, "project_id": each} for each in projects]}
        )


@ACTIONS.add("addProjectAccess", wrapped("project", FILLED_TEXT), policy=policies.GRANT_TYPE)
def grant(request: ApiRequest, type_id: str, arguments: Any) -> None:
    types.set_access(request.caller, type_id, arguments["project"], True)


@ACTIONS.add("removeProjectAccess", wrapped("project", FILLED_TEXT), policy=policies.REVOKE_TYPE)
def revoke(request: ApiRequest, type_id: str, arguments: Any) -> None:
    types.set_access(request.caller, type_id, arguments["project"], False)


class TypeAction(ActionView, VolumeView):
    actions = ACTIONS

    @ACTIONS.endpoint
    def post(self, request: ApiRequest, type_id: str) -> Response:
        """Give a project a private type, or take it back."""
        return self.act(type_id)


def _columns(fields: dict[str, Any]) -> dict[str, Any]:
    """Clients send null for what is to stay."""
    given = {name: value for name, value in fields.items() if value is not None}
    columns: dict[str, Any] = {name: given[name] for name in ("name", "description") if name in given}
    if (public := given.get("is_public", given.get(_PUBLIC))) is not None:
        columns["is_public"] = as_boolean(public)
    return columns


urlpatterns = [
    route("types", Types),
    route("types/{type_id}", OneType),
    route("types/{type_id}/extra_specs", ExtraSpecs),
    route("types/{type_id}/extra_specs/{key}", ExtraSpec),
    route("types/{type_id}/os-volume-type-access", TypeAccess),
    route("types/{type_id}/action", TypeAction),
]
