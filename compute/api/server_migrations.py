"""`/servers/{id}/migrations`: a server's live migration in progress."""

from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.schemas import wrapped
from compute import versions
from compute.actions import live_migrations
from compute.api.migrations import shared_fields
from compute.api.server_bodies import Body
from compute.api.service import ComputeView, server_owner
from compute.models import Migration
from compute.policies import migrations as policies
from compute.queries import migrations

FORCE_COMPLETE = Schema(wrapped("force_complete", {"type": "null"}))

_FIGURES = [f"{what}_{part}" for what in ("memory", "disk") for part in ("total", "processed", "remaining")]


class ServerMigrations(ComputeView):
    @endpoint(policy=policies.LIST, target=server_owner, since=versions.SERVER_MIGRATIONS)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's live migrations in progress, queued ones too."""
        found = migrations.of_server(request.caller, server_id)
        return Response({"migrations": [_with_progress(request, migration) for migration in found]})


class OneMigration(ComputeView):
    @endpoint(policy=policies.SHOW, target=server_owner, since=versions.SERVER_MIGRATIONS)
    def get(self, request: ApiRequest, server_id: str, migration_id: str) -> Response:
        """Show a live migration's progress."""
        migration = migrations.show(request.caller, server_id, migration_id)
        return Response({"migration": _with_progress(request, migration)})

    @endpoint(policy=policies.ABORT, target=server_owner, since=versions.ABORT_LIVE_MIGRATION)
    def delete(self, request: ApiRequest, server_id: str, migration_id: str) -> Response:
        """Abort a live migration."""
        queued_too = request.microversion >= versions.ABORT_QUEUED_MIGRATION
        live_migrations.abort(request.caller, server_id, migration_id, queued_too=queued_too)
        return Response(status=202)


class MigrationAction(ComputeView):
    @endpoint(
        policy=policies.FORCE_COMPLETE,
        target=server_owner,
        since=versions.FORCE_COMPLETE_MIGRATION,
        body=FORCE_COMPLETE,
    )
    def post(self, request: ApiRequest, server_id: str, migration_id: str) -> Response:
        """Force a running live migration to complete."""
        request.json(FORCE_COMPLETE)
        live_migrations.force_complete(request.caller, server_id, migration_id)
        return Response(status=202)


def _with_progress(request: ApiRequest, migration: Migration) -> Body:
    figures = {f"{name}_bytes": getattr(migration, name) for name in _FIGURES}
    return shared_fields(request, migration) | {"server_uuid": migration.server_id, **figures}


urlpatterns = [
    route("servers/{server_id}/migrations", ServerMigrations),
    route("servers/{server_id}/migrations/{migration_id}", OneMigration),
    route("servers/{server_id}/migrations/{migration_id}/action", MigrationAction),
]
