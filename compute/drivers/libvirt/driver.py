"""The `Driver` for a libvirt host."""

from pathlib import Path
from uuid import UUID

import libvirt

from compute.drivers import Guest, Hardware, HostFacts, HostSpec, MigrationProgress, Observed, Snapshot
from compute.drivers.errors import DriverError, HostUnreachable, NotBegun
from compute.drivers.libvirt import config_drive, console, disks, domains, host_facts, migration
from compute.drivers.libvirt.connection import Remote, connect, tolerating
from compute.drivers.libvirt.hypervisor import Catalog, Hypervisor
from compute.drivers.libvirt.options import CONNECT_TIMEOUT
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
                    observed = domains.observe(domain)
                    found[observed.uuid] = observed
        return list(found.values())

    def hardware(self) -> dict[UUID, Hardware]:
        found = {}
        for domain in self._connect().connection.listAllDomains():
            with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
                if domains.is_owned(domain, self._host.uuid):
                    found[UUID(domain.UUIDString())] = domains.hardware(domain)
        return found

    def observe(self, guest: UUID) -> Observed | None:
        with tolerating(libvirt.VIR_ERR_NO_DOMAIN):
            if domain := self._connect().find(guest):
                return domains.observe(domain)
        return None

    def spawn(self, guest: Guest, *, paused: bool = False) -> None:
        try:
            host = self._connect()
            domain = host.find(guest.uuid)
        except HostUnreachable as error:
            raise NotBegun from error.__cause__
        if not domain:
            image = self._catalog.image(guest)
            folder = host.folders.create(guest.uuid)
            drive = config_drive.build(guest, host.interfaces_of(guest), on_ovn=host.ports.on_ovn)
            disks.create(folder, guest, image, drive)
            domain = host.define(guest, folder)
        if not paused:
            _run(domain)
        elif not domain.isActive():
            domain.createWithFlags(libvirt.VIR_DOMAIN_START_PAUSED)

    def destroy(self, guest: UUID) -> None:
        self._connect().remove(guest)

    def start(self, guest: UUID) -> None:
        host = self._connect()
        domain = host.get(guest)
        # Its rules may have changed while it was stopped, or its host was away.
        host.ports.refresh(guest, domain, host.interfaces(guest))
        _run(domain)

    def shut_down(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.RUNNING):
            with tolerating(libvirt.VIR_ERR_OPERATION_INVALID):  # It has just stopped.
                domain.shutdownFlags(libvirt.VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN)

    def power_off(self, guest: UUID) -> None:
        domains.halt(self._connect().get(guest))

    def reboot(self, guest: Guest) -> None:
        host = self._connect()
        domains.halt(host.get(guest.uuid))
        _run(host.define(guest, host.folders.get(guest.uuid)))

    def pause(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.RUNNING):
            domain.suspend()

    def unpause(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.PAUSED):
            domain.resume()

    def suspend(self, guest: UUID) -> None:
        if domain := self._if(guest, Power.RUNNING, Power.PAUSED):
            domain.patiently.managedSave(libvirt.VIR_DOMAIN_SAVE_RUNNING)

    def resume(self, guest: UUID) -> None:
        if self._if(guest, Power.SUSPENDED):
            self.start(guest)

    def console_log(self, guest: UUID) -> str:
        host = self._connect()
        host.get(guest)
        return console.read(host.folders.get(guest)).decode(errors="replace")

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

    def resize(self, guest: Guest) -> None:
        host = self._connect()
        _require_stopped(host.get(guest.uuid))
        folder = host.folders.get(guest.uuid)
        disks.fit(folder, guest.size)
        host.define(guest, folder)

    def copy_to(self, guest: Guest, destination: HostSpec) -> None:
        source, target = self._connect(), self._peer(destination)
        _require_stopped(source.get(guest.uuid))
        if (copy := target.find(guest.uuid)) and copy.isActive():
            return  # This call is a late repeat. A stopped copy is made again, as it may be an old one.
        target.remove(guest.uuid)
        here, there = source.folders.get(guest.uuid), target.folders.create(guest.uuid)
        disks.copy(here, there)
        console.carry_over(here, there)
        target.define(guest, there)

    def start_migration(self, guest: Guest, destination: HostSpec) -> None:
        migration.start(self._connect(), self._peer(destination), guest)

    def poll_migration(self, guest: UUID, destination: HostSpec) -> MigrationProgress:
        return migration.poll(self._connect(), destination, guest)

    def abort_migration(self, guest: UUID) -> None:
        migration.abort(self._connect(), guest)

    def force_migration(self, guest: UUID) -> None:
        migration.force(self._connect(), guest)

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


def _require_stopped(domain: Remote) -> None:
    if domains.observe(domain).power is not Power.SHUTDOWN:
        raise DriverError("The guest must be stopped first.")
