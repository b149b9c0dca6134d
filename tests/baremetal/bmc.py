"""sushy-emulator as a BMC, on loopback."""

import socket
import threading
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from cloudsite.local.ports import free_port
from cloudsite.local.processes import Process
from tests.kit.live import run, tool

USER, PASSWORD = "root", "c0rrect-h0rse"
SYSTEMS = 4

# As shipped, its machines have no CPUs or memory, and a power change lags by up to eleven seconds.
EMULATOR = """
import random, sys
from sushy_tools.emulator.main import main
from sushy_tools.emulator.resources.systems.fakedriver import FakeDriver
FakeDriver.get_total_cpus = lambda self, system: 24
FakeDriver.get_total_memory = lambda self, system: 96
random.randint = lambda least, most: least
"""


class Bmc:
    def __init__(self, folder, changes="", *, libvirt_uri=None):
        """`changes` is code for the emulator to run first. With a URI, its systems are a host's guests."""
        python, port = tool("python"), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.systems = [
            {
                "uuid": str(uuid.UUID(int=number)),
                "name": f"system{number}",
                "power_state": "Off",
                "nics": [{"mac": f"52:54:00:00:00:{number:02}", "ip": f"192.0.2.{number}"}],
            }
            for number in range(1, SYSTEMS + 1)
        ]
        hashing = f"import bcrypt; print(bcrypt.hashpw(b'{PASSWORD}', bcrypt.gensalt(4)).decode())"
        (folder / "users").write_text(f"{USER}:{run([python, '-c', hashing], env={}).stdout}")
        (folder / "emulator.conf").write_text(
            f"SUSHY_EMULATOR_STATE_DIR = {str(folder / 'state')!r}\n"
            f"SUSHY_EMULATOR_AUTH_FILE = {str(folder / 'users')!r}\n"
            f"SUSHY_EMULATOR_FAKE_SYSTEMS = {self.systems!r}\n"
        )
        backend = ["--libvirt-uri", libvirt_uri] if libvirt_uri else ["--fake"]
        options = [*backend, "-i", "127.0.0.1", "-p", str(port), "--config", folder / "emulator.conf"]
        environment = {"TMPDIR": str(folder), "no_proxy": "127.0.0.1"}
        program = f"{EMULATOR}{changes}\nsys.exit(main())"
        self.process = Process([python, "-c", program, *options], log=folder / "log", env=environment)
        self.process.wait_until(partial(_listening, port), "sushy-emulator")

        (folder / "boot.iso").write_bytes(b"CD001")
        self._images = ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
        )
        threading.Thread(target=self._images.serve_forever, daemon=True).start()
        self.iso = f"http://127.0.0.1:{self._images.server_port}/boot.iso"

    def driver_info(self, system=0, **changes):
        return {
            "redfish_address": self.url,
            "redfish_system_id": f"/redfish/v1/Systems/{self.systems[system]['uuid']}",
            "redfish_username": USER,
            "redfish_password": PASSWORD,
            **{f"redfish_{key}": value for key, value in changes.items()},
        }

    def stop(self):
        self.process.kill()
        self._images.shutdown()
        self._images.server_close()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
