"""An empty cloud on real PostgreSQL, served inside the test's process, with real commits.

It has the control database, cell0, cell1 and cell2. Each test starts with every table empty.
"""

from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.db import connections

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, aliases, breaker, cells, schema
from cloudsite.core.db.backends.postgresql.base import DatabaseWrapper
from cloudsite.core.db.deadlines import CELL_TIMEOUT, patience
from cloudsite.core.fleet import members
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.models import Cell, CloudRelease
from cloudsite.local.postgres import Cluster
from compute.workflows import pings
from tests.kit.waiting import eventually

CELLS = ("cell0", "cell1", "cell2")

FROZEN_CELL_TIMEOUT = 3
"""It holds for the healthy cells too, so it is in force only while one is frozen."""

EMPTY_EVERY_TABLE = """
DO $$ DECLARE name text; BEGIN
  SET LOCAL session_replication_role = replica;
  FOR name IN SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
      AND relname <> 'django_migrations' AND pg_relation_size(oid) > 0
  LOOP EXECUTE format('DELETE FROM %I', name); END LOOP;
END $$
"""


class Cloud:
    def __init__(self, directory):
        self.directory = directory
        self.cluster = Cluster(directory / "postgres", durable=False)
        self.urls = {}
        self.own_clusters = {}

    def start(self):
        self.cluster.start()
        self._create(CONTROL, self.cluster)
        self._create(CELLS[0], self.cluster)
        connections.close_all()
        for cell in CELLS[1:]:
            self.cluster.create_database(cell, template=CELLS[0])
            self.urls[cell] = self.cluster.url(cell)

    def stop(self):
        connections.close_all()
        for cluster in (self.cluster, *self.own_clusters.values()):
            cluster.stop()

    def empty(self):
        for alias, url in self.urls.items():
            aliases.point(alias, url)
            with patience(30), connections[alias].cursor() as cursor:
                cursor.execute(EMPTY_EVERY_TABLE)
        CloudRelease.objects.create(pk=1, expanded=RELEASE, finalized=RELEASE, converted=RELEASE)
        Cell.objects.bulk_create(
            Cell(name=name, sealed_url=secrets.encrypt(self.urls[name]), expanded_to=RELEASE)
            for name in CELLS
        )
        cells.refresh()
        members.refresh()
        # A hung ping asks after its fault until it is gone, and would show in this test's queries.
        eventually(lambda: all(ping.done() for ping in pings._pings.values()), "earlier pings to end")

    def new_database(self):
        """The URL of an empty database."""
        name = f"new_{uuid4().hex}"
        self.cluster.create_database(name)
        return self.cluster.url(name)

    def separate(self, cell):
        """Give an empty cell a server of its own, so that `outage` can take it away."""
        if cell not in self.own_clusters:
            cluster = self.own_clusters[cell] = Cluster(self.directory / cell, durable=False)
            cluster.start()
            self._create(cell, cluster)
            cells.move(cell, self.urls[cell])

    @contextmanager
    def outage(self, cell, how):
        """With the cell's PostgreSQL "stopped" or "frozen". Afterwards it is back in service."""
        cluster = self.own_clusters[cell]
        begin, end = {"stopped": (cluster.stop, cluster.start), "frozen": (cluster.freeze, cluster.thaw)}[how]
        begin()
        try:
            with pytest.MonkeyPatch.context() as patch:
                if how == "frozen":  # A stopped server refuses at once.
                    patch.setenv(CELL_TIMEOUT.variable, str(FROZEN_CELL_TIMEOUT))
                yield
        finally:
            end()
            eventually(lambda: cell not in breaker._outages, f"{cell} to come back")

    @contextmanager
    def queries(self):
        """Yields a list that afterwards holds the SQL sent, from any thread, to any database."""
        statements = []

        def counted(wrapper, cursor, plain=DatabaseWrapper.make_cursor):
            return _Recording(plain(wrapper, cursor), statements)

        cells.refresh()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(cells, "_cells", lambda: cells._snapshot.cells)
            patch.setattr(members, "current", members.last_seen)
            patch.setattr(DatabaseWrapper, "make_cursor", counted)
            yield statements

    def _create(self, alias, cluster):
        name = "control" if alias == CONTROL else alias
        cluster.create_database(name)
        self.urls[alias] = cluster.url(name)
        aliases.point(alias, self.urls[alias])
        with patience(60):
            schema.create(alias)


class _Recording:
    def __init__(self, cursor, statements):
        self._cursor = cursor
        self._statements = statements

    def execute(self, sql, params=None):
        self._statements.append(str(sql))
        return self._cursor.execute(sql, params)

    def __getattr__(self, name):
        return getattr(self._cursor, name)

    def __iter__(self):
        return iter(self._cursor)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return self._cursor.__exit__(*error)


@pytest.fixture(scope="session")
def _databases(tmp_path_factory, django_db_blocker):
    databases = Cloud(tmp_path_factory.mktemp("cloud"))
    django_db_blocker.unblock()
    try:
        databases.start()
        yield databases
    finally:
        databases.stop()


@pytest.fixture
def cloud(_databases, settings, tmp_path, set_option, monkeypatch):
    settings.STATE_DIR = tmp_path
    set_option(CELL_TIMEOUT, 20)  # A busy machine must not look like an outage.
    monkeypatch.setattr(breaker, "PROBE_INTERVAL", 0.1)  # Every staged outage waits for a probe at its end.
    _databases.empty()
    return _databases


@pytest.fixture
def fragile_cloud(cloud):
    """A `cloud` whose cell2 can suffer an `outage`. Ask for it before any fixture that writes there."""
    cloud.separate("cell2")
    return cloud
