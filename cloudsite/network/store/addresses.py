"""IP address allocation: never one address twice, at a cost that does not grow with their number.

An address is one row, unique in its subnet, and free while it has no port. Taking one is a single UPDATE
that skips the rows that other transactions hold, so boots do not queue behind each other. Rows are stocked
from the pools a batch at a time, when none is free, so a /64 costs no more than a /24.

Rows are inserted and pruned only under the network's address lock. Its holder never waits for a row, since
that row's holder may be waiting for the lock.

Callers hold a transaction in which they have locked the network.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from itertools import islice
from uuid import UUID

from django.db import connections, models

from cloudsite.core.db import CONTROL, lock
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import BadRequest, Conflict, InvalidField, Unavailable
from cloudsite.network import ranges
from cloudsite.network.models import Address, Port, Subnet

_BATCH = 128
_PRUNED = 32
_TAKE = """
UPDATE network_address SET port_id = %s WHERE id = (
    SELECT id FROM network_address WHERE subnet_id = %s AND port_id IS NULL AND pooled ORDER BY id LIMIT 1 {}
) RETURNING ip
"""
_SUBNETS = Prepared(
    lambda: Subnet.objects.filter(network_id=Param("network", models.UUIDField())).order_by("created_at")
)


class NoAddressLeft(Conflict):
    def __init__(self, port: Port) -> None:
        message = f"No more IP addresses available on network {port.network_id}."
        super().__init__(message, "IpAddressGenerationFailure")


@dataclass(frozen=True, slots=True)
class AddressRequest:
    """One item of a port's `fixed_ips`: this address, or any of this subnet."""

    subnet_id: UUID | None = None
    ip: str | None = None


def subnets_of(network_id: UUID) -> list[Subnet]:
    return _SUBNETS.all(network=network_id)


def assign_any(port: Port, subnets: Sequence[Subnet]) -> None:
    """Give the port one address from a pool for each IP version that these subnets have."""
    for version in sorted({subnet.ip_version for subnet in subnets}):
        if not any(_take_next(port, subnet) for subnet in subnets if subnet.ip_version == version):
            raise NoAddressLeft(port)


def assign(port: Port, subnets: Sequence[Subnet], wanted: Sequence[AddressRequest]) -> None:
    """Named addresses go first, so that a request for any address cannot take one of them."""
    located = [(locate(subnets, each), each.ip) for each in wanted]
    for name in sorted({_lock_name(subnet) for subnet, _ in located}):
        lock(name)
    for subnet, ip in sorted(located, key=lambda each: each[1] is None):
        if ip is not None:
            _take(port, subnet, ip)
        elif not _take_next(port, subnet):
            raise NoAddressLeft(port)


def assign_gateway(port: Port, subnet: Subnet) -> None:
    """Give the port the subnet's gateway address, which `assign` refuses."""
    lock(_lock_name(subnet))
    _take(port, subnet, str(subnet.gateway_ip), as_gateway=True)


def autoconfigure(port: Port, subnets: Sequence[Subnet]) -> None:
    """Give the port the address that its MAC address implies, in each subnet that works that way."""
    for subnet in subnets:
        if subnet.is_autoconfigured:
            lock(_lock_name(subnet))
            _take(port, subnet, ranges.eui64(subnet.cidr, port.mac_address))


def pooled_only(subnets: Sequence[Subnet]) -> list[Subnet]:
    return [subnet for subnet in subnets if not subnet.is_autoconfigured]


def release(port_ids: Collection[UUID]) -> None:
    Address.objects.filter(port_id__in=port_ids).update(port=None)


def restock(subnet: Subnet) -> None:
    """Call after the pools change. Ports keep what they have, in a pool or not."""
    subnet.addresses.filter(port=None).delete()
    changed = [row for row in subnet.addresses.all() if row.pooled != in_pools(subnet, row.ip)]
    for row in changed:
        row.pooled = not row.pooled
    Address.objects.bulk_update(changed, ["pooled"], batch_size=500)
    Subnet.objects.filter(pk=subnet.pk).update(stocked_to=None)


def in_pools(subnet: Subnet, ip: str) -> bool:
    number = int(ip_address(ip))
    return any(int(ip_address(a)) <= number <= int(ip_address(b)) for a, b in subnet.allocation_pools)


