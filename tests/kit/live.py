"""Real clouds for tests: the real `manage.py up`, driven from outside as a user would.

Take the fixture `postgres_cloud`, `embedded_cloud` or `live_cloud` (each mode in turn). Every
test shares them, so work in `cloud.new_project()`, never count on an empty cloud, and stage
faults with `cloud.outage(...)` and `cloud.worker(...)`, which put things back. Start a
`LiveCloud` of your own only when you need other options or settings.
"""

import contextlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import uuid
from pathlib import Path

import psycopg2
import pytest
import requests

from cloudsite.local import control
from cloudsite.local.errors import NoSuchPart
from cloudsite.local.folder import Folder
from cloudsite.local.processes import START_SECONDS, Process
from cloudsite.local.services import WORKER_READY
from cloudsite.local.up import IMAGE
from tests.kit.waiting import eventually

ROOT = Path(__file__).resolve().parents[2]
MANAGE = (sys.executable, ROOT / "manage.py")
PATIENCE = 60
BUSY = {"CLOUDSITE_CELL_TIMEOUT": "5"}
"""For a cloud that shares its cores with other tests, where a starved cell must not look like a hung one."""


def tool(name):
    """An outside client, such as `openstack` or `metalsmith`."""
    path = ROOT / os.environ.get("CLOUDSITE_TOOLS_DIR", ".cache/tools") / "bin" / name
    assert path.exists(), f"{path} is missing. Run scripts/setup."
    return path


def run(command, *, env, check=True, cwd=None):
    result = subprocess.run(
        [str(word) for word in command],
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
        check=False,
    )
    assert not check or result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result


