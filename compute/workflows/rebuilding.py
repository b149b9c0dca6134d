"""Rebuild and evacuate. Their data holds the sealed `admin_password`, and whether to `run` the guest."""

from typing import Any

from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Next, step
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.network import service as network
from compute import states
from compute.drivers import UnusableImage
from compute.models import Host, MigrationStatus
from compute.states import Power, State
from compute.store import mappings, moves, stale_guests
from compute.store.drivers import driver_for
from compute.workflows.moving import MovingWorkflow, power_fields
from compute.workflows.server import BUILD_SECONDS, guest_of
from compute.workflows.spawning import PortsStayedDown, Spawning


class _Respawning(Spawning):
    allowed_seconds = BUILD_SECONDS
    aborts_on = (UnusableImage, PortsStayedDown)

    def respawn_on(self, host: Host) -> Next | None:
        """None once it is done. Until then the step returns what this does."""
        sealed = self.data["admin_password"]
        guest = guest_of(self.server, sealed and secrets.decrypt(sealed))
        self.fence()
        if self.data["run"]:
            return self.spawn_on(host, lambda: guest)
        driver = driver_for(host)
        driver.spawn(guest)
        driver.power_off(guest.uuid)
        return None

    def conclude(self, **changes: Any) -> Next:
        power = power_fields(running=self.data["run"])
        return super().conclude(launched_at=timezone.now(), **power, **changes)


class Rebuild(_Respawning):
    """The server's record already names the new image. After a failure it can be rebuilt again."""

    kind = "compute.rebuild"
    transition = states.REBUILD
    event = "compute_rebuild_instance"
    failure = State.ERROR

    @step
    def clear(self) -> Next:
        images.bootable(SYSTEM, self.server.image_id)  # While the old disks can still be spared.
        with transaction(CONTROL):
            if self.may_write_control():
                mappings.update_spec(
                    self.server.uuid, image_id=self.server.image_id, image_traits=self.data["image_traits"]
                )
        self.fence()
        self.driver.destroy(self.server.uuid)
        return self.goto(self.spawn)

    @step
    def spawn(self) -> Next:
        return self.respawn_on(self.host) or self.conclude()

    def undo(self) -> Next:
        may_be_paused = (
            self.is_at(self.spawn) and not self.interrupted and network.is_ovn_host(self.host.name)
        )
        if may_be_paused and self.host_obeys(lambda: self.driver.power_off(self.server.uuid)):
            return self.give_up(power=Power.SHUTDOWN)
        return self.give_up()


class Evacuate(_Respawning, MovingWorkflow):
    """The source is never called. Its guest is an orphan, which a guest sync destroys if the host returns."""

    kind = "compute.evacuate"
    transition = states.EVACUATE
    event = "compute_rebuild_instance"

    @step
    def schedule(self) -> Next:
        return self.claim_and_go(self.clear, [self.data["wish"]])

    @step
    def clear(self) -> Next:
        """An earlier move may have left a guest there, which a spawn would take for its own."""
        self.fence()
        driver_for(self.destination).destroy(self.server.uuid)
        return self.goto(self.spawn)

    @step
    def spawn(self) -> Next:
        moves.switch(self.migration)
        return self.respawn_on(self.destination) or self.goto(self.arrive)

    @step(committed=True)
    def arrive(self) -> Next:
        if self.server.host == self.migration.source and (source := self.find_host(self.server.host)):
            stale_guests.note(self.server, source)
        moves.settle(self.migration)
        return self.conclude_on(self.destination.name, MigrationStatus.DONE, password="")

    def undo(self) -> Next:
        # Before `spawn`, a guest there is not this work's.
        if self.is_at(self.spawn):
            self.withdraw_from(self.destination, is_spare=True, may_run=True)
        moves.roll_back(self.migration)
        return self.give_up_moving()
