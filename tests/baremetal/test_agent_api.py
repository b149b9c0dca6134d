"""The routes that agents and BMCs call, and the workers' calls to an agent."""

import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from baremetal.drivers.agent import Agent, AgentUnreachable, fingerprint_of
from baremetal.models import AgentBoot
from baremetal.store import agents
from cloudsite.core.db import CONTROL
from cloudsite.core.logs import redacted
from cloudsite.core.operations import actions as operations
from tests.baremetal.building import begin, fault, ironic, move
from tests.baremetal.simulated_agent import serve_in_background
from tests.kit.agents import DISK_IMAGE, upload
from tests.kit.api import Api
from tests.kit.operations import run_operations


@pytest.fixture
def writing(api, admin, racked):
    """A machine whose agent is in the middle of a deploy, and its node."""
    machine, node = racked(holds={"write_image"}, node={"instance_info": {"image_source": upload(admin)}})
    move(api, node, "active", configdrive={"user_data": "a password"})
    return machine, node


def fetch(url, status=200, method="GET", **headers):
    response = Api().request(method, urlsplit(url).path, status=status, headers=headers)
    return response, response.getvalue()


def heartbeat(machine, status, **changes):
    body = {
        "callback_url": "http://192.0.2.9:9999",
        "agent_token": machine.options["ipa-agent-token"],
        **changes,
    }
    return ironic(Api(), "1.62").post(f"/heartbeat/{machine.node}", body, status=status)


def test_a_lookup_tells_only_the_uuid_of_a_node_that_waits_for_its_agent(writing, racked):
    (machine, node), (idle, idle_node), anyone = writing, racked(), ironic(Api(), "1.62")
    found = anyone.get(f"/lookup?addresses=nonsense,{machine.mac.upper()}", status=200).json()
    assert found["node"] == {
        "uuid": str(node.uuid),
        "properties": {},
        "instance_info": {},
        "driver_internal_info": {},
    }
    assert found["config"]["agent_token"] == "******" and found["config"]["heartbeat_timeout"]
    anyone.get(f"/lookup?addresses={idle.mac}", status=404)
    anyone.get(f"/lookup?node_uuid={idle_node.uuid}", status=404)
    anyone.get("/lookup?addresses=", status=400)
    ironic(Api(), "1.21").get(f"/lookup?addresses={machine.mac}", status=404)


def test_a_heartbeat_needs_the_token_and_an_address_that_an_agent_could_have(writing):
    machine, _ = writing
    was = AgentBoot.objects.get().callback_url
    assert "agent_token" in fault(heartbeat(machine, 400, agent_token="ü" * 64))
    assert "agent_verify_ca" in fault(heartbeat(machine, 400, agent_verify_ca="no certificate"))
    for url in (
        "http://169.254.7.7:80",
        "http://[::ffff:169.254.7.7]:80",
        "http://0.0.0.0:80",
        "http://[fe80::1]:1",
    ):
        assert "No agent can be at" in fault(heartbeat(machine, 400, callback_url=url))
    for url in (
        "http://db.example:80",
        "https://192.0.2.9:9999",
        "http://192.0.2.9",
        "http://[:1",
        "file:///",
    ):
        heartbeat(machine, 400, callback_url=url)
    assert AgentBoot.objects.get().callback_url == was
    heartbeat(machine, 202, callback_url="http://[2001:db8::9]:9999/anything?else")
    assert AgentBoot.objects.get().callback_url == "http://[2001:db8::9]:9999"


@pytest.mark.parametrize("ending", ["finished", "revoked"])
def test_a_boots_key_and_token_end_with_its_work_and_the_next_boot_has_others(api, writing, ending):
    machine, node = writing
    iso, token = machine.slots[0], machine.options["ipa-agent-token"]
    image = iso.replace("boot.iso", "image")
    assert fetch(image)[1] == DISK_IMAGE
    fetch(image.replace("/image", "0/image"), 404)
    assert agents.key_of(AgentBoot.objects.get()) not in redacted(iso)
    stale = type("Stale", (), {"options": machine.options, "node": machine.node})
    if ending == "revoked":
        operations.revoke(CONTROL, subject=str(node.uuid))
    else:
        machine.finish()
        run_operations()
        move(api, node, "rebuild")
        assert token != machine.options["ipa-agent-token"]
    heartbeat(stale, 400)
    fetch(iso, 404)
    fetch(image, 404)


def test_every_range_of_the_iso_agrees_with_the_whole(writing):
    url = writing[0].slots[0]
    original, (_, whole) = Path(agents.IMAGE.value).read_bytes(), fetch(url)
    at, size = whole.index(b"set agent_options"), len(original)
    assert whole[:at] + whole[at + 2048 :] == original[:at] + original[at + 2048 :] and len(whole) == size
    for first, last in ((0, 0), (at - 5, at + 5), (at + 9, at + 20), (at + 2040, size + 99), (0, at - 1)):
        response, part = fetch(url, 206, Range=f"bytes={first}-{last}")
        assert part == whole[first : last + 1]
        assert response["Content-Range"] == f"bytes {first}-{min(last, size - 1)}/{size}"
    assert fetch(url, 206, Range="bytes=-10")[1] == whole[-10:]
    assert fetch(url, 206, Range=f"bytes={at}-")[1] == whole[at:]
    assert fetch(url, Range="bytes=0-1,5-6")[1] == whole
    fetch(url, 416, Range=f"bytes={size}-")
    assert fetch(url, method="HEAD")[0]["Content-Length"] == str(size)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        (agents.IMAGE, "/no/such.iso", "cannot be read"),
        (agents.IMAGE, __file__, "Build it with make-agent-image"),
        (agents.KERNEL_OPTIONS, "a='b'", "no single quote"),
        (agents.KERNEL_OPTIONS, "a" * 2000, "its image has 2048"),
    ],
    ids=["missing", "no ISO", "quote", "too long"],
)
def test_an_agent_image_that_cannot_be_served_is_named_at_once(api, racked, set_option, option, value, cause):
    _, node = racked("manageable")
    set_option(option, value)
    assert cause in fault(begin(api, node, "provide", status=503))


def test_over_https_only_the_agent_that_sent_its_certificate_is_trusted(tmp_path):
    class Commands(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"commands": []}')

    asked, pem = [], tmp_path / "agent.pem"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", tmp_path / "key"
    subprocess.run(["openssl", "req", "-x509", "-subj", "/CN=agent", *key, "-out", pem], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, tmp_path / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Commands) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        url = serve_in_background(server).replace("http", "https")
        with pytest.raises(AgentUnreachable, match="SSLError"):
            Agent(url, "not for you", "0" * 64).outcomes()
        assert Agent(url, "token", fingerprint_of(pem.read_text())).outcomes() == []
        server.shutdown()
    assert asked == ["/v1/commands/?agent_token=token"]
