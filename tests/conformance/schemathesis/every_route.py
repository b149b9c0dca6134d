"""The cloud's side of the fuzzing. The authorisation scenes supply each route's real ids and a valid request.

The databases are put back after each request, so a DELETE that succeeds spoils nothing for the next.
"""

import copy
import json
import logging
import os
import re
import select
import socket
import subprocess
from collections import Counter
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, unquote
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest

from cloudsite.core.http.routes import every_route
from cloudsite.web import openapi
from cloudsite.wsgi import application
from tests.kit.authorisation import every_scene
from tests.kit.snapshots import snapshot
from tests.routes.mutations import COMMON_PARAMETERS

SEED, EXAMPLES = int(os.environ["FUZZ_SEED"]), int(os.environ["FUZZ_EXAMPLES"])
_BARE = {"parameters": [], "responses": {"default": {"description": "Anything."}}}


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class Fuzzer(logging.Handler):
    """Serves the cloud in the test's own thread, for as long as the fuzzer is at work on a job."""

    def __init__(self, server, process):
        super().__init__()
        self.server, self.process = server, process
        self.statuses, self.routes = Counter(), set()
        self.errors, self._causes = [], []
        server.set_app(self._serve)

    def emit(self, record):
        if record.exc_info:
            self._causes.append(self.format(record)[-700:])

    def run(self, databases, method, template, operation, examples, **known):
        job = {"ids": {}, "query": {}, "headers": {}, "body": None} | known
        document = openapi.document() | {"paths": {template: {method.lower(): operation}}, "security": []}
        job |= {"method": method, "template": template, "document": document, "examples": examples}
        job |= {"url": f"http://127.0.0.1:{self.server.server_port}", "seed": f"{SEED} {method} {template}"}
        print(json.dumps(job), file=self.process.stdin, flush=True)
        while self.server in select.select([self.server, self.process.stdout], [], [])[0]:
            self.server.handle_request()
            databases.restore()
        assert self.process.stdout.readline(), f"The fuzzer broke on {method} {template}."
        self.routes.add((method, template))

    def _serve(self, environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        self._causes.clear()

        def note(status, headers):
            self.statuses[status[:3]] += 1
            if status.startswith("5"):
                asked = [environ.get(name) for name in ("REQUEST_METHOD", "PATH_INFO", "QUERY_STRING")]
                version = environ.get("HTTP_OPENSTACK_API_VERSION")
                self.errors.append(
                    "\n".join([f"{status}: {asked} at {version}: {body[:600]}", *self._causes])
                )
            return start_response(status, headers)

        return application(environ | {"wsgi.input": BytesIO(body)}, note)


@pytest.fixture(scope="module")
def running_fuzzer():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through scripts/conformance."
    command = [
        Path(os.environ["CONFORMANCE_VENV"]) / "bin/python",
        "-I",
        Path(__file__).with_name("fuzzer.py"),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        make_server("127.0.0.1", 0, None, handler_class=Quiet) as server,
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, **pipes) as process,
    ):
        fuzzer = Fuzzer(server, process)
        logging.getLogger().addHandler(fuzzer)
        yield fuzzer
        logging.getLogger().removeHandler(fuzzer)
    statuses = ", ".join(f"{status}: {count}" for status, count in sorted(fuzzer.statuses.items()))
    print(f"\n{fuzzer.statuses.total()} requests to {len(fuzzer.routes)} routes. {statuses}")


@pytest.fixture
def fuzzer(running_fuzzer, settings):
    settings.ALLOWED_HOSTS = ["127.0.0.1", "testserver"]
    running_fuzzer.errors.clear()
    return running_fuzzer


def described(method, template, query=(), body=None):
    """The route's published operation, with names for its query and, of the server actions, just one."""
    operation = copy.deepcopy(openapi.document()["paths"].get(template, {}).get(method.lower(), _BARE))
    others = [each for each in operation["parameters"] if "/query" not in each.get("$ref", "")]
    paths = [{"name": name, "in": "path", "required": True} for name in ids_in(template, template)]
    names = {*query, *(COMMON_PARAMETERS if method == "GET" else ())}
    queries = [{"name": name, "in": "query"} for name in sorted(names)]
    operation["parameters"] = [
        *(each for each in others if each.get("in") != "path"),
        *(each | {"schema": {"type": "string"}} for each in paths),
        *(each | {"schema": {"type": ["string", "integer", "boolean"]}} for each in queries),
    ]
    content = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    for choice in content.get("schema", {}).get("oneOf", ()):
        if isinstance(body, dict) and choice.get("required") == list(body):
            content["schema"] = choice
    return operation


def ids_in(template, path):
    pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+)", re.escape(template))
    return {name: unquote(value) for name, value in re.fullmatch(pattern, path).groupdict().items()}


@pytest.mark.parametrize("scene", every_scene(), ids=lambda scene: scene.name)
def test_no_request_gives_a_server_error(scene, cloud, fuzzer, request):
    people, things = scene.set_up(request)
    with snapshot(cloud) as databases:
        for case in scene.cases:
            valid = case.request(things)
            path, _, text = valid.path.partition("?")
            query, body = dict(parse_qsl(text)), None if isinstance(valid.body, bytes) else valid.body
            caller = people[(case.allowed or ["admin"])[0]]
            fuzzer.run(
                databases,
                case.method,
                case.template,
                described(case.method, case.template, query, body),
                EXAMPLES if body else max(EXAMPLES // 2, 1),
                credentials={"X-Auth-Token": caller.token},
                ids=ids_in(case.template, path),
                headers=valid.headers,
                query=query,
                body=body,
            )
    assert not fuzzer.errors, "\n\n".join(fuzzer.errors)


def test_nor_at_the_other_paths_of_those_views(cloud, admin, fuzzer):
    cases = {(case.method, case.template) for scene in every_scene() for case in scene.cases}
    others = {(route.method, route.template) for route in every_route()} - cases
    with snapshot(cloud) as databases:
        for method, template in sorted(others):
            operation, credentials = described(method, template), {"X-Auth-Token": admin.token}
            fuzzer.run(databases, method, template, operation, max(EXAMPLES // 4, 1), credentials=credentials)
    assert not fuzzer.errors, "\n\n".join(fuzzer.errors)
