"""The registry of server actions. A body's one key names the action, and its value holds the arguments.

    @server_action("lock", lambda version: {...the value's schema...}, policy=policies.LOCK)
    def lock(request: ApiRequest, server_id: str, arguments: Any) -> None:
        editing.lock(request.caller, server_id, ...)

A handler that returns nothing answers 202. `policy` and `deferred` are as for `endpoint`, and the
target is the server. An action that names no policy is open to any token, and its handler must authorise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http import ApiRequest, Response, Schema, Version, endpoint
from cloudsite.core.http.endpoints import Endpoint
from cloudsite.core.http.permissions import HasPolicy
from cloudsite.core.http.schemas import Definition, object_of, wrapped
from cloudsite.core.policy import Caller, Policy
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
        return wrapped(name, arguments(version) if callable(arguments) else arguments)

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


def plain_action(name: str, policy: Policy, action: Callable[[Caller, str], object]) -> None:
    """Register an action that takes no arguments and answers 202. `action` is given the server's id."""

    @server_action(name, policy=policy)
    def handle(request: ApiRequest, server_id: str, arguments: Any) -> None:
        action(request.caller, server_id)


def _any_action(version: Version) -> Definition:
    return {
        "oneOf": [each.schema.at(version) for each in registered.values() if each.endpoint.exists_at(version)]
    }


class HasActionPolicy(HasPolicy):
    """Enforces the policy of the action that the body names."""

    def get_endpoint(self, view: "ServerAction") -> Endpoint | None:
        return view.endpoint and view.named_action.endpoint


class ServerAction(ComputeView):
    permission_classes = (*ComputeView.permission_classes, HasActionPolicy)

    @cached_property
    def named_action(self) -> Registered:
        body, version = self.request.json(), self.request.microversion
        if not isinstance(body, dict) or len(body) != 1:
            raise BadRequest("The body must be an object with one key, which names the action.")
        [name] = body
        if name not in registered:
            raise BadRequest(f"There is no such action: {name[:64]}")
        if not registered[name].endpoint.exists_at(version):
            raise NotFound(f"There is no action {name} at version {version}.")
        return registered[name]

    @endpoint(any_token=True, body=Schema(_any_action))
    def post(self, request: ApiRequest, server_id: str) -> Response:
        """Act on a server."""
        [arguments] = request.json(self.named_action.schema).values()
        response = self.named_action.handler(request, server_id, arguments)
        return Response(status=202) if response is None else response
