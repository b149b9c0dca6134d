"""Two real hypervisors on one machine, joined by a switch that leads nowhere else.

Each is a libvirtd in namespaces of its own (see `host-init`), run as a distribution would run it: as root,
with its guests unprivileged. The tests reach it through a socket in its folder.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from cloudsite.local.processes import Process

INIT = Path(__file__).with_name("host-init")
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
GATEWAY = "10.0.0.1"
"""The switch's address on the seeded network."""

SHARED_STORAGE = "/var/shared"
TINY_STORAGE = "/var/tiny"

_BORROWED_FROM_ETC = ("alternatives", "ld.so.cache", "protocols", "ethertypes")


class Machine:
    def __init__(self, lab, number):
        self.name = f"real{number}"
        self.address = f"192.0.2.{number}"
        self.folder = lab.folder / self.name
        self.socket = self.folder / "sockets/libvirt-sock"
        self.uri = f"qemu+unix:///system?socket={self.socket}"
        self.storage = self.folder / "var/lib/libvirt/images/cloudsite"
        self._lab = lab
        self._process = None
        self._environment = ENVIRONMENT
        self._configure()

    def uninstall(self, driver):
        """From its next start, its libvirtd lacks this driver."""
        drivers = self.folder / "drivers"
        drivers.mkdir()
        for module in Path("/usr/lib").glob("*/libvirt/connection-driver/*.so"):
            if driver not in module.name:
                (drivers / module.name).symlink_to(module)
        self._environment = {**ENVIRONMENT, "LIBVIRT_DRIVER_DIR": str(drivers)}

    def power_on(self):
        self.socket.unlink(missing_ok=True)
        command = ["unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child", INIT, self.name]
        command += [f"{self.address}/24", self.folder, self._lab.shared, self._lab.namespace]
        self._process = Process(command, log=self.folder / "log", env=self._environment)

    def wait(self):
        self._process.wait_until(self._listens, self.name)

    def power_off(self):
        """Pull the plug."""
        if self._process:
            self._process.kill()

    def reboot(self):
        self.power_off()
        self._lab.run("ip", "link", "delete", self.name)  # The kernel would, in its own time.
        self.power_on()
        self.wait()

    @contextmanager
    def hung(self):
        """Its libvirtd keeps its connections open, and answers nothing."""
        daemon = self._daemon()
        daemon.suspend()
        try:
            yield
        finally:
            daemon.resume()

    def run(self, *command):
        """Run a command in its network, and return what it printed."""
        command = ["nsenter", "--net", f"--target={self._daemon().pid}", *command]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT).stdout

    @property
    def namespace(self):
        return f"/proc/{self._daemon().pid}/ns/net"

    def crash(self, guest):
        """Kill a guest's QEMU. Returns whether it had one."""
        for process in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("qemu-system") and str(guest) in process.cmdline():
                    process.kill()
                    return True
        return False

    def images(self):
        """The names of the images in its cache, whole or not."""
        return sorted(path.name for path in self.storage.glob("image-*") if path.suffix in (".raw", ".qcow2"))

    def _daemon(self):
        (init,) = psutil.Process(self._process.pid).children()
        return next(child for child in init.children() if child.name() == "libvirtd")

    def _listens(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def _configure(self):
        etc = self.folder / "etc"
        for folder in (etc / "libvirt", self.socket.parent, self.folder / "var"):
            folder.mkdir(parents=True)
        (self.folder / "var/run").symlink_to("/run")
        subprocess.run(["cp", "-a", *(f"/etc/{name}" for name in _BORROWED_FROM_ETC), etc], check=True)
        files = {
            "passwd": "root:x:0:0::/:/bin/sh\nlibvirt-qemu:x:64055:64055::/:/bin/false\n",
            "group": "root:x:0:\nlibvirt-qemu:x:64055:\nkvm:x:64056:\n",
            "hosts": f"127.0.0.1 localhost\n{self.address} {self.name}\n",
            "libvirt/libvirtd.conf": f"""
                host_uuid = "{uuid.uuid4()}"
                unix_sock_dir = "{self.socket.parent}"
                auth_unix_rw = "none"
                auth_unix_ro = "none"
            """,
            "libvirt/qemu.conf": f"""
                security_driver = "none"
                cgroup_controllers = []
                namespaces = []
                remember_owner = 0
                migration_host = "{self.address}"
            """,
        }
        for name, text in files.items():
            (etc / name).write_text(text)


class Lab:
    def __init__(self):
        # Not under pytest's folder, whose path may be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="cloudsite-lab-", dir="/tmp"))
        self.shared = self.folder / "shared"
        self.shared.mkdir()
        self.namespace = None
        self.machines = []
        self._switch = None

    def start(self):
        assert os.geteuid() == 0, "The libvirt tests make namespaces, so they need root."
        script = f"""
            ip link add switch up type bridge && ip address add {GATEWAY}/16 dev switch &&
            echo ready && exec sleep infinity
        """
        self._switch = Process(["unshare", "--net", "sh", "-c", script], log=self.folder / "log")
        self._switch.wait_until(lambda: "ready" in self._switch.output, "The switch")
        self.namespace = f"/proc/{self._switch.pid}/ns/net"
        self.machines = [Machine(self, number) for number in (1, 2)]
        for machine in self.machines:
            machine.power_on()
        for machine in self.machines:
            machine.wait()

    def stop(self):
        for machine in self.machines:
            machine.power_off()
        if self._switch:
            self._switch.kill()
        shutil.rmtree(self.folder)

    def machine(self, name):
        return next(machine for machine in self.machines if machine.name == name)

    def run(self, *command):
        """Run a command on the switch, and return the finished process."""
        command = ["nsenter", f"--net={self.namespace}", *command]
        return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)

    def pings(self, address):
        return self.run("busybox", "ping", "-c", "1", "-W", "1", address).returncode == 0

    def connects(self, address, port):
        return self.run("timeout", "1", "bash", "-c", f"</dev/tcp/{address}/{port}").returncode == 0
