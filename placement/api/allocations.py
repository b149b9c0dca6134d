"""Allocations, their sums by provider and by project, and the reshaper."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import ApiRequest, Response, Version, endpoint
from cloudsite.core.values import looks_like_uuid
from placement import policies, versions
from placement.actions import allocations as actions
from placement.api import schemas
from placement.api.base import PlacementView, canonical, check_query, distinct_uuids
from placement.api.inventories import GENERATION, inventories_from
from placement.claims import ANY_GENERATION, Claim, Owner
from placement.queries import allocations

UNTYPED = "unknown"
ALL_TYPES = "all"


class Allocations(PlacementView):
    """Several consumers' allocations, written all or not at all."""

    @endpoint(
        policy=policies.MANAGE_ALLOCATIONS, since=versions.MANY_CONSUMERS, body=schemas.SET_MANY_ALLOCATIONS
    )
    def post(self, request: ApiRequest) -> None:
        claims = _claims(self.body(schemas.SET_MANY_ALLOCATIONS), request.microversion)
        actions.set_many_allocations(request.caller, claims)


class ConsumerAllocations(PlacementView):
    """All that one consumer holds."""

    @endpoint(policy=policies.LIST_ALLOCATIONS)
    def get(self, request: ApiRequest, consumer_uuid: str) -> Response:
        held = allocations.of_consumer(request.caller, canonical(consumer_uuid))
        shown: dict[str, Any] = {
            "allocations": {
                uuid: {"generation": held.provider_generations[uuid], "resources": resources}
                for uuid, resources in held.allocations.items()
            }
        }
        owner, version = held.owner or Owner.incomplete(), request.microversion
        if held.allocations and version >= versions.ALLOCATIONS_BY_PROVIDER:
            shown |= {"project_id": owner.project_id, "user_id": owner.user_id}
            if version >= versions.CONSUMER_GENERATIONS:
                shown["consumer_generation"] = held.generation
            if version >= versions.CONSUMER_TYPES:
                shown["consumer_type"] = owner.consumer_type or UNTYPED
        return self.answer(shown)

    @endpoint(policy=policies.UPDATE_ALLOCATIONS, deferred=True, body=schemas.SET_ALLOCATIONS)
    def put(self, request: ApiRequest, consumer_uuid: str) -> None:
        if not looks_like_uuid(consumer_uuid):
            raise BadRequest(f"Malformed consumer_uuid: {consumer_uuid}")
        body = self.body(schemas.SET_ALLOCATIONS)
        actions.set_allocations(request.caller, _claim(canonical(consumer_uuid), body, request.microversion))

    @endpoint(policy=policies.DELETE_ALLOCATIONS)
    def delete(self, request: ApiRequest, consumer_uuid: str) -> None:
        actions.delete_allocations(request.caller, canonical(consumer_uuid))


class ProviderAllocations(PlacementView):
    """What each consumer holds of one provider."""

    @endpoint(policy=policies.LIST_PROVIDER_ALLOCATIONS)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        generation, shares = allocations.on_provider(request.caller, canonical(uuid))
        shown: dict[str, dict[str, Any]] = {
            name: {"resources": each.resources} for name, each in shares.items()
        }
        if request.microversion >= versions.CONSUMER_GENERATIONS:
            for name, share in shares.items():
                shown[name]["consumer_generation"] = share.consumer_generation
        return self.answer({"allocations": shown, GENERATION: generation})


class Reshaper(PlacementView):
    """Move inventories between providers, and their allocations with them."""

    @endpoint(policy=policies.RESHAPE, since=versions.RESHAPER, body=schemas.RESHAPE)
    def post(self, request: ApiRequest) -> None:
        body, version = self.body(schemas.RESHAPE), request.microversion
        shapes = {
            uuid: actions.Reshaped(inventories_from(uuid, given, version), given[GENERATION])
            for uuid, given in _by_uuid(body["inventories"], "inventories").items()
        }
        actions.reshape(request.caller, shapes, _claims(body["allocations"], version))


def _by_uuid(given: Mapping[str, Any], field: str) -> dict[str, Any]:
    return dict(zip(distinct_uuids(given, field), given.values(), strict=True))


def _claims(given: Mapping[str, Any], version: Version) -> list[Claim]:
    return [_claim(consumer, body, version) for consumer, body in _by_uuid(given, "consumers").items()]


def _claim(consumer: str, body: Mapping[str, Any], version: Version) -> Claim:
    given = body["allocations"]
    if version >= versions.ALLOCATIONS_BY_PROVIDER:
        shares = _by_uuid(given, "allocations")
    else:
        uuids = distinct_uuids((share["resource_provider"]["uuid"] for share in given), "allocations")
        shares = dict(zip(uuids, given, strict=True))
    if version >= versions.ALLOCATION_OWNER:
        owner = Owner(body["project_id"], body["user_id"], body.get("consumer_type"))
    else:
        owner = Owner.incomplete()
    wanted = {uuid: share["resources"] for uuid, share in shares.items()}
    return Claim(consumer, wanted, owner, body.get("consumer_generation", ANY_GENERATION))


class ProviderUsages(PlacementView):
    """How much of each of a provider's inventories is claimed."""

    @endpoint(policy=policies.PROVIDER_USAGES)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        provider = self.provider()
        usages = {name: stock.used for name, stock in provider.stock.items()}
        return self.answer({GENERATION: provider.generation, "usages": usages}, provider.changed_at)


class ProjectUsages(PlacementView):
    """How much the consumers of the project in `?project_id=` hold."""

    @classmethod
    def link_query(cls, project_id: str | None) -> str | None:
        return project_id and f"project_id={project_id}"

    @endpoint(policy=policies.PROJECT_USAGES, deferred=True, since=versions.PROJECT_USAGES)
    def get(self, request: ApiRequest) -> Response:
        check_query(request, schemas.USAGE_FILTERS)
        query = request.query
        by_type = allocations.of_project(request.caller, str(query["project_id"]), query.get("user_id"))
        if request.microversion < versions.CONSUMER_TYPES:
            return self.answer({"usages": _sum(usage.resources for usage in by_type.values())})
        usages = {
            kind or UNTYPED: {**usage.resources, "consumer_count": usage.consumers}
            for kind, usage in by_type.items()
        }
        wanted = query.get("consumer_type")
        if wanted == ALL_TYPES and usages:
            usages = {ALL_TYPES: _sum(usages.values())}
        return self.answer(
            {"usages": {kind: each for kind, each in usages.items() if wanted in (None, kind)}}
        )


def _sum(amounts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, amounts), Counter[str]()))
