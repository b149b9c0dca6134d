"""What clients read before they start."""

from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.core.quotas.engine import present_usage
from cloudsite.images import policies, queries
from cloudsite.images.api import schemas
from cloudsite.images.api.service import ImageView

_CURRENT = 7
"""2.7 brought hidden images and SHA-512. Later versions are about stores, tasks and caches."""
_SCHEMAS = {
    "image": schemas.IMAGE,
    "images": schemas.IMAGES,
    "member": schemas.MEMBER,
    "members": schemas.MEMBERS,
}


class Versions(ImageView):
    public = True

    def get(self, request: ApiRequest, status: int) -> Response:
        links = [{"rel": "self", "href": f"{request.base_url}/image/v2/"}]
        versions = [
            {"id": f"v2.{minor}", "status": "CURRENT" if minor == _CURRENT else "SUPPORTED", "links": links}
            for minor in range(_CURRENT, -1, -1)
        ]
        return Response({"versions": versions}, status=status)


class Schemas(ImageView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest, name: str) -> Response:
        if name not in _SCHEMAS:
            raise NotFound(f"There is no such schema. Cloudsite has {', '.join(_SCHEMAS)}.")
        return Response(_SCHEMAS[name])


class ImportMethods(ImageView):
    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        return Response(
            {
                "import-methods": {
                    "description": "Import methods.",
                    "type": "array",
                    "value": [schemas.IMPORT_METHOD],
                }
            }
        )


class Usage(ImageView):
    """The quotas of the caller's project. Sizes are in MiB, and -1 is no limit."""

    @endpoint(policy=policies.USAGE, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        return Response(present_usage(queries.usage(request.caller)))
