"""The body's one key names the action, and its value holds the arguments.

    @server_action("lock", lambda version: {...the value's schema...}, policy=policies.LOCK)
    def lock(request: ApiRequest, server_id: str, arguments: Any) -> None:
        locks.lock(request.caller, server_id, ...)

A handler that returns nothing answers 202. `policy` and `deferred` are as for `endpoint`, and the
target is the server. An action that names no policy is open to any token, and its handler must authorise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.permissions import HasPolicy
from cloudsite.core.http.schemas import Definition, object_of
from cloudsite.core.policy import Policy
from compute.api.service import ComputeView, server_owner

Handler = Callable[[ApiRequest, str, Any], Response | None]
Handles = TypeVar("Handles", bound=Handler)

ANYTHING: Definition = {}
"""For an action with no arguments. The reference says null, but clients also send `{}` and `""`."""


def optional(properties: Definition) -> Definition:
    """Null, or an object with any of these."""
    return {**object_of(properties), "type": ["object", "null"]}


@dataclass(frozen=True)
class Registered:
    handler: Handler
    schema: Schema
    endpoint: Endpoint

    @property
    def versions(self) -> Endpoint:
        """Release 2's name for `endpoint`."""
        return self.endpoint


registered: dict[str, Registered] = {}


def server_action(
    name: str,
    arguments: Definition | Callable[[Version], Definition] = ANYTHING,
    *,
    policy: Policy | tuple[Policy, ...] = (),
    deferred: bool = False,
    since: Version | None = None,
    until: Version | None = None,
) -> Callable[[Handles], Handles]:
    def body(version: Version) -> Definition:
        return object_of({name: arguments(version) if callable(arguments) else arguments}, name)

    def register(handler: Handles) -> Handles:
        if name in registered:
            raise ValueError(f"The server action {name} is registered twice.")
        schema = Schema(body)
        declared = Endpoint(
            since,
            until,
            schema,
            policy=policy,
            target=server_owner if policy and not deferred else None,
            deferred=deferred,
            any_token=not policy,
        )
        registered[name] = Registered(handler, schema, declared)
        return handler

    return register


def _any_action(version: Version) -> Definition:
    return {
        "oneOf": [each.schema.at(version) for each in registered.values() if each.endpoint.exists_at(version)]
    }


def _named_action(request: ApiRequest) -> Registered:
    body = request.json()
    if not isinstance(body, dict) or len(body) != 1:
        raise BadRequest("The body must be an object with one key, which names the action.")
    [name] = body
    action = registered.get(name)
    if action is None:
        raise BadRequest(f"There is no such action: {name[:64]}")
    if not action.endpoint.exists_at(request.microversion):
        raise NotFound(f"There is no action {name} at version {request.microversion}.")
    return action


class HasActionPolicy(HasPolicy):
    """Enforces the policy of the action that the body names."""

    def get_endpoint(self, view: Any) -> Endpoint | None:
        return view.endpoint and _named_action(view.request).endpoint


class ServerAction(ComputeView):
    permission_classes = (*ComputeView.permission_classes, HasActionPolicy)

    @endpoint(any_token=True, body=Schema(_any_action))
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Act on a server."""
        action = _named_action(request)
        [arguments] = request.json(action.schema).values()
        response = action.handler(request, server_id, arguments)
        return Response(status=202) if response is None else response
