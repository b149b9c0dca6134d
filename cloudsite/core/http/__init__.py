"""The toolkit that every API is made of: views, routes, schemas, microversions, paging and errors.

A service declares its dialect once, in its `api/service.py`:

    VOLUME = Service("volume", VERSIONS, error_format=lambda error, request: {"message": error.message})
    PAGER = Pager(next_link())                          # How its lists link to their next pages.
    SORTING = Sorting(SortKey("created_at", descending=True))

Its queries authorise and build the SQL, with `cloudsite.core.db.filters` and `cloudsite.core.db.pages`:

    FILTERS = {"name": filters.equal("name"), "bootable": filters.flag("bootable")}

    def search(caller: Caller, asked: filters.Parameters, paging: Paging) -> Page[Volume]:
        caller.require(policies.LIST)
        visible = Volume.objects.filter(project_id=caller.project)
        return page(visible.filter(filters.matching(FILTERS, asked)), paging, markers=visible)

A view parses, calls one query or action, and presents:

    class Volumes(ApiView):
        service = VOLUME

        @endpoint(policy=policies.LIST)                 # With no permission declared, it is refused.
        def get(self, request: ApiRequest) -> Response:
            paging = PAGER.read(request, SORTING.read(request, {"name": "name", "size": "size_gb"}))
            found = volumes.search(request.caller, request.query.lists(), paging)
            return PAGER.reply(request, "volumes", [present(each) for each in found.rows], found)

        @endpoint(policy=policies.CREATE, body=CREATE)  # `CREATE` is a `Schema`.
        def post(self, request: ApiRequest) -> Response:
            volume = actions.create(request.caller, request.json(CREATE)["volume"]["size"])
            return Response({"volume": present(volume)}, status=202)

    urlpatterns = [route("volume/v3/volumes", Volumes), fallback("volume", VOLUME)]

`cloudsite.core.values` parses booleans, integers and times, and `cloudsite.core.patches` applies JSON Patch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rest_framework.response import Response

from cloudsite.core.http.endpoints import endpoint, owner_in_path, owner_of
from cloudsite.core.http.paging import Pager, Sorting, next_link
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.schemas import Schema
from cloudsite.core.http.service import Service
from cloudsite.core.microversions import Microversions, UnsupportedVersion, Version

__all__ = [
    "ApiRequest",
    "ApiView",
    "Microversions",
    "NativeView",
    "Pager",
    "Response",
    "Schema",
    "Service",
    "Sorting",
    "UnsupportedVersion",
    "Version",
    "endpoint",
    "fallback",
    "next_link",
    "owner_in_path",
    "owner_of",
    "route",
]

if TYPE_CHECKING:
    from cloudsite.core.http.routes import fallback, route
    from cloudsite.core.http.views import ApiView, NativeView
else:
    _LATE = {"fallback": "routes", "route": "routes", "ApiView": "views", "NativeView": "views"}

    def __getattr__(name: str) -> object:
        """These need DRF's `APIView`, which imports this package for the classes that the settings name."""
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
