"""Flavors, narrowed to the public ones and those granted to the caller's project."""

from dataclasses import dataclass

from django.db import models
from django.db.models import Q, QuerySet

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Marker, Paging, window
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from compute.models import Flavor, FlavorAccess
from compute.policies import flavors as policies
from compute.queries.markers import unknown_name
from compute.store.flavors import projects_granted

BY_FLAVOR_ID = SortKey("flavorid")
_MARKER = Marker("flavorid", unknown_name)
_BY_ID = Prepared(lambda: Flavor.objects.filter(flavorid=Param("flavorid", models.CharField())))


@dataclass(frozen=True)
class FlavorSearch:
    is_public: bool | None = True
    """Only those who see all can ask for anything else; None is every flavor."""
    min_ram: int = 0
    min_disk: int = 0
    sort: SortKey = BY_FLAVOR_ID
    marker: str | None = None
    limit: int | None = None


def find(caller: Caller, flavorid: str) -> Flavor:
    flavor = _BY_ID.first(flavorid=flavorid)
    if flavor is None or not (
        flavor.is_public or caller.may(policies.SEE_ALL) or _is_granted(caller, flavor)
    ):
        raise NotFound(f"Flavor {flavorid[:255]} could not be found.")
    return flavor


def search(caller: Caller, wanted: FlavorSearch) -> list[Flavor]:
    sees_all = caller.may(policies.SEE_ALL)
    rows = _visible(caller, wanted.is_public if sees_all else True)
    rows = rows.filter(memory_mb__gte=wanted.min_ram, root_gb__gte=wanted.min_disk)
    markers = rows if wanted.marker is None else _visible(caller, None if sees_all else True)
    paging = Paging(wanted.limit, wanted.marker, [wanted.sort])
    return list(window(rows, paging, markers=markers, marker=_MARKER))


def extra_specs(caller: Caller, flavorid: str) -> dict[str, str]:
    caller.require(policies.LIST_SPECS)
    return dict(find(caller, flavorid).extra_specs)


def extra_spec(caller: Caller, flavorid: str, key: str) -> str:
    caller.require(policies.SHOW_SPEC)
    specs = find(caller, flavorid).extra_specs
    if key not in specs:
        raise NotFound(f"Flavor {flavorid} has no extra specs with key {key[:255]}.")
    return str(specs[key])


def access_list(caller: Caller, flavorid: str) -> list[str]:
    caller.require(policies.LIST_ACCESS)
    flavor = find(caller, flavorid)
    if flavor.is_public:
        raise NotFound("Access list not available for public flavors.")
    return projects_granted(flavor)


def _is_granted(caller: Caller, flavor: Flavor) -> bool:
    return flavor.access.filter(project_id=caller.project_id or "").exists()


def _visible(caller: Caller, is_public: bool | None) -> QuerySet[Flavor]:
    if is_public is None:
        return Flavor.objects.all()
    if not is_public:
        return Flavor.objects.filter(is_public=False)
    granted = FlavorAccess.objects.filter(project_id=caller.project_id or "").values("flavor")
    return Flavor.objects.filter(Q(is_public=True) | Q(pk__in=granted))
