"""The guard against unsafe migrations: on this release's own, and on one bad migration of each kind."""

from functools import partial

import pytest
from django.db import migrations, models
from django.db.migrations.state import ProjectState
from django.db.models.functions import Random

from cloudsite.core.db.fields import CascadingKey
from cloudsite.core.db.indexes import AddIndexOnline, AddUniqueIndexOnline
from migrations_plan import guard, retirements
from migrations_plan.guard import statements
from migrations_plan.manifests import Manifest
from migrations_plan.retirements import Retirement

PREVIOUS = Manifest(
    release=1,
    commit=None,
    migrations=[],
    columns={"shop_item": {"id": "bigint", "name": "varchar(20)", "price": "integer"}},
    kinds={},
    api_maxima={},
)
ID = ("id", models.BigAutoField(primary_key=True))
ITEM = migrations.CreateModel(
    "Item", [ID, ("name", models.CharField(max_length=20)), ("price", models.IntegerField(null=True))]
)
BY_NAME = models.Index(fields=["name"], name="by_name")
ONE_NAME = models.UniqueConstraint(fields=["name"], condition=models.Q(price=None), name="one_name")


def add(field):
    return migrations.AddField("item", "extra", field)


def part_of_item(**options):
    return migrations.CreateModel(
        "Part", [ID, ("item", models.ForeignKey("Item", models.CASCADE, **options))]
    )


@pytest.fixture
def advice_on(on_both_vendors):
    def review(*operations, atomic=True):
        migration = migrations.Migration("0002_change", "shop")
        migration.operations, migration.atomic = list(operations), atomic
        before = ProjectState()
        ITEM.state_forwards("shop", before)
        return {each.advice for each in on_both_vendors(partial(guard.review, migration, before, PREVIOUS))}

    return review


@pytest.mark.parametrize(
    ("operation", "advice"),
    [
        (migrations.RemoveField("item", "price"), statements.DROP),
        (migrations.DeleteModel("Item"), statements.DROP),
        (migrations.RunSQL("select 1; alter table shop_item add x int, drop price"), statements.DROP),
        (migrations.RenameField("item", "price", "cost"), statements.RENAME),
        (migrations.RenameModel("Item", "Thing"), statements.RENAME),
        (migrations.AlterField("item", "price", models.BigIntegerField(null=True)), statements.TYPE),
        (migrations.AlterField("item", "name", models.CharField(max_length=10)), statements.TYPE),
        (add(models.IntegerField(default=0)), statements.NOT_NULL),
        (migrations.AlterField("item", "price", models.IntegerField()), statements.NOT_NULL),
        (migrations.AddIndex("item", BY_NAME), statements.INDEX),
        (migrations.AddConstraint("item", ONE_NAME), statements.INDEX),
        (add(models.IntegerField(null=True, db_index=True)), statements.INDEX),
        (add(models.IntegerField(null=True, unique=True)), statements.INDEX),
        (migrations.AlterUniqueTogether("item", {("name", "price")}), statements.INDEX),
        (add(models.PositiveIntegerField(null=True)), statements.CONSTRAINT),
        (add(models.FloatField(db_default=Random())), statements.VOLATILE),
        (part_of_item(), statements.CASCADE),
        (migrations.RunPython(migrations.RunPython.noop), statements.DATA),
        (migrations.RunSQL("UPDATE shop_item SET price = 0"), statements.DATA),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else type(value).__name__,
)
def test_an_unsafe_migration_is_refused_with_what_to_do_instead(advice_on, operation, advice):
    assert advice_on(operation) == {advice}


def test_a_migration_that_could_stop_half_way_is_refused(advice_on):
    assert advice_on(add(models.IntegerField(null=True)), atomic=False) == {guard.NOT_REPEATABLE}


def test_a_sqlite_rebuild_that_would_lose_a_retired_column_is_refused(advice_on, monkeypatch):
    monkeypatch.setattr(retirements, "RETIRED", [Retirement(1, "shop_item", ("price",))])
    unmap = migrations.SeparateDatabaseAndState(state_operations=[migrations.RemoveField("item", "price")])
    assert advice_on(unmap, add(models.IntegerField(null=True))) == set()
    assert advice_on(unmap, add(models.IntegerField(db_default=0))) == {statements.REBUILD}


@pytest.mark.parametrize(
    "operations",
    [
        [add(models.IntegerField(null=True))],
        [add(models.CharField(max_length=20, db_default="DROP, NOT NULL"))],
        [add(models.IntegerField(null=True)), migrations.RemoveField("item", "extra")],
        [migrations.AlterField("item", "name", models.CharField(max_length=40))],
        [part_of_item(db_constraint=False)],
        [migrations.CreateModel("Part", [ID, ("item", CascadingKey("Item"))])],
    ],
)
def test_an_additive_migration_passes(advice_on, operations):
    assert advice_on(*operations) == set()


def test_an_index_built_online_passes(advice_on):
    online = AddIndexOnline("item", BY_NAME), AddUniqueIndexOnline("item", ONE_NAME)
    assert advice_on(*online, atomic=False) == set()
