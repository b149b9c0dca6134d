"""The version document, and resource providers."""

import uuid as uuids
from typing import Any

import orjson

from cloudsite.core.http import ApiRequest, Response, endpoint
from placement import policies, versions
from placement.actions import providers as actions
from placement.api import filters, schemas
from placement.api.base import PlacementView, canonical, check_query, fragment
from placement.queries import providers
from placement.solver import cloud
from placement.store.providers import Keep, Saved

_PARTS = {
    "inventories": versions.BASE,
    "usages": versions.BASE,
    "aggregates": versions.AGGREGATES,
    "traits": versions.TRAITS,
    "allocations": versions.ALLOCATIONS_LINK,
}


class Root(PlacementView):
    """The range of microversions."""

    public = True

    def get(self, request: ApiRequest) -> Response:
        version = {
            "id": "v1.0",
            "min_version": str(versions.VERSIONS.minimum),
            "max_version": str(versions.VERSIONS.maximum),
            "status": "CURRENT",
            "links": [{"rel": "self", "href": ""}],
        }
        return self.answer({"versions": [version]})


class _Presenter:
    def __init__(self, view: PlacementView) -> None:
        version = view.request.microversion
        self.base = view.href("resource_providers/")
        self.parts = [(part, f"/{part}") for part, since in _PARTS.items() if version >= since]
        self.parts.insert(0, ("self", ""))
        self.in_trees = version >= versions.PROVIDER_TREES
        self._form = f"{self.base} {len(self.parts)} {self.in_trees}"

    def rendered(self, provider: cloud.Provider, tree: cloud.Tree) -> orjson.Fragment:
        key = self._form, provider.id
        if (shown := tree.shown.get(key)) is None:
            shown = tree.shown[key] = fragment(self(provider, tree.root.uuid))
        return shown

    def __call__(self, provider: cloud.Provider | Saved, root: str) -> dict[str, Any]:
        href = self.base + provider.uuid
        shown = {
            "uuid": provider.uuid,
            "name": provider.name,
            "generation": provider.generation,
            "links": [{"rel": part, "href": href + path} for part, path in self.parts],
        }
        if self.in_trees:
            shown["parent_provider_uuid"] = provider.parent
            shown["root_provider_uuid"] = root
        return shown


class Providers(PlacementView):
    """Things that have resources to give: hosts, their devices, shared storage."""

    @endpoint(policy=policies.LIST_PROVIDERS, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        check_query(request, schemas.PROVIDER_FILTERS)
        query = request.query
        group = filters.group_from(query, request.microversion)
        wanted = providers.Wanted(group, query.get("name"), canonical(query.get("uuid", "")) or None)
        found = providers.matching(request.caller, wanted)
        present = _Presenter(self)
        return self.answer(
            {"resource_providers": [present.rendered(provider, tree) for provider, tree in found]},
            max((provider.changed_at for provider, _ in found), default=None),
        )

    @endpoint(policy=policies.CREATE_PROVIDER, body=schemas.CREATE_PROVIDER)
    def post(self, request: ApiRequest) -> Response:
        body = self.body(schemas.CREATE_PROVIDER)
        uuid = canonical(body.get("uuid") or str(uuids.uuid4()))
        saved = actions.create_provider(request.caller, uuid, body["name"], _parent(body))
        path = f"resource_providers/{uuid}"
        if request.microversion >= versions.CREATE_RETURNS_PROVIDER:
            return self.answer(_Presenter(self)(saved, saved.root), at=path)
        return Response(status=201, headers=self.location(path))


class Provider(PlacementView):
    """One resource provider."""

    @endpoint(policy=policies.SHOW_PROVIDER)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        provider, tree = providers.with_tree(request.caller, canonical(uuid))
        return self.answer(_Presenter(self)(provider, tree.root.uuid), provider.changed_at)

    @endpoint(policy=policies.UPDATE_PROVIDER, body=schemas.UPDATE_PROVIDER)
    def put(self, request: ApiRequest, uuid: str) -> Response:
        body = self.body(schemas.UPDATE_PROVIDER)
        saved = actions.update_provider(
            request.caller,
            canonical(uuid),
            body["name"],
            _parent(body) if "parent_provider_uuid" in body else Keep.PARENT,
            may_reparent=request.microversion >= versions.REPARENTING,
        )
        return self.answer(_Presenter(self)(saved, saved.root))

    @endpoint(policy=policies.DELETE_PROVIDER)
    def delete(self, request: ApiRequest, uuid: str) -> None:
        actions.delete_provider(request.caller, canonical(uuid))


def _parent(body: dict[str, Any]) -> str | None:
    return canonical(body.get("parent_provider_uuid") or "") or None
