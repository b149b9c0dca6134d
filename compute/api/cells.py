"""Cells, their hosts and their capacity, in Cloudsite's own API.

No answer holds a database's address or credentials, or a host's URI.
"""

from dataclasses import asdict

from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import BOOLEAN, wrapped
from compute.actions import cells as actions
from compute.models import Host
from compute.policies import cells as policies
from compute.policies.flavors import CAPACITY
from compute.policies.hosts import LIST_DETAIL
from compute.queries import capacity, cells, hosts, hypervisors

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


class Capacity(NativeView):
    """How many more servers of each flavor fit: in the whole cloud, one `cell` or one `zone`."""

    @endpoint(policy=CAPACITY)
    def get(self, request: ApiRequest) -> Response:
        cell, zone = request.query.get("cell"), request.query.get("zone")
        return Response({"flavors": capacity.by_flavor(request.caller, cell=cell, zone=zone)})


class NativeHosts(NativeView):
    """Each host's driver, state and warnings, and whether it enforces security groups."""

    @endpoint(policy=LIST_DETAIL)
    def get(self, request: ApiRequest) -> Response:
        found = hypervisors.search(request.caller, LIST_DETAIL, hypervisors.HypervisorSearch())
        return Response({"hosts": [_host(each.host) for each in found]})


def _host(host: Host) -> dict[str, object]:
    return {
        "name": host.name,
        "uuid": host.uuid,
        "cell": host.cell,
        "driver": host.driver,
        "network": hosts.network_of(host),
        "chassis": host.chassis,
        "hypervisor_type": host.hypervisor_type,
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host.disabled else "enabled",
        "enforces_security_groups": host.enforces_security_groups,
        "warnings": host.warnings or [],
    }


urlpatterns = [
    route("cells", Cells),
    route("cells/{name}", OneCell),
    route("capacity", Capacity),
    route("hosts", NativeHosts),
]
