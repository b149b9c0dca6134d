"""What Compute asks of the network, in process. Ids are text, and Compute has authorised the caller.

    wanted = service.plan(caller, [NetworkRequest(network_id=...)], ["default"])    # Reads; may refuse.
    with transaction(CONTROL):
        service.attach(server_id, wanted, zone="nova", host="cell1-host1")
    service.of_servers([server_id])                                                 # For API bodies.
    service.interfaces(server_id)                                                   # For drivers.
    service.release(server_id)

Every write joins the caller's transaction on the control database, if there is one, and is safe to repeat.
"""

from cloudsite.network.actions.copies import hold_addresses, put_back
from cloudsite.network.actions.rests import begin_rest, end_rests
from cloudsite.network.actions.server_ports import (
    add_security_group,
    attach,
    attach_interface,
    bind,
    detach_interface,
    discard_binding,
    prepare_binding,
    release,
    remove_security_group,
    switch_binding,
)
from cloudsite.network.addresses import NoAddressLeft
from cloudsite.network.planning import NetworkRequest, Plan, PlannedPort, plan
from cloudsite.network.queries.copies import Place, PortCopy, copy_ports, copy_ports_of, holders, places_in
from cloudsite.network.queries.firewalls import firewall_versions
from cloudsite.network.queries.interfaces import FirewallRule, FixedAddress, Interface, interfaces
from cloudsite.network.queries.rests import RestingPort, hosts_with_rests, resting_ports
from cloudsite.network.queries.servers import (
    ServerAddress,
    ServerNetworking,
    of_servers,
    port_ids,
    security_groups_of,
    servers_with_address,
    servers_with_ports,
)
from cloudsite.network.rule_changes import RULES_LISTENER
from cloudsite.network.shares import ShareUsedUp

__all__ = [
    "RULES_LISTENER",
    "FirewallRule",
    "FixedAddress",
    "Interface",
    "NetworkRequest",
    "NoAddressLeft",
    "Place",
    "Plan",
    "PlannedPort",
    "PortCopy",
    "RestingPort",
    "ServerAddress",
    "ServerNetworking",
    "ShareUsedUp",
    "add_security_group",
    "attach",
    "attach_interface",
    "begin_rest",
    "bind",
    "copy_ports",
    "copy_ports_of",
    "detach_interface",
    "discard_binding",
    "end_rests",
    "firewall_versions",
    "hold_addresses",
    "holders",
    "hosts_with_rests",
    "interfaces",
    "of_servers",
    "places_in",
    "plan",
    "port_ids",
    "prepare_binding",
    "put_back",
    "release",
    "remove_security_group",
    "resting_ports",
    "security_groups_of",
    "servers_with_address",
    "servers_with_ports",
    "switch_binding",
]
