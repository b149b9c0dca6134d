"""Bring a fenced host back: power it on, remove its stale guests, and only then let it take servers."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from django.db.models import Q

from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.models import Operation
from cloudsite.core.operations.models import State as Ending
from cloudsite.core.operations.workflow import Abort, Next, Workflow, step
from cloudsite.core.options import Option
from cloudsite.core.policy import SYSTEM
from compute.drivers import Driver, HostUnreachable, NoSuchGuest, Observed
from compute.host_states import HostEvent, HostState
from compute.models import Host, Migration, MigrationStatus, MigrationType, Server
from compute.states import Power, State
from compute.store import bmcs, drivers, host_states, hosts, recoveries, restore_holds, stale_guests
from compute.store.servers import update_server
from compute.workflows import pings
from compute.workflows.guest_sync import SyncGuests, has_other_disks
from compute.workflows.hosts import Inspect
from compute.workflows.power import OWED, Start
from compute.workflows.recovery import FENCE_SECONDS, POLL
from compute.workflows.server import begin, poll_seconds

log = logging.getLogger(__name__)

RESTORE_SECONDS = Option(
    "host_restore_seconds", 1200.0, "Seconds that a fenced host gets to boot and answer."
)

_ENDED = (
    *(MigrationStatus.ERROR, MigrationStatus.CANCELLED, MigrationStatus.COMPLETED),
    *(MigrationStatus.CONFIRMED, MigrationStatus.REVERTED, MigrationStatus.DONE),
)


class RestoreHost(Workflow):
    """Its subject is the host's name. Its recovery goes on meanwhile, and if this fails it stays fenced."""

    kind = recoveries.RESTORE_KIND
    allowed_seconds = RESTORE_SECONDS

    @classmethod
    def start_on(cls, host: Host) -> Operation:
        key, lane = f"{cls.kind} {host.name}", f"restore of {host.name}"
        return operations.start(cls, host.name, database=host.cell, key=key, lane=lane)

    def perform(self, name: str) -> Next:
        if (host := Host.objects.filter(name=self.subject).first()) is None:
            raise Abort("The host was removed.")
        self.host = host
        return super().perform(name)

    @step
    def power_on(self) -> Next:
        if self.host.state is not HostState.FENCED:
            raise Abort("The host is no longer fenced.")
        until = time.time() + FENCE_SECONDS.value
        self.fence()
        if not bmcs.stop_switching(bmcs.FENCE, self.host):
            return self.sleep(POLL)
        if self.host.node_uuid is None or self.host.bmc_is_wrong:
            return self.goto(self.await_host)
        self.data["power"] = bmcs.begin_switching(bmcs.POWER_ON, self.host, until=until)
        return self.goto(self.read_on, after=POLL / 5)

    @step
    def read_on(self) -> Next:
        if (power := bmcs.outcome(bmcs.POWER_ON, self.host.uuid, self.data["power"])) is None:
            return self.sleep(POLL)
        if power.state != Ending.DONE and pings.silent_among([self.host]):
            raise Abort(f"It was not powered on. {power.error} Switch it on yourself, and restore it again.")
        return self.goto(self.await_host)

    @step
    def await_host(self) -> Next:
        if pings.silent_among([self.host]):
            return self.sleep(max(poll_seconds(self.operation), POLL))
        return self.goto(self.clear)

    @step
    def clear(self) -> Next:
        if restore_holds.was_restored(self.database):
            raise Abort(
                "A database was restored from a backup, so no guest is known to be stale. Run the audit."
            )
        if self._is_evacuating():
            return self.sleep(POLL)
        there = Server.objects.filter(host=self.subject).exclude(state=State.DELETED)
        at_home, driver = {each.uuid: each for each in there}, drivers.driver_for(self.host)
        try:
            guests = driver.guests()
            for guest in guests:
                if guest.uuid not in at_home:
                    self._remove_if_stale(driver, guest)
        except HostUnreachable:
            return self.goto(self.await_host, after=POLL)
        stopped = {each.uuid for each in guests if each.power == Power.SHUTDOWN}
        startable = {
            uuid for uuid in stopped & at_home.keys() if stale_guests.has_no_other_guest(at_home[uuid])
        }
        with self.transaction():
            host_states.locked([self.host]).get()
            staying = list(there.select_for_update().order_by("uuid"))
            if self._is_evacuating() or _last_actions(staying) != _last_actions(at_home.values()):
                return self.sleep(POLL)  # A restart has come between.
            if not host_states.record(HostEvent.RESTORED, [self.host]):
                return self.goto(self.power_on)
            for server in staying:
                if server.uuid in startable and server.state == State.ACTIVE and not server.task:
                    update_server(server, state=State.STOPPED, power=Power.SHUTDOWN)
                    begin(SYSTEM, server, Start, {OWED: True})
            SyncGuests.start_on(self.database, self.subject)
            if drivers.is_real(self.host):
                Inspect.start_on(self.database, self.subject)
            recoveries.wake(self.database)
            return self.goto(self.enable)

    @step(committed=True)
    def enable(self) -> Next:
        hosts.publish_status(self.database, str(self.host.uuid))
        log.warning("Host %s is restored", self.subject)
        return self.done()

    def _is_evacuating(self) -> bool:
        leaving = Migration.objects.filter(source=self.subject, type=MigrationType.EVACUATION)
        return leaving.filter(status__in=(MigrationStatus.ACCEPTED, MigrationStatus.MIGRATING)).exists()

    def _remove_if_stale(self, driver: Driver, guest: Observed) -> None:
        """Nothing can bring a server to a fenced host, so whatever task it has elsewhere does not matter."""
        if (server := Server.objects.filter(uuid=guest.uuid).first()) is None:
            return  # For the audit: the cell's database may be an old backup.
        moves = Migration.objects.filter(Q(source=self.subject) | Q(destination=self.subject), server=server)
        if server.state != State.DELETED and moves.exclude(status__in=_ENDED).exists():
            return  # Such as the original of a resize that awaits confirming.
        is_spare = server.state == State.DELETED or server.boots_from_volume or has_other_disks(server)
        self.fence()
        if is_spare:
            log.warning("Destroying the stale guest %s on %s", guest.uuid, self.subject)
            driver.destroy(guest.uuid)
        elif guest.power in (Power.RUNNING, Power.PAUSED):
            with suppress(NoSuchGuest):
                driver.power_off(guest.uuid)  # A guest sync removes it once the other copy has been seen.


def _last_actions(servers: Iterable[Server]) -> dict[UUID, int | None]:
    return {each.uuid: each.action_id for each in servers}
