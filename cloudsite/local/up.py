"""`manage.py up`: start a whole cloud in one folder, and watch over it until told to stop.

This process never loads Django. The schema and the first data are the work of a child that
then exits, so the parent that lives as long as the cloud stays small and cannot hang on a cell.
"""

import argparse
import contextlib
import math
import os
import select
import shlex
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from cloudsite.local import control, logins, ports, postgres, redis
from cloudsite.local.errors import LocalError
from cloudsite.local.folder import CONTROL, DEVSTACK, REAL_HOST, Cloud, Folder, write_private
from cloudsite.local.processes import Process
from cloudsite.local.services import WARNING, WORKER_READY, ManageCommand, SqliteFile
from cloudsite.local.supervisor import Supervisor

IMAGE = "hello"
CONSOLE_PORT = 6080
API_PROCESSES = 2
CELERY_WORKERS = 2
CELL_CONNECTIONS = 112
"""The most that those processes can open to one cell. docs/operate/sizing.md has the sums."""
SPARE_CONNECTIONS = 40
TEND_SECONDS = 0.2
SIMULATE_NETWORKS = "CLOUDSITE_SIMULATE_NETWORKS"
DEFAULT_SETTINGS = {SIMULATE_NETWORKS: "true", "CLOUDSITE_SIMULATE_BMCS": "true"}
OWNED_SETTINGS = (
    "CLOUDSITE_DATABASE_URL",
    "CLOUDSITE_BROKER_URL",
    "CLOUDSITE_SECRET_KEY",
    "CLOUDSITE_STATE_DIR",
)


class Request(argparse.Namespace):
    """What was asked for. None means as last time, or the default in a new folder."""

    dir: str
    port: int
    postgres: bool
    devstack: bool
    cells: int | None
    cells_per_server: int | None = None
    hosts: int | None
    migration_seconds: float | None
    libvirt: str | None
    """The URI of a real host for the first cell."""
    allow_unprotected: bool


def up(request: Request) -> None:
    _refuse_foreign_settings()
    if request.allow_unprotected and request.libvirt is None:
        raise LocalError("--allow-unprotected is for a real host. Give --libvirt too.")
    os.umask(0o077)  # The folder is full of secrets.
    launch = Launch(request)
    with contextlib.ExitStack() as cleanup:
        try:
            launch.start(cleanup)
        except LocalError:
            if not launch.stopping:  # Ctrl-C also interrupts initdb, and that is no error.
                raise
        launch.watch()
    _say("Cloudsite has stopped. Its data is kept.")


