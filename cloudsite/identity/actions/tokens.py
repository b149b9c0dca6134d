"""Issue and revoke tokens."""

import secrets
from datetime import datetime, timedelta
from enum import Enum, auto

from django.utils import timezone

from cloudsite.core.errors import Unauthorized
from cloudsite.core.options import Option
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.actions.logins import Named, Proof
from cloudsite.identity.models import Project, Token
from cloudsite.identity.queries import callers, tokens
from cloudsite.identity.queries.tokens import LiveToken
from cloudsite.identity.store import grants, roles
from cloudsite.identity.store import tokens as store

LIFETIME = Option("token_seconds", 3600.0, "How long a token lasts.")


class Scope(Enum):
    """What to ask for, if not a `Named` project."""

    DEFAULT = auto()
    """The credential's project, or the user's default one if they have a role there, or else none."""
    UNSCOPED = auto()
    SYSTEM = auto()


def issue(proof: Proof, scope: Named | Scope = Scope.DEFAULT, *, lifetime: float | None = None) -> LiveToken:
    project, held = _resolve(proof, scope)
    credential = proof.credential
    lent = sorted({name for role in credential.roles.all() for name in role.confers}) if credential else None
    if lent is not None:
        held = held.intersection(lent)
    if not held and (credential or scope not in (Scope.DEFAULT, Scope.UNSCOPED)):
        where = "the system" if scope is Scope.SYSTEM else "an enabled project of that name or id"
        raise Unauthorized(f"User {proof.user.name} has no role on {where}.")

    # Hexadecimal, since a token that began with a hyphen would look like an option on a command line.
    secret, audit_id, now = secrets.token_hex(32), secrets.token_urlsafe(16), timezone.now()
    record = Token(
        digest=callers.digest(secret),
        user=proof.user,
        project=project if held else None,
        system_scope=scope is Scope.SYSTEM,
        credential=credential,
        restricted=credential is not None and not credential.unrestricted,
        role_limit=lent,
        access_rules=credential.access_rules if credential else None,
        methods=proof.methods,
        audit_id=audit_id,
        chain_id=proof.parent.chain_id if proof.parent else audit_id,
        issued_at=now,
        expires_at=_expiry(proof, now + timedelta(seconds=lifetime or LIFETIME.value)),
    )
    store.insert(record, proof.parent)
    return LiveToken(secret, record, roles.named(held))


def revoke(caller: Caller, secret: str) -> None:
    record = tokens.existing(secret).record
    caller.require(policies.REVOKE_TOKEN, user_id=record.user_id)
    store.revoke(record)


def end_login(secret: str) -> None:
    """Revoke a token, and every other that comes from the same login. Holding it is the authority."""
    store.revoke_login(callers.digest(secret))


def _resolve(proof: Proof, scope: Named | Scope) -> tuple[Project | None, set[str]]:
    """The project meant, and the user's roles in the scope."""
    if scope is Scope.DEFAULT:
        project_id = proof.credential.project_id if proof.credential else proof.user.default_project_id
        scope = Named(id=project_id) if project_id else Scope.UNSCOPED
    project = scope.among(Project.objects.filter(enabled=True)) if isinstance(scope, Named) else None
    if proof.credential and (project is None or project.id != proof.credential.project_id):
        raise Unauthorized("An application credential works only in its own project, while that is enabled.")
    if project is None and scope is not Scope.SYSTEM:
        return None, set()
    return project, grants.held(proof.user.id, project.id if project else None)


def _expiry(proof: Proof, usual: datetime) -> datetime:
    if proof.parent:
        return proof.parent.expires_at
    return min(usual, (proof.credential and proof.credential.expires_at) or usual)
