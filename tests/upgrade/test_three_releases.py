"""An outside package goes through X, X+1 and X+2 to a real contract, with each gate refusing on the way."""

import contextlib
import os
import sys

import psycopg2
import pytest

from cloudsite.local.postgres import Cluster
from cloudsite.local.processes import Process
from tests.kit.live import BUSY, ROOT, run
from tests.kit.waiting import eventually

BEFORE, X, X1, X2 = range(4)


class Site:
    """A control database and one cell, each on its own server."""

    def __init__(self, directory):
        self.directory = directory
        self.control, self.cell = (Cluster(directory / name, durable=False) for name in ("control", "cell"))

    def start(self):
        for cluster in (self.control, self.cell):
            cluster.start()
            cluster.create_database("cloud")
        self.env = {
            **os.environ,
            **BUSY,
            "COLUMNS": "160",
            "CLOUDSITE_DATABASE_URL": self.control.url("cloud"),
            "CLOUDSITE_SECRET_KEY": "only for tests",
        }

    def command(self, stage, words):
        return [sys.executable, "-m", "tests.upgrade.staged", str(stage), *words.split()]

    def does(self, stage, words):
        return run(self.command(stage, words), env=self.env, cwd=ROOT).stdout

    def refuses(self, stage, words, *reasons):
        ended = run(self.command(stage, words), env=self.env, cwd=ROOT, check=False)
        said = ended.stdout + ended.stderr
        assert ended.returncode != 0 and all(reason in said for reason in reasons), said

    def spawn(self, stage, words):
        log = self.directory / f"{words.split()[0]}.log"
        return Process(self.command(stage, words), log=log, env=self.env, cwd=ROOT)

    def connect(self):
        return contextlib.closing(psycopg2.connect(self.cell.url("cloud")))

    def sql(self, statement):
        with self.connect() as connection, connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    try:
        site.start()
        yield site
    finally:
        site.control.stop()
        site.cell.stop()


@pytest.mark.live
@pytest.mark.long
def test_a_retired_column_is_dropped_two_releases_later_and_no_sooner(site):
    site.does(BEFORE, "upgrade expand")
    site.does(BEFORE, f"cell add cell1 {site.cell.url('cloud')}")
    site.sql("INSERT INTO notes_note (text) VALUES ('one'), ('two')")

    site.refuses(X, "worker", "Run `upgrade expand` first")
    site.refuses(X1, "upgrade expand", "skipping none")
    site.does(X, "upgrade expand")
    site.refuses(X1, "upgrade expand", "is not final", "data is not migrated")
    site.does(X, "upgrade finalize")
    site.refuses(BEFORE, "worker", "is final")
    site.does(X, "online_data_migrations")

    # An expand that is killed in its index build leaves an invalid index, and can be run again.
    with site.connect() as writer:
        writer.cursor().execute("UPDATE notes_note SET body = body")
        expand = site.spawn(X1, "upgrade expand")
        building = "FROM pg_stat_progress_create_index"
        eventually(lambda: site.sql(f"SELECT 1 {building} WHERE phase LIKE 'waiting%'"), "the index build")
        expand.kill()
        site.sql(f"SELECT pg_terminate_backend(pid, 10000) {building}")
    site.does(X1, "upgrade expand")
    assert site.sql("SELECT indisvalid FROM pg_index WHERE indexrelid = 'note_body'::regclass") == [(True,)]
    site.does(X1, "upgrade finalize")
    assert "dropped from release 13" in site.does(X1, "upgrade contract")
    assert site.sql("SELECT count(text) FROM notes_note") == [(2,)]

    straggler = site.spawn(X1, "worker --name straggler")
    straggler.wait_until(lambda: "is ready" in straggler.output, "The worker")
    site.does(X2, "upgrade expand")
    site.sql("INSERT INTO notes_note (text) VALUES ('missed')")
    site.refuses(
        X2, "upgrade contract", "straggler still runs", "could still come back", "1 rows left in cell1"
    )
    straggler.stop()
    site.sql("UPDATE notes_note SET body = text")
    site.does(X2, "upgrade finalize")
    site.cell.stop()
    site.refuses(X2, "upgrade contract", "cell1 is down")
    site.cell.start()

    assert "cell1: dropped notes_note (text)" in site.does(X2, "upgrade contract")
    assert site.sql("SELECT * FROM notes_note ORDER BY id") == [(1, "one"), (2, "two"), (3, "missed")]
    site.does(X2, "upgrade check")
