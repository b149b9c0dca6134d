"""Create, change and delete the ports that users make themselves. Compute makes its own through `service`."""

from collections import Counter
from collections.abc import Sequence

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Conflict, Forbidden
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from cloudsite.network import backend, dhcp_options, policies
from cloudsite.network.models import (
    NO_PROJECT,
    Address,
    Binding,
    Network,
    Port,
    Router,
    Subnet,
)
from cloudsite.network.queries import resources
from cloudsite.network.store import (
    addresses,
    bindings,
    locks,
    machines,
    ports,
    quarantine,
    quotas,
    unfiltered_hosts,
)
from cloudsite.network.store.addresses import AddressRequest

_FIXED_WHILE_ATTACHED = {"mac_address", "device_id", "device_owner", "fixed_ips", "binding:host_id"}


def create(caller: Caller, project_id: str, network_id: str, fields: ports.Fields) -> Port:
    network = resources.get(caller, Network, network_id)
    if not policies.may_plug_into(caller, project_id, network):
        raise Forbidden(f"Network {network.id} is not shared, so only its own project can make ports on it.")
    port = Port(project_id=project_id, network=network, port_security_enabled=network.port_security_enabled)
    using = _apply(port, fields) | _rebinding(Binding(), fields.applied_to(Binding()))
    _check_device(caller, port, using)
    with transaction(CONTROL):
        quotas.make_room(project_id, "port")
        locks.for_share(Network, [network.id])
        subnets = addresses.subnets_of(network.id)
        using |= _outside_pools(subnets, fields.fixed_ips or ())
        policies.PORT.create.require(
            caller, project_id, using, network=network, device_owner=port.device_owner
        )
        ports.create(port, subnets, fields)
    return port


def update(caller: Caller, port: Port, fields: ports.Fields) -> Port:
    with transaction(CONTROL):
        port = locks.for_update(port)
        locks.for_share(Network, [port.network_id])
        subnets = addresses.subnets_of(port.network_id)
        before = bindings.of([port])[port.id]
        binding = fields.applied_to(before)
        machine = machines.user_of(port, before)
        dropped, added = ([], []) if fields.fixed_ips is None else _readdressing(port, fields.fixed_ips)
        changed = _apply(port, fields) | _rebinding(before, binding) | _outside_pools(subnets, added)
        policies.PORT.update.require(
            caller, port.project_id, changed, network=port.network, device_owner=port.device_owner
        )
        if dropped or added:
            changed.add("fixed_ips")
        if changed & _FIXED_WHILE_ATTACHED or "port_security_enabled" in changed:
            moved = Counter(addresses.locate(subnets, each).id for each in added)
            in_place = moved == Counter(address.subnet_id for address in dropped)
            if not (changed & _FIXED_WHILE_ATTACHED == {"fixed_ips"} and in_place and _is_interface(port)):
                _require_no_service(port)
        _check_device(caller, port, changed)
        if fixed := sorted(changed & _FIXED_WHILE_ATTACHED):
            _require_detached(port, f"change its {fixed[0]}")
            if machine:
                message = f"Port {port.id} is in use by node {machine}. Detach it to change its {fixed[0]}."
                raise Conflict(message, "PortInUse")
            quarantine.require_clear(port.id)
        if port.position is not None and _gains_protection(port, fields, changed):
            unfiltered_hosts.require_filtering([port.id])
        if "mac_address" in changed:
            ports.require_free_mac(port)
        ports.update(port, subnets, fields, binding, added=added, dropped=dropped)
    return port


def delete(caller: Caller, port: Port) -> None:
    policies.PORT.delete.require(caller, port.project_id, network=port.network)
    with transaction(CONTROL):
        port = locks.for_update(port)
        _require_detached(port, "delete it")
        _require_no_service(port)
        ports.delete_ports([port.id])


def _gains_protection(port: Port, fields: ports.Fields, changed: set[str]) -> bool:
    joined = set(fields.security_groups or ())
    if joined:
        joined -= set(port.memberships.values_list("group_id", flat=True))
    return port.port_security_enabled and bool(joined or "port_security_enabled" in changed)


def _is_interface(port: Port) -> bool:
    return port.router_ports.filter(is_gateway=False).exists()


def _require_no_service(port: Port) -> None:
    if port.project_id == NO_PROJECT or port.router_ports.exists():
        raise Conflict(
            f"Port {port.id} is part of a router or a floating IP. Change or remove it through that.",
            "ServicePortInUse",
        )


def _check_device(caller: Caller, port: Port, changed: set[str]) -> None:
    """Other tools trust a port that says it is part of a router."""
    foreign = Router.objects.exclude(project_id=port.project_id)
    if (
        "device_id" in changed
        and looks_like_uuid(port.device_id)
        and foreign.filter(pk=port.device_id).exists()
    ):
        caller.require(policies.FOREIGN_ROUTER, **policies.target_of(port))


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
    if fields.address_pairs:
        backend.require_final("An allowed address pair")
        changed.add("allowed_address_pairs")
    for name, text, version in fields.dhcp_options or ():
        if text:
            backend.require("An extra DHCP option")
            dhcp_options.for_ovn(name, text, version)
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
