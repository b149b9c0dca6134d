"""Rebuild and evacuate. Their data holds the sealed `admin_password`, and whether to `run` the guest."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.workflow import Abort, Next, step
from cloudsite.core.policy import SYSTEM
from cloudsite.images import service as images
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import hardware, states
from compute.drivers import DisksMissing, Guest, NoSuchGuest, UnusableImage
from compute.models import Action, Host, Migration, MigrationStatus, MigrationType, Server
from compute.states import Power, State
from compute.store import mappings, moves, protection, stale_guests
from compute.store.action_log import Requester
from compute.store.drivers import driver_for, spec_of
from compute.store.migrations import create_migration
from compute.workflows.destinations import DestinationRequest, Evacuation
from compute.workflows.moving import MovingWorkflow, power_fields
from compute.workflows.server import BUILD_SECONDS, begin, guest_of, poll_seconds
from compute.workflows.spawning import PortsStayedDown, Spawning

NEEDS_FENCE = (
    "The server has volumes or shared disks, which its guest may still be writing. "
    "Make sure that its host is off, then force that down, and then evacuate it."
)


class _Respawning(Spawning):
    allowed_seconds = BUILD_SECONDS
    aborts_on = (UnusableImage, PortsStayedDown, volumes.InvalidVolume)

    def new_guest(self) -> Guest:
        sealed = self.data["admin_password"]
        return guest_of(self.server, sealed and secrets.decrypt(sealed))

    def respawn_on(self, host: Host) -> Next | None:
        """None once it is done. Until then the step returns what this does."""
        guest = replace(self.new_guest(), lives_here=host.name == self.server.host)
        self.fence()
        if self.data["run"]:
            return self.spawn_on(host, lambda: guest)
        driver = driver_for(host)
        self.require_sole_writer(host)
        # To cut its power in mid-boot could damage the disks that it has kept.
        driver.spawn(guest, paused=bool(guest.volumes or guest.disks_from))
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


@dataclass(frozen=True, slots=True)
class Needs:
    """What an evacuation needs besides a host. Its data holds these under `needs`."""

    fence: bool = False
    """The source must be fenced, even if the server has no volume."""
    keeps_disks: bool = False
    image_id: str | None = None
    """To build it from, in place of its own."""
    image_traits: list[str] = field(default_factory=list)
    built: dict[str, Any] = field(default_factory=dict)
    """The server's other fields, once it has that image."""


