from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, route
from migrations_plan import policies
from migrations_plan.actions import backfills
from migrations_plan.queries.status import status


class Upgrade(NativeView):
    @endpoint(policy=policies.SHOW)
    def get(self, request: ApiRequest) -> Response:
        """Each process's release, each database's schema and remaining rows, and the next safe step."""
        return Response({"upgrade": status(request.caller)})


class Backfill(NativeView):
    @endpoint(policy=policies.MIGRATE_DATA, status=202)
    def put(self, request: ApiRequest, name: str) -> None:
        """Have the workers run a data migration in the background."""
        backfills.start(request.caller, name)

    @endpoint(policy=policies.MIGRATE_DATA)
    def delete(self, request: ApiRequest, name: str) -> None:
        """Pause a background data migration."""
        backfills.pause(request.caller, name)


urlpatterns = [route("upgrade", Upgrade), route("upgrade/backfills/{name}", Backfill)]
