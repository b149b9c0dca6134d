"""Clients that stall hold none of the API's threads, and one project's requests hold only some."""

import contextlib
import socket
import sys

import psutil
import pytest

from cloudsite.local import ports
from cloudsite.local.processes import Process
from tests.kit.live import ROOT
from tests.kit.slow_clients import BYTES, answer, head, new_image, stalled
from tests.kit.waiting import eventually

BIG = 8 * 2**20

TOY_SERVER = f"""
import contextlib, sys, threading
from django.conf import settings
from cloudsite.local import wsgi_server

settings.configure()
gate = threading.Event()

def toy(environ, start_response):
    path = environ["PATH_INFO"]
    if path == "/hold":
        print("holding", flush=True)
        gate.wait(60)
    elif path == "/release":
        gate.set()
    elif path == "/refuse":
        start_response("429 Too Many Requests", [("Content-Length", "0")])
        return []
    body = bytes({BIG}) if path == "/big" else environ["wsgi.input"].read()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]

listening = wsgi_server.Listening(sys.argv[1], workers=1, threads=2, drain_seconds=1)
server = wsgi_server.Server(toy, listening, contextlib.nullcontext)
server.cfg.set("worker_connections", 60)
server.run()
"""


@contextlib.contextmanager
def toy_server(folder):
    with ports.listen(0) as listener:
        command = [sys.executable, "-c", TOY_SERVER, f"fd://{listener.fileno()}"]
        server = Process(command, log=folder / "server.log", cwd=ROOT, pass_fds=[listener.fileno()])
        server.url = "http://{}:{}".format(*listener.getsockname())
    try:
        yield server
        assert "Traceback" not in server.output
    finally:
        server.stop()


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """An API process with two threads, around an application that echoes."""
    with toy_server(tmp_path_factory.mktemp("toy")) as server:
        yield server


@pytest.fixture
def stall():
    with contextlib.ExitStack() as stack:
        yield lambda url, sent: stack.enter_context(stalled(url, sent))


def of(address):
    return [f"X-Forwarded-For: {address}"]


@pytest.mark.parametrize(
    ("first", "rest", "expected"),
    [
        (b"", head("GET", "/"), b""),
        (head("GET", "/")[:-1], b"\n", b""),
        (head("POST", "/", length=4) + b"ab", b"cd", b"abcd"),
        (head("PUT", "/", length=4, kind=BYTES) + b"ab", b"cd", b"abcd"),
        (head("PUT", "/", length=4, more=["Expect: 100-continue"]), b"abcd", b"abcd"),
        (head("PUT", "/", more=["Transfer-Encoding: chunked"]) + b"4\r\nab", b"cd\r\n0\r\n\r\n", b"abcd"),
        (head("GET", "/big"), b"", bytes(BIG)),
    ],
    ids=["silent", "head", "body", "upload", "expect", "chunked", "reader"],
)
def test_stalled_clients_stop_nobody_and_may_go_on(toy, stall, first, rest, expected):
    slow = [stall(toy.url, first) for _ in range(6)]
    assert answer(stall(toy.url, head("POST", "/", length=2) + b"hi")) == (200, b"hi")
    for connection in reversed(slow):
        connection.sendall(rest)
        assert answer(connection) == (200, expected)


def test_a_refused_upload_is_told_so_and_is_not_waited_for(toy, stall):
    refused = [
        stall(toy.url, head("PUT", "/refuse", length=2**30, kind=BYTES) + bytes(BIG)) for _ in range(6)
    ]
    assert [answer(connection) for connection in refused] == [(429, b"")] * 6
    assert {connection.recv(1) for connection in refused} == {b""}


def test_requests_may_follow_each_other_on_a_connection_whether_or_not_their_bodies_were_read(toy, stall):
    unread, last = head("POST", "/refuse", length=2) + b"no", head("GET", "/", more=["Connection: close"])
    connection = stall(toy.url, unread + head("POST", "/", length=3) + b"yes" + last)
    replies = connection.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"429", b"200", b"200"] and replies[1].endswith(b"yes")


