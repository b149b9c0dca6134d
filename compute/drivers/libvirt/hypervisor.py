"""One connected host: its domains, folders, ports and volumes together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol
from uuid import UUID
from xml.etree.ElementTree import Element

from cloudsite.images.service import BootImage
from cloudsite.network.service import Interface
from cloudsite.volumes.service import Disk
from compute.drivers.errors import NoSuchGuest
from compute.drivers.libvirt import disks, domains, machines, screens
from compute.drivers.libvirt.causes import in_plain_words
from compute.drivers.libvirt.connection import Remote, connect
from compute.drivers.libvirt.folders import Folders
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.ports import OvnHosts, Ports
from compute.drivers.libvirt.storage import Directory
from compute.drivers.libvirt.volumes import Volumes
from compute.drivers.machine import Machine
from compute.drivers.protocol import Guest, HostSpec

HYPERVISOR_TYPES = {domains.KVM: "KVM", domains.EMULATION: "QEMU"}


class Catalog(OvnHosts, Protocol):
    """Guests' ports, images and volumes, which other services keep. Each is asked for when it is used."""

    def interfaces(self, guest: UUID, *, with_rules: bool = True) -> list[Interface]:
        """With their present security rules, unless the host has no use for them."""

    def image(self, guest: Guest) -> BootImage:
        """Raises `UnusableImage` if it is gone, or does not fit the guest."""

    def volumes_of(self, guest: UUID) -> list[Disk]:
        """All that its server has a right to."""


class Hypervisor:
    def __init__(self, host: HostSpec, catalog: Catalog) -> None:
        self.host = host
        self.catalog = catalog
        self.connection = connect(host.uri)
        self.folders = Folders(self.connection, host.uuid)
        self.ports = Ports(self.connection, host, catalog)
        self.volumes = Volumes(self.connection, host.uri)

    def find(self, guest: UUID) -> Remote | None:
        return domains.find(self.connection, guest, self.host.uuid)

    def get(self, guest: UUID) -> Remote:
        if domain := self.find(guest):
            return domain
        raise NoSuchGuest(guest)

    def interfaces(self, guest: UUID) -> list[Interface]:
        return self.catalog.interfaces(guest, with_rules=not self.ports.on_ovn)

    def interfaces_of(self, guest: Guest) -> list[Interface]:
        interfaces = self.interfaces(guest.uuid) if guest.port_ids else []
        return [interface for interface in interfaces if interface.port_id in guest.port_ids]

    @property
    def kind(self) -> str:
        accelerated = self.host.hypervisor_type == HYPERVISOR_TYPES[domains.KVM]
        return domains.KVM if accelerated else domains.EMULATION

    def settle(self, guest: Guest, folder: Directory) -> Guest:
        """The guest, with its machine as this host would build it. Raises with the cause if it cannot."""
        if guest.machine == Machine():
            return guest
        machines.check(guest)
        machines.require_limits(self.connection, guest.machine, on_ovn=self.ports.on_ovn)
        return replace(guest, machine=machines.settle(self.connection, self.kind, guest.machine, folder))

    @in_plain_words()
    def define(self, guest: Guest, folder: Directory) -> Remote:
        """Describe the guest afresh, around its volumes and the disks that are in its folder."""
        domain: Remote = self.connection.defineXML(render(self.describe(guest, folder)))
        return domain

    def describe(
        self,
        guest: Guest,
        folder: Directory,
        *,
        local: Sequence[disks.Disk] | None = None,
        extra: Sequence[Element] = (),
    ) -> Element:
        """`local` stands in for the disks in its folder, and `extra` holds more devices."""
        guest = self.settle(guest, folder)
        cards = self.ports.prepare(guest.uuid, self.interfaces_of(guest))
        volumes = self.volumes.prepare(guest.uuid, guest.volumes, guest.machine.disk_bus)
        definition = domains.definition(
            guest, self.host.uuid, self.kind, folder, [*extra, *volumes, *cards], local
        )
        screens.add(definition, self.host.uri)
        return definition

    def remove(self, guest: UUID) -> None:
        if domain := self.find(guest):
            domains.halt(domain)
            domains.undefine(domain)
        # The folder goes last, since it is how leftovers are found.
        self.ports.release(guest)
        self.volumes.release(guest)
        self.folders.remove(guest)
