"""A mapping refuses a write by any action older than its `revision`, and tells age by the action's id.

A cell that is restored from a backup would use those ids again, and so have its new writes refused.
"""

from django.db import connections
from django.db.models import Max

from compute.models import Action, InstanceMapping

_TABLE = Action._meta.db_table
_SEQUENCE = f"pg_get_serial_sequence('{_TABLE}', 'id')"
_LAST = {
    "postgresql": f"SELECT pg_sequence_last_value({_SEQUENCE})",
    "sqlite": f"SELECT MAX(seq) FROM sqlite_sequence WHERE name = '{_TABLE}'",
}
_RAISE = {
    "postgresql": [f"SELECT setval({_SEQUENCE}, GREATEST(%s, nextval({_SEQUENCE})))"],
    "sqlite": [
        f"INSERT INTO sqlite_sequence SELECT '{_TABLE}', %s WHERE ({_LAST['sqlite']}) IS NULL",
        f"UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = '{_TABLE}'",
    ],
}


def are_behind(cell: str) -> bool:
    used = _last_used(cell)  # First, since an action has its id before a mapping can name it.
    with connections[cell].cursor() as cursor:
        cursor.execute(_LAST[connections[cell].vendor])
        return (cursor.fetchone()[0] or 0) < used


def advance(cell: str) -> None:
    """Go on from the last id that any mapping has seen."""
    used = _last_used(cell)
    with connections[cell].cursor() as cursor:
        for statement in _RAISE[connections[cell].vendor]:
            cursor.execute(statement, [used])


def _last_used(cell: str) -> int:
    return InstanceMapping.objects.filter(cell=cell).aggregate(last=Max("revision"))["last"] or 0
