"""The two workflows of a boot: `Deliver` puts a new server in its cell, and `Spawn` builds its guest."""

from django.db import IntegrityError
from django.utils import timezone

from cloudsite.core import secrets
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.workflow import Abort, Next, NoDeadline, Workflow, step
from cloudsite.core.options import Option
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import scheduler, states
from compute.drivers import DriverError, Guest, HostUnreachable, NotBegun, UnusableImage
from compute.models import RequestSpec, Server
from compute.states import Power, State
from compute.store import action_log, holdings, undelivered, zones
from compute.store.servers import insert_server
from compute.workflows.server import BUILD_SECONDS, guest_of, poll_seconds
from compute.workflows.spawning import WAITING_SINCE, Spawning
from placement import service as placement

BOOT_HOSTS = Option("boot_hosts", 3, "The most hosts that one boot tries.")
SILENT_HOST_POLL = 10.0


class Deliver(Workflow):
    """Copy a new server from the control database, where its boot committed, into its cell.

    The API does this itself before it answers. The operation is there for when it cannot: the cell has just
    died, or the process does. The server, its first action and its spawn go in as one transaction, keyed by
    the server's UUID. So however many tries there are, and however late a timed-out one commits, one wins.

    Its data holds the `cell`, the `server`'s fields and the data for its `spawn`.
    """

    kind = undelivered.KIND
    allowed_seconds = NoDeadline("The boot has committed, and waits for its cell however long that is down.")

    @step(committed=True)
    def insert(self) -> Next:
        _insert(self.operation)
        self.data.clear()
        return self.done()


def deliver_now(operation: Operation) -> None:
    """Do a delivery's work here, without waiting for a worker."""
    _insert(operation)
    undelivered.mark_delivered(operation)


def _insert(operation: Operation) -> None:
    cell, server = operation.data["cell"], undelivered.server_of(operation)
    if operation.data.get("has_ports", True):
        server.port_copies = network.copy_ports(operation.subject)
    try:
        with transaction(cell):
            server.action_id = action_log.log_boot(server, operation.request_id)
            insert_server(server)
            if not server.fault:
                Spawn.start_on(server, operation.data["spawn"])
    except IntegrityError:
        if not Server.objects.using(cell).filter(uuid=server.uuid).exists():
            raise


