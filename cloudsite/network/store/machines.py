"""Ports that physical machines use. Such a port has its machine's MAC address, and is bound to it."""

from dataclasses import replace
from typing import Unpack

from cloudsite.core.db import CONTROL, transaction
from cloudsite.network.models import Binding, Network, Port
from cloudsite.network.store import addresses, bindings, locks, ports

OWNER = "baremetal:none"


def user_of(port: Port, binding: Binding) -> str | None:
    """The machine that it is attached to. Its owner could set the rest, but not the binding."""
    is_plugged = port.device_owner == OWNER and port.device_id and port.device_id == binding.host
    return port.device_id if is_plugged else None


def plug(port: Port, machine_id: str, mac_address: str) -> None:
    """The caller has locked the port."""
    _change(port, host=machine_id, device_id=machine_id, device_owner=OWNER, mac_address=mac_address)


def unplug_machine(port_id: str, machine_id: str) -> None:
    """The port gets another MAC address, so that the machine's is free for its next one. Safe to repeat."""
    with transaction(CONTROL):
        for port in Port.objects.select_for_update().filter(pk=port_id, device_id=machine_id, position=None):
            _change(port, host="", device_id="", device_owner="", mac_address=ports.new_mac())


def _change(port: Port, host: str, **columns: Unpack[ports.Columns]) -> None:
    locks.for_share(Network, [port.network_id])
    before = port.mac_address
    vars(port).update(columns)
    if port.mac_address != before:
        ports.require_free_mac(port)
    binding = replace(bindings.of([port])[port.id], host=host)
    subnets = addresses.subnets_of(port.network_id)
    ports.update(port, subnets, ports.Fields(columns), binding, added=(), dropped=())
