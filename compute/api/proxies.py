"""The proxies to the image and network services, which 2.36 removed.

Terraform and libcloud still find images here, and old clients find a network's id by its name.
"""

from collections.abc import Callable
from typing import Any, NoReturn

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.errors import BadRequest, InvalidField, NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint, owner_of, route
from cloudsite.images import service as images
from cloudsite.network.service import GET_NETWORK, Network, get_network, list_networks
from compute import versions
from compute.api.parameters import as_moment
from compute.api.service import PAGER, ComputeView, links

_STATUS: dict[str, tuple[str, int]] = {
    images.Status.QUEUED: ("SAVING", 25),
    images.Status.SAVING: ("SAVING", 50),
    images.Status.UPLOADING: ("SAVING", 50),
    images.Status.ACTIVE: ("ACTIVE", 100),
}
"""With the progress that each stands for."""

image_owner = owner_of(images.get, "image_id", images.target)

proxied = endpoint(any_token=True, until=versions.NO_PROXY_APIS)
"""For views written against release 2, whose handlers authorise by themselves."""


class Images(ComputeView):
    """The images that a server can boot from."""

    @endpoint(policy=images.LIST, deferred=True, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, _brief)

    @endpoint(any_token=True, until=versions.NO_PROXY_APIS)
    def delete(self, request: ApiRequest) -> NoReturn:
        """A client that was given an empty id sends this, and expects what it gets for an unknown one."""
        raise NotFound("No image has an empty id.")


class ImageDetails(ComputeView):
    """Images with their status and metadata."""

    @endpoint(policy=images.LIST, deferred=True, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest) -> Response:
        return _page(request, _detailed)


class OneImage(ComputeView):
    """One image."""

    @endpoint(policy=images.SHOW, target=image_owner, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest, image_id: str) -> Response:
        return Response({"image": _detailed(request, images.get(request.caller, image_id))})

    @endpoint(policy=images.DELETE, target=image_owner, until=versions.NO_PROXY_APIS)
    def delete(self, request: ApiRequest, image_id: str) -> None:
        images.delete(request.caller, image_id)


class ImageMetadata(ComputeView):
    """An image's properties, to read. The image service changes them."""

    @endpoint(policy=images.SHOW, target=image_owner, until=versions.NO_IMAGE_METADATA_PROXY)
    def get(self, request: ApiRequest, image_id: str, key: str | None = None) -> Response:
        properties = images.get(request.caller, image_id).properties
        if key is None:
            return Response({"metadata": properties})
        if key not in properties:
            raise NotFound(f"The image has no metadata item {key[:255]}.")
        return Response({"meta": {key: properties[key]}})

    @endpoint(any_token=True, until=versions.NO_IMAGE_METADATA_PROXY)
    def put(self, request: ApiRequest, image_id: str, key: str | None = None) -> NoReturn:
        raise BadRequest("Change an image's metadata through the image service, at /image/v2/images.")

    post = delete = put


def _parse_search(request: ApiRequest) -> images.Search:
    query = request.query
    status, since = query.get("status", "").upper(), query.get("changes-since")
    columns = images.needing(
        request.integer("minRam") or 0,
        request.integer("minDisk") or 0,
        name=query.get("name"),
        statuses=[ours for ours, (shown, _) in _STATUS.items() if shown == status] if status else None,
        since=as_moment("changes-since", since) if since else None,
    )
    properties = {"instance_uuid": server.rpartition("/")[2]} if (server := query.get("server")) else {}
    if kind := query.get("type"):
        if kind not in ("snapshot", "backup"):
            raise InvalidField("type", "It must be snapshot or backup.")
        properties["image_type"] = kind
    return images.Search(columns, properties=properties)


def _page(request: ApiRequest, present: Callable[[ApiRequest, images.Image], dict[str, Any]]) -> Response:
    paging = PAGER.read(request, [SortKey("created_at", descending=True)])
    page = images.search(request.caller, _parse_search(request), paging)
    return PAGER.reply(request, "images", [present(request, image) for image in page.rows], page)


def _brief(request: ApiRequest, image: images.Image) -> dict[str, Any]:
    original = {
        "rel": "alternate",
        "type": "application/vnd.openstack.image",
        "href": f"{request.base_url}/image/v2/images/{image.id}",
    }
    return {"id": image.id, "name": image.name, "links": [*links(request, "images", image.id), original]}


def _detailed(request: ApiRequest, image: images.Image) -> dict[str, Any]:
    status, progress = _STATUS.get(image.status, ("UNKNOWN", 0))
    shown = _brief(request, image) | {
        "status": status,
        "progress": progress,
        "created": image.created_at,
        "updated": image.updated_at,
        "minRam": image.min_ram,
        "minDisk": image.min_disk,
        "metadata": image.properties,
        "OS-EXT-IMG-SIZE:size": image.size,
    }
    if source := image.properties.get("instance_uuid"):
        shown["server"] = {"id": source, "links": links(request, "servers", source)}
    return shown


class Networks(ComputeView):
    """The networks that a server can join."""

    @endpoint(policy=GET_NETWORK, deferred=True, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest) -> Response:
        return Response({"networks": [_network(network) for network in list_networks(request.caller)]})


class OneNetwork(ComputeView):
    """One network."""

    @endpoint(policy=GET_NETWORK, deferred=True, until=versions.NO_PROXY_APIS)
    def get(self, request: ApiRequest, network_id: str) -> Response:
        return Response({"network": _network(get_network(request.caller, network_id))})


def _network(network: Network) -> dict[str, Any]:
    cidr = next((subnet.cidr for subnet in network.subnets.all() if subnet.ip_version == 4), None)
    return {"id": network.pk, "label": network.name, "cidr": cidr}


urlpatterns = [
    route("images", Images),
    route("images/detail", ImageDetails),
    route("images/{image_id}", OneImage),
    route("images/{image_id}/metadata", ImageMetadata),
    route("images/{image_id}/metadata/{key}", ImageMetadata),
    route("os-networks", Networks),
    route("os-networks/{network_id}", OneNetwork),
    route("os-tenant-networks", Networks),
    route("os-tenant-networks/{network_id}", OneNetwork),
]
