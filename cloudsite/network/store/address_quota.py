"""The quota `subnet_share`, which keeps one project from using up a subnet that it shares with others.

It is a percentage, since no one number of addresses suits both a /27 and a /16. Callers have locked the
network, and hold no address lock yet unless they called `hold` before they took it.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from uuid import UUID

from cloudsite.core.db import lock
from cloudsite.core.errors import Conflict
from cloudsite.network import ranges
from cloudsite.network.models import Address, Network, Port, Subnet
from cloudsite.network.store import addresses, quotas

LARGE_POOL = 4096
"""A boot that takes one address of a larger pool is not checked: Compute's quota bounds those."""


class ShareUsedUp(Conflict):
    def __init__(self, subnet_id: UUID) -> None:
        super().__init__(
            f"Quota exceeded for resources: ['{quotas.SUBNET_SHARE}']. The project may hold no more of the "
            f"addresses of shared subnet {subnet_id}. Free some, or ask for a larger share.",
            "OverQuota",
        )


def hold(project_id: str) -> None:
    lock(f"subnet-share:{project_id}")


def assign_any(port: Port, subnets: Sequence[Subnet], *, only_port_of_boot: bool = False) -> None:
    """`addresses.assign_any`, from the subnets with pools in which the project has room."""
    subnets = addresses.pooled_only(subnets)
    room = _room(port, subnets, only_port_of_boot)
    usable = [subnet for subnet in subnets if room.get(subnet.id, 1) > 0]
    for subnet in subnets:
        if all(other.ip_version != subnet.ip_version for other in usable):
            raise ShareUsedUp(subnet.id)
    addresses.assign_any(port, usable)


def assign(
    port: Port,
    subnets: Sequence[Subnet],
    wanted: Sequence[addresses.AddressRequest],
    *,
    giving_up: Collection[Address] = (),
    only_port_of_boot: bool = False,
) -> None:
    """`addresses.assign`, if the project has room for what it gains."""
    located = ((addresses.locate(subnets, each), each.ip) for each in wanted)
    gains = Counter(subnet.id for subnet, ip in located if ip is None or addresses.in_pools(subnet, ip))
    gains -= Counter(address.subnet_id for address in giving_up if address.pooled)
    room = _room(port, [subnet for subnet in subnets if subnet.id in gains], only_port_of_boot)
    for subnet_id, left in room.items():
        if gains[subnet_id] > left:
            raise ShareUsedUp(subnet_id)
    addresses.assign(port, subnets, wanted)


def _room(port: Port, subnets: Sequence[Subnet], only_port_of_boot: bool) -> dict[UUID, int]:
    """How many more addresses the port's project may take, in those subnets where it has a limit."""
    project_id = port.project_id
    sizes = {
        subnet.id: ranges.pool_size(subnet.allocation_pools)
        for subnet in subnets
        if subnet.project_id != project_id
    }
    sizes = {id: size for id, size in sizes.items() if size and not (only_port_of_boot and size > LARGE_POOL)}
    if not sizes or not Network.objects.filter(pk=port.network_id, shared=True).exists():
        return {}
    hold(project_id)
    percent = quotas.limits_of(project_id)[quotas.SUBNET_SHARE]
    if not 0 <= percent < 100:
        return {}
    held = quotas.addresses_held(project_id, subnet_id__in=sizes)
    least = min(percent, 1)
    return {id: max(size * percent // 100, least) - held.get(id, 0) for id, size in sizes.items()}
