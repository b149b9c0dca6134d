"""The queues of live migrations, in Cloudsite's own API."""

from collections.abc import Iterable

from cloudsite.core.http import ApiRequest, NativeView, Response, endpoint, route
from compute.actions import live_migrations
from compute.models import Migration
from compute.policies import migrations as policies
from compute.queries import migration_queues


class Queues(NativeView):
    @endpoint(policy=policies.SHOW_QUEUES)
    def get(self, request: ApiRequest) -> Response:
        """Each host's live migrations, with their positions, what they wait for, and their progress."""
        return Response({"queues": migration_queues.every(request.caller)})

    @endpoint(policy=policies.ABORT_QUEUED)
    def delete(self, request: ApiRequest) -> Response:
        """Abort every live migration that has not begun to run."""
        return _aborted(live_migrations.abort_queued(request.caller))


class OneQueue(NativeView):
    @endpoint(policy=policies.SHOW_QUEUES)
    def get(self, request: ApiRequest, host: str) -> Response:
        """The live migrations that leave one host."""
        return Response({"queue": migration_queues.of_host(request.caller, host)})

    @endpoint(policy=policies.ABORT_QUEUED)
    def delete(self, request: ApiRequest, host: str) -> Response:
        """Abort those of one host that have not begun to run."""
        return _aborted(live_migrations.abort_queued(request.caller, host))


def _aborted(migrations: Iterable[Migration]) -> Response:
    listed = [
        {"id": each.pk, "uuid": each.uuid, "server_id": each.server_id, "host": each.source}
        for each in migrations
    ]
    return Response({"aborted": listed}, status=202)


urlpatterns = [
    route("migration-queues", Queues),
    route("migration-queues/{host}", OneQueue),
]
