"""How much of other projects' shared subnets a project holds."""

import math
from ipaddress import ip_address
from typing import Any
from uuid import UUID

from django.db.models import Count, Q

from cloudsite.network.models import STAND_IN_PROJECT, Address, Subnet


def pool_size(subnet: Subnet) -> int:
    return sum(int(ip_address(last)) - int(ip_address(first)) + 1 for first, last in subnet.allocation_pools)


def by_subnet(project_id: str, **which: Any) -> dict[UUID, int]:
    """The pooled addresses that the project's ports have, and those of its deleted ports that still rest."""
    whose = Q(port__project_id=project_id) | Q(port__project_id=STAND_IN_PROJECT, port__name=project_id)
    held = Address.objects.filter(whose, pooled=True, **which)
    return dict(held.values_list("subnet_id").annotate(Count("pk")).order_by())


def largest_share(project_id: str) -> int:
    """As a percentage of the subnet's pools."""
    held = by_subnet(project_id, subnet__network__shared=True)
    subnets = Subnet.objects.filter(pk__in=held).exclude(project_id=project_id)
    return max((math.ceil(100 * held[each.id] / max(pool_size(each), 1)) for each in subnets), default=0)