@pytest.mark.parametrize(
    ("sent", "status"),
    [(b"nonsense\r\n\r\n", 400), (b"GET /" + b"a" * 70_000, 431)],
    ids=["garbled", "endless"],
)
def test_a_bad_head_is_refused(toy, stall, sent, status):
    assert answer(stall(toy.url, sent))[0] == status


def test_one_tenant_waits_for_its_share_of_the_threads(toy, stall):
    held = [stall(toy.url, head("GET", "/hold", more=of("192.0.2.1"))) for _ in range(4)]
    eventually(lambda: "holding" in toy.output)
    assert answer(stall(toy.url, head("GET", "/", more=of("192.0.2.2"))))[0] == 200
    assert toy.output.count("holding") == 1
    answer(stall(toy.url, head("GET", "/release", more=of("192.0.2.2"))))
    assert [answer(connection)[0] for connection in held] == [200] * 4


@pytest.mark.parametrize(
    ("sent", "count"),
    [
        (head("POST", "/", length=4, more=of("192.0.2.3")), 70),
        (head("PUT", "/", length=4, kind=BYTES, more=of("192.0.2.3")), 70),
        (head("GET", "/big", more=of("192.0.2.3")), 20),
    ],
    ids=["connections", "uploads", "memory"],
)
def test_a_full_process_hangs_up_on_the_tenant_that_holds_most(toy, stall, sent, count):
    modest = stall(toy.url, head("POST", "/", length=2, more=of("192.0.2.4")) + b"h")
    greedy = [stall(toy.url, sent) for _ in range(count)]
    eventually(lambda: established(toy, greedy) < count, "a connection to be ended")
    modest.sendall(b"i")
    assert answer(modest) == answer(stall(toy.url, head("POST", "/", length=2) + b"hi")) == (200, b"hi")


def established(server, connections):
    """How many of them the server has not ended. A client that does not read could not tell."""
    ours = {connection.getsockname() for connection in connections}
    port = int(server.url.rpartition(":")[2])
    found = (each for each in psutil.net_connections("tcp4") if each.laddr.port == port)
    return sum(each.raddr in ours and each.status == psutil.CONN_ESTABLISHED for each in found)


def test_a_client_that_stays_silent_is_dropped(tmp_path, stall, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_CLIENT_TIMEOUT", "0.2")
    with toy_server(tmp_path) as toy:
        for sent in (b"GET /", head("POST", "/", length=4), head("PUT", "/", length=4, kind=BYTES)):
            assert stall(toy.url, sent).recv(1) == b""


def test_slow_uploads_and_downloads_hold_no_thread_and_no_database_connection(postgres_cloud, stall):
    cloud = postgres_cloud
    slow, other = cloud.new_project(), cloud.new_project()
    whole = new_image(slow, bytes(BIG))
    paths = [new_image(slow) for _ in range(48)]
    uploads = [stall(cloud.url, head("PUT", path, slow.token, 4, BYTES) + b"ab") for path in paths]
    downloads = [stall(cloud.url, head("GET", whole, slow.token)) for _ in range(48)]

    def saving():
        return slow.get("/image/v2/images?status=saving&limit=100", expect=200).json()["images"]

    eventually(lambda: len(saving()) == 48, "every upload to have begun")
    assert all(connection.recv(1, socket.MSG_PEEK) for connection in downloads)
    other.get("/healthz", expect=200)
    assert other.get(new_image(other, b"data"), expect=200).content == b"data"
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    assert cloud.sql("control", sessions)[0][0] < 96

    uploads[0].sendall(b"cd")
    assert answer(uploads[0])[0] == 204 and slow.get(paths[0]).content == b"abcd"
    assert answer(downloads[0]) == (200, bytes(BIG))
    for connection in uploads:
        connection.close()
    eventually(lambda: not saving(), "the abandoned uploads to be undone")
