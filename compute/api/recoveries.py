"""Recoveries of silent hosts, their pauses, and what each cell could lose, in Cloudsite's own API."""

from dataclasses import asdict

from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import NAME
from cloudsite.core.http.schemas import object_of, wrapped
from compute.actions import recoveries as actions
from compute.policies import hosts as policies
from compute.queries import recoveries, recovery_capacity

PAUSE = Schema(wrapped("pause", object_of({"reason": NAME})))


class Recoveries(NativeView):
    @endpoint(policy=policies.SHOW_RECOVERIES, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        """Open recoveries, the newest ended ones, and the pauses. It takes `cell`, `host` and `limit`."""
        cell, host = request.query.get("cell"), request.query.get("host")
        limit = (
            request.integer("limit", minimum=1, maximum=recoveries.LARGEST_LIMIT) or recoveries.USUAL_LIMIT
        )
        return Response(asdict(recoveries.search(request.caller, cell=cell, host=host, limit=limit)))


class HostRecovery(NativeView):
    @endpoint(policy=policies.SHOW_RECOVERIES)
    def get(self, request: ApiRequest, name: str) -> Response:
        """The host's latest recovery, with each server's restart, and the servers that stay."""
        return Response({"recovery": recoveries.latest(request.caller, name).as_fields()})


class HostPause(NativeView):
    @endpoint(policy=policies.PAUSE_RECOVERY, body=PAUSE)
    def post(self, request: ApiRequest, name: str) -> None:
        """Do not fence this host, or restart any more of its servers. The body is optional."""
        actions.pause(request.caller, host=name, reason=_reason(request))

    @endpoint(policy=policies.PAUSE_RECOVERY)
    def delete(self, request: ApiRequest, name: str) -> None:
        """Resume. A pause of its whole cell stays."""
        actions.resume(request.caller, host=name)


class CellPause(NativeView):
    @endpoint(policy=policies.PAUSE_RECOVERY, body=PAUSE)
    def post(self, request: ApiRequest, name: str) -> None:
        """Fence no more of this cell's hosts, and restart no more of its servers. The body is optional."""
        actions.pause(request.caller, cell=name, reason=_reason(request))

    @endpoint(policy=policies.PAUSE_RECOVERY)
    def delete(self, request: ApiRequest, name: str) -> None:
        """Resume. The pauses of single hosts stay."""
        actions.resume(request.caller, cell=name)


class RecoveryCapacity(NativeView):
    @endpoint(policy=policies.SHOW_RECOVERIES)
    def get(self, request: ApiRequest) -> Response:
        """How many more hosts each cell, or one `cell`, could lose and restart every protected server."""
        return Response({"cells": recovery_capacity.by_cell(request.caller, request.query.get("cell"))})


def _reason(request: ApiRequest) -> str | None:
    return request.json(PAUSE)["pause"].get("reason") if request.raw_body else None


urlpatterns = [
    route("recoveries", Recoveries),
    route("recovery-capacity", RecoveryCapacity),
    route("hosts/{name}/recovery", HostRecovery),
    route("hosts/{name}/recovery/pause", HostPause),
    route("cells/{name}/recovery/pause", CellPause),
]
