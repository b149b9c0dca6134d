"""What every API route is made of.

VERSIONS = Microversions("compute")                      # in the app's versions.py
BASE = VERSIONS.add("2.1", "The first version.")

class Keypairs(ApiView):
    service = COMPUTE                                    # a `Service`: its versions and error format

    @endpoint(policy=policies.CREATE, body=CREATE)       # With no permission declared, it is refused.
    def post(self, request: ApiRequest) -> Response:
        keypair = keypairs.create(request.caller, request.json(CREATE)["keypair"]["name"])
        return Response({"keypair": present(keypair)}, status=201)

urlpatterns = [
    path("compute/", include([route("v2.1/os-keypairs", Keypairs)])),
    fallback("compute", COMPUTE),
]
"""

from rest_framework.response import Response

from cloudsite.core.http.endpoints import endpoint, owner_in_path
from cloudsite.core.http.microversions import Microversions, UnsupportedVersion, Version
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.routes import fallback, route
from cloudsite.core.http.schemas import Schema
from cloudsite.core.http.service import Service
from cloudsite.core.http.views import ApiView

__all__ = [
    "ApiRequest",
    "ApiView",
    "Microversions",
    "Response",
    "Schema",
    "Service",
    "UnsupportedVersion",
    "Version",
    "endpoint",
    "fallback",
    "owner_in_path",
    "route",
]
