"""Sync servers with their guests: compare what each host runs with what its cell believes.

The host is right about power and rescue mode: a guest that stopped by itself makes its server SHUTOFF. The
cell is right about what should exist: a guest whose server was deleted or has one elsewhere is destroyed. A
guest that the cell has never heard of is left alone, since the cell's database may be an old backup.
"""

import logging
from collections.abc import Container
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Q

from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Next, step
from cloudsite.core.options import Option
from cloudsite.core.policy import SYSTEM
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute.drivers import Capability, Driver, DriverError, HostUnreachable, NoSuchGuest, Observed
from compute.models import Host, Server
from compute.states import Power, State
from compute.store import action_log, drivers, host_states, protection, restore_holds, stale_guests
from compute.store.servers import fault, update_if_unchanged
from compute.workflows import disks
from compute.workflows.host_workflow import HostsReconciler, HostWorkflow
from compute.workflows.power import OWED, Start
from compute.workflows.server import begin

log = logging.getLogger(__name__)

SYNC_INTERVAL = Option("survey_interval", 30.0, "Seconds between comparisons of servers with their guests.")
RESTART_GUESTS = Option(
    "restart_guests_after_host_reboot",
    False,
    "Start every server that its host's reboot has stopped, protected or not.",
)

FOLLOWS_POWER = {
    Power.RUNNING: (State.ACTIVE, "start"),
    Power.PAUSED: (State.PAUSED, "pause"),
    Power.SUSPENDED: (State.SUSPENDED, "suspend"),
    Power.SHUTDOWN: (State.STOPPED, "stop"),
    Power.CRASHED: (State.STOPPED, "stop"),
}
POWER_STATES = {State.RESCUED, *(state for state, _ in FOLLOWS_POWER.values())}


def state_of(power: Power, rescued: bool) -> State:
    """Of a server with this guest. Rescue mode outlasts a stop, since the guest would boot into it again."""
    return State.RESCUED if rescued else FOLLOWS_POWER[power][0]


class SyncGuests(HostWorkflow):
    kind = "compute.survey"
    repeatable = True

    @step
    def compare(self) -> Next:
        host = Host.objects.filter(name=self.subject).first()
        if host is None or host.is_down or restore_holds.is_on_or_due(self.database, self.database):
            return self.done()
        driver = drivers.driver_for(host)
        ports = [each for each in network.quarantined_ports([host.name]) if self._is_idle(each.server_id)]
        held = [each for each in volumes.quarantined([host.name]) if self._is_idle(each.server_id)]
        # Read first: a server that is unchanged afterwards was idle for all of the observation.
        present = Server.objects.filter(host=host.name).exclude(state=State.DELETED)
        servers = {each.uuid: each for each in present}
        try:
            guests = {guest.uuid: guest for guest in driver.guests()}
            for server in servers.values():
                guest = guests.get(server.uuid)
                if guest and guest.power == Power.RUNNING and _is_still_soft_deleted(server):
                    driver.power_off(server.uuid)  # Its host was down when it was deleted.
                elif server.task is None:
                    self._follow(host, driver, server, guest)
            for uuid in guests.keys() - servers.keys():
                if guests[uuid].power in (Power.RUNNING, Power.PAUSED) and self._is_second_writer(uuid):
                    with suppress(NoSuchGuest):
                        driver.power_off(uuid)
                if self._is_orphan(uuid) and _destroy_orphan(host, uuid):
                    del guests[uuid]
            for port in ports:
                if _has_let_go(driver, port, guests, at_home=UUID(port.server_id) in servers):
                    network.end_quarantines([port.quarantine_id])
            for each in held:
                if _has_let_go_of_volume(driver, each, guests, at_home=UUID(each.server_id) in servers):
                    volumes.end_quarantines([each.quarantine_id])
        except HostUnreachable:
            log.info("Could not sync the guests of %s, which does not answer", host.name)
        return self.done()

    def _follow(self, host: Host, driver: Driver, server: Server, guest: Observed | None) -> None:
        changes: dict[str, Any] = {"power": guest.power if guest else Power.UNKNOWN}
        action = None
        if server.state in POWER_STATES and changes["power"] == Power.UNKNOWN:
            changes |= {"state": State.ERROR, "fault": fault("The server's guest is missing from its host.")}
        elif server.state in POWER_STATES and guest and guest.power in FOLLOWS_POWER:
            changes["state"], action = state_of(guest.power, guest.rescued), FOLLOWS_POWER[guest.power][1]
            if guest.rescued != (server.state == State.RESCUED):
                action = "rescue" if guest.rescued else "unrescue"
        was_active = server.state == State.ACTIVE and action != "rescue"
        lost_power = was_active and guest and guest.lost_power
        restart = lost_power and _is_owed_power(server, host)
        if restart and not stale_guests.has_no_other_guest(server):
            return  # It stays ACTIVE, to be started when the other is known to be gone.
        has_stopped = RESTART_GUESTS.value and was_active and not lost_power
        has_stopped = has_stopped and changes["power"] == Power.SHUTDOWN
        if has_stopped and driver.stopped_for_shutdown(server.uuid):
            # It stays ACTIVE, to be started when its host is back.
            changes, action = {"power": Power.SHUTDOWN}, None
        if all(getattr(server, name) == value for name, value in changes.items()):
            return
        with self.transaction():
            if update_if_unchanged(server, **changes) and action and changes["state"] != server.state:
                action_log.log_unrequested(server, action, SYSTEM.user_id)
                if restart:
                    server.refresh_from_db()
                    begin(SYSTEM, server, Start, {OWED: True})

    def _is_idle(self, server_id: str) -> bool:
        return not operations.unfinished(self.database, subject=server_id).exists()

    def _is_second_writer(self, uuid: UUID) -> bool:
        """A guest away from its server's host must not write its volumes, even if its disks must be kept."""
        if not (volumes.has_volumes(str(uuid)) and self._is_idle(str(uuid))):
            return False
        return Server.objects.filter(uuid=uuid, task=None).exclude(host=self.subject).exists()

    def _is_orphan(self, uuid: UUID) -> bool:
        """A server that is being moved, or whose resize awaits confirming, may have a guest on two hosts."""
        server = Server.objects.filter(uuid=uuid).first()
        if server is None or server.task or not self._is_idle(str(uuid)):
            return False
        if server.state == State.DELETED:
            return True
        if server.host == self.subject or server.state == State.RESIZED or not has_other_disks(server):
            return False
        # That may have taken long enough for an action to bring the server here.
        return Server.objects.filter(uuid=uuid, action_id=server.action_id).exists()