class Evacuate(_Respawning, MovingWorkflow):
    """A silent source is never called. Its guest is stale, and goes when the host returns or is restored."""

    kind = "compute.evacuate"
    transition = states.EVACUATE
    event = "compute_rebuild_instance"

    @cached_property
    def needs(self) -> Needs:
        return Needs(**self.data.get("needs", {}))

    @step
    def schedule(self) -> Next:
        among = protection.sharing_with(self.source) if self.needs.keeps_disks else None
        evacuation = Evacuation(among, traits=self.needs.image_traits)
        return self.claim_and_go(self.clear, [self.data["wish"]], evacuation=evacuation)

    @step
    def clear(self) -> Next:
        """An earlier move may have left a guest there, which a spawn would take for its own."""
        if self.operation.lane != self.destination.name:  # A host that hangs must not hold up every restart.
            return self.goto(self.clear, lane=self.destination.name)
        self._require_hosts()
        self.fence()
        if self.source.answered_fenced and not self.source.unreachable_since and self._shares_data():
            with suppress(NoSuchGuest):  # It was forced down, and is not off.
                driver_for(self.source).power_off(self.server.uuid)
        driver_for(self.destination).destroy(self.server.uuid)
        return self.goto(self.spawn)

    @step
    def spawn(self) -> Next:
        self._require_hosts()
        moves.switch(self.migration)
        try:
            return self.respawn_on(self.destination) or self.goto(self.arrive)
        except DisksMissing as error:
            if self.needs.keeps_disks:
                raise Abort(f"{error.message} To give them up, evacuate it with an image.") from None
            self.data["disks_are_missing"] = True
            return self.goto(self.spawn)

    @step(committed=True)
    def arrive(self) -> Next:
        if self.server.host == self.migration.source and (source := self.find_host(self.server.host)):
            stale_guests.note(self.server, source)
        needs, migration = self.needs, self.migration
        changes: dict[str, Any] = {"password": ""}
        with transaction(CONTROL):
            if needs.image_id and self.may_write_control():
                image = {"image_id": needs.image_id, "image_traits": needs.image_traits}
                mappings.update_spec(self.server.uuid, machine=migration.new_machine, **image)
                changes |= {"image_id": needs.image_id, "flavor": migration.new_flavor, **needs.built}
            moves.settle(migration)
        return self.conclude_on(self.destination.name, MigrationStatus.DONE, **changes)

    def undo(self) -> Next:
        # Before `spawn`, a guest there is not this work's.
        if self.is_at(self.spawn):
            self.withdraw_from(self.destination, is_spare=True, may_run=True)
        moves.roll_back(self.migration)
        if self.data["run"] and self.server.state == State.STOPPED:
            # It cut a start short. So that the next evacuation, or the host's return, still starts it.
            return self.give_up_moving(state=State.ACTIVE, power=Power.UNKNOWN)
        if not self.data["run"] and self.server.state == State.ACTIVE and self.source.is_fenced:
            # It cut a stop short, which the fence has carried out. So that neither of those starts it.
            return self.give_up_moving(**power_fields(running=False))
        return self.give_up_moving()

    def new_guest(self) -> Guest:
        guest = super().new_guest()
        if image_id := self.needs.image_id:
            return replace(guest, image_id=image_id, machine=hardware.load(self.migration.new_machine))
        # Beside a root volume, its other disks and its UEFI variables are kept if they happen to be in reach.
        may_keep = guest.boots_from_volume and "disks_are_missing" not in self.data
        if self.needs.keeps_disks or (may_keep and self.destination in protection.sharing_with(self.source)):
            return replace(guest, disks_from=spec_of(self.source))
        return guest

    def _shares_data(self) -> bool:
        return self.needs.keeps_disks or volumes.has_volumes(self.subject)

    def _require_hosts(self) -> None:
        if (self.needs.fence or self._shares_data()) and not self.source.is_fenced:
            raise Abort(NEEDS_FENCE)  # The operator has taken that back.
        if self.destination.is_down:
            raise Abort("Its new host went down.")


def has_own_disks(server: Server) -> bool:
    """Whether it has a root disk on its host to keep. A rebuild that failed has given that up."""
    if server.boots_from_volume or server.state != State.ERROR:
        return not server.boots_from_volume
    last = Action.objects.using(server.cell).filter(server=server).exclude(name=states.EVACUATE.action)
    return last.order_by("pk").values_list("name", "message").last() != (states.REBUILD.action, "Error")


def runs_after_evacuation(server: Server) -> bool:
    """One that an operator evacuates is started if it was meant to run, or had failed."""
    return is_meant_to_run(server) or (server.state == State.ERROR and server.task not in states.HALTING)


def is_meant_to_run(server: Server) -> bool:
    """Whether it would be running, had its host let its task end."""
    if server.task in states.HALTING or server.task in states.STARTING:
        return server.task in states.STARTING
    if server.state == State.ERROR:
        return server.power != Power.SHUTDOWN
    return server.state in (State.ACTIVE, State.RESCUED)


def begin_evacuating(
    caller: Requester,
    server: Server,
    wish: DestinationRequest,
    needs: Needs,
    *,
    run: bool,
    admin_password: str | None = None,
) -> Migration:
    """For a caller that has authorised, and holds the server's row."""
    migration = create_migration(caller, server, MigrationType.EVACUATION, machine=needs.built.get("machine"))
    data = {
        "migration": migration.pk,
        "wish": asdict(wish),
        "needs": asdict(needs),
        "admin_password": admin_password and secrets.encrypt(admin_password),
        "run": run,
    }
    begin(caller, server, Evacuate, data, lane="")  # The dead host's lane may be full of work that hangs.
    return migration
