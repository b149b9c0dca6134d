"""The API server's way of stopping, on which an upgrade with no failed request depends."""

import http.client
import os
import signal
import sys

from cloudsite.local import ports
from cloudsite.local.processes import Process
from tests.kit.live import ROOT
from tests.kit.waiting import eventually

ECHO_SERVER = """
import contextlib, sys
from cloudsite.local.wsgi_server import Listening, Server

def echo(environ, start_response):
    print("request began", flush=True)
    body = environ["wsgi.input"].read()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    print("request ended", flush=True)
    return [body]

@contextlib.contextmanager
def member():
    yield
    print("process left", flush=True)

Server(echo, Listening(sys.argv[1], workers=1, threads=2, drain_seconds=60), member).run()
"""


def test_sigterm_lets_a_request_in_flight_finish_before_the_process_leaves(tmp_path):
    with ports.listen(0) as listener:
        server = Process(
            [sys.executable, "-c", ECHO_SERVER, f"fd://{listener.fileno()}"],
            log=tmp_path / "server.log",
            cwd=ROOT,
            pass_fds=[listener.fileno()],
        )
        client = http.client.HTTPConnection(*listener.getsockname(), timeout=60)

    def slow_body():
        yield b"before "
        eventually(lambda: "request began" in server.output)
        os.kill(server.pid, signal.SIGTERM)
        eventually(lambda: "Handling signal: term" in server.output)
        yield b"after"

    try:
        client.request("PUT", "/", body=slow_body())
        assert client.getresponse().read() == b"before after"
        client.close()
        eventually(lambda: server.succeeded, "the server to exit")
        assert server.output.index("request ended") < server.output.index("process left")
    finally:
        server.kill()
