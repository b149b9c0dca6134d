"""Back ends, as the volume API shows them: as zones to anyone, and as pools and services to an admin."""

from collections.abc import Mapping

from django.db.models import Count, Sum

from cloudsite.core.policy import Caller, Policy
from cloudsite.volumes.errors import Missing
from cloudsite.volumes.models import Backend, Snapshot, Volume
from cloudsite.volumes.store.backends import capabilities


def zones() -> dict[str, bool]:
    """Whether each takes new volumes."""
    found: dict[str, bool] = {}
    for zone, disabled, problem in Backend.objects.order_by("zone").values_list(
        "zone", "disabled", "problem"
    ):
        found[zone] = found.get(zone, False) or not (disabled or problem)
    return found


def search(caller: Caller, policy: Policy, *wanted: Mapping[str, str]) -> list[Backend]:
    """Those that have all of these capabilities."""
    caller.require(policy)
    found = Backend.objects.order_by("name")
    return [each for each in found if all(part.items() <= capabilities(each).items() for part in wanted)]


def get(caller: Caller, policy: Policy, name: str) -> Backend:
    caller.require(policy)
    if (found := Backend.objects.filter(name=name).first()) is None:
        raise Missing("Back end", name)
    return found


def holdings(backend: Backend) -> list[tuple[int, int]]:
    """The count and the GiB of its volumes, and then of its snapshots."""
    kinds = Volume.objects.filter(backend=backend), Snapshot.objects.filter(volume__backend=backend)
    totals = (rows.aggregate(count=Count("pk"), size=Sum("size", default=0)) for rows in kinds)
    return [(each["count"], each["size"]) for each in totals]
