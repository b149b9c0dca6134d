"""Two real hypervisors on one machine, joined by a switch that leads nowhere else.

Each is a libvirtd in namespaces of its own (see `host-init`), run as a distribution would run it: as root,
with its guests unprivileged. The tests reach it through a socket in its folder (`uri`), or as a remote host:
see `over_ssh`, `over_tls` and `session`.
"""

import itertools
import os
import random
import re
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from cloudsite.local.processes import Process
from tests.kit.waiting import eventually
from tests.libvirt import keys

INIT = Path(__file__).with_name("host-init")
MANUAL = Path(__file__).parents[2] / "docs/operate/hypervisors.md"
LIBVIRT_GUESTS = "/usr/lib/libvirt/libvirt-guests.sh"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
GATEWAY = "10.0.0.1"
"""The switch's address on the seeded network."""
SWITCH = "192.0.2.250"
"""Its address on the hosts' network, from which the tests' connections come."""
USER, USER_ID, HOME = "operator", 64100, "/var/home/operator"
"""Each host's unprivileged user."""
TLS_PORT = 16514

SHARED_STORAGE = "/var/shared"
TINY_STORAGE = "/var/tiny"

_BORROWED_FROM_ETC = ("alternatives", "ld.so.cache", "protocols", "ethertypes")