class Spawn(Spawning):
    """Build a new server's guest, on another host of its cell if the first one fails.

    A spawn that gets no answer may succeed all the same. So the next host is tried only when the last has
    destroyed what it built, is fenced, or cannot have begun.

    Its data holds the sealed `admin_password`, `one_host` if the boot named its host, and `has_volumes`.
    """

    kind = "compute.spawn"
    transition = states.CREATE
    event = "compute__do_build_and_run_instance"
    failure = State.ERROR
    allowed_seconds = BUILD_SECONDS
    aborts_on = (volumes.InvalidVolume,)

    @step
    def spawn(self) -> Next:
        if str(self.host.uuid) in self.data.get("failed_hosts", ()):
            return self._leave_host()
        if self.data.get("has_volumes") and not self._begin_use():
            self.data["first_epoch"] = self.data.get("first_epoch", 1) + 2  # Such a sleep touched no host.
            return self.sleep(poll_seconds(self.operation))
        try:
            if self.host.is_down:
                raise HostUnreachable if WAITING_SINCE in self.data else NotBegun
            if waiting := self.spawn_on(self.host, self._guest):
                return waiting
        except UnusableImage as error:
            raise Abort(error.message) from error
        except DriverError as error:
            return self._fail_on_host(error)
        return self.goto(self.finish) if self.data.get("has_volumes") else self._conclude_running()

    @step(committed=True)
    def finish(self) -> Next:
        with transaction(CONTROL):
            if self.may_write_control():
                volumes.mark_attached(self.subject)
        return self._conclude_running()

    @step
    def choose_another(self) -> Next:
        spec = RequestSpec.objects.get(pk=self.server.uuid)
        request = scheduler.request_for(spec, cell=self.database, avoid=self.data["failed_hosts"])
        request = scheduler.without(request, scheduler.unfit_to_receive(spec))
        request = scheduler.reaching(request, volumes.backends_of(self.subject))
        decision = scheduler.choose(request, scheduler.rules_for(spec))
        if not decision.choices:
            raise Abort(f"{self.data['failure']} No other host could take the server.")
        choice = decision.choices[0]
        # With the generation, a worker that wakes late cannot move the claim again, or bring it back.
        generation = placement.holding(self.subject).generation
        if generation is None:
            raise Abort("The server's claim was deleted while it was being built.")
        self.data["next"] = {
            "host": choice.host.name,
            "allocations": choice.allocations,
            "generation": generation,
        }
        return self.goto(self.move_claim)

    @step
    def move_claim(self) -> Next:
        host = self.find_host(self.data["next"]["host"])
        if host is None or not self._claim(scheduler.Choice(host, self.data["next"]["allocations"])):
            return self.goto(self.choose_another)
        zone = zones.zone_of(host.name)
        with self.transaction():
            self.change_server(host=host.name, availability_zone=zone)
            self.data["first_epoch"] = self.operation.epoch + 2  # One more to let go, and one to be taken.
            return self.goto(self.spawn, lane=host.name)

    def undo(self) -> Next:
        self.data.pop("admin_password", None)
        if self.interrupted:  # By a delete, which clears everything away.
            return self.give_up()
        if self.is_at(self.spawn) and (host := self.find_host(self.server.host)):
            self.withdraw_from(host, is_spare=True, may_run=True)
        holdings.release(self.subject)
        return self.give_up(host=None)

    def _begin_use(self) -> bool:
        with transaction(CONTROL):
            if not self.may_write_control():
                raise Abort("The server was deleted.")
            return volumes.begin_use(self.subject)

    def _conclude_running(self) -> Next:
        return self.conclude(power=Power.RUNNING, launched_at=timezone.now())

    def _guest(self) -> Guest:
        return guest_of(self.server, secrets.decrypt(self.data["admin_password"]))

    def _fail_on_host(self, error: DriverError) -> Next:
        self.data.pop(WAITING_SINCE, None)
        failed = [*self.data.get("failed_hosts", ()), str(self.host.uuid)]
        unanswered = isinstance(error, HostUnreachable) and not isinstance(error, NotBegun)
        # A worker that held this step earlier may have got further.
        may_run = unanswered or self.operation.epoch != self.data.get("first_epoch", 1)
        if self.data.get("one_host"):
            raise Abort(error.message)
        if len(failed) >= BOOT_HOSTS.value:
            raise Abort(f"{error.message} Exceeded maximum number of retries: {len(failed)} hosts failed.")
        self.data |= {"failed_hosts": failed, "failure": error.message, "may_run": may_run}
        with self.transaction():
            self.log_event(error.message)
            untouched = isinstance(error, NotBegun) and not may_run
            return self.goto(self.choose_another if untouched else self.spawn)

    def _leave_host(self) -> Next:
        gone = self.clear_from(self.host.name) or self.host.is_fenced
        if not gone and self.data.get("may_run", True):
            return self.sleep(SILENT_HOST_POLL)
        return self.goto(self.choose_another)

    def _claim(self, choice: scheduler.Choice) -> bool:
        if placement.holding(self.subject).allocations == choice.allocations:
            return True
        rules = scheduler.rules_for(RequestSpec.objects.get(pk=self.server.uuid))
        try:
            with transaction(CONTROL):
                scheduler.Decision([choice], rules).confirm()
                holdings.bind(self.assignment(choice, self.data["next"]["generation"]))
        except (*scheduler.LOST_RACE, placement.GenerationConflict):
            return False
        return True
