"""A throw-away Ceph cluster on the loopback interface, which keeps its data in memory and checks keys.

    def test_something(cloud, ceph):
        backend = add_backend("ceph", ceph.access)    # In `volumes.py`.
        ceph.serve(*lab.machines)    # Their QEMU reaches it at the same address. Again after a reboot.

It has one monitor and one OSD. Its manager is there only to count bytes, for capacities and quotas.
"""

import json
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import Process
from cloudsite.volumes.drivers.protocol import GIB, CephAccess
from tests.kit import relay
from tests.kit.waiting import eventually

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
POOL, USER = "volumes", "cloudsite"
SIZE = 16 * GIB

_CONFIGURATION = """
[global]
fsid = {fsid}
mon host = [v2:{monitor}]
keyring = {folder}/keyring
run dir = {folder}
crash dir = {folder}
admin socket =
log to file = false
mon cluster log to file = false
mon cluster log to stderr = false
ms bind msgr1 = false
auth allow insecure global id reclaim = false
osd pool default size = 1
osd pool default pg autoscale mode = off
osd crush chooseleaf type = 0

[mon]
mon data = {folder}/mon
mon data avail crit = 0
mon allow pool delete = true
paxos propose interval = 0.02
paxos min wait = 0.01

[mgr]
public addr = {loopback}
mgr data = {folder}/mgr
mgr module path = {folder}/mgr
mgr tick period = 1
mgr stats period = 1

[osd]
public addr = {loopback}
cluster addr = {loopback}
osd data = {folder}/osd
osd objectstore = memstore
memstore device bytes = {size}
osd class update on start = false
"""


class Cluster(ExitStack):
    """Use it in a `with` block. `access` is that of a user with `profile rbd`, for the pool `volumes`."""

    def start(self):
        self.folder = Path(tempfile.mkdtemp(prefix="cloudsite-ceph-", dir="/tmp"))
        self.callback(shutil.rmtree, self.folder)
        self._daemons, self._served = [], set()
        self.monitor = f"{LOOPBACK}:{free_port()}"
        fsid, osd = uuid.uuid4(), uuid.uuid4()
        self.configuration = self.folder / "ceph.conf"
        self.configuration.write_text(
            _CONFIGURATION.format(
                fsid=fsid, monitor=self.monitor, folder=self.folder, loopback=LOOPBACK, size=SIZE
            )
        )
        for name in ("mon", "mgr", "osd"):
            (self.folder / name).mkdir()
        self.access = CephAccess((self.monitor,), POOL, USER, self._write_keyring())

        self.run("ceph-mon", "--mkfs", "--id=a")
        self._launch("mon", "a")
        self.run("ceph-osd", "--mkfs", "--id=0", f"--osd-uuid={osd}", "--no-mon-config")
        self.ceph("osd", "create", str(osd))
        self._launch("osd", "0")
        self._launch("mgr", "a")
        self.add_pool(POOL)
        return self

    def add_pool(self, name):
        """Returns the access to it, once the manager has told the monitor its size."""
        self.ceph("osd", "pool", "create", name, "4")
        self.run("rbd", "pool", "init", name)
        eventually(
            lambda: any(p["name"] == name and p["stats"]["max_avail"] for p in self.ceph("df")["pools"]),
            "its size",
        )
        return replace(self.access, pool=name)

    def serve(self, *machines):
        """Let these machines of the libvirt lab reach it."""
        (osd,) = self.ceph("osd", "dump")["osds"]
        addresses = [self.monitor, *(each["addr"] for each in osd["public_addrs"]["addrvec"])]
        ports = [address.rpartition(":")[2] for address in addresses]
        for machine in machines:
            if (identity := os.readlink(machine.namespace)) not in self._served:
                self.callback(relay.start(machine.namespace, ports, self.folder / "relay.log").kill)
                self._served.add(identity)

    @contextmanager
    def frozen(self, *kinds):
        """Its daemons, or only those of these kinds, such as "osd", accept connections and answer nothing."""
        chosen = [process for kind, process in self._daemons if not kinds or kind in kinds]
        for process in chosen:
            process.freeze()
        try:
            yield
        finally:
            for process in chosen:
                process.thaw()

    def run(self, program, *arguments, data=None):
        """One of Ceph's programs, as the administrator. Returns the bytes that it printed."""
        command = [program, f"--conf={self.configuration}", *arguments]
        done = subprocess.run(command, input=data, capture_output=True, env=ENVIRONMENT, timeout=120)
        assert done.returncode == 0, f"{command} failed: {done.stderr.decode()}"
        return done.stdout

    def ceph(self, *arguments):
        return json.loads(self.run("ceph", "--format=json", *arguments).strip() or "null")

    def rbd(self, *arguments, pool=POOL):
        return self.run("rbd", f"--pool={pool}", *arguments).decode()

    def images(self, pool=POOL):
        """The names of all that the pool holds, in its trash too."""
        trashed = json.loads(self.rbd("trash", "ls", "--all", "--format=json", pool=pool))
        return sorted([*self.rbd("ls", pool=pool).split(), *(each["name"] for each in trashed)])

    def locate(self, disk, pool=POOL):
        """The name of a disk for `qemu-io` and `qemu-img`."""
        return f"rbd:{pool}/{disk}:conf={self.configuration}"

    def _write_keyring(self):
        """Returns the user's key."""
        everything = {"mon": "allow *", "osd": "allow *", "mgr": "allow *"}
        entities = {
            "mon.": {"mon": "allow *"},
            "client.admin": everything,
            "mgr.a": {**everything, "mon": "allow profile mgr"},
            "osd.0": {"mon": "allow profile osd", "mgr": "allow profile osd", "osd": "allow *"},
            f"client.{USER}": dict.fromkeys(everything, "profile rbd"),
        }
        keys = {name: self.run("ceph-authtool", "--gen-print-key").decode().strip() for name in entities}
        with (self.folder / "keyring").open("w") as keyring:
            for name, caps in entities.items():
                keyring.write(f"[{name}]\nkey = {keys[name]}\n")
                keyring.writelines(f'caps {service} = "{rights}"\n' for service, rights in caps.items())
        return keys[f"client.{USER}"]

    def _launch(self, kind, name):
        command = [f"ceph-{kind}", f"--conf={self.configuration}", f"--id={name}", "-f"]
        process = Process(command, log=self.folder / f"{kind}.log", env=ENVIRONMENT)
        self.callback(process.kill)
        self._daemons.append((kind, process))


@pytest.fixture(scope="session")
def ceph():
    with Cluster() as cluster:
        yield cluster.start()
