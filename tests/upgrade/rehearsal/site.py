"""Two API nodes behind haproxy, and two Celery workers, each on a release of its own.

The previous release's `up --postgres` makes the databases and Redis, and then only keeps them running.
"""

import csv
import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import redis
import requests

from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import Process
from tests.kit.live import ROOT, run
from tests.kit.waiting import eventually

NODES = ("api1", "api2")
WORKERS = ("one", "two")


class Balancer:
    def __init__(self, directory, nodes, pem=None):
        self.port = free_port()
        self.url = f"{'https' if pem else 'http'}://{LOOPBACK}:{self.port}"
        self._short = tempfile.TemporaryDirectory()  # A socket's path has under 100 characters.
        self._socket = Path(self._short.name) / "haproxy.sock"
        environment = {
            "CLOUDSITE_LISTEN": f"{LOOPBACK}:{self.port}",
            "CLOUDSITE_LB_SOCKET": str(self._socket),
            **({"CLOUDSITE_LB_KEEP_USER": "yes"} if os.geteuid() else {}),
            **({"CLOUDSITE_TLS_PEM": str(pem)} if pem else {}),
            **{f"CLOUDSITE_{name.upper()}": f"{LOOPBACK}:{port}" for name, port in nodes.items()},
        }
        haproxy = shutil.which("haproxy") or "/usr/sbin/haproxy"
        command = [haproxy, "-db", "-f", ROOT / "deploy/haproxy.cfg"]
        self.process = Process(command, log=directory / "haproxy.log", env=environment)
        self.process.wait_until(self._socket.exists, "haproxy")

    def drain(self, node):
        self._say(f"set server api/{node} state drain")
        eventually(lambda: self.figures(node)["scur"] == "0", f"{node} to drain")

    def restore(self, node):
        self._say(f"set server api/{node} state ready")
        eventually(lambda: self.figures(node)["status"] == "UP", f"{node} to be in use")

    def figures(self, node):
        rows = csv.DictReader(self._say("show stat").removeprefix("# ").splitlines())
        return next(row for row in rows if (row["pxname"], row["svname"]) == ("api", node))

    def _say(self, command):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self._socket))
            connection.sendall(f"{command}\n".encode())
            return connection.makefile().read()


class Site:
    def __init__(self, cloud, release):
        """Take over from `cloud`'s own API and workers. Its clients then go through the balancer."""
        self.cloud = cloud
        self.processes = {}
        self._ports = {}
        self._env = {"CLOUDSITE_DIR": str(cloud.folder.path), "PYTHONUNBUFFERED": "1", "COLUMNS": "150"}
        for part in ("api", "worker1", "worker2"):
            cloud.manage("local", "stop", part)
        for name in (*NODES, *WORKERS):
            self.start(name, release)
        self.balancer = Balancer(cloud.folder.logs, self._ports)
        cloud.url = self.balancer.url

    def stop(self):
        for process in (self.balancer.process, *self.processes.values()):
            process.stop()

    def replace(self, name, release):
        """As the runbook says: drain, stop, start, put back."""
        if name in NODES:
            self.balancer.drain(name)
        self.processes[name].stop(grace=60)
        self.start(name, release)
        if name in NODES:
            self.balancer.restore(name)

    def manage(self, release, *arguments, status=0):
        ended = run([*release.manage, *arguments], env=self._env, check=False)
        said = ended.stdout + ended.stderr
        assert ended.returncode == status, f"{arguments} ended with {ended.returncode}:\n{said}"
        return said

    def status(self, release):
        return json.loads(self.manage(release, "upgrade", "status", "--json"))

    def messages(self):
        """The name of the task in each message that waits in Redis."""
        url = json.loads((self.cloud.folder.path / "settings.json").read_text())["CLOUDSITE_BROKER_URL"]
        with redis.Redis.from_url(url) as broker:
            queues = broker.scan_iter("cloudsite.*", _type="list")
            return [
                json.loads(each)["headers"]["task"]
                for queue in queues
                for each in broker.lrange(queue, 0, -1)
            ]

    def check_every_task_was_known(self):
        """Celery drops a message for a task that it lacks, and polling would hide that."""
        for name in WORKERS:
            assert "unregistered task" not in self.processes[name].log.read_text(), name

    def start(self, name, release):
        if name in NODES:
            port = self._ports[name] = self._ports.get(name) or free_port()
            arguments = ["serve", f"--bind={LOOPBACK}:{port}", "--workers=1"]
        else:
            arguments = ["worker", f"--name={name}"]
        log = self.cloud.folder.logs / f"{name}.log"
        process = self.processes[name] = Process([*release.manage, *arguments], log=log, env=self._env)
        process.wait_until(lambda: self._serves(name, release, process), name)

    def _serves(self, name, release, process):
        if name in WORKERS:
            return "is ready" in process.output
        try:
            health = requests.get(f"http://{LOOPBACK}:{self._ports[name]}/healthz", timeout=30)
        except requests.ConnectionError:
            return False
        return health.json()["release"] == release.number
