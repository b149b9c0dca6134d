"""Cells, their hosts and their capacity, in Cloudsite's own API.

No answer holds a database's address or credentials, or a host's URI.
"""

from dataclasses import asdict

from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import TEXT, nullable
from cloudsite.core.http.schemas import BOOLEAN, object_of, wrapped
from compute.actions import cells as actions
from compute.actions.hosts import change_host
from compute.policies import cells as policies
from compute.policies.flavors import CAPACITY
from compute.policies.hosts import CHANGE, LIST_DETAIL, SHOW
from compute.queries import capacity, cells, fencing, hosts, hypervisors

UPDATE = Schema(wrapped("cell", wrapped("disabled", BOOLEAN)))
_HOST_FIELDS = {"migration_address": nullable(TEXT), "allows_unprotected": BOOLEAN, "node": nullable(TEXT)}
UPDATE_HOST = Schema(wrapped("host", object_of(_HOST_FIELDS)))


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

    row_keys = ("name",)

    @endpoint(policy=LIST_DETAIL)
    def get(self, request: ApiRequest) -> Response:
        found = hypervisors.search(request.caller, LIST_DETAIL, hypervisors.HypervisorSearch())
        return Response({"hosts": [_host(each) for each in fencing.of_hosts([each.host for each in found])]})


class NativeHost(NativeView):
    """One host. Its `node`, `migration_address` and `allows_unprotected` can be changed."""

    @endpoint(policy=SHOW)
    def get(self, request: ApiRequest, name: str) -> Response:
        return Response({"host": _host(fencing.of_host(hosts.show(request.caller, name)))})

    @endpoint(policy=CHANGE, body=UPDATE_HOST)
    def patch(self, request: ApiRequest, name: str) -> Response:
        changes = request.json(UPDATE_HOST)["host"]
        return Response({"host": _host(fencing.of_host(change_host(request.caller, name, changes)))})


def _host(report: fencing.HostReport) -> dict[str, object]:
    host = report.host
    return {
        "name": host.name,
        "uuid": host.uuid,
        "cell": host.cell,
        "driver": host.driver,
        "network": hosts.network_of(host),
        "chassis": host.chassis,
        "migration_address": host.migration_address,
        "hypervisor_type": host.hypervisor_type,
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host.disabled else "enabled",
        "enforces_security_groups": host.enforces_security_groups,
        "separates_vlans": host.separates_vlans,
        "allows_unprotected": bool(host.allows_unprotected),
        **report.as_fields(),
    }


urlpatterns = [
    route("cells", Cells),
    route("cells/{name}", OneCell),
    route("capacity", Capacity),
    route("hosts", NativeHosts),
    route("hosts/{name}", NativeHost),
]
