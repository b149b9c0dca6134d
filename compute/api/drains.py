"""Drain and restore a host, and follow its queue of live migrations, in Cloudsite's own API."""

from collections.abc import Iterable

from cloudsite.core.http import ApiRequest, NativeView, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import NAME
from cloudsite.core.http.schemas import object_of, wrapped
from compute.actions import drains as actions
from compute.actions import live_migrations
from compute.models import Migration
from compute.policies import migrations as policies
from compute.queries import drains, migration_queues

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

    @endpoint(policy=policies.DRAIN, status=202)
    def delete(self, request: ApiRequest, name: str) -> None:
        """Cancel the host's drain. The host stays disabled."""
        actions.cancel(request.caller, name)


class DrainPlan(NativeView):
    @endpoint(policy=policies.SHOW_DRAIN)
    def get(self, request: ApiRequest, name: str) -> Response:
        """A dry run: where each server would go, and why any cannot move."""
        return Response({"plan": drains.plan(request.caller, name)})


class HostRestore(NativeView):
    @endpoint(policy=policies.DRAIN)
    def post(self, request: ApiRequest, name: str) -> None:
        """Cancel any drain, and enable the host. A fenced one is first powered on and rid of stale guests."""
        actions.restore(request.caller, name)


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
    route("hosts/{name}/drain", HostDrain),
    route("hosts/{name}/drain/plan", DrainPlan),
    route("hosts/{name}/restore", HostRestore),
    route("migration-queues", Queues),
    route("migration-queues/{host}", OneQueue),
]
