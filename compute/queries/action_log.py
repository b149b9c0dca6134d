"""A server's actions, newest first."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Marker, Paging, window
from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller, Policy
from compute.models import Action
from compute.policies import servers as policies
from compute.queries import servers
from compute.queries.markers import unknown_record

_MARKER = Marker("request_id", unknown_record)


def page(
    caller: Caller,
    server_id: str,
    *,
    deleted_too: bool = True,
    conditions: Sequence[Q] = (),
    marker: str | None = None,
    limit: int | None = None,
) -> list[Action]:
    """`marker` is a request id."""
    actions = _of_server(caller, server_id, policies.LIST_ACTIONS, deleted_too)
    paging = Paging(limit, marker or None, [SortKey("id", descending=True)])
    return list(window(actions.filter(*conditions), paging, markers=actions, marker=_MARKER))


def find(caller: Caller, server_id: str, request_id: str, *, deleted_too: bool = True) -> Action:
    """With its `events` fetched."""
    actions = _of_server(caller, server_id, policies.SHOW_ACTION, deleted_too)
    named = actions.filter(request_id=request_id).select_related("server").prefetch_related("events")
    if action := named.first():
        return action
    raise NotFound(f"Action {request_id[:64]} not found")


def _of_server(caller: Caller, server_id: str, policy: Policy, deleted_too: bool) -> QuerySet[Action]:
    cell = servers.locate(caller, server_id, policy).cell
    server = servers.get(caller, server_id, policy, deleted_too=deleted_too)
    return Action.objects.using(cell).filter(server_id=server.uuid).order_by("-pk")


def timeline(caller: Caller, server_id: str, limit: int) -> list[Action]:
    """The newest, with their `events` fetched."""
    actions = _of_server(caller, server_id, policies.SHOW_ACTION, deleted_too=True)
    return list(actions.prefetch_related("events")[:limit])
