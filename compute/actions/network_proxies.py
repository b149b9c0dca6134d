"""Change security groups and floating IPs by the network's actions, with Nova's policies and errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from cloudsite.core.errors import BadRequest, Conflict, Forbidden, NotFound
from cloudsite.core.policy import Caller
from cloudsite.network import service as network
from compute.policies import network_proxies as policies
from compute.queries import servers


def create_group(caller: Caller, fields: network.security_groups.Fields) -> network.SecurityGroup:
    caller.require(policies.CREATE_GROUP)
    with _as_nova_refuses():
        return network.security_groups.create(caller, caller.project, fields)


def update_group(
    caller: Caller, group_id: str, changes: network.security_groups.Fields
) -> network.SecurityGroup:
    caller.require(policies.UPDATE_GROUP)
    with _as_nova_refuses():
        return network.security_groups.update(caller, network.get_security_group(caller, group_id), changes)


def delete_group(caller: Caller, group_id: str) -> None:
    caller.require(policies.DELETE_GROUP)
    with _as_nova_refuses():
        network.security_groups.delete(caller, network.get_security_group(caller, group_id))


def add_rule(caller: Caller, group_id: str, fields: network.security_groups.RuleFields) -> network.Rule:
    caller.require(policies.CREATE_RULE)
    with _as_nova_refuses():
        return network.security_groups.add_rule(caller, group_id, fields)


def delete_rule(caller: Caller, rule_id: str) -> None:
    caller.require(policies.DELETE_RULE)
    network.security_groups.delete_rule(caller, network.get_rule(caller, rule_id))


def allocate_floating_ip(caller: Caller, pool: str | None) -> network.FloatingIp:
    caller.require(policies.CREATE_FLOATING_IP)
    network.require_routing("A floating IP")
    external = network.find_external_network(caller, pool)
    with _as_nova_refuses():
        try:
            return network.floating_ips.create(caller, caller.project, {"network_id": str(external.id)})
        except network.NoAddressLeft:
            raise NotFound(f"No more floating IPs in pool {external.name or external.id}.") from None


def release_floating_ip(caller: Caller, floating_ip_id: str) -> None:
    caller.require(policies.DELETE_FLOATING_IP)
    network.floating_ips.delete(caller, network.get_floating_ip(caller, floating_ip_id))


def add_floating_ip(caller: Caller, server_id: str, ip: str, fixed_ip: str | None) -> None:
    """Lead it to `fixed_ip`, or to the server's first IPv4 address. It leaves any server that had it."""
    server = servers.get(caller, server_id, policies.ADD_FLOATING_IP)
    floating = network.find_floating_ip(caller, ip)
    targets = [
        network.floating_ips.Changes(port_id=interface.port_id, fixed_ip=address.ip)
        for interface in network.interfaces(str(server.uuid))
        for address in interface.addresses
        if ":" not in address.ip and fixed_ip in (None, address.ip)
    ]
    if not targets:
        raise BadRequest(f"Instance {server.uuid} has no fixed IPv4 address {fixed_ip or 'at all'}.")
    try:
        network.floating_ips.update(caller, floating, targets[0])
    except (Conflict, NotFound) as refusal:
        raise BadRequest(f"Unable to associate floating IP {ip}. {refusal.message}") from None


def remove_floating_ip(caller: Caller, server_id: str, ip: str) -> None:
    server = servers.get(caller, server_id, policies.REMOVE_FLOATING_IP)
    floating = network.find_floating_ip(caller, ip)
    if str(floating.port_id) not in network.port_ids(str(server.uuid)):
        raise Conflict(f"Floating IP {ip} is not associated with instance {server.uuid}.")
    network.floating_ips.disassociate(caller, floating)


@contextmanager
def _as_nova_refuses() -> Iterator[None]:
    """Where Neutron answers 409, Nova answers 403 for a quota and 400 for the rest."""
    try:
        yield
    except Conflict as refusal:
        raise (Forbidden if refusal.code == "OverQuota" else BadRequest)(refusal.message) from None
