"""Image data through a real server, which alone shows how chunked and broken bodies arrive."""

import json
import random
import socket
import subprocess
import uuid
from urllib.parse import urlsplit

import pytest

from tests.kit.live import PATIENCE, tool
from tests.kit.slow_clients import BYTES, answer, head, stalled

pytestmark = pytest.mark.live


def test_the_client_uploads_from_a_pipe_and_saves_the_same_bytes(embedded_cloud, tmp_path):
    data, name = random.Random(1).randbytes(3_000_000), uuid.uuid4().hex
    command = [tool("openstack"), "--os-cloud=cloudsite", "image", "create", name, "--format=json"]
    created = subprocess.run(
        command, input=data, env=embedded_cloud.env, capture_output=True, timeout=PATIENCE
    )
    assert created.returncode == 0, created.stderr
    image = json.loads(created.stdout)
    embedded_cloud.openstack("image", "save", f"--file={tmp_path / 'saved'}", name)
    embedded_cloud.member.delete(f"/image/v2/images/{image['id']}", expect=204)
    assert (tmp_path / "saved").read_bytes() == data


@pytest.mark.parametrize(
    "framing", ["Content-Length: 100\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n64\r\n"]
)
def test_an_upload_that_is_cut_off_never_becomes_the_image(embedded_cloud, framing):
    client = embedded_cloud.member
    fields = {"disk_format": "raw", "container_format": "bare"}
    created = client.post("/image/v2/images", json=fields, expect=201)
    url = urlsplit(created.headers["Location"])
    head = (
        f"PUT {url.path}/file HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Type: application/octet-stream\r\n"
        f"X-Auth-Token: {created.request.headers['X-Auth-Token']}\r\n"
    )
    with socket.create_connection((url.hostname, url.port), timeout=PATIENCE) as connection:
        connection.sendall(f"{head}{framing}only a part".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").readline().split()[1] == b"400"
    assert client.get(url.path, expect=200).json()["status"] == "queued"
    client.delete(url.path, expect=204)


def test_a_chunked_upload_is_cut_off_soon_after_it_passes_the_quota(embedded_cloud, request):
    client, admin = embedded_cloud.member, embedded_cloud.admin
    quotas = f"/cloudsite/v1/quotas/image/{client.project_id}"
    admin.put(quotas, json={"limits": {"image_size_total": 4}, "force": True}, expect=204)
    request.addfinalizer(lambda: admin.delete(quotas, expect=204))
    created = client.post("/image/v2/images", json={"disk_format": "raw", "container_format": "bare"})
    path, mebibyte = urlsplit(created.headers["Location"]).path, b"100000\r\n" + bytes(2**20) + b"\r\n"
    headers = [f"Content-Type: {BYTES}", "Transfer-Encoding: chunked"]
    unfinished = head("PUT", f"{path}/file", client.token, more=headers) + mebibyte * 16
    with stalled(embedded_cloud.url, unfinished) as connection:
        assert answer(connection)[0] == 413
        assert connection.recv(1) == b""
    assert client.get(path, expect=200).json()["status"] == "queued"
    client.delete(path, expect=204)
