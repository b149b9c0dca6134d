"""Plans that a connection keeps, and writes that skip the ORM's compiler, on real PostgreSQL."""

from datetime import timedelta

import pytest
from django.db import connections, models
from django.db.models import F
from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, transaction, writes
from cloudsite.core.db.models import Cell
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.operations.models import Operation

NAMES = Prepared(
    lambda: (
        Cell.objects.filter(name__contains="ell", name__gt=Param("after", models.CharField()))
        .order_by("-name")
        .values_list("name", flat=True)
    )
)


def run(statement):
    with connections[CONTROL].cursor() as cursor:
        cursor.execute(statement)
        return cursor.description and cursor.fetchall()


@pytest.fixture
def fresh_connection(cloud):
    connections[CONTROL].close()
    yield
    connections[CONTROL].close()


def test_a_connection_prepares_a_query_once(fresh_connection):
    assert NAMES.all(after="cell0") == ["cell2", "cell1"]
    assert NAMES.all(after="cell1'); %s --") == ["cell2"]
    assert run("SELECT count(*) FROM pg_prepared_statements") == [(1,)]


def test_a_prepared_query_survives_a_rollback_and_a_new_connection(fresh_connection):
    with pytest.raises(KeyError), transaction(CONTROL):
        raise KeyError(NAMES.all(after="cell1"))
    assert NAMES.all(after="cell1") == ["cell2"]
    connections[CONTROL].close()
    assert NAMES.all(after="cell1") == ["cell2"]


def test_a_prepared_query_survives_the_changes_that_an_upgrade_may_make(fresh_connection):
    NAMES.all(after="cell1")

    def read_after_changes():
        with transaction(CONTROL):
            run("ALTER TABLE core_cell ALTER name TYPE varchar(500), ADD later integer")
            raise KeyError(*NAMES.all(after="cell1"))  # Rolls the changes back.

    with pytest.raises(KeyError, match="cell2"):
        read_after_changes()


def test_an_inserted_row_has_its_key_its_defaults_and_its_database(cloud):
    row = Operation(kind="k", step="s", data={"a": "100%"}, run_at=Now() + timedelta(hours=1))
    writes.insert(row, "cell1")
    stored = Operation.objects.using(row.database).get(pk=row.pk, run_at__gt=Now())
    assert (stored.data, stored.task_id, stored.created_at) == ({"a": "100%"}, row.task_id, row.created_at)


def test_an_update_changes_only_a_row_that_meets_every_condition(cloud):
    row = writes.insert(Operation(kind="k", step="s", run_at=Now()), "cell1")
    free = {"id": row.pk, "owner": None}
    assert writes.update(Operation, free, "cell1", owner="first", epoch=F("epoch") + 1) == 1
    assert writes.update(Operation, free, "cell1", owner="second", epoch=F("epoch") + 1) == 0
    row.refresh_from_db()
    assert (row.owner, row.epoch) == ("first", 1)


def test_an_update_can_ask_for_a_lower_value(cloud):
    row = writes.insert(Operation(kind="k", step="s", run_at=Now(), epoch=5), "cell1")
    assert writes.update(Operation, {"pk": row.pk, "epoch__lt": 5}, "cell1", step="t") == 0
    assert writes.update(Operation, {"pk": row.pk, "epoch__lte": 5}, "cell1", step="t") == 1
