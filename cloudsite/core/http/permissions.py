"""DRF's default permission class. It enforces, through `rules`, what a handler declares with `@endpoint`.

A refusal here is the very answer that the action would give, since clients depend on which error comes first.

- A caller whom the policy allows to act on their own things is let in with no query. The action, which
  loads the object, has the last word.
- Anyone else is judged on the real `target`. Finding it answers 404 for what they cannot see, and lets in
  those whom a policy file allows only other people's things. A body that fails its schema is reported first.
- A `deferred` policy is left to the action, because the handler has more to check before a 403, or the
  request decides the policy or its target. The view withholds a success that passed none of those declared.
"""

from typing import TYPE_CHECKING, Any

from rest_framework.permissions import BasePermission

from cloudsite.core.errors import CloudError
from cloudsite.core.http.endpoints import Endpoint, PathParameters
from cloudsite.core.http.request import ApiRequest
from cloudsite.core.policy import Policy

if TYPE_CHECKING:  # DRF imports this module while it is defining the base of that one.
    from cloudsite.core.http.views import ApiView


class HasPolicy(BasePermission):
    message = "This route declares no permission, so nobody may use it."

    def has_permission(self, request: Any, view: Any) -> bool:
        if not hasattr(view, "endpoint_for"):  # A plain DRF view, which must set `permission_classes`.
            return False
        if view.is_public:
            return True
        if request.user is None:
            return False
        declared = self.get_endpoint(view)
        if declared is None or declared.any_token:  # With no handler, the answer is 404 or 405.
            return True
        if declared.deferred:
            view.deferred_policies = declared.policies
            return True
        return bool(declared.policies) and self._passes(declared.policies[0], declared, request, view)

    def get_endpoint(self, view: Any) -> Endpoint | None:
        """The declaration to enforce."""
        declared: Endpoint | None = view.endpoint
        return declared

    def _passes(self, policy: Policy, declared: Endpoint, request: ApiRequest, view: "ApiView") -> bool:
        if request.caller.may(policy):
            return True
        if declared.body and view.service.checks_body_before_policy:
            request.json(declared.body)
        self.message = policy.refusal
        return declared.target is not None and request.caller.may(
            policy, **declared.target(request, view.kwargs)
        )


def may_be_allowed(request: ApiRequest, declared: Endpoint, path: PathParameters) -> bool:
    """Whether a request is worth offering to this caller, as far as can be told without sending it."""
    if declared.public or request.user is None:
        return declared.public
    try:
        target = declared.target(request, path) if declared.target else {}
    except CloudError:
        return False
    return declared.any_token or any(request.caller.may(policy, **target) for policy in declared.policies)
