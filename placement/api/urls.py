from django.urls import include, path

from cloudsite.core.http import fallback, route
from placement.api import allocations, candidates, inventories, labels, names, providers
from placement.api.base import PLACEMENT, PREFIX

_PROVIDER = "resource_providers/{uuid}"

_routes = [
    route("allocations/{consumer_uuid}", allocations.ConsumerAllocations),
    route("allocation_candidates", candidates.Candidates),
    route("allocations", allocations.Allocations),
    route("resource_providers", providers.Providers),
    route(_PROVIDER, providers.Provider),
    route(f"{_PROVIDER}/inventories", inventories.Inventories),
    route(f"{_PROVIDER}/inventories/{{resource_class}}", inventories.Inventory),
    route(f"{_PROVIDER}/usages", allocations.ProviderUsages),
    route(f"{_PROVIDER}/aggregates", labels.ProviderAggregates),
    route(f"{_PROVIDER}/traits", labels.ProviderTraits),
    route(f"{_PROVIDER}/allocations", allocations.ProviderAllocations),
    route("resource_classes", names.ResourceClasses),
    route("resource_classes/{name}", names.ResourceClass),
    route("traits", names.Traits),
    route("traits/{name}", names.Trait),
    route("usages", allocations.ProjectUsages),
    route("reshaper", allocations.Reshaper),
]

urlpatterns = [
    path(f"{PREFIX}/", include(_routes)),
    route(PREFIX, providers.Root),
    fallback(PREFIX, PLACEMENT),
]
