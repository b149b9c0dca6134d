"""Ports, as Neutron shows and takes them."""

import uuid
from collections.abc import Sequence
from functools import cache

from cloudsite.core.http.schemas import BOOLEAN, UUID, object_of
from cloudsite.core.policy import Caller
from cloudsite.network import policies, ranges
from cloudsite.network.actions import ports
from cloudsite.network.api.kinds import (
    FIXED_IP,
    NAMING,
    OPTIONAL_TEXT,
    TEXT,
    Body,
    Kind,
    address_request,
    array,
    same,
)
from cloudsite.network.models import NORMAL, Port
from cloudsite.network.queries import resources
from cloudsite.network.store import bindings
from cloudsite.network.store.ports import MAX_DHCP_OPTIONS, Fields

_UNICAST_MAC = "^(?!00:00:00:00:00:00)[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$"
_MAC = {"type": "string", "pattern": _UNICAST_MAC}
_PAIR = object_of({"ip_address": TEXT, "mac_address": _MAC}, "ip_address")
_DHCP_OPTION = object_of(
    {
        "opt_name": {**TEXT, "maxLength": 64},
        "opt_value": OPTIONAL_TEXT,
        "ip_version": {"enum": [4, 6, "4", "6"]},
    },
    "opt_name",
    "opt_value",
)


class Ports(Kind[Port]):
    model = Port
    actions = ports
    name = "port"
    columns = same(
        "network_id",
        "mac_address",
        "admin_state_up",
        "port_security_enabled",
        "status",
        "device_id",
        "device_owner",
    )
    constants = {
        "binding:vnic_type": NORMAL,
        "qos_policy_id": None,
    }
    updatable = {
        **NAMING,
        "mac_address": _MAC,
        "allowed_address_pairs": {**array(_PAIR, 10), "type": ["array", "null"]},
        "extra_dhcp_opts": {**array(_DHCP_OPTION, MAX_DHCP_OPTIONS), "type": ["array", "null"]},
        "admin_state_up": BOOLEAN,
        "port_security_enabled": BOOLEAN,
        "device_id": TEXT,
        "device_owner": TEXT,
        "fixed_ips": array(FIXED_IP, 16),
        "security_groups": {**array(UUID, 64), "type": ["array", "null"]},
        "binding:host_id": OPTIONAL_TEXT,
        "binding:profile": {"type": ["object", "null"], "maxProperties": 64},
    }
    creatable = {**updatable, "network_id": UUID}
    required = ("network_id",)

    def present(self, caller: Caller, rows: Sequence[Port]) -> list[Body]:
        bodies: dict[object, Body] = {
            port.id: body | {"fixed_ips": [], "security_groups": []} | _extras(port)
            for port, body in zip(rows, super().present(caller, rows), strict=True)
        }
        for port_id, subnet_id, ip in resources.fixed_ips(bodies):
            bodies[port_id]["fixed_ips"].append({"subnet_id": subnet_id, "ip_address": ip})
        for port_id, group_id in resources.memberships(bodies):
            bodies[port_id]["security_groups"].append(group_id)
        sees_binding = cache(lambda owner: caller.may(policies.SEE_BINDING, project_id=owner))
        if bound := [port for port in rows if sees_binding(port.project_id)]:
            for port_id, binding in bindings.of(bound).items():
                bodies[port_id] |= {
                    "binding:host_id": binding.host,
                    "binding:vif_type": binding.vif_type,
                    "binding:vif_details": {},
                    "binding:profile": binding.profile,
                }
        return list(bodies.values())

    def create(self, caller: Caller, project_id: str, body: Body) -> Port:
        return ports.create(caller, project_id, body.pop("network_id"), self.to_columns(body))

    def to_columns(self, body: Body) -> Fields:
        given: Body = {}
        if "fixed_ips" in body:
            given["fixed_ips"] = [address_request(item) for item in body.pop("fixed_ips")]
        if "security_groups" in body:
            given["security_groups"] = [uuid.UUID(each) for each in body.pop("security_groups") or ()]
        if "allowed_address_pairs" in body:
            given["address_pairs"] = [
                (
                    ranges.address_or_block(pair["ip_address"], "allowed_address_pairs"),
                    pair.get("mac_address", "").lower(),
                )
                for pair in body.pop("allowed_address_pairs") or ()
            ]
        if "extra_dhcp_opts" in body:
            given["dhcp_options"] = [
                (option["opt_name"], option["opt_value"], int(option.get("ip_version", 4)))
                for option in body.pop("extra_dhcp_opts") or ()
            ]
        if "binding:host_id" in body:
            given["host"] = body.pop("binding:host_id") or ""
        if "binding:profile" in body:
            given["profile"] = body.pop("binding:profile") or {}
        if "mac_address" in body:
            body["mac_address"] = body["mac_address"].lower()
        return Fields(super().to_columns(body), **given)


def _extras(port: Port) -> Body:
    return {
        "allowed_address_pairs": [
            {"ip_address": ip, "mac_address": mac} for ip, mac in port.address_pairs or ()
        ],
        "extra_dhcp_opts": [
            {"opt_name": name, "opt_value": value, "ip_version": version}
            for name, value, version in port.dhcp_options or ()
        ],
    }
