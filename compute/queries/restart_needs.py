"""What a cell's protected servers would ask of a host, and what its hosts offer, for `scheduler.losses`.

Servers that ask the same, and hosts that offer the same, are matched once.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from cloudsite.core.errors import BadRequest
from cloudsite.network import service as network
from cloudsite.volumes import service as volumes
from compute import scheduler
from compute.drivers.machine import SECURE_BOOT
from compute.host_states import STATE_COLUMNS, HostState, state_of
from compute.models import GroupPolicy, Host, RequestSpec, Server, ServerGroup
from compute.scheduler import losses
from compute.store import protection
from compute.store.host_networks import LACKS_OVN
from placement import service as placement

READ_AT_ONCE = 10_000


class HostRow(NamedTuple):
    name: str
    uuid: UUID
    is_up: bool
    disabled: bool
    is_on_ovn: bool
    shared_storage: str | None


class CellRows(NamedTuple):
    hosts: list[HostRow]
    protected: list[tuple[str, UUID]]
    """Each server's host and id."""


def read(cell: str) -> CellRows:
    shared = {each: each for each in protection.shared_storage(cell)}
    columns = ("name", "uuid", "disabled", "chassis", "storage_id", *STATE_COLUMNS)
    found = [
        HostRow(name, uuid, state_of(*state) is HostState.UP, disabled, bool(chassis), shared.get(storage))
        for name, uuid, disabled, chassis, storage, *state in Host.objects.order_by("pk").values_list(
            *columns
        )
    ]
    parts = _in_parts(Server.objects.using(cell).filter(deleted_at=None))
    return CellRows(found, [row for part in parts for row in protection.protected_among(part, "uuid")])


