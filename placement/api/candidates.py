"""Allocation candidates, and the explanation of a search."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import orjson

from cloudsite.core.http import ApiRequest, NativeView, Response, Version, endpoint, route
from placement import policies, versions
from placement.api import filters, schemas
from placement.api.base import PlacementView, check_query, fragment
from placement.queries import candidates
from placement.solver.cloud import Provider, Tree
from placement.solver.request import Request
from placement.solver.search import Candidate, Found

_QUERIES_REMEMBERED = 128
_parsed: dict[tuple[str, Version], tuple[Request, int | None]] = {}

TRUNCATED = "X-Cloudsite-Truncated"
"""Says that the cloud, and not the caller's limit, cut the list short: by `time` or by `count`."""


class Candidates(PlacementView):
    """The ways in which a request could be served, such as `?resources=VCPU:2,MEMORY_MB:4096`."""

    @classmethod
    def link_query(cls, project_id: str | None) -> str | None:
        return "resources=VCPU:1&limit=10"

    @endpoint(policy=policies.LIST_CANDIDATES, deferred=True, since=versions.CANDIDATES)
    def get(self, request: ApiRequest) -> Response:
        version = request.microversion
        asked, limit = _parse(request)
        found = candidates.find(request.caller, asked, limit)
        response = self.answer(
            {
                "allocation_requests": _present_requests(found.candidates, version),
                "provider_summaries": _present_summaries(found, asked.totals, version),
            }
        )
        if found.timed_out:
            response[TRUNCATED] = "time"
        elif len(found.candidates) == candidates.MOST_CANDIDATES.value != limit:
            response[TRUNCATED] = "count"
        return response


class Explanation(NativeView):
    """Why hosts do not fit. Takes the query of `/placement/allocation_candidates` at its newest."""

    @classmethod
    def link_query(cls, project_id: str | None) -> str | None:
        return "resources=VCPU:1"

    @endpoint(policy=policies.LIST_CANDIDATES, deferred=True)
    def get(self, request: ApiRequest) -> Response:
        newest = versions.VERSIONS.newest
        check_query(request, schemas.CANDIDATE_FILTERS, newest)
        why = candidates.why(request.caller, filters.request_from(request.query, newest))
        return Response({"explanation": {"summary": why.summary, **asdict(why)}})


def _parse(request: ApiRequest) -> tuple[Request, int | None]:
    """A scheduler sends the same few queries, and checking one takes longer than a short search."""
    key = request.META.get("QUERY_STRING", ""), request.microversion
    if (parsed := _parsed.get(key)) is None:
        check_query(request, schemas.CANDIDATE_FILTERS)
        asked = filters.request_from(request.query, request.microversion)
        if len(_parsed) >= _QUERIES_REMEMBERED:
            _parsed.clear()
        parsed = _parsed[key] = asked, int(request.query.getlist("limit", ["0"])[0]) or None
    return parsed


def _present_requests(found: list[Candidate], version: Version) -> list[dict[str, Any]]:
    if version < versions.ALLOCATIONS_BY_PROVIDER:
        return [
            {
                "allocations": [
                    {"resource_provider": {"uuid": u}, "resources": r} for u, r in c.allocations.items()
                ]
            }
            for c in found
        ]
    shown: list[dict[str, Any]] = [
        {"allocations": {uuid: {"resources": asked} for uuid, asked in each.allocations.items()}}
        for each in found
    ]
    if version >= versions.MAPPINGS:
        for request, candidate in zip(shown, found, strict=True):
            request["mappings"] = candidate.mappings
    return shown


def _present_summaries(found: Found, classes: Collection[str], version: Version) -> dict[str, Any]:
    """The providers that the candidates use and, once candidates can span trees, their relatives."""
    tree_of = found.cloud.tree_of
    used = {uuid: tree_of[uuid] for each in found.candidates for uuid in each.allocations}
    if version >= versions.NESTED_CANDIDATES:
        summaries: dict[str, Any] = {}
        for tree in dict.fromkeys(used.values()):
            summaries.update(tree.shown.get("summaries") or _render_summaries(tree))
        return summaries
    keys = ["resources", "traits"] if version >= versions.CANDIDATES_BY_TRAIT else ["resources"]
    whole = {uuid: _summary(tree.members[uuid], tree) for uuid, tree in used.items()}
    summaries = {uuid: {key: summary[key] for key in keys} for uuid, summary in whole.items()}
    if version < versions.FULL_SUMMARIES:
        for summary in summaries.values():
            summary["resources"] = {
                name: each for name, each in summary["resources"].items() if name in classes
            }
    return summaries


def _render_summaries(tree: Tree) -> dict[str, orjson.Fragment]:
    rendered = {uuid: fragment(_summary(provider, tree)) for uuid, provider in tree.members.items()}
    tree.shown["summaries"] = rendered
    return rendered


def _summary(provider: Provider, tree: Tree) -> dict[str, Any]:
    return {
        "resources": {name: {"capacity": s.capacity, "used": s.used} for name, s in provider.stock.items()},
        "traits": sorted(provider.traits),
        "parent_provider_uuid": provider.parent,
        "root_provider_uuid": tree.root.uuid,
    }


# Under /cloudsite/v1/. Placement's own routes are in urls.py.
urlpatterns = [route("placement/explanation", Explanation)]
