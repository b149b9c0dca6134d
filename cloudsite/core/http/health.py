from django.db import connections

from cloudsite.core.db import CONTROL, breaker, cells
from cloudsite.core.db.deadlines import CELL_TIMEOUT, deadline
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.http import ApiRequest, NativeView, Response


class Health(NativeView):
    """Whether this process can serve: 200 while the control database answers, even with cells down."""

    public = True
    throttle_classes = ()  # A balancer takes a refusal for a dead node.

    def get(self, request: ApiRequest) -> Response:
        with deadline(CELL_TIMEOUT.value):
            with connections[CONTROL].cursor() as cursor:
                cursor.execute("SELECT 1")
            degraded = any(breaker.down_since(cell) for cell in cells.names())
        return Response({"status": "degraded" if degraded else "ok", "release": RELEASE})
