"""Put the databases back as they were, which is far quicker than building a scene again."""

from contextlib import contextmanager

import pytest
from django.db import connections

from cloudsite.core.db.backends.postgresql.base import DatabaseWrapper
from cloudsite.core.db.statements import Reused
from tests.kit.cloud import _Recording

_TABLES = """
SELECT relname, string_agg(quote_ident(attname), ', ')
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND relname <> 'django_migrations'
  AND attnum > 0 AND NOT attisdropped AND attgenerated = '' GROUP BY relname
"""


class Snapshot:
    def __init__(self, aliases):
        self._columns = {alias: dict(_run(alias, _TABLES)) for alias in aliases}
        self._rows = {alias: self._dump(alias) for alias in aliases}
        self.statements = {alias: [] for alias in aliases}

    def restore(self):
        """Returns the names of the tables that had changed."""
        changed = []
        for alias, statements in self.statements.items():
            if not all(sql.lstrip("( \n").startswith("SELECT") for sql in statements):
                changed += self._restore(alias)
            statements.clear()
        return changed

    def _restore(self, alias):
        before = self._rows[alias]
        changed = [table for table, rows in self._dump(alias).items() if rows != before[table]]
        script = "SET LOCAL session_replication_role = replica;"
        for table in changed:
            columns = self._columns[alias][table]
            script += f'DELETE FROM "{table}"; INSERT INTO "{table}" ({columns}) '
            script += f'SELECT {columns} FROM unnest(%s::"{table}"[]);'
        if changed:
            _run(alias, script + "SELECT 1", [before[table] for table in changed])
        return changed

    def _dump(self, alias):
        """Prepared, since planning a query of every table takes far longer than running it."""
        each = "SELECT '{0}', array_agg(r ORDER BY r::text)::text FROM \"{0}\" r".format
        return dict(_run(alias, Reused(" UNION ALL ".join(map(each, sorted(self._columns[alias]))))))


@contextmanager
def snapshot(cloud):
    taken = Snapshot(cloud.urls)

    def recorded(wrapper, cursor, plain=DatabaseWrapper.make_cursor):
        return _Recording(plain(wrapper, cursor), taken.statements.get(wrapper.alias, []))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DatabaseWrapper, "make_cursor", recorded)
        yield taken


def _run(alias, sql, params=None):
    with connections[alias].cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall()
