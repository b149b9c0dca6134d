"""Image data, streamed in both directions."""

from collections.abc import Iterator

from django.http.response import HttpResponseBase

from cloudsite.core.errors import BadRequest, InvalidField, Unavailable, UnsupportedMediaType
from cloudsite.core.http import ApiRequest, Response, endpoint
from cloudsite.core.http.files import download
from cloudsite.images import actions, policies, queries
from cloudsite.images.api.service import ImageView, image_owner

_BYTES = "application/octet-stream"
_CHUNK = 2**20


class Data(ImageView):
    @endpoint(policy=policies.UPLOAD, deferred=True)
    def put(self, request: ApiRequest, image_id: str) -> None:
        if request.content_type.partition(";")[0].strip() != _BYTES:
            raise UnsupportedMediaType(f"Send image data as {_BYTES}.")
        sizes = _announced_sizes(request)
        actions.upload(request.caller, image_id, _chunks(request, sizes), size=max(sizes, default=0))

    @endpoint(policy=policies.DOWNLOAD, target=image_owner)
    def get(self, request: ApiRequest, image_id: str) -> HttpResponseBase:
        image = queries.get(request.caller, image_id)
        path = queries.data(request.caller, image)
        if path is None:
            return Response(status=204)
        try:
            # Glance sends the digest in hex, and its clients compare it so.
            return download(path, str(image.id), **{"Content-MD5": image.checksum or ""})
        except FileNotFoundError:
            queries.get(request.caller, image_id)  # A 404, if it has just been deleted.
            raise Unavailable(
                f"This node lacks the data of image {image.id}. Check CLOUDSITE_IMAGE_DIR."
            ) from None


class Import(ImageView):
    @endpoint(policy=policies.SHOW, target=image_owner)
    def post(self, request: ApiRequest, image_id: str) -> Response:
        queries.get(request.caller, image_id)
        raise BadRequest(f"Cloudsite does not import images. Upload the data to /v2/images/{image_id}/file.")

    put = post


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
