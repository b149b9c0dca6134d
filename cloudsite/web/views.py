"""The index of the services, and the OpenAPI document."""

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
