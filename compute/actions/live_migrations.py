"""Queue a live migration, take it back, or force it to complete."""

from collections.abc import Collection
from uuid import UUID

from cloudsite.core.db import transaction
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from compute import states
from compute.actions.lifecycle import changing
from compute.models import Host, Migration, MigrationStatus, MigrationType, Server
from compute.policies import migrations as policies
from compute.queries import hosts, migrations, servers
from compute.states import Task
from compute.store import migration_queue
from compute.store.action_log import log_action
from compute.store.migrations import IN_PROGRESS, live_in, update_migration
from compute.workflows import destinations
from compute.workflows.live_migration import LiveMigrate, enqueue, take_back, take_back_all
from compute.workflows.server import require_state


def migrate(
    caller: Caller,
    server_id: str,
    host: str | None = None,
    *,
    forced: bool = False,
    check_first: bool = False,
) -> Migration:
    """With `check_first`, the lack of a destination is a refusal here and not the migration's error."""
    found = servers.get(caller, server_id, policies.MIGRATE_LIVE)
    cell, wanted = found.cell, destinations.DestinationRequest(host, forced=forced)
    _require_movable(cell, found, wanted)  # As in Nova, a wrong state is named before a wrong host.
    if host:
        destinations.require_host_in(cell, host)
    if check_first:
        destinations.choose(found.uuid, str(found.host), wanted, live=True)
    with changing(caller, server_id, policies.MIGRATE_LIVE) as server:
        _require_movable(cell, server, wanted)
        return enqueue(caller, server, wanted)


def abort(caller: Caller, server_id: str, migration_id: str, *, queued_too: bool = True) -> None:
    """Stop a live migration. The server stays on its source, unless its guest arrives first."""
    too_old = _has_only_old_workers(servers.locate(caller, server_id, policies.ABORT).cell)
    with changing(caller, server_id, policies.ABORT) as server:
        migration = _in_progress(server, migration_id, "abort live migration")
        if migration.status != MigrationStatus.RUNNING:
            refusal = f"Migration {migration.pk} state of instance {server.uuid} is {migration.status}."
            if not queued_too:
                raise BadRequest(f"{refusal} Aborting one that is not running needs microversion 2.65.")
            if too_old:
                raise BadRequest(
                    f"{refusal} The worker of its host is too old to abort it. Upgrade it first."
                )
        take_back(caller, server, migration)


def abort_queued(
    caller: Caller, host: str | None = None, *, only: Collection[UUID] | None = None
) -> list[Migration]:
    """Cancel all that have not begun to run, on one source or in every cell that answers. Returns them.

    `only` spares those whose UUIDs it lacks.
    """
    caller.require(policies.ABORT_QUEUED)
    which = {} if only is None else {"uuid__in": only}
    if host:
        cell = hosts.mapping_named(host).cell
        return _empty_queues(caller, cell, source=host, **which)
    busy = scatter(hosts.cells_with_hosts(), lambda cell: live_in(cell).exists()).available()
    return [each for cell in busy if busy[cell] for each in _empty_queues(caller, cell, **which)]


def force_complete(caller: Caller, server_id: str, migration_id: str) -> None:
    """Switch to post-copy if that is allowed. If not, pause the guest for as long as its migration needs."""
    with changing(caller, server_id, policies.FORCE_COMPLETE) as server:
        migration = _in_progress(server, migration_id, "force_complete")
        if migration.error:
            raise Conflict(f"Migration {migration.pk} is being aborted, so it cannot be forced to complete.")
        if not update_migration(migration, only_from=(MigrationStatus.RUNNING,), forced=True):
            raise BadRequest(
                f"Migration {migration.pk} state of instance {server.uuid} is {migration.status}. "
                "Only one that is running can be forced to complete."
            )
        log_action(caller, server, "live_migration_force_complete")
        operations.wake(server.cell, kind=LiveMigrate.kind, subject=str(server.uuid))


def _empty_queues(caller: Caller, cell: str, **which: object) -> list[Migration]:
    with transaction(cell):
        return take_back_all(caller, live_in(cell).filter(status__in=migration_queue.NOT_BEGUN, **which))


def _require_movable(cell: str, server: Server, wanted: destinations.DestinationRequest) -> None:
    require_state(server, states.LIVE_MIGRATE)
    if wanted.host == server.host:
        raise BadRequest(f"Unable to migrate instance ({server.uuid}) to current host ({server.host}).")
    if Host.objects.using(cell).get(name=str(server.host)).is_down:
        raise BadRequest(
            f"Compute service of {server.host} is unavailable at this time. Evacuate the server."
        )


def _in_progress(server: Server, migration_id: str, action: str) -> Migration:
    migration = migrations.find(server.cell, server, migration_id)
    if server.task != Task.MIGRATING:
        raise Conflict(f"Cannot '{action}' instance {server.uuid} while it is in task_state {server.task}")
    if migration.type != MigrationType.LIVE or migration.status not in IN_PROGRESS:
        raise Conflict(f"Migration {migration.pk} of instance {server.uuid} is already {migration.status}.")
    return migration


def _has_only_old_workers(cell: str) -> bool:
    """As after going back a release: none of them would give the destination's claim back."""
    workers = members.current().workers(cell)
    return bool(workers) and not any(LiveMigrate.kind in worker.kinds for worker in workers)
