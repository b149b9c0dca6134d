"""virtualbmc on loopback, in front of the running machine of libvirt's test driver."""

import os
import signal

from cloudsite.local.ports import free_port
from cloudsite.local.processes import Process
from tests.kit.live import tool
from tests.kit.waiting import eventually

USER, PASSWORD = "admin", "c0rrect-h0rse"

# That driver's machines last as long as a connection to it does. SIGUSR1 asks libvirt for the state.
PROGRAM = """
import libvirt, signal, sys
from virtualbmc.vbmc import VirtualBMC
machine = libvirt.open("test:///default").lookupByName("test")
signal.signal(signal.SIGUSR1, lambda *_: print("running", machine.isActive(), flush=True))
bmc = VirtualBMC(*sys.argv[1:3], int(sys.argv[3]), "127.0.0.1", "test", "test:///default")
print("ready", flush=True)
bmc.listen()
"""


class IpmiBmc:
    def __init__(self, folder):
        self.port = free_port()
        command = [tool("python"), "-c", PROGRAM, USER, PASSWORD, str(self.port)]
        self.process = Process(command, log=folder / "vbmc.log", env={"HOME": str(folder)})

    def __enter__(self):
        self.process.wait_until(lambda: "ready" in self.process.output, "virtualbmc")
        return self

    def __exit__(self, *_):
        self.process.kill()

    def driver_info(self, **changes):
        info = {"address": "127.0.0.1", "port": self.port, "username": USER, "password": PASSWORD, **changes}
        return {f"ipmi_{key}": value for key, value in info.items()}

    def is_running(self):
        def answers():
            return [line for line in self.process.output.splitlines() if line in ("running 0", "running 1")]

        before = len(answers())
        os.kill(self.process.pid, signal.SIGUSR1)
        return eventually(lambda: answers()[before:], "virtualbmc's answer") == ["running 1"]
