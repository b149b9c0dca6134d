"""Subnet pools, and the cutting of a subnet's range from one."""

from collections.abc import Iterator, Mapping, Sequence
from ipaddress import collapse_addresses, ip_network
from typing import Any

from cloudsite.core.db import CONTROL, lock, transaction
from cloudsite.core.errors import BadRequest, Conflict, InvalidField
from cloudsite.network import backend, ranges
from cloudsite.network.models import Subnet, SubnetPool
from cloudsite.network.store import locks, quotas, resources

_USUAL_LENGTHS = {4: (8, 32), 6: (64, 128)}
_QUOTA_UNIT = {4: 1, 6: 2**64}


def create(project_id: str, fields: Mapping[str, Any]) -> SubnetPool:
    backend.require_final("A subnet pool")
    version = ranges.version_of(fields["prefixes"][0])
    shortest, longest = _USUAL_LENGTHS[version]
    lengths = {"min_prefixlen": shortest, "max_prefixlen": longest}
    lengths["default_prefixlen"] = fields.get("min_prefixlen", shortest)
    pool = SubnetPool(project_id=project_id, **{**lengths, **fields, "ip_version": version})
    if fields.get("ip_version", version) != version:
        raise InvalidField("ip_version", f"The prefixes are IPv{version}.")
    with transaction(CONTROL):
        quotas.make_room(project_id, "subnetpool")
        _normalise(pool)
        pool.save(force_insert=True)
    return pool


def update(pool: SubnetPool, fields: Mapping[str, Any]) -> SubnetPool:
    with transaction(CONTROL):
        pool = locks.for_update(pool)
        before = pool.prefixes
        for name, value in fields.items():
            setattr(pool, name, value)
        _normalise(pool)
        if not all(_has(pool, ip_network(prefix)) for prefix in before):
            raise BadRequest("A pool's prefixes can only grow.", "IllegalSubnetPoolUpdate")
        resources.revise(pool, **{name: getattr(pool, name) for name in fields})
    return pool


def delete(pool: SubnetPool) -> None:
    with transaction(CONTROL):
        pool = locks.for_update(pool)
        if Subnet.objects.filter(subnetpool_id=pool.id).exists():
            raise BadRequest(
                f"Subnet pool {pool.id} still has subnets. Delete them first.", "SubnetPoolDeleteError"
            )
        pool.delete()


def cut(pool: SubnetPool, subnet: Subnet, prefixlen: int | None) -> str:
    """The range for a new subnet: its own `cidr` if that is free, or else the first free one."""
    pool = locks.for_update(pool)
    if subnet.ip_version != pool.ip_version:
        raise InvalidField("ip_version", f"The subnet pool is IPv{pool.ip_version}.")
    named = ranges.block(subnet.cidr, "cidr", pool.ip_version) if subnet.cidr else None
    length = named.prefixlen if named else prefixlen or pool.default_prefixlen
    if not pool.min_prefixlen <= length <= pool.max_prefixlen:
        raise InvalidField("prefixlen", f"This pool gives /{pool.min_prefixlen} to /{pool.max_prefixlen}.")
    subnets = list(Subnet.objects.filter(subnetpool_id=pool.id).values_list("cidr", "project_id"))
    taken = [ip_network(cidr) for cidr, _ in subnets]
    if named:
        block = named if _has(pool, named) and not any(map(named.overlaps, taken)) else None
    else:
        block = next(_free(pool, taken, length), None)
    if block is None:
        raise Conflict(f"Subnet pool {pool.id} has no free {named or f'/{length}'}.", "SubnetAllocationError")
    held = sum(ip_network(cidr).num_addresses for cidr, owner in subnets if owner == subnet.project_id)
    if pool.default_quota and held + block.num_addresses > pool.default_quota * _QUOTA_UNIT[pool.ip_version]:
        raise Conflict("Per-tenant subnet pool prefix quota exceeded.", "SubnetPoolQuotaExceeded")
    return str(block)


def _free(pool: SubnetPool, taken: Sequence[ranges.Block], length: int) -> Iterator[ranges.Block]:
    """A free range begins where a prefix does, or at the first multiple of its size after a subnet."""
    prefixes = [ip_network(prefix) for prefix in pool.prefixes]
    bits = prefixes[0].max_prefixlen
    size = 2 ** (bits - length)
    spans = sorted((int(each[0]), int(each[-1])) for each in taken)
    for prefix in prefixes:
        start = int(prefix[0])
        for first, last in spans:
            if first < start + size and last >= start:
                start = (last // size + 1) * size
        if start + size - 1 <= int(prefix[-1]):
            yield type(prefix)((start, length))


def _has(pool: SubnetPool, block: Any) -> bool:
    return any(block.subnet_of(ip_network(prefix)) for prefix in pool.prefixes)


def _normalise(pool: SubnetPool) -> None:
    blocks: list[Any] = [ranges.block(prefix, "prefixes", pool.ip_version) for prefix in pool.prefixes]
    pool.prefixes = [str(block) for block in collapse_addresses(blocks)]
    if not pool.min_prefixlen <= pool.default_prefixlen <= pool.max_prefixlen <= blocks[0].max_prefixlen:
        raise BadRequest(
            f"min_prefixlen ({pool.min_prefixlen}), default_prefixlen ({pool.default_prefixlen}) and "
            f"max_prefixlen ({pool.max_prefixlen}) must be in that order, up to {blocks[0].max_prefixlen}.",
            "IllegalSubnetPoolPrefixBounds",
        )
    if pool.is_default:
        lock("default-subnet-pool")
        if (
            SubnetPool.objects.filter(is_default=True, ip_version=pool.ip_version)
            .exclude(pk=pool.pk)
            .exists()
        ):
            raise InvalidField("is_default", f"Another pool is the default for IPv{pool.ip_version}.")