class Launch:
    """One run of a local cloud."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.folder = Folder(request.dir)
        self.supervisor = Supervisor(report=_say)
        self.stopping = False
        self._has_console_proxy = False
        self._began = time.monotonic()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(signal.SIGHUP, self._on_signal)

    def start(self, cleanup: contextlib.ExitStack) -> None:
        cleanup.enter_context(self.folder.claim())
        # We hold the port and lend it out, so clients queue while the API is restarted.
        listener = cleanup.enter_context(ports.listen(self.request.port))
        url = _url_of(listener)
        self._consoles = cleanup.enter_context(ports.listen_anywhere(self.request.port and CONSOLE_PORT))
        cloud = _reconcile(self.folder, self.request)
        self._control = cleanup.enter_context(control.listen(self.folder.control_socket))
        cleanup.callback(self.supervisor.stop_all)

        broker_url = self._start_servers(cloud) if cloud.postgres else self._open_files(cloud, cleanup)
        self.folder.update_settings(self._settings(cloud, broker_url), DEFAULT_SETTINGS)
        # The API loads its code while the databases are prepared, and then waits for the latch to close.
        latch, gate = map(cleanup.enter_context, socket.socketpair())
        api = self._launch_api(cloud, listener, gate)
        self._prepare(url)
        if cloud.postgres:
            self._start_workers()
        # An API that began before the workers would call every host down until its next heartbeat.
        latch.close()
        self._wait_for_api(api, listener)
        if cloud.devstack:
            write_private(self.folder.openrc, logins.openrc(cloud, url))
        write_private(self.folder.clouds_yaml, logins.clouds(cloud, url))
        _say(_welcome(self.folder, cloud, url, time.monotonic() - self._began))

    def watch(self) -> None:
        while not self.stopping:
            self.supervisor.tend()
            self._start_consoles_on_demand()
            control.answer_next(self._control, self.supervisor.handle, timeout=TEND_SECONDS)

    def _on_signal(self, *_: object) -> None:
        self.stopping = True

    def _open_files(self, cloud: Cloud, cleanup: contextlib.ExitStack) -> str:
        files = {name: SqliteFile(self.folder.sqlite_file(name)) for name in cloud.database_names}
        self.supervisor.start(files, restart=False)
        for file in files.values():
            cleanup.callback(file.start)  # A staged outage ends with the run.
        return ""

    def _start_servers(self, cloud: Cloud) -> str:
        held = Counter(map(cloud.server_of, cloud.database_names))
        clusters = {name: self.folder.cluster(name) for name in held}
        for name, cluster in clusters.items():
            cluster.databases = held[name]
            cluster.connections = max(postgres.CONNECTIONS, held[name] * CELL_CONNECTIONS + SPARE_CONNECTIONS)
        clusters[CONTROL].connections = max(postgres.CONNECTIONS, _control_connections(cloud))
        broker = redis.RedisServer(self.folder.redis)
        # A database that ends was most likely stopped on purpose, to see what happens.
        new = [name for name in cloud.database_names if name not in cloud.seeded]
        established = clusters.keys() - {CONTROL, *map(cloud.server_of, new)}
        self.supervisor.start(clusters, restart=False, optional=established)
        self.supervisor.start({"redis": broker}, restart=True)
        for name in new:
            clusters[cloud.server_of(name)].create_database(cloud.name_on_server(name))
        return broker.url()

    def _settings(self, cloud: Cloud, broker_url: str) -> dict[str, str]:
        database_url = self.folder.database_url(cloud, CONTROL)
        values = (database_url, broker_url, cloud.secret_key, str(self.folder.state))
        settings = dict(zip(OWNED_SETTINGS, values, strict=True))
        settings["CLOUDSITE_CONSOLE_URL"] = _url_of(self._consoles)
        if self.request.migration_seconds is not None:
            settings["CLOUDSITE_SIMULATED_MIGRATION_SECONDS"] = str(self.request.migration_seconds)
        if self.request.libvirt is not None:  # Its guests would get floating IPs that lead nowhere.
            settings[SIMULATE_NETWORKS] = "false"
        return settings

    def _launch_api(self, cloud: Cloud, listener: socket.socket, gate: socket.socket) -> ManageCommand:
        how = [f"--workers={API_PROCESSES}"] if cloud.postgres else ["--workers=1", "--run-operations"]
        api = ManageCommand(
            self.folder,
            "api",
            ["serve", f"--bind=fd://{listener.fileno()}", f"--after={gate.fileno()}", *how],
            pass_fds=[listener.fileno(), gate.fileno()],
        )
        self.supervisor.start({"api": api}, restart=True)
        return api

    def _start_consoles_on_demand(self) -> None:
        """When the first client is waiting, so that a cloud whose consoles nobody opens pays nothing."""
        if not self._has_console_proxy and select.select([self._consoles], [], [], 0)[0]:
            self._has_console_proxy = True
            number = self._consoles.fileno()
            proxy = ManageCommand(
                self.folder, "consoles", ["serve-consoles", f"--bind=fd://{number}"], [number]
            )
            self.supervisor.start({"consoles": proxy}, restart=True)

    def _prepare(self, url: str) -> None:
        real_host = [] if self.request.libvirt is None else [f"--libvirt={self.request.libvirt}"]
        real_host += ["--allow-unprotected"] if self.request.allow_unprotected else []
        process = ManageCommand(
            self.folder, "prepare", ["prepare_local_cloud", f"--url={url}", *real_host]
        ).start()
        try:
            self._wait(process, lambda run: run.succeeded, "The cloud")
        finally:
            process.kill()
        for line in process.output.splitlines():
            if line.startswith(WARNING):
                _say(line)

    def _start_workers(self) -> None:
        names = [f"worker{number}" for number in range(1, CELERY_WORKERS + 1)]
        workers = {name: ManageCommand(self.folder, name, ["worker", f"--name={name}"]) for name in names}
        self.supervisor.start(workers, restart=True)
        for name, worker in workers.items():
            self._wait(worker.process, lambda run: WORKER_READY in run.output, name)

    def _wait_for_api(self, api: ManageCommand, listener: socket.socket) -> None:
        with socket.create_connection(listener.getsockname()) as probe:
            probe.sendall(f"GET /healthz HTTP/1.0\r\nHost: {ports.LOOPBACK}\r\n\r\n".encode())
            self._wait(api.process, lambda _: bool(select.select([probe], [], [], 0)[0]), "The API")
            if b" 200 " not in probe.recv(4096).partition(b"\n")[0]:
                raise LocalError(f"The API is not healthy (see {api.log}).")

    def _wait(self, process: Process | None, ready: Callable[[Process], bool], name: str) -> None:
        if process:
            # No time limit: converting a large cloud's data can take long, and Ctrl-C works.
            process.wait_until(lambda: self.stopping or ready(process), name, seconds=math.inf)
        if self.stopping:
            raise LocalError("Interrupted.")


def _url_of(listener: socket.socket) -> str:
    return f"http://{ports.LOOPBACK}:{listener.getsockname()[1]}"


def _control_connections(cloud: Cloud) -> int:
    """The most that its processes can open, with some for commands."""
    threads, worker_threads, background = 8, 18, 3
    each_worker = worker_threads * len(cloud.database_names) + background
    return API_PROCESSES * (threads + background) + CELERY_WORKERS * each_worker + SPARE_CONNECTIONS


def _refuse_foreign_settings() -> None:
    """The environment outranks the folder, so `up` would fill somebody's real database."""
    for name in OWNED_SETTINGS:
        if os.environ.get(name):
            raise LocalError(f"{name} is set, but a local cloud chooses its own. Unset it.")


