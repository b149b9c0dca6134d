"""Queue a live migration, take it back, or force it to complete."""

from dataclasses import asdict

from django.db.models import QuerySet

from cloudsite.core.db import transaction
from cloudsite.core.db.scatter import scatter
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from compute import migration_queue, moves, states
from compute.actions.lifecycle import begin, changing, log_action, require_state
from compute.models import Host, Migration, MigrationStatus, MigrationType, Server
from compute.policies import migrations as policies
from compute.queries import hosts, migrations, servers
from compute.states import Task
from compute.workflows.live_migration import LiveMigrate

ABORTED = migration_queue.ABORTED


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
    cell, wish = found.cell, moves.Wish(host, forced=forced)
    _require_movable(cell, found, wish)  # As in Nova, a wrong state is named before a wrong host.
    if host:
        moves.require_host_in(cell, host)
    if check_first:
        moves.choose(found.uuid, str(found.host), wish)
    with changing(caller, server_id, policies.MIGRATE_LIVE) as server:
        _require_movable(cell, server, wish)
        return enqueue(caller, server, wish)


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
        _take_back(caller, server, migration)


def abort_queued(caller: Caller, host: str | None = None) -> list[Migration]:
    """Cancel all that have not begun to run, on one source or in every cell that answers. Returns them."""
    caller.require(policies.ABORT_QUEUED)
    if host:
        cell = hosts.mapping_named(host).cell
        return _empty_queues(caller, cell, source=host)
    busy = scatter(hosts.cells_with_hosts(), lambda cell: migrations.live_in(cell).exists()).available()
    return [each for cell in busy if busy[cell] for each in _empty_queues(caller, cell)]


def force_complete(caller: Caller, server_id: str, migration_id: str) -> None:
    """Pause the guest for as long as its migration needs."""
    with changing(caller, server_id, policies.FORCE_COMPLETE) as server:
        migration = _in_progress(server, migration_id, "force_complete")
        if migration.error:
            raise Conflict(f"Migration {migration.pk} is being aborted, so it cannot be forced to complete.")
        if not migration.change(only_from=(MigrationStatus.RUNNING,), forced=True):
            raise BadRequest(
                f"Migration {migration.pk} state of instance {server.uuid} is {migration.status}. "
                "Only one that is running can be forced to complete."
            )
        log_action(caller, server, "live_migration_force_complete")
        operations.wake(server.cell, kind=LiveMigrate.kind, subject=str(server.uuid))


def enqueue(caller: Caller, server: Server, wish: moves.Wish) -> Migration:
    """For a caller that has authorised, and holds the server's row."""
    migration = moves.record(caller, server, MigrationType.LIVE)
    begin(caller, server, LiveMigrate, {"migration": migration.pk, "wish": asdict(wish)}, lane="")
    return migration


def take_back_all(caller: Caller, which: QuerySet[Migration]) -> list[Migration]:
    """For a caller that has authorised. In its one transaction, no migration's end lets the next start."""
    theirs = Server.objects.filter(uuid__in=which.values("server_id"))
    held = {server.uuid: server for server in theirs.select_for_update().order_by("uuid")}
    aborted = list(which.filter(server_id__in=held).select_for_update())
    for migration in aborted:
        _take_back(caller, held[migration.server_id], migration)
    return aborted


def _take_back(caller: Caller, server: Server, migration: Migration) -> None:
    migration_queue.withdraw(migration, ABORTED)
    log_action(caller, server, migration_queue.ABORT_ACTION)


def _empty_queues(caller: Caller, cell: str, **which: str) -> list[Migration]:
    with transaction(cell):
        return take_back_all(
            caller, migrations.live_in(cell).filter(status__in=migration_queue.NOT_BEGUN, **which)
        )


def _require_movable(cell: str, server: Server, wish: moves.Wish) -> None:
    require_state(server, states.LIVE_MIGRATE)
    if wish.host == server.host:
        raise BadRequest(f"Unable to migrate instance ({server.uuid}) to current host ({server.host}).")
    if Host.objects.using(cell).get(name=str(server.host)).is_down:
        raise BadRequest(
            f"Compute service of {server.host} is unavailable at this time. Evacuate the server."
        )


def _in_progress(server: Server, migration_id: str, action: str) -> Migration:
    migration = migrations.find(server.cell, server, migration_id)
    if server.task != Task.MIGRATING:
        raise Conflict(f"Cannot '{action}' instance {server.uuid} while it is in task_state {server.task}")
    if migration.type != MigrationType.LIVE or migration.status not in migrations.IN_PROGRESS:
        raise Conflict(f"Migration {migration.pk} of instance {server.uuid} is already {migration.status}.")
    return migration


def _has_only_old_workers(cell: str) -> bool:
    """As after going back a release: none of them would give the destination's claim back."""
    workers = members.current().workers(cell)
    return bool(workers) and not any(LiveMigrate.kind in worker.kinds for worker in workers)
