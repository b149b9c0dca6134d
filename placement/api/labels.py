"""A provider's traits and aggregates."""

from collections.abc import Iterable
from typing import Any

from cloudsite.core.http import ApiRequest, Response, endpoint
from placement import policies, versions
from placement.actions import labels as actions
from placement.api import schemas
from placement.api.base import PlacementView, canonical, distinct_uuids
from placement.api.inventories import GENERATION


class ProviderTraits(PlacementView):
    """The qualities that a provider has."""

    @endpoint(policy=policies.LIST_PROVIDER_TRAITS, since=versions.TRAITS)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        provider = self.provider()
        shown = {"traits": sorted(provider.traits), GENERATION: provider.generation}
        return self.answer(shown, provider.changed_at)

    @endpoint(policy=policies.UPDATE_PROVIDER_TRAITS, since=versions.TRAITS, body=schemas.SET_TRAITS)
    def put(self, request: ApiRequest, uuid: str) -> Response:
        body = self.body(schemas.SET_TRAITS)
        traits = sorted(set(body["traits"]))
        generation = actions.set_traits(request.caller, canonical(uuid), traits, body[GENERATION])
        return self.answer({"traits": traits, GENERATION: generation})

    @endpoint(policy=policies.DELETE_PROVIDER_TRAITS, since=versions.TRAITS)
    def delete(self, request: ApiRequest, uuid: str) -> None:
        actions.delete_traits(request.caller, canonical(uuid))


class ProviderAggregates(PlacementView):
    """The groups that a provider is in."""

    @endpoint(policy=policies.LIST_AGGREGATES, since=versions.AGGREGATES)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        provider = self.provider()
        shown = self._present(sorted(provider.aggregates), provider.generation)
        return self.answer(shown, provider.changed_at)

    @endpoint(policy=policies.UPDATE_AGGREGATES, since=versions.AGGREGATES, body=schemas.SET_AGGREGATES)
    def put(self, request: ApiRequest, uuid: str) -> Response:
        body = self.body(schemas.SET_AGGREGATES)
        if request.microversion < versions.AGGREGATE_GENERATIONS:
            body = {"aggregates": body, GENERATION: None}
        aggregates = distinct_uuids(body["aggregates"], "aggregates")
        generation = actions.set_aggregates(request.caller, canonical(uuid), aggregates, body[GENERATION])
        return self.answer(self._present(aggregates, generation))

    def _present(self, aggregates: Iterable[str], generation: int) -> dict[str, Any]:
        if self.request.microversion < versions.AGGREGATE_GENERATIONS:
            return {"aggregates": aggregates}
        return {"aggregates": aggregates, GENERATION: generation}
