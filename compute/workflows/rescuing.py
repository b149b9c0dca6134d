"""Rescue and unrescue. Each stops the guest gracefully, since either system may have its disks mounted.

The host is right about whether a guest is in rescue mode. So an undo records what it sees, and what it could
not see or put back is recorded by the next guest sync.
"""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from cloudsite.core import secrets
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from compute import hardware, states
from compute.drivers import DriverError, Rescue, UnusableImage
from compute.drivers.machine import Bus
from compute.states import Power, State
from compute.workflows.guest_sync import state_of
from compute.workflows.server import BUILD_SECONDS, POLL, ServerWorkflow, guest_of


def dump(rescue: Rescue) -> dict[str, Any]:
    return asdict(rescue) | {"machine": hardware.dump(rescue.machine)}


def _load(stored: dict[str, Any]) -> Rescue:
    typed: dict[str, Any] = {
        "machine": hardware.load(stored["machine"]),
        "bus": stored["bus"] and Bus(stored["bus"]),
    }
    return Rescue(**stored | typed)


class _Switching(ServerWorkflow):
    aborts_on = (UnusableImage,)

    def go_back(self) -> None:
        """Run the guest again, if it was running."""
        if self.server.power == Power.RUNNING:
            with suppress(Abort):  # Another guest may have its volumes.
                self.start_guest()

    def undo(self) -> Next:
        if self.interrupted:
            return self.give_up()
        self.host_obeys(self.go_back)
        with suppress(DriverError):
            guest = None if self.host.is_down else self.driver.observe(self.server.uuid)
            if guest and self.server.state != State.ERROR:
                return self.give_up(power=guest.power, state=state_of(guest.power, guest.rescued))
        return self.give_up()


class Rescuing(_Switching):
    """Its data holds the `rescue`, and the sealed `admin_password` for its config drive."""

    kind = "compute.rescue"
    transition = states.RESCUE
    event = "compute_rescue_instance"
    allowed_seconds = BUILD_SECONDS

    @step
    def check(self) -> Next:
        """While the guest can still be spared."""
        images.bootable(SYSTEM, self.data["rescue"]["image_id"])
        self.require_sole_writer()
        return self.goto(self.stop)

    @step
    def stop(self) -> Next:
        return self.goto(self.boot) if self.stop_guest() else self.sleep(POLL)

    @step
    def boot(self) -> Next:
        guest = guest_of(self.server, secrets.decrypt(self.data["admin_password"]))
        self.require_sole_writer()
        self.fence()
        self.driver.rescue(guest, _load(self.data["rescue"]))
        return self.conclude(power=Power.RUNNING)

    def go_back(self) -> None:
        if self.is_at(self.boot):
            self.driver.unrescue(guest_of(self.server), run=False)
        if not self.is_at(self.check):
            super().go_back()


class Unrescuing(_Switching):
    kind = "compute.unrescue"
    transition = states.UNRESCUE
    event = "compute_unrescue_instance"

    @step
    def stop(self) -> Next:
        return self.goto(self.boot) if self.stop_guest() else self.sleep(POLL)

    @step
    def boot(self) -> Next:
        guest = guest_of(self.server)
        self.require_sole_writer()
        self.fence()
        self.driver.unrescue(guest)
        return self.conclude(power=Power.RUNNING)
