"""Move a running guest to another host of its cell.

Until `start` no hypervisor has been told, so a cancel or a failure only undoes the claim. From `start` on
the guest may be on either host, whatever anyone has asked for, and a worker that takes over cannot know how
far the last one got. So those steps are committed, and `watch` alone decides, by asking the hosts: on to
`switch` if the guest has arrived, and back only when it is known to have stayed.

Post-copy is a second point of no return. It is written to the migration's row before the host is told, and
from then on nothing aborts. If it breaks, the guest's memory is lost: the server ends in ERROR on the host
that has its newest disks, and the other copy goes only once that one has been seen.
"""

import time
from contextlib import suppress
from dataclasses import asdict

from django.db.models import QuerySet
from django.utils import timezone

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet import members
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.models import State as Ending
from cloudsite.core.operations.workflow import Abort, Next, NoDeadline, step
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import states
from compute.drivers import DriverError, HostUnreachable, MigrationProgress, NoSuchGuest, Phase
from compute.models import Host, Migration, MigrationStatus, MigrationType, Server
from compute.states import Power, State
from compute.store import migration_queue, moves, stale_guests, zones
from compute.store.action_log import Requester, log_action
from compute.store.drivers import driver_for, spec_of
from compute.store.migrations import create_migration, percent, update_migration
from compute.store.servers import update_server
from compute.workflows import disks
from compute.workflows.destinations import DestinationRequest
from compute.workflows.migration_stalls import StallWatch
from compute.workflows.moving import MovingWorkflow
from compute.workflows.server import begin, guest_of
from compute.workflows.spawning import PLUG_SECONDS, PortWaiting

POLL = Option("live_migration_poll_seconds", 0.5, "Seconds between looks at a running live migration.")
TIME_LIMIT = Option(
    "live_migration_completion_timeout",
    800.0,
    "Seconds that a live migration may run for each GiB of its server's RAM and disk. 0 is no limit.",
)
TIMEOUT_ACTION = Option(
    "live_migration_timeout_action",
    "abort",
    "What is done to a live migration that is past its time limit, or cannot catch up with its guest.",
    choices=("abort", "force_complete"),
)
STALL_LIMIT = Option(
    "live_migration_progress_timeout",
    180.0,
    "Seconds that a live migration may run without getting closer to its end. 0 is no limit.",
)
PERMIT_POST_COPY = Option(
    "live_migration_permit_post_copy",
    False,
    "End a live migration that is forced or cannot catch up by post-copy. A fault then crashes its guest.",
)
QUEUE_POLL = 10.0
"""A queued migration is woken when its turn comes. It looks by itself in case that worker died first."""

_OUT_OF_TIME = "It did not complete within its time limit."
_MEMORY_LOST = "The live migration broke in post-copy, and the guest lost its memory. Hard reboot the server."
_POST_COPY_SINCE = 3
"""A worker of an earlier release would take half a guest for a whole one."""
_FIGURES = [f"{what}_{part}" for what in ("memory", "disk") for part in ("total", "processed", "remaining")]


