import pytest

from compute.drivers.simulator import Effect
from compute.models import Host, SimulatedGuest
from compute.store import simulated_faults as faults
from compute.store.simulated_faults import EVERY_CALL
from compute.workflows.live_migration import TIME_LIMIT, TIMEOUT_ACTION
from placement import service as placement
from tests.kit.compute import act, check_books, compute, record, show
from tests.kit.hosts import add_host
from tests.kit.migrations import advance, latest, migrate, path_of, stall, statuses
from tests.kit.operations import run_operations, run_step, unfinished


def where(server):
    found = record(server)
    return found.status, found.host


def mark(host, **fields):
    Host.objects.using(host.cell).filter(pk=host.pk).update(**fields)


def test_a_migration_passes_through_each_status_and_ends_on_the_destination(admin, server):
    migration = migrate(admin, server)
    assert show(admin, server)["status"] == "MIGRATING"
    seen = statuses(migration)
    while work := unfinished():
        run_step(work[0])
        seen += statuses(migration)
    assert list(dict.fromkeys(seen)) == ["accepted", "queued", "preparing", "running", "completed"]
    assert where(server) == ("ACTIVE", "cell1-host2")
    assert record(server).actions.latest("pk").name == "live-migration"
    check_books()


def test_a_paused_server_arrives_paused_and_can_be_unpaused(admin, server):
    act(admin, server, "pause")
    act(admin, server, "pause", status=409)
    migrate(admin, server)
    run_operations()
    assert where(server) == ("PAUSED", "cell1-host2")
    assert (
        SimulatedGuest.objects.using("cell1").get().power
        == show(admin, server)["OS-EXT-STS:power_state"]
        == 3
    )
    act(admin, server, "unpause")
    assert SimulatedGuest.objects.using("cell1").get().power == 1
    assert where(server) == ("ACTIVE", "cell1-host2")


def test_a_named_host_is_the_destination(admin, server):
    add_host("small", vcpus=2, memory_mb=4096)
    migrate(admin, server, "small")
    run_operations()
    assert where(server) == ("ACTIVE", "small")


@pytest.mark.parametrize(
    ("host", "words"),
    [("cell2-host1", "is in cell cell2"), ("nowhere", "could not be found"), ("cell1-host1", "current host")],
)
def test_a_host_that_cannot_be_the_destination_is_refused(admin, server, host, words):
    assert words in migrate(admin, server, host, status=400).json()["badRequest"]["message"]
    assert not record(server).migrations.exists()
    check_books()


def test_only_an_idle_running_or_paused_server_on_a_live_host_can_migrate(admin, on_source, source):
    stopped, moving, stranded = on_source(3)
    act(admin, stopped, "os-stop")
    migrate(admin, moving)
    migrate(admin, stopped, status=409)
    migrate(admin, moving, status=409)
    mark(source, forced_down=True)
    migrate(admin, stranded, status=400)


def test_no_destination_is_a_refusal_before_2_34_and_an_error_after(admin, server, hosts):
    mark(hosts["cell1-host2"], disabled=True)
    assert (
        "No valid host" in migrate(admin, server, version="2.33", status=400).json()["badRequest"]["message"]
    )
    migration = migrate(admin, server, version="2.34")
    run_operations()
    assert statuses(migration) == ["error"]
    assert where(server) == ("ACTIVE", "cell1-host1")
    assert record(server).actions.latest("pk").message == "Error"
    check_books()


@pytest.mark.parametrize(
    ("version", "arguments", "status"),
    [
        ("2.24", {"block_migration": False, "disk_over_commit": False}, 202),
        ("2.24", {"block_migration": False}, 400),
        ("2.24", {"disk_over_commit": False}, 400),
        ("2.25", {"disk_over_commit": False}, 400),
        ("2.29", {"force": True}, 400),
        ("2.67", {"force": True}, 202),
        ("2.68", {"force": True}, 400),
    ],
)
def test_the_arguments_follow_the_version(admin, server, version, arguments, status):
    migrate(admin, server, "cell1-host2", version=version, status=status, **arguments)


def test_force_overrules_a_hint(admin, boot, server):
    bound = boot(admin, hints={"same_host": [server]})
    migrate(admin, bound, "cell1-host2", version="2.30", status=400)
    migrate(admin, bound, "cell1-host2", version="2.30", force=True)
    run_operations()
    assert where(bound) == ("ACTIVE", "cell1-host2")


@pytest.mark.parametrize(
    ("host", "call"),
    [
        ("cell1-host1", "start_migration"),
        ("cell1-host1", "migration"),
        ("cell1-host2", "receive"),
        ("cell1-host2", "ping"),
    ],
)
def test_a_failure_leaves_the_server_running_on_its_source(admin, server, hosts, host, call):
    faults.inject(hosts[host], call)
    migration = migrate(admin, server)
    run_operations()
    assert statuses(migration) == ["error"]
    assert "simulated" in migration.error
    assert where(server) == ("ACTIVE", "cell1-host1")
    check_books()


