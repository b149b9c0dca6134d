"""Operations and the fleet, in Cloudsite's own API."""

from cloudsite.core import policies
from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, route
from cloudsite.core.operations import oversight


class Operations(NativeView):
    """The newest 100 operations. Filter by `condition`, and by `about`: a request id, subject or kind."""

    @endpoint(policy=policies.LIST_OPERATIONS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        condition, about = (request.query_params.get(name, "") for name in ("condition", "about"))
        if condition:
            request.choice("condition", list(oversight.Condition))
        return Response({"operations": oversight.search(request.caller, condition=condition, about=about)})


class OneOperation(NativeView):
    """One operation, and why it cannot be retried or cancelled."""

    @endpoint(policy=policies.LIST_OPERATIONS)
    def get(self, request: ApiRequest, operation_id: str) -> Response:
        return Response({"operation": oversight.find(request.caller, operation_id)})


class Retry(NativeView):
    """Have waiting work try now, or start failed work afresh where that is safe."""

    @endpoint(policy=policies.RETRY_OPERATION, status=202)
    def post(self, request: ApiRequest, operation_id: str) -> None:
        oversight.retry(request.caller, operation_id)


class Cancel(NativeView):
    """Have work undone after its current step."""

    @endpoint(policy=policies.CANCEL_OPERATION, status=202)
    def post(self, request: ApiRequest, operation_id: str) -> None:
        oversight.cancel(request.caller, operation_id)


class Processes(NativeView):
    """The workers and API processes, with their releases and heartbeats."""

    @endpoint(policy=policies.LIST_OPERATIONS)
    def get(self, request: ApiRequest) -> Response:
        return Response({"processes": oversight.processes(request.caller)})


urlpatterns = [
    route("operations", Operations),
    route("operations/{operation_id}", OneOperation),
    route("operations/{operation_id}/retry", Retry),
    route("operations/{operation_id}/cancel", Cancel),
    route("processes", Processes),
]