def _is_owed_power(server: Server, host: Host) -> bool:
    """Whether to start a guest that lost its power. A host can be back too soon to have been fenced."""
    on_shared_storage = bool(protection.sharing_with(host))
    return RESTART_GUESTS.value or protection.is_protected(server, on_shared_storage=on_shared_storage)


def _destroy_orphan(host: Host, uuid: UUID) -> bool:
    """One that will not go must not keep the others, or their addresses."""
    log.warning("Destroying the orphan guest %s on %s", uuid, host.name)
    try:
        drivers.driver_for(host).destroy(uuid)
    except HostUnreachable:
        raise
    except DriverError as error:
        log.warning("The orphan guest %s stays on %s: %s", uuid, host.name, error)
        return False
    return True


def _has_let_go(
    driver: Driver, port: network.QuarantinedPort, guests: Container[UUID], *, at_home: bool
) -> bool:
    """Whether no guest on this host uses the port without the right to. A stray card is pulled out first."""
    uuid = UUID(port.server_id)
    if uuid not in guests or not at_home:
        return uuid not in guests
    if not port.attached:
        try:
            driver.detach_port(uuid, port.port_id)
        except DriverError as error:
            return isinstance(error, NoSuchGuest)
    return True


def _has_let_go_of_volume(
    driver: Driver, held: volumes.Quarantined, guests: Container[UUID], *, at_home: bool
) -> bool:
    uuid = UUID(held.server_id)
    if uuid not in guests or not at_home:
        return uuid not in guests
    try:
        return held.attached or driver.detach_volume(uuid, held.disk)
    except DriverError:
        return False


def has_other_disks(server: Server) -> bool:
    """If not, a guest elsewhere may be its only one, as after a restore. The audit can adopt that."""
    if server.state == State.SHELVED_OFFLOADED:
        return disks.are_shelved(server)
    # With no host it failed to boot, and never had any.
    return server.host is None or disks.are_on(Host.objects.filter(name=server.host).first(), server.uuid)


def _is_still_soft_deleted(server: Server) -> bool:
    idle = Server.objects.filter(uuid=server.uuid, state=State.SOFT_DELETED, task=None)
    return server.state == State.SOFT_DELETED and idle.exists()


class StartGuestSyncs(HostsReconciler):
    """Each host gets a sync of its own, so that one which hangs delays no other."""

    kind = "compute.survey_hosts"
    run_every = SYNC_INTERVAL
    scans = True

    def interval(self) -> float:
        """Only a real guest changes by itself."""
        has_real = Host.objects.filter(driver__in=drivers.having(Capability.RUNS_GUESTS)).exists()
        return super().interval() if has_real else self.paced(super().interval())

    def reconcile(self) -> None:
        up = Host.objects.filter(host_states.UP)
        quarantining = stale_guests.hosts_with_quarantines()
        # Fencing a host does this too, but work may have begun a quarantine just after.
        for host in Host.objects.filter(host_states.FENCED, name__in=quarantining):
            if host.is_fenced:
                stale_guests.release(host.name)
        doubtful = drivers.to_visit(lambda backend: backend.hosts_to_sync(self.database))
        due = up.filter(doubtful | Q(name__in=quarantining))
        for name in due.values_list("name", flat=True):
            SyncGuests.start_on(self.database, name)
