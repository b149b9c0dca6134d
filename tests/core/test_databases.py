"""The router, the transaction guard, deadlines, the breaker and scatter-gather, on real PostgreSQL."""

import threading
from contextlib import ExitStack, suppress

import psutil
import pytest
from django.db import ProgrammingError, connections, models
from django.utils import timezone

from cloudsite.core import context
from cloudsite.core.db import (
    CONTROL,
    DatabaseUnavailable,
    InCell,
    breaker,
    cells,
    current_cell,
    lock,
    new_cells,
    on_commit,
    outside_transaction,
    transaction,
    using_cell,
)
from cloudsite.core.db.deadlines import deadline
from cloudsite.core.db.errors import NoCellSelected, TransactionCrossed, TransactionDoomed
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.router import CellRouter
from cloudsite.core.db.scatter import SKIP_DOWN_CELLS, scatter
from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.models import Cell, CloudRelease, Operation
from tests.kit.waiting import eventually, race

each_outage = pytest.mark.parametrize("how", ["stopped", "frozen"])


def ask(cell, sql="SELECT current_database()"):
    with connections[cell].cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def test_a_cell_model_needs_a_cell(cloud):
    with pytest.raises(NoCellSelected):
        CellRouter().db_for_read(InCell)
    with pytest.raises(NoCellSelected):
        Operation.objects.count()
    with using_cell("cell1"):
        assert (CellRouter().db_for_read(InCell), CellRouter().db_for_read(Cell)) == ("cell1", CONTROL)


def test_a_cell_has_no_control_tables(cloud):
    tables = connections["cell1"].introspection.table_names()
    assert Operation._meta.db_table in tables and Cell._meta.db_table not in tables


@pytest.mark.parametrize(
    "reach",
    [lambda: Cell.objects.count(), lambda: ask("cell2"), lambda: outside_transaction("A driver call")],
)
def test_a_transaction_cannot_reach_outside_its_database(cloud, reach):
    with pytest.raises(TransactionCrossed), transaction("cell1"):
        reach()


def test_a_transaction_that_a_caught_error_doomed_never_seems_to_commit(cloud):
    def try_and_go_on(savepoint):
        with transaction(CONTROL):
            Cell.objects.filter(name="cell2").update(disabled=True)
            with suppress(LookupError), transaction(CONTROL, savepoint=savepoint):
                raise LookupError("A refusal that the caller expects.")

    with pytest.raises(TransactionDoomed):
        try_and_go_on(savepoint=False)
    assert not Cell.objects.get(name="cell2").disabled
    try_and_go_on(savepoint=True)
    assert Cell.objects.get(name="cell2").disabled


def test_a_named_lock_serialises_its_holders(cloud):
    def count():
        with transaction(CONTROL):
            lock("counter")
            CloudRelease.objects.update(expanded=CloudRelease.objects.get().expanded + 1)

    before = CloudRelease.objects.get().expanded
    race(*[count] * 8)
    assert CloudRelease.objects.get().expanded == before + 8


@each_outage
def test_an_open_connection_gives_up_on_a_down_cell_and_recovers(fragile_cloud, how):
    ask("cell2")
    with fragile_cloud.outage("cell2", how):
        with pytest.raises(DatabaseUnavailable, match="Cell cell2 is down") as failure:
            ask("cell2")
        assert failure.value.timed_out == (how == "frozen")
        eventually(lambda: breaker.down_since("cell2"))
    assert ask("cell2") == "cell2"


@each_outage
def test_a_commit_into_a_down_cell_is_reported(fragile_cloud, how):
    outage = fragile_cloud.outage("cell2", how)
    try:
        with pytest.raises(DatabaseUnavailable), transaction("cell2"):  # noqa: PT012
            ask("cell2")
            outage.__enter__()
    finally:
        outage.__exit__(None, None, None)
    with transaction("cell2"):
        assert ask("cell2") == "cell2"


@pytest.mark.parametrize("caught", [LookupError, (LookupError, DatabaseUnavailable)])
def test_a_transaction_that_was_lost_at_a_savepoint_never_seems_to_commit(fragile_cloud, caught):
    def try_and_go_on(outages):
        with transaction("cell2"), suppress(caught), transaction("cell2", savepoint=True):
            outages.enter_context(fragile_cloud.outage("cell2", "stopped"))
            raise LookupError("A refusal that the caller expects.")

    with ExitStack() as outages, pytest.raises(DatabaseUnavailable):
        try_and_go_on(outages)
    with transaction("cell2"):
        assert ask("cell2") == "cell2"


def test_an_outage_just_after_a_commit_costs_the_nudge_and_logs_no_error(fragile_cloud, caplog):
    answers = []
    with ExitStack() as outages, transaction("cell2"):
        on_commit("cell2", lambda: outages.enter_context(fragile_cloud.outage("cell2", "stopped")))
        on_commit("cell2", lambda: answers.append(ask("cell2")))
        on_commit("cell2", lambda: answers.append("the next"))
    assert (answers, [each for each in caplog.records if each.levelname == "ERROR"]) == (["the next"], [])


