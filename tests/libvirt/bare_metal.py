"""Virtual machines that stand in for physical ones, behind sushy-tools, and a cloud that has the real agent.

The agent erases the disks that it finds, so it runs only inside those machines. All else runs on the lab's
switch, which leads nowhere.
"""

import os
import socket
import subprocess
import threading
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from cloudsite.local.processes import Process
from tests.baremetal.bmc import Bmc
from tests.kit import netns, relay
from tests.kit.live import BUSY, LiveCloud, run, tool
from tests.kit.waiting import eventually
from tests.libvirt.lab import GATEWAY, Lab

CLOUD_PORT, WEB_PORT = 8700, 8080
WEB = f"http://{GATEWAY}:{WEB_PORT}"
POOL = "/var/lib/libvirt/images"
BOOT_SECONDS = 1500
KERNEL_OPTIONS = "console=ttyS0 quiet no_timer_check mitigations=off cryptomgr.notests"

DOMAIN = """
<domain type="qemu">
  <name>{name}</name><uuid>{uuid}</uuid><memory unit="MiB">2560</memory><vcpu>1</vcpu>
  <os {firmware}<type arch="x86_64" machine="q35">hvm</type></os>
  <features><acpi/></features>
  <devices>
    {disks}
    <interface type="bridge"><source bridge="br0"/><mac address="{mac}"/>
      <model type="virtio"/><rom enabled="no"/></interface>
    <serial type="file"><source path="/var/{name}.console" append="on"/></serial>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
  </devices>
</domain>
"""
UEFI = 'firmware="efi"><firmware><feature name="secure-boot" enabled="no"/></firmware>'
DISK = """
<disk type="file"><driver type="raw" cache="unsafe"/><source file="{path}"/><serial>{serial}</serial>
  <target dev="vd{letter}" bus="virtio"/></disk>
"""


class Site:
    """The cloud, a BMC for every machine, DHCP for the agents, and a web server for `folder`."""

    def __init__(self, stack, folder, agent_image, settings):
        self.folder = folder
        lab = Lab()
        stack.callback(lab.stop)
        lab.start()
        self.host = lab.machines[0]
        self.ssh, self.public_key = lab.ssh, lab.public_key
        stack.enter_context(_inside(lab.namespace))
        lab.run("ip", "link", "set", "lo", "up")
        self.virsh("pool-create-as", "default", "dir", "--target", POOL)

        (folder / "leases").touch()
        (folder / "udhcpd.conf").write_text(
            f"interface switch\nstart 10.0.200.1\nend 10.0.200.99\nlease_file {folder}/leases\n"
            "option subnet 255.255.0.0\n"
        )
        dhcp = Process(["busybox", "udhcpd", "-f", folder / "udhcpd.conf"], log=folder / "udhcpd.log")
        stack.callback(dhcp.kill)
        web = ThreadingHTTPServer((GATEWAY, WEB_PORT), partial(SimpleHTTPRequestHandler, directory=folder))
        threading.Thread(target=stack.enter_context(web).serve_forever, daemon=True).start()
        stack.callback(web.shutdown)
        (folder / "bmc").mkdir()
        self.bmc = Bmc(folder / "bmc", libvirt_uri=self.host.uri)
        stack.callback(self.bmc.stop)

        settings = {
            "CLOUDSITE_AGENT_IMAGE": str(agent_image),
            "CLOUDSITE_AGENT_CLOUD_URL": f"http://{GATEWAY}:{CLOUD_PORT}",
            "CLOUDSITE_ALLOWED_HOSTS": f"127.0.0.1,{GATEWAY}",
            "CLOUDSITE_AGENT_KERNEL_OPTIONS": KERNEL_OPTIONS,
            "CLOUDSITE_BMC_TIMEOUT_SECONDS": "120",  # This BMC copies the whole ISO before it answers.
            "no_proxy": "*",
            **BUSY,
            **settings,
        }
        options = "--hosts=0", f"--port={CLOUD_PORT}"
        self.cloud = stack.enter_context(LiveCloud(folder / "cloud", *options, settings=settings))
        listener = stack.enter_context(socket.create_server((GATEWAY, CLOUD_PORT)))
        threading.Thread(target=_pass_on, args=[listener], daemon=True).start()
        stack.callback(listener.shutdown, socket.SHUT_RDWR)

    def virsh(self, *arguments):
        return run(["virsh", "--connect", self.host.uri, *arguments], env={"PATH": os.defpath}).stdout

    def baremetal(self, *arguments):
        return self.cloud.openstack("baremetal", *arguments, admin=True).stdout

    def metalsmith(self, *arguments):
        return run([tool("metalsmith"), "--os-cloud=cloudsite-admin", *arguments], env=self.cloud.env).stdout


