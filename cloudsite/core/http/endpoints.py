"""What a handler declares about itself: its microversions, its body, and who may call it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django.http.response import HttpResponseBase

from cloudsite.core.errors import CloudError, NotFound
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.http.schemas import Schema
from cloudsite.core.microversions import Version
from cloudsite.core.policy import Caller, Policy
from cloudsite.core.policy.checks import Target

Handler = TypeVar("Handler", bound=Callable[..., HttpResponseBase | None])
Found = TypeVar("Found")
PathParameters = Mapping[str, str]
FindTarget = Callable[[ApiRequest, PathParameters], Target]
"""Says whose thing the path names. Raises 404 if the caller cannot see it."""


@dataclass(frozen=True)
class Endpoint:
    """Describes a handler, and is also the decorator `@endpoint(...)`.

    The handler exists from `since` up to but not at `until`, and answers `otherwise` outside.
    It is refused to everyone unless it names its `policy`, is open to `any_token`, or is `public` and needs
    none. Of several policies, put first the one for the plainest request.
    `cloudsite.core.http.permissions` explains `target` and `deferred`.

    The handler still calls `request.json(body)`, at the point where the service checks it.
    """

    since: Version | None = None
    until: Version | None = None
    body: Schema | None = None
    public: bool = False
    otherwise: type[CloudError] = NotFound
    policy: Policy | tuple[Policy, ...] = ()
    target: FindTarget | None = None
    deferred: bool = False
    any_token: bool = False
    status: int = 204
    """What it answers, with no body, if it returns nothing."""

    def __post_init__(self) -> None:
        if bool(self.policies) + self.public + self.any_token > 1:
            raise ValueError("Give only one of policy, any_token and public.")
        if (self.target or self.deferred) and not self.policies:
            raise ValueError("target and deferred say how a policy is checked, so name the policy.")
        if self.deferred and self.target:
            raise ValueError("The action finds the target of a deferred policy, so leave target out.")
        if len(self.policies) > 1 and not self.deferred:
            raise ValueError("Only the action can choose between several policies, so set deferred.")

    def __call__(self, handler: Handler) -> Handler:
        handler.endpoint = self  # type: ignore[attr-defined]
        return handler

    @cached_property
    def policies(self) -> tuple[Policy, ...]:
        return self.policy if isinstance(self.policy, tuple) else (self.policy,)

    def exists_at(self, version: Version) -> bool:
        return (self.since is None or version >= self.since) and (self.until is None or version < self.until)


endpoint = Endpoint


def owner_in_path(request: ApiRequest, path: PathParameters) -> Target:
    """The target of a path that names a project, a user or both."""
    return {key: path.get(key) for key in ("project_id", "user_id")}


def owner_of(
    find: Callable[[Caller, Any], Found], parameter: str, owner: Callable[[Found], Target]
) -> FindTarget:
    """The target of a path whose `parameter` names something that the query `find` looks up."""
    return lambda request, path: owner(find(request.caller, path[parameter]))
