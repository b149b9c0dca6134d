"""Give a port of a flat network to a physical machine. Bare metal calls these through `service`."""

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import NO_PROJECT, NetworkType, Port
from cloudsite.network.queries import resources
from cloudsite.network.store import locks, machines, quarantine


def flat_network_of(caller: Caller, port_id: str) -> str:
    """The physical network of a port that a machine could use. Cloudsite configures no switch."""
    network = _port(caller, port_id).network
    if network.network_type != NetworkType.FLAT:
        raise BadRequest(
            f"A physical machine can join only a flat network, and {network.id} is {network.network_type}."
        )
    return network.physical_network


def plug_machine(caller: Caller, port_id: str, machine_id: str, mac_address: str | None) -> None:
    with transaction(CONTROL):
        port = locks.for_update(_port(caller, port_id))
        policies.PORT.update.require(
            caller, port.project_id, (), network=port.network, device_owner=port.device_owner
        )
        if port.device_id or port.project_id == NO_PROJECT:
            raise Conflict(f"Port {port.id} is in use.", "PortInUse")
        quarantine.require_clear(port.id)
        machines.plug(port, machine_id, mac_address or port.mac_address)


def _port(caller: Caller, port_id: str) -> Port:
    try:
        return resources.get(caller, Port, port_id)
    except NotFound as error:
        raise BadRequest(error.message) from None
