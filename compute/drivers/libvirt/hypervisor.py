"""One connected host: its domains, folders and ports together."""

from typing import Protocol
from uuid import UUID

from cloudsite.images.service import BootImage
from cloudsite.network.service import Interface
from compute.drivers.errors import NoSuchGuest
from compute.drivers.libvirt import domains
from compute.drivers.libvirt.connection import Remote, connect
from compute.drivers.libvirt.folders import Folders
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.ports import OvnHosts, Ports
from compute.drivers.libvirt.storage import Directory
from compute.drivers.protocol import Guest, HostSpec

HYPERVISOR_TYPES = {domains.KVM: "KVM", domains.EMULATION: "QEMU"}


class Catalog(OvnHosts, Protocol):
    """The ports and images of guests, which other services keep. They are asked for at the moment of use."""

    def interfaces(self, guest: UUID, *, with_rules: bool = True) -> list[Interface]:
        """With their present security rules, unless the host has no use for them."""

    def image(self, guest: Guest) -> BootImage:
        """Raises `UnusableImage` if it is gone, or does not fit the guest."""


class Hypervisor:
    def __init__(self, host: HostSpec, catalog: Catalog) -> None:
        self.host = host
        self.catalog = catalog
        self.connection = connect(host.uri)
        self.folders = Folders(self.connection, host.uuid)
        self.ports = Ports(self.connection, host, catalog)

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

    def define(self, guest: Guest, folder: Directory) -> Remote:
        """Describe the guest afresh, around the disks that are in its folder."""
        accelerated = self.host.hypervisor_type == HYPERVISOR_TYPES[domains.KVM]
        kind = domains.KVM if accelerated else domains.EMULATION
        cards = self.ports.prepare(guest.uuid, self.interfaces_of(guest))
        definition = domains.definition(guest, self.host.uuid, kind, folder, cards)
        domain: Remote = self.connection.defineXML(render(definition))
        return domain

    def remove(self, guest: UUID) -> None:
        if domain := self.find(guest):
            domains.halt(domain)
            domains.undefine(domain)
        # The folder goes last, since it is how leftovers are found.
        self.ports.release(guest)
        self.folders.remove(guest)