def test_a_restart_between_two_calls_goes_unnoticed(fragile_cloud):
    ask("cell2")
    with fragile_cloud.outage("cell2", "stopped"):
        pass
    assert ask("cell2") == "cell2"


def test_a_connection_that_the_breaker_cuts_short_loses_no_later_write(cloud, monkeypatch):
    def trip_once_connected(cell):
        if connections[cell].connection is not None:
            raise DatabaseUnavailable(cell)

    ask("cell1")
    connections["cell1"].close()
    with monkeypatch.context() as patch:
        patch.setattr(breaker, "check", trip_once_connected)
        with pytest.raises(DatabaseUnavailable):
            ask("cell1")
    Operation.objects.using("cell1").create(kind="written", run_at=timezone.now())
    connections["cell1"].close()
    assert Operation.objects.using("cell1").filter(kind="written").exists()


def test_one_slow_query_or_a_bug_does_not_mark_a_cell_down(fragile_cloud):
    with pytest.raises(ProgrammingError):
        scatter(["cell1", "cell2"], lambda cell: ask(cell, "SELECT nonsense"))
    assert breaker.down_since("cell2") is None
    with pytest.raises(DatabaseUnavailable), deadline(1):
        ask("cell2", "SELECT pg_sleep(30)")
    eventually(lambda: "cell2" not in breaker._outages)
    assert ask("cell2") == "cell2"


def test_cells_are_asked_at_the_same_time(cloud):
    together = threading.Barrier(3, timeout=20)
    gathered = scatter(cells.names(), lambda cell: together.wait() >= 0 and current_cell())
    assert gathered.complete() == {name: name for name in cells.names()}


@each_outage
def test_a_down_cell_is_a_failure_and_never_an_empty_answer(fragile_cloud, how, set_option):
    with fragile_cloud.outage("cell2", how), context.serving(context.RequestContext()) as request:
        gathered = scatter(["cell1", "cell2"], ask)
        eventually(lambda: breaker.down_since("cell2"))
    assert gathered.failures["cell2"].timed_out == (how == "frozen")
    with context.serving(request):
        assert gathered.available() == {"cell1": "cell1"}
    assert request.missing_cells == {"cell2"}
    set_option(SKIP_DOWN_CELLS, False)
    for insist in (gathered.complete, gathered.available):
        with pytest.raises(DatabaseUnavailable):
            insist()


def test_threads_and_descriptors_stay_bounded_through_an_outage(fragile_cloud):
    def usage():
        race(*[lambda: [scatter(["cell1", "cell2"], ask) for _ in range(20)]] * 8)
        return threading.active_count(), psutil.Process().num_fds()

    with fragile_cloud.outage("cell2", "frozen"):
        early, _, late = usage(), usage(), usage()
    assert late[0] <= early[0] + 4 and late[1] <= early[1] + 5


def test_a_cell_that_missed_the_expand_step_counts_as_down(cloud):
    Cell.objects.filter(name="cell2").update(expanded_to=0)
    cells.refresh()
    assert "upgrade expand" in scatter(["cell1", "cell2"], ask).failures["cell2"].message


def test_a_new_cell_is_usable_at_once_and_its_url_is_sealed(cloud):
    cloud.cluster.create_database("extra")
    cell = new_cells.register("extra", cloud.cluster.url("extra"))
    assert Operation.objects.using("extra").count() == 0
    assert "postgresql" not in cell.sealed_url


def test_a_bad_cell_is_refused(cloud):
    with pytest.raises(Conflict, match="database of cell cell1"):
        new_cells.register("twin", cloud.urls["cell1"])
    with pytest.raises(BadRequest, match="cannot be reached"):
        new_cells.register("absent", cloud.cluster.url("absent"))
    with pytest.raises(BadRequest, match="postgresql://"):
        new_cells.register("odd", "mysql://127.0.0.1/nova")
    assert cells.names() == ["cell0", "cell1", "cell2"]


def test_a_missing_sqlite_cell_is_down_and_is_not_made_again(cloud, tmp_path):
    path = tmp_path / "a cell?.sqlite3"
    new_cells.register("small", f"sqlite://{tmp_path}/a%20cell%3F.sqlite3")
    path.unlink()
    with pytest.raises(DatabaseUnavailable):
        Operation.objects.using("small").count()
    eventually(lambda: breaker.down_since("small"))
    assert not path.exists()


@pytest.mark.parametrize(
    "shape",
    [
        lambda rows: rows,
        lambda rows: rows.values("created_at", "uuid"),
        lambda rows: rows.values_list("name", "disabled"),
        lambda rows: rows.values_list("uuid", flat=True),
    ],
)
def test_a_prepared_query_gives_what_its_queryset_gives(cloud, shape):
    prepared = Prepared(lambda: shape(Cell.objects.filter(uuid=Param("uuid", models.UUIDField()))))
    for cell in cells.every():
        assert prepared.all(uuid=cell.uuid) == list(shape(Cell.objects.filter(uuid=cell.uuid)))
