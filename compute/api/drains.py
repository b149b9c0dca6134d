"""Drain and restore a host, in Cloudsite's own API."""

from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import object_of, wrapped
from compute.actions import drains as actions
from compute.api.parameters import NAME
from compute.policies import migrations as policies
from compute.queries import drain_plans, drains

START = Schema(wrapped("drain", object_of({"reason": NAME})))


class HostDrain(NativeView):
    @endpoint(policy=policies.SHOW_DRAIN)
    def get(self, request: ApiRequest, name: str) -> Response:
        """The progress of the host's latest drain."""
        return Response({"drain": drains.latest(request.caller, name)})

    @endpoint(policy=policies.DRAIN, deferred=True, body=START)
    def post(self, request: ApiRequest, name: str) -> Response:
        """Disable the host and move its servers away. The body is optional."""
        reason = request.json(START)["drain"].get("reason") if request.raw_body else None
        return Response({"drain": actions.drain(request.caller, name, reason)}, status=202)

    @endpoint(policy=policies.DRAIN)
    def delete(self, request: ApiRequest, name: str) -> Response:
        """Cancel the host's drain. The host stays disabled."""
        actions.cancel(request.caller, name)
        return Response(status=202)


class DrainPlan(NativeView):
    @endpoint(policy=policies.SHOW_DRAIN)
    def get(self, request: ApiRequest, name: str) -> Response:
        """A dry run: where each server would go, and why any cannot move."""
        return Response({"plan": drain_plans.plan(request.caller, name)})


class HostRestore(NativeView):
    @endpoint(policy=policies.DRAIN)
    def post(self, request: ApiRequest, name: str) -> Response:
        """Cancel any drain, and enable the host."""
        actions.restore(request.caller, name)
        return Response(status=204)


urlpatterns = [
    route("hosts/{name}/drain", HostDrain),
    route("hosts/{name}/drain/plan", DrainPlan),
    route("hosts/{name}/restore", HostRestore),
]
