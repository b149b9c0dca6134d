"""Floating IPs, as Neutron shows and takes them."""

from collections.abc import Sequence

from cloudsite.core.http.schemas import UUID
from cloudsite.core.policy import Caller
from cloudsite.network.actions import floating_ips
from cloudsite.network.api.kinds import OPTIONAL_TEXT, OPTIONAL_UUID, TEXT, Body, Kind, same
from cloudsite.network.models import FloatingIp
from cloudsite.network.queries import resources

_OF_ITS_PORT = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")


class FloatingIps(Kind[FloatingIp]):
    model = FloatingIp
    actions = floating_ips
    name = "floatingip"
    columns = same("port_id", "router_id", "status") | {
        "floating_network_id": "network_id",
        "floating_ip_address": "ip",
        "fixed_ip_address": "fixed_ip",
    }
    constants = {"qos_policy_id": None, "dns_name": "", "dns_domain": "", "port_forwardings": []}
    updatable = {"description": TEXT, "port_id": OPTIONAL_UUID, "fixed_ip_address": OPTIONAL_TEXT}
    creatable = {
        **updatable,
        "floating_network_id": UUID,
        "subnet_id": OPTIONAL_UUID,
        "floating_ip_address": OPTIONAL_TEXT,
    }
    required = ("floating_network_id",)

    def present(self, caller: Caller, rows: Sequence[FloatingIp]) -> list[Body]:
        bodies = super().present(caller, rows)
        ports = resources.ports_by_id([row.port_id for row in rows if row.port_id])
        for body in bodies:
            port = ports.get(body["port_id"])
            body["port_details"] = port and {name: getattr(port, name) for name in _OF_ITS_PORT}
        return bodies