def _reconcile(folder: Folder, request: Request) -> Cloud:
    """Settle the cloud's shape. It can grow, but `up` never takes anything away."""
    known = folder.read_cloud()
    cloud = known or Cloud(postgres=request.postgres, cells_per_server=request.cells_per_server or 1)
    cells = cloud.cells if request.cells is None else request.cells
    hosts = cloud.hosts if request.hosts is None else request.hosts
    if request.libvirt is not None:
        if known and known.hosts:
            raise LocalError(
                f"{folder.path} holds a cloud with simulated hosts, which would take the servers. "
                "Choose another folder with --dir."
            )
        hosts = 0
    if hosts and REAL_HOST in cloud.seeded:
        raise LocalError(
            f"{folder.path} holds a cloud with a real host, whose servers simulated ones would take. "
            "Leave out --hosts, or choose another folder with --dir."
        )
    if request.postgres and not cloud.postgres:
        raise LocalError(
            f"{folder.path} holds a cloud on SQLite. "
            "Leave out --postgres, or choose another folder with --dir."
        )
    if request.cells_per_server and not cloud.postgres:
        raise LocalError("--cells-per-server is for a cloud on PostgreSQL. Give --postgres too.")
    if request.cells_per_server not in (None, cloud.cells_per_server):
        raise LocalError(
            f"{folder.path} holds a cloud with --cells-per-server {cloud.cells_per_server}, "
            "and `up` moves no cell. Leave that out, or choose another folder with --dir."
        )
    if known and (cells < known.cells or hosts < known.hosts):
        raise LocalError(
            f"{folder.path} holds a cloud with --cells {known.cells} --hosts {known.hosts}, "
            "and `up` removes nothing. Use `cell remove` or `host remove`, or another --dir."
        )
    if cloud.postgres:  # Before the folder is committed to it.
        postgres.binaries()
        redis.binary()
    cloud = replace(cloud, cells=cells, hosts=hosts)
    if request.devstack and not cloud.devstack:
        cloud = replace(cloud, seeded=[*cloud.seeded, DEVSTACK])
    if cloud != known:
        folder.write_cloud(cloud)
    return cloud


def _welcome(folder: Folder, cloud: Cloud, url: str, seconds: float) -> str:
    engine = "PostgreSQL, Redis and Celery" if cloud.postgres else "SQLite"
    simulated = " Its hosts are simulated." if cloud.hosts else ""
    devstack = f"\n  DevStack  {folder.openrc}, {folder.tempest_conf}" if cloud.devstack else ""
    return f"""\
Cloudsite is ready ({seconds:.1f} s, on {engine}).{simulated} Ctrl-C stops it.

  Cloud     {url}/
  Identity  {url}/identity/v3
  Compute   {url}/compute/v2.1
  Logins    {folder.clouds_yaml}{devstack}
  Logs      {folder.logs}

Try this in another terminal (pip install python-openstackclient):

  export OS_CLIENT_CONFIG_FILE={shlex.quote(str(folder.clouds_yaml))} OS_CLOUD=cloudsite
  openstack server create --flavor m1.tiny --image {IMAGE} --network private --wait first
"""


def _say(text: str) -> None:
    # A closed terminal or pipe must not cut short the stopping of our children.
    with contextlib.suppress(OSError):
        print(text, flush=True)
