"""One round of a recovery's work on the protected servers of a fenced host.

Each is restarted by an ordinary evacuation, and these run side by side. One that cannot be yet waits with the
reason, and is looked at again in the next round. It is not evacuated just to fail, so its log stays short.
"""

from datetime import timedelta
from functools import cached_property
from uuid import UUID

from django.utils import timezone

from cloudsite.core import context
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import CloudError, Conflict
from cloudsite.core.operations.workflow import Workflow
from cloudsite.core.policy import SYSTEM
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import states
from compute.drivers import DriverError
from compute.models import Host, Migration, MigrationStatus, Recovery, Restart, RestartStatus, Server
from compute.states import Power, State
from compute.store import protection, recoveries, stale_guests
from compute.store.drivers import driver_for
from compute.workflows import destinations, disks, rebuilding, resizing
from compute.workflows.server import is_down

BATCH = 25
"""Evacuations that one round begins."""
LONGEST_PAUSE = 300
_UNDER_WAY = (MigrationStatus.ACCEPTED, MigrationStatus.MIGRATING)
_FAILED = "It failed"
_ALIVE = (Power.RUNNING, Power.PAUSED)


class AwaitsHost(Conflict):
    def __init__(self, host: str) -> None:
        super().__init__(f"Host {host} may run its guest. It waits for that host to answer, or be fenced.")
        self.host = host


