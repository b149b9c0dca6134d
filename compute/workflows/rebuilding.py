"""Rebuild and evacuate. Their data holds the sealed `admin_password`, and whether to `run` the guest."""

from dataclasses import replace
from typing import Any

from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import states
from compute.drivers import UnusableImage
from compute.models import Host, MigrationStatus
from compute.states import Power, State
from compute.store import mappings, moves, stale_guests
from compute.store.drivers import driver_for
from compute.workflows.moving import MovingWorkflow, power_fields
from compute.workflows.server import BUILD_SECONDS, guest_of, poll_seconds
from compute.workflows.spawning import PortsStayedDown, Spawning

NEEDS_FENCE = (
    "The server has volumes, which its guest may still be writing. "
    "Make sure that its host is off, force that down, and then evacuate it."
)


class _Respawning(Spawning):
    allowed_seconds = BUILD_SECONDS
    aborts_on = (UnusableImage, PortsStayedDown, volumes.InvalidVolume)

    def respawn_on(self, host: Host) -> Next | None:
        """None once it is done. Until then the step returns what this does."""
        sealed = self.data["admin_password"]
        guest = guest_of(self.server, sealed and secrets.decrypt(sealed))
        guest = replace(guest, lives_here=host.name == self.server.host)
        self.fence()
        if self.data["run"]:
            return self.spawn_on(host, lambda: guest)
        driver = driver_for(host)
        self.require_sole_writer(host)
        driver.spawn(guest, paused=bool(guest.volumes))  # To cut its power in mid-boot could damage them.
        driver.power_off(guest.uuid)
        return None

    def conclude(self, **changes: Any) -> Next:
        power = power_fields(running=self.data["run"])
        return super().conclude(launched_at=timezone.now(), **power, **changes)


class Rebuild(_Respawning):
    """The server's record already names the new image. After a failure it can be rebuilt again.

    If it boots from a volume its record names none, and the data holds any `new_image` for that volume.
    The fields in `built` become the server's once the volume has that image.
    """

    kind = "compute.rebuild"
    transition = states.REBUILD
    event = "compute_rebuild_instance"
    failure = State.ERROR

    @step
    def clear(self) -> Next:
        if image_id := self.server.image_id or self.data.get("new_image"):
            images.bootable(SYSTEM, image_id)  # While the old disks can still be spared.
        if self.data.get("new_image") and not volumes.can_reimage(volumes.root_volume(self.subject)):
            raise Abort("The root volume is being copied or extended. Rebuild when that has ended.")
        self.require_sole_writer()
        with transaction(CONTROL):
            if not self.data.get("new_image") and self.may_write_control():
                image = {"image_id": self.server.image_id, "image_traits": self.data["image_traits"]}
                local = {} if self.server.boots_from_volume else image
                mappings.update_spec(self.server.uuid, machine=self.server.machine, **local)
        self.fence()
        self.driver.destroy(self.server.uuid)
        if not self.data.get("new_image"):
            return self.goto(self.spawn)
        self.data["old_disk"] = volumes.root_volume(self.subject).disk
        return self.goto(self.reimage)

    @step
    def reimage(self) -> Next:
        image = images.bootable(SYSTEM, self.data["new_image"])
        with transaction(CONTROL):
            if self.may_write_control(once=True):
                mappings.update_spec(self.server.uuid, image_traits=self.data["image_traits"])
                volumes.reimage(volumes.root_volume(self.subject), image)
        return self.goto(self.await_volume)

    @step
    def await_volume(self) -> Next:
        if volumes.is_being_reimaged(self.subject):
            return self.sleep(poll_seconds(self.operation))
        if (root := volumes.root_volume(self.subject)).disk == self.data["old_disk"]:
            raise Abort(f"Volume {root.id} could not take the new image. {volumes.last_failure(root)}")
        if built := self.data.get("built"):
            with transaction(CONTROL):
                if self.may_write_control():
                    mappings.update_spec(self.server.uuid, machine=built["machine"])
        with self.transaction():
            self.change_server(**built or {})
            return self.goto(self.spawn)

    @step
    def spawn(self) -> Next:
        return self.respawn_on(self.host) or self.conclude()

    def undo(self) -> Next:
        if self.is_at(self.reimage):
            with transaction(CONTROL):
                self.may_write_control()  # So that a worker which wakes late does not begin it.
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
        if volumes.has_volumes(self.subject) and not self.source.forced_down:
            raise Abort(NEEDS_FENCE)  # The operator has taken that back.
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
