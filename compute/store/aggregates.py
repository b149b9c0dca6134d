"""Write aggregates, and the zones that they give to hosts and servers.

An aggregate and its mirror in Placement change in one transaction. Changes take turns under one lock,
which is what keeps a host from joining two zones at once.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from cloudsite.core.db import DatabaseUnavailable, using_cell
from cloudsite.core.errors import BadRequest, CloudError, Conflict, InvalidField, NotFound
from compute.models import Aggregate, HostMapping, RequestSpec, Server
from compute.states import State
from compute.store import zones
from compute.store.hosts import identified_by
from compute.store.inventory_lock import changing_inventory
from placement import service as placement

ZONE_KEY = "availability_zone"


def load(identifier: str) -> Aggregate:
    """By number or by UUID."""
    aggregate = with_hosts().filter(identified_by(identifier, "uuid")).first()
    if aggregate is None:
        raise NotFound(f"Aggregate {identifier[:64]} could not be found.")
    return aggregate


def with_hosts() -> QuerySet[Aggregate]:
    return Aggregate.objects.prefetch_related(Prefetch("hosts", HostMapping.objects.order_by("name")))


def create(name: str, zone: str | None) -> Aggregate:
    _check_zone_name(zone)
    with changing_inventory():
        _refuse_taken(name)
        return Aggregate.objects.create(name=name, availability_zone=zone)


def delete(identifier: str) -> None:
    with changing_inventory():
        aggregate = load(identifier)
        if aggregate.hosts.all():
            raise BadRequest(f"Aggregate {aggregate.name} is not empty. Remove its hosts first.")
        aggregate.delete()


@contextmanager
def changing(identifier: str) -> Iterator[Aggregate]:
    """A transaction that loads the aggregate under the lock, and saves it as the block leaves it."""
    with changing_inventory():
        aggregate = load(identifier)
        zone = aggregate.availability_zone
        yield aggregate
        aggregate.updated_at = timezone.now()
        aggregate.save(update_fields=["name", "availability_zone", "metadata", "updated_at"])
        moved = list(aggregate.hosts.all()) if aggregate.availability_zone != zone else []
        _check_zones(moved, BadRequest)
    copy_zones_of(moved)


def set_zone(aggregate: Aggregate, zone: str | None) -> None:
    _check_zone_name(zone)
    aggregate.availability_zone = zone


def rename(aggregate: Aggregate, name: str) -> None:
    if name != aggregate.name:
        _refuse_taken(name)
        aggregate.name = name


def add_host(aggregate: Aggregate, mapping: HostMapping) -> None:
    """While `changing` it. Afterwards, call `copy_zones_of` the host. So too for `remove_host`."""
    if mapping in aggregate.hosts.all():
        raise Conflict(f"Aggregate {aggregate.pk} already has host {mapping.name}.")
    aggregate.hosts.add(mapping)
    _check_zones([mapping], Conflict)
    placement.change_aggregates(str(mapping.uuid), add=[str(aggregate.uuid)])


def remove_host(aggregate: Aggregate, mapping: HostMapping) -> None:
    if mapping not in aggregate.hosts.all():
        raise NotFound(f"Aggregate {aggregate.pk} has no host {mapping.name}.")
    aggregate.hosts.remove(mapping)
    _check_zones([mapping], Conflict)
    placement.change_aggregates(str(mapping.uuid), remove=[str(aggregate.uuid)])


def copy_zones(cell: str) -> zones.Zones:
    """Copy each host's zone to its servers' rows, for filters and sorting. Returns what it copied."""
    copied = zones.zones_of_hosts(cell=cell)
    placed: dict[str, list[str]] = {}
    for host, zone in copied.items():
        placed.setdefault(zone, []).append(host)
    with using_cell(cell):
        elsewhere = servers = Server.objects.exclude(state=State.DELETED).exclude(host=None)
        for zone, names in placed.items():
            servers.filter(host__in=names).exclude(availability_zone=zone).update(availability_zone=zone)
            elsewhere = elsewhere.exclude(host__in=names)
        default = zones.DEFAULT_ZONE.value
        elsewhere.exclude(availability_zone=default).update(availability_zone=default)
    return copied


def copy_zones_of(mappings: Collection[HostMapping]) -> None:
    for cell in {mapping.cell for mapping in mappings}:
        with suppress(DatabaseUnavailable):  # The cell's reconciler does it when the cell is back.
            copy_zones(cell)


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


def _refuse_taken(name: str) -> None:
    if Aggregate.objects.filter(name=name).exists():
        raise Conflict(f"Aggregate {name} already exists.")
