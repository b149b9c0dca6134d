"""The private PostgreSQL and Redis, which every other fault test relies on."""

import contextlib
import os
import socket
import sys

import psutil
import psycopg2
import pytest
import redis

from cloudsite.local import ports, postgres
from cloudsite.local.errors import LocalError
from cloudsite.local.postgres import Cluster
from cloudsite.local.processes import Process
from cloudsite.local.redis import RedisServer
from tests.kit.live import ROOT
from tests.kit.waiting import eventually
from tests.local.family import all_gone, family


@pytest.fixture(scope="module")
def private_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    folder.chmod(0o700)
    return folder


@pytest.fixture
def cluster(private_folder):
    cluster = Cluster(private_folder / "a name with spaces", durable=False)
    cluster.start()
    yield cluster
    cluster.stop()


def select(cluster, expression, database="postgres"):
    with contextlib.closing(psycopg2.connect(cluster.url(database))) as connection:
        cursor = connection.cursor()
        cursor.execute(f"SELECT {expression}")
        return cursor.fetchone()[0]


def test_a_cluster_keeps_its_address_and_databases_from_one_run_to_the_next(cluster):
    cluster.create_database("kept")
    url = cluster.url("kept")
    cluster.stop()
    again = Cluster(cluster.directory)
    again.start()
    try:
        assert again.url("kept") == url
        assert select(again, "current_setting('fsync')", "kept") == "on"
    finally:
        again.stop()


def test_a_cluster_moves_when_its_port_was_taken_meanwhile(cluster):
    cluster.stop()
    again = Cluster(cluster.directory, durable=False)
    with ports.listen(cluster.port):
        again.start()
    try:
        assert select(again, "inet_server_port()") != cluster.port
    finally:
        again.stop()


def test_a_cluster_sorts_text_as_python_does_and_wants_its_password(cluster):
    assert select(cluster, "'Z' < 'a' AND 'z' < 'é'") is True
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        psycopg2.connect(cluster.url("postgres"), password="wrong")


def test_freezing_hangs_open_sessions_too_and_thawing_resumes_them(cluster):
    with contextlib.closing(psycopg2.connect(cluster.url("postgres"))) as connection:
        backend = psutil.Process(connection.get_backend_pid())
        cluster.freeze()
        eventually(lambda: cluster.frozen and backend.status() == psutil.STATUS_STOPPED)
        socket.create_connection((ports.LOOPBACK, cluster.port)).close()
        cluster.thaw()
        connection.cursor().execute("SELECT 1")


def test_a_folder_with_other_files_is_not_made_a_cluster(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    with pytest.raises(LocalError, match="holds other files"):
        Cluster(tmp_path).start()
    assert os.listdir(tmp_path) == ["thesis.txt"]


def test_missing_servers_name_the_package_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(postgres, "DEBIAN_VERSIONS", tmp_path)
    with pytest.raises(LocalError, match="apt-get install postgresql"):
        Cluster(tmp_path / "postgres").start()
    with pytest.raises(LocalError, match="apt-get install redis-server"):
        RedisServer(tmp_path / "redis").start()


def test_redis_comes_back_at_the_same_url(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    url = server.url()
    server.freeze()
    server.stop()
    server.start()
    try:
        with redis.from_url(url) as client:
            assert client.ping()
    finally:
        server.stop()


def test_servers_end_when_their_parent_is_killed_even_a_frozen_one(cluster, tmp_path):
    cluster.stop()
    script = """if True:
        import pathlib, signal, sys
        from cloudsite.local.postgres import Cluster
        from cloudsite.local.redis import RedisServer
        cluster, broker = Cluster(pathlib.Path(sys.argv[1])), RedisServer(pathlib.Path(sys.argv[2]))
        cluster.start(), broker.start(), broker.freeze()
        print("started", flush=True)
        signal.pause()
    """
    command = [sys.executable, "-c", script, cluster.directory, tmp_path]
    parent = Process(command, log=tmp_path / "parent.log", cwd=ROOT)
    parent.wait_until(lambda: "started" in parent.output, "The parent")
    processes = family(parent.pid)
    psutil.Process(parent.pid).kill()
    assert {"postgres", "redis-server"} <= set(processes.values())
    eventually(lambda: all_gone(processes), "the orphans to end")
    parent.kill()