def locate(subnets: Sequence[Subnet], wanted: AddressRequest) -> Subnet:
    named = [subnet for subnet in subnets if wanted.subnet_id in (None, subnet.id)]
    if wanted.subnet_id and not named:
        raise InvalidField("fixed_ips", f"Subnet {wanted.subnet_id} is not on this network.")
    for subnet in named:
        if wanted.ip is None or ranges.is_usable(subnet.cidr, wanted.ip):
            return subnet
    message = f"IP address {wanted.ip} is not a valid IP for any of the subnets on the specified network."
    raise BadRequest(message, "InvalidIpForNetwork")


def reassign(port: Port, subnet: Subnet, ip: str) -> None:
    """Give the port this address, from any port that has it, and also while the subnet is on hold."""
    lock(_lock_name(subnet))
    _insert_missing(subnet, [ip], pooled=in_pools(subnet, ip))
    subnet.addresses.filter(ip=ip).update(port=port)


def assign_other(port: Port, subnet: Subnet, avoid: Collection[str]) -> None:
    """Give the port a free address that is none of these, also while the subnet is on hold."""
    subnet.on_hold = None
    held = subnet.addresses.filter(port=port)
    before, passed_over = set(held.values_list("ip", flat=True)), set[str]()
    while True:
        assign(port, [subnet], [AddressRequest(subnet.id)])
        ip = held.exclude(ip__in=before | passed_over).get().ip
        if ip not in avoid:
            break
        passed_over.add(ip)
    held.filter(ip__in=passed_over).update(port=None)


def _refuse_on_hold(subnet: Subnet) -> None:
    if subnet.on_hold:
        raise Unavailable(
            "No address is given out until the cloud has been checked after its restore. "
            "An operator must run `audit --repair`, with `--without CELL` for a cell that is down."
        )


def _take(port: Port, subnet: Subnet, ip: str, *, as_gateway: bool = False) -> None:
    _refuse_on_hold(subnet)
    pooled = in_pools(subnet, ip)
    _insert_missing(subnet, [ip], pooled=pooled)
    free = subnet.addresses.filter(ip=ip, port=None).select_for_update(skip_locked=True).first()
    if free is None or (ip == subnet.gateway_ip and not as_gateway):
        message = f"IP address {ip} already allocated in subnet {subnet.id}."
        raise Conflict(message, "IpAddressAlreadyAllocated")
    Address.objects.filter(pk=free.pk).update(port=port)
    _prune(subnet, pooled=pooled)


def _prune(subnet: Subnet, *, pooled: bool) -> None:
    """Delete the newest free rows that were named and not stocked. They would pile up without end."""
    start = _stock_from(subnet)
    free = subnet.addresses.filter(port=None, pooled=pooled).select_for_update(skip_locked=True)
    newest = free.order_by("-id").values_list("id", "ip")[:_PRUNED]
    if named := [id for id, ip in newest if not pooled or int(ip_address(ip)) >= start]:
        Address.objects.filter(pk__in=named).delete()


def _take_next(port: Port, subnet: Subnet) -> bool:
    _refuse_on_hold(subnet)
    if _take_free(port, subnet):
        return True
    lock(_lock_name(subnet))  # Whoever held it may have stocked more, so look again first.
    while not _take_free(port, subnet):
        if not _stock(subnet):
            return False
    return True


def _take_free(port: Port, subnet: Subnet) -> bool:
    connection = connections[CONTROL]
    sql = _TAKE.format("FOR UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else "")
    with connection.cursor() as cursor:
        cursor.execute(sql, [port.id.hex, subnet.id.hex])
        return bool(cursor.fetchall())


def _stock(subnet: Subnet) -> bool:
    batch = list(islice(_unstocked(subnet), _BATCH))
    if batch:
        _insert_missing(subnet, batch, pooled=True)
        Subnet.objects.filter(pk=subnet.pk).update(stocked_to=batch[-1])
    return bool(batch)


def _insert_missing(subnet: Subnet, ips: Sequence[str], *, pooled: bool) -> None:
    present = set(subnet.addresses.filter(ip__in=ips).values_list("ip", flat=True))
    Address.objects.bulk_create(
        Address(subnet=subnet, ip=ip, pooled=pooled) for ip in ips if ip not in present
    )


def _stock_from(subnet: Subnet) -> int:
    subnet.refresh_from_db(fields=["stocked_to"])
    return int(ip_address(subnet.stocked_to)) + 1 if subnet.stocked_to else 0


def _unstocked(subnet: Subnet) -> Iterator[str]:
    start = _stock_from(subnet)
    for first, last in subnet.allocation_pools:
        low, high = ip_address(first), ip_address(last)
        yield from (str(type(low)(number)) for number in range(max(start, int(low)), int(high) + 1))


def _lock_name(subnet: Subnet) -> str:
    return f"addresses:{subnet.network_id}"
