from cloudsite.core.http import ApiRequest, Response, route
from cloudsite.identity.api.service import IdentityView, Json, url


def _version(request: ApiRequest) -> Json:
    return {
        "id": "v3.14",
        "status": "stable",
        "updated": "2020-04-07T00:00:00Z",
        "links": [{"rel": "self", "href": url(request, "")}],
        "media-types": [{"base": "application/json", "type": "application/vnd.openstack.identity-v3+json"}],
    }


class Versions(IdentityView):
    """The versions of the Identity API."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"versions": {"values": [_version(request)]}}, status=300)


class Version3(IdentityView):
    """Identity v3."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        return Response({"version": _version(request)})


urlpatterns = [route("identity", Versions), route("identity/v3", Version3)]
