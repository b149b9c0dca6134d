"""All that another app may call of the Network service. Ids are text. Only what takes a caller authorises.

    wanted = service.plan(caller, [NetworkRequest(network_id=...)], ["default"])    # Reads; may refuse.
    with transaction(CONTROL):
        service.attach(server_id, wanted, zone="nova", host="cell1-host1")
    service.of_servers([server_id])                                                 # For API bodies.
    service.interfaces(server_id)                                                   # For drivers.
    service.release(server_id)

Every write joins the caller's transaction on the control database, if there is one, and is safe to repeat.
"""

from cloudsite.network.actions import floating_ips, security_groups
from cloudsite.network.actions.machines import flat_network_of, plug_machine
from cloudsite.network.actions.topologies import plan_boot
from cloudsite.network.backend import OVN_NB, OVN_SB, can_route, is_final, uses_ovn
from cloudsite.network.backend import require as require_routing
from cloudsite.network.models import FloatingIp, Ipv6Mode, Network, Rule, SecurityGroup
from cloudsite.network.policies import GET_NETWORK
from cloudsite.network.protocols import ICMP, ICMPV6
from cloudsite.network.protocols import NUMBERS as PROTOCOL_NUMBERS
from cloudsite.network.protocols import parse as parse_protocol
from cloudsite.network.queries.floating_ips import (
    find_external_network,
    find_floating_ip,
    get_floating_ip,
    list_external_networks,
    list_floating_ips,
    servers_behind,
)
from cloudsite.network.queries.resources import get_network, list_networks
from cloudsite.network.queries.security_groups import get_rule, get_security_group, list_security_groups
from cloudsite.network.queries.server_ports import NetworkRequest, plan
from cloudsite.network.store.address_quota import ShareUsedUp
from cloudsite.network.store.addresses import NoAddressLeft
from cloudsite.network.store.bindings import bindings_of_servers
from cloudsite.network.store.changes import is_applied
from cloudsite.network.store.hosts import (
    ChassisFacts,
    Fabric,
    fabric,
    forget_host,
    is_ovn_host,
    join_host,
    mapped_networks,
    ovn_hosts,
)
from cloudsite.network.store.interfaces import (
    DHCP,
    FirewallRule,
    FixedAddress,
    Interface,
    firewall_versions,
    interfaces,
    ports_not_up,
)
from cloudsite.network.store.machines import unplug_machine
from cloudsite.network.store.port_backups import (
    Place,
    copy_ports,
    copy_ports_of,
    hold_addresses,
    holders,
    places_in,
    put_back,
)
from cloudsite.network.store.quarantine import (
    QuarantinedPort,
    end_quarantines,
    hosts_with_quarantines,
    quarantine_ports,
    quarantined_ports,
)
from cloudsite.network.store.quotas import standings as quota_standings
from cloudsite.network.store.security_groups import RULES_LISTENER
from cloudsite.network.store.server_ports import (
    Plan,
    PlannedPort,
    Wiring,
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
    wirings_by_server,
    wirings_of,
)
from cloudsite.network.store.servers import (
    ServerAddress,
    ServerNetworking,
    of_servers,
    port_ids,
    security_groups_of,
    servers_with_address,
    servers_with_ports,
)
from cloudsite.network.store.unfiltered_hosts import mark_unfiltered
from cloudsite.network.workflows.catching_up import has_caught_up, hears_from, mark_ovn
