"""The one who asks: a token's holder, or Cloudsite itself."""

from dataclasses import dataclass, field
from functools import cache

from cloudsite.core.errors import Forbidden
from cloudsite.core.policy.checks import own_target
from cloudsite.core.policy.registry import Policy


@dataclass(frozen=True, slots=True)
class Caller:
    user_id: str
    project_id: str | None
    """None for a token that is unscoped or has system scope."""
    roles: frozenset[str]
    """With the implied ones: an admin is also a manager, a member and a reader."""
    system_scope: bool = False
    user_name: str = ""
    project_name: str = ""
    restricted: bool = False
    """Came by an application credential that must not make or delete others."""
    by_credential: bool = False
    """Came by an application credential, which may lend fewer roles than its user has."""
    access_rules: frozenset[tuple[str, str, str]] = frozenset()
    """If there are any, the only requests that its credential may make: service type, method and path."""
    _passed: set[Policy] = field(default_factory=set, init=False, compare=False, repr=False)

    is_authenticated = True  # DRF's permissions and throttles ask.

    @property
    def pk(self) -> str:
        """What DRF's throttles count a user's requests by."""
        return self.user_id

    @property
    def project(self) -> str:
        """The project that will own what this caller creates."""
        if self.project_id is None:
            raise Forbidden("This request needs a token that is scoped to a project.")
        return self.project_id

    def may(self, policy: Policy, **target: str | None) -> bool:
        """With no `target`, the thing acted on is the caller's own if the policy is `owned`, or nobody's."""
        if self is SYSTEM:
            return True
        allowed = policy.allows(self, target or (own_target(self) if _is_owned(policy) else {}))
        if allowed:
            self._passed.add(policy)
        return allowed

    def has_passed(self, policy: Policy) -> bool:
        """Whether `may` or `require` has said yes to it. Each request has a caller of its own."""
        return self is SYSTEM or policy in self._passed

    def require(self, policy: Policy, **target: str | None) -> None:
        if not self.may(policy, **target):
            raise Forbidden(policy.refusal)


SYSTEM = Caller(
    user_id="cloudsite",
    project_id=None,
    roles=frozenset({"admin", "manager", "member", "reader", "service"}),
    system_scope=True,
    user_name="cloudsite",
)
"""Workflows and the operator's commands. No policy file can lock them out."""

_TENANT = Caller("user", "project", frozenset({"manager", "member", "reader"}))


@cache
def _is_owned(policy: Policy) -> bool:
    return policy.owned or bool(policy.default.test(_TENANT, own_target(_TENANT)))
