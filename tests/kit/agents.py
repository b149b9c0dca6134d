"""Fixtures for a cloud that has an agent image, and which simulated machines reach over HTTP."""

import hashlib
from contextlib import ExitStack

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler

from baremetal.actions import parts
from baremetal.store import agents
from cloudsite.core.policy import SYSTEM
from tests.baremetal.building import make_node
from tests.baremetal.simulated_agent import AgentMachine, make_agent_image, serve_in_background

DISK_IMAGE = b"a whole disk\n" * 100
WRITTEN = hashlib.sha512(DISK_IMAGE).hexdigest()
"""The `data` of a disk that has it."""


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def agent_cloud(cloud, set_option, settings, tmp_path, monkeypatch):
    """The cloud's URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "127.0.0.1"]
    with ThreadedWSGIServer(("127.0.0.1", 0), _Quiet) as server:
        server.set_app(WSGIHandler())
        url = serve_in_background(server)
        set_option(agents.CLOUD_URL, url)
        set_option(agents.IMAGE, make_agent_image(tmp_path / "agent.iso"))
        yield url
        server.shutdown()


@pytest.fixture
def racked(agent_cloud):
    """Makes an `AgentMachine` with these traits, and its node with the fields in `node`."""
    with ExitStack() as stack:

        def racked(state="available", *, has_port=True, node=(), **traits):
            machine = stack.enter_context(AgentMachine(**traits))
            made = make_node(driver="redfish", state=state, driver_info=machine.driver_info(), **dict(node))
            if has_port:
                parts.create_port(SYSTEM, {"node_uuid": made.uuid, "address": machine.mac})
            return machine, made

        yield racked


def upload(person, data=DISK_IMAGE, **fields):
    """The id of a new image of theirs."""
    body = {"name": "disk", "disk_format": "raw", "container_format": "bare", **fields}
    image = person.post("/image/v2/images", body, status=201).json()["id"]
    headers = {"Content-Type": "application/octet-stream"}
    person.put(f"/image/v2/images/{image}/file", data=data, headers=headers, status=204)
    return image
