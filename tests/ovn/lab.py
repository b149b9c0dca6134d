"""Two OVN chassis on one machine, and a switch between them that leads nowhere else. It needs root.

The switch is in the namespace `outside`, which also plays the world beyond the routers. It carries the
tunnels and the physical network `physnet1`. A guest is a namespace with a cable to a chassis.
"""

import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from cloudsite.local.processes import Process
from tests.kit.waiting import eventually
from tests.ovn.central import ENVIRONMENT, Central, run
from tests.ovn.namespaces import Namespace

CHASSIS_INIT = Path(__file__).with_name("chassis-init")
DHCP_SCRIPT = Path(__file__).with_name("udhcpc-script")
ASKED_FOR = ("mtu", "staticroutes", "search", "tftp", "bootfile", "wpad")
OUTSIDE = "203.0.113.1"
OUTSIDE_V6 = "2001:db8:ffff::1"


class Chassis:
    def __init__(self, lab, number, gateway):
        self.name = f"chassis{number}"
        self.address = f"192.0.2.{number}"
        self.folder = lab.central.folder / self.name
        self.gateway = gateway
        self.lab = lab
        self.namespace = None
        self._process = None

    def power_on(self):
        log = self.folder.with_suffix(".log")
        self.namespace = Namespace(log)
        self.lab.outside.shell(f"""
            ip link add {self.name} up master switch type veth peer name uplink netns {self.namespace.path}
            ethtool -K {self.name} tx off
        """)
        command = [*self.namespace.enter, CHASSIS_INIT, self.name, self.folder, self.lab.central.sb]
        command += ["uplink", f"{self.address}/24", "gateway" if self.gateway else ""]
        self._process = Process(command, log=log, env=ENVIRONMENT)

    def wait(self):
        def registered():
            names = [row["name"] for row in self.lab.central.south.rows("Chassis")]
            return "ready" in self._process.output and self.name in names

        self._process.wait_until(registered, self.name)

    def power_off(self):
        """Pull the plug. Its row stays in the southbound database, and its guests lose their cables."""
        if self._process:
            self._process.kill()
            self.lab.outside.run("ip", "link", "delete", self.name)  # The kernel would, in its own time.
            self.namespace.close()
            self._process = None

    @property
    def running(self):
        return self._process is not None

    def vsctl(self, *arguments):
        return run("ovs-vsctl", f"--db=unix:{self.folder}/db.sock", "--timeout=60", *arguments)

    def appctl(self, *arguments):
        return run("ovs-appctl", *arguments, env={**ENVIRONMENT, "OVS_RUNDIR": str(self.folder)})

    def sees_its_peers(self):
        """Whether BFD, by which it notices the loss of a gateway, is up on each of its tunnels."""
        tunnels = self.vsctl("--bare", "--columns=bfd_status", "find", "Interface", "type=geneve").split(
            "\n\n"
        )
        return all("state=up" in tunnel.split() for tunnel in tunnels)

    def plug(self, port):
        """A guest on a port, which is a dict with the API's `id` and `mac_address`."""
        self.lab.guests.append(Guest(self, port))
        return self.lab.guests[-1]


class Guest(Namespace):
    """Its `eth0` is up, and has no IPv4 address until `dhcp`."""

    _numbers = count()

    def __init__(self, chassis, port):
        self.cable = f"guest{next(self._numbers)}"
        super().__init__(chassis.folder / f"{self.cable}.log")
        self.chassis = chassis
        self.port = port
        chassis.namespace.shell(f"""
            ip link add {self.cable} type veth peer name eth0 address {port["mac_address"]} netns {self.path}
            echo 1 >/proc/sys/net/ipv6/conf/{self.cable}/disable_ipv6
            ip link set {self.cable} up arp off
        """)
        identity = f"external_ids:iface-id={port['id']}"
        chassis.vsctl("add-port", "br-int", self.cable, "--", "set", "Interface", self.cable, identity)
        self.shell("ethtool -K eth0 tx off; ip link set eth0 up")

    def wait(self):
        """Until its chassis has installed the port's flows."""
        installed = "external_ids:ovn-installed=true"
        self.chassis.vsctl("wait-until", "Interface", self.cable, installed)

    def dhcp(self, *options, tries=20):
        """Take a lease, and return it in udhcpc's words (ip, router, dns, mtu...). Empty if none came."""
        command = [*self.enter, "busybox", "udhcpc", "-i", "eth0", "-fqn", "-T", "1", "-t", str(tries)]
        command += ["-s", DHCP_SCRIPT, *(f"-O{name}" for name in ASKED_FOR), *options]
        done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
        return dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)

    def announce(self, address):
        """Send a gratuitous ARP, as keepalived does when it takes an address."""
        self.run("busybox", "arping", "-U", "-c", "1", "-w", "0", "-I", "eth0", "-s", address, address)

    def unplug(self):
        if self.chassis.running:
            self.chassis.vsctl("--if-exists", "del-port", self.cable)
        self.close()


class Lab:
    """Use it in a `with` block. `gateways` says of each chassis whether it offers to be one."""

    def __init__(self, gateways=(True, True)):
        self.central = Central()
        self.chassis = [Chassis(self, number, gateway) for number, gateway in enumerate(gateways, 1)]
        self.guests = []
        self.outside = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        """Start whatever is not running."""
        self.central.start()
        if not self.outside:
            self.outside = Namespace(self.central.folder / "outside.log")
            self.outside.shell(f"""
                ip link add switch up address 02:00:00:00:00:01 type bridge mcast_snooping 0
                ethtool -K switch tx off
                ip address add {OUTSIDE}/24 dev switch
                ip address add {OUTSIDE_V6}/64 dev switch
            """)
        stopped = [chassis for chassis in self.chassis if not chassis.running]
        for chassis in stopped:
            chassis.power_on()
        for chassis in stopped:
            chassis.wait()

    def stop(self):
        for guest in self.guests:
            guest.close()
        for chassis in self.chassis:
            chassis.power_off()
        if self.outside:
            self.outside.close()
        self.central.stop()

    @contextmanager
    def one_more_chassis(self):
        extra = Chassis(self, len(self.chassis) + 1, gateway=True)
        self.chassis.append(extra)
        try:
            self.start()
            yield extra
        finally:
            self.chassis.remove(extra)
            extra.power_off()
            self.central.sbctl("--if-exists", "chassis-del", extra.name)

    def unplug_guests(self):
        while self.guests:
            self.guests.pop().unplug()

    def settle(self):
        """Wait until each running chassis forwards as the northbound database now says."""
        self.central.nbctl("--wait=sb", "sync")
        wanted = int(self.central.nbctl("get", "NB_Global", ".", "nb_cfg"))
        running = [chassis for chassis in self.chassis if chassis.running]

        def caught_up():
            reached = {row["name"]: row["nb_cfg"] for row in self.central.south.rows("Chassis_Private")}
            return all(reached.get(chassis.name, -1) >= wanted for chassis in running)

        eventually(caught_up, "the chassis to catch up")
        for chassis in running:
            chassis.appctl("revalidator/purge")  # Cached flows outlive their rules by a moment.
