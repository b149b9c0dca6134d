"""Check that each real host reaches each storage back end, and keep its traits in step.

A check runs in the control database, whose workers make its probe disk, and in the back end's lane. So a
back end that hangs delays no other work on the host.
"""

import logging
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.utils import timezone

from cloudsite.core.db import CONTROL, DatabaseUnavailable
from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Next, Workflow, step
from cloudsite.volumes import service as volumes
from compute.drivers import Capability, DriverError, HostUnreachable
from compute.models import Host, HostMapping
from compute.store import drivers, host_storage
from compute.workflows.host_workflow import VISIT_SECONDS, HostsReconciler
from compute.workflows.hosts import INSPECTION_INTERVAL

log = logging.getLogger(__name__)

SILENT = "It does not answer, so it was not checked."


class CheckStorage(Workflow):
    """Its subject is a host's name, and its data names a `backend`. It leaves any `problem` there.

    A host that is silent, or a back end that fails the workers too, changes nothing that is on record.
    """

    kind = "compute.check_storage"
    max_attempts = 1
    allowed_seconds = VISIT_SECONDS

    @classmethod
    def start_on(cls, host: Host, backend: volumes.Backend) -> None:
        key, data = f"{cls.kind} {host.uuid} {backend.pk}", {"backend": str(backend.pk)}
        operations.start(cls, host.name, database=CONTROL, data=data, key=key, lane=_lane(backend))

    @classmethod
    def run_for(
        cls, hosts: Iterable[Host], backend: volumes.Backend, runner: volumes.Runner
    ) -> dict[str, str]:
        """By each host's name, its problem. It is empty for one that passed."""
        hosts, data = list(hosts), {"backend": str(backend.pk)}
        asked = [host.name for host in hosts if not host.is_down]
        problems = runner.finish([runner.start(cls, name, _lane(backend), data) for name in asked])
        return {host.name: SILENT for host in hosts} | dict(zip(asked, problems, strict=True))

    @step
    def check(self) -> Next:
        backend = next((b for b in volumes.working_backends() if str(b.pk) == self.data["backend"]), None)
        try:
            if backend is None or (host := self._host()) is None:
                return self._unchecked("It has been removed.")
            problem = _try(host, backend)
        except HostUnreachable:
            return self._unchecked(SILENT)
        except volumes.StorageError as error:
            return self._unchecked(f"The workers failed to give it a probe disk. {error.detail}")
        except DatabaseUnavailable as outage:
            if outage.alias == CONTROL:
                raise
            return self._unchecked("Its cell is down, so it was not checked.")
        if problem and host_storage.reaches(host, backend):
            log.warning("Host %s no longer reaches back end %s: %s", host.name, backend.name, problem)
        self.data["problem"] = problem
        with self.transaction():
            host_storage.record(host, backend, problem)
            return self.done()

    def _host(self) -> Host | None:
        mapping = HostMapping.objects.filter(name=self.subject).first()
        return Host.objects.using(mapping.cell).filter(uuid=mapping.uuid).first() if mapping else None

    def _unchecked(self, reason: str) -> Next:
        self.data["problem"] = reason
        return self.done()


class WatchStorage(HostsReconciler):
    """Start the checks that are due: of a new host or back end, after a host's outage, and now and then."""

    kind = "compute.watch_storage"
    run_every = 30.0

    def reconcile(self) -> None:
        if not (real := list(Host.objects.filter(driver__in=drivers.having(Capability.RUNS_GUESTS)))):
            return
        backends = volumes.working_backends()
        host_storage.follow(real, backends)
        for host, backend in _due(real, backends):
            CheckStorage.start_on(host, backend)


def _try(host: Host, backend: volumes.Backend) -> str:
    with volumes.probe_disk(backend) as (access, probe):
        try:
            drivers.driver_for(host).check_storage(access, probe)
        except HostUnreachable:
            raise
        except DriverError as error:
            return error.message
    return ""


def _due(hosts: Sequence[Host], backends: Sequence[volumes.Backend]) -> list[tuple[Host, volumes.Backend]]:
    checks = volumes.host_checks([host.uuid for host in hosts])
    last = {(each.host_id, each.backend_id): each.checked_at for each in checks}
    stale = timezone.now() - timedelta(seconds=INSPECTION_INTERVAL.value)
    return [
        (host, backend)
        for host in hosts
        for backend in backends
        if not (host.is_down or backend.is_simulated or backend.problem)
        and last.get((host.uuid, backend.pk), stale) <= max(stale, host.recovered_at or stale)
    ]


def _lane(backend: volumes.Backend) -> str:
    """Not that of its volumes, which a round of checks on many hosts would fill."""
    return f"hosts of {backend.lane}"