def _in_parts(servers: QuerySet[Server]) -> Iterator[QuerySet[Server]]:
    """Each is read well within a cell's time-out. They go by id, so a server that moves is in just one."""
    parts = servers.count() // READ_AT_ONCE + 1
    for first, after in pairwise(2**128 * part // parts for part in range(parts + 1)):
        yield servers.filter(uuid__range=(UUID(int=first), UUID(int=after - 1)))


class _Offer(NamedTuple):
    """What decides whether a host could take a server, but for its room. Most hosts have the same."""

    root_traits: frozenset[str]
    traits: frozenset[str]
    aggregates: frozenset[str]
    units: frozenset[tuple[str, int, int, int]]
    """Of each inventory: the class, the least and the most that may be asked for, and the step."""

    def suits(self, request: placement.Request) -> bool:
        return request.root_traits.accepts(self.root_traits) and all(
            group.traits.accepts(self.traits)
            and group.member_of.accepts(self.aggregates)
            and all(self._allows(*asked) for asked in group.resources.items())
            for group in request.groups.values()
        )

    def _allows(self, wanted: str, amount: int) -> bool:
        return any(
            name == wanted and least <= amount <= most and not amount % step
            for name, least, most, step in self.units
        )


class Destinations:
    """The hosts that are up, by their places in `rooms`."""

    def __init__(self, up: Sequence[HostRow]) -> None:
        self.cloud = placement.cloud()
        self.places = {host.name: place for place, host in enumerate(up)}
        self.rooms: list[dict[str, int]] = [{} for _ in up]
        self._alike: defaultdict[_Offer, list[int]] = defaultdict(list)
        self._sharing: defaultdict[str | None, set[int]] = defaultdict(set)
        self._reaches: dict[frozenset[int], frozenset[int]] = {}
        for place, host in enumerate(up):
            if not host.disabled and (tree := self.cloud.tree_of.get(str(host.uuid))):
                self._add(place, tree)
                self._sharing[host.shared_storage].add(place)

    def suiting(self, request: placement.Request) -> frozenset[int]:
        found = (places for offer, places in self._alike.items() if offer.suits(request))
        return self._one_copy(frozenset().union(*found))

    def on_storage(self, reach: frozenset[int], storage: str | None) -> frozenset[int]:
        return self._one_copy(reach & self._sharing[storage]) if storage else reach

    def _one_copy(self, reach: frozenset[int]) -> frozenset[int]:
        """Equal sets are then compared at once."""
        return self._reaches.setdefault(reach, reach)

    def _add(self, place: int, tree: placement.Tree) -> None:
        providers = [*tree.members.values(), *self.cloud.lenders(tree)]
        stocks, room = [each for provider in providers for each in provider.stock.items()], self.rooms[place]
        for name, stock in stocks:
            room[name] = room.get(name, 0) + stock.free
        traits = frozenset().union(*(provider.traits for provider in providers))
        units = frozenset((name, each.min_unit, each.max_unit, each.step_size) for name, each in stocks)
        self._alike[_Offer(tree.root.traits, traits, tree.aggregates, units)].append(place)


class Holdings:
    """Of every server in the cloud. They are read when first needed, and once for all cells."""

    @cached_property
    def backends(self) -> Mapping[UUID, frozenset[volumes.Backend]]:
        return volumes.backends_by_server()

    @cached_property
    def wirings(self) -> Mapping[str, frozenset[network.Wiring]]:
        return network.wirings_by_server()

    @property
    def servers_read(self) -> int:
        return max(map(len, vars(self).values()), default=0)


class _StoredSpec(NamedTuple):
    """With its JSON as text, which is parsed once for all the servers that have the same."""

    flavor: str
    image_traits: str
    machine: str | None
    boots_from_volume: bool | None
    availability_zone: str | None

    def as_spec(self) -> RequestSpec:
        parsed = {name: json.loads(getattr(self, name) or "null") for name in self._fields[:3]}
        return RequestSpec(**self._asdict() | parsed)


class _Asking(NamedTuple):
    """All that goes into the request of a server's evacuation."""

    spec: _StoredSpec
    backends: frozenset[volumes.Backend]
    wirings: frozenset[network.Wiring]
    is_on_ovn: bool
    host_has_secure_boot: bool

    def of(self, up: Destinations, source: UUID) -> tuple[losses.Amounts, frozenset[int]]:
        spec = self.spec.as_spec()
        try:
            request = scheduler.keeping_secure_boot(scheduler.request_for(spec), spec, source)
        except BadRequest:  # Its evacuation would be refused too.
            return {"VCPU": spec.size.vcpus}, frozenset()
        unfit = scheduler.unfit_for(self.wirings) | (
            {LACKS_OVN} if self.wirings and self.is_on_ovn else set()
        )
        return request.totals, up.suiting(
            scheduler.without(scheduler.reaching(request, self.backends), unfit)
        )


def needs_of(
    cell: str, rows: CellRows, up: Destinations, held: Holdings
) -> dict[losses.Need, tuple[UUID, str]]:
    """Each with one of its servers, and the name of that one's flavor."""
    specs, barred = _specs(cell)
    homes = {host.name: host for host in rows.hosts}
    providers = {host.name: up.cloud.provider(str(host.uuid)) for host in rows.hosts}
    secure = {name for name, provider in providers.items() if provider and SECURE_BOOT in provider.traits}
    alike = defaultdict(list)
    for name, server in rows.protected:
        if (spec := specs.get(server)) and (home := homes.get(name)):
            holds = held.backends.get(server, frozenset()), held.wirings.get(str(server), frozenset())
            storage = None if spec.boots_from_volume else home.shared_storage
            asking = _Asking(spec, *holds, home.is_on_ovn, name in secure)
            alike[asking, storage, barred.get(server, 0)].append((home, server))
    asked, needs, examples = {}, dict[object, losses.Need](), {}
    for (asking, storage, closed), servers in alike.items():
        home, server = servers[0]
        if asking not in asked:
            asked[asking] = asking.of(up, home.uuid)
        size, anywhere = asked[asking]
        reach = up.on_storage(anywhere, storage)
        need = needs.setdefault(
            (frozenset(size.items()), reach, closed), losses.Need(size, reach, barred=closed)
        )
        need.servers.update(up.places.get(home.name, losses.LOST) for home, _ in servers)
        examples[need] = (server, asking.spec.as_spec().size.name)
    return examples


def _specs(cell: str) -> tuple[dict[UUID, _StoredSpec], dict[UUID, int]]:
    """Each server's, and for a member of an anti-affinity group how many hosts the others can close to it."""
    alive = RequestSpec.objects.filter(mapping__cell=cell).exclude(mapping__queued_for_delete=True)
    as_text = (Cast(name, TextField()) for name in _StoredSpec._fields[:3])
    stored, specs = cache(_StoredSpec), {}
    for server, *values in alive.values_list("pk", *as_text, *_StoredSpec._fields[3:]).iterator():
        specs[server] = stored(*values)
    apart = ServerGroup.objects.filter(policy=GroupPolicy.ANTI_AFFINITY)
    groups: dict[UUID, Any] = dict(
        alive.filter(server_group__in=apart.values("pk")).values_list("pk", "server_group")
    )
    sizes, most = Counter(groups.values()), dict(apart.values_list("pk", "max_server_per_host"))
    return specs, {server: (sizes[group] - 1) // (most.get(group) or 1) for server, group in groups.items()}
