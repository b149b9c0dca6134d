"""What clients read to learn what this cloud's network can do, and what it cannot."""

from typing import Any

from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.network import backend
from cloudsite.network.api.service import NetworkView

_EXTENSIONS = {
    "allowed-address-pairs": "More addresses that a port may send from.",
    "default-subnetpools": "A subnet pool for those who name none.",
    "security-groups-normalized-cidr": "A rule's prefix without its host bits.",
    "subnet-external-network": "Everyone sees the subnets of an external network.",
    "subnet_allocation": "Subnet pools.",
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
_WITH_ROUTING = {
    "auto-allocated-topology": "A network behind a router, made on first use.",
    "ext-gw-mode": "Turning a router's SNAT off.",
    "extra_dhcp_opt": "DHCP options for one port.",
    "extraroute": "A router's static routes.",
    "extraroute-atomic": "Adding and removing single routes.",
    "fip-port-details": "A floating IP shows its port.",
    "router": "Routers and floating IPs.",
}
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
        return Response({"extensions": [_extension(alias) for alias in _offered()]})


class Extension(NetworkView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest, alias: str) -> Response:
        if alias not in _offered():
            raise NotFound(f"Extension with alias {alias[:64]} does not exist.", "ExtensionNotFound")
        return Response({"extension": _extension(alias)})


def _offered() -> dict[str, str]:
    return _EXTENSIONS | _WITH_ROUTING if backend.can_route() else _EXTENSIONS


def _extension(alias: str) -> dict[str, Any]:
    about = {"description": _offered()[alias], "updated": "2026-01-01T00:00:00Z", "links": []}
    return {"alias": alias, "name": alias, **about}