class LiveMigrate(MovingWorkflow, PortWaiting):
    """Its data holds the `migration`'s id and the `wish` for a destination."""

    kind = migration_queue.KIND
    transition = states.LIVE_MIGRATE
    event = "compute_live_migration"
    allowed_seconds = NoDeadline(
        "It queues for as long as those ahead of it take. Once running it has a limit that grows with "
        f"its server, {TIME_LIMIT.variable}."
    )

    @classmethod
    def on_cancel(cls, operation: Operation, caller: Caller) -> None:
        server = Server.objects.select_for_update().get(uuid=operation.subject)
        migration_queue.mark_aborted(Migration.objects.get(pk=operation.data["migration"]))
        log_action(caller, server, migration_queue.ABORT_ACTION)

    @step
    def schedule(self) -> Next:
        wishes, unaborted = [self.data["wish"]], (MigrationStatus.ACCEPTED,)
        return self.claim_and_go(self.wait, wishes, MigrationStatus.QUEUED, only_from=unaborted)

    @step
    def wait(self) -> Next:
        with self.transaction():
            if not migration_queue.admit(self.migration):
                return self.sleep(QUEUE_POLL)
            # It had no lane while it waited, so that a hung source could not delay its abort.
            return self.goto(self.prepare, lane=self.migration.source)

    @step
    def prepare(self) -> Next:
        if self.host.is_down:
            raise Abort("The server's host went down while it waited.")
        if self.destination.is_down or self.destination.disabled:
            raise Abort("Its destination went down or was disabled while it waited.")
        if not self._is_wired():
            if waiting := self.wait_for_ports():
                return waiting
            raise Abort(
                f"OVN did not prepare the destination for its ports within {PLUG_SECONDS.value:g} s. "
                "An operator must check OVN, and its controller on that host."
            )
        driver_for(self.destination).ping()
        self._clear_destination()
        permitted = PERMIT_POST_COPY.value and members.current().finalized >= _POST_COPY_SINCE
        self.data["may_switch"] = permitted and self.server.state == State.ACTIVE
        with self.transaction():
            if not update_migration(
                self.migration,
                only_from=(MigrationStatus.PREPARING,),
                status=MigrationStatus.RUNNING,
                started_at=timezone.now(),
            ):
                return self.sleep(0)  # An abort won, and the engine undoes the work next.
            return self.goto(self.start)

    @step(committed=True)
    def start(self) -> Next:
        if not self.operation.cancel_requested:
            try:
                self._start_guest()
            except DriverError as error:
                self.data["failure"] = error.message
        return self.goto(self.watch)

    @step(committed=True)
    def watch(self) -> Next:
        progress = self._observe()
        if progress is None:
            return self.sleep(POLL.value)
        if progress.phase in (Phase.IDLE, Phase.FAILED):
            self.data.setdefault("failure", progress.error or "The hypervisor gave the migration up.")
            if self.migration.post_copy and _has_stopped(self.host, self.server):
                self.data |= {"failure": _MEMORY_LOST, "crashed": True}
            return self.goto(self.stay)
        if progress.phase is Phase.RUNNING:
            self._end_if_stalled(progress)
        elif self.migration.post_copy:
            self.data["crashed"] = _has_stopped(self.destination, self.server)
        with self.transaction():
            self._note(progress)
            return self.goto(self.switch) if progress.phase is Phase.COMPLETED else self.sleep(POLL.value)

    @step(committed=True)
    def switch(self) -> Next:
        if (source := self.find_host(self.migration.source)) and source.is_down:
            stale_guests.note_volumes(self.server, source)  # It never heard that the guest has arrived.
        moves.settle(self.migration)
        zone = zones.zone_of(self.destination.name)
        with self.transaction():
            # Even when a delete has interrupted: it must know where to look for the guest.
            update_server(self.server, host=self.destination.name, availability_zone=zone, progress=0)
            migration_queue.call_next(self.database, self.migration.source)
            if self.data.get("crashed"):
                update_migration(self.migration, status=MigrationStatus.ERROR, error=_MEMORY_LOST)
                self.change_server(state=State.ERROR, power=Power.SHUTDOWN)
                return self.decline(_MEMORY_LOST)
            update_migration(self.migration, status=MigrationStatus.COMPLETED, error="")
            return self.conclude()

    @step
    def stay(self) -> Next:
        """Not committed, so that a request to cancel ends the work as cancelled."""
        raise Abort(self.data["failure"])

    def undo(self) -> Next:
        migration = self.migration
        if migration.started_at:
            stayed = disks.are_on(self.find_host(migration.source), self.server.uuid)
            may_run = bool(migration.post_copy) or not stayed
            self.withdraw_from(self.destination, is_spare=stayed, may_run=may_run)
            if stayed and volumes.has_volumes(self.subject) and not self._is_clear(self.destination):
                stale_guests.note_volumes(self.server, self.destination)
        moves.roll_back(migration)
        with self.transaction():
            update_server(self.server, progress=0)
            migration.refresh_from_db()  # An abort may have come before the server's lock.
            failed = self.operation.undoing == Ending.FAILED and not migration.error
            reason = self.operation.error if failed else migration.error or "The server was deleted."
            update_migration(
                migration, status=MigrationStatus.ERROR if failed else MigrationStatus.CANCELLED, error=reason
            )
            migration_queue.call_next(self.database, migration.source)
            if self.data.get("crashed"):
                self.change_server(state=State.ERROR, power=Power.SHUTDOWN)
            return self.give_up() if failed else self.conclude()

    @classmethod
    def left_unserved(cls, database: str) -> None:
        """Nobody is left to run the queue. A migration that is running goes on when a worker returns."""
        if database == CONTROL:
            return
        servers = migration_queue.cancel_all(database)
        for operation in operations.unfinished(database, kind=cls.kind, subject__in=servers):
            operations.run_now(operation)

    @property
    def _may_switch(self) -> bool:
        return bool(self.data.get("may_switch"))

    def _is_wired(self) -> bool:
        """Whether the destination's controller expects the ports. If not, the guest would be cut off."""
        host = self.destination.name
        if not (
            network.uses_ovn() and network.is_ovn_host(host) and (ports := network.port_ids(self.subject))
        ):
            return True
        if self.data.get("ovn_mark") is None and network.is_applied(ports):
            self.data["ovn_mark"] = network.mark_ovn()
        mark = self.data.get("ovn_mark")
        return mark is not None and network.has_caught_up(host, mark)

    def _clear_destination(self) -> None:
        """A guest that an earlier move left there would be taken for this one, arrived."""
        there, uuid = driver_for(self.destination), self.server.uuid
        if there.observe(uuid):
            if self.driver.observe(uuid) is None:
                raise Abort("The server's guest is missing from its host.")
            there.destroy(uuid)

    def _is_clear(self, host: Host) -> bool:
        """A source that loses touch at the very end keeps its guest, though the destination may run one."""
        with suppress(DriverError):
            return not host.is_down and driver_for(host).observe(self.server.uuid) is None
        return False

    def _start_guest(self) -> None:
        guest = guest_of(self.server)
        self.fence()  # Stops here if another worker has taken over, and perhaps rolled back.
        self.driver.start_migration(guest, spec_of(self.destination), post_copy=self._may_switch)
        self.migration.refresh_from_db()
        if self.migration.status in (MigrationStatus.CANCELLED, MigrationStatus.ERROR):
            self.driver.abort_migration(guest.uuid)  # This worker was frozen between those two lines.

    def _observe(self) -> MigrationProgress | None:
        """Pass on any request to stop or force the migration, and say how it stands, if a host can tell."""
        if self.host.is_fenced:
            return self._ask_destination()
        try:
            if self.migration.post_copy and self._is_given_up(self.destination):
                return self._fall_back()
            self._steer()
            return self.driver.poll_migration(self.server.uuid, spec_of(self.destination))
        except NoSuchGuest as error:
            return MigrationProgress(Phase.FAILED, error=error.message)
        except HostUnreachable:
            if self.host.is_down:
                return self._ask_destination()
            if self.destination.is_down and self.driver.observe(self.server.uuid) is None:
                return MigrationProgress(Phase.COMPLETED)  # It arrived, and its new host then died.
            return None

    def _steer(self) -> None:
        migration = self.migration
        if self._is_overdue() and not (migration.forced or migration.error):
            with self.transaction():
                if TIMEOUT_ACTION.value == "abort":
                    update_migration(migration, error=_OUT_OF_TIME)
                else:
                    update_migration(migration, forced=True)
        unwanted = self.operation.cancel_requested or self.destination.is_down
        # It waits for the disks, which only the source can send.
        if migration.forced and self._may_switch and migration.memory_processed and not unwanted:
            with self.transaction():
                migration_queue.mark_switched(migration)
        # A host that refuses is asked again at the next look, and the migration may end meanwhile.
        with suppress(DriverError):
            if migration.post_copy:
                self.driver.start_post_copy(self.server.uuid, spec_of(self.destination))
            elif unwanted or migration.error:
                self.driver.abort_migration(self.server.uuid)
            elif migration.forced and not self._may_switch:
                self.driver.force_migration(self.server.uuid)

    def _end_if_stalled(self, progress: MigrationProgress) -> None:
        migration, now, limit = self.migration, time.time(), STALL_LIMIT.value
        # Each remedy gets the whole time to work.
        remedy = [migration.forced, self._may_switch, progress.post_copy]
        watch = StallWatch.load(self.data["stalls"]) if self.data.get("remedy") == remedy else StallWatch(now)
        is_stalled = watch.is_stalled(progress, now, limit)
        self.data |= {"stalls": watch.dump(), "remedy": remedy}
        if not (limit > 0 and is_stalled) or migration.error:
            return
        if migration.post_copy:
            self.data["failure"] = _no_progress()
            with suppress(DriverError):
                if progress.post_copy:  # The guest hangs at its first page that is still on the source.
                    driver_for(self.destination).power_off(self.server.uuid)
                else:
                    self.driver.abort_migration(self.server.uuid)
            return
        can_switch = self._may_switch and bool(progress.memory_processed)
        may_pause = self._may_switch if migration.forced else TIMEOUT_ACTION.value == "force_complete"
        with self.transaction():
            if (can_switch or may_pause) and watch.is_sending(now, limit):
                self.data["may_switch"] = can_switch
                update_migration(migration, forced=True)
            else:
                update_migration(migration, error=_no_progress())

    def _is_given_up(self, host: Host) -> bool:
        """Whether there is no more point in waiting for it."""
        return host.is_fenced or (host.is_down and self.interrupted)

    def _fall_back(self) -> MigrationProgress | None:
        """The destination has gone in post-copy. The source has the disks as they were at the switch."""
        guest = self.driver.observe(self.server.uuid)
        if guest is None:
            return MigrationProgress(Phase.COMPLETED)
        if guest.power == Power.RUNNING:  # It never switched.
            self.driver.abort_migration(self.server.uuid)
            progress = self.driver.poll_migration(self.server.uuid, spec_of(self.destination))
            return None if progress.phase is Phase.RUNNING else progress
        self.driver.power_off(self.server.uuid)
        return MigrationProgress(Phase.FAILED)

    def _ask_destination(self) -> MigrationProgress | None:
        """The source is down. A whole guest on the destination has arrived, even if it has stopped since."""
        lost = MigrationProgress(Phase.FAILED, error="The server's host went down.")
        may_give_up = self.host.is_fenced or self.interrupted
        if self.destination.is_down:
            has_newest_disks = self.migration.post_copy and not self._is_given_up(self.destination)
            return lost if may_give_up and not has_newest_disks else None
        there = driver_for(self.destination)
        guest = there.observe(self.server.uuid)
        if self.migration.post_copy and guest and (guest.arriving or guest.power == Power.PAUSED):
            if not may_give_up:
                return None
            there.power_off(self.server.uuid)  # One that had not switched goes altogether.
            guest = there.observe(self.server.uuid)
        if guest and guest.power == Power.PAUSED and not may_give_up:
            return None  # The silent source may be sending it still, or be about to take it back.
        return MigrationProgress(Phase.COMPLETED) if guest and guest.is_whole else lost

    def _is_overdue(self) -> bool:
        size, started_at = self.server.local_size, self.migration.started_at
        gibibytes = size.memory_mb / 1024 + size.root_gb + size.ephemeral_gb
        limit = TIME_LIMIT.value * max(gibibytes, 2)
        return bool(started_at and 0 < limit < (timezone.now() - started_at).total_seconds())

    def _note(self, progress: MigrationProgress) -> None:
        figures = {name: getattr(progress, name) for name in _FIGURES}
        if progress.memory_total or progress.disk_total:  # A host may have forgotten one that has ended.
            update_server(self.server, progress=percent(Migration(**figures)))
            update_migration(self.migration, **figures)


