"""Neutron's quotas: the resources, their default limits, and how each is counted."""

import math
from typing import Any
from uuid import UUID

from django.db.models import Count, Q

from cloudsite.core.errors import Conflict
from cloudsite.core.options import Option
from cloudsite.core.quotas.engine import Quotas, Resource, rows_of
from cloudsite.network import ranges
from cloudsite.network.models import (
    STAND_IN_PROJECT,
    Address,
    Network,
    Port,
    Quota,
    Rule,
    SecurityGroup,
    Subnet,
)

SUBNET_SHARE = "subnet_share"
DEFAULTS = {
    name: Option(f"quota_{name}s", limit, f"A project's default limit on {name}s. -1 is no limit.")
    for name, limit in (
        ("network", 100),
        ("subnet", 100),
        ("port", 500),
        ("security_group", 10),
        ("security_group_rule", 100),
    )
} | {
    SUBNET_SHARE: Option(
        "quota_subnet_share",
        50,
        "The percentage of a shared subnet's pools that a project other than its owner may hold, by default. "
        "-1 is no limit.",
    )
}
NOT_OFFERED = ("floatingip", "router", "rbac_policy", "subnetpool")


def addresses_held(project_id: str, **which: Any) -> dict[UUID, int]:
    """By subnet, the pooled addresses of the project's ports, deleted ones in quarantine included."""
    whose = Q(port__project_id=project_id) | Q(port__project_id=STAND_IN_PROJECT, port__name=project_id)
    held = Address.objects.filter(whose, pooled=True, **which)
    return dict(held.values_list("subnet_id").annotate(Count("pk")).order_by())


def _largest_share(project_id: str) -> int:
    """The most that the project holds of another's shared subnet, as a percentage of its pools."""
    held = addresses_held(project_id, subnet__network__shared=True)
    subnets = Subnet.objects.filter(pk__in=held).exclude(project_id=project_id)
    return max(
        (
            math.ceil(100 * held[each.id] / max(ranges.pool_size(each.allocation_pools), 1))
            for each in subnets
        ),
        default=0,
    )


def _refusal(resource: str, limit: int) -> Conflict:
    return Conflict(f"Quota exceeded for resources: ['{resource}']. The limit is {limit}.", "OverQuota")


_COUNTS = {
    "network": rows_of(Network.objects.all()),
    "subnet": rows_of(Subnet.objects.all()),
    # Compute's quota bounds the ports made for servers, so a boot need not count them.
    "port": rows_of(Port.objects.filter(made_for_server=False)),
    "security_group": rows_of(SecurityGroup.objects.all()),
    "security_group_rule": rows_of(Rule.objects.all()),
    SUBNET_SHARE: _largest_share,
}
QUOTAS = Quotas(
    "network",
    {name: Resource(DEFAULTS[name], count) for name, count in _COUNTS.items()},
    refusal=_refusal,
    not_offered=NOT_OFFERED,
    own_limits=Quota.objects.all(),
)
hold = QUOTAS.hold
limits_of = QUOTAS.limits


def make_room(project_id: str, resource: str, count: int = 1) -> None:
    """Refuse to pass the limit, and `hold` the room."""
    QUOTAS.make_room(project_id, resource, count)