class Forwarder(socketserver.ThreadingTCPServer):
    """Passes each connection to a port of this machine's loopback on to a command's input and output."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, address, command, started):
        """It adds each process to `started`, since one whose peer has died without a word never ends."""
        super().__init__(address, None)
        self._command, self._started = command, started
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, request, client_address):
        with subprocess.Popen(self._command, stdin=request, stdout=request, env=ENVIRONMENT) as process:
            self._started.append(process)

    def close(self):
        self.shutdown()
        self.server_close()


class Machine:
    def __init__(self, lab, number):
        self.name = f"real{number}"
        self.address = f"192.0.2.{number}"
        self.loopback = f"{lab.loopback_network}.{number}"
        """Where this machine reaches the ports that `forward` has opened."""
        self.folder = lab.folder / self.name
        self.home = self.folder / HOME[1:]
        self.socket = self.folder / "sockets/libvirt-sock"
        self.uri = f"qemu+unix:///system?socket={self.socket}"
        self.storage = self.folder / "var/lib/libvirt/images/cloudsite"
        self._lab = lab
        self._process = None
        self._services = {}
        self._forwarders = {}
        self._environment = ENVIRONMENT
        self._configure()

    def over_ssh(self, user="root", path="system"):
        """Its URI for real ssh, which works from the other hosts too. Its sshd runs until power_off."""
        ssh = self._lab.ssh
        if "sshd" not in self._services:
            unpacked = subprocess.check_output([INIT.with_name("unpack-sshd")], text=True).strip()
            script = f'mkdir -p /run/sshd && exec "{unpacked}/usr/sbin/sshd" -D -e -f /etc/ssh/sshd_config'
            sshd = self._start("sshd", "sh", "-c", script)
            sshd.wait_until(lambda: "Server listening" in sshd.output, f"The sshd of {self.name}")
        return f"qemu+ssh://{user}@{self.address}/{path}?command={ssh}"

    def over_tls(self):
        """Its URI for TLS, with a client certificate. It works from this machine only."""
        self.forward(TLS_PORT)
        return f"qemu+tls://{self.loopback}/system?pkipath={self._lab.pki}"

    def session(self, *, over_ssh=False):
        """The URI of `USER`'s own libvirtd, which runs until the host is powered off."""
        path = self.home / ".cache/libvirt/libvirt-sock"
        if "session" not in self._services:
            become = ("setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups", "--reset-env")
            daemon = self._start("session", *become, "sh", "-c", "ulimit -n 1024; exec /usr/sbin/libvirtd")
            daemon.wait_until(lambda: _listens(path), f"The session of {self.name}")
        return self.over_ssh(USER, "session") if over_ssh else f"qemu+unix:///session?socket={path}"

    def let_sessions_join_bridges(self):
        """Call it before `session`. The helper's setuid copy is in the host's own /run."""
        self.inside("install", "--mode=4755", "/usr/lib/qemu/qemu-bridge-helper", "/run/")
        self.write("/etc/qemu/bridge.conf", "allow br0\n")
        self.write(f"{HOME}/.config/libvirt/qemu.conf", 'bridge_helper = "/run/qemu-bridge-helper"\n')
        self.inside("chown", "-R", f"{USER}:", HOME)

    def forward(self, port):
        """From now on, `loopback` leads to `address` at this TCP port, by way of the switch."""
        if port not in self._forwarders:
            command = ["nsenter", f"--net={self._lab.namespace}", "busybox", "nc", self.address, str(port)]
            self._forwarders[port] = Forwarder((self.loopback, port), command, self._lab.forwarding)

    def uninstall(self, driver):
        """From its next start, its libvirtd lacks this driver."""
        drivers = self.folder / "drivers"
        drivers.mkdir()
        for module in Path("/usr/lib").glob("*/libvirt/connection-driver/*.so"):
            if driver not in module.name:
                (drivers / module.name).symlink_to(module)
        self._environment = {**ENVIRONMENT, "LIBVIRT_DRIVER_DIR": str(drivers)}

    def set_firmware_uuid(self, text):
        """From its next start. libvirtd reads SMBIOS with dmidecode, which finds none in the lab."""
        program = self.folder / "dmidecode"
        program.write_text(f"#!/bin/sh\nprintf 'System Information\\n\\tUUID: {text}\\n\\n'\n")
        program.chmod(0o755)

    def power_on(self):
        self.socket.unlink(missing_ok=True)
        command = ["unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child", INIT, self.name]
        command += [f"{self.address}/24", self.folder, self._lab.shared, self._lab.namespace]
        self._process = Process(command, log=self.folder / "log", env=self._environment)

    def wait(self):
        self._process.wait_until(lambda: _listens(self.socket), self.name)

    def power_off(self):
        """Pull the plug."""
        if self._process:
            self._process.kill()
        while self._services:
            self._services.popitem()[1].kill()
        while self._forwarders:
            self._forwarders.popitem()[1].close()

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

    @contextmanager
    def without_libvirtd(self):
        """It is killed, and its guests run on. Afterwards another is started."""
        daemon = self._daemon()
        entering = ["nsenter", "--all", f"--target={daemon.ppid()}"]
        daemon.kill()
        try:
            yield
        finally:
            script = "ulimit -n 1024; libvirtd --listen --daemon"
            subprocess.run([*entering, "sh", "-c", script], check=True, env=self._environment)
            self.wait()

    def run(self, *command):
        """Run a command in its network, and return what it printed."""
        command = ["nsenter", "--net", f"--target={self._daemon().pid}", *command]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT).stdout

    def inside(self, *command, check=True):
        """Run a command as its root would, and return what it printed."""
        command = [*self._entering(), *command]
        return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT).stdout

    def write(self, path, text):
        """A file under its /etc or /var."""
        file = self.folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def stop_guests(self, *, seconds):
        """What it does first when it shuts down, if it is set up as the manual says."""
        settings = re.search(r"<<EOF\n(ON_.*?)EOF", MANUAL.read_text(), re.DOTALL)[1]
        self.write("/etc/default/libvirt-guests", f"{settings}SHUTDOWN_TIMEOUT={seconds}\n")
        self.inside(LIBVIRT_GUESTS, "stop", check=False)  # It fails if a guest outlasts the wait.

    def keep_virtlogd_out_of(self, path):
        """As SELinux would. From now on its virtlogd finds this directory read-only."""
        (old,) = (each for each in self._daemon().parent().children() if each.name() == "virtlogd")
        old.kill()
        eventually(lambda: not old.is_running(), "virtlogd to end")
        script = f"mount --bind -o ro {path} {path} && exec virtlogd"
        new = self._start("virtlogd", "unshare", "--mount", "sh", "-c", script)
        socket_path = f"/proc/{self._daemon().pid}/root/run/libvirt/virtlogd-sock"
        new.wait_until(lambda: _listens(socket_path), "virtlogd")

    @property
    def namespace(self):
        return f"/proc/{self._daemon().pid}/ns/net"

    def qemus(self, guest=None):
        """The processes of its guests, or of this one."""
        found = []
        for process in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                is_qemu = process.name().startswith("qemu-system")
                if is_qemu and (guest is None or str(guest) in process.cmdline()):
                    found.append(process)
        return found

    def crash(self, guest):
        """Kill a guest's QEMU. Returns whether it had one."""
        for process in self.qemus(guest):
            with suppress(psutil.NoSuchProcess):
                process.kill()
                return True
        return False

    def images(self):
        """The names of the images in its cache, whole or not."""
        return sorted(path.name for path in self.storage.glob("image-*") if path.suffix in (".raw", ".qcow2"))

    def _daemon(self):
        (init,) = psutil.Process(self._process.pid).children()
        daemons = (child for child in init.children() if child.name() == "libvirtd")
        return next(daemon for daemon in daemons if daemon.uids().real == 0)

    def _entering(self):
        return ["nsenter", "--all", f"--target={self._daemon().pid}"]

    def _start(self, name, *command):
        """Start a program in all of its namespaces."""
        command = [*self._entering(), *command]
        self._services[name] = Process(command, log=self.folder / f"{name}.log", env=ENVIRONMENT)
        return self._services[name]

    def _configure(self):
        etc = self.folder / "etc"
        for folder in (etc / "libvirt", etc / "ssh", etc / "pki", self.socket.parent, self.home):
            folder.mkdir(parents=True)
        for name in ("run", "lock"):
            (self.folder / "var" / name).symlink_to("/run")
        subprocess.run(["cp", "-a", *(f"/etc/{name}" for name in _BORROWED_FROM_ETC), etc], check=True)
        os.chown(self.home, USER_ID, USER_ID)
        keys.certify(self._lab.pki, etc / "pki", "server", [self.address, self.loopback])
        shutil.copy(self._lab.pki / "cacert.pem", etc / "pki")
        with (self._lab.folder / "known_hosts").open("a") as known:
            known.write(f"{self.address} {keys.make_ssh_key(etc / 'ssh/host_key')}")
        files = {
            "passwd": "root:x:0:0::/:/bin/sh\nlibvirt-qemu:x:64055:64055::/:/bin/false\n"
            f"sshd:x:64057:64057::/run/sshd:/bin/false\n{USER}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n",
            "group": f"root:x:0:\nlibvirt-qemu:x:64055:\nkvm:x:64056:\n{USER}:x:{USER_ID}:\n",
            "ssh/authorized_keys": self._lab.public_key,
            "ssh/sshd_config": f"""
                ListenAddress {self.address}
                HostKey /etc/ssh/host_key
                AuthorizedKeysFile /etc/ssh/authorized_keys
                AuthenticationMethods publickey
            """,
            "hosts": f"127.0.0.1 localhost\n{self.address} {self.name}\n",
            "libvirt/libvirtd.conf": f"""
                host_uuid = "{uuid.uuid4()}"
                unix_sock_dir = "{self.socket.parent}"
                auth_unix_rw = "none"
                auth_unix_ro = "none"
                listen_addr = "{self.address}"
                ca_file = "/etc/pki/cacert.pem"
                cert_file = "/etc/pki/servercert.pem"
                key_file = "/etc/pki/serverkey.pem"
            """,
            "libvirt/qemu.conf": f"""
                security_driver = "none"
                cgroup_controllers = []
                namespaces = []
                remember_owner = 0
                migration_host = "{self.address}"
                vnc_listen = "{self.address}"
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
        self.pki = self.folder / "pki"
        self.ssh = self.folder / "ssh"
        """A program that is `ssh` with the lab's key, on the lab's network."""
        self.public_key = None
        self.loopback_network = f"127.{random.SystemRandom().randrange(1, 255)}.{os.getpid() % 256}"
        self.namespace = None
        self.machines = []
        self.forwarding = []
        self._switch = None
        self._spare_numbers = itertools.count(10)

    def start(self):
        assert os.geteuid() == 0, "The libvirt tests make namespaces, so they need root."
        script = f"""
            ip link add switch up type bridge && ip address add {GATEWAY}/16 dev switch &&
            ip address add {SWITCH}/24 dev switch &&
            echo ready && exec sleep infinity
        """
        self._switch = Process(["unshare", "--net", "sh", "-c", script], log=self.folder / "log")
        self._switch.wait_until(lambda: "ready" in self._switch.output, "The switch")
        self.namespace = f"/proc/{self._switch.pid}/ns/net"
        self._make_keys()
        self.machines = [Machine(self, number) for number in (1, 2)]
        for machine in self.machines:
            machine.power_on()
        for machine in self.machines:
            machine.wait()

    def stop(self):
        for machine in self.machines:
            machine.power_off()
        for process in self.forwarding:
            process.kill()
        if self._switch:
            self._switch.kill()
        shutil.rmtree(self.folder)

    @contextmanager
    def spare_machine(self, *, without=None):
        """A new one, for a test that changes how a host is set up. `without` is a driver of libvirt's."""
        machine = Machine(self, next(self._spare_numbers))
        if without:
            machine.uninstall(without)
        machine.power_on()
        try:
            machine.wait()
            yield machine
        finally:
            machine.power_off()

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

    def _make_keys(self):
        keys.make_authority(self.pki)
        keys.certify(self.pki, self.pki, "client")
        self.public_key = keys.make_ssh_key(self.folder / "key")
        ssh = (
            f"ssh -F none -i {self.folder}/key -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes "
            f'-o UserKnownHostsFile={self.folder}/known_hosts -o StrictHostKeyChecking=yes "$@"'
        )
        # A host of the lab is on its network already, and only a host has this folder.
        self.ssh.write_text(
            f"#!/bin/sh\n[ {SHARED_STORAGE} -ef {self.shared} ] && exec {ssh}\n"
            f"exec nsenter --net={self.namespace} {ssh}\n"
        )
        self.ssh.chmod(0o755)


def _listens(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
