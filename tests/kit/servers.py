"""What stands around the databases in production: a standby, PgBouncer and Redis Sentinel. All are real."""

import contextlib
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import psycopg2
import redis

from cloudsite.local import accounts, postgres
from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import Process
from cloudsite.local.redis import binary as redis_server
from tests.kit.waiting import eventually


def sql(url, statement):
    """The rows of one statement, on a connection of its own."""
    with contextlib.closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []


class Standby(postgres.Cluster):
    """A streaming copy of a running cluster."""

    def __init__(self, directory, primary):
        super().__init__(directory)
        self.primary = primary
        self.connections = primary.connections

    def _initialise(self):
        copy = [postgres.binaries() / "pg_basebackup", f"--dbname={self.primary.url('postgres')}"]
        copy += [f"--pgdata={self.directory}", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        subprocess.run(copy, check=True, capture_output=True)

    def _ready(self):
        with contextlib.suppress(psycopg2.OperationalError):
            return bool(sql(self.url("postgres"), "SELECT 1"))
        return False

    def make_synchronous(self):
        """From now on the primary confirms no commit that this server lacks."""
        url = self.primary.url("postgres")
        sql(url, "ALTER SYSTEM SET synchronous_standby_names = '*'")
        sql(url, "SELECT pg_reload_conf()")
        eventually(lambda: sql(url, "SELECT sync_state FROM pg_stat_replication") == [("sync",)])

    def promote(self):
        assert sql(self.url("postgres"), "SELECT pg_promote()") == [(True,)]

    def url_of_both(self, name):
        """The primary first."""
        servers = f"{urlsplit(self.primary.url(name)).port},{LOOPBACK}:{self.port}"
        return self.url(name).replace(f":{self.port}/", f":{servers}/") + "?target_session_attrs=read-write"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


@contextlib.contextmanager
def pgbouncer(directory, url):
    """Yields the URL of the same database through a pool of one session, with PgBouncer's defaults."""
    server, port = urlsplit(url), free_port()
    directory.mkdir()
    (directory / "users").write_text(f'"{server.username}" "{server.password}"\n')
    (directory / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={LOOPBACK} port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {directory}/users\npool_mode = session\n"
        "default_pool_size = 1\n"
    )
    program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    process = Process(
        [*accounts.hand_over(directory), program, directory / "pgbouncer.ini"], log=directory / "log"
    )
    try:
        process.wait_until(lambda: _listens(port), "PgBouncer")
        yield url.replace(f":{server.port}/", f":{port}/")
    finally:
        process.stop()


class WatchedRedis:
    """A Redis, its replica and a sentinel, which has a password of its own."""

    NAME, PASSWORD, SENTINEL_PASSWORD = "cloud", "for-redis", "for-sentinel"

    def __init__(self, directory):
        self.directory = directory
        self.ports = {}
        self.processes = {}

    def __enter__(self):
        self.directory.mkdir()
        shared = (
            f'save ""\nrequirepass {self.PASSWORD}\nmasterauth {self.PASSWORD}\nrepl-diskless-sync-delay 0\n'
        )
        self._start("first", shared)
        self._start("second", f"{shared}replicaof {LOOPBACK} {self.ports['first']}\n")
        with redis.Redis(LOOPBACK, self.ports["second"], password=self.PASSWORD) as replica:
            eventually(lambda: replica.info("replication")["master_link_status"] == "up", "the replica")
        watch = {"monitor": f"{LOOPBACK} {self.ports['first']} 1", "auth-pass": self.PASSWORD}
        watch["down-after-milliseconds"] = 2000
        lines = "".join(f"sentinel {word} {self.NAME} {value}\n" for word, value in watch.items())
        self._start("sentinel", f"requirepass {self.SENTINEL_PASSWORD}\n{lines}", "--sentinel")
        eventually(lambda: "+slave" in self.processes["sentinel"].output, "the sentinel to see the replica")
        self._start("dead", "", "--sentinel")
        self.processes["dead"].kill()
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()

    @property
    def options(self):
        """The URL names a dead sentinel first."""
        ports = (self.ports["dead"], self.ports["sentinel"])
        return {
            "broker_url": ";".join(f"sentinel://:{self.PASSWORD}@{LOOPBACK}:{port}/0" for port in ports),
            "broker_master": self.NAME,
            "sentinel_password": self.SENTINEL_PASSWORD,
        }

    def _start(self, name, settings, *arguments):
        port = self.ports[name] = free_port()
        file = self.directory / f"{name}.conf"
        file.write_text(f"bind {LOOPBACK}\nport {port}\n{settings}")
        process = self.processes[name] = Process(
            [redis_server(), file, *arguments], log=file.with_suffix(".log"), cwd=self.directory
        )
        process.wait_until(lambda: _listens(port), name)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
