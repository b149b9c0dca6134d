"""What clients read to learn what this cloud's network can do, and what it cannot."""

from typing import Any

from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.network.api.service import NetworkView

_EXTENSIONS = {
    "binding": "A port's host.",
    "external-net": "Networks marked as external.",
    "filter-validation": "An unknown filter is refused.",
    "ip-substring-filtering": "Finding ports by part of an address.",
    "net-mtu": "A network's MTU.",
    "net-mtu-writable": "Setting a network's MTU.",
    "pagination": "Paged lists.",
    "port-security": "Turning a port's filters off.",
    "port-security-groups-filtering": "Finding ports by security group.",
    "project-id": "project_id beside tenant_id.",
    "provider": "The physical network and VLAN that carry a network.",
    "quota_details": "How much of a quota is in use.",
    "quotas": "Limits for each project.",
    "revision-if-match": "Writes that depend on a revision number.",
    "security-group": "Security groups and their rules.",
    "sorting": "Sorted lists.",
    "standard-attr-description": "Descriptions.",
    "standard-attr-revisions": "Revision numbers.",
    "standard-attr-tag": "Tags.",
    "standard-attr-timestamp": "Times of creation and change.",
}
_RESOURCES = ("network", "subnet", "port", "security_group", "security_group_rule")


class Versions(NetworkView):
    public = True

    def get(self, request: ApiRequest) -> Response:
        links = [{"rel": "self", "href": f"{request.base_url}/network/v2.0/"}]
        return Response({"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]})


class Index(NetworkView):
    public = True

    def get(self, request: ApiRequest) -> Response:
        def describe(name: str) -> dict[str, Any]:
            href = f"{request.base_url}/network/v2.0/{name.replace('_', '-')}s"
            return {"name": name, "collection": f"{name}s", "links": [{"rel": "self", "href": href}]}

        return Response({"resources": [describe(name) for name in _RESOURCES]})


class Extensions(NetworkView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        return Response({"extensions": [_extension(alias) for alias in _EXTENSIONS]})


class Extension(NetworkView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest, alias: str) -> Response:
        if alias not in _EXTENSIONS:
            raise NotFound(f"Extension with alias {alias[:64]} does not exist.", "ExtensionNotFound")
        return Response({"extension": _extension(alias)})


class Routing(NetworkView):
    """Horizon and Ansible list routers and floating IPs without asking whether the cloud has any."""

    @endpoint(any_token=True)
    def get(self, request: ApiRequest, collection: str) -> Response:
        return Response({collection: []})

    @endpoint(any_token=True)
    def post(self, request: ApiRequest, collection: str) -> Response:
        raise BadRequest(f"Cloudsite has no {collection}. Use a network that the physical network routes.")


def _extension(alias: str) -> dict[str, Any]:
    about = {"description": _EXTENSIONS[alias], "updated": "2026-01-01T00:00:00Z", "links": []}
    return {"alias": alias, "name": alias, **about}
