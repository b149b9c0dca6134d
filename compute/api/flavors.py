"""Flavors, their extra specs and their access lists."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from cloudsite.core.db.pages import Page
from cloudsite.core.errors import BadRequest, InvalidField
from cloudsite.core.http import ApiRequest, Response, Schema, Sorting, Version, endpoint, route
from cloudsite.core.http.parameters import BOOLEAN, FILLED_TEXT, INTEGER, NAME, as_boolean, as_integer
from cloudsite.core.http.schemas import ONE_KEY, object_of, wrapped
from compute import extra_specs, versions
from compute.actions import flavors as actions
from compute.api.parameters import metadata_of
from compute.api.service import PAGER, ComputeView, links, refuse_unknown_parameters
from compute.models import Flavor
from compute.policies import flavors as policies
from compute.queries import flavors

_SORT_KEYS = (
    *("flavorid", "id", "name", "description", "created_at", "updated_at", "is_public"),
    *("vcpus", "memory_mb", "root_gb", "ephemeral_gb", "swap", "rxtx_factor"),
)
_SORTING = Sorting(flavors.BY_FLAVOR_ID)
_LARGEST_FACTOR = 3.40282e38
_DESCRIPTION = {"type": ["string", "null"], "maxLength": 65535}
_ID = {
    "type": ["string", "integer", "null"],
    "maxLength": 255,
    "pattern": r"^(?! |detail$|\.\.?$)[a-zA-Z0-9. _-]+(?<! )$",
}
_SPECS = metadata_of({"type": ["string", "number"], "maxLength": 255})
_TENANT = wrapped("tenant", FILLED_TEXT)


def _new_flavor(version: Version) -> dict[str, Any]:
    fields = {
        "name": NAME,
        "id": _ID,
        **dict.fromkeys(("ram", "vcpus", "disk", "OS-FLV-EXT-DATA:ephemeral", "swap"), INTEGER),
        "rxtx_factor": {"type": ["number", "string"], "pattern": r"^[0-9]{1,39}(\.[0-9]{1,39})?$"},
        "os-flavor-access:is_public": BOOLEAN,
    }
    if version >= versions.FLAVOR_DESCRIPTION:
        fields["description"] = _DESCRIPTION
    return wrapped("flavor", object_of(fields, "name", "ram", "vcpus", "disk"))


CREATE = Schema(_new_flavor)
UPDATE = Schema(wrapped("flavor", wrapped("description", _DESCRIPTION)))
SET_SPECS = Schema(wrapped("extra_specs", _SPECS))
ONE_SPEC = Schema({**_SPECS, **ONE_KEY})
ACCESS = Schema(object_of({"addTenantAccess": _TENANT, "removeTenantAccess": _TENANT}) | ONE_KEY)


class Flavors(ComputeView):
    """The sizes that a server can have."""

    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, _brief)

    @endpoint(policy=policies.CREATE, deferred=True, body=CREATE)
    def post(self, request: ApiRequest) -> Response:
        flavor = actions.create(request.caller, _parse_flavor(request.json(CREATE)["flavor"]))
        return Response({"flavor": _detailed(request, flavor)})


class FlavorDetails(ComputeView):
    """Flavors with their sizes."""

    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, _detailed)


class OneFlavor(ComputeView):
    """One flavor. Deleting it leaves its servers as they are."""

    @endpoint(any_token=True)
    def get(self, request: ApiRequest, flavor_id: str) -> Response:
        return Response({"flavor": _detailed(request, flavors.find(request.caller, flavor_id))})

    @endpoint(policy=policies.UPDATE, since=versions.FLAVOR_DESCRIPTION, body=UPDATE)
    def put(self, request: ApiRequest, flavor_id: str) -> Response:
        flavor = actions.describe(request.caller, flavor_id, request.json(UPDATE)["flavor"]["description"])
        return Response({"flavor": _detailed(request, flavor)})

    @endpoint(policy=policies.DELETE, status=202)
    def delete(self, request: ApiRequest, flavor_id: str) -> None:
        actions.delete(request.caller, flavor_id)


class ExtraSpecs(ComputeView):
    """What a flavor asks of its host beyond its size."""

    @endpoint(policy=policies.LIST_SPECS)
    def get(self, request: ApiRequest, flavor_id: str) -> Response:
        return Response({"extra_specs": flavors.extra_specs(request.caller, flavor_id)})

    @endpoint(policy=policies.CREATE_SPECS, deferred=True, body=SET_SPECS)
    def post(self, request: ApiRequest, flavor_id: str) -> Response:
        specs = _parse_specs(request, request.json(SET_SPECS)["extra_specs"])
        actions.set_extra_specs(request.caller, flavor_id, specs)
        return Response({"extra_specs": specs})


class ExtraSpec(ComputeView):
    """One extra spec."""

    @endpoint(policy=policies.SHOW_SPEC)
    def get(self, request: ApiRequest, flavor_id: str, key: str) -> Response:
        return Response({key: flavors.extra_spec(request.caller, flavor_id, key)})

    @endpoint(policy=policies.UPDATE_SPEC, deferred=True, body=ONE_SPEC)
    def put(self, request: ApiRequest, flavor_id: str, key: str) -> Response:
        specs = _parse_specs(request, request.json(ONE_SPEC))
        if key not in specs:
            raise BadRequest("Request body and URI mismatch: they must name the same key.")
        actions.update_extra_spec(request.caller, flavor_id, key, specs[key])
        return Response(specs)

    @endpoint(policy=policies.DELETE_SPEC, status=200)
    def delete(self, request: ApiRequest, flavor_id: str, key: str) -> None:
        actions.delete_extra_spec(request.caller, flavor_id, key)


class AccessList(ComputeView):
    """The projects that may use a private flavor."""

    @endpoint(policy=policies.LIST_ACCESS)
    def get(self, request: ApiRequest, flavor_id: str) -> Response:
        return _access(flavor_id, flavors.access_list(request.caller, flavor_id))


class FlavorActions(ComputeView):
    """Grant a private flavor to a project, or take it back."""

    @endpoint(policy=(policies.GRANT, policies.REVOKE), deferred=True, body=ACCESS)
    def post(self, request: ApiRequest, flavor_id: str) -> Response:
        ((action, arguments),) = request.json(ACCESS).items()
        if action == "removeTenantAccess":
            return _access(flavor_id, actions.revoke(request.caller, flavor_id, arguments["tenant"]))
        lenient = request.microversion < versions.PRIVATE_FLAVOR_ACCESS
        granted = actions.grant(request.caller, flavor_id, arguments["tenant"], even_if_public=lenient)
        return _access(flavor_id, granted)


def _parse_flavor(fields: Mapping[str, Any]) -> Flavor:
    def amount(name: str, minimum: int = 0) -> int:
        return as_integer(f"flavor.{name}", fields.get(name, 0), minimum)

    factor = float(fields.get("rxtx_factor", 1))
    if not 0 < factor <= _LARGEST_FACTOR:
        raise InvalidField("flavor.rxtx_factor", f"It must be above 0 and at most {_LARGEST_FACTOR}.")
    return Flavor(
        flavorid=str(uuid.uuid4() if fields.get("id") is None else fields["id"]),
        name=fields["name"],
        description=fields.get("description"),
        vcpus=amount("vcpus", 1),
        memory_mb=amount("ram", 1),
        root_gb=amount("disk"),
        ephemeral_gb=amount("OS-FLV-EXT-DATA:ephemeral"),
        swap=amount("swap"),
        rxtx_factor=factor,
        is_public=as_boolean(fields.get("os-flavor-access:is_public", True)),
    )


def _parse_specs(request: ApiRequest, given: Mapping[str, Any]) -> dict[str, str]:
    specs = {key: str(value) for key, value in given.items()}
    if request.microversion >= versions.VALIDATED_EXTRA_SPECS:
        extra_specs.check(specs)
    return specs


def _parse_search(request: ApiRequest) -> flavors.FlavorSearch:
    known = ("is_public", "minRam", "minDisk", "sort_key", "sort_dir", "marker", "limit")
    refuse_unknown_parameters(request, *known)
    query = request.query
    request.choice("sort_key", _SORT_KEYS)
    [sort] = _SORTING.read(request)
    wants_all = query.get("is_public", "").lower() == "none"
    return flavors.FlavorSearch(
        is_public=None if wants_all else request.flag("is_public") is not False,
        min_ram=request.integer("minRam") or 0,
        min_disk=request.integer("minDisk") or 0,
        sort=sort,
        marker=query.get("marker"),
        limit=request.page_size(),
    )


def _page(request: ApiRequest, present: Callable[[ApiRequest, Flavor], dict[str, Any]]) -> Response:
    wanted = _parse_search(request)
    page = Page.cut_at(wanted.limit, flavors.search(request.caller, wanted))
    shown = [present(request, flavor) for flavor in page.rows]
    return PAGER.reply(request, "flavors", shown, page, lambda each: each.flavorid)


def _brief(request: ApiRequest, flavor: Flavor) -> dict[str, Any]:
    shown: dict[str, Any] = {"id": flavor.flavorid, "name": flavor.name}
    if request.microversion >= versions.FLAVOR_DESCRIPTION:
        shown["description"] = flavor.description
    return shown | {"links": links(request, "flavors", flavor.flavorid)}


def _detailed(request: ApiRequest, flavor: Flavor) -> dict[str, Any]:
    version = request.microversion
    shown = _brief(request, flavor) | {
        "vcpus": flavor.vcpus,
        "ram": flavor.memory_mb,
        "disk": flavor.root_gb,
        "swap": flavor.swap if version >= versions.STRICT_QUERIES else flavor.swap or "",
        "rxtx_factor": flavor.rxtx_factor,
        "OS-FLV-EXT-DATA:ephemeral": flavor.ephemeral_gb,
        "OS-FLV-DISABLED:disabled": False,
        "os-flavor-access:is_public": flavor.is_public,
    }
    if version >= versions.FLAVOR_EXTRA_SPECS and request.caller.may(policies.LIST_SPECS):
        shown["extra_specs"] = flavor.extra_specs
    return shown


def _access(flavor_id: str, projects: list[str]) -> Response:
    return Response({"flavor_access": [{"flavor_id": flavor_id, "tenant_id": each} for each in projects]})


urlpatterns = [
    route("flavors", Flavors),
    route("flavors/detail", FlavorDetails),
    route("flavors/{flavor_id}", OneFlavor),
    route("flavors/{flavor_id}/action", FlavorActions),
    route("flavors/{flavor_id}/os-flavor-access", AccessList),
    route("flavors/{flavor_id}/os-extra_specs", ExtraSpecs),
    route("flavors/{flavor_id}/os-extra_specs/{key}", ExtraSpec),
]
