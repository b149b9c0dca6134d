"""The disk from which a guest configures itself, in the layout that cloud-init and its kin read."""

import base64
import ipaddress
import secrets
from collections.abc import Iterator, Sequence

import orjson

from cloudsite.core import config_drives
from cloudsite.network.service import DHCP, FixedAddress, Interface, Ipv6Mode
from compute.drivers.protocol import Guest

_ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}
_AUTOMATIC: dict[str, str] = {
    DHCP: "ipv4_dhcp",
    Ipv6Mode.SLAAC: "ipv6_slaac",
    Ipv6Mode.STATELESS: "ipv6_dhcpv6-stateless",
    Ipv6Mode.STATEFUL: "ipv6_dhcpv6-stateful",
}


def build(guest: Guest, interfaces: Sequence[Interface], *, on_ovn: bool = False) -> bytes:
    # The paths that a user names appear only inside the JSON.
    injected = {path: f"/content/{number:04}" for number, path in enumerate(guest.files)}
    documents = {
        "meta_data.json": orjson.dumps(_meta_data(guest, injected)),
        "network_data.json": orjson.dumps(_network_data(interfaces, on_ovn)),
        "vendor_data.json": b"{}",
    }
    if guest.user_data:
        documents["user_data"] = guest.user_data
    return config_drives.iso(documents, {where: guest.files[path] for path, where in injected.items()})


def _meta_data(guest: Guest, injected: dict[str, str]) -> dict[str, object]:
    data: dict[str, object] = {
        "uuid": str(guest.uuid),
        "name": guest.name,
        "hostname": guest.hostname,
        "project_id": guest.project_id,
        "availability_zone": guest.availability_zone,
        "launch_index": guest.launch_index,
        "meta": dict(guest.metadata),
        "random_seed": base64.b64encode(secrets.token_bytes(512)).decode(),
        "devices": [
            {"type": "disk", "bus": "pci", "serial": str(disk.volume_id), "tags": [disk.tag]}
            for disk in guest.volumes
            if disk.tag
        ],
    }
    if guest.public_key:
        name = guest.key_name or "key"
        data["public_keys"] = {name: guest.public_key}
        data["keys"] = [{"name": name, "type": "ssh", "data": guest.public_key}]
    if guest.admin_password:
        data["admin_pass"] = guest.admin_password
    if injected:
        data["files"] = [{"path": path, "content_path": where} for path, where in injected.items()]
    return data


def _network_data(interfaces: Sequence[Interface], on_ovn: bool) -> dict[str, object]:
    links: list[dict[str, object]] = []
    networks: list[dict[str, object]] = []
    routed: set[int] = set()
    for interface in interfaces:
        link = f"tap{interface.port_id[:11]}"
        links.append(
            {
                "id": link,
                "type": "ovs" if on_ovn else "bridge",
                "vif_id": interface.port_id,
                "ethernet_mac_address": interface.mac_address,
                "mtu": interface.mtu,
            }
        )
        automatic = _automatic(interface) if on_ovn else {}
        routed.update(address.version for address in automatic if address.gateway)
        for address in interface.addresses:
            entry = {"id": f"network{len(networks)}", "link": link, "network_id": interface.network_id}
            if address in automatic:
                networks.append({**entry, "type": automatic[address]})
                continue
            networks.append(
                {
                    **entry,
                    "type": f"ipv{address.version}",
                    "ip_address": address.ip,
                    "netmask": str(ipaddress.ip_network(address.cidr).netmask),
                    # Only the first gateway is the default, or replies would leave by the wrong port.
                    "routes": list(_routes(address, default=address.version not in routed)),
                    "services": _services(address.dns),
                }
            )
            if address.gateway:
                routed.add(address.version)
    resolvers = [ip for interface in interfaces for address in interface.addresses for ip in address.dns]
    return {"links": links, "networks": networks, "services": _services(resolvers)}


def _automatic(interface: Interface) -> dict[FixedAddress, str]:
    """The addresses that the guest gets by itself, each with its type. A lease holds only the first."""
    found: dict[FixedAddress, str] = {}
    for address in interface.addresses:
        if address.mode:
            kind, leased = _AUTOMATIC[address.mode], address.mode in (DHCP, Ipv6Mode.STATEFUL)
            if not (leased and kind in found.values()):
                found[address] = kind
    return found


def _routes(address: FixedAddress, *, default: bool) -> Iterator[dict[str, str]]:
    routes = list(address.routes)
    if default and address.gateway:
        routes.insert(0, (_ANYWHERE[address.version], address.gateway))
    for destination, hop in routes:
        network = ipaddress.ip_network(destination)
        yield {"network": str(network.network_address), "netmask": str(network.netmask), "gateway": hop}


def _services(resolvers: Sequence[str]) -> list[dict[str, str]]:
    return [{"type": "dns", "address": ip} for ip in dict.fromkeys(resolvers)]
