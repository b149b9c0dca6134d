"""How much is in use, by provider and by project."""

from collections import Counter
from collections.abc import Iterable

from cloudsite.core.http import ApiRequest, Response, endpoint
from placement import policies, versions
from placement.api import schemas
from placement.api.allocations import UNTYPED
from placement.api.base import PlacementView, canonical, check_query
from placement.api.inventories import GENERATION
from placement.queries import allocations, providers

ALL_TYPES = "all"


class ProviderUsages(PlacementView):
    """How much of each of a provider's inventories is claimed."""

    @endpoint(policy=policies.PROVIDER_USAGES)
    def get(self, request: ApiRequest, uuid: str) -> Response:
        provider = providers.get(request.caller, canonical(uuid), policies.PROVIDER_USAGES)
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
        query = request.query.dict()
        by_type = allocations.of_project(
            request.caller, str(query["project_id"]), request.query.get("user_id")
        )
        if request.microversion < versions.CONSUMER_TYPES:
            return self.answer({"usages": _sum(usage.resources for usage in by_type.values())})
        usages = {
            kind or UNTYPED: {**usage.resources, "consumer_count": usage.consumers}
            for kind, usage in by_type.items()
        }
        wanted = request.query.get("consumer_type")
        if wanted == ALL_TYPES and usages:
            usages = {ALL_TYPES: _sum(usages.values())}
        return self.answer(
            {"usages": {kind: each for kind, each in usages.items() if wanted in (None, kind)}}
        )


def _sum(amounts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, amounts), Counter[str]()))