def _no_progress() -> str:
    return f"It made no progress for {STALL_LIMIT.value:g} s."


def _has_stopped(host: Host, server: Server) -> bool:
    """Of a host that is down, nothing is known."""
    if host.is_down:
        return False
    guest = driver_for(host).observe(server.uuid)
    return guest is None or guest.power not in (Power.RUNNING, Power.PAUSED)


def enqueue(caller: Requester, server: Server, wish: DestinationRequest) -> Migration:
    """For a caller that has authorised, and holds the server's row."""
    migration = create_migration(caller, server, MigrationType.LIVE)
    begin(caller, server, LiveMigrate, {"migration": migration.pk, "wish": asdict(wish)}, lane="")
    return migration


def take_back_all(caller: Requester, which: QuerySet[Migration]) -> list[Migration]:
    """For a caller that has authorised. In its one transaction, no migration's end lets the next start."""
    theirs = Server.objects.filter(uuid__in=which.values("server_id"))
    held = {server.uuid: server for server in theirs.select_for_update().order_by("uuid")}
    aborted = list(which.filter(server_id__in=held, post_copy=None).select_for_update())
    for migration in aborted:
        take_back(caller, held[migration.server_id], migration)
    return aborted


def take_back(caller: Requester, server: Server, migration: Migration) -> None:
    migration_queue.mark_aborted(migration)
    operations.request_cancel(migration.cell, kind=LiveMigrate.kind, subject=str(migration.server_id))
    log_action(caller, server, migration_queue.ABORT_ACTION)
