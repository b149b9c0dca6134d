"""Subnets, as Neutron shows and takes them."""

from collections.abc import Sequence
from typing import Any

from cloudsite.core.http.schemas import BOOLEAN, UUID
from cloudsite.core.policy import Caller
from cloudsite.network.actions import subnets
from cloudsite.network.api.kinds import (
    NAMING,
    OPTIONAL_TEXT,
    OPTIONAL_UUID,
    TEXT,
    Body,
    Kind,
    array,
    integer,
    pair,
    same,
)
from cloudsite.network.models import Ipv6Mode, Subnet
from cloudsite.network.queries import resources

_PAIRS = {"allocation_pools": ("start", "end"), "host_routes": ("destination", "nexthop")}
_MODES = ("ipv6_ra_mode", "ipv6_address_mode")


class Subnets(Kind[Subnet]):
    model = Subnet
    actions = subnets
    name = "subnet"
    columns = same("network_id", "ip_version", "cidr", "gateway_ip", "enable_dhcp", "subnetpool_id", *_MODES)
    constants = {
        "segment_id": None,
        "service_types": [],
        "dns_publish_fixed_ip": False,
    }
    updatable = {
        **NAMING,
        **{name: array(pair(*keys), 20) for name, keys in _PAIRS.items()},
        "gateway_ip": OPTIONAL_TEXT,
        "enable_dhcp": BOOLEAN,
        "dns_nameservers": {**array(TEXT, 5), "uniqueItems": True},
    }
    creatable = {
        **updatable,
        "network_id": UUID,
        "cidr": TEXT,
        "ip_version": {"type": "integer", "enum": [4, 6]},
        **{name: {"enum": [*Ipv6Mode.values, None]} for name in _MODES},
        "subnetpool_id": OPTIONAL_UUID,
        "use_default_subnetpool": BOOLEAN,
        "prefixlen": integer(1, 128),
    }
    required = ("network_id", "ip_version")
    numbers = ("ip_version", "prefixlen")

    def present(self, caller: Caller, rows: Sequence[Subnet]) -> list[Body]:
        bodies = super().present(caller, rows)
        external = resources.external_among({subnet.network_id for subnet in rows})
        for subnet, body in zip(rows, bodies, strict=True):
            body["router:external"] = subnet.network_id in external
            body["dns_nameservers"] = subnet.dns_nameservers
            for name, keys in _PAIRS.items():
                body[name] = [dict(zip(keys, values, strict=True)) for values in getattr(subnet, name)]
        return bodies

    def to_columns(self, body: Body) -> Any:
        given = _PAIRS.keys() & body.keys()
        return body | {name: [[item[key] for key in _PAIRS[name]] for item in body[name]] for name in given}
