"""Availability zones. A host is in the zone that its aggregates name, or else in the default one."""

from collections.abc import Collection

from django.db import models

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import BadRequest
from cloudsite.core.options import Option
from compute.models import Aggregate, HostMapping
from placement.service import Filter

DEFAULT_ZONE = Option("default_zone", "nova", "The availability zone of hosts that no aggregate places.")
INTERNAL_ZONE = "internal"
"""Where the API shows the control plane's own processes."""


class Zones(dict[str, str]):
    """Each host's zone, by the host's name."""

    def __missing__(self, host: str) -> str:
        return DEFAULT_ZONE.value


def zones_of_hosts(hosts: Collection[str] | None = None, *, cell: str | None = None) -> Zones:
    """For these hosts, for one cell's or for all, in one query."""
    rows = Aggregate.hosts.through.objects.filter(aggregate__availability_zone__isnull=False)
    if hosts is not None:
        rows = rows.filter(hostmapping__name__in=hosts)
    if cell is not None:
        rows = rows.filter(hostmapping__cell=cell)
    placed = rows.values_list("hostmapping__name", "aggregate__availability_zone")
    return Zones({host: str(zone) for host, zone in placed})


_ZONE_OF = Prepared(
    lambda: Aggregate.objects.filter(
        hosts__name=Param("host", models.CharField()), availability_zone__isnull=False
    ).values_list("availability_zone", flat=True)
)


def zone_of(host: str) -> str:
    return _ZONE_OF.first(host=host) or DEFAULT_ZONE.value


def zone_filter(zone: str) -> Filter:
    """The `member_of` condition that keeps a search in one zone."""
    zoned = Aggregate.objects.filter(availability_zone__isnull=False).values_list("uuid", "availability_zone")
    if zone == DEFAULT_ZONE.value:
        return Filter.of(forbidden=[str(uuid) for uuid, name in zoned if name != zone])
    # An empty choice, which no host meets, if the zone has gone since the server asked for it.
    return Filter((frozenset(str(uuid) for uuid, name in zoned if name == zone),))


def require_zone(zone: str) -> None:
    """Refuse a zone that a user names and that has no host."""
    members = HostMapping.objects.filter(aggregates__availability_zone=zone)
    if zone != DEFAULT_ZONE.value and not members.exists():
        raise BadRequest("The requested availability zone is not available")