class Server:
    """A machine with disks of these sizes in MiB, by serial. It is enrolled and managed."""

    def __init__(self, site, name, disks, *options, uefi):
        self.site, self.name, self.mac = site, name, "52:54:00:aa:00:01"
        self.disks = {serial: site.host.folder / POOL[1:] / f"{name}-{serial}" for serial in disks}
        for serial, size in disks.items():
            with self.disks[serial].open("wb") as disk:
                disk.truncate(size * 2**20)
        described = "".join(
            DISK.format(path=f"{POOL}/{path.name}", serial=serial, letter=letter)
            for letter, (serial, path) in zip("abcdef", self.disks.items(), strict=False)
        )
        system = uuid.uuid4()
        domain = DOMAIN.format(
            name=name, uuid=system, mac=self.mac, disks=described, firmware=UEFI if uefi else ">"
        )
        (definition := site.folder / f"{name}.xml").write_text(domain)
        site.virsh("define", definition)
        login = site.bmc.driver_info(system_id=f"/redfish/v1/Systems/{system}")
        site.baremetal(
            *("node", "create", "--driver=redfish", f"--name={name}", f"--resource-class={name}", *options),
            *(f"--driver-info={key}={value}" for key, value in login.items()),
        )
        self.move("manage", "manageable")

    def show(self):
        return self.site.cloud.admin.get(
            f"/baremetal/v1/nodes/{self.name}", version="1.62", expect=200
        ).json()

    def move(self, command, ending):
        self.site.baremetal("node", command, self.name)
        return self.ends(ending)

    def ends(self, state):
        eventually(
            lambda: not self.show()["target_provision_state"], f"{self.name} to be {state}", BOOT_SECONDS
        )
        node = self.show()
        assert node["provision_state"] == state, f"{self.console()[-8000:]}\n{node['last_error']}"
        return node

    def add_port(self):
        self.site.baremetal("port", "create", f"--node={self.show()['uuid']}", self.mac)

    def console(self):
        return self.site.host.inside("cat", f"/var/{self.name}.console", check=False)

    def partition(self, serial, marker):
        """Give a disk one partition, which begins with the marker."""
        subprocess.run(["/usr/sbin/sgdisk", "--new=1:1M:+8M", self.disks[serial]], check=True)
        with self.disks[serial].open("r+b") as disk:
            disk.seek(2**20)
            disk.write(marker.encode())

    def holds(self, serial, text):
        return subprocess.run(["grep", "--quiet", "--null-data", text, self.disks[serial]]).returncode == 0


@contextmanager
def site(folder, agent_image, **settings):
    with ExitStack() as stack:
        yield Site(stack, folder, agent_image, settings)


@contextmanager
def _inside(namespace):
    """This thread, and the threads and processes that it starts."""
    with open("/proc/thread-self/ns/net") as before:
        netns.enter(namespace)
        try:
            yield
        finally:
            netns.enter(f"/proc/self/fd/{before.fileno()}")


def _pass_on(listener):
    """A local cloud listens only on loopback."""
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            threading.Thread(
                target=relay.join, args=(connection, (relay.LOOPBACK, CLOUD_PORT)), daemon=True
            ).start()