class Restarts:
    def __init__(self, work: Workflow, recovery: Recovery, host: Host) -> None:
        self._work, self._recovery, self._host = work, recovery, host
        self.has_more = False

    @cached_property
    def open(self) -> list[Restart]:
        """Running servers first, and of those the largest, so that the small ones fill the gaps."""
        rows = recoveries.open_restarts(self._recovery).select_related("server")
        return sorted(
            rows.defer("server__user_data", "server__files"),
            key=lambda each: (
                not rebuilding.is_meant_to_run(each.server),
                -each.server.size.memory_mb,
                each.pk,
            ),
        )

    def enlist(self) -> None:
        known = {each.server_id for each in self.open}
        protected = protection.protected_on(self._host.cell, [self._host])
        if new := [server for server in protected if server.uuid not in known]:
            with self._work.transaction():
                recoveries.enlist(self._recovery, new)
            del self.open

    def account(self) -> bool:
        """Record what has become of each. Returns whether any evacuation is still under way."""
        begun = Migration.objects.in_bulk([each.migration_id for each in self.open if each.migration_id])
        outcomes = [(each, self._outcome(each, begun.get(each.migration_id))) for each in self.open]
        if any(changes for _, changes in outcomes):
            with self._work.transaction():
                for restart, changes in outcomes:
                    recoveries.update(restart, **changes)
        self.open = [each for each in self.open if each.finished_at is None]
        return any(each.migration_id for each in self.open)

    def advance(self) -> bool:
        """Begin what can be begun. Returns whether any of the servers is on its way."""
        begun, is_moving = 0, False
        for restart in self.open:
            if restart.migration_id or (restart.retry_at and restart.retry_at > timezone.now()):
                continue
            if begun >= BATCH:
                self.has_more = True
                break
            try:
                # Each action in a server's log has a request id of its own.
                with context.serving(context.RequestContext()):
                    self._begin(restart)
                begun += 1
            except DatabaseUnavailable:
                raise
            except CloudError as obstacle:
                self._wait(restart, obstacle)
                is_moving |= bool(restart.server.task)
        return is_moving or bool(begun)

    def await_other_hosts(self) -> bool:
        """Once the host is back: whether any cannot be started there yet. A guest sync does that in time."""
        is_waiting = False
        for restart in self.open:
            try:
                self._require_no_other_guest(restart.server)
            except Conflict as obstacle:
                self._wait(restart, obstacle)
                is_waiting = True
        return is_waiting

    def _outcome(self, restart: Restart, evacuation: Migration | None) -> dict[str, object]:
        server, now = restart.server, timezone.now()
        ended = {"migration_id": None, "awaited_host": None, "finished_at": now}
        if evacuation and evacuation.status in _UNDER_WAY:
            return {}
        if evacuation and evacuation.status == MigrationStatus.DONE:
            arrived = {"destination": evacuation.destination, "finished_at": evacuation.updated_at}
            return ended | arrived | {"status": RestartStatus.RESTARTED, "detail": ""}
        if server.host and server.host != self._host.name:
            return ended | {"status": RestartStatus.RESTARTED, "detail": "", "destination": server.host}
        if not (server.host and protection.is_protected(server, on_shared_storage=bool(self._sharing))):
            detail = "It was deleted." if server.deleted_at or server.task else "It is no longer protected."
            return ended | {"status": RestartStatus.DROPPED, "detail": detail}
        if restart.migration_id is None:
            return {}
        failed_on = [*restart.failed_on, (evacuation and evacuation.destination) or self._host.name]
        pause = timedelta(seconds=min(4 ** (len(failed_on) - 1) - 1, LONGEST_PAUSE))
        where = f" on host {evacuation.destination}" if evacuation and evacuation.destination else ""
        return {
            "migration_id": None,
            "status": RestartStatus.WAITING,
            "failed_on": failed_on[-10:],
            "retry_at": now + pause,
            "detail": f"{_FAILED}{where}, and is tried again. {evacuation.error if evacuation else ''}",
        }

    def _begin(self, restart: Restart) -> None:
        """Raises what it must wait for."""
        server = restart.server
        if server.uuid in self._still_running:
            raise Conflict("The host answers again, and runs its guest. Restore the host, or cut its power.")
        if volumes.are_on_hold() and volumes.has_volumes(str(server.uuid)):
            raise Conflict("The records of its volumes were restored from a backup. Run the audit.")
        if server.state == State.RESIZED and not server.task:
            return self._end_resize(restart)
        if not states.EVACUATE.allowed(server.state, server.task):
            raise Conflict(f"It waits for its task, {server.task}, to end.")
        self._require_no_other_guest(server)
        keeps_disks = bool(self._sharing) and rebuilding.has_own_disks(server)
        if not (keeps_disks or server.boots_from_volume or disks.are_in(server.image_id)):
            raise Conflict("Its image is gone. Name another with `host evacuate --image`.")
        wish = self._choose(restart, keeps_disks=keeps_disks)
        with self._work.transaction():
            server = self._lock(server)
            run = rebuilding.is_meant_to_run(server)
            needs = rebuilding.Needs(keeps_disks=keeps_disks, fence=True)
            migration = rebuilding.begin_evacuating(SYSTEM, server, wish, needs, run=run)
            detail = restart.detail if restart.detail.startswith(_FAILED) else ""
            changes = {"status": RestartStatus.RESTARTING, "detail": detail, "awaited_host": None}
            recoveries.update(restart, migration_id=migration.pk, **changes)
        return None

    def _end_resize(self, restart: Restart) -> None:
        """Go back to its old guest if that can be done. Otherwise it is confirmed, and evacuated next."""
        server = restart.server
        with self._work.transaction():  # Its owner may have ended it since it was read.
            source = resizing.unconfirmed(self._lock(server), states.CONFIRM_RESIZE).source
        if source != server.host and not resizing.can_spare_guests(server):
            raise Conflict(
                "Its resize awaits confirming. Revert that, which loses what it has written since, "
                "or restore the host."
            )
        with self._work.transaction():
            if source in restart.failed_on or is_down(server.cell, source):
                resizing.begin_confirming(SYSTEM, self._lock(server))
            else:
                resizing.begin_reverting(SYSTEM, self._lock(server))
                recoveries.update(restart, failed_on=[*restart.failed_on, source])  # If it is seen again.

    def _lock(self, seen: Server) -> Server:
        server = Server.objects.select_for_update().get(pk=seen.pk)
        if server.updated_at != seen.updated_at:
            raise Conflict("It has just been changed.")
        return server

    def _require_no_other_guest(self, server: Server) -> None:
        """A restart that failed has left a quarantine on its host, unless that is known not to run it."""
        try:
            stale_guests.require_no_other_guest(server)
        except Conflict:
            uuid = str(server.uuid)
            others = network.hosts_with_quarantines(uuid) | volumes.hosts_with_quarantines(uuid)
            if others := others - {self._host.name}:
                raise AwaitsHost(min(others)) from None
            raise

    def _wait(self, restart: Restart, obstacle: CloudError) -> None:
        awaited = obstacle.host if isinstance(obstacle, AwaitsHost) else None
        if (restart.detail, restart.awaited_host) != (obstacle.message, awaited):
            with self._work.transaction():
                recoveries.update(restart, detail=obstacle.message, awaited_host=awaited)

    def _choose(self, restart: Restart, *, keeps_disks: bool) -> destinations.DestinationRequest:
        """See that there is room. After a failure, name a host that has not failed if there is one."""
        anywhere, among = destinations.DestinationRequest(), self._sharing if keeps_disks else None
        server, source = restart.server_id, self._host.name
        if restart.failed_on:
            failed = Host.objects.filter(name__in=restart.failed_on)
            try:
                limits = destinations.Evacuation(among, avoid=list(failed))
                [choice] = destinations.choose(server, source, anywhere, evacuation=limits).choices
                return destinations.DestinationRequest(choice.host.name)
            except destinations.NoDestination:
                pass
        destinations.choose(server, source, anywhere, evacuation=destinations.Evacuation(among))
        return anywhere

    @cached_property
    def _sharing(self) -> list[Host]:
        return protection.sharing_with(self._host)

    @cached_property
    def _still_running(self) -> set[UUID]:
        """What a fenced host says of itself, if it answers, outweighs the word that it is off."""
        if self._host.unreachable_since:
            return set()
        try:
            return {guest.uuid for guest in driver_for(self._host).guests() if guest.power in _ALIVE}
        except DriverError:
            return {each.server_id for each in self.open}
