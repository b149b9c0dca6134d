"""The lab's two hypervisors as OVN chassis, and a Linux guest on them that has a floating IP.

Each machine gets a second cable, to the namespace `outside`. That carries the tunnels and the physical
network `public`, on which it has the address that a local cloud expects of its router.
"""

from contextlib import ExitStack, contextmanager

import psutil

from cloudsite.local.processes import Process
from tests.kit.waiting import eventually
from tests.libvirt.servers import Server
from tests.ovn.central import ENVIRONMENT, Central, run
from tests.ovn.lab import CHASSIS_INIT
from tests.ovn.namespaces import Namespace

ROUTER = "172.24.4.1"
"""The address of `outside`."""
ECHO = 7
"""The guest's TCP port that sends back what it hears."""


class Chassis:
    def __init__(self, machine, number, central, outside):
        self._folder, cable = machine.folder / "ovs", f"ovn{number}"
        outside.shell(f"""
            ip link add {cable} up master switch type veth peer name {cable} netns {machine.namespace}
            ethtool -K {cable} tx off
        """)
        command = ["nsenter", f"--net={machine.namespace}", CHASSIS_INIT, machine.name, self._folder]
        command += [central.sb, cable, f"198.51.100.{number}/24", "gateway"]
        self.process = Process(command, log=machine.folder / "chassis.log", env=ENVIRONMENT)
        self._machine, self._cable = machine, cable

    def wait(self):
        self.process.wait_until(lambda: "ready" in self.process.output, "A chassis")
        self.vsctl("set", "Open_vSwitch", ".", "external_ids:ovn-bridge-mappings=public:br-ex")

    def stop(self):
        self.process.kill()
        for device in (self._cable, "br-ex", "br-int", "ovs-netdev"):  # Open vSwitch's outlive it.
            self._machine.run("sh", "-c", f"ip link delete {device} || true")

    def vsctl(self, *arguments):
        return run("ovs-vsctl", f"--db=unix:{self._folder}/db.sock", "--timeout=60", *arguments)

    @contextmanager
    def stalled(self):
        """Its ovn-controller does nothing, and its flows go on forwarding."""
        controller = psutil.Process(int((self._folder / "ovn-controller.pid").read_text()))
        controller.suspend()
        try:
            yield
        finally:
            controller.resume()


class OvnLab(ExitStack):
    """Use it in a `with` block. `chassis` is by machine."""

    def start(self, lab):
        self.central = self.enter_context(Central())
        self.outside = Namespace(self.central.folder / "outside.log")
        self.callback(self.outside.close)
        self.outside.shell(f"""
            ip link add switch up address 02:00:00:00:00:01 type bridge
            ethtool -K switch tx off
            ip address add {ROUTER}/24 dev switch
        """)
        self.chassis = {}
        for number, machine in enumerate(lab.machines, 1):
            self.chassis[machine] = Chassis(machine, number, self.central, self.outside)
            self.callback(self.chassis[machine].stop)
        for chassis in self.chassis.values():
            chassis.wait()

        def mapped():
            rows = self.central.south.rows("Chassis")
            return [row["other_config"].get("ovn-bridge-mappings") for row in rows] == ["public:br-ex"] * 2

        eventually(mapped, "both chassis to register")


class ReachableServer(Server):
    """It is on `private`, with a floating IP, and its group lets everything in."""

    def __init__(self, cloud, lab, ovn, image, **fields):
        super().__init__(cloud, lab, image, "web", **fields)
        self.ovn = ovn
        (self.port,) = self.find("ports", device_id=self.id, fixed_ips=f"ip_address={self.address}")
        rule = {"security_group_id": self.port["security_groups"][0], "direction": "ingress"}
        created = self.admin.post("/network/v2.0/security-group-rules", json={"security_group_rule": rule})
        assert created.status_code in (201, 409), created.text  # An earlier server may have added it.
        (public,) = self.find("networks", name="public")
        floating = self.create("floatingip", floating_network_id=public["id"], port_id=self.port["id"])
        self.floating_ip = floating["floating_ip_address"]

    def find(self, kinds, **filters):
        return self.admin.get(f"/network/v2.0/{kinds}", params=filters, expect=200).json()[kinds]

    def create(self, kind, **fields):
        path = f"/network/v2.0/{kind.replace('_', '-')}s"
        return self.admin.post(path, json={kind: fields}, expect=201).json()[kind]

    def connect(self):
        connection = eventually(
            lambda: self.ovn.outside.connect(self.floating_ip, ECHO), "the guest to answer"
        )
        connection.settimeout(60)
        return connection

    def assert_bound_only_to(self, machine):
        south = self.ovn.central.south
        (chassis,) = (row["_uuid"] for row in south.rows("Chassis") if row["name"] == machine.name)

        def bound():
            (row,) = (row for row in south.rows("Port_Binding") if row["logical_port"] == self.port["id"])
            held = row["chassis"], row["additional_chassis"], row["options"]
            return held == (chassis, [], {"requested-chassis": machine.name})

        eventually(bound, f"the port to be bound to {machine.name} alone")
        eventually(lambda: self.find("ports", id=self.port["id"], status="ACTIVE"), "the port to be up")


def echoes(connection):
    connection.sendall(b"?")
    return connection.recv(1) == b"?"
