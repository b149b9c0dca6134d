"""Hosts of the lab that can crash or be cut off, and a Redfish BMC that really switches their power.

The workers reach each by TLS through the lab's switch, so a dead one neither answers nor refuses.
"""

import threading
from contextlib import contextmanager, suppress

import psutil

from tests.baremetal.bmc import Bmc
from tests.kit.waiting import eventually

# Two files for each system are the wires between the emulator and its host.
WIRING = """
import os, pathlib
def wire(system, name):
    return pathlib.Path(os.environ["TMPDIR"], f"{system}.{name}")
def ask(self, system, command):
    wire(system, "asking").write_text(command)
    wire(system, "asking").replace(wire(system, "asked"))
FakeDriver.set_power_state = ask
FakeDriver.get_power_state = lambda self, system: "Off" if wire(system, "off").exists() else "On"
"""


class FenceableHost:
    def __init__(self, lab, machine, ceph, wires, system):
        self.machine, self._lab, self._ceph = machine, lab, ceph
        self.commands = []
        """What its BMC has been asked."""
        self.obeys = threading.Event()
        """While this is clear, its BMC takes a command and does not yet carry it out."""
        self.obeys.set()
        self._asked, self._off = (wires / f"{system}.{name}" for name in ("asked", "off"))
        self._is_alive = True
        machine.set_firmware_uuid(system)
        machine.uri = machine.over_tls()
        self._boot()

    @property
    def reads_off(self):
        return self._off.exists()

    def cut_off(self):
        """It drops every packet, from the workers and from Ceph's relay alike. Its guests run on."""
        self.machine.run("iptables", "--insert", "INPUT", "--jump", "DROP")

    def reconnect_to_ceph(self):
        self.machine.run("iptables", "--insert", "INPUT", "--in-interface", "lo", "--jump", "ACCEPT")

    def crash(self):
        """As its kernel would: no connection is closed, and its BMC still reads on."""
        if self._is_alive:
            self.cut_off()
            guests = self.machine.qemus()
            self.machine.power_off()
            eventually(lambda: not any(map(_runs, guests)), "its guests to die")
            self.machine.over_tls()
            self._is_alive = False

    def follow_bmc(self):
        if self._asked.exists():
            taken = self._asked.replace(self._asked.with_suffix(".taken"))
            self.commands.append(taken.read_text())
        if not (self.commands and self.obeys.is_set()):
            return
        if self.commands[-1] == "ForceOff" and not self.reads_off:
            self.crash()
            self._off.touch()
        elif self.commands[-1] == "On" and self.reads_off:
            self._off.unlink()
            self._boot()

    def _boot(self):
        self.machine.reboot()
        self.machine.over_tls()
        # So that a connection which has lost its packets is made anew, instead of backing off for minutes.
        script = "cd /proc/sys/net/ipv4 && echo 5 >tcp_retries2 && echo 1 >tcp_syn_retries"
        self.machine.run("sh", "-c", script)
        self._lab.run("ip", "neighbour", "flush", "all")  # It has come back with another MAC address.
        self._ceph.serve(self.machine)
        self._is_alive = True


@contextmanager
def fenceable(lab, ceph, folder):
    """Gives the BMC, and a host for each machine, in the order of its systems. The lab is used up."""
    lab.run("ip", "link", "set", "switch", "address", "02:00:00:00:00:01")  # Or it follows its ports'.
    bmc, ended = Bmc(folder, WIRING), threading.Event()

    def follow():
        while not ended.wait(0.05):
            for host in hosts:
                host.follow_bmc()

    thread = threading.Thread(target=follow)
    try:
        pairs = zip(lab.machines, bmc.systems, strict=False)
        hosts = [FenceableHost(lab, machine, ceph, folder, system["uuid"]) for machine, system in pairs]
        thread.start()
        yield bmc, hosts
    finally:
        ended.set()
        if thread.is_alive():
            thread.join()
        bmc.stop()


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
