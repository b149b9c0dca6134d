"""Subnet pools, as Neutron shows and takes them."""

from collections.abc import Sequence

from cloudsite.core.http.schemas import BOOLEAN
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import LARGEST_LIMIT
from cloudsite.network.actions import subnet_pools
from cloudsite.network.api.kinds import NAMING, TEXT, Body, Kind, array, integer, same
from cloudsite.network.models import SubnetPool

_LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")


class SubnetPools(Kind[SubnetPool]):
    model = SubnetPool
    actions = subnet_pools
    name = "subnetpool"
    columns = same(*_LENGTHS, "ip_version", "default_quota", "shared", "is_default")
    constants = {"address_scope_id": None}
    updatable = {
        **NAMING,
        **dict.fromkeys(_LENGTHS, integer(1, 128)),
        "prefixes": {**array(TEXT, 100), "minItems": 1},
        "default_quota": integer(0, LARGEST_LIMIT, null=True),
        "is_default": BOOLEAN,
    }
    creatable = {**updatable, "shared": BOOLEAN, "ip_version": {"type": "integer", "enum": [4, 6]}}
    required = ("prefixes",)
    numbers = (*_LENGTHS, "default_quota", "ip_version")

    def present(self, caller: Caller, rows: Sequence[SubnetPool]) -> list[Body]:
        bodies = super().present(caller, rows)
        return [body | {"prefixes": pool.prefixes} for pool, body in zip(rows, bodies, strict=True)]
