"""The index of the services, the OpenAPI document and the static files."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from whitenoise.middleware import WhiteNoiseMiddleware

from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint
from cloudsite.core.http.negotiation import JsonRenderer
from cloudsite.web import openapi, sitemap


class Index(NativeView):
    """Every service of this cloud, and what can be read in each."""

    template_name = "web/index.html"

    @endpoint(any_token=True)
    def get(self, request: ApiRequest) -> Response:
        services = [
            {
                "type": prefix,
                "description": description,
                "collections": {sitemap.label(path): request.base_url + path for path in paths},
            }
            for prefix, description in sitemap.services().items()
            if (paths := sitemap.collections().get(prefix))
        ]
        return Response({"services": services})


class OpenApi(NativeView):
    """The OpenAPI document for every route."""

    public = True
    renderer_classes = [JsonRenderer]

    def get(self, request: ApiRequest) -> Response:
        return Response({**openapi.document(), "servers": [{"url": request.base_url}]})


def static_file(request: HttpRequest, name: str) -> HttpResponse:
    """A file straight from an app's `static` folder. As a view, it costs API requests nothing."""
    response: HttpResponse = _files()(request)
    return response


@cache
def _files() -> Any:
    return WhiteNoiseMiddleware(
        lambda request: HttpResponseNotFound("No such file.", content_type="text/plain")
    )
