"""A private PostgreSQL cluster in a folder, on a loopback port."""

import contextlib
import fcntl
import json
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psycopg2
from psycopg2 import sql

from cloudsite.local import accounts
from cloudsite.local.errors import LocalError
from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import POLL_SECONDS, Process

USER = "cloudsite"
SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "300",
    "shared_buffers": "32MB",
    "wal_buffers": "1MB",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    "max_logical_replication_workers": "0",
    "dynamic_shared_memory_type": "mmap",  # A killed server leaves nothing outside its folder.
    "jit": "off",
    "timezone": "UTC",
    "log_checkpoints": "off",
}
NOT_DURABLE = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}
PREDECESSOR_SECONDS = 20


def binaries() -> Path:
    """The folder with PostgreSQL's server programs: the one on PATH, or Debian's newest."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    if installed := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(installed, key=lambda initdb: float(initdb.parts[-3])).parent
    raise LocalError(
        "PostgreSQL is not installed. Install it (on Debian: apt-get install postgresql), "
        "or put its initdb on PATH."
    )


class Cluster:
    """`directory` is the data directory. Only tests should give up `durable` commits."""

    def __init__(self, directory: Path, *, durable: bool = True) -> None:
        self.directory = directory.absolute()
        self.durable = durable
        self.process: Process | None = None
        self.port = 0
        self._password = ""
        self._access_file = self.directory / "cloudsite.json"

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.running

    def url(self, name: str) -> str:
        return f"postgresql://{USER}:{self._password}@{LOOPBACK}:{self.port}/{name}"

    def start(self) -> None:
        """Create the cluster if it is new, and return once it accepts connections."""
        if self.running:
            return
        if not self._access_file.exists():
            self._initialise()
        with self._sole_use() as lock:
            access = json.loads(self._access_file.read_text())
            self._password = access["password"]
            self.port = free_port(access["port"])
            if self.port != access["port"]:
                self._save_access(self.directory)
            settings = {**SETTINGS, **({} if self.durable else NOT_DURABLE), "port": self.port}
            self.process = Process(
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
        self.process.wait_until(self._ready, "PostgreSQL")

    def stop(self) -> None:
        if self.process:
            self.process.stop(signal.SIGINT)  # Fast shutdown: clients are not waited for.

    def freeze(self) -> None:
        if self.process:
            self.process.freeze()

    def thaw(self) -> None:
        if self.process:
            self.process.thaw()

    def create_database(self, name: str, template: str | None = None) -> None:
        """Create a database, unless it exists."""
        with contextlib.closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name])
            if cursor.fetchone() is None:
                names = sql.Identifier(name), sql.Identifier(template or "template0")
                cursor.execute(sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*names))

    def _initialise(self) -> None:
        """Build the cluster to one side, so that an interruption leaves no half of one."""
        initdb = binaries() / "initdb"
        if self.directory.exists() and any(self.directory.iterdir()):
            raise LocalError(f"{self.directory} holds other files. Move them away.")
        staging = self.directory.with_name(f".{self.directory.name}.new")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(mode=0o700, parents=True)
        self._password = secrets.token_hex(24)
        (staging / "password").write_text(self._password)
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
        self._save_access(staging / "data")
        (staging / "data").rename(self.directory)
        shutil.rmtree(staging)

    def _save_access(self, directory: Path) -> None:
        draft = directory / "cloudsite.json.new"
        draft.write_text(json.dumps({"port": self.port, "password": self._password}))
        draft.replace(directory / self._access_file.name)

    @contextlib.contextmanager
    def _sole_use(self) -> Iterator[int]:
        """Yield a lock for the server to inherit, once every process of the last one is gone."""
        deadline = time.monotonic() + PREDECESSOR_SECONDS
        with (self.directory / "cloudsite.lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise LocalError(
                            f"Another PostgreSQL is using {self.directory}. Stop it first."
                        ) from None
                    time.sleep(POLL_SECONDS)
            self._pid_file.unlink(missing_ok=True)
            yield lock.fileno()

    @property
    def _pid_file(self) -> Path:
        return self.directory / "postmaster.pid"

    def _ready(self) -> bool:
        """The last line of the pid file is the server's status; pg_ctl reads it too."""
        try:
            return self._pid_file.read_text().rstrip().endswith("\nready")
        except FileNotFoundError:
            return False
