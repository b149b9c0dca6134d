"""Plug a port into a guest, and pull one out. A client waits for these, so neither is tried twice."""

from contextlib import suppress

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Abort, Next, WorkClass, step
from cloudsite.network import service as network
from compute import states
from compute.drivers import DriverError
from compute.policies import server_actions as policies
from compute.store import stale_guests
from compute.workflows.server import ServerWorkflow, guest_of


class AttachInterface(ServerWorkflow):
    """Its data holds the `plan` for one port, and in the end that `port`'s id."""

    kind = "compute.attach_interface"
    transition = states.ATTACH_INTERFACE
    event = "compute_attach_interface"
    max_attempts = 1

    @step
    def note_ports(self) -> Next:
        """So that a worker which takes over can tell the new one."""
        self.data["had"] = network.port_ids(self.subject)
        return self.goto(self.take_port)

    @step
    def take_port(self) -> Next:
        plan, zone = network.Plan.from_json(self.data["plan"]), self.server.availability_zone or ""
        host = self.host.name
        with transaction(CONTROL):
            if self.may_write_control(once=True):
                network.attach_interface(self.subject, plan, zone=zone, host=host)
        if not (new := self._new_ports()):
            raise Abort("The port was deleted meanwhile.")
        self.data["port"] = new[0]
        return self.goto(self.plug)

    @step
    def plug(self) -> Next:
        self.fence()
        self.driver.attach_port(self.server.uuid, self.data["port"])
        return self.conclude(port_copies=network.copy_ports(self.subject))

    def undo(self) -> Next:
        port = self.data.get("port")
        if port and not self.host_obeys(lambda: self.driver.detach_port(self.server.uuid, port)):
            stale_guests.note(self.server, self.host, port_id=port)
        with transaction(CONTROL):
            if self.may_write_control() and "had" in self.data:
                for port_id in self._new_ports():
                    network.detach_interface(self.subject, port_id)
        return self.give_up()

    def _new_ports(self) -> list[str]:
        return [each for each in network.port_ids(self.subject) if each not in self.data["had"]]


class DetachInterface(ServerWorkflow):
    """The `port` keeps its address until the guest has let go of it."""

    kind = "compute.detach_interface"
    transition = states.DETACH_INTERFACE
    event = "compute_detach_interface"
    max_attempts = 1

    @step
    def unplug(self) -> Next:
        self.fence()
        self.driver.detach_port(self.server.uuid, self.data["port"])
        return self.goto(self.release)

    @step(committed=True)
    def release(self) -> Next:
        with transaction(CONTROL):
            if self.may_write_control():
                network.detach_interface(self.subject, self.data["port"])
        return self.conclude(port_copies=network.copy_ports(self.subject))

    def undo(self) -> Next:
        """The server keeps the port, and a worker may have unplugged it and died."""
        port = self.data["port"]
        if not (self.interrupted or self.host.is_down) and port in network.port_ids(self.subject):
            self.fence()
            with suppress(DriverError):
                self.driver.attach_port(self.server.uuid, port)
        return self.give_up()


class RefreshNetwork(ServerWorkflow):
    kind = "compute.refresh_network"
    transition = states.REFRESH_NETWORK
    policy = policies.REFRESH_NETWORK
    event = "compute_inject_network_info"
    work_class = WorkClass.URGENT

    @step
    def refresh(self) -> Next:
        self.driver.apply_security_rules(guest_of(self.server))
        return self.conclude()
