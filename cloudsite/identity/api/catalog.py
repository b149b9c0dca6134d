"""What is fixed in every Cloudsite: the API's version, the catalog, one region and one domain."""

from typing import ClassVar

from cloudsite.core.errors import Forbidden, NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.policy import Policy
from cloudsite.identity import policies
from cloudsite.identity.api.service import DOMAIN, FixedView, IdentityView, Json, collection, matching, url
from cloudsite.identity.catalog import INTERFACES, REGION, SERVICES, CatalogService

_BUILT_IN = "The catalog is built in. To change its address, set CLOUDSITE_PUBLIC_URL."


def _version(request: ApiRequest) -> Json:
    return {
        "id": "v3.14",
        "status": "stable",
        "updated": "2020-04-07T00:00:00Z",
        "links": [{"rel": "self", "href": url(request, "")}],
        "media-types": [{"base": "application/json", "type": "application/vnd.openstack.identity-v3+json"}],
    }


class Versions(IdentityView):
    """The versions of the Identity API."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"versions": {"values": [_version(request)]}}, status=300)


class Version3(IdentityView):
    """Identity v3."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"version": _version(request)})


def present_catalog(request: ApiRequest) -> list[Json]:
    return [
        {"id": each.id, "type": each.type, "name": each.name, "endpoints": _endpoints(request, each)}
        for each in SERVICES
    ]


def _endpoints(request: ApiRequest, service: CatalogService) -> list[Json]:
    where = {"region": REGION, "region_id": REGION, "url": request.base_url + service.path}
    return [{"id": service.endpoint_id(each), "interface": each, **where} for each in INTERFACES]


class Catalog(IdentityView):
    """Where each service is."""

    @endpoint(policy=policies.GET_AUTH_CATALOG)
    def get(self, request: ApiRequest) -> Response:
        if not request.caller.roles:
            raise Forbidden("The catalog needs a token that is scoped to a project or to the system.")
        return collection(request, "catalog", present_catalog(request))


def _read_by(policy: Policy) -> dict[str, Endpoint]:
    return {"get": Endpoint(policy=policy)}


class _FixedList(FixedView):
    kind: ClassVar[str]
    filters: ClassVar[tuple[str, ...]] = ()
    rows: ClassVar[list[Json]] = []

    @classmethod
    def shown(cls, request: ApiRequest) -> list[Json]:
        return [cls.linked(request, row) for row in cls.rows]

    @classmethod
    def linked(cls, request: ApiRequest, row: Json) -> Json:
        return {**row, "links": {"self": url(request, f"{cls.kind}s/{row['id']}")}}

    def get(self, request: ApiRequest) -> Response:
        return collection(request, f"{self.kind}s", matching(request, self.shown(request), *self.filters))


class _FixedItem(FixedView):
    among: ClassVar[type[_FixedList]]

    def get(self, request: ApiRequest, id: str) -> Response:
        for row in self.among.shown(request):
            if row["id"] == id:
                return Response({self.among.kind: row})
        raise NotFound(f"Could not find {self.among.kind}: {id[:64]}.")


class Services(_FixedList):
    """The services in the catalog."""

    kind, endpoints, why_fixed = "service", _read_by(policies.LIST_SERVICES), _BUILT_IN
    filters = ("name", "type")
    rows = [
        {"id": s.id, "type": s.type, "name": s.name, "description": s.description, "enabled": True}
        for s in SERVICES
    ]


class Endpoints(_FixedList):
    """The address of each service, for each interface."""

    kind, endpoints, why_fixed = "endpoint", _read_by(policies.LIST_ENDPOINTS), _BUILT_IN
    filters = ("interface", "service_id", "region_id")

    @classmethod
    def shown(cls, request: ApiRequest) -> list[Json]:
        return [
            cls.linked(request, {**endpoint, "service_id": service.id, "enabled": True})
            for service in SERVICES
            for endpoint in _endpoints(request, service)
        ]


class Regions(_FixedList):
    """The one region."""

    kind, filters, endpoints = "region", ("parent_region_id",), _read_by(policies.LIST_REGIONS)
    why_fixed = f"Cloudsite has one region, {REGION}."
    rows = [{"id": REGION, "description": "", "parent_region_id": None}]


class Domains(_FixedList):
    """The one domain."""

    kind, filters, endpoints = "domain", ("name", "enabled"), _read_by(policies.LIST_DOMAINS)
    why_fixed = "Cloudsite has one domain, Default. Use projects to keep people apart."
    rows = [{**DOMAIN, "description": "The default domain", "enabled": True, "tags": [], "options": {}}]


def one_of(among: type[_FixedList], policy: Policy) -> type[FixedView]:
    """The view of one row of that list."""
    members = {"among": among, "endpoints": _read_by(policy), "why_fixed": among.why_fixed}
    return type(f"One{among.kind.title()}", (_FixedItem,), members)
