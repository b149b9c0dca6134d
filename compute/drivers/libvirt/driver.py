"""The `Driver` for a libvirt host."""

from dataclasses import replace
from pathlib import Path
from socket import socket
from uuid import UUID

import libvirt

from cloudsite.network.service import Interface
from cloudsite.volumes.service import Access, Disk
from compute.drivers import (
    Diagnostics,
    Guest,
    Hardware,
    HostFacts,
    HostSpec,
    MigrationProgress,
    Observed,
    Rescue,
    Snapshot,
)
from compute.drivers.errors import DriverError, HostUnreachable, InRescue, NotBegun, NotRunning
from compute.drivers.libvirt import (
    config_drive,
    console,
    diagnostics,
    disks,
    domains,
    firmware,
    host_facts,
    machines,
    migration,
    screens,
    serial_port,
    shutdowns,
    storage_check,
    volume_copies,
)
from compute.drivers.libvirt import rescue as rescue_mode
from compute.drivers.libvirt.causes import in_plain_words
from compute.drivers.libvirt.connection import Remote, connect, tolerating
from compute.drivers.libvirt.hypervisor import Catalog, Hypervisor
from compute.drivers.libvirt.options import CONNECT_TIMEOUT
from compute.drivers.libvirt.storage import Directory
from compute.states import Power


