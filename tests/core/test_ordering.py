"""Pages from several databases, merged, are the pages of one sorted list."""

import operator
import random
from functools import cmp_to_key

import pytest
from django.db import connections
from django.db.models.functions import Now

from cloudsite.core.db import new_cells
from cloudsite.core.db.ordering import Ordering, SortKey
from cloudsite.core.models import Operation

TEXTS = ["a", "B", "b", "_", "é", "Z z", "", "\N{GRINNING FACE}", "\N{FULLWIDTH LATIN SMALL LETTER A}"]
FIELDS = ("subject", "owner", "attempts", "task_id")


def compare(keys):
    def versus(left, right):
        for key in keys:
            ours, theirs = ((row[key.field] is not None, row[key.field]) for row in (left, right))
            if ours != theirs:
                return (1 if ours > theirs else -1) * (-1 if key.descending else 1)
        return 0

    return cmp_to_key(versus)


@pytest.fixture
def databases(cloud, tmp_path):
    new_cells.register("small", f"sqlite://{tmp_path}/small.sqlite3")
    table = Operation._meta.db_table
    with connections["cell1"].cursor() as cursor:
        cursor.execute(f'ALTER TABLE {table} ALTER subject TYPE varchar(255) COLLATE "en-x-icu"')
        yield ["cell1", "cell2", "small"]
        cursor.execute(f'ALTER TABLE {table} ALTER subject TYPE varchar(255) COLLATE "default"')


def test_paging_over_postgresql_and_sqlite_matches_one_sorted_list(databases):
    chance = random.Random(1)
    for _ in range(30):
        Operation.objects.using(chance.choice(databases)).create(
            subject=chance.choice(TEXTS),
            owner=chance.choice([None, None, *TEXTS[:3]]),
            attempts=chance.randrange(3),
            run_at=Now(),
        )
    sources = [Operation.objects.using(database).values(*FIELDS) for database in databases]
    everything = [row for source in sources for row in source]
    for _ in range(25):
        keys = [
            SortKey(field, chance.random() < 0.5) for field in chance.sample(FIELDS[:3], chance.randint(0, 3))
        ]
        ordering = Ordering(Operation, keys, tie_break="task_id")
        paged, marker = [], None
        while page := ordering.merge([ordering.apply(s, marker)[:7] for s in sources], operator.getitem)[:7]:
            paged += page
            marker = [page[-1][field] for field in ordering.fields]
        assert paged == sorted(everything, key=compare(ordering.keys)), keys
