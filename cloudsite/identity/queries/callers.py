"""Turn a token into a `Caller`. Nothing is cached, so whatever is revoked or disabled stops at once."""

import hashlib

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now

from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.policy import Caller
from cloudsite.identity.models import Token

_ONE_ROW_PER_GRANT = Prepared(
    lambda: Token.objects.filter(
        Q(project__enabled=True, user__grants__project=F("project"))
        | Q(project=None, user__grants__project=None)
        | Q(project=None, system_scope=False),
        digest=Param("digest", models.CharField()),
        expires_at__gt=Now(),
        user__enabled=True,
    ).values_list(
        "user_id",
        "user__name",
        "project_id",
        "project__name",
        "system_scope",
        "restricted",
        "role_limit",
        "access_rules",
        "user__grants__role__confers",
    )
)
_NO_RULES: frozenset[tuple[str, str, str]] = frozenset()


def digest(token: str) -> str:
    """Tokens are 256 random bits, so a fast hash is enough to keep them out of a copy of the database."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def holder_of(token: str) -> Caller | None:
    """None if the token is unknown, expired or revoked, or its holder has no role left in its scope.

    Whoever lets the caller act must enforce their `access_rules`.
    """
    rows = _ONE_ROW_PER_GRANT.all(digest=digest(token))
    if not rows:
        return None
    user_id, user_name, project_id, project_name, system_scope, restricted, limit, rules, _ = rows[0]
    if project_id is None and not system_scope:
        return Caller(user_id, None, frozenset(), user_name=user_name)
    roles = frozenset(name for row in rows for name in row[-1] or () if limit is None or name in limit)
    if not roles:
        return None
    by_credential = limit is not None
    only = (
        frozenset((each["service"], each["method"], each["path"]) for each in rules) if rules else _NO_RULES
    )
    return Caller(
        user_id,
        project_id,
        roles,
        system_scope,
        user_name,
        project_name or "",
        restricted,
        by_credential,
        only,
    )


def in_browser(token: str) -> Caller | None:
    """`holder_of` a cookie. Access rules name API requests, which a page is not, so they admit to none."""
    caller = holder_of(token) if token else None
    return None if caller and caller.access_rules else caller