class Libvirt:
    def __init__(self, host: HostSpec, catalog: Catalog) -> None:
        self._host = host
        self._catalog = catalog

    def describe(self) -> HostFacts:
        return host_facts.describe(self._host.uri)

    def check_open_vswitch(self) -> None:
        host_facts.check_open_vswitch(self._host.uri)

    def ping(self) -> None:
        # A call that takes no lock: counting domains, say, would wait for any that is starting.
        connect(self._host.uri, "checks").within(CONNECT_TIMEOUT.value).getLibVersion()

    def guests(self) -> list[Observed]:
        host = self._connect()
        found = {guest: Observed(guest, Power.UNKNOWN) for guest in host.folders.guests()}
        for domain in host.connection.listAllDomains():
            with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
                if domains.is_owned(domain, self._host.uuid):
                    observed = _observe(domain)
                    found[observed.uuid] = observed
        return list(found.values())

    def hardware(self) -> dict[UUID, Hardware]:
        found = {}
        for domain in self._connect().connection.listAllDomains():
            with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
                if domains.is_owned(domain, self._host.uuid):
                    found[UUID(domain.UUIDString())] = replace(
                        domains.hardware(domain), rescued=rescue_mode.is_on(domain)
                    )
        return found

    def observe(self, guest: UUID) -> Observed | None:
        with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
            if domain := self._connect().find(guest):
                return _observe(domain)
        return None

    def stopped_for_shutdown(self, guest: UUID) -> bool:
        return shutdowns.has_stopped(connect(self._host.uri), guest)

    def spawn(self, guest: Guest, *, paused: bool = False) -> None:
        try:
            host = self._connect()
            domain = host.find(guest.uuid)
        except HostUnreachable as error:
            raise NotBegun from error.__cause__
        if domain and _is_from_an_earlier_stay(host, guest, domain):
            host.remove(guest.uuid)
            domain = None
        if not domain:
            machines.check(guest)
            interfaces = host.interfaces_of(guest)
            if not guest.lives_here:
                host.ports.admit(interfaces)
            if guest.disks_from:
                folder = host.folders.take_over(guest.uuid, guest.disks_from.uuid)
                disks.adopt(folder, guest)
            else:
                folder = _make_folder(host, guest, interfaces)
            domain = host.define(guest, folder)
        if not paused:
            _run(domain)
        elif not domain.isActive():
            with in_plain_words():
                domain.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED)

    def destroy(self, guest: UUID) -> None:
        self._connect().remove(guest)

    def start(self, guest: UUID) -> None:
        host = self._connect()
        domain = host.get(guest)
        # Its rules may have changed while it was stopped, or its host was away.
        host.ports.refresh(guest, domain, host.interfaces(guest))
        host.volumes.refresh(guest, domain, self._catalog.volumes_of)
        _run(domain)

    def shut_down(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.RUNNING):
            with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):  # It has just stopped.
                domain.shutdownFlags(libvirt.VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN)

    def power_off(self, guest: UUID) -> None:
        domains.halt(self._connect().get(guest))

    def reboot(self, guest: Guest) -> None:
        host = self._connect()
        domains.halt(domain := host.get(guest.uuid))
        if rescue_mode.is_on(domain):
            rescue_mode.leave(host, guest, _run)
        else:
            _run(host.define(guest, host.folders.get(guest.uuid)))

    def rescue(self, guest: Guest, rescue: Rescue) -> None:
        host = self._connect()
        if not ((domain := host.get(guest.uuid)).isActive() and rescue_mode.is_on(domain)):
            _require_stopped(domain)
            _run(rescue_mode.enter(host, guest, rescue))

    def unrescue(self, guest: Guest, *, run: bool = True) -> None:
        rescue_mode.leave(self._connect(), guest, _run if run else lambda _: None)

    def diagnostics(self, guest: UUID) -> Diagnostics:
        return diagnostics.read(self._connect().get(guest))

    def pause(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.RUNNING):
            domain.suspend()

    def unpause(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.PAUSED):
            domain.resume()

    def suspend(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.RUNNING, Power.PAUSED):
            volume_copies.stop(domain)
            domain.patiently.managedSave(libvirt.VIR_DOMAIN_SAVE_RUNNING)

    def resume(self, guest: UUID) -> None:
        if self._if(guest, Power.SUSPENDED):
            self.start(guest)

    def console_log(self, guest: UUID) -> str:
        host = self._connect()
        host.get(guest)
        return console.read(host.folders.get(guest)).decode(errors="replace")

    def check_screen(self, guest: UUID) -> None:
        screens.find(self._connect().get(guest), self._host.uri)

    def open_screen(self, guest: UUID) -> socket:
        return screens.connect(self._connect().get(guest), self._host.uri)

    def open_serial(self, guest: UUID) -> socket:
        if not self._connect().get(guest).isActive():
            raise NotRunning
        return serial_port.connect(self._host.uri, guest)

    @in_plain_words()
    def attach_port(self, guest: UUID, port_id: str) -> None:
        host = self._connect()
        domain = host.get(guest)
        for interface in host.interfaces(guest):
            if interface.port_id == port_id:
                return host.ports.attach(guest, domain, interface)
        raise DriverError(f"Port {port_id} does not belong to server {guest}.")

    def detach_port(self, guest: UUID, port_id: str) -> None:
        host = self._connect()
        host.ports.detach(guest, host.get(guest), port_id)

    def check_storage(self, access: Access, probe: str) -> None:
        storage_check.check(self._host.uri, access, probe)

    def attach_volume(self, guest: UUID, disk: Disk) -> None:
        host = self._connect()
        host.volumes.attach(guest, host.get(guest), disk)

    def detach_volume(self, guest: UUID, disk: Disk) -> bool:
        host = self._connect()
        with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
            return host.volumes.detach(host.find(guest), disk)
        return host.volumes.detach(None, disk)

    def grow_volume(self, guest: UUID, disk: Disk) -> None:
        host = self._connect()
        host.volumes.grow(host.get(guest), disk)

    def copy_volume(self, guest: UUID, disk: Disk, target: str) -> bool:
        return volume_copies.advance(self._connect().get(guest), disk, target, self._host.uri)

    def abort_volume_copy(self, guest: UUID) -> None:
        if domain := self._connect().find(guest):
            with tolerating(libvirt.VIR_ERR_OPERATION_INVALID, libvirt.VIR_ERR_NO_DOMAIN):  # It has stopped.
                volume_copies.stop(domain)

    def apply_security_rules(self, guest: Guest) -> None:
        host = self._connect()
        host.ports.refresh(guest.uuid, host.get(guest.uuid), host.interfaces_of(guest))

    def snapshot(self, guest: UUID, directory: Path) -> Snapshot:
        host = self._connect()
        domain, path = host.get(guest), directory / f"{guest}.qcow2"
        running = domain if domain.isActive() else None
        with disks.exported_root(host.folders.get(guest), running) as chunks, path.open("wb") as file:
            file.writelines(chunks)
        return Snapshot(path, "qcow2")

    def uefi_variables(self, guest: UUID) -> bytes:
        host = self._connect()
        host.get(guest)
        return firmware.pack_variables(host.folders.get(guest))

    def resize(self, guest: Guest) -> None:
        host = self._connect()
        _require_stopped(host.get(guest.uuid))
        folder = host.folders.get(guest.uuid)
        disks.fit(folder, guest)
        host.define(guest, folder)

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        source, target = self._connect(), self._peer(destination)
        _require_stopped(source.get(guest.uuid))
        if (copy := target.find(guest.uuid)) and copy.isActive():
            return  # This call is a late repeat. A stopped copy is made again, as it may be an old one.
        target.ports.admit(target.interfaces_of(guest))
        target.remove(guest.uuid)
        here, there = source.folders.get(guest.uuid), target.folders.create(guest.uuid)
        disks.copy(here, there)
        console.carry_over(here, there)
        target.define(guest, there)

    def start_migration(self, guest: Guest, destination: HostSpec, *, post_copy: bool = False) -> None:
        if (observed := self.observe(guest.uuid)) and observed.rescued:
            raise InRescue
        migration.start(self._connect(), self._peer(destination), guest, post_copy=post_copy)

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        return migration.poll(self._connect(), destination, guest)

    def abort_migration(self, guest: UUID) -> None:
        migration.abort(self._connect(), guest)

    def force_migration(self, guest: UUID) -> None:
        migration.force(self._connect(), guest)

    def start_post_copy(self, guest: UUID, destination: HostSpec) -> None:
        migration.switch(self._connect(), guest)

    def _connect(self) -> Hypervisor:
        return Hypervisor(self._host, self._catalog)

    def _peer(self, other: HostSpec) -> Hypervisor:
        if other.driver != self._host.driver:
            raise DriverError("A real guest cannot move to a simulated host.")
        if other.uuid == self._host.uuid:
            raise DriverError("The guest is on that host already.")
        return Hypervisor(other, self._catalog)

    def _if(self, guest: UUID, *powers: Power) -> Remote | None:
        """The guest's domain, if it is in one of these states."""
        domain = self._connect().get(guest)
        return domain if domains.observe(domain).power in powers else None


