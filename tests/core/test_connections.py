"""Reaching a database: URLs, standbys, poolers, the causes of errors, and queries that are left behind."""

import contextlib
import logging
import sys
from urllib.parse import urlsplit

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.db.models import TextField

from cloudsite.core.db import CONTROL, DatabaseUnavailable, aliases, breaker, new_cells, transaction
from cloudsite.core.db.backends import guarded
from cloudsite.core.db.deadlines import CELL_TIMEOUT, deadline, patience
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.urls import connection_settings
from cloudsite.core.errors import Conflict
from cloudsite.core.models import Cell
from cloudsite.local.postgres import Cluster
from cloudsite.local.processes import Process
from tests.core.test_databases import ask
from tests.kit.servers import Standby, pgbouncer, sql
from tests.kit.waiting import eventually, race
from tests.production.site import Site

ENDLESS_PATTERN = "SELECT 'x' ~ '((^|$)*a*){50}b'"
ENDLESS_COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@contextlib.contextmanager
def pointed(cloud, alias, url):
    guarded._logged.clear()
    aliases.point(alias, url)
    try:
        yield
    finally:
        aliases.point(alias, cloud.urls[alias])


@pytest.fixture
def standby(cloud, tmp_path):
    primary = Cluster(tmp_path / "primary", durable=False)
    primary.start()
    try:
        with Standby(tmp_path / "standby", primary) as standby:
            yield standby
    finally:
        primary.kill()


def running(cloud, statement):
    rows = sql(cloud.urls[CONTROL], "SELECT query FROM pg_stat_activity WHERE state = 'active'")
    return (statement,) in rows


@pytest.mark.parametrize(
    ("servers", "host", "port"),
    [
        ("h1:5432,h2:5433", "h1,h2", "5432,5433"),
        ("h1,h2:5433", "h1,h2", ",5433"),
        ("h1:1,[::1]:2", "h1,::1", "1,2"),
        ("h1:5432", "h1", 5432),
        ("%2Frun%2Fpostgresql", "/run/postgresql", ""),
    ],
)
def test_a_url_may_name_several_servers(servers, host, port):
    found = connection_settings(f"postgresql://me:a,b@c%2F@{servers}/db?sslmode=require")
    assert (found["HOST"], found["PORT"], found["NAME"], found["PASSWORD"]) == (host, port, "db", "a,b@c/")
    assert found["OPTIONS"]["sslmode"] == "require"


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@h1:1,h2:x/db", "postgresql://me:hunter2", "hunter2"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(ImproperlyConfigured) as refusal:
        connection_settings(url)
    assert "hunter2" not in str(refusal.value)


def test_a_database_is_known_again_in_a_list_of_servers(cloud):
    with pytest.raises(Conflict, match="the database of cell cell1"):
        new_cells.register("again", cloud.urls["cell1"].replace("@", "@127.0.0.1:1,"))


def test_a_standby_is_down_until_it_is_promoted_and_a_silent_primary_is_passed_over(
    cloud, standby, client, caplog, set_option
):
    with pointed(cloud, CONTROL, standby.url("postgres")):
        answer = client.get("/healthz")
    assert answer.status_code == 503 and "read-only" in answer.content.decode()
    assert "The control database is read-only" in caplog.text

    for url in (standby.url("postgres"), standby.url("postgres") + "?target_session_attrs=primary"):
        with pointed(cloud, "cell1", url):
            for _ in ("by the call", "by the breaker"):
                with pytest.raises(
                    DatabaseUnavailable, match="Cell cell1 is down: its database is read-only"
                ):
                    ask("cell1")
            assert breaker.down_since("cell1")

    with pointed(cloud, "cell1", standby.url_of_both("postgres")):
        assert ask("cell1", "SHOW port") == str(standby.primary.port)
        standby.primary.freeze()
        standby.promote()
        set_option(CELL_TIMEOUT, 4)
        assert race(lambda: ask("cell1", "SHOW port")) == [str(standby.port)]
        # This thread's connection is to the frozen server, and is not waited on.
        assert ask("cell1", "SHOW port") == str(standby.port)


