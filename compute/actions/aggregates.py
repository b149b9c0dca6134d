"""Group hosts into aggregates and zones.

An aggregate and its mirror in Placement change in one transaction. Changes take turns under one lock,
which is what keeps a host from joining two zones at once.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from django.utils import timezone

from cloudsite.core.db import CONTROL, DatabaseUnavailable, lock, transaction, using_cell
from cloudsite.core.errors import BadRequest, CloudError, Conflict, InvalidField, NotFound
from cloudsite.core.policy import Caller
from compute.actions.hosts import INVENTORY_LOCK
from compute.models import Aggregate, HostMapping, RequestSpec, Server
from compute.policies import aggregates as policies
from compute.queries import aggregates, hosts
from compute.states import State
from compute.store import zones
from placement import service as placement

ZONE_KEY = "availability_zone"


def create(caller: Caller, name: str, zone: str | None = None) -> Aggregate:
    caller.require(policies.CREATE)
    _check_zone_name(zone)
    with transaction(CONTROL):
        lock(INVENTORY_LOCK)
        _refuse_taken(name)
        return Aggregate.objects.create(name=name, availability_zone=zone)


def update(caller: Caller, identifier: str, changes: Mapping[str, str | None]) -> Aggregate:
    """`changes` may hold a `name` and an `availability_zone`, which None takes away."""
    caller.require(policies.UPDATE)
    with _changing(identifier) as aggregate:
        if (name := changes.get("name")) and name != aggregate.name:
            _refuse_taken(name)
            aggregate.name = name
        if ZONE_KEY in changes:
            _set_zone(aggregate, changes[ZONE_KEY])
    return aggregates.load(identifier)


def set_metadata(caller: Caller, identifier: str, changes: Mapping[str, str | None]) -> Aggregate:
    """None removes a key. Keys that are not named stay."""
    caller.require(policies.SET_METADATA)
    with _changing(identifier) as aggregate:
        merged = aggregate.metadata | dict(changes)
        if ZONE_KEY in merged:
            _set_zone(aggregate, merged.pop(ZONE_KEY))
        aggregate.metadata = {key: value for key, value in merged.items() if value is not None}
    return aggregates.load(identifier)


def delete(caller: Caller, identifier: str) -> None:
    caller.require(policies.DELETE)
    with transaction(CONTROL):
        lock(INVENTORY_LOCK)
        aggregate = aggregates.load(identifier)
        if aggregate.hosts.all():
            raise BadRequest(f"Aggregate {aggregate.name} is not empty. Remove its hosts first.")
        aggregate.delete()


def add_host(caller: Caller, identifier: str, host: str) -> Aggregate:
    caller.require(policies.ADD_HOST)
    with _changing(identifier) as aggregate:
        mapping = hosts.mapping_named(host)
        if mapping in aggregate.hosts.all():
            raise Conflict(f"Aggregate {aggregate.pk} already has host {host}.")
        aggregate.hosts.add(mapping)
        _check_zones([mapping], Conflict)
        placement.change_aggregates(str(mapping.uuid), add=[str(aggregate.uuid)])
    _stamp_zones_now([mapping])
    return aggregates.load(identifier)


def remove_host(caller: Caller, identifier: str, host: str) -> Aggregate:
    caller.require(policies.REMOVE_HOST)
    with _changing(identifier) as aggregate:
        mapping = hosts.mapping_named(host)
        if mapping not in aggregate.hosts.all():
            raise NotFound(f"Aggregate {aggregate.pk} has no host {host}.")
        aggregate.hosts.remove(mapping)
        _check_zones([mapping], Conflict)
        placement.change_aggregates(str(mapping.uuid), remove=[str(aggregate.uuid)])
    _stamp_zones_now([mapping])
    return aggregates.load(identifier)


def stamp_zones(cell: str) -> None:
    """Each server shows its host's zone, which is copied to its row for filters and sorting."""
    placed: dict[str, list[str]] = {}
    for host, zone in zones.zones_of_hosts(cell=cell).items():
        placed.setdefault(zone, []).append(host)
    with using_cell(cell):
        elsewhere = servers = Server.objects.exclude(state=State.DELETED).exclude(host=None)
        for zone, names in placed.items():
            servers.filter(host__in=names).exclude(availability_zone=zone).update(availability_zone=zone)
            elsewhere = elsewhere.exclude(host__in=names)
        default = zones.DEFAULT_ZONE.value
        elsewhere.exclude(availability_zone=default).update(availability_zone=default)


@contextmanager
def _changing(identifier: str) -> Iterator[Aggregate]:
    with transaction(CONTROL):
        lock(INVENTORY_LOCK)
        aggregate = aggregates.load(identifier)
        zone = aggregate.availability_zone
        yield aggregate
        aggregate.updated_at = timezone.now()
        aggregate.save(update_fields=["name", "availability_zone", "metadata", "updated_at"])
        moved = list(aggregate.hosts.all()) if aggregate.availability_zone != zone else []
        _check_zones(moved, BadRequest)
    _stamp_zones_now(moved)


def _set_zone(aggregate: Aggregate, zone: str | None) -> None:
    _check_zone_name(zone)
    aggregate.availability_zone = zone


def _check_zone_name(zone: str | None) -> None:
    if zone is not None and (not zone or ":" in zone or zone == zones.INTERNAL_ZONE):
        raise InvalidField(ZONE_KEY, f"It cannot be empty, contain a colon, or be {zones.INTERNAL_ZONE!r}.")


def _check_zones(mappings: Collection[HostMapping], refusal: type[CloudError]) -> None:
    """After a change: each host has one zone, and it is the zone that its servers asked for."""
    for mapping in mappings:
        zoned = Aggregate.objects.filter(hosts=mapping, availability_zone__isnull=False)
        named = sorted({str(zone) for zone in zoned.values_list(ZONE_KEY, flat=True)})
        if len(named) > 1:
            raise refusal(f"Host {mapping.name} cannot be in two availability zones: {', '.join(named)}.")
        zone = named[0] if named else zones.DEFAULT_ZONE.value
        holders = list(placement.consumers_on(str(mapping.uuid)))
        pinned = RequestSpec.objects.filter(pk__in=holders, availability_zone__isnull=False)
        if count := pinned.exclude(availability_zone=zone).count():
            raise refusal(
                f"Host {mapping.name} would move to zone {zone}, but {count} of its servers asked for "
                "the zone that it is in. Move or delete them first."
            )


def _stamp_zones_now(mappings: Collection[HostMapping]) -> None:
    for cell in {mapping.cell for mapping in mappings}:
        with suppress(DatabaseUnavailable):  # The cell's reconciler does it when the cell is back.
            stamp_zones(cell)


def _refuse_taken(name: str) -> None:
    if Aggregate.objects.filter(name=name).exists():
        raise Conflict(f"Aggregate {name} already exists.")
