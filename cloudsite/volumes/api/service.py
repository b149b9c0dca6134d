"""The Block Storage API's dialect: Cinder's error bodies and links."""

from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiRequest, ApiView, Service, owner_of
from cloudsite.core.http.faults import named_fault
from cloudsite.core.http.project_urls import require_own_project
from cloudsite.volumes.models import Backend
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.versions import VERSIONS

ROOT = "/volume/v3"
VOLUME = Service("volume", VERSIONS, error_format=named_fault)

volume_owner = owner_of(lookups.get_volume, "volume_id", lookups.owner)
snapshot_owner = owner_of(lookups.get_snapshot, "snapshot_id", lookups.owner)


class VolumeView(ApiView):
    service = VOLUME

    def check_request(self, request: ApiRequest) -> None:
        super().check_request(request)
        require_own_project(request)
        # Clients build this path from an empty id, and must not be given the whole list.
        if request.path.endswith("/volumes/"):
            raise NotFound("The path names no volume.")


def links(request: ApiRequest, collection: str, identifier: object) -> list[dict[str, str]]:
    return [
        {"rel": "self", "href": f"{request.base_url}{ROOT}/{collection}/{identifier}"},
        {"rel": "bookmark", "href": f"{request.base_url}/volume/{collection}/{identifier}"},
    ]


def pool_name(backend: Backend) -> str:
    """Clients expect `host@back end#pool`, and here a back end is all three."""
    return f"{backend.name}@{backend.name}#{backend.name}"
