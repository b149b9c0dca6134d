"""Create, change and delete the ports that users make themselves. Compute makes its own through `service`."""

from collections.abc import Sequence

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, Forbidden
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.models import Address, Binding, Network, Port, Subnet
from cloudsite.network.queries import resources
from cloudsite.network.store import addresses, bindings, locks, ports, quarantine, quotas
from cloudsite.network.store.addresses import AddressRequest

_FIXED_WHILE_ATTACHED = {"mac_address", "device_id", "device_owner", "fixed_ips", "binding:host_id"}


def create(caller: Caller, project_id: str, network_id: str, fields: ports.Fields) -> Port:
    network = resources.get(caller, Network, network_id)
    if not policies.may_plug_into(caller, project_id, network):
        raise Forbidden(f"Network {network.id} is not shared, so only its own project can make ports on it.")
    port = Port(project_id=project_id, network=network, port_security_enabled=network.port_security_enabled)
    using = _apply(port, fields) | _rebinding(Binding(), fields.applied_to(Binding()))
    with transaction(CONTROL):
        quotas.make_room(project_id, "port")
        locks.for_share(Network, [network.id])
        subnets = addresses.subnets_of(network.id)
        using |= _outside_pools(subnets, fields.fixed_ips or ())
        policies.PORT.create.require(caller, project_id, using, network=network)
        ports.create(port, subnets, fields)
    return port


def update(caller: Caller, port: Port, fields: ports.Fields) -> Port:
    with transaction(CONTROL):
        port = locks.for_update(port)
        locks.for_share(Network, [port.network_id])
        subnets = addresses.subnets_of(port.network_id)
        before = bindings.of([port])[port.id]
        binding = fields.applied_to(before)
        dropped, added = ([], []) if fields.fixed_ips is None else _readdressing(port, fields.fixed_ips)
        changed = _apply(port, fields) | _rebinding(before, binding) | _outside_pools(subnets, added)
        policies.PORT.update.require(caller, port.project_id, changed, network=port.network)
        if dropped or added:
            changed.add("fixed_ips")
        if fixed := sorted(changed & _FIXED_WHILE_ATTACHED):
            _require_detached(port, f"change its {fixed[0]}")
            quarantine.require_clear(port.id)
        if "mac_address" in changed:
            ports.require_free_mac(port)
        ports.update(port, subnets, fields, binding, added=added, dropped=dropped)
    return port


def delete(caller: Caller, port: Port) -> None:
    policies.PORT.delete.require(caller, port.project_id, network=port.network)
    with transaction(CONTROL):
        _require_detached(locks.for_update(port), "delete it")
        ports.delete_ports([port.id])


def _require_detached(port: Port, to: str) -> None:
    """A guest would go on using an address that the next port might get."""
    if port.position is not None:
        raise Conflict(
            f"Port {port.id} is in use by server {port.device_id}. Detach it to {to}.", "PortInUse"
        )


def _apply(port: Port, fields: ports.Fields) -> set[str]:
    changed = {name for name, value in fields.columns.items() if value != getattr(port, name)}
    for name, value in fields.columns.items():
        setattr(port, name, value)
    return changed


def _rebinding(before: Binding, after: Binding) -> set[str]:
    differs = {
        "binding:host_id": before.host != after.host,
        "binding:profile": before.profile != after.profile,
    }
    return {name for name, changed in differs.items() if changed}


def _outside_pools(subnets: Sequence[Subnet], wanted: Sequence[AddressRequest]) -> set[str]:
    """Anyone who can use a network may name an address in its pools. The rest are its owner's."""
    outside = any(
        each.ip and not addresses.in_pools(addresses.locate(subnets, each), each.ip) for each in wanted
    )
    return {"fixed_ips:ip_address"} if outside else set()


def _readdressing(port: Port, wanted: Sequence[AddressRequest]) -> tuple[list[Address], list[AddressRequest]]:
    """The addresses to give up, and the requests that the port's own do not meet."""
    held, unmet = list(port.addresses.order_by("id")), []
    for each in sorted(wanted, key=lambda each: each.ip is None):
        fitting = (
            row for row in held if each.ip in (None, row.ip) and each.subnet_id in (None, row.subnet_id)
        )
        if kept := next(fitting, None):
            held.remove(kept)
        else:
            unmet.append(each)
    return held, unmet
