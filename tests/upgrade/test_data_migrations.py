import pytest

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.models import Operation
from cloudsite.core.policy import SYSTEM
from compute import data_migrations as compute_migrations
from compute.data_migrations import PopulateQueuedForDelete
from compute.models import InstanceMapping
from migrations_plan.store.backfills import CHUNK
from placement import claims
from placement.actions.allocations import delete_allocations
from placement.data_migrations import CreateIncompleteConsumers
from placement.models import Consumer
from placement.store import sql
from tests.kit.operations import run_operations, run_step, unfinished
from tests.kit.waiting import eventually, race
from tests.upgrade.old_rows import marked, recordless_consumers, unmarked_server

MAPPINGS, CONSUMERS = PopulateQueuedForDelete.name, CreateIncompleteConsumers.name


@pytest.fixture(autouse=True)
def small_chunks(set_option):
    set_option(CHUNK, 3)


@pytest.fixture
def one_bad_consumer(cloud, monkeypatch):
    consumers = sorted(recordless_consumers(7))
    convert = CreateIncompleteConsumers.convert

    def choke(self, keys):
        if consumers[0] in keys:
            raise ValueError("indigestible")
        convert(self, keys)

    monkeypatch.setattr(CreateIncompleteConsumers, "convert", choke)
    return consumers[0]


@pytest.mark.parametrize("command", ["online_data_migrations", "migrate-data"])
def test_a_new_cloud_has_nothing_to_migrate(manage, command):
    ended = manage(command)
    assert (ended.status, ended.row(MAPPINGS)) == (0, [MAPPINGS, "0", "0", "0"])


def test_each_mapping_learns_from_its_cell_whether_its_server_is_deleted(manage):
    expected = {
        unmarked_server("cell1"): False,
        unmarked_server("cell0", "error"): False,
        unmarked_server("cell2", "soft-delete", "restoring"): False,
        unmarked_server("cell2", "deleted"): True,
        unmarked_server("cell1", "soft-delete"): True,
        unmarked_server("cell1", "active", "deleting"): True,
        unmarked_server("cell1", None): True,
    }
    assert manage("online_data_migrations").status == 0
    assert {server: marked(server) for server in expected} == expected


def test_a_delete_during_the_conversion_is_not_overwritten(cloud, monkeypatch):
    server, scatter = unmarked_server(), compute_migrations.scatter

    def deleted_just_after(*question):
        answer = scatter(*question)
        InstanceMapping.objects.update(queued_for_delete=True)
        return answer

    monkeypatch.setattr(compute_migrations, "scatter", deleted_just_after)
    PopulateQueuedForDelete().convert([server])
    assert marked(server) is True


def test_consumers_are_made_with_the_configured_project_and_user(manage, set_option):
    set_option(claims.INCOMPLETE_PROJECT, "lost")
    set_option(claims.INCOMPLETE_USER, "found")
    consumers = recordless_consumers(2)
    manage("online_data_migrations")
    assert set(Consumer.objects.values_list("uuid", "project_id", "user_id")) == {
        (consumer, "lost", "found") for consumer in consumers
    }


def test_reading_a_consumer_converts_it(admin):
    read, other = recordless_consumers(2)
    body = admin.at("placement 1.28").get(f"/placement/allocations/{read}", status=200).json()
    assert body["consumer_generation"] == Consumer.objects.get(pk=read).generation
    assert not Consumer.objects.filter(pk=other).exists()


def test_no_record_is_left_for_allocations_that_were_released_meanwhile(cloud):
    (consumer,) = recordless_consumers(1)

    def release():
        with transaction(CONTROL):
            delete_allocations(SYSTEM, consumer)
            released.append(True)
            eventually(lambda: sql.run("SELECT 1 FROM pg_locks WHERE NOT granted"))

    def convert():
        eventually(lambda: released)
        CreateIncompleteConsumers().convert([consumer])

    released = []
    race(release, convert)
    assert not Consumer.objects.exists()


def test_totals_add_up_over_batches_and_runs(manage):
    recordless_consumers(8)
    for _ in range(2):
        unmarked_server()
    first, second = manage("online_data_migrations", "--max-count=7"), manage("online_data_migrations")
    assert (first.status, first.row(CONSUMERS)[1:], first.row(MAPPINGS)[1:]) == (1, list("771"), list("002"))
    assert (second.status, second.row(CONSUMERS)[1:], second.row(MAPPINGS)[1:]) == (
        0,
        list("110"),
        list("220"),
    )


def test_one_bad_row_is_named_and_stops_no_other(manage, one_bad_consumer, caplog):
    server = unmarked_server()
    assert manage("online_data_migrations", "--max-count=1").status == 1
    ended = manage("online_data_migrations")
    assert (ended.status, ended.row(CONSUMERS)[1:], marked(server)) == (2, list("651"), False)
    assert one_bad_consumer in ended.output and "indigestible" in caplog.text


def test_a_migration_that_cannot_even_start_lets_the_others_run(manage, monkeypatch):
    monkeypatch.setattr(CreateIncompleteConsumers, "pending", lambda self: 1 / 0)
    server = unmarked_server()
    ended = manage("online_data_migrations")
    assert (ended.status, marked(server)) == (2, False) and "ZeroDivisionError" in ended.output


def test_a_down_cell_is_named_and_its_rows_wait(fragile_cloud, manage):
    here, there = unmarked_server("cell1"), unmarked_server("cell2")
    with fragile_cloud.outage("cell2", "frozen"):
        ended = manage("online_data_migrations")
    assert (ended.status, marked(here), marked(there)) == (2, False, None)
    assert "waiting for cell2" in ended.output
    assert manage("online_data_migrations").status == 0


@pytest.mark.parametrize("count", ["0", "-1", "many"])
def test_a_bad_max_count_is_refused(manage, count):
    assert "whole number above 0" in manage("online_data_migrations", f"--max-count={count}").output


def test_a_backfill_can_be_paused_and_taken_up_again(admin):
    def backfill():
        found = admin.get("/cloudsite/v1/upgrade", status=200).json()["upgrade"]["data_migrations"]
        return next((each["running"], each["remaining"]) for each in found if each["name"] == CONSUMERS)

    recordless_consumers(8)
    path = f"/cloudsite/v1/upgrade/backfills/{CONSUMERS}"
    admin.put(path, status=202)
    run_step(*unfinished())
    assert backfill() == (True, {"control": 5})
    admin.delete(path, status=204)
    run_operations()
    assert backfill() == (False, {"control": 5})
    admin.put(path, status=202)
    run_operations()
    assert backfill() == (False, {"control": 0})
    admin.put("/cloudsite/v1/upgrade/backfills/nonsense", status=404)


def test_a_background_backfill_reports_its_bad_rows(manage, one_bad_consumer):
    manage("upgrade", "backfill", "start", CONSUMERS)
    run_operations()
    backfill = Operation.objects.using(CONTROL).get(subject=CONSUMERS)
    assert (backfill.state, Consumer.objects.count()) == ("failed", 6) and one_bad_consumer in backfill.error