class LiveClient:
    """One user over HTTP: `client.get("/compute/v2.1/servers", version="2.69")`.

    Methods take the arguments of `requests` and return its response; `expect=202` asserts the
    status. Each request has its own connection, so threads may share a client.
    """

    def __init__(self, cloud, user, password, project):
        self.cloud = cloud
        self.user, self.password, self.project = user, password, project
        domain = {"id": "default"}
        login = {"user": {"name": user, "domain": domain, "password": password}}
        auth = {
            "identity": {"methods": ["password"], "password": login},
            "scope": {"project": {"name": project, "domain": domain}},
        }
        self.token = None
        response = self.post("/identity/v3/auth/tokens", json={"auth": auth}, expect=201)
        self.token = response.headers["X-Subject-Token"]
        self.project_id = response.json()["token"]["project"]["id"]
        self.user_id = response.json()["token"]["user"]["id"]

    def request(self, method, path, *, version=None, expect=None, headers=None, **options):
        sent = {"X-Auth-Token": self.token, "Accept": "application/json"}
        if version:
            service = path.split("/")[1]
            sent["OpenStack-API-Version"] = f"{service} {version}"
            if service == "baremetal":
                sent["X-OpenStack-Ironic-API-Version"] = version
        with requests.Session() as session:
            session.trust_env = False
            response = session.request(
                method,
                self.cloud.url + path,
                headers={**sent, **(headers or {})},
                **{"timeout": PATIENCE, **options},
            )
        assert expect in (None, response.status_code), (
            f"{method} {path}: {response.status_code} {response.text}"
        )
        return response

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def put(self, path, **options):
        return self.request("PUT", path, **options)

    def patch(self, path, **options):
        return self.request("PATCH", path, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def server_request(self, name="test", flavor="m1.tiny", **fields):
        """The body of a boot at 2.37 or later, with the seeded image and network."""
        flavors = self.get("/compute/v2.1/flavors", expect=200).json()["flavors"]
        images = self.get("/image/v2/images", params={"name": IMAGE}, expect=200).json()["images"]
        (flavor_id,) = (each["id"] for each in flavors if each["name"] == flavor)
        server = {"name": name, "flavorRef": flavor_id, "imageRef": images[0]["id"]}
        return {"server": {**server, "networks": "auto", **fields}}

    def boot(self, name="test", *, wait=True, **fields):
        """Boot a server and return its id. An admin may pass `host="cell2-host1"`."""
        body = self.server_request(name, **fields)
        response = self.post("/compute/v2.1/servers", json=body, version="2.74", expect=202)
        server_id = response.json()["server"]["id"]
        if wait:
            self.wait_for_status(server_id, "ACTIVE")
        return server_id

    def wait_for_status(self, server_id, status):
        """Return the server once it has this status."""

        def arrived():
            path = f"/compute/v2.1/servers/{server_id}"
            server = self.get(path, version="2.74", expect=200).json()["server"]
            assert server["status"] in (status, "BUILD") or "fault" not in server, server
            return server["status"] == status and server

        return eventually(arrived, f"server {server_id} to be {status}")

    def delete_server(self, server_id):
        path = f"/compute/v2.1/servers/{server_id}"
        self.delete(path, expect=204)
        eventually(lambda: self.get(path).status_code == 404, f"server {server_id} to go")


class LiveCloud:
    """`with LiveCloud(tmp_path / "cloud", "--postgres", "--hosts=0") as cloud: ...`

    `settings` are environment variables for all of its processes.
    """

    def __init__(self, directory, *options, settings=None, program=MANAGE, start_seconds=START_SECONDS):
        self.start_seconds = start_seconds
        self.folder = Folder(directory)
        self.options = options
        self.program = program
        self.process = None
        self.url = None
        self._clients = {}
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CLOUDSITE_", "OS_", "DJANGO_", "PYTHONPATH"))
        }
        self.env = {
            **inherited,
            "CLOUDSITE_DIR": str(self.folder.path),
            "OS_CLIENT_CONFIG_FILE": str(self.folder.clouds_yaml),
            "no_proxy": "127.0.0.1",
            **(settings or {}),
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start on a free port, which is a new one each time."""
        log = self.folder.path.with_suffix(".log")
        self.process = Process(
            [*self.program, "up", f"--dir={self.folder.path}", "--port=0", *self.options],
            log=log,
            env=self.env,
            cwd=log.parent,
        )
        self.process.wait_until(lambda: "Cloudsite is ready" in self.output, "up", seconds=self.start_seconds)
        self.url = re.search(r"http://127\.0\.0\.1:\d+", self.output)[0]

    def stop(self):
        self.process.stop(grace=PATIENCE)

    def restart(self):
        self.stop()
        self.start()

    @property
    def output(self):
        """What `up` has printed since it started."""
        return self.process.output

    @property
    def admin(self):
        return self._client("admin", self.folder.read_cloud().admin_password)

    @property
    def member(self):
        return self._client("demo", self.folder.read_cloud().member_password)

    def _client(self, name, password):
        if name not in self._clients:
            self._clients[name] = LiveClient(self, name, password, name)
        return self._clients[name]

    def new_project(self):
        """A client for the only member of a new project."""
        name, password = f"test-{uuid.uuid4().hex[:8]}", uuid.uuid4().hex

        def create(kind, **fields):
            body = {kind: {"name": name, "domain_id": "default", **fields}}
            return self.admin.post(f"/identity/v3/{kind}s", json=body, expect=201).json()[kind]

        project, user = create("project"), create("user", password=password)
        (role,) = self.admin.get("/identity/v3/roles?name=member", expect=200).json()["roles"]
        grant = f"/identity/v3/projects/{project['id']}/users/{user['id']}/roles/{role['id']}"
        self.admin.put(grant, expect=204)
        return LiveClient(self, name, password, name)

    def manage(self, *arguments, check=True):
        """Run `manage.py` on this cloud. Returns the completed process."""
        command = [*self.program, *arguments]
        return run(command, env=self.env, check=check, cwd=self.folder.path.parent)

    def openstack(self, *arguments, admin=False, client=None, check=True):
        """Run the real CLI as the member, the admin, or a client from `new_project`."""
        login = ["--os-cloud", "cloudsite-admin" if admin else "cloudsite"]
        if client:
            login += [f"--os-username={client.user}", f"--os-password={client.password}"]
            login += [f"--os-project-name={client.project}"]
        return run([tool("openstack"), *login, *arguments], env=self.env, check=check)

    def openstack_json(self, *arguments, **who):
        output = self.openstack(*arguments, "--format=json", **who).stdout
        return json.loads(output)

    def database_url(self, name):
        return self.folder.database_url(self.folder.read_cloud(), name)

    def sql(self, database, statement, parameters=()):
        """Run one statement in "control" or a cell, in that database's own dialect."""
        if self.folder.read_cloud().postgres:
            connection = psycopg2.connect(self.database_url(database))
        else:
            connection = sqlite3.connect(self.folder.sqlite_file(database), timeout=PATIENCE)
        with contextlib.closing(connection), connection:
            cursor = connection.cursor()
            cursor.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def local(self, action, name=""):
        """As `manage.py local`. Names: control, cell0, cell1..., redis, api, worker1, worker2, a host."""
        try:
            return control.ask(self.folder.control_socket, action, name)
        except NoSuchPart:
            return self.manage("local", action, name).stdout.strip()

    def pid(self, name):
        """The process id of a part, or None while it is stopped."""
        found = re.search(rf"^{name} +\w+ +(\d+)$", self.local("status"), re.MULTILINE)
        return found and int(found[1])

    @contextlib.contextmanager
    def outage(self, action, *names):
        """`with cloud.outage("freeze", "cell2"):` or `cloud.outage("stop", "redis")`."""
        try:
            for name in names:
                self.local(action, name)
            yield
        finally:
            for name in names:
                self.local("start", name)

    @contextlib.contextmanager
    def worker(self, name, *options, settings=None):
        """One more real Celery worker, as a Process to `kill()`, `freeze()` or `thaw()`.

        For it to be the only one, wrap it in `cloud.outage("stop", "worker1", "worker2")`.
        """
        log = self.folder.logs / f"{name}.log"
        process = Process(
            [*self.program, "worker", f"--name={name}", *options],
            log=log,
            env={**self.env, "PYTHONUNBUFFERED": "1", **(settings or {})},
        )
        try:
            process.wait_until(lambda: WORKER_READY in process.output, name)
            yield process
        finally:
            process.stop()


@pytest.fixture(scope="session")
def postgres_cloud(tmp_path_factory):
    with LiveCloud(tmp_path_factory.mktemp("postgres") / "cloud", "--postgres", settings=BUSY) as cloud:
        yield cloud


@pytest.fixture(scope="session")
def embedded_cloud(tmp_path_factory):
    with LiveCloud(tmp_path_factory.mktemp("embedded") / "cloud", settings=BUSY) as cloud:
        yield cloud


@pytest.fixture(params=["embedded", "postgres"])
def live_cloud(request):
    return request.getfixturevalue(f"{request.param}_cloud")
