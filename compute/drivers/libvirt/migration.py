"""Live migration.

The source's libvirtd drives it, straight to the destination's, so it goes on when the worker that began it
dies. Any worker can then learn how it stands by asking the two hosts.

A switch to post-copy comes after the disks are copied, and makes the destination's domain persistent before
it runs. So a destination that has a persistent domain has the guest's true disks, and otherwise the source.
"""

import logging
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID
from xml.etree.ElementTree import fromstring

import libvirt

from cloudsite.volumes.service import CephAccess, DirectoryAccess
from compute.drivers.errors import DriverError, HostUnreachable
from compute.drivers.libvirt import (
    console,
    disks,
    domains,
    migration_report,
    screens,
    storage_check,
    uris,
    volume_copies,
)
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
    | libvirt.VIR_MIGRATE_AUTO_CONVERGE
)
_NO_LIMIT = 2**40
_PAUSED_TO_MIGRATE = [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_MIGRATION]
_SENDING_AFTER_SWITCH = [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_POSTCOPY]
_SENDER_CUT_OFF = [libvirt.VIR_DOMAIN_PAUSED, libvirt.VIR_DOMAIN_PAUSED_POSTCOPY_FAILED]
_RECEIVER_CUT_OFF = [libvirt.VIR_DOMAIN_RUNNING, libvirt.VIR_DOMAIN_RUNNING_POSTCOPY_FAILED]
_RESUME_SECONDS = 2.0
_COUNTERS = [f"{what}_{part}" for what in ("memory", "disk") for part in ("total", "processed", "remaining")]
REPORT_SECONDS = 5.0
"""How long a poll waits to be told why a migration is over. The worker that began it may be dead."""


def start(source: Hypervisor, destination: Hypervisor, guest: Guest, *, post_copy: bool = False) -> None:
    domain = source.find(guest.uuid)
    if (domain is None or not domain.isActive()) and _has_arrived(destination, guest.uuid):
        return
    domain = source.get(guest.uuid)
    if _job(domain):
        return
    if not domain.isActive():
        raise DriverError("Only a running or paused guest can be migrated live.")
    parameters, flags = _prepare(source, destination, guest, domain)
    if post_copy and domain.state()[0] == libvirt.VIR_DOMAIN_RUNNING:  # libvirt refuses it for a paused one.
        flags |= libvirt.VIR_MIGRATE_POSTCOPY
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


def switch(source: Hypervisor, guest: UUID) -> None:
    if (domain := source.find(guest)) and _job(domain) and not _has_switched(domain):
        with tolerating(libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN):
            domain.migrateStartPostCopy()


def _look(source: Hypervisor, destination: HostSpec, guest: UUID) -> MigrationProgress | None:
    """None if the guest has stayed, and the report of why is still to come."""
    domain = source.find(guest)
    if domain and _has_switched(domain):
        return _follow_post_copy(source, Hypervisor(destination, source.catalog), domain, guest)
    if domain and (job := _job(domain)):
        _hurry_if_forced(domain)
        return _progress(Phase.RUNNING, job)
    if domain and _is_active(domain):
        return _outcome(domain)
    arrival = Hypervisor(destination, source.catalog)
    if not _has_arrived(arrival, guest):
        source.get(guest)
        return MigrationProgress(Phase.FAILED, error="The guest stopped before it had moved.")
    arrived = arrival.get(guest)
    if _state(arrived) == _RECEIVER_CUT_OFF:
        domains.halt(arrived)  # The rest of its memory went with the source's QEMU.
    elif domains.observe(arrived).arriving:
        return MigrationProgress(Phase.RUNNING, post_copy=True)
    return _complete(source, arrival, guest)


def _follow_post_copy(
    source: Hypervisor, destination: Hypervisor, domain: Remote, guest: UUID
) -> MigrationProgress:
    arrival = destination.find(guest)
    if arrival and _is_active(arrival):
        if _state(domain) == _SENDER_CUT_OFF:
            _resume(source, destination.host, guest)
        return replace(_progress(Phase.RUNNING, _job(domain) or {}), post_copy=True)
    if _has_arrived(destination, guest):
        return _complete(source, destination, guest)
    domains.halt(domain)  # QEMU cannot run it again, but its disks are as it left them.
    return MigrationProgress(Phase.FAILED, error="The destination lost the guest.")


def _resume(source: Hypervisor, destination: HostSpec, guest: UUID) -> None:
    """Connect the two halves again. The call lasts as long as the migration, and the next poll repeats it."""
    flags = _flags() | libvirt.VIR_MIGRATE_POSTCOPY | libvirt.VIR_MIGRATE_POSTCOPY_RESUME
    migrating = connect_once(source.host.uri).lookupByUUIDString(str(guest))
    call = migrating.begin("migrateToURI3", destination.uri, _route_to(destination), flags)
    if wait([call], timeout=_RESUME_SECONDS).done and (error := call.exception()):
        log.warning("The post-copy of %s from %s did not resume: %s", guest, source.host.name, error)


