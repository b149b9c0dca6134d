from compute.actions import drains
from compute.drivers.simulator import MIGRATION_SECONDS
from compute.queries.drains import latest
from compute.store import simulated_faults as faults
from compute.store.migrations import update_migration
from compute.workflows.live_migration import PERMIT_POST_COPY
from tests.kit.compute import act, compute, delete, record
from tests.kit.crashes import OutOfTime, scenario
from tests.kit.migrations import migrate, path_of, statuses


@scenario("compute.pause", "compute.unpause")
def pause_and_unpause(member, boot):
    pausing, waking = boot(member), boot(member)
    act(member, waking, "pause")
    act(member, pausing, "pause", run=False)
    act(member, waking, "unpause", run=False)
    yield
    assert [record(pausing).status, record(waking).status] == ["PAUSED", "ACTIVE"]


@scenario("compute.live_migrate")
def migrations_queue_complete_and_fail(admin, boot, hosts, set_option):
    set_option(MIGRATION_SECONDS, 0)
    servers = [boot(admin, host=f"cell{cell}-host1") for cell in (1, 1, 2)]
    faults.inject(hosts["cell2-host1"], "migration")
    migrations = [migrate(admin, server) for server in servers]
    yield
    assert statuses(*migrations) == ["completed", "completed", "error"]
    assert [record(server).host for server in servers] == ["cell1-host2", "cell1-host2", "cell2-host1"]


@scenario("compute.live_migrate")
def abort_in_mid_migration(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 0)
    migration = migrate(admin, boot(admin))
    yield lambda: compute(admin).delete(path_of(migration))
    migration.refresh_from_db()
    ends_on = {"completed": migration.destination, "cancelled": migration.source}
    assert record(migration.server_id).host == ends_on[migration.status]
    delete(admin, migration.server_id)


@scenario("compute.live_migrate", "compute.delete")
def delete_in_mid_migration(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 0)
    server = boot(admin)
    migrate(admin, server)
    yield lambda: delete(admin, server, run=False)
    assert record(server).state == "deleted"


@scenario("compute.drain", "compute.cold_migrate")
def drain_a_host(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 0)
    servers = [boot(admin, host="cell1-host1") for _ in range(2)]
    act(admin, servers[0], "os-stop")
    drains.drain(admin.caller, "cell1-host1")
    try:
        yield
    except OutOfTime:
        assert latest(admin.caller, "cell1-host1").status == "incomplete"
        assert [record(each).host for each in servers] == ["cell1-host1", "cell1-host2"]
        drains.restore(admin.caller, "cell1-host1")
        delete(admin, servers[0])
        raise
    assert latest(admin.caller, "cell1-host1").status == "drained"
    assert [(record(each).host, record(each).migrations.count()) for each in servers] == [
        ("cell1-host2", 1)
    ] * 2


@scenario("compute.drain")
def restore_in_mid_drain(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 0)
    server = boot(admin, host="cell1-host1")
    drains.drain(admin.caller, "cell1-host1")
    yield lambda: drains.restore(admin.caller, "cell1-host1")
    assert latest(admin.caller, "cell1-host1").status in ("cancelled", "drained")
    assert record(server).status == "ACTIVE"


@scenario("compute.live_migrate", "compute.delete", extended=True)
def delete_in_mid_post_copy(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 3600)
    set_option(PERMIT_POST_COPY, True)
    server = boot(admin)
    update_migration(migrate(admin, server), forced=True)
    yield lambda: delete(admin, server, run=False)
    assert record(server).state == "deleted"


@scenario("compute.live_migrate", extended=True)
def abort_in_mid_post_copy(admin, boot, set_option):
    set_option(MIGRATION_SECONDS, 3600)
    set_option(PERMIT_POST_COPY, True)
    update_migration(migration := migrate(admin, boot(admin)), forced=True)
    yield lambda: compute(admin).delete(path_of(migration))
    migration.refresh_from_db()
    assert migration.status == ("completed" if migration.post_copy else "cancelled")
    assert record(migration.server_id).status == "ACTIVE"
    delete(admin, migration.server_id)
