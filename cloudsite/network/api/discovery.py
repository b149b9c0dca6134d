"""What clients read to learn what this cloud's network can do, and what it cannot."""

from typing import Any

from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.network import extensions
from cloudsite.network.api.service import NetworkView

_RESOURCES = (
    "network",
    "subnet",
    "subnetpool",
    "port",
    "security_group",
    "security_group_rule",
    "router",
    "floatingip",
)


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
        return Response({"extensions": [_extension(alias) for alias in extensions.offered()]})


class Extension(NetworkView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest, alias: str) -> Response:
        if alias not in extensions.offered():
            raise NotFound(f"Extension with alias {alias[:64]} does not exist.", "ExtensionNotFound")
        return Response({"extension": _extension(alias)})


class ServiceProviders(NetworkView):
    """Always empty: there are no VPNs or load balancers. Tools that clean up a project ask this first."""

    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        return Response({"service_providers": []})


def _extension(alias: str) -> dict[str, Any]:
    about = {"description": extensions.offered()[alias], "updated": "2026-01-01T00:00:00Z", "links": []}
    return {"alias": alias, "name": alias, **about}
