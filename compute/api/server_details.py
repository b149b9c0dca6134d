"""A server's metadata, tags, password and topology."""

from django.utils.encoding import escape_uri_path

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import ONE_KEY, object_of, wrapped
from compute import versions
from compute.actions import editing
from compute.api.server_orders import METADATA, TAG, TAGS
from compute.api.service import ComputeView, server_owner
from compute.policies import server_actions as policies
from compute.queries import servers

_METADATA = Schema(wrapped("metadata", METADATA))
_METADATUM = Schema(wrapped("meta", {**METADATA, **ONE_KEY}))
_TAGS = Schema(wrapped("tags", TAGS))
_TAG_IN_PATH = Schema(object_of({"tag": TAG}))


class Metadata(ComputeView):
    @endpoint(policy=policies.LIST_METADATA, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's metadata."""
        return Response({"metadata": servers.get(request.caller, server_id, policies.LIST_METADATA).metadata})

    @endpoint(policy=policies.MERGE_METADATA, target=server_owner, body=_METADATA)
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Add to a server's metadata."""
        items = request.json(_METADATA)["metadata"]
        return Response({"metadata": editing.merge_metadata(request.caller, server_id, items)})

    @endpoint(policy=policies.REPLACE_METADATA, target=server_owner, body=_METADATA)
    def put(self, request: ApiRequest, server_id: str) -> Response:
        """Replace a server's metadata."""
        items = request.json(_METADATA)["metadata"]
        return Response({"metadata": editing.replace_metadata(request.caller, server_id, items)})


class Metadatum(ComputeView):
    @endpoint(policy=policies.SHOW_METADATUM, target=server_owner)
    def get(self, request: ApiRequest, server_id: str, key: str) -> Response:
        """Show one item of a server's metadata."""
        metadata = servers.get(request.caller, server_id, policies.SHOW_METADATUM).metadata
        if key not in metadata:
            raise editing.NoSuchMetadatum(key)
        return Response({"meta": {key: metadata[key]}})

    @endpoint(policy=policies.SET_METADATUM, deferred=True, body=_METADATUM)
    def put(self, request: ApiRequest, server_id: str, key: str) -> Response:
        """Set one item of a server's metadata."""
        item = request.json(_METADATUM)["meta"]
        if key not in item:
            raise BadRequest("Request body and URI mismatch: the key in meta must be the one in the path.")
        editing.set_metadatum(request.caller, server_id, key, item[key])
        return Response({"meta": item})

    @endpoint(policy=policies.DELETE_METADATUM, target=server_owner)
    def delete(self, request: ApiRequest, server_id: str, key: str) -> None:
        """Delete one item of a server's metadata."""
        editing.delete_metadatum(request.caller, server_id, key)


class Tags(ComputeView):
    @endpoint(policy=policies.LIST_TAGS, target=server_owner, since=versions.SERVER_TAGS)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's tags."""
        return Response({"tags": servers.get(request.caller, server_id, policies.LIST_TAGS).tags})

    @endpoint(policy=policies.REPLACE_TAGS, target=server_owner, since=versions.SERVER_TAGS, body=_TAGS)
    def put(self, request: ApiRequest, server_id: str) -> Response:
        """Replace a server's tags."""
        tags = request.json(_TAGS)["tags"]
        return Response({"tags": editing.replace_tags(request.caller, server_id, tags)})

    @endpoint(policy=policies.CLEAR_TAGS, target=server_owner, since=versions.SERVER_TAGS)
    def delete(self, request: ApiRequest, server_id: str) -> None:
        """Remove all of a server's tags."""
        editing.clear_tags(request.caller, server_id)


class Tag(ComputeView):
    @endpoint(policy=policies.SHOW_TAG, target=server_owner, since=versions.SERVER_TAGS)
    def get(self, request: ApiRequest, server_id: str, tag: str) -> None:
        """Ask whether a server has a tag."""
        if tag not in servers.get(request.caller, server_id, policies.SHOW_TAG).tags:
            raise editing.NoSuchTag(tag)

    @endpoint(policy=policies.ADD_TAG, deferred=True, since=versions.SERVER_TAGS)
    def put(self, request: ApiRequest, server_id: str, tag: str) -> Response:
        """Tag a server."""
        _TAG_IN_PATH.check({"tag": tag})
        if not editing.add_tag(request.caller, server_id, tag):
            return Response(status=204)
        return Response(status=201, headers={"Location": request.base_url + escape_uri_path(request.path)})

    @endpoint(policy=policies.REMOVE_TAG, target=server_owner, since=versions.SERVER_TAGS)
    def delete(self, request: ApiRequest, server_id: str, tag: str) -> None:
        """Remove a tag from a server."""
        editing.remove_tag(request.caller, server_id, tag)


class Password(ComputeView):
    @endpoint(policy=policies.SHOW_PASSWORD, target=server_owner)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """Show the encrypted password that the guest posted, if it has."""
        return Response({"password": servers.get(request.caller, server_id, policies.SHOW_PASSWORD).password})

    @endpoint(policy=policies.CLEAR_PASSWORD, target=server_owner)
    def delete(self, request: ApiRequest, server_id: str) -> None:
        """Forget the encrypted password. The guest's own stays as it is."""
        editing.clear_password(request.caller, server_id)


class Topology(ComputeView):
    @endpoint(policy=policies.TOPOLOGY, target=server_owner, since=versions.SERVER_TOPOLOGY)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """Show a server's NUMA nodes. Cloudsite gives a guest none."""
        servers.get(request.caller, server_id, policies.TOPOLOGY)
        return Response({"nodes": [], "pagesize_kb": None})


urlpatterns = [
    route("servers/{server_id}/metadata", Metadata),
    route("servers/{server_id}/metadata/{key}", Metadatum),
    route("servers/{server_id}/tags", Tags),
    route("servers/{server_id}/tags/{tag}", Tag),
    route("servers/{server_id}/os-server-password", Password),
    route("servers/{server_id}/topology", Topology),
]
