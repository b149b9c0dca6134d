"""Image data, streamed in both directions."""

from collections.abc import Callable, Iterator

from django.http.response import HttpResponseBase

from cloudsite.core.errors import BadRequest, InvalidField, UnsupportedMediaType
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint
from cloudsite.core.http.files import download, download_part
from cloudsite.core.http.schemas import object_of
from cloudsite.images import actions, policies, queries
from cloudsite.images.api import schemas
from cloudsite.images.api.service import ImageView, image_owner
from cloudsite.images.drivers import files

_BYTES = "application/octet-stream"
_CHUNK = 2**20
_METHOD = object_of({"name": {"type": "string"}}, "name", others={})
_IMPORT = Schema(
    object_of(
        {
            "method": _METHOD,
            "stores": {"type": "array"},
            **{name: {"type": ["boolean", "null"]} for name in ("all_stores", "all_stores_must_succeed")},
        },
        "method",
    )
)


class Data(ImageView):
    @endpoint(policy=policies.UPLOAD, deferred=True)
    def put(self, request: ApiRequest, image_id: str) -> None:
        _receive(request, image_id, actions.upload)

    @endpoint(policy=policies.DOWNLOAD, target=image_owner)
    def get(self, request: ApiRequest, image_id: str) -> HttpResponseBase:
        image = queries.get(request.caller, image_id)
        path = queries.data(request.caller, image)
        if path is None:
            return Response(status=204)
        try:
            if wanted := request.headers.get("Range"):
                return download_part(path, wanted)
            # Glance sends the digest in hex, and its clients compare it so.
            return download(
                path, str(image.id), **{"Content-MD5": image.checksum or "", "Accept-Ranges": "bytes"}
            )
        except FileNotFoundError:
            queries.get(request.caller, image_id)  # A 404, if it has just been deleted.
            raise files.missing(image.id) from None


class Stage(ImageView):
    @endpoint(policy=policies.UPLOAD, deferred=True)
    def put(self, request: ApiRequest, image_id: str) -> None:
        _receive(request, image_id, actions.stage)


class Import(ImageView):
    """Makes a staged image active, before it answers."""

    @endpoint(policy=policies.UPLOAD, deferred=True, body=_IMPORT)
    def post(self, request: ApiRequest, image_id: str) -> Response:
        queries.get(request.caller, image_id)
        body = request.json(_IMPORT)
        if body["method"]["name"] != schemas.IMPORT_METHOD:
            raise BadRequest(
                f"Cloudsite imports only by {schemas.IMPORT_METHOD}. Stage the data, and ask for that."
            )
        if body.get("stores") or "X-Image-Meta-Store" in request.headers:
            raise BadRequest("Cloudsite has one store of images, which has no name. Leave the stores out.")
        actions.import_staged(request.caller, image_id)
        return Response(status=202)


class Tasks(ImageView):
    """Clients wait until an image has no unfinished task. An import ends before its answer, so none has."""

    @endpoint(policy=policies.SHOW, target=image_owner)
    def get(self, request: ApiRequest, image_id: str) -> Response:
        queries.get(request.caller, image_id)
        return Response({"tasks": []})


def _receive(request: ApiRequest, image_id: str, action: Callable[..., None]) -> None:
    if request.content_type.partition(";")[0].strip() != _BYTES:
        raise UnsupportedMediaType(f"Send image data as {_BYTES}.")
    sizes = _announced_sizes(request)
    action(request.caller, image_id, _chunks(request, sizes), size=max(sizes, default=0))


def _announced_sizes(request: ApiRequest) -> set[int]:
    promised = set()
    for header in ("Content-Length", "X-OpenStack-Image-Size"):
        if text := request.headers.get(header):
            if not (text.isascii() and text.isdigit() and len(text) < 20):
                raise InvalidField(header, "It must be a number of bytes.")
            promised.add(int(text))
    return promised


def _chunks(request: ApiRequest, promised: set[int]) -> Iterator[bytes]:
    received, stream = 0, request.upload
    try:
        while chunk := stream.read(_CHUNK):
            received += len(chunk)
            yield chunk
    except OSError:
        raise BadRequest(f"The upload was cut short after {received} bytes. Send it again.") from None
    if wrong := promised - {received}:
        raise BadRequest(f"The upload had {received} bytes, but announced {wrong.pop()}. Send it again.")
