"""Live migration.

The source's libvirtd drives it, straight to the destination's, so it goes on when the worker that began it
dies. Any worker can then learn how it stands by asking the two hosts.
"""

import logging
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID
from xml.etree.ElementTree import fromstring

import libvirt

from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt import console, disks, domains, migration_report, uris
from compute.drivers.libvirt.connection import Refused, Remote, connect_once, tolerating
from compute.drivers.libvirt.hypervisor import Hypervisor
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.options import CALL_TIMEOUT, MIGRATION_SPEED, MIGRATION_TLS
from compute.drivers.protocol import Guest, HostSpec, MigrationProgress, Phase

log = logging.getLogger(__name__)

_FLAGS = (
    libvirt.VIR_MIGRATE_LIVE
    | libvirt.VIR_MIGRATE_PEER2PEER
    | libvirt.VIR_MIGRATE_PERSIST_DEST
    | libvirt.VIR_MIGRATE_UNDEFINE_SOURCE
)
_NO_LIMIT = 2**40
_PAUSED_TO_MIGRATE = [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_MIGRATION]
_COUNTERS = [f"{what}_{part}" for what in ("memory", "disk") for part in ("total", "processed", "remaining")]
REPORT_SECONDS = 5.0
"""How long a poll waits to be told why a migration is over. The worker that began it may be dead."""


def start(source: Hypervisor, destination: Hypervisor, guest: Guest) -> None:
    domain = source.find(guest.uuid)
    if (domain is None or not domain.isActive()) and _has_arrived(destination, guest.uuid):
        return
    domain = source.get(guest.uuid)
    if _job(domain):
        return
    if not domain.isActive():
        raise DriverError("Only a running or paused guest can be migrated live.")
    parameters, flags = _prepare(source, destination, guest, domain)
    migrating = connect_once(source.host.uri).lookupByUUIDString(str(guest.uuid))
    migration_report.promise(domain)  # Only now, or the destination's description would have it too.
    call = migrating.begin("migrateToURI3", destination.host.uri, parameters, flags)
    # Until the host shows the job, a poll would take the migration for one that has ended.
    gives_up_at = time.monotonic() + CALL_TIMEOUT.value
    try:
        while not wait([call], timeout=0.05).done and not _job(domain):
            if time.monotonic() > gives_up_at:
                raise HostUnreachable
    finally:
        call.add_done_callback(partial(_report, source, guest.uuid))
    if call.done():
        call.result()


def poll(source: Hypervisor, destination: HostSpec, guest: UUID) -> MigrationProgress:
    gives_up_at = time.monotonic() + REPORT_SECONDS
    while time.monotonic() < gives_up_at:
        if progress := _look(source, destination, guest):
            return progress
        time.sleep(0.05)
    return _look(source, destination, guest) or MigrationProgress(Phase.IDLE)


def abort(source: Hypervisor, guest: UUID) -> None:
    if (domain := source.find(guest)) and _job(domain):
        with tolerating(libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN):  # It has just ended.
            domain.abortJob()


def force(source: Hypervisor, guest: UUID) -> None:
    """libvirt lets the guest run again when the migration ends, on whichever host that leaves it."""
    if (domain := source.find(guest)) and _job(domain):
        with tolerating(libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN):
            domain.suspend()
        _hurry_if_forced(domain)


def _look(source: Hypervisor, destination: HostSpec, guest: UUID) -> MigrationProgress | None:
    """None if the guest has stayed, and the report of why is still to come."""
    domain = source.find(guest)
    if domain and (job := _job(domain)):
        _hurry_if_forced(domain)
        return _progress(Phase.RUNNING, job)
    if domain and _is_active(domain):
        return _outcome(domain)
    arrival = Hypervisor(destination, source.catalog)
    if not _has_arrived(arrival, guest):
        source.get(guest)
        return MigrationProgress(Phase.FAILED, error="The guest stopped before it had moved.")
    return _complete(source, arrival, guest)


def _hurry_if_forced(domain: Remote) -> None:
    """Each poll repeats this, since a migration that was still starting sets its own limit afterwards."""
    with tolerating(libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN):
        if MIGRATION_SPEED.value and domain.state() == _PAUSED_TO_MIGRATE:
            domain.migrateSetMaxSpeed(_NO_LIMIT)