def _flags() -> int:
    return int(_FLAGS | (libvirt.VIR_MIGRATE_TLS if MIGRATION_TLS.value else 0))


def _route_to(destination: HostSpec) -> dict[str, object]:
    address = uris.migration_uri(destination.uri, destination.migration_address)
    return {libvirt.VIR_MIGRATE_PARAM_URI: address} if address else {}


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
    destination.ports.admit(source.interfaces_of(guest))
    destination.remove(guest.uuid)
    _require_ceph(destination, guest)
    here = source.folders.get(guest.uuid)
    destination.settle(guest, here)
    migration_report.withdraw(domain)
    flags, parameters = _flags(), _route_to(destination.host)
    if there := destination.folders.join(guest.uuid, here):
        # libvirt trusts only the shared file systems that it knows. This one has been proved.
        flags |= libvirt.VIR_MIGRATE_UNSAFE
    else:
        there = destination.folders.create(guest.uuid)
        changes_only = disks.prepare_to_receive(here, there, partial(source.catalog.image, guest))
        # Unless they are named, libvirt copies every disk, and so each volume onto itself.
        if local := [disk.target for disk in disks.present(here) if disk.writable]:
            parameters[libvirt.VIR_MIGRATE_PARAM_MIGRATE_DISKS] = local
            flags |= (
                libvirt.VIR_MIGRATE_NON_SHARED_INC if changes_only else libvirt.VIR_MIGRATE_NON_SHARED_DISK
            )
    if any(isinstance(disk.access, DirectoryAccess) for disk in guest.volumes):
        flags |= libvirt.VIR_MIGRATE_UNSAFE  # Each host's check of the back end has proved that one too.
    destination.volumes.prepare(guest.uuid, guest.volumes)
    volume_copies.stop(domain)
    console_log, interfaces = console.path(there, console.generation(here) + 1), source.interfaces_of(guest)

    def described(which: int) -> str:
        description = fromstring(domain.XMLDesc(libvirt.VIR_DOMAIN_XML_MIGRATABLE | which))
        domains.rehouse(description, destination.host.uuid, there, console_log)
        screens.rehouse(description, destination.host.uri)
        destination.ports.adopt(guest.uuid, description, interfaces)
        return render(description)

    parameters |= {
        libvirt.VIR_MIGRATE_PARAM_DEST_XML: described(0),
        libvirt.VIR_MIGRATE_PARAM_PERSIST_XML: described(libvirt.VIR_DOMAIN_XML_INACTIVE),
        libvirt.VIR_MIGRATE_PARAM_BANDWIDTH: MIGRATION_SPEED.value or _NO_LIMIT,
        # From QEMU's 20 and 10, a guest would go through twice as many passes before it is slowed enough.
        libvirt.VIR_MIGRATE_PARAM_AUTO_CONVERGE_INITIAL: 30,
        libvirt.VIR_MIGRATE_PARAM_AUTO_CONVERGE_INCREMENT: 20,
    }
    return parameters, flags


def _require_ceph(destination: Hypervisor, guest: Guest) -> None:
    """Its QEMU would wait five minutes for a Ceph that is silent, and no abort can interrupt that."""
    one_of_each = {disk.access: disk.name for disk in guest.volumes if isinstance(disk.access, CephAccess)}
    for access, name in one_of_each.items():
        try:
            storage_check.check(destination.host.uri, access, name, read_only=True)
        except HostUnreachable:
            raise
        except DriverError as error:
            log.warning("%s cannot open the volumes of %s. %s", destination.host.name, guest.uuid, error)
            raise DriverError("The destination cannot open the server's volumes.") from error


def _complete(source: Hypervisor, destination: Hypervisor, guest: UUID) -> MigrationProgress:
    if left := source.folders.find(guest):
        console.carry_over(left, destination.folders.get(guest))
    # libvirt 9 keeps a domain locked, until it restarts, if its QEMU died in post-copy. That one is left as
    # an orphan for the guest sync.
    with tolerating(libvirt.VIR_ERR_OPERATION_TIMEOUT):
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


def _has_switched(domain: Remote) -> bool:
    return _state(domain) in (_SENDING_AFTER_SWITCH, _SENDER_CUT_OFF)


def _state(domain: Remote) -> list[int] | None:
    """With its reason. None if the domain has just gone."""
    with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
        return list(domain.state())
    return None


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
    return MigrationProgress(phase, throttle=job.get("auto_converge_throttle", 0), **figures)
