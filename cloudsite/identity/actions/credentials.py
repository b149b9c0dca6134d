"""Application credentials: a secret that lends a program some of one user's roles in one project."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime

from django.utils import timezone

from cloudsite.core.errors import Forbidden, InvalidField
from cloudsite.core.fleet import members
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import exceeds
from cloudsite.identity import passwords, policies
from cloudsite.identity.actions import escalation
from cloudsite.identity.models import AccessRule, ApplicationCredential, Role
from cloudsite.identity.queries import credentials, users
from cloudsite.identity.store import access_rules as rule_store
from cloudsite.identity.store import grants, roles, rows

USER_LIMIT = Option(
    "application_credential_user_limit",
    100,
    "Application credentials that one user may have. -1 is no limit.",
)


def create(
    caller: Caller,
    user_id: str,
    name: str,
    *,
    description: str | None = None,
    secret: str | None = None,
    role_names_or_ids: Sequence[str] = (),
    expires_at: datetime | None = None,
    unrestricted: bool = False,
    access_rules: Sequence[Mapping[str, str]] = (),
) -> tuple[ApplicationCredential, str]:
    """For the caller's project and, by default, with all their roles. Returns its secret, this once."""
    user = users.get(caller, user_id)
    caller.require(policies.CREATE_CREDENTIAL, user_id=user_id)
    if user_id != caller.user_id:
        raise Forbidden("An application credential can be created only for oneself.")
    _refuse_restricted(caller)
    if expires_at and expires_at <= timezone.now():
        raise InvalidField("expires_at", "It must be in the future.")
    if access_rules:
        members.require_final(3, "An access rule")
    secret = secret or secrets.token_hex(32)
    secret_hash = passwords.hashed(secret)
    with rows.locked():
        held = roles.named(caller.roles & grants.held(user_id, caller.project))
        if not held:
            raise Forbidden("You no longer have a role on this project.")
        if exceeds(user.credentials.count() + 1, USER_LIMIT.value):
            raise Forbidden(
                f"A user can have at most {USER_LIMIT.value} application credentials. Delete one."
            )
        lent = [_one_of(held, wanted) for wanted in role_names_or_ids] or held
        rules = rule_store.find_or_create(user_id, access_rules)
        _refuse_wider(caller, rules)
        credential = grants.create_credential(
            user_id,
            name,
            lent,
            project_id=caller.project,
            description=description,
            secret_hash=secret_hash,
            expires_at=expires_at,
            unrestricted=unrestricted,
            access_rules=[rule.as_json() for rule in rules] or None,
        )
    return credential, secret


def delete(caller: Caller, user_id: str, credential_id: str) -> None:
    """Its tokens go with it."""
    with rows.locked():
        found = credentials.get(caller, user_id, credential_id)
        caller.require(policies.DELETE_CREDENTIAL, user_id=user_id)
        _refuse_restricted(caller)
        if not escalation.acts_as_self(caller, user_id):
            lent = {name for role in found.roles.all() for name in role.confers}
            escalation.require_held(caller, lent, "delete a credential that lends")
        rows.delete(found)


def delete_access_rule(caller: Caller, user_id: str, rule_id: str) -> None:
    """Refused while a credential uses it."""
    with rows.locked():
        rule = credentials.access_rule(caller, user_id, rule_id)
        caller.require(policies.DELETE_ACCESS_RULE, user_id=user_id)
        rule_store.delete(rule)


def _refuse_wider(caller: Caller, rules: Sequence[AccessRule]) -> None:
    asked = {(rule.service, rule.method, rule.path) for rule in rules}
    if caller.access_rules and not (asked and asked <= caller.access_rules):
        raise Forbidden("A credential with access rules can create only others with some of the same rules.")


def _refuse_restricted(caller: Caller) -> None:
    if caller.restricted:
        raise Forbidden("A restricted application credential cannot create or delete others.")


def _one_of(held: Sequence[Role], wanted: str) -> Role:
    for role in held:
        if wanted.lower() in (role.id, role.name.lower()):
            return role
    raise InvalidField("roles", f"You do not have the role {wanted[:64]} on this project.")
