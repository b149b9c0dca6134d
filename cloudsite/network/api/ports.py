"""Ports, as Neutron shows and takes them."""

import uuid
from collections.abc import Sequence
from functools import cache

from cloudsite.core.http.schemas import BOOLEAN, UUID, object_of
from cloudsite.core.policy import Caller
from cloudsite.network import policies, ranges
from cloudsite.network.actions import ports
from cloudsite.network.api.kinds import NAMING, TEXT, Body, Kind, array, same
from cloudsite.network.models import NORMAL, Port
from cloudsite.network.queries import resources
from cloudsite.network.store import addresses, bindings
from cloudsite.network.store.ports import Fields

_FIXED_IP = {**object_of({"subnet_id": UUID, "ip_address": TEXT}), "minProperties": 1}
_UNICAST_MAC = "^(?!00:00:00:00:00:00)[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$"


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
        "allowed_address_pairs": [],
        "extra_dhcp_opts": [],
        "qos_policy_id": None,
    }
    updatable = {
        **NAMING,
        "mac_address": {"type": "string", "pattern": _UNICAST_MAC},
        "admin_state_up": BOOLEAN,
        "port_security_enabled": BOOLEAN,
        "device_id": TEXT,
        "device_owner": TEXT,
        "fixed_ips": array(_FIXED_IP, 16),
        "security_groups": {**array(UUID, 64), "type": ["array", "null"]},
        "binding:host_id": {**TEXT, "type": ["string", "null"]},
        "binding:profile": {"type": ["object", "null"], "maxProperties": 64},
    }
    creatable = {**updatable, "network_id": UUID}
    required = ("network_id",)

    def present(self, caller: Caller, rows: Sequence[Port]) -> list[Body]:
        bodies: dict[object, Body] = {
            body["id"]: body | {"fixed_ips": [], "security_groups": []}
            for body in super().present(caller, rows)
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
            given["fixed_ips"] = [_wanted(item) for item in body.pop("fixed_ips")]
        if "security_groups" in body:
            given["security_groups"] = [uuid.UUID(each) for each in body.pop("security_groups") or ()]
        if "binding:host_id" in body:
            given["host"] = body.pop("binding:host_id") or ""
        if "binding:profile" in body:
            given["profile"] = body.pop("binding:profile") or {}
        if "mac_address" in body:
            body["mac_address"] = body["mac_address"].lower()
        return Fields(super().to_columns(body), **given)


def _wanted(item: Body) -> addresses.AddressRequest:
    return addresses.AddressRequest(
        subnet_id=uuid.UUID(item["subnet_id"]) if "subnet_id" in item else None,
        ip=ranges.canonical(item["ip_address"], "fixed_ips") if "ip_address" in item else None,
    )
