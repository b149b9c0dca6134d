"""Keep each real host's packet filters in step with the security groups.

A rule concerns every server in its group, and a new member of a group concerns every server whose rules name
it. So nobody says which servers a change concerns. Each server records a digest of what its host was last
given, and whatever makes that stale, a missed change while the host was down included, is mended in the same
way. A change only makes the next comparison begin at once.

A host on OVN is left out, since OVN enforces the groups there.

A server's task holds nothing up. The destination of a running live migration has the rules from when that
began, and no digest, so it is given them in every round.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from uuid import UUID

from django.db.models import F, QuerySet

from cloudsite.core.db import cells
from cloudsite.core.db.scatter import scatter
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Next, Reconciler, WorkClass, step
from cloudsite.core.options import Option
from cloudsite.network import service as network
from compute.drivers import Capability, DriverError, HostUnreachable, NoSuchGuest
from compute.models import Host, Migration, MigrationStatus, Server
from compute.states import Power, State
from compute.store import drivers, host_states
from compute.store.servers import record_enforced_rules
from compute.workflows.host_workflow import HostsReconciler, HostWorkflow
from compute.workflows.server import guest_of

log = logging.getLogger(__name__)

RULES_INTERVAL = Option(
    "security_rules_seconds",
    5.0,
    "Seconds between checks for changed security groups; 12 times this in a cell of only simulated hosts.",
)

_BATCH = 500


class EnforceRules(HostWorkflow):
    kind = "compute.enforce_rules"
    work_class = WorkClass.URGENT

    @step
    def enforce(self) -> Next:
        host = Host.objects.filter(name=self.subject).first()
        if host is None or host.is_down or host.chassis:
            return self.done()
        with suppress(HostUnreachable):
            self._enforce_on(host)
            for uuid in _arrivals().filter(destination=host.name).values_list("server", flat=True):
                _apply(host, uuid)
        return self.done()

    def _enforce_on(self, host: Host) -> None:
        # The digest is taken before the rules are read, so a change in between is applied again.
        for uuid, _, digest in _stale(Server.objects.filter(host=host.name)):
            if _apply(host, uuid):
                with self.transaction():
                    record_enforced_rules(uuid, digest)


def _apply(host: Host, uuid: UUID) -> bool:
    server = Server.objects.get(uuid=uuid)
    try:
        drivers.driver_for(host).apply_security_rules(guest_of(server))
    except HostUnreachable:
        raise
    except DriverError as error:
        if not (server.task and isinstance(error, NoSuchGuest)):  # Work may be about to make it.
            log.warning("The security rules of server %s are out of date: %s", uuid, error)
        return False
    return True


def _arrivals() -> QuerySet[Migration]:
    return Migration.objects.filter(status=MigrationStatus.RUNNING)


class WatchRules(HostsReconciler):
    """Each host gets work of its own, so that one which hangs delays no other."""

    kind = "compute.watch_rules"
    work_class = WorkClass.URGENT
    run_every = RULES_INTERVAL
    _can_filter = True

    def interval(self) -> float:
        """A change of rules wakes it, so a cell in which no host could filter is in no hurry."""
        return super().interval() * (1 if self._can_filter else 12)

    def reconcile(self) -> None:
        able = Host.objects.filter(driver__in=drivers.having(Capability.FILTERS_PACKETS))
        self._can_filter = able.exists()
        filtering = able.filter(host_states.UP, chassis=None)
        due = {host for _, host, _ in _stale(Server.objects.filter(host__in=filtering.values("name")))}
        receiving = filtering.filter(name__in=_arrivals().values("destination"))
        for host in due.union(receiving.values_list("name", flat=True)):
            EnforceRules.start_on(self.database, host)


class AnnounceRules(Reconciler):
    """The Network API wakes this in the control database, and it wakes the comparison in each cell."""

    kind = network.RULES_LISTENER
    work_class = WorkClass.URGENT
    run_every = 3600.0

    def reconcile(self) -> None:
        # A cell that does not answer compares by itself when it is back.
        watching = filter(WatchRules.runs_in, cells.names())
        scatter(watching, lambda cell: operations.wake(cell, subject=WatchRules.kind))


def _stale(servers: QuerySet[Server]) -> Iterator[tuple[UUID, str, str]]:
    """The id, host and present digest of each server whose host may hold other rules.

    Busy ones come last, since a hypervisor may keep a call about one waiting.
    """
    built = servers.exclude(state=State.DELETED).exclude(power=Power.UNKNOWN)
    idle_first = built.order_by(F("task").asc(nulls_first=True))
    rows = iter(idle_first.values_list("uuid", "host", "action_id", "task", "enforced_rules"))
    while batch := list(islice(rows, _BATCH)):
        versions = network.firewall_versions([str(uuid) for uuid, *_ in batch])
        for uuid, host, action, task, enforced in batch:
            # An action may have put older rules in place, such as those read when a migration began.
            # So its end changes the digest too.
            version = f"{action}{task or ''} {versions[str(uuid)]}"
            digest = hashlib.blake2b(version.encode(), digest_size=16).hexdigest()
            if digest != enforced:
                yield uuid, str(host), digest
