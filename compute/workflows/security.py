"""Keep each real host's packet filters in step with the security groups.

A rule concerns every server in its group, and a new member of a group concerns every server whose rules name
it. So nobody says which servers a change concerns. Each server records a digest of what its host was last
given, and whatever makes that stale, a missed change while the host was down included, is mended in the same
way. A change only makes the next comparison begin at once.
"""

import hashlib
import logging
from collections.abc import Iterator
from itertools import islice
from uuid import UUID

from django.db.models import QuerySet

from cloudsite.core.db import CELL0, CONTROL
from cloudsite.core.db.scatter import scatter
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Next, Reconciler, WorkClass, step
from cloudsite.core.options import Option
from cloudsite.network import service as network
from compute.drivers import SIMULATOR, DriverError, HostUnreachable, driver_for
from compute.models import Host, Server
from compute.queries import hosts
from compute.states import Power, State
from compute.workflows.host_visit import HostWorkflow
from compute.workflows.server import guest_of

log = logging.getLogger(__name__)

RULES_INTERVAL = Option("security_rules_seconds", 5.0, "Seconds between checks for changed security groups.")

_BATCH = 500


class EnforceRules(HostWorkflow):
    kind = "compute.enforce_rules"
    work_class = WorkClass.URGENT

    @step
    def enforce(self) -> Next:
        host = Host.objects.filter(name=self.subject).first()
        if host is None or host.is_down:
            return self.done()
        # The digest is taken before the rules are read, so a change in between is applied again.
        for uuid, _, digest in _stale(Server.objects.filter(host=host.name)):
            try:
                driver_for(host).apply_security_rules(guest_of(Server.objects.get(uuid=uuid)))
            except HostUnreachable:
                break
            except DriverError as error:
                log.warning("The security rules of server %s are out of date: %s", uuid, error)
            else:
                with self.transaction():
                    Server.objects.filter(uuid=uuid).update(enforced_rules=digest)
        return self.done()


class WatchRules(Reconciler):
    """Each host gets work of its own, so that one which hangs delays no other."""

    kind = "compute.watch_rules"
    work_class = WorkClass.URGENT

    @classmethod
    def runs_in(cls, database: str) -> bool:
        return database not in (CONTROL, CELL0)

    def interval(self) -> float:
        return RULES_INTERVAL.value

    def reconcile(self) -> None:
        real = Host.objects.exclude(driver=SIMULATOR).filter(forced_down=False, unreachable_since=None)
        for host in {host for _, host, _ in _stale(Server.objects.filter(host__in=real.values("name")))}:
            EnforceRules.start_on(self.database, host)


class AnnounceRules(Reconciler):
    """The Network API wakes this in the control database, and it wakes the comparison in each cell."""

    kind = network.RULES_LISTENER
    work_class = WorkClass.URGENT

    def interval(self) -> float:
        return 3600.0

    def reconcile(self) -> None:
        # A cell that does not answer compares by itself when it is back.
        scatter(hosts.cells_with_hosts(), lambda cell: operations.wake(cell, subject=WatchRules.kind))


def _stale(servers: QuerySet[Server]) -> Iterator[tuple[UUID, str, str]]:
    """The id, host and present digest of each idle server whose host may hold other rules."""
    idle = servers.filter(task=None).exclude(state=State.DELETED).exclude(power=Power.UNKNOWN)
    rows = iter(idle.values_list("uuid", "host", "action_id", "enforced_rules"))
    while batch := list(islice(rows, _BATCH)):
        versions = network.firewall_versions([str(uuid) for uuid, *_ in batch])
        for uuid, host, action, enforced in batch:
            # An action may have put older rules in place, such as those read when a migration began.
            digest = hashlib.blake2b(f"{action} {versions[str(uuid)]}".encode(), digest_size=16).hexdigest()
            if digest != enforced:
                yield uuid, str(host), digest
