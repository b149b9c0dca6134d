"""The base of the work that builds a guest. On OVN it starts paused, and runs when its ports are up.

The wait is part of the step that spawns, so an `undo` treats a paused guest like any other of that step.
"""

import time
from collections.abc import Callable

from cloudsite.core.operations.workflow import Next
from cloudsite.core.options import Option
from cloudsite.network import service as network
from compute.drivers import DriverError, Guest
from compute.models import Host
from compute.store.drivers import driver_for
from compute.workflows.server import ServerWorkflow

PLUG_SECONDS = Option(
    "port_plug_seconds",
    120.0,
    "Seconds that a new guest or a live migration waits for OVN to wire its ports.",
)
WAITING_SINCE = "waiting_for_ports_since"


class PortsStayedDown(DriverError):
    def __init__(self, port_id: str) -> None:
        super().__init__(
            f"Port {port_id} did not come up within {PLUG_SECONDS.value:g} s. "
            "An operator must check OVN, and its controller on the server's host."
        )


class PortWaiting(ServerWorkflow):
    def wait_for_ports(self) -> Next | None:
        """Run this step again soon, and less often as time goes on. None once the time is up."""
        waited = time.time() - self.data.setdefault(WAITING_SINCE, time.time())
        return self.sleep(min(max(waited / 4, 0.1), 2)) if waited < PLUG_SECONDS.value else None


class Spawning(PortWaiting):
    def spawn_on(self, host: Host, describe: Callable[[], Guest]) -> Next | None:
        """Move a spawn along. None once the guest runs; until then the step returns what this does."""
        driver = driver_for(host)
        if WAITING_SINCE not in self.data:
            if (guest := describe()).volumes:
                self.require_sole_writer(host)
            paused = bool(guest.port_ids) and network.uses_ovn() and network.is_ovn_host(host.name)
            driver.spawn(guest, paused=paused)
            if not paused:
                return None
        if down := network.ports_not_up(self.subject):
            if waiting := self.wait_for_ports():
                return waiting
            raise PortsStayedDown(down[0])
        self.fence()
        driver.start(self.server.uuid)
        return None
