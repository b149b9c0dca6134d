"""A private PostgreSQL cluster in a folder, on a loopback port."""

import contextlib
import json
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import psycopg2
from psycopg2 import sql

from cloudsite.local import accounts
from cloudsite.local.errors import LocalError
from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import POLL_SECONDS, Process, Program, try_lock

DEBIAN_VERSIONS = Path("/usr/lib/postgresql")
USER = "cloudsite"
CONNECTIONS = 300
SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "shared_buffers": "32MB",
    "wal_buffers": "1MB",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    "max_logical_replication_workers": "0",
    "max_pred_locks_per_transaction": "10",  # Only SERIALIZABLE uses them, and they cost 4 MB.
    "dynamic_shared_memory_type": "mmap",  # A killed server leaves nothing outside its folder.
    "jit": "off",
    "timezone": "UTC",
    "log_checkpoints": "off",
}
NOT_DURABLE = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}
CHOOSES_COPY_STRATEGY = 15_00_00
PREDECESSOR_SECONDS = 20


def binaries() -> Path:
    """The folder with PostgreSQL's server programs: the one on PATH, or Debian's newest."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    if installed := list(DEBIAN_VERSIONS.glob("*/bin/initdb")):
        return max(installed, key=lambda initdb: float(initdb.parts[-3])).parent
    raise LocalError(
        "PostgreSQL is not installed. Install it (on Debian: apt-get install postgresql), "
        "or put its initdb on PATH."
    )


class Cluster(Program):
    """`directory` is the data directory. Only tests should give up `durable` commits."""

    stop_signal = signal.SIGINT  # Fast shutdown: clients are not waited for.

    def __init__(self, directory: Path, *, durable: bool = True) -> None:
        self.directory = directory.absolute()
        self.durable = durable
        self.connections = CONNECTIONS
        self.databases = 1
        self.port = 0
        self._access_file = self.directory / "cloudsite.json"
        self._pid_file = self.directory / "postmaster.pid"

    def url(self, name: str) -> str:
        """Where a database is. Any process may ask, once the cluster has been started."""
        access = json.loads(self._access_file.read_text())
        return f"postgresql://{USER}:{access['password']}@{LOOPBACK}:{access['port']}/{name}"

    def _launch(self) -> Process:
        """Create the cluster if it is new, and return once it accepts connections."""
        if not self._access_file.exists():
            self._initialise()
        with self._sole_use() as lock:
            access = json.loads(self._access_file.read_text())
            # Only the first start may move to another port: afterwards clients hold the URL.
            self.port = self.port or free_port(access["port"])
            if self.port != access["port"]:
                self._save_access(self.directory, access["password"])
            settings = {**SETTINGS, **({} if self.durable else NOT_DURABLE), "port": self.port}
            settings["max_connections"] = self.connections
            # Autovacuum starts a process for each database in this time, and an idle one needs few.
            settings["autovacuum_naptime"] = f"{max(60, 20 * self.databases)}s"
            process = Process(
                [
                    *accounts.hand_over(self.directory),
                    *(binaries() / "postgres", "-D", self.directory),
                    *(f"--{name}={value}" for name, value in settings.items()),
                ],
                log=self.directory / "server.log",
                cwd=Path("/"),
                pass_fds=[lock],
                orphan_signal=signal.SIGQUIT,
            )
        process.wait_until(self._ready, "PostgreSQL")
        return process

    def create_database(self, name: str, template: str | None = None) -> None:
        """Create a database, unless it exists."""
        with contextlib.closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
            if cursor.fetchone() is None:
                names = sql.Identifier(name), sql.Identifier(template or "template0")
                statement = sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*names)
                if template is None and connection.server_version >= CHOOSES_COPY_STRATEGY:
                    # The default copies through shared memory, which then stays resident.
                    statement += sql.SQL(" STRATEGY FILE_COPY")
                cursor.execute(statement)

    def _initialise(self) -> None:
        """Build the cluster to one side, so that an interruption leaves no half of one."""
        initdb = binaries() / "initdb"
        if self.directory.exists() and any(self.directory.iterdir()):
            raise LocalError(f"{self.directory} holds other files. Move them away.")
        staging = self.directory.with_name(f".{self.directory.name}.new")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(mode=0o700, parents=True)
        password = secrets.token_hex(24)
        (staging / "password").write_text(password)
        result = subprocess.run(
            [
                *accounts.hand_over(staging),
                *(initdb, staging / "data", f"--username={USER}", "--auth=scram-sha-256"),
                *(f"--pwfile={staging / 'password'}", "--encoding=UTF8", "--locale=C"),
                *([] if self.durable else ["--no-sync"]),
            ],
            cwd="/",
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise LocalError(f"initdb failed: {' '.join(result.stderr.split())}")
        self._save_access(staging / "data", password)
        (staging / "data").rename(self.directory)
        shutil.rmtree(staging)

    def _save_access(self, directory: Path, password: str) -> None:
        draft = directory / "cloudsite.json.new"
        draft.write_text(json.dumps({"port": self.port, "password": password}))
        draft.replace(directory / self._access_file.name)

    @contextlib.contextmanager
    def _sole_use(self) -> Iterator[int]:
        """Yield a lock for the server to inherit, once every process of the last one is gone."""
        deadline = time.monotonic() + PREDECESSOR_SECONDS
        with (self.directory / "cloudsite.lock").open("w") as lock:
            while not try_lock(lock) or self._served_by_another():
                if time.monotonic() > deadline:
                    raise LocalError(f"Another PostgreSQL is using {self.directory}. Stop it.")
                time.sleep(POLL_SECONDS)
            self._pid_file.unlink(missing_ok=True)
            yield lock.fileno()

    def _served_by_another(self) -> bool:
        """A server that someone started by hand holds no lock of ours."""
        try:
            server = psutil.Process(int(self._pid_file.read_text().partition("\n")[0]))
            return Path(server.cwd()) == self.directory.resolve()
        except (FileNotFoundError, ValueError, psutil.Error):
            return False

    def _ready(self) -> bool:
        """The last line of the pid file is the server's status; pg_ctl reads it too."""
        try:
            return self._pid_file.read_text().rstrip().endswith("\nready")
        except FileNotFoundError:
            return False
