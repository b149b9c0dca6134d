"""Where a request fits, and why it fits nowhere else."""

from cloudsite.core.errors import BadRequest
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from placement import policies
from placement.errors import SearchTooHard
from placement.solver.explain import Explanation, explain
from placement.solver.request import Request
from placement.solver.search import MAX_CANDIDATES, MAX_SECONDS, Found, search
from placement.store import names, snapshot

MOST_CANDIDATES = Option("placement_max_candidates", MAX_CANDIDATES, "The most candidates in one answer.")
SEARCH_SECONDS = Option(
    "placement_search_seconds", MAX_SECONDS, "How long one search for candidates may take."
)
MAX_GROUPS = 128


def find(caller: Caller, request: Request, limit: int | None = None) -> Found:
    caller.require(policies.LIST_CANDIDATES)
    check(request)
    cap, seconds = MOST_CANDIDATES.value, SEARCH_SECONDS.value
    found = search(snapshot.current(), request, limit=min(limit or cap, cap), seconds=seconds)
    if found.timed_out and not found.candidates:
        # An empty answer would say that nothing fits, which nobody knows.
        raise SearchTooHard(
            f"No candidate was found or ruled out in {seconds:g} seconds. "
            "Ask for fewer groups, or narrow them with traits or in_tree."
        )
    return found


def why(caller: Caller, request: Request) -> Explanation:
    caller.require(policies.LIST_CANDIDATES)
    check(request)
    return explain(snapshot.current(), request, seconds=SEARCH_SECONDS.value)


def check(request: Request) -> None:
    if len(request.groups) > MAX_GROUPS:
        raise SearchTooHard(f"A query may have at most {MAX_GROUPS} request groups.")
    if missing := names.unknown(names.RESOURCE_CLASS, request.totals):
        raise BadRequest(
            f"Invalid resource class in resources parameter: No such resource class {', '.join(missing)}."
        )
    if missing := names.unknown(names.TRAIT, request.trait_names):
        raise BadRequest(f"No such trait(s): {', '.join(missing)}.")
