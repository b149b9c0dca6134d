"""Subnets, as Neutron shows and takes them."""

from collections.abc import Sequence
from typing import Any

from cloudsite.core.http.schemas import BOOLEAN, UUID
from cloudsite.core.policy import Caller
from cloudsite.network.actions import subnets
from cloudsite.network.api.kinds import NAMING, TEXT, Body, Kind, array, pair, same
from cloudsite.network.models import Subnet

_PAIRS = {"allocation_pools": ("start", "end"), "host_routes": ("destination", "nexthop")}


class Subnets(Kind[Subnet]):
    model = Subnet
    actions = subnets
    name = "subnet"
    columns = same("network_id", "ip_version", "cidr", "gateway_ip", "enable_dhcp")
    constants = {
        **dict.fromkeys(("ipv6_address_mode", "ipv6_ra_mode", "subnetpool_id", "segment_id")),
        "service_types": [],
        "dns_publish_fixed_ip": False,
    }
    updatable = {
        **NAMING,
        **{name: array(pair(*keys), 20) for name, keys in _PAIRS.items()},
        "gateway_ip": {**TEXT, "type": ["string", "null"]},
        "enable_dhcp": BOOLEAN,
        "dns_nameservers": {**array(TEXT, 5), "uniqueItems": True},
    }
    creatable = {
        **updatable,
        "network_id": UUID,
        "cidr": TEXT,
        "ip_version": {"type": "integer", "enum": [4, 6]},
    }
    required = ("network_id", "cidr", "ip_version")
    numbers = ("ip_version",)

    def present(self, caller: Caller, rows: Sequence[Subnet]) -> list[Body]:
        bodies = super().present(caller, rows)
        for subnet, body in zip(rows, bodies, strict=True):
            body["dns_nameservers"] = subnet.dns_nameservers
            for name, keys in _PAIRS.items():
                body[name] = [dict(zip(keys, values, strict=True)) for values in getattr(subnet, name)]
        return bodies

    def to_columns(self, body: Body) -> Any:
        given = _PAIRS.keys() & body.keys()
        return body | {name: [[item[key] for key in _PAIRS[name]] for item in body[name]] for name in given}
