"""Cells, in Cloudsite's own API. No answer holds a database's address or credentials."""

from dataclasses import asdict

from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import BOOLEAN, wrapped
from compute.actions import cells as actions
from compute.policies import cells as policies
from compute.queries import cells

UPDATE = Schema(wrapped("cell", wrapped("disabled", BOOLEAN)))


class Cells(NativeView):
    """Each cell's health, and how many hosts, servers and projects it has."""

    row_keys = ("name",)

    @endpoint(policy=policies.LIST)
    def get(self, request: ApiRequest) -> Response:
        return Response({"cells": cells.reports(request.caller)})


class OneCell(NativeView):
    """One cell, with the projects that have servers in it."""

    @endpoint(policy=policies.LIST)
    def get(self, request: ApiRequest, name: str) -> Response:
        (report,) = cells.reports(request.caller, name)
        return Response({"cell": asdict(report) | {"by_project": cells.projects_in(request.caller, name)}})

    @endpoint(policy=policies.CHANGE, body=UPDATE)
    def patch(self, request: ApiRequest, name: str) -> Response:
        actions.set_disabled(request.caller, name, request.json(UPDATE)["cell"]["disabled"])
        return self.get(request, name)


urlpatterns = [
    route("cells", Cells),
    route("cells/{name}", OneCell),
]
