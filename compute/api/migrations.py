"""`os-migrations`, every move of every server, and `/servers/{id}/migrations`, those in progress."""

from collections.abc import Mapping

from cloudsite.core.db.filters import Parameters
from cloudsite.core.db.pages import Page
from cloudsite.core.http import ApiRequest, Response, Schema, endpoint, route
from cloudsite.core.http.parameters import as_boolean
from cloudsite.core.http.schemas import wrapped
from cloudsite.core.values import precise_time
from compute import versions
from compute.actions import live_migrations
from compute.api.server_bodies import Body
from compute.api.server_searches import changes
from compute.api.service import PAGER, ComputeView, links, refuse_unknown_parameters, server_owner
from compute.models import Migration, MigrationType
from compute.policies import migrations as policies
from compute.queries import migrations
from compute.store.migrations import IN_PROGRESS

_PARAMETERS = {
    versions.BASE: ["status", "source_compute", "migration_type", "host", "instance_uuid", "hidden"],
    versions.MIGRATION_PAGING: ["limit", "marker", "changes-since"],
    versions.CHANGES_BEFORE: ["changes-before"],
    versions.MIGRATION_OWNERS: ["user_id", "project_id"],
}
FORCE_COMPLETE = Schema(wrapped("force_complete", {"type": "null"}))
_FIGURES = [f"{what}_{part}" for what in ("memory", "disk") for part in ("total", "processed", "remaining")]


class Migrations(ComputeView):
    @endpoint(policy=policies.LIST_ALL)
    def get(self, request: ApiRequest) -> Response:
        """List migrations, resizes and evacuations, newest first."""
        conditions = [migrations.matching(_filters(request))]
        if request.microversion >= versions.MIGRATION_PAGING:
            conditions += changes(request)
        paging = PAGER.read(request, since=versions.MIGRATION_PAGING)
        found = migrations.page(request.caller, conditions, marker=paging.marker, limit=paging.limit)
        flavors = migrations.flavor_numbers(found)
        shown = [_listed(request, migration, flavors) for migration in found]
        page = Page.cut_at(paging.limit, found)
        return PAGER.reply(request, "migrations", shown, page, lambda each: each.uuid)


def shared_fields(request: ApiRequest, migration: Migration) -> Body:
    """What this list and a server's own migrations both show."""
    body: Body = {
        "id": migration.pk,
        "status": migration.status,
        "source_compute": migration.source,
        "source_node": migration.source,
        "dest_compute": migration.destination,
        "dest_node": migration.destination,
        "dest_host": migration.destination,
        "created_at": precise_time(migration.created_at),
        "updated_at": precise_time(migration.updated_at),
    }
    if request.microversion >= versions.MIGRATION_PAGING:
        body["uuid"] = migration.uuid
    if request.microversion >= versions.MIGRATION_OWNERS:
        body |= {"user_id": migration.user_id, "project_id": migration.project_id}
    return body


def _listed(request: ApiRequest, migration: Migration, flavors: Mapping[str, int]) -> Body:
    body = shared_fields(request, migration) | {
        "instance_uuid": migration.server_id,
        "old_instance_type_id": flavors.get(migration.old_flavor["flavorid"]),
        "new_instance_type_id": flavors.get(migration.new_flavor["flavorid"]),
    }
    if request.microversion >= versions.SERVER_MIGRATIONS:
        body["migration_type"] = migration.type
        if migration.type == MigrationType.LIVE and migration.status in IN_PROGRESS:
            body["links"] = links(request, f"servers/{migration.server_id}/migrations", migration.pk)
    return body


def _filters(request: ApiRequest) -> Parameters:
    known = [name for since, names in _PARAMETERS.items() if request.microversion >= since for name in names]
    refuse_unknown_parameters(request, *known, since=versions.MIGRATION_PAGING)
    asked = {name: texts for name, texts in request.query.lists() if name in known}
    if not as_boolean(request.query.get("hidden")):
        asked.pop("hidden", None)
    return asked.items()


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

    @endpoint(policy=policies.ABORT, target=server_owner, since=versions.ABORT_LIVE_MIGRATION, status=202)
    def delete(self, request: ApiRequest, server_id: str, migration_id: str) -> None:
        """Abort a live migration."""
        queued_too = request.microversion >= versions.ABORT_QUEUED_MIGRATION
        live_migrations.abort(request.caller, server_id, migration_id, queued_too=queued_too)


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
    route("os-migrations", Migrations),
    route("servers/{server_id}/migrations", ServerMigrations),
    route("servers/{server_id}/migrations/{migration_id}", OneMigration),
    route("servers/{server_id}/migrations/{migration_id}/action", MigrationAction),
]
