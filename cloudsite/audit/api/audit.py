from dataclasses import asdict

from cloudsite.audit import policies
from cloudsite.audit.actions.repairs import repair
from cloudsite.audit.queries.report import audit
from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import wrapped

MOST_AT_ONCE = 1000
_IDS = {"type": "array", "items": {"type": "string", "pattern": "^[0-9a-f]{16}$"}, "maxItems": MOST_AT_ONCE}
REPAIR = Schema(wrapped("findings", _IDS))


class Audit(NativeView):
    """Compare the books with each other and with the hypervisors. It changes nothing."""

    @endpoint(policy=policies.READ)
    def get(self, request: ApiRequest) -> Response:
        return Response({"audit": asdict(audit(request.caller))})


class Repairs(NativeView):
    """Repair an audit's findings, by their ids."""

    @endpoint(policy=policies.REPAIR, body=REPAIR)
    def post(self, request: ApiRequest) -> Response:
        return Response({"repairs": repair(request.caller, request.json(REPAIR)["findings"])})


urlpatterns = [route("audit", Audit), route("audit/repairs", Repairs)]
