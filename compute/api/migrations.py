"""`os-migrations`: every move of every server."""

from collections.abc import Mapping

from django.db.models import Q

from cloudsite.core.errors import InvalidField
from cloudsite.core.http import ApiRequest, Response, endpoint, route
from cloudsite.core.http.schemas import looks_like_uuid
from compute import versions
from compute.api.parameters import as_boolean
from compute.api.server_bodies import Body
from compute.api.server_searches import changes
from compute.api.service import ComputeView, links, next_link, precise_time, refuse_unknown_parameters
from compute.models import Migration, MigrationType
from compute.policies import migrations as policies
from compute.queries import migrations
from compute.store.migrations import IN_PROGRESS

_COLUMNS = {"status": "status", "source_compute": "source", "migration_type": "type"}
_PARAMETERS = {
    versions.BASE: [*_COLUMNS, "host", "instance_uuid", "hidden"],
    versions.MIGRATION_PAGING: ["limit", "marker", "changes-since"],
    versions.CHANGES_BEFORE: ["changes-before"],
    versions.MIGRATION_OWNERS: ["user_id", "project_id"],
}


class Migrations(ComputeView):
    @endpoint(policy=policies.LIST_ALL)
    def get(self, request: ApiRequest) -> Response:
        """List migrations, resizes and evacuations, newest first."""
        version, conditions = request.microversion, _conditions(request)
        limit = marker = None
        if version >= versions.MIGRATION_PAGING:
            limit, marker = request.page_size(), request.query.get("marker")
        found = migrations.page(request.caller, conditions, marker=marker, limit=limit)
        flavors = migrations.flavor_numbers(found)
        body: Body = {"migrations": [_listed(request, migration, flavors) for migration in found]}
        if len(found) == limit:
            body["migrations_links"] = next_link(request, found[-1].uuid)
        return Response(body)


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


def _conditions(request: ApiRequest) -> list[Q]:
    version, query = request.microversion, request.query
    known = [name for since, names in _PARAMETERS.items() if version >= since for name in names]
    refuse_unknown_parameters(request, *known, since=versions.MIGRATION_PAGING)
    columns = _COLUMNS | {name: name for name in _PARAMETERS[versions.MIGRATION_OWNERS] if name in known}
    conditions = [Q((column, query[name])) for name, column in columns.items() if name in query]
    if "host" in query:
        conditions.append(Q(source=query["host"]) | Q(destination=query["host"]))
    if (server := query.get("instance_uuid")) is not None:
        if not looks_like_uuid(server):
            raise InvalidField("instance_uuid", "It must be a UUID.")
        conditions.append(Q(server_id=server))
    if as_boolean(query.get("hidden")):  # Nova hides some of its own records. No migration here is hidden.
        conditions.append(Q(pk__in=[]))
    return [*conditions, *changes(request)] if version >= versions.MIGRATION_PAGING else conditions


urlpatterns = [route("os-migrations", Migrations)]
