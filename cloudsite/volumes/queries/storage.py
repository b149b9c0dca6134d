"""Back ends, for their operator."""

from django.db.models import Count, Sum

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.models import Backend, Volume


def every_backend(caller: Caller) -> list[Backend]:
    caller.require(policies.MANAGE_STORAGE)
    return list(Backend.objects.order_by("name"))


def get_backend(caller: Caller, name: str) -> Backend:
    """One that is not lost."""
    known = {each.name: each for each in every_backend(caller) if not each.lost}
    if name not in known:
        others = f" There are: {', '.join(known)}." if known else ""
        raise NotFound(f"There is no back end named {name[:63]!r}.{others}")
    return known[name]


def backend_usage(caller: Caller) -> dict[str, tuple[int, int]]:
    """By name, the number of volumes on each back end that has any, and their GiB."""
    caller.require(policies.MANAGE_STORAGE)
    sums = Volume.objects.values_list("backend__name").annotate(Count("pk"), Sum("size"))
    return {name: (count, size) for name, count, size in sums if name}
