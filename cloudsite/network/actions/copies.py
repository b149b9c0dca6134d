"""Make a server's ports again from their copies, after the control database was restored from a backup.

Until that is done for every server, a free address may be one that a guest uses. So a restore puts every
subnet on hold first.
"""

from collections.abc import Collection, Sequence
from ipaddress import ip_network
from typing import Any
from uuid import UUID

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import Conflict
from cloudsite.network import addresses, bindings, locks, records, rule_changes
from cloudsite.network.models import DEFAULT_GROUP, Network, Port, SecurityGroup, Subnet
from cloudsite.network.queries.copies import AddressCopy, Place, PortCopy


def hold_addresses(held: bool) -> None:
    Subnet.objects.update(on_hold=held or None)


def put_back(
    server_id: str,
    copies: Sequence[PortCopy],
    *,
    zone: str,
    host: str,
    leave: Collection[Place] = (),
    avoid: Collection[Place] = (),
) -> None:
    """Each port and address is taken from whatever has it. One to `leave` is replaced by a new one.

    That is none of those to `avoid`, which other servers have yet to get back.
    """
    with transaction(CONTROL):
        lock(f"interfaces:{server_id}")
        for copy in copies:
            port = _port(copy, server_id, f"compute:{zone}"[:255], host)
            addresses.release([port.id])
            for address in sorted(copy["addresses"], key=lambda each: _place(each) in leave):
                subnet = _subnet(port.network_id, address["subnet"])
                if _place(address) in leave:
                    addresses.assign_other(port, subnet, {ip for id, ip in avoid if id == str(subnet.id)})
                else:
                    addresses.seize(port, subnet, address["ip"])
        rule_changes.announce()


def _place(address: AddressCopy) -> Place:
    return address["subnet"]["id"], address["ip"]


def _port(copy: PortCopy, server_id: str, owner: str, host: str) -> Port:
    attached = {"device_id": server_id, "device_owner": owner, "position": copy["columns"]["position"]}
    known = Port.objects.filter(pk=copy["id"])
    if known.update(**attached, **records.revised()):
        bindings.move(known, host)
        return known.get()
    port = Port(id=UUID(copy["id"]), network_id=_network(copy["network"]), **copy["columns"] | attached)
    # A port that had this MAC address at the backup has been deleted since.
    twins = Port.objects.filter(network_id=port.network_id, mac_address=port.mac_address)
    twins.update(mac_address=records.new_mac(), **records.revised())
    bindings.insert(port, bindings.Binding(host))
    records.join_groups([port.id], [_group(port.project_id, *group) for group in copy["groups"].items()])
    return port


def _network(columns: dict[str, Any]) -> UUID:
    lock(f"segments:{columns['physical_network']}")
    if not Network.objects.filter(pk=columns["id"]).exists():
        segment = {name: columns[name] for name in ("physical_network", "segmentation_id")}
        if other := Network.objects.filter(**segment).first():
            raise Conflict(
                f"Network {other.id} has the segment of the server's network {columns['id']}. "
                "Delete it, and repair again."
            )
        Network.objects.create(**columns)
    locks.pin(Network, [UUID(columns["id"])])
    return UUID(columns["id"])


def _subnet(network_id: UUID, columns: dict[str, Any]) -> Subnet:
    if subnet := Subnet.objects.filter(pk=columns["id"]).first():
        return subnet
    locks.seize_network(network_id)
    for other in Subnet.objects.filter(network_id=network_id, ip_version=columns["ip_version"]):
        if ip_network(other.cidr).overlaps(ip_network(columns["cidr"])):
            raise Conflict(
                f"Subnet {other.id} overlaps with the server's subnet {columns['id']}. "
                "Delete it, and repair again."
            )
    on_hold = Subnet.objects.filter(on_hold=True).exists() or None
    return Subnet.objects.create(
        network_id=network_id, on_hold=on_hold, **columns | {"id": UUID(columns["id"])}
    )


def _group(project_id: str, group_id: str, name: str) -> UUID:
    """One that was made since the backup comes back without its rules, and so lets nothing in."""
    if SecurityGroup.objects.filter(pk=group_id).exists():
        return UUID(group_id)
    if name == DEFAULT_GROUP:
        return records.default_group(project_id)
    return records.insert_group(project_id, name, "Recovered without its rules", id=UUID(group_id)).id