def test_a_guest_left_on_the_destination_is_not_taken_for_the_one_that_moves(admin, server, hosts):
    guests = SimulatedGuest.objects.using("cell1")
    stale = guests.get()
    stale.pk, stale.host, stale.hostname = None, "cell1-host2", "stale"
    stale.save(using="cell1", force_insert=True)
    migration = migrate(admin, server)
    run_operations()
    assert statuses(migration) == ["completed"]
    assert list(guests.values_list("host", "hostname")) == [("cell1-host2", record(server).hostname)]


def test_what_another_service_claimed_for_the_server_stays_with_it(admin, server):
    other = "11111111-1111-1111-1111-111111111111"
    placement.ensure_provider(other, "licences", {"CUSTOM_SEAT": placement.Stock(5)})
    placement.amend(server, placement.holding(server).owner, add={other: {"CUSTOM_SEAT": 1}})
    migrate(admin, server)
    run_operations()
    assert placement.consumers_on(other) == {server: {"CUSTOM_SEAT": 1}}
    check_books()


@pytest.mark.parametrize(
    ("action", "status", "host"),
    [("abort", "cancelled", "cell1-host1"), ("force_complete", "completed", "cell1-host2")],
)
def test_a_migration_past_its_time_limit(admin, server, source, set_option, action, status, host):
    set_option(TIME_LIMIT, 0.02)
    set_option(TIMEOUT_ACTION, action)
    stall(source)
    migration = migrate(admin, server)
    run_operations()
    assert (statuses(migration), where(server)) == ([status], ("ACTIVE", host))
    check_books()


def test_only_a_running_migration_can_be_forced_to_complete(admin, queue):
    def force(migration, status, version="2.22"):
        compute(admin, version).post(f"{path_of(migration)}/action", {"force_complete": None}, status=status)

    force(queue[0], 404, "2.21")
    force(queue[1], 400)
    force(queue[0], 202)
    advance()
    assert statuses(*queue) == ["completed", "running", "queued"]
    assert record(queue[0].server_id).actions.latest("pk").name == "live_migration_force_complete"
    force(queue[0], 409)


def test_a_source_that_goes_down_fails_its_whole_queue(queue, source):
    faults.inject(source, EVERY_CALL, Effect.UNREACHABLE)
    run_step(unfinished(step="watch")[0])
    assert statuses(*queue) == ["running", "queued", "queued"]  # It may only be slow.
    mark(source, unreachable_since="2026-01-01T00:00Z")
    run_operations()
    assert statuses(*queue) == ["error"] * 3
    assert {where(each.server_id) for each in queue} == {("ACTIVE", "cell1-host1")}
    check_books()


def test_a_guest_that_arrived_just_before_its_source_died_is_not_lost(admin, server, source):
    stall(source)
    migration = migrate(admin, server)
    advance()
    SimulatedGuest.objects.using("cell1").update(host="cell1-host2", migration_started_at=None)
    faults.inject(source, EVERY_CALL, Effect.UNREACHABLE)
    mark(source, unreachable_since="2026-01-01T00:00Z")
    run_operations()
    assert (statuses(migration), where(server)) == (["completed"], ("ACTIVE", "cell1-host2"))
    check_books()


def test_a_destination_that_goes_down_fails_the_migration(queue, hosts):
    faults.inject(hosts["cell1-host2"], EVERY_CALL, Effect.UNREACHABLE)
    mark(hosts["cell1-host2"], unreachable_since="2026-01-01T00:00Z")
    run_operations()
    assert statuses(*queue) == ["error"] * 3
    check_books()


def test_a_running_migration_shows_its_progress(admin, queue):
    running, waiting = (
        compute(admin).get(path_of(each), status=200).json()["migration"] for each in queue[:2]
    )
    assert running["memory_total_bytes"] == 512 << 20
    assert running["memory_processed_bytes"] + running["memory_remaining_bytes"] == 512 << 20
    assert (waiting["status"], waiting["dest_compute"], waiting["disk_total_bytes"]) == (
        "queued",
        "cell1-host2",
        None,
    )
    server = queue[1].server_id
    assert compute(admin).get(f"/servers/{server}/migrations").json() == {"migrations": [waiting]}
    assert 0 < show(admin, queue[0].server_id)["progress"] < 100


def test_a_migration_that_has_ended_is_only_in_the_history(admin, server):
    migrate(admin, server)
    run_operations()
    assert compute(admin).get(f"/servers/{server}/migrations").json() == {"migrations": []}
    compute(admin).get(path_of(latest(server)), status=404)
    compute(admin, "2.22").get(f"/servers/{server}/migrations", status=404)


def test_a_wrong_state_is_named_before_a_host_in_another_cell(admin, server):
    act(admin, server, "suspend")
    assert "suspended" in migrate(admin, server, "cell2-host1", status=409).content.decode()
