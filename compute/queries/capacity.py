"""How many more servers of each flavor the cloud could take, asked as the scheduler would ask it."""

from dataclasses import asdict, dataclass

from cloudsite.core.errors import BadRequest
from cloudsite.core.policy import Caller
from compute import hardware
from compute.models import EmbeddedFlavor, Flavor, RequestSpec
from compute.policies import flavors as policies
from compute.scheduler.requests import request_for, within
from compute.store import eligibility, zones
from placement import service as placement


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    name: str
    fits: int
    """If no server of any other flavor were booted."""
    problem: str | None = None
    """Why this flavor cannot be scheduled at all."""


def by_flavor(caller: Caller, *, cell: str | None = None, zone: str | None = None) -> list[Room]:
    """Counts only hosts that take servers now. It asks no cell."""
    caller.require(policies.CAPACITY)
    if zone:
        zones.require_zone(zone)
    open_cells = eligibility.in_open_cells()
    found = []
    for flavor in Flavor.objects.order_by("memory_mb", "vcpus", "name"):
        spec = RequestSpec(flavor=asdict(EmbeddedFlavor.of(flavor)), availability_zone=zone)
        try:
            spec.machine = hardware.dump(hardware.plainest_machine_for(flavor.vcpus, flavor.extra_specs))
            request = within(request_for(spec, cell=cell), open_cells)
        except BadRequest as refusal:
            found.append(Room(flavor.flavorid, flavor.name, 0, refusal.message))
        else:
            found.append(Room(flavor.flavorid, flavor.name, placement.how_many_fit([request])[0]))
    return found


@dataclass(frozen=True, slots=True)
class Total:
    used: int
    capacity: int


def totals(caller: Caller) -> dict[str, Total]:
    """The vCPUs, memory and disk of every provider together, overcommit included. It asks no cell."""
    caller.require(policies.CAPACITY)
    providers = [each for tree in placement.cloud().oldest_first for each in tree.members.values()]
    found = {}
    for name in ("VCPU", "MEMORY_MB", "DISK_GB"):
        stocks = [each.stock[name] for each in providers if name in each.stock]
        found[name] = Total(sum(stock.used for stock in stocks), sum(stock.capacity for stock in stocks))
    return found