def _make_folder(host: Hypervisor, guest: Guest, interfaces: list[Interface]) -> Directory:
    image = None if guest.boots_from_volume else host.catalog.image(guest)
    folder = host.folders.create(guest.uuid)
    disks.create(folder, guest, image, config_drive.build(guest, interfaces, on_ovn=host.ports.on_ovn))
    if guest.uefi_variables:
        firmware.unpack_variables(guest.uefi_variables, folder, host.settle(guest, folder).machine)
    return folder


def _is_from_an_earlier_stay(host: Hypervisor, guest: Guest, domain: Remote) -> bool:
    """Such as the copy that a cold migration keeps, which must not pass for the disks that are wanted."""
    former = guest.disks_from
    return bool(former and not domain.isActive() and not host.folders.taken_over(guest.uuid, former.uuid))


@in_plain_words()
def _run(domain: Remote) -> None:
    power = domains.observe(domain).power
    if power is Power.CRASHED:
        domains.halt(domain)
    if power is Power.PAUSED:
        domain.resume()
    elif power is Power.SUSPENDED:
        domain.patiently.create()
    elif power is not Power.RUNNING:
        domain.create()


def _observe(domain: Remote) -> Observed:
    return replace(domains.observe(domain), rescued=rescue_mode.is_on(domain))


def _require_stopped(domain: Remote) -> None:
    if domains.observe(domain).power is not Power.SHUTDOWN:
        raise DriverError("The guest must be stopped first.")
