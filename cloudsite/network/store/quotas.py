"""Neutron's quotas: the resources, their default limits, and how each is counted."""

import math
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from cloudsite.core.errors import Conflict
from cloudsite.core.options import Option
from cloudsite.core.quotas.engine import Quotas, Resource, Standing, rows_of
from cloudsite.network import models, ranges
from cloudsite.network.models import STAND_IN_PROJECT

SUBNET_SHARE = "subnet_share"
_ROWS: dict[str, tuple[int, QuerySet[Any]]] = {
    "network": (100, models.Network.objects.all()),
    "subnet": (100, models.Subnet.objects.all()),
    # Compute's quota bounds the ports made for servers, so a boot need not count them.
    "port": (500, models.Port.objects.filter(made_for_server=False)),
    "security_group": (10, models.SecurityGroup.objects.all()),
    "security_group_rule": (100, models.Rule.objects.all()),
    "subnetpool": (100, models.SubnetPool.objects.all()),
    "router": (10, models.Router.objects.all()),
    "floatingip": (50, models.FloatingIp.objects.all()),
}
"""The default limit of each resource that is counted in rows, and those rows."""
DEFAULTS = {
    name: Option(f"quota_{name}s", limit, f"A project's default limit on {name}s. -1 is no limit.")
    for name, (limit, _) in _ROWS.items()
}
DEFAULTS[SUBNET_SHARE] = Option(
    "quota_subnet_share",
    50,
    "The percentage of a shared subnet's pools that a project other than its owner may hold, by default. "
    "-1 is no limit.",
)
NOT_OFFERED = ("rbac_policy",)


def addresses_held(project_id: str, **which: Any) -> dict[UUID, int]:
    """By subnet, the pooled addresses of the project's ports, deleted ones in quarantine included."""
    whose = Q(port__project_id=project_id) | Q(port__project_id=STAND_IN_PROJECT, port__name=project_id)
    held = models.Address.objects.filter(whose, pooled=True, **which)
    return dict(held.values_list("subnet_id").annotate(Count("pk")).order_by())


def _largest_share(project_id: str) -> int:
    """The most that the project holds of another's shared subnet, as a percentage of its pools."""
    held = addresses_held(project_id, subnet__network__shared=True)
    subnets = models.Subnet.objects.filter(pk__in=held).exclude(project_id=project_id)
    sizes = {each.id: max(ranges.pool_size(each.allocation_pools), 1) for each in subnets}
    return max((math.ceil(100 * held[id] / size) for id, size in sizes.items()), default=0)


def _refusal(resource: str, limit: int) -> Conflict:
    return Conflict(f"Quota exceeded for resources: ['{resource}']. The limit is {limit}.", "OverQuota")


_COUNTS = {name: rows_of(rows) for name, (_, rows) in _ROWS.items()} | {SUBNET_SHARE: _largest_share}
QUOTAS = Quotas(
    "network",
    {name: Resource(DEFAULTS[name], count) for name, count in _COUNTS.items()},
    refusal=_refusal,
    not_offered=NOT_OFFERED,
    own_limits=models.Quota.objects.all(),
)
hold = QUOTAS.hold
limits_of = QUOTAS.limits


def standings(project_id: str, *resources: str) -> dict[str, Standing]:
    limits, used = limits_of(project_id), QUOTAS.in_use(project_id, None, resources)
    return {name: Standing(limits[name], used[name]) for name in resources}


def make_room(project_id: str, resource: str, count: int = 1) -> None:
    """Refuse to pass the limit, and `hold` the room."""
    QUOTAS.make_room(project_id, resource, count)
