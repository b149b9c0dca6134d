"""`os-instance-actions`: what was done to a server."""

from cloudsite.core.db.pages import Page
from cloudsite.core.http import ApiRequest, Pager, Response, endpoint, next_link, route
from cloudsite.core.values import precise_time
from compute import versions
from compute.api.server_bodies import Body, host_id
from compute.api.server_searches import changes
from compute.api.service import ComputeView, refuse_unknown_parameters, server_owner
from compute.models import Action, ActionEvent
from compute.policies import servers as policies
from compute.queries import action_log

_PAGER = Pager(next_link("links"))


class Actions(ComputeView):
    row_keys = ("request_id",)

    @endpoint(policy=policies.LIST_ACTIONS, deferred=True)
    def get(self, request: ApiRequest, server_id: str) -> Response:
        """List a server's actions."""
        version = request.microversion
        deleted_too = version >= versions.DELETED_SERVER_ACTIONS
        if version < versions.ACTION_PAGING:
            actions = action_log.page(request.caller, server_id, deleted_too=deleted_too)
            return Response({"instanceActions": [_action(request, action) for action in actions]})
        filters = ["changes-since", *(["changes-before"] if version >= versions.CHANGES_BEFORE else [])]
        refuse_unknown_parameters(request, "limit", "marker", *filters, since=versions.ACTION_PAGING)
        paging = _PAGER.read(request)
        actions = action_log.page(
            request.caller, server_id, conditions=changes(request), marker=paging.marker, limit=paging.limit
        )
        shown, page = [_action(request, action) for action in actions], Page.cut_at(paging.limit, actions)
        return _PAGER.reply(request, "instanceActions", shown, page, lambda action: action.request_id)


class OneAction(ComputeView):
    @endpoint(policy=policies.SHOW_ACTION, target=server_owner)
    def get(self, request: ApiRequest, server_id: str, request_id: str) -> Response:
        """Show one of a server's actions, with its events."""
        version = request.microversion
        deleted_too = version >= versions.DELETED_SERVER_ACTIONS
        action = action_log.find(request.caller, server_id, request_id, deleted_too=deleted_too)
        body, owner = _action(request, action), action.server.project_id
        if version >= versions.ACTION_EVENTS_FOR_OWNERS or request.caller.may(
            policies.ACTION_EVENTS, project_id=owner
        ):
            events = sorted(action.events.all(), key=lambda event: -event.pk)
            body["events"] = [_event(request, event, owner) for event in events]
        return Response({"instanceAction": body})


def _action(request: ApiRequest, action: Action) -> Body:
    body: Body = {
        "action": action.name,
        "instance_uuid": action.server_id,
        "request_id": action.request_id,
        "user_id": action.user_id,
        "project_id": action.project_id,
        "start_time": precise_time(action.started_at),
        "message": action.message,
    }
    if request.microversion >= versions.ACTION_PAGING:
        body["updated_at"] = precise_time(action.updated_at)
    return body


def _event(request: ApiRequest, event: ActionEvent, owner: str) -> Body:
    version, caller = request.microversion, request.caller
    body: Body = {
        "event": event.name,
        "start_time": precise_time(event.started_at),
        "finish_time": precise_time(event.finished_at),
        "result": "Success" if event.error is None else "Error",
    }
    if version >= versions.ACTION_EVENT_HOSTS:
        body["hostId"] = host_id(owner, event.host)
    if caller.may(policies.ACTION_EVENTS, project_id=owner):
        body["traceback"] = event.error
        if version >= versions.ACTION_EVENT_HOSTS:
            body["host"] = event.host
    if version >= versions.ACTION_EVENT_DETAILS and caller.may(policies.EVENT_DETAILS, project_id=owner):
        body["details"] = event.error
    return body


urlpatterns = [
    route("servers/{server_id}/os-instance-actions", Actions),
    route("servers/{server_id}/os-instance-actions/{request_id}", OneAction),
]
