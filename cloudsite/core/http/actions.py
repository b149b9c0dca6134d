"""Routes such as `servers/{server_id}/action`, where a body's one key names what to do.

    ACTIONS = Actions("server", server_owner)

    @ACTIONS.add("lock", lambda version: {...the value's schema...}, policy=policies.LOCK)
    def lock(request: ApiRequest, server_id: str, arguments: Any) -> None:
        editing.lock(request.caller, server_id, ...)

A handler that returns nothing answers 202. `policy` and `deferred` are as for `endpoint`. An action that
names no policy is open to any token, and its handler must authorise. An `ActionView` serves them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from rest_framework.response import Response

from cloudsite.core.errors import BadRequest, NotFound
from cloudsite.core.http.endpoints import Endpoint, FindTarget
from cloudsite.core.http.permissions import HasPolicy
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.schemas import Definition, Schema, object_of, wrapped
from cloudsite.core.http.views import ApiView
from cloudsite.core.microversions import Version
from cloudsite.core.policy import Policy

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


class Actions:
    """The actions on one kind of thing. `target` finds whose it is."""

    def __init__(self, kind: str, target: FindTarget | None = None) -> None:
        self._kind = kind
        self._target = target
        self.registered: dict[str, Registered] = {}
        self.endpoint = Endpoint(any_token=True, body=Schema(self._any_action))
        """The decorator of the view's `post`."""

    def add(
        self,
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
            if name in self.registered:
                raise ValueError(f"The {self._kind} action {name} is registered twice.")
            schema = Schema(body)
            declared = Endpoint(
                since,
                until,
                schema,
                policy=policy,
                target=self._target if policy and not deferred else None,
                deferred=deferred,
                any_token=not policy,
            )
            self.registered[name] = Registered(handler, schema, declared)
            return handler

        return register

    def _any_action(self, version: Version) -> Definition:
        actions = self.registered.values()
        return {"oneOf": [each.schema.at(version) for each in actions if each.endpoint.exists_at(version)]}


class HasActionPolicy(HasPolicy):
    """Enforces the policy of the action that the body names."""

    def get_endpoint(self, view: "ActionView") -> Endpoint | None:
        return view.endpoint and view.named_action.endpoint


class ActionView(ApiView):
    """Its `post` is decorated with `actions.endpoint`, and returns `self.act(...)`."""

    actions: ClassVar[Actions]
    permission_classes = (*ApiView.permission_classes, HasActionPolicy)

    @cached_property
    def named_action(self) -> Registered:
        body, version, registered = self.request.json(), self.request.microversion, self.actions.registered
        if not isinstance(body, dict) or len(body) != 1:
            raise BadRequest("The body must be an object with one key, which names the action.")
        [name] = body
        if name not in registered:
            raise BadRequest(f"There is no such action: {name[:64]}")
        if not registered[name].endpoint.exists_at(version):
            raise NotFound(f"There is no action {name} at version {version}.")
        return registered[name]

    def act(self, subject: str) -> Response:
        [arguments] = self.request.json(self.named_action.schema).values()
        response = self.named_action.handler(self.request, subject, arguments)
        return Response(status=202) if response is None else response
