"""One connected host: its domains, folders and ports together."""

from uuid import UUID

from cloudsite.network import service as network
from compute.drivers.errors import NoSuchGuest
from compute.drivers.libvirt import domains
from compute.drivers.libvirt.connection import Remote, connect
from compute.drivers.libvirt.folders import Folders
from compute.drivers.libvirt.markup import render
from compute.drivers.libvirt.ports import Ports
from compute.drivers.libvirt.storage import Directory
from compute.drivers.types import Guest
from compute.models import Host

HYPERVISOR_TYPES = {domains.KVM: "KVM", domains.EMULATION: "QEMU"}


def interfaces_of(guest: Guest) -> list[network.Interface]:
    interfaces = network.interfaces(str(guest.uuid), with_rules=True) if guest.port_ids else []
    return [interface for interface in interfaces if interface.port_id in guest.port_ids]


class Hypervisor:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.connection = connect(host.uri)
        self.folders = Folders(self.connection, host.uuid)
        self.ports = Ports(self.connection, host)

    def find(self, guest: UUID) -> Remote | None:
        return domains.find(self.connection, guest, self.host.uuid)

    def get(self, guest: UUID) -> Remote:
        if domain := self.find(guest):
            return domain
        raise NoSuchGuest(guest)

    def define(self, guest: Guest, folder: Directory) -> Remote:
        """Describe the guest afresh, around the disks that are in its folder."""
        accelerated = self.host.hypervisor_type == HYPERVISOR_TYPES[domains.KVM]
        kind = domains.KVM if accelerated else domains.EMULATION
        cards = self.ports.prepare(guest.uuid, interfaces_of(guest))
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