def test_a_database_that_turns_read_only_under_an_open_connection_is_down(fragile_cloud):
    def switch(value):
        sql(fragile_cloud.urls["cell2"], f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        sql(fragile_cloud.urls["cell2"], "SELECT pg_reload_conf()")

    def reason():
        try:
            ask("cell2")
        except DatabaseUnavailable as outage:
            return outage.reason

    ask("cell2")
    switch("on")
    try:
        assert "read-only" in eventually(reason)
    finally:
        switch("off")
        eventually(lambda: not reason() and "cell2" not in breaker._outages)


def test_a_write_that_meets_a_full_disk_is_an_outage_and_reads_go_on(cloud):
    with pytest.raises(
        DatabaseUnavailable, match="Cell cell1 is down: its database has run out of disk space"
    ):
        ask("cell1", "DO $$ BEGIN RAISE disk_full; END $$")
    assert ask("cell1", "SELECT 1") == 1


def test_a_full_disk_under_sqlite_is_an_outage(cloud, tmp_path):
    with pointed(cloud, "cell1", f"sqlite:///{tmp_path}/cell1.sqlite3"):
        (tmp_path / "cell1.sqlite3").touch()
        ask("cell1", "PRAGMA max_page_count = 1")
        with pytest.raises(DatabaseUnavailable, match="has run out of disk space"):
            ask("cell1", "CREATE TABLE big AS SELECT zeroblob(100000)")


def test_a_wrong_password_is_named_in_the_log_and_not_to_users(cloud, client, caplog):
    wrong = cloud.urls[CONTROL].replace(urlsplit(cloud.urls[CONTROL]).password, "hunter2")
    with pointed(cloud, CONTROL, wrong), caplog.at_level(logging.WARNING):
        answers = [client.get("/healthz").content.decode() for _ in range(3)]
    assert all("refused the login" in each and "cloudsite" not in each for each in answers)
    assert caplog.text.count('password authentication failed for user "cloudsite"') == 1
    assert "hunter2" not in caplog.text


@pytest.mark.live
def test_a_command_gives_the_servers_own_reason(cloud, tmp_path):
    wrong = cloud.urls[CONTROL].replace(urlsplit(cloud.urls[CONTROL]).password, "hunter2")
    said = Site(tmp_path, wrong).refusal("cell", "list")
    assert "password authentication failed" in said and "hunter2" not in said


def test_pgbouncer_in_session_mode_works_also_when_it_hands_a_session_on(cloud, tmp_path):
    named = Prepared(lambda: Cell.objects.filter(name=Param("name", TextField())).values_list("name"))
    with pgbouncer(tmp_path / "pgbouncer", cloud.urls[CONTROL]) as url, pointed(cloud, CONTROL, url):
        for _ in range(2):
            assert named.all(name="cell1") == [("cell1",)]
            assert ask(CONTROL, "SHOW idle_in_transaction_session_timeout") == "15s"
            connections[CONTROL].close()


def test_settings_in_the_url_stand(cloud):
    with pointed(cloud, "cell1", cloud.urls["cell1"] + "?options=-cjit=on%20-cstatement_timeout=7s"):
        assert (ask("cell1", "SHOW jit"), ask("cell1", "SHOW statement_timeout")) == ("on", "7s")


def test_a_query_ends_in_the_database_when_its_caller_gives_up(cloud):
    with pytest.raises(DatabaseUnavailable), patience(600), deadline(0.5):
        ask("cell1", "SELECT pg_sleep(500)")
    eventually(lambda: not running(cloud, "SELECT pg_sleep(500)"))


def test_a_query_that_never_looks_at_its_socket_ends_too_though_its_process_was_killed(cloud, tmp_path):
    program = f"""
import django; django.setup()
from django.db import connection
connection.cursor().execute({ENDLESS_PATTERN!r})"""
    environment = Site(tmp_path, cloud.urls[CONTROL], control_timeout=3).env
    environment["DJANGO_SETTINGS_MODULE"] = "cloudsite.settings"
    process = Process([sys.executable, "-c", program], log=tmp_path / "log", env=environment)
    process.wait_until(lambda: running(cloud, ENDLESS_PATTERN), "the query")
    process.kill()
    eventually(lambda: not running(cloud, ENDLESS_PATTERN))


def test_the_server_follows_the_limit_through_patience_and_rollbacks(cloud):
    def limit():
        return ask("cell1", "SELECT setting::int FROM pg_settings WHERE name = 'statement_timeout'")

    usual = limit()
    with patience(100):
        with contextlib.suppress(ZeroDivisionError), transaction("cell1"):
            assert limit() == 100_500
            raise ZeroDivisionError
        assert limit() == 100_500
    assert limit() == usual == 20_500


def test_sqlite_ends_a_query_at_the_deadline(cloud, tmp_path):
    (file := tmp_path / "cell.sqlite3").touch()
    with pointed(cloud, "cell1", f"sqlite://{file}"):
        with pytest.raises(DatabaseUnavailable, match="did not answer in time"), deadline(0.2):
            ask("cell1", ENDLESS_COUNT)
        assert ask("cell1", "SELECT 1") == 1
