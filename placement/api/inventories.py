"""A provider's inventories."""

from collections.abc import Mapping
from typing import Any

from cloudsite.core.errors import BadRequest, MethodNotAllowed
from cloudsite.core.http import ApiRequest, Response, Version, endpoint
from placement import policies, versions
from placement.actions import inventories as actions
from placement.api import schemas
from placement.api.base import PlacementView, canonical
from placement.queries import providers
from placement.solver.cloud import Stock
from placement.store.inventories import FIELDS

GENERATION = "resource_provider_generation"


class Inventories(PlacementView):
    """How much of each resource class a provider has."""

    @endpoint(policy=policies.LIST_INVENTORIES)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        provider = self.provider()
        return self.answer(_present_all(provider.stock, provider.generation), provider.changed_at)

    @endpoint(policy=policies.CREATE_INVENTORY, body=schemas.ADD_INVENTORY)
    def post(self, request: ApiRequest, uuid: str) -> Response:
        body = self.body(schemas.ADD_INVENTORY)
        uuid, name = canonical(uuid), body["resource_class"]
        stock = _stock(uuid, name, body, request.microversion, "create")
        generation = actions.add_inventory(request.caller, uuid, name, stock)
        path = f"resource_providers/{uuid}/inventories/{name}"
        return self.answer({**_present(stock), GENERATION: generation}, status=201, at=path)

    @endpoint(policy=policies.UPDATE_INVENTORIES, body=schemas.SET_INVENTORIES)
    def put(self, request: ApiRequest, uuid: str) -> Response:
        body = self.body(schemas.SET_INVENTORIES)
        stock = inventories_from(uuid, body, request.microversion)
        generation = actions.set_inventories(request.caller, canonical(uuid), stock, body[GENERATION])
        return self.answer(_present_all(stock, generation))

    @endpoint(
        policy=policies.DELETE_INVENTORIES, since=versions.DELETE_ALL_INVENTORIES, otherwise=MethodNotAllowed
    )
    def delete(self, request: ApiRequest, uuid: str) -> None:
        actions.delete_inventories(request.caller, canonical(uuid))


class Inventory(PlacementView):
    """How much of one resource class a provider has."""

    @endpoint(policy=policies.SHOW_INVENTORY)
    def get(self, request: ApiRequest, uuid: str, resource_class: str) -> Response:
        provider, stock = providers.inventory(request.caller, canonical(uuid), resource_class)
        return self.answer({**_present(stock), GENERATION: provider.generation}, provider.changed_at)

    @endpoint(policy=policies.UPDATE_INVENTORIES, body=schemas.UPDATE_INVENTORY)
    def put(self, request: ApiRequest, uuid: str, resource_class: str) -> Response:
        body = self.body(schemas.UPDATE_INVENTORY)
        uuid = canonical(uuid)
        stock = _stock(uuid, resource_class, body, request.microversion, "update")
        generation = actions.update_inventory(request.caller, uuid, resource_class, stock, body[GENERATION])
        return self.answer({**_present(stock), GENERATION: generation})

    @endpoint(policy=policies.DELETE_INVENTORIES)
    def delete(self, request: ApiRequest, uuid: str, resource_class: str) -> None:
        actions.delete_inventory(request.caller, canonical(uuid), resource_class)


def inventories_from(uuid: str, body: Mapping[str, Any], version: Version) -> dict[str, Stock]:
    return {name: _stock(uuid, name, given, version, "update") for name, given in body["inventories"].items()}


def _stock(uuid: str, name: str, given: Mapping[str, Any], version: Version, verb: str) -> Stock:
    stock = Stock(**{field: given[field] for field in FIELDS if field in given})
    may_be_empty = version >= versions.FULLY_RESERVED
    if stock.reserved > stock.total or not (stock.capacity or may_be_empty):
        raise BadRequest(
            f"Unable to {verb} inventory for resource provider {uuid}: Invalid inventory for '{name}'. "
            f"The reserved value is greater than {'' if may_be_empty else 'or equal to '}total."
        )
    return stock


def _present(stock: Stock) -> dict[str, Any]:
    shown = {field: getattr(stock, field) for field in FIELDS}
    return {**shown, "allocation_ratio": float(stock.allocation_ratio)}


def _present_all(stock: Mapping[str, Stock], generation: int) -> dict[str, Any]:
    return {GENERATION: generation, "inventories": {name: _present(each) for name, each in stock.items()}}