def _prepare(
    source: Hypervisor, destination: Hypervisor, guest: Guest, domain: Remote
) -> tuple[dict[str, object], int]:
    """Give the destination all that the guest needs there, and say how to send the rest."""
    if guest.port_ids and source.ports.on_ovn != destination.ports.on_ovn:
        raise DriverError("A guest with ports cannot migrate live between Linux bridges and OVN.")
    destination.remove(guest.uuid)
    here = source.folders.get(guest.uuid)
    migration_report.withdraw(domain)
    flags = _FLAGS | (libvirt.VIR_MIGRATE_TLS if MIGRATION_TLS.value else 0)
    if there := destination.folders.join(guest.uuid, here):
        # libvirt trusts only the shared file systems that it knows. This one has been proved.
        flags |= libvirt.VIR_MIGRATE_UNSAFE
    else:
        there = destination.folders.create(guest.uuid)
        changes_only = disks.prepare_to_receive(here, there, partial(source.catalog.image, guest))
        flags |= libvirt.VIR_MIGRATE_NON_SHARED_INC if changes_only else libvirt.VIR_MIGRATE_NON_SHARED_DISK
    console_log, interfaces = console.path(there, console.generation(here) + 1), source.interfaces_of(guest)

    def described(which: int) -> str:
        description = fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_MIGRATABLE | which))
        domains.rehouse(description, destination.host.uuid, there, console_log)
        destination.ports.adopt(guest.uuid, description, interfaces)
        return render(description)

    parameters: dict[str, object] = {
        libvirt.VIR_MIGRATE_PARAM_DEST_XML: described(0),
        libvirt.VIR_MIGRATE_PARAM_PERSIST_XML: described(libvirt.VIR_DOMAIN_XML_INACTIVE),
        libvirt.VIR_MIGRATE_PARAM_BANDWIDTH: MIGRATION_SPEED.value or _NO_LIMIT,
    }
    if address := uris.migration_uri(destination.host.uri):
        parameters[libvirt.VIR_MIGRATE_PARAM_URI] = address
    return parameters, flags


def _complete(source: Hypervisor, destination: Hypervisor, guest: UUID) -> MigrationProgress:
    if left := source.folders.find(guest):
        console.carry_over(left, destination.folders.get(guest))
    source.remove(guest)
    with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):
        ended = libvirt.VIR_DOMAIN_JOB_STATS_COMPLETED | libvirt.VIR_DOMAIN_JOB_STATS_KEEP_COMPLETED
        return _progress(Phase.COMPLETED, destination.get(guest).jobStats(ended))
    return MigrationProgress(Phase.COMPLETED)


def _report(source: Hypervisor, guest: UUID, call: Future[Any]) -> None:
    if not isinstance(error := call.exception(), Refused):
        return  # It completed, or the answer was lost with the connection.
    with suppress(DriverError):
        if error.number == libvirt.VIR_ERR_OPERATION_ABORTED:
            migration_report.withdraw(source.get(guest))
        else:
            log.warning("The migration of %s from %s failed: %s", guest, source.host.name, error)
            migration_report.give(source.get(guest), error.message)


def _outcome(domain: Remote) -> MigrationProgress | None:
    """Of a migration that has left the guest running where it was."""
    cause = migration_report.read(domain)
    if cause is None:
        return MigrationProgress(Phase.IDLE)
    return MigrationProgress(Phase.FAILED, error=cause) if cause else None


def _has_arrived(destination: Hypervisor, guest: UUID) -> bool:
    """A domain that is still on its way is not yet persistent."""
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        return bool((domain := destination.find(guest)) and domain.isPersistent())
    return False


def _is_active(domain: Remote) -> bool:
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        return bool(domain.isActive())
    return False


def _job(domain: Remote) -> dict[str, int] | None:
    """The figures of the domain's outgoing migration, if it has one."""
    with tolerating(libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN):
        job: dict[str, int] = domain.jobStats()
        if job.get("operation") == libvirt.VIR_DOMAIN_JOB_OPERATION_MIGRATION_OUT:
            return job
    return None


def _progress(phase: Phase, job: dict[str, int]) -> MigrationProgress:
    figures: dict[str, Any] = {counter: job.get(counter, 0) for counter in _COUNTERS}
    return MigrationProgress(phase, **figures)
